//! The process's memory over time.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use caliper_data::profile::status::Memory;

use super::account;
use crate::os::reentry::lock;
use crate::os::usage::resident_bytes;

pub const LOOK_INTERVAL: Duration = Duration::from_millis(20);
/// A process that is killed for memory leaves a snapshot from when it had at least 8 of 9 parts of it.
const GROWTH: f32 = 1.125;
const LEAST_GROWTH: f32 = 16e6;

static COURSE: Mutex<Option<Course>> = Mutex::new(None);

pub struct Course {
    start: Instant,
    memory: Memory,
    last_grown_to: [f32; 2],
}

pub(super) fn restart() {
    *lock(&COURSE) = Some(Course {
        start: Instant::now(),
        memory: Memory::new(LOOK_INTERVAL.as_secs_f64()),
        last_grown_to: [0.0, resident_bytes() as f32],
    });
}

impl Course {
    /// Returns whether the process has grown so much that it needs a new snapshot.
    pub fn look() -> bool {
        lock(&COURSE).as_mut().is_some_and(|course| {
            let bytes = course.add_point();
            let mut has_grown = false;
            for (now, then) in bytes.into_iter().zip(&mut course.last_grown_to) {
                if now > (*then * GROWTH).max(*then + LEAST_GROWTH) {
                    (*then, has_grown) = (now, true);
                }
            }
            has_grown
        })
    }

    pub fn read() -> Option<Memory> {
        let mut course = lock(&COURSE);
        course.as_mut()?.add_point();
        Some(course.as_ref()?.memory.clone())
    }

    fn add_point(&mut self) -> [f32; 2] {
        let bytes = [account::take_recent_peak() as f32, resident_bytes() as f32];
        self.memory.add(self.start.elapsed().as_secs_f64(), bytes);
        bytes
    }
}
