//! Kokkos's tools interface. Kokkos looks these functions up in the library that
//! `KOKKOS_TOOLS_LIBS` names, and calls them on the thread that launches a kernel. It waits for a
//! device before it reports a kernel's end.

use std::path::Path;

use caliper_data::config_syntax::KOKKOS_VARIABLES;

use crate::annotations::attributes::Attribute;
use crate::annotations::regions::{self, Handle};
use crate::annotations::text::CText;

static REGION: Attribute = Attribute::nested("Kokkos region");

/// `cali record` sets both variables. If a script has changed one since, Kokkos would abort.
pub fn yield_to_users_tool() {
    let tools = KOKKOS_VARIABLES.map(std::env::var_os);
    for (variable, tool) in KOKKOS_VARIABLES.into_iter().zip(&tools) {
        let is_ours = (tool.as_ref()).is_some_and(|it| Path::new(it).ends_with("libcaliper.so"));
        if is_ours
            && tools
                .iter()
                .flatten()
                .any(|other| Some(other) != tool.as_ref())
        {
            // SAFETY: the library is being loaded, and under `cali record` no thread runs yet.
            unsafe { std::env::remove_var(variable) };
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_push_profile_region(label: CText) {
    REGION.begin_text(label);
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_pop_profile_region() {
    REGION.end();
}

/// Kokkos keeps 64 bits for us from a kernel's begin to its end.
macro_rules! kinds_of_kernel {
    ($($begin:ident $end:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $begin(label: CText, _device: u32, kernel: *mut Handle) {
            // SAFETY: Kokkos gives room for it.
            unsafe { kernel.write(regions::begin_named(label)) };
        }

        #[unsafe(no_mangle)]
        extern "C" fn $end(kernel: Handle) {
            regions::end(kernel);
        }
    )*};
}

kinds_of_kernel!(
    kokkosp_begin_parallel_for kokkosp_end_parallel_for,
    kokkosp_begin_parallel_reduce kokkosp_end_parallel_reduce,
    kokkosp_begin_parallel_scan kokkosp_end_parallel_scan
);
