//! Plumbing for the macros and the benchmarks. It may change in any release.

pub use crate::annotate::future::Visit;
pub use crate::annotate::jobs::{Caller, wait, waited};
pub use crate::annotate::region::Site;
pub use crate::collectors::openmp;
pub use crate::operands::items::{Items, NotParallel};
pub use crate::os::clock::now as clock_ticks;
#[cfg(target_os = "linux")]
pub use crate::os::modules::segments;
pub use crate::session::entry::start_main;
pub use crate::session::whole_process;

/// For the annotations of other languages.
pub mod marks {
    pub use crate::config::table::RECIPES;
    pub use crate::os::reentry::{Inside, is_inside, lock};
    pub use crate::os::stderr::tell;
    pub use crate::recorder::intern::{Name, Origin};
    pub use crate::recorder::marks::{Marks, count_iteration};
    pub use crate::recorder::notes;
    pub use crate::session::channel::Channel;
    pub use crate::session::host::Host;

    /// What the user would be told at the start.
    pub fn warnings(config: &crate::Config) -> &[String] {
        config.plan.as_ref().map_or(&[], |plan| &plan.warnings)
    }
}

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

/// For the preloaded library, which defines each wrapper under its second name too.
#[cfg(all(feature = "mpi", not(feature = "off")))]
pub mod mpi {
    pub use crate::collectors::mpi::wrappers::{
        collectives, communicators, files, messages, opening, windows,
    };
    pub use crate::session::mpi::stand_aside;

    pub use caliper_data::mpi::arguments;

    pub mod startup {
        pub use crate::session::mpi::{large, plain};
    }

    #[doc(hidden)]
    #[macro_export]
    macro_rules! __export_pmpi {
        () => {
            use $crate::__mpi_twin;
            $crate::__pmpi_startup!();
            $crate::__pmpi_messages!();
            $crate::__pmpi_collectives!();
            $crate::__pmpi_communicators!();
            $crate::__pmpi_windows!();
            $crate::__pmpi_opening!();
            $crate::__pmpi_files!();
        };
    }
}
