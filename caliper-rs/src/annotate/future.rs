//! Regions on futures: one visit, made of the polls, on whichever threads they run.

use std::pin::Pin;
use std::task::{Context, Poll};

use crate::annotate::context::Switch;
use crate::annotate::region::Site;
use crate::recorder::{Exit, Node, Recorder, is_recording, with_recorder};

pin_project_lite::pin_project! {
    pub struct TimedPolls<F> {
        #[pin]
        future: F,
        visit: Visit,
    }
}

pub struct Visit {
    /// Taken at the first slice, which fixes the path.
    site: Option<&'static Site>,
    node: Option<&'static Node>,
    ticks: u64,
}

impl<F: Future> Future for TimedPolls<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, waker: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        if !is_recording() {
            return this.future.poll(waker);
        }
        let slice = this.visit.enter_slice();
        let progress = this.future.poll(waker);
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
            ticks: 0,
        }
    }

    #[inline(always)]
    pub fn time_polls<F: Future>(self, future: F) -> TimedPolls<F> {
        TimedPolls {
            future,
            visit: self,
        }
    }

    #[inline]
    pub fn leave_slice(&mut self, mut slice: Switch) {
        self.ticks += slice.close();
    }

    #[inline]
    pub fn enter_slice(&mut self) -> Switch {
        if let Some(site) = self.site.take().filter(|_| is_recording()) {
            self.node = with_recorder(|recorder| {
                let (parent, name) = (recorder.path(), site.name(recorder));
                recorder.start_visit(parent, name, Some(&site.origin))
            });
        }
        Switch::open(self.node, Exit::Context, Recorder::enter_slice)
    }

    fn finish(&self) -> Option<()> {
        let node = self.node?;
        with_recorder(|recorder| {
            recorder.finish_visit(node, self.ticks);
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
