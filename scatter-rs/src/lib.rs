//! The part of `scatter` that its benchmark and tests call directly. Not a stable interface.

#[doc(hidden)]
pub mod hankel;
