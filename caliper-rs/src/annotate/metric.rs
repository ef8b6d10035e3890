//! Users' own figures.

use crate::recorder::intern::Path;
use crate::recorder::notes::{self, Kind};
use crate::recorder::{is_recording, with_recorder};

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
    if is_recording() {
        add(None, name, amount.to_f64());
    }
}

/// Adds to `path`, or else to the current one.
#[inline(never)]
pub fn add(path: Option<&'static Path>, name: &str, amount: f64) {
    with_recorder(|recorder| {
        if amount.is_finite() {
            let name = recorder.metric_name(name)?;
            let path = path.unwrap_or_else(|| recorder.path());
            recorder.add_metric(path, name, amount);
        } else {
            notes::once(Kind::NotFinite, || {
                format!("metric {name:?} was given {amount}, which was left out")
            });
        }
        Some(())
    });
}

/// Any primitive integer or float. Users cannot name this trait, so they cannot implement it.
pub trait Number {
    fn to_f64(self) -> f64;
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Number for $number {
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}
numbers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64);
