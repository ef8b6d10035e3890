//! What the wrappers remember between calls. It belongs to the process, since any thread may
//! complete a request.

use std::cell::UnsafeCell;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use foldhash::HashMap;

use super::requests::{Cutoff, Requests};
use super::transfer::{Order, Transfer};
use crate::collectors::traffic::Peer;
use crate::os::reentry::{Inside, is_inside};
use crate::recorder::registry;

const RECENT_PEERS: usize = 32;

#[derive(Default)]
pub struct Ledger {
    session: u32,
    pub transfers: Requests<Transfer>,
    /// What each start of a persistent request does.
    pub persistent: Requests<Order>,
    /// The world ranks that each window's targets were found to have.
    pub targets: HashMap<u64, HashMap<i32, Option<u32>>>,
    peers: HashMap<u32, &'static Peer>,
    /// By the rank's last bits. Most programs have few peers, which this spares the search.
    recent_peers: [Option<&'static Peer>; RECENT_PEERS],
}

struct Shared(UnsafeCell<Option<Ledger>>);

// SAFETY: `with` is the only way in, and admits one thread at a time.
unsafe impl Sync for Shared {}

static LEDGER: Shared = Shared(UnsafeCell::new(None));
static TURN: Mutex<()> = Mutex::new(());
static CALLS_MAY_OVERLAP: AtomicBool = AtomicBool::new(true);
/// Counts the entries made. It is written inside `with` only.
static ENTRIES: AtomicU64 = AtomicU64::new(0);

/// Below `MPI_THREAD_MULTIPLE`, the program itself keeps its MPI calls apart.
///
/// # Safety
/// No two threads are in MPI calls at once from now on.
pub unsafe fn stop_locking() {
    CALLS_MAY_OVERLAP.store(false, Relaxed);
}

/// `work` must not call MPI. Nothing happens if the thread is inside the library already.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn with<R>(work: impl FnOnce(&mut Ledger) -> Option<R>) -> Option<R> {
    if is_inside() {
        return None;
    }
    let _inside = Inside::new();
    let _turn = CALLS_MAY_OVERLAP.load(Relaxed).then(|| TURN.lock());
    // SAFETY: other threads are kept out by the turn or by MPI's rules, and this one by `Inside`.
    match unsafe { &mut *LEDGER.0.get() } {
        Some(ledger) if ledger.session == registry::session() => work(ledger),
        stale => work(renew(stale)),
    }
}

/// Between sessions, requests end unseen.
#[cold]
fn renew(ledger: &mut Option<Ledger>) -> &mut Ledger {
    let peers = ledger.take().unwrap_or_default().peers;
    ledger.insert(Ledger {
        session: registry::session(),
        peers,
        ..Ledger::default()
    })
}

/// Separates the entries made so far from later ones.
#[inline]
pub fn cutoff() -> Cutoff {
    Cutoff(ENTRIES.load(Relaxed))
}

impl Ledger {
    /// A number for a new entry, below every later cutoff.
    #[inline]
    pub fn next_number(&mut self) -> u64 {
        let number = ENTRIES.load(Relaxed);
        ENTRIES.store(number + 1, Relaxed);
        number
    }

    #[inline]
    pub fn peer(&mut self, rank: u32) -> &'static Peer {
        let recent = &mut self.recent_peers[rank as usize % RECENT_PEERS];
        match *recent {
            Some(peer) if peer.rank == rank => peer,
            _ => {
                std::hint::cold_path();
                let peer = *self
                    .peers
                    .entry(rank)
                    .or_insert_with(|| Peer::register(rank));
                *recent = Some(peer);
                peer
            }
        }
    }
}
