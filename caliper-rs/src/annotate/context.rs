//! Carrying a call path to other threads and into futures.

use std::marker::PhantomData;

use crate::recorder::intern::Path;
use crate::recorder::{Exit, FrameId, Recorder, is_recording, with_attached, with_recorder};

/// A place in the call tree, to continue from on another thread or in a future.
///
/// Work in a context is charged to that path, whatever else the thread has open. It adds no visit.
///
/// ```
/// use caliper::{Config, Context, Session, scope};
///
/// let session = Session::start(Config::new())?;
/// {
///     scope!("solve");
///     let context = Context::current();
///     let helper = std::thread::spawn(move || context.run(|| { scope!("kernel"); }));
///     helper.join().unwrap();
/// }
/// assert!(session.finish()?.find(&["solve", "kernel"]).is_some());
/// # Ok::<(), caliper::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Context(Option<&'static Path>);

impl Context {
    /// The calling thread's current path.
    ///
    /// ```
    /// let context = caliper::Context::current();
    /// assert_eq!(context.run(|| 6 * 7), 42);
    /// ```
    #[inline]
    pub fn current() -> Self {
        Self(if is_recording() { current_path() } else { None })
    }

    /// Runs `work` under this path. It costs about as much as a region.
    ///
    /// ```
    /// let session = caliper::Session::start(caliper::Config::new())?;
    /// let setup = { caliper::scope!("setup"); caliper::Context::current() };
    /// caliper::scope!("solve");
    /// setup.run(|| { caliper::scope!("late table"); });
    /// assert!(session.finish()?.find(&["setup", "late table"]).is_some());
    /// # Ok::<(), caliper::Error>(())
    /// ```
    #[inline]
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        let _switch = self.switch(Exit::Context);
        work()
    }

    #[inline(always)]
    pub(crate) fn path(&self) -> Option<&'static Path> {
        self.0
    }

    #[inline(always)]
    pub(crate) fn switch(&self, exit: Exit) -> Switch {
        Switch::open(self.0, exit, Recorder::switch_to)
    }

    /// The calling thread's own path if it has one, and otherwise this one.
    #[cfg(feature = "rayon")]
    pub(crate) fn unless_in_a_region(self) -> Self {
        let own = |recorder: &mut Recorder| (!recorder.is_idle()).then(|| recorder.path());
        Self(self.0.and_then(|_| with_recorder(own)).or(self.0))
    }

    /// Until the guard drops, this thread is blocked on work that others do for this path.
    #[inline(always)]
    pub(crate) fn wait(&self) -> Switch {
        Switch::open(self.0, Exit::Context, Recorder::wait_for)
    }
}

fn current_path() -> Option<&'static Path> {
    with_recorder(|recorder| Some(recorder.path()))
}

/// A frame that is not a whole visit, open until this guard drops.
pub struct Switch {
    frame_id: Option<FrameId>,
    exit: Exit,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Switch {
    #[inline(always)]
    pub(crate) fn open<T>(
        place: Option<T>,
        exit: Exit,
        open: impl FnOnce(&mut Recorder, T) -> Option<FrameId>,
    ) -> Self {
        let place = place.filter(|_| is_recording());
        let frame_id = place.and_then(|place| with_recorder(|recorder| open(recorder, place)));
        Self {
            frame_id,
            exit,
            stays_on_its_thread: PhantomData,
        }
    }

    /// For a caller that leaves the frame itself.
    #[inline]
    pub(crate) fn take(&mut self) -> Option<FrameId> {
        self.frame_id.take()
    }
}

fn leave(frame_id: FrameId, exit: Exit) {
    with_attached(|recorder| recorder.leave(frame_id, exit));
}

impl Drop for Switch {
    #[inline]
    fn drop(&mut self) {
        if let Some(frame_id) = self.frame_id {
            leave(frame_id, self.exit);
        }
    }
}
