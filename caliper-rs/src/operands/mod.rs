//! What the annotations take. It is the same with the feature `record` and without.

pub mod items;
pub mod number;
