//! Plumbing for the macros and the `cali` command. It may change in any release.

pub mod data {
    pub use crate::data::*;
}

pub mod format {
    pub use crate::format::*;
}

pub use crate::error::error;
