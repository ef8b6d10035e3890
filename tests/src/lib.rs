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
        analysis: "docs/analysis.md",
        annotating: "docs/annotating.md",
        architecture: "docs/architecture.md",
        cali: "docs/cali.md",
        configuration: "docs/configuration.md",
        contributing: "docs/contributing.md",
        exports: "docs/exports.md",
        formats: "docs/formats.md",
        hatchet: "docs/hatchet.md",
        mpi_calls: "docs/mpi-calls.md",
        mpi: "docs/mpi.md",
        other_languages: "docs/other-languages.md",
        performance: "docs/performance.md",
        sampling: "docs/sampling.md",
        tasks: "docs/tasks.md",
        threads: "docs/threads.md",
        timeline: "docs/timeline.md",
        timing: "docs/timing.md",
        traces: "docs/traces.md",
    }
}
