//! This rank's row of the message matrix. The MPI wrappers write it, and profiles read it live.
#![cfg_attr(any(not(feature = "mpi"), feature = "off"), allow(dead_code))]

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};

use caliper_data::profile::Traffic;

use crate::os::reentry::lock;
use crate::recorder::is_recording;

static IS_WANTED: AtomicBool = AtomicBool::new(false);
/// Only the ranks that were sent to.
static PEERS: Mutex<Vec<&'static Peer>> = Mutex::new(Vec::new());

/// What was sent to one rank. It has one writer at a time.
pub struct Peer {
    pub rank: u32,
    messages: AtomicI64,
    bytes: AtomicI64,
}

impl Peer {
    /// Call this once for each rank, and keep the result.
    #[cold]
    pub fn register(rank: u32) -> &'static Peer {
        let peer = Box::leak(Box::new(Peer {
            rank,
            messages: AtomicI64::new(0),
            bytes: AtomicI64::new(0),
        }));
        lock(&PEERS).push(peer);
        peer
    }

    /// Negative amounts take back a cancelled message.
    #[inline]
    pub fn add(&self, messages: i64, bytes: i64) {
        for (counter, amount) in [(&self.messages, messages), (&self.bytes, bytes)] {
            counter.store(counter.load(Relaxed).wrapping_add(amount), Relaxed);
        }
    }
}

/// Whether a session is recording MPI calls.
#[inline(always)]
pub fn is_recorded() -> bool {
    IS_WANTED.load(Relaxed) && is_recording()
}

/// Starts from zero, for a new session.
pub fn restart(is_wanted: bool) {
    for peer in lock(&PEERS).iter() {
        peer.messages.store(0, Relaxed);
        peer.bytes.store(0, Relaxed);
    }
    IS_WANTED.store(is_wanted, Relaxed);
}

pub fn stop() {
    IS_WANTED.store(false, Relaxed);
}

/// In order of rank.
pub fn read() -> Vec<Traffic> {
    let read = |peer: &&Peer| Traffic {
        to: peer.rank,
        messages: peer.messages.load(Relaxed).max(0) as u64,
        bytes: peer.bytes.load(Relaxed).max(0) as u64,
    };
    let mut row: Vec<_> = lock(&PEERS).iter().map(read).collect();
    row.retain(|traffic| traffic.messages > 0);
    row.sort_by_key(|traffic| traffic.to);
    row
}
