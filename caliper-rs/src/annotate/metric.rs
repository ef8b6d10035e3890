//! Users' own figures.

use crate::operands::number::Number;
use crate::os::threads::stack_depth;
use crate::recorder::intern::Path;
use crate::recorder::notes::{self, Kind};
use crate::recorder::{count_known, is_recording, with_recorder_at};

/// Adds `amount` to the metric `name` of the current region. Each metric is a column of the profile.
///
/// ```
/// let session = caliper::Session::start(caliper::Config::new())?;
/// for block in [vec![0.0; 20], vec![0.0; 7]] {
///     caliper::scope!("solve");
///     caliper::count("elements", block.len());
/// }
/// let profile = session.finish()?;
/// assert_eq!(profile.find(&["solve"]).unwrap().metric("elements"), Some(27.0));
/// # Ok::<(), caliper::Error>(())
/// ```
#[inline(always)]
pub fn count(name: &str, amount: impl Number) {
    if is_recording() && count_known(name, amount).is_err() {
        add_at(stack_depth(), None, name, amount.to_f64());
    }
}

#[cfg(feature = "tracing")]
pub fn add(path: &'static Path, name: &str, amount: f64) {
    add_at(stack_depth(), Some(path), name, amount);
}

/// Adds to `path`, or else to the current one.
#[inline(never)]
fn add_at(depth: u64, path: Option<&'static Path>, name: &str, amount: f64) {
    with_recorder_at(depth, |recorder| {
        if !amount.is_finite() {
            notes::once(Kind::NotFinite, || {
                format!("metric {name:?} was given {amount}, which was left out")
            });
            return None;
        }
        let name = recorder.metric_name(name)?;
        match path {
            Some(path) => recorder.add_metric(path, name, amount),
            None => recorder.add_metric_here(name, amount),
        }
        Some(())
    });
}
