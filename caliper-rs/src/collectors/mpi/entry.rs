//! Which calls are the program's. A wrapper is reached as `MPI_*`, and in the preloaded library also
//! as `PMPI_*`, which is what some Fortran bindings call. So do other tools, and MPI itself inside
//! its own functions.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::collectors::traffic;

static IS_WATCHED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static PLACE: Cell<Place> = const { Cell::new(Place::Program) };
}

/// Where a thread is.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Program,
    /// In a call that may run the program's callbacks, which use the first names.
    Call,
    /// In MPI-IO, which is built on MPI's other functions under both of their names.
    FileCall,
}

/// By which name a wrapper was reached.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Door {
    Mpi,
    Pmpi,
}

/// From now on the arguments of calls can be understood.
pub fn start_watching() {
    IS_WATCHED.store(true, Release);
}

/// Whether we have seen an MPI that we know start. Until then every call passes untouched.
#[inline(always)]
pub fn is_watched() -> bool {
    IS_WATCHED.load(Acquire)
}

#[inline(always)]
pub fn is_recorded() -> bool {
    traffic::is_recorded() && is_watched()
}

/// A call of the program's, until it is dropped.
pub struct Entered {
    before: Place,
    /// In a shared library, each search for a thread's variable is a call.
    current: *const Cell<Place>,
}

impl Entered {
    /// `None` if the call is only a step of one that is under way.
    #[inline(always)]
    pub fn new(door: Door, place: Place) -> Option<Self> {
        let current = std::hint::black_box(PLACE.with(std::ptr::from_ref));
        // SAFETY: the variable has no destructor, so it lasts as long as the thread.
        let cell = unsafe { &*current };
        let before = cell.get();
        if before != Place::Program && (before, door) != (Place::Call, Door::Mpi) {
            return None;
        }
        cell.set(place);
        Some(Self { before, current })
    }
}

impl Drop for Entered {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: as above, and the pointer keeps `self` on its thread.
        unsafe { (*self.current).set(self.before) };
    }
}
