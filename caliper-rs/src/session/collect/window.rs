//! The recorder's figures for only some stretches of its time.

use std::sync::Mutex;

use crate::os::clock::Moment;
use crate::os::reentry::lock;
use crate::recorder::Totals;
use crate::recorder::registry::{self, Reading};

pub struct Window {
    /// When it first opened.
    pub start: Moment,
    state: Mutex<State>,
}

/// Each has figures by thread.
enum State {
    Open { outside: Vec<Totals> },
    Closed { inside: Vec<Totals> },
}

impl Window {
    pub fn from_start() -> Self {
        Self::without(Vec::new())
    }

    pub fn from_now() -> Self {
        Self::without(registry::read().threads)
    }

    fn without(outside: Vec<Totals>) -> Self {
        Self {
            start: Moment::now(),
            state: Mutex::new(State::Open { outside }),
        }
    }

    pub fn open(&self) {
        let mut state = lock(&self.state);
        if let State::Closed { inside } = &*state {
            let outside = all_but(inside);
            *state = State::Open { outside };
        }
    }

    pub fn close(&self) {
        let mut state = lock(&self.state);
        if let State::Open { outside } = &*state {
            let inside = all_but(outside);
            *state = State::Closed { inside };
        }
    }

    pub fn read(&self) -> Reading {
        let mut threads = match &*lock(&self.state) {
            State::Open { outside } => all_but(outside),
            State::Closed { inside } => inside.clone(),
        };
        threads.iter_mut().for_each(Totals::keep_active_paths);
        threads.retain(|thread| thread.paths.values().any(|at| !at.path.is_root()));
        Reading {
            threads,
            ..registry::read()
        }
    }
}

fn all_but(part: &[Totals]) -> Vec<Totals> {
    let mut threads = registry::read().threads;
    for part in part {
        // A thread that has ended may have been merged with others.
        let own = threads.iter().position(|it| it.thread == part.thread);
        if let Some(found) = own.or_else(|| threads.iter().position(|it| it.threads > 1)) {
            threads[found].subtract(part);
        }
    }
    threads
}
