//! The child of a `fork` gets a run of its own, with its parent's configuration.
//!
//! That run starts at the child's first region. Most children only call `exec`, and must find no
//! thread or file of ours.
#![allow(unsafe_code)]

use std::sync::{Arc, Mutex, Once};

use super::exits;
use super::run::Run;
use crate::os::reentry::lock;
use crate::os::{fork_gate, stderr};
use crate::recorder::{is_recording, registry};

/// The run that was recording at the fork. It is never dropped, since its threads are gone.
static PARENTS: Mutex<Option<Arc<Run>>> = Mutex::new(None);
static CHILDS: Mutex<Option<Arc<Run>>> = Mutex::new(None);

pub fn watch() {
    static WATCHING: Once = Once::new();
    let (before, in_parent) = (fork_gate::close, fork_gate::open_in_parent);
    // SAFETY: the handlers do not unwind, and the child's neither allocates nor waits.
    WATCHING.call_once(|| unsafe {
        libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child));
    });
}

/// For the session that the child inherited, whose end is that of the child's run.
pub fn take_childs_run() -> Option<Arc<Run>> {
    let mut run = lock(&CHILDS);
    if registry::awaits_start() {
        registry::stop();
    }
    run.take()
}

/// Whether the parent of this child took samples.
pub fn was_sampled() -> bool {
    !registry::is_abandoned()
        && lock(&PARENTS)
            .as_ref()
            .is_some_and(|run| run.plan.samples())
}

extern "C" fn in_child() {
    if !fork_gate::open_in_child() || registry::is_abandoned() {
        return registry::abandon();
    }
    std::mem::forget(lock(&CHILDS).take());
    if let Some(newest) = Run::disown_all() {
        std::mem::forget(lock(&PARENTS).replace(newest));
    }
    // A parent that has yet to start leaves its way of starting to the child.
    if is_recording() && lock(&PARENTS).is_some() {
        registry::start_on_first_use(start_childs_run);
    }
}

fn start_childs_run() {
    let mut childs = lock(&CHILDS);
    let parents = lock(&PARENTS).clone();
    // Another thread of the child may have been first.
    let Some(parents) = parents.filter(|_| registry::awaits_start()) else {
        return;
    };
    match parents.start_again() {
        Ok(run) => exits::watch(childs.insert(run)),
        Err(cause) => {
            registry::stop();
            stderr::tell(format!("a forked child records nothing: {cause}"));
        }
    }
}
