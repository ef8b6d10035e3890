//! Regions on futures: one visit, made of the polls, on whichever threads they run.

use std::pin::Pin;
use std::task::{Context, Poll};

use crate::context::Switch;
use crate::recorder::{Exit, Node, Recorder, is_recording, with_recorder};
use crate::region::Site;

pin_project_lite::pin_project! {
    pub struct TimedPolls<F> {
        #[pin]
        future: F,
        visit: Visit,
    }
}

struct Visit {
    /// Taken at the first poll, which fixes the path.
    site: Option<&'static Site>,
    node: Option<&'static Node>,
    ticks: u64,
}

#[inline(always)]
pub fn time_polls<F: Future>(site: &'static Site, future: F) -> TimedPolls<F> {
    let site = (!cfg!(feature = "off")).then_some(site);
    TimedPolls {
        future,
        visit: Visit {
            site,
            node: None,
            ticks: 0,
        },
    }
}

impl<F: Future> Future for TimedPolls<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, waker: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        if !is_recording() {
            return this.future.poll(waker);
        }
        let mut slice = this.visit.enter_slice();
        let progress = this.future.poll(waker);
        this.visit.ticks += slice.close();
        progress
    }
}

impl Visit {
    fn enter_slice(&mut self) -> Switch {
        if let Some(site) = self.site.take() {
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
