//! The session of the shared library, which lasts from its loading until the process ends.

use std::time::Duration;

use caliper_data::config_syntax::{CONFIG_VARIABLES, PRELOAD_VARIABLES};
use caliper_data::error::{Error, error};

use super::background::Background;
use super::{Session, entry, exits};
use crate::annotate::region::enter;
use crate::config::table::Recipe;
use crate::config::{self, Config};
use crate::os::signals::{defaults, shared};
use crate::os::{process, stderr};
use crate::recorder::registry;

/// For a program that links the library. A mistake in `CALI_CONFIG` stops it.
pub fn start_annotated() {
    process::become_guest();
    std::mem::forget(entry::start_from_environment(""));
}

/// For a program that knows nothing of the library, and runs on whatever goes wrong.
pub fn start_unchanged() {
    process::become_guest();
    let plan = configuration().ok().and_then(|config| config.plan);
    if plan.is_some_and(|plan| plan.has(Recipe::Trace) && !plan.samples()) {
        // Most processes of a script have no events, and must not take the trace's folder.
        registry::start_on_first_use(start_trace);
    } else {
        start();
    }
}

/// In the child. Samples would miss a child that waited for its first region.
pub fn after_fork() {
    if super::fork::was_sampled() && !defaults::is_in_handler() {
        registry::start_if_awaited();
    }
}

/// If the call succeeds, nothing of this process is left to save its profile.
pub fn before_exec() {
    if !defaults::is_in_handler() {
        exits::runs_to_save()
            .iter()
            .for_each(|run| run.save_before_exec());
    }
}

/// Whether this very process has started to record. A child of `vfork` sees its parent's memory.
pub fn is_recording_here() -> bool {
    crate::os::signals::dying::has_saver()
}

/// The sampler's signal, while the program has no use for it.
pub fn signal_of_samples_alone() -> Option<std::ffi::c_int> {
    (shared::is_shared() && !shared::has_programs_handler()).then_some(shared::SIGNAL)
}

/// Runs `job` at intervals, on a thread that is not sampled, until the process ends.
pub fn watch(name: &str, interval: Duration, job: fn()) {
    std::mem::forget(Background::start(name, interval, job));
}

fn configuration() -> Result<Config, Error> {
    let text = config::from_variables(&[PRELOAD_VARIABLES, CONFIG_VARIABLES].concat())?;
    text.parse()
        .map_err(|cause| error(format!("CALI_CONFIG: {cause}")))
}

fn start() -> bool {
    let quiet = |mut config: Config| {
        // Every process of a script would repeat them.
        config
            .plan
            .iter_mut()
            .for_each(|plan| plan.warnings.clear());
        config
    };
    let started = configuration().map(quiet).and_then(Session::start);
    let tell = |cause: &Error| stderr::tell(format!("this process records nothing: {cause}"));
    started.inspect_err(tell).map(std::mem::forget).is_ok()
}

fn start_trace() {
    static STARTING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    // Another thread may have been first.
    let Ok(_turn) = STARTING.lock() else { return };
    match registry::awaits_start().then(start) {
        // Time outside all regions is nobody's.
        Some(true) => std::mem::forget(enter("main")),
        Some(false) => registry::stop(),
        None => {}
    }
}
