//! What we know of a communicator. It hangs on the communicator as an attribute, so MPI tells us
//! when it is freed, whoever does that.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use super::topology::Neighbours;
use crate::os::mpi::pmpi;
use caliper_data::mpi::abi::{SUCCESS, abi};
use caliper_data::mpi::arguments::{Comm, Handles, Slot};

const NOT_LOOKED_UP: u32 = u32::MAX - 1;
/// A process that was spawned or connected to.
const OUTSIDE_THE_WORLD: u32 = u32::MAX;

static KEY: OnceLock<c_int> = OnceLock::new();
/// Spares the commonest communicator the search for its attribute.
static WORLD: OnceLock<Facts> = OnceLock::new();
/// A freed communicator's handle may come to mean another.
static FREED: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// The last other communicator that the thread used, and `FREED` at the time.
    static RECENT: Cell<Option<(u64, u64, *const Facts)>> = const { Cell::new(None) };
}

#[derive(Default)]
struct Facts {
    shape: OnceLock<Shape>,
    /// Filled rank by rank, since Open MPI searches the whole world for each.
    world_ranks: OnceLock<Box<[AtomicU32]>>,
    neighbours: OnceLock<Neighbours>,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub rank: c_int,
    pub size: c_int,
    /// The size of the group that ranks in arguments refer to: the remote one, if there is one.
    pub peers: c_int,
    pub is_inter: bool,
}

/// A live communicator, for the length of one call.
#[derive(Clone, Copy)]
pub struct Communicator<'a> {
    handle: Comm,
    facts: &'a Facts,
}

/// # Safety
/// MPI is running.
pub unsafe fn start() {
    let (mut key, nothing) = (0, std::ptr::null_mut());
    // SAFETY: the callbacks have the types that MPI expects.
    if unsafe { pmpi::Comm_create_keyval(pmpi::never_copy, delete, &raw mut key, nothing) }
        == SUCCESS
    {
        let _ = KEY.set(key);
    }
}

/// # Safety
/// `handle` is a valid communicator until this returns.
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn with<R>(handle: Comm, work: impl FnOnce(Communicator) -> R) -> R {
    let unattached;
    // SAFETY: the caller's promise.
    let facts = match unsafe { facts_of(handle) } {
        Some(facts) => facts,
        None => {
            unattached = Facts::default();
            &unattached
        }
    };
    work(Communicator { handle, facts })
}

#[cfg_attr(not(debug_assertions), inline(always))]
unsafe fn facts_of<'a>(handle: Comm) -> Option<&'a Facts> {
    // SAFETY: the handle is valid, and its attribute lives as long as it does.
    unsafe {
        if handle.is(abi().predefined.comm_world) {
            return Some(WORLD.get_or_init(Facts::default));
        }
        let (number, freed) = (handle.number(), FREED.load(Relaxed));
        match RECENT.get() {
            Some((recent, then, facts)) if (recent, then) == (number, freed) => facts.as_ref(),
            _ => (attached(handle).or_else(|| attach(handle)))
                .inspect(|&facts| RECENT.set(Some((number, freed, facts)))),
        }
    }
}

unsafe fn attached<'a>(handle: Comm) -> Option<&'a Facts> {
    let (mut facts, mut found) = (std::ptr::null::<Facts>(), 0);
    // SAFETY: the handle is valid, and values under our key are boxed `Facts`.
    unsafe {
        pmpi::Comm_get_attr(handle, *KEY.get()?, (&raw mut facts).cast(), &raw mut found);
        facts.as_ref().filter(|_| found != 0)
    }
}

#[cold]
unsafe fn attach<'a>(handle: Comm) -> Option<&'a Facts> {
    // Setting the attribute twice would free the facts under the thread that came first. Waiting
    // for the turn could deadlock with a lock of MPI's.
    static TURN: Mutex<()> = Mutex::new(());
    let (key, _turn) = (*KEY.get()?, TURN.try_lock().ok()?);
    // SAFETY: the handle is valid, and `delete` frees the box.
    unsafe {
        attached(handle).or_else(|| {
            let facts = Box::into_raw(Box::<Facts>::default());
            pmpi::Comm_set_attr(handle, key, facts.cast());
            facts.as_ref()
        })
    }
}

unsafe extern "C" fn delete(_: Comm, _: c_int, facts: *mut c_void, _: *mut c_void) -> c_int {
    FREED.fetch_add(1, Relaxed);
    // SAFETY: MPI hands back each box once.
    drop(unsafe { Box::from_raw(facts.cast::<Facts>()) });
    SUCCESS
}

impl<'a> Communicator<'a> {
    pub fn neighbours(self) -> &'a Neighbours {
        // SAFETY: the communicator is alive.
        once(&self.facts.neighbours, || unsafe {
            Neighbours::of(self.handle, self.shape().rank)
        })
    }

    #[inline]
    pub fn shape(self) -> Shape {
        *once(&self.facts.shape, || self.ask_for_shape())
    }

    /// Of the process that `rank` means in a call on this communicator.
    #[inline]
    pub fn world_rank(self, rank: c_int) -> Option<u32> {
        if self.handle.is(abi().predefined.comm_world) {
            return u32::try_from(rank).ok();
        }
        let unknown = |_| AtomicU32::new(NOT_LOOKED_UP);
        let known = once(&self.facts.world_ranks, || {
            (0..self.shape().peers).map(unknown).collect()
        });
        let known = known.get(usize::try_from(rank).ok()?)?;
        if known.load(Relaxed) == NOT_LOOKED_UP {
            known.store(self.translate(&[rank], self.shape().is_inter)[0], Relaxed);
        }
        Some(known.load(Relaxed)).filter(|&rank| rank != OUTSIDE_THE_WORLD)
    }

    /// The world ranks of its members in order, and those of the remote group if it has one.
    pub fn groups(self) -> [Vec<u32>; 2] {
        let shape = self.shape();
        let all = |size, is_remote| self.translate(&Vec::from_iter(0..size), is_remote);
        if self.handle.is(abi().predefined.comm_world) {
            [(0..shape.size as u32).collect(), Vec::new()]
        } else if shape.is_inter {
            [all(shape.size, false), all(shape.peers, true)]
        } else {
            [all(shape.size, false), Vec::new()]
        }
    }

    #[cold]
    fn ask_for_shape(self) -> Shape {
        let (mut rank, mut size, mut is_inter) = (0, 0, 0);
        // SAFETY: the communicator is alive, and only an intercommunicator has a remote size.
        unsafe {
            pmpi::Comm_rank(self.handle, &raw mut rank);
            pmpi::Comm_size(self.handle, &raw mut size);
            pmpi::Comm_test_inter(self.handle, &raw mut is_inter);
            let mut peers = size;
            if is_inter != 0 {
                pmpi::Comm_remote_size(self.handle, &raw mut peers);
            }
            Shape {
                rank,
                size,
                peers,
                is_inter: is_inter != 0,
            }
        }
    }

    /// `ranks` are in the local group, or else in the remote group of an intercommunicator.
    fn translate(self, ranks: &[c_int], are_remote: bool) -> Vec<u32> {
        let group_of = match are_remote {
            true => pmpi::Comm_remote_group,
            false => pmpi::Comm_group,
        };
        // SAFETY: the communicator is alive.
        unsafe { translate(ranks, |group| group_of(self.handle, group)) }
    }
}

/// The world ranks of `ranks` in a group, with `u32::MAX` for a process of another world.
///
/// # Safety
/// MPI runs, and `make_group` is its call that gives a group with these ranks.
#[cold]
pub unsafe fn translate(ranks: &[c_int], make_group: impl FnOnce(Handles) -> c_int) -> Vec<u32> {
    let (mut group, mut world) = (Slot::default(), Slot::default());
    let mut translated = vec![-1; ranks.len()];
    // SAFETY: the groups are read only once MPI has made them, and both arrays have the length that
    // is passed.
    unsafe {
        if make_group(group.pointer()) == SUCCESS
            && pmpi::Comm_group(Comm::world(), world.pointer()) == SUCCESS
        {
            pmpi::Group_translate_ranks(
                group.handle(),
                ranks.len() as c_int,
                ranks.as_ptr(),
                world.handle(),
                translated.as_mut_ptr(),
            );
            pmpi::Group_free(group.pointer());
            pmpi::Group_free(world.pointer());
        }
    }
    let in_world = |rank| u32::try_from(rank).unwrap_or(OUTSIDE_THE_WORLD);
    translated.into_iter().map(in_world).collect()
}

/// Unlike `get_or_init`, this makes no thread wait for one that is inside MPI.
#[inline]
fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = make();
        cell.get_or_init(|| value)
    })
}
