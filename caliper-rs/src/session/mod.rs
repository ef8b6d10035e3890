//! Starting a recording and seeing its profile out, however the program ends.

mod background;
pub mod channel;
pub mod collect;
mod delivery;
mod ending;
pub mod entry;
pub mod exits;
mod facts;
mod fork;
mod gather;
pub mod host;
mod meeting;
pub mod merge;
#[cfg(all(feature = "mpi", not(feature = "off")))]
pub mod mpi;
pub mod output;
mod pace;
pub mod profile;
mod run;
mod snapshot;
pub mod stretch;
pub mod whole_process;

use std::sync::Arc;

use caliper_data::error::Error;
use caliper_data::profile::Data;

#[cfg(feature = "tracing")]
use crate::collectors::spans;
use crate::config::Config;
use crate::os::reentry::while_inside;
use crate::recorder::registry;
use crate::session::profile::Profile;
use run::Run;

pub use ending::Ending;
pub use facts::metadata;

/// A recording, for programs that cannot use [`#[caliper::main]`](macro@crate::main).
///
/// A process has one at a time. Dropping it finishes it too, and prints any error.
///
/// ```
/// let session = caliper::Session::start("runtime-report".parse()?)?;
/// { caliper::scope!("solve"); }
/// let profile = session.finish()?;
/// assert_eq!(profile.find(&["solve"]).unwrap().count(), 1);
/// # Ok::<(), caliper::Error>(())
/// ```
#[must_use = "recording ends when the session is dropped"]
pub struct Session {
    run: Option<Arc<Run>>,
}

impl Session {
    /// Starts recording on all threads. It opens no region itself.
    ///
    /// It fails if an output cannot be written, or if another session is recording.
    ///
    /// ```
    /// let _session = caliper::Session::start(caliper::Config::new())?;
    /// assert!(caliper::Session::start(caliper::Config::new()).is_err());
    /// # Ok::<(), caliper::Error>(())
    /// ```
    #[inline]
    pub fn start(config: Config) -> Result<Self, Error> {
        if cfg!(feature = "off") || registry::is_abandoned() {
            return Ok(Self { run: None });
        }
        std::hint::black_box(&host::HOST);
        if config.is_enabled() {
            entry::finish_idle_tests();
        }
        let text = config.to_string();
        let run = config.plan.map(|plan| Run::start(plan, text)).transpose()?;
        if let Some(run) = &run {
            while_inside(|| {
                exits::watch(run);
                fork::watch();
            });
            #[cfg(feature = "tracing")]
            spans::restart();
        }
        Ok(Self { run })
    }

    /// Stops recording, writes the outputs and returns this process's profile. Regions that are
    /// still open count up to now.
    ///
    /// In an MPI job the outputs are written once MPI is finalized too, which may be after this call.
    ///
    /// ```
    /// let session = caliper::Session::start(caliper::Config::new())?;
    /// let _open = caliper::enter("main");
    /// assert!(session.finish()?.find(&["main"]).unwrap().time() > 0.0);
    /// # Ok::<(), caliper::Error>(())
    /// ```
    #[inline]
    pub fn finish(mut self) -> Result<Profile, Error> {
        match self.take_run() {
            Some(run) => {
                let outcome = run.finish(Ending::of_this_thread());
                #[cfg(feature = "tracing")]
                spans::ask_layers_again();
                outcome.map(|()| Profile::new(run.data()))
            }
            None => Ok(Profile::new(Data::default())),
        }
    }

    /// In a forked child, that is the child's own run.
    #[inline]
    fn take_run(&mut self) -> Option<Arc<Run>> {
        let run = self.run.take().filter(|_| !cfg!(feature = "off"))?;
        if !run.is_inherited() {
            return Some(run);
        }
        // Dropping it would wait for threads that the child does not have.
        std::mem::forget(run);
        (!registry::is_abandoned()).then(fork::take_childs_run)?
    }
}

impl Drop for Session {
    #[inline]
    fn drop(&mut self) {
        if let Some(run) = self.take_run() {
            run.finish_and_tell(Ending::of_this_thread());
            #[cfg(feature = "tracing")]
            spans::ask_layers_again();
        }
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Session")
            .field("recording", &self.run.is_some())
            .finish()
    }
}
