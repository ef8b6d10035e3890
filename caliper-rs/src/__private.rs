//! Plumbing for the macros and the `cali` command. It may change in any release.

pub mod data {
    pub use crate::data::*;
}

pub mod format {
    pub use crate::format::*;
}

/// For the benchmark of the gather on simulated ranks.
pub mod gather {
    pub use crate::network::{Network, children, decode, encode};
    use crate::output::Target;
    pub use crate::session::gather::*;

    pub fn targets(config: &crate::Config) -> Result<Vec<Target>, crate::Error> {
        Target::all(&config.plan.clone().unwrap_or_default(), "stamp")
    }
}

#[cfg(feature = "sampling")]
pub mod symbols {
    pub use crate::symbols::*;
}

pub mod trace {
    pub use crate::trace::mpi;
    pub use crate::trace_format::*;
}

pub use crate::config::{CONFIG_VARIABLES, quote};

pub use crate::clock::now as clock_ticks;
pub use crate::error::error;
pub use crate::future::Visit;
pub use crate::region::Site;
pub use crate::report::printable;
pub use crate::session::start_main;
pub use crate::timing::result::pool_timings;
