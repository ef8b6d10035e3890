//! Plumbing for the macros and the benchmarks. It may change in any release.

pub use crate::annotate::future::Visit;
pub use crate::annotate::jobs::{Caller, Items, NotParallel, wait, waited};
pub use crate::annotate::region::Site;
pub use crate::os::clock::now as clock_ticks;
pub use crate::session::entry::start_main;
pub use crate::session::whole_process;

/// For the benchmark of the gather on simulated ranks.
pub mod gather {
    use caliper_data::error::Error;

    use crate::config::Config;
    pub use crate::os::job::Job;
    pub use crate::session::merge::{Merge, encode_part};
    use crate::session::output::Target;

    pub fn targets(config: &Config) -> Result<Vec<Target>, Error> {
        Target::all(&config.plan.clone().unwrap_or_default(), "stamp")
    }
}
