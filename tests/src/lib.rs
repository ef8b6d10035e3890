//! What the end-to-end tests share: finding programs and running them in a scratch folder.

mod cali;
mod hosts;
mod listing;
mod programs;
mod retime;
mod rows;
mod scratch;
mod waiting;

pub use cali::{ODD_NAMES, Planted, browse, cali, cali_json};
pub use hosts::Hosts;
pub use listing::{assert_listed, flags_in_help, json_fields};
pub use programs::{binary, mpich_program, mpirun, program, python, repository};
pub use retime::{edit_blocks, retime, retime_slow_ring};
pub use rows::Rows;
pub use scratch::{Run, Scratch};
pub use waiting::wait_until;

/// Compiles and runs the Rust examples of the manual. A test checks that no page is missing.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($module:ident: $file:literal,)*) => {$(
            #[doc = include_str!(concat!("../../", $file))]
            mod $module {}
        )*};
    }

    pages! {
        readme: "README.md",
        architecture: "docs/architecture.md",
        contributing: "docs/contributing.md",
        glossary: "docs/glossary.md",
        performance: "docs/performance.md",
        tutorial: "docs/tutorial.md",
        how_to_async: "docs/how-to/async.md",
        how_to_ci: "docs/how-to/ci.md",
        how_to_from_caliper: "docs/how-to/from-caliper.md",
        how_to_io_and_locks: "docs/how-to/io-and-locks.md",
        how_to_memory: "docs/how-to/memory.md",
        how_to_mpi_scaling: "docs/how-to/mpi-scaling.md",
        how_to_rayon: "docs/how-to/rayon.md",
        how_to_slurm: "docs/how-to/slurm.md",
        how_to_tests_and_libraries: "docs/how-to/tests-and-libraries.md",
        how_to_unchanged_programs: "docs/how-to/unchanged-programs.md",
        how_to_watch: "docs/how-to/watch.md",
        reference_cali: "docs/reference/cali.md",
        reference_columns: "docs/reference/columns.md",
        reference_configuration: "docs/reference/configuration.md",
        reference_exports: "docs/reference/exports.md",
        reference_formats: "docs/reference/formats.md",
        reference_hatchet: "docs/reference/hatchet.md",
        reference_mpi_calls: "docs/reference/mpi-calls.md",
        reference_other_languages: "docs/reference/other-languages.md",
        reference_recording: "docs/reference/recording.md",
        reference_report: "docs/reference/report.md",
        reference_rust: "docs/reference/rust.md",
        reference_sampling: "docs/reference/sampling.md",
        reference_tasks: "docs/reference/tasks.md",
        reference_timing: "docs/reference/timing.md",
        reference_traces: "docs/reference/traces.md",
    }
}
