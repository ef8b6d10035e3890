//! What we know of a communicator. It hangs on the communicator as an attribute, so MPI tells us
//! when it is freed, whoever does that.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use mpi_sys as ffi;

use super::raw::{Comm, SUCCESS};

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
    static RECENT: Cell<Option<(Comm, u64, *const Facts)>> = const { Cell::new(None) };
}

#[derive(Default)]
struct Facts {
    shape: OnceLock<Shape>,
    /// Filled rank by rank, since Open MPI searches the whole world for each.
    world_ranks: OnceLock<Box<[AtomicU32]>>,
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
    if unsafe { ffi::PMPI_Comm_create_keyval(Some(copy), Some(delete), &raw mut key, nothing) }
        == SUCCESS
    {
        let _ = KEY.set(key);
    }
}

/// # Safety
/// `handle` is a valid communicator until this returns.
#[inline]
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

#[inline]
unsafe fn facts_of<'a>(handle: Comm) -> Option<&'a Facts> {
    // SAFETY: the handle is valid, and its attribute lives as long as it does.
    unsafe {
        if handle == ffi::RSMPI_COMM_WORLD {
            return Some(WORLD.get_or_init(Facts::default));
        }
        let freed = FREED.load(Relaxed);
        match RECENT.get() {
            Some((recent, then, facts)) if (recent, then) == (handle, freed) => facts.as_ref(),
            _ => (attached(handle).or_else(|| attach(handle)))
                .inspect(|&facts| RECENT.set(Some((handle, freed, facts)))),
        }
    }
}

unsafe fn attached<'a>(handle: Comm) -> Option<&'a Facts> {
    let (mut facts, mut found) = (std::ptr::null::<Facts>(), 0);
    // SAFETY: the handle is valid, and values under our key are boxed `Facts`.
    unsafe {
        ffi::PMPI_Comm_get_attr(handle, *KEY.get()?, (&raw mut facts).cast(), &raw mut found);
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
            ffi::PMPI_Comm_set_attr(handle, key, facts.cast());
            facts.as_ref()
        })
    }
}

unsafe extern "C" fn copy(
    _: Comm,
    _: c_int,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    is_copied: *mut c_int,
) -> c_int {
    // SAFETY: MPI passes room for the answer.
    unsafe { is_copied.write(0) };
    SUCCESS
}

unsafe extern "C" fn delete(_: Comm, _: c_int, facts: *mut c_void, _: *mut c_void) -> c_int {
    FREED.fetch_add(1, Relaxed);
    // SAFETY: MPI hands back each box once.
    drop(unsafe { Box::from_raw(facts.cast::<Facts>()) });
    SUCCESS
}

impl Communicator<'_> {
    #[inline]
    pub fn shape(self) -> Shape {
        *once(&self.facts.shape, || self.ask_for_shape())
    }

    /// Of the process that `rank` means in a call on this communicator.
    #[inline]
    pub fn world_rank(self, rank: c_int) -> Option<u32> {
        // SAFETY: a constant.
        if self.handle == unsafe { ffi::RSMPI_COMM_WORLD } {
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
        // SAFETY: a constant.
        if self.handle == unsafe { ffi::RSMPI_COMM_WORLD } {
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
            ffi::PMPI_Comm_rank(self.handle, &raw mut rank);
            ffi::PMPI_Comm_size(self.handle, &raw mut size);
            ffi::PMPI_Comm_test_inter(self.handle, &raw mut is_inter);
            let mut peers = size;
            if is_inter != 0 {
                ffi::PMPI_Comm_remote_size(self.handle, &raw mut peers);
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
    #[cold]
    fn translate(self, ranks: &[c_int], are_remote: bool) -> Vec<u32> {
        let (mut group, mut world) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        let mut translated = vec![-1; ranks.len()];
        let group_of = match are_remote {
            true => ffi::PMPI_Comm_remote_group,
            false => ffi::PMPI_Comm_group,
        };
        // SAFETY: the communicator is alive, the groups are read only once MPI has made them, and
        // both arrays have the length that is passed.
        unsafe {
            if group_of(self.handle, group.as_mut_ptr()) == SUCCESS
                && ffi::PMPI_Comm_group(ffi::RSMPI_COMM_WORLD, world.as_mut_ptr()) == SUCCESS
            {
                ffi::PMPI_Group_translate_ranks(
                    group.assume_init(),
                    ranks.len() as c_int,
                    ranks.as_ptr(),
                    world.assume_init(),
                    translated.as_mut_ptr(),
                );
                ffi::PMPI_Group_free(group.as_mut_ptr());
                ffi::PMPI_Group_free(world.as_mut_ptr());
            }
        }
        let in_world = |rank| u32::try_from(rank).unwrap_or(OUTSIDE_THE_WORLD);
        translated.into_iter().map(in_world).collect()
    }
}

/// Unlike `get_or_init`, this makes no thread wait for one that is inside MPI.
#[inline]
fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = make();
        cell.get_or_init(|| value)
    })
}
