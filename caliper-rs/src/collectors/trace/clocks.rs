//! Ties a process's ticks to its host's clock, and that to rank 0's.

use std::time::{SystemTime, UNIX_EPOCH};

use caliper_data::trace::{Moment, Offset};

use crate::os::clock;
use crate::os::job::Job;

/// Ordered, blocking messages between the ranks of a job.
pub trait Network {
    fn send(&self, to: u32, number: i64);
    fn receive(&self, from: u32) -> i64;
    fn barrier(&self);
}

/// The first round trips also set up the connection.
const ROUND_TRIPS: usize = 8;

/// Nanoseconds. Unlike `Instant`, it has the same origin in all processes of a host.
#[allow(unsafe_code)]
pub fn monotonic() -> i64 {
    // SAFETY: zero is a valid `timespec`, and the call only writes to it.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut time);
        time
    };
    (i128::from(time.tv_sec) * 1_000_000_000 + i128::from(time.tv_nsec)) as i64
}

pub fn moment() -> Moment {
    let bracketed = || {
        let (before, monotonic) = (clock::now(), monotonic());
        let width = clock::now().saturating_sub(before);
        (width, before + width / 2, monotonic)
    };
    // The thread may be preempted between the reads, so take the tightest try.
    let (_, ticks, monotonic) = bracketed().min(bracketed()).min(bracketed());
    let calendar = SystemTime::now().duration_since(UNIX_EPOCH);
    Moment {
        ticks,
        monotonic,
        calendar: calendar.map_or(0, |since| since.as_nanos() as i64),
    }
}

/// Collective. Each rank in turn asks rank 0 for the time, and keeps its fastest round trip.
pub fn measure_offset(network: &impl Network, job: &Job) -> Option<Offset> {
    if job.rank == 0 {
        for rank in 1..job.size {
            // Unasked messages from every rank would pile up here.
            network.send(rank, 0);
            for _ in 0..ROUND_TRIPS {
                network.receive(rank);
                network.send(rank, monotonic());
            }
        }
        return None;
    }
    network.receive(0);
    let round_trip = |_| {
        let asked = monotonic();
        network.send(0, 0);
        let answer = network.receive(0);
        let round_trip = monotonic() - asked;
        let monotonic = asked + round_trip / 2;
        Offset {
            monotonic,
            ahead: answer - monotonic,
            round_trip,
        }
    };
    let trips = (0..ROUND_TRIPS).map(round_trip);
    trips.min_by_key(|offset| offset.round_trip)
}
