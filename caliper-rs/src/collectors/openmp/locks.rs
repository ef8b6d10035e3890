//! Critical sections and locks.
//!
//! A program may take millions of locks that nobody else wants. So a lock is recorded only if the
//! thread had to wait for it, and afterwards.

use caliper_data::openmp::Directive;

use super::thread::with_thread;
use crate::os::clock;

/// About a microsecond. Taking a free lock from another core's cache is quicker.
const WAIT_TICKS: u64 = 2_000;

/// The thread asks for a lock, or to enter a critical or an ordered section.
pub fn request(directive: Directive, place: usize) {
    with_thread(|thread, recorder| {
        let path =
            (directive != Directive::Lock).then(|| thread.path_of(recorder, directive, place));
        let now = clock::now();
        if let Some(path) = path {
            (thread.held).push(path.and_then(|path| recorder.visit_at(path, now)));
        }
        thread.request = Some((directive, place, recorder.mark(now)));
        Some(())
    });
}

pub fn acquired() {
    with_thread(|thread, recorder| {
        let ((directive, place, asked), now) = (thread.request.take()?, clock::now());
        if now.saturating_sub(asked.tick) < WAIT_TICKS || recorder.has_moved_since(asked) {
            return None;
        }
        let own =
            (directive == Directive::Lock).then(|| thread.path_of(recorder, directive, place));
        let visit = own
            .flatten()
            .and_then(|own| recorder.visit_at(own, asked.tick));
        let path = recorder.path();
        let wait = recorder.wait_at(path, asked.tick);
        recorder.leave_at(wait, now);
        Some(recorder.leave_at(visit, now))
    });
}

/// The thread leaves a critical or an ordered section.
pub fn release() {
    with_thread(|thread, recorder| Some(recorder.leave_at(thread.held.pop()?, clock::now())));
}
