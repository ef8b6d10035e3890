//! Regions on futures: one visit, made of the polls, on whichever threads they run.

use std::pin::Pin;
use std::task::{self, Poll};

use crate::annotate::context::{Context, Switch};
use crate::annotate::region::Site;
use crate::os::clock;
use crate::recorder::{
    Exit, FrameId, LiveNode, Recorder, is_recording, with_attached, with_recorder,
};

pin_project_lite::pin_project! {
    pub struct TimedPolls<F> {
        #[pin]
        future: F,
        visit: Visit,
    }
}

pin_project_lite::pin_project! {
    struct InContext<F> {
        #[pin]
        future: F,
        context: Context,
        held: Held,
    }
}

pub struct Visit {
    /// Taken at the first slice, which fixes the path.
    site: Option<&'static Site>,
    node: Option<&'static LiveNode>,
    /// The ticks at which the first slice began and the last one ended.
    slices: Option<(u64, u64)>,
    is_complete: bool,
    is_whole_run: bool,
    held: Held,
}

/// The regions whose guards a future holds across an `.await`. They are open only in its polls.
#[derive(Default)]
struct Held(Vec<FrameId>);

impl Context {
    /// Runs each poll of `future` under this path. Use it on futures that you spawn outside the body
    /// of an annotated function.
    ///
    /// ```
    /// #[caliper::region]
    /// async fn fetch() {}
    ///
    /// let runtime = tokio::runtime::Runtime::new().unwrap();
    /// let session = caliper::Session::start(caliper::Config::new())?;
    /// caliper::scope!("serve");
    /// let task = runtime.spawn(caliper::Context::current().wrap(fetch()));
    /// runtime.block_on(task).unwrap();
    /// assert!(session.finish()?.find(&["serve", "fetch"]).is_some());
    /// # Ok::<(), caliper::Error>(())
    /// ```
    pub fn wrap<F: Future>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        InContext {
            future,
            context: *self,
            held: Held::default(),
        }
    }
}

impl<F: Future> Future for InContext<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, waker: &mut task::Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        if !is_recording() {
            return this.future.poll(waker);
        }
        let frame = this.context.switch(Exit::Context);
        this.held.resume();
        let progress = this.future.poll(waker);
        this.held.leave(frame, progress.is_pending());
        progress
    }
}

impl<F: Future> Future for TimedPolls<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, waker: &mut task::Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        if !is_recording() {
            return this.future.poll(waker);
        }
        let slice = this.visit.enter_slice();
        let progress = this.future.poll(waker);
        this.visit.is_complete = progress.is_ready();
        this.visit.leave_slice(slice);
        progress
    }
}

impl Visit {
    #[inline(always)]
    pub fn new(site: &'static Site) -> Self {
        Self {
            site: (!cfg!(feature = "off")).then_some(site),
            node: None,
            slices: None,
            is_complete: false,
            is_whole_run: false,
            held: Held::default(),
        }
    }

    /// The run goes on between the polls of an async `main`, so that time is its `wait`.
    #[inline(always)]
    pub fn of_main(site: &'static Site) -> Self {
        let mut visit = Self::new(site);
        visit.is_whole_run = true;
        visit
    }

    #[inline(always)]
    pub fn time_polls<F: Future>(self, future: F) -> TimedPolls<F> {
        TimedPolls {
            future,
            visit: self,
        }
    }

    #[inline]
    pub fn enter_slice(&mut self) -> Switch {
        if !is_recording() {
            self.site = None;
        } else if let Some(site) = self.site.take() {
            self.node = with_recorder(|recorder| {
                let (parent, name) = (recorder.path(), site.name(recorder));
                let node = recorder.start_visit(parent, name, Some(&site.origin));
                node.inspect(|node| node.is_future.set(1))
            });
        } else if self.is_whole_run {
            self.note_pause();
        }
        let slice = Switch::open(self.node, Exit::Context, Recorder::enter_slice);
        self.held.resume();
        slice
    }

    #[inline]
    pub fn leave_slice(&mut self, slice: Switch) {
        if let Some((start, end)) = self.held.leave(slice, !self.is_complete) {
            self.slices = Some((self.slices.map_or(start, |(first, _)| first), end));
        }
    }

    /// Inside another region, the pause is part of that one's time already.
    #[cold]
    fn note_pause(&self) -> Option<()> {
        let (path, (_, end)) = (self.node?.path, self.slices?);
        with_recorder(|recorder| {
            let pause = clock::now().saturating_sub(end);
            (path.parent.is_root()).then(|| recorder.add_wait(path, pause))
        })
    }

    fn finish(&self) -> Option<()> {
        let (node, (start, end)) = (self.node?, self.slices.unwrap_or((u64::MAX, 0)));
        let end = if self.is_complete { end } else { clock::now() };
        with_recorder(|recorder| {
            recorder.finish_visit(node, end.saturating_sub(start));
            Some(())
        })
    }
}

/// A cancelled future has made its visit too.
impl Drop for Visit {
    #[inline]
    fn drop(&mut self) {
        if is_recording() {
            self.finish();
        }
    }
}

impl Held {
    #[inline]
    fn resume(&mut self) {
        if !cfg!(feature = "off") && !self.0.is_empty() {
            with_attached(|recorder| recorder.resume(&mut self.0));
        }
    }

    /// Ends a poll, and returns the ticks at which it began and ended.
    #[inline]
    fn leave(&mut self, mut frame: Switch, will_resume: bool) -> Option<(u64, u64)> {
        let frame_id = frame.take().filter(|_| !cfg!(feature = "off"))?;
        with_attached(|recorder| {
            if will_resume {
                recorder.suspend_above(frame_id, &mut self.0);
            }
            let ticks = recorder.leave(frame_id, Exit::Context);
            (frame_id.start(), frame_id.start() + ticks)
        })
    }
}
