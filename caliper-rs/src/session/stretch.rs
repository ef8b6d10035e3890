//! A profile of a part of the run, for programs that never end.

use caliper_data::profile::Data;

use super::exits;
use super::profile::Profile;
use crate::os::reentry::while_inside;

/// A stretch of time in the session that is recording, which goes on undisturbed.
///
/// ```
/// let _session = caliper::Session::start(caliper::Config::new())?;
/// { caliper::scope!("request"); }
/// let stretch = caliper::Stretch::start();
/// { caliper::scope!("request"); }
/// assert_eq!(stretch.profile().find(&["request"]).unwrap().count(), 1);
/// # Ok::<(), caliper::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Stretch {
    start: Data,
}

impl Stretch {
    /// It reads every thread's figures, which takes about as long as a snapshot.
    ///
    /// ```
    /// assert_eq!(caliper::Stretch::start().profile().nodes().count(), 0);
    /// ```
    #[inline]
    pub fn start() -> Self {
        Self { start: so_far() }
    }

    /// What this process's regions have recorded since the start. It is empty if nothing records.
    ///
    /// ```
    /// let _session = caliper::Session::start(caliper::Config::new())?;
    /// let stretch = caliper::Stretch::start();
    /// caliper::scope!("serve");
    /// println!("{}", stretch.profile());
    /// # Ok::<(), caliper::Error>(())
    /// ```
    #[inline]
    pub fn profile(&self) -> Profile {
        let now = so_far();
        while_inside(|| Profile::new(now.since(&self.start)))
    }
}

#[inline]
fn so_far() -> Data {
    if cfg!(feature = "off") {
        return Data::default();
    }
    let runs = exits::runs_to_save();
    let recording = runs.iter().rfind(|run| run.owns_recorder());
    recording
        .map(|run| while_inside(|| run.data()))
        .unwrap_or_default()
}
