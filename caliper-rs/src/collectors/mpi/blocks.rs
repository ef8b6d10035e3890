//! The buffer arguments of collectives.

use super::raw;
use caliper_data::mpi::arguments::{Datatype, Handles, In, c_int};

/// A buffer argument as blocks, one for each rank or one in all.
#[derive(Clone, Copy)]
pub enum Blocks {
    Equal(i64, Datatype),
    Counted(Counts, Datatype),
    Typed(Counts, Handles),
}

/// An array of counts.
#[derive(Clone, Copy)]
pub enum Counts {
    Plain(*const c_int),
    Large(*const i64),
}

impl From<*const c_int> for Counts {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from(counts: *const c_int) -> Self {
        Self::Plain(counts)
    }
}

impl From<*const i64> for Counts {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from(counts: *const i64) -> Self {
        Self::Large(counts)
    }
}

impl Counts {
    /// # Safety
    /// The array is that long.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn at(self, index: c_int) -> i64 {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Plain(counts) => (*counts.add(index as usize)).into(),
                Self::Large(counts) => *counts.add(index as usize),
            }
        }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn equal(count: impl Into<i64>, datatype: Datatype) -> Blocks {
    Blocks::Equal(count.into(), datatype)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn counted(counts: impl Into<Counts>, datatype: Datatype) -> Blocks {
    Blocks::Counted(counts.into(), datatype)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn typed(counts: impl Into<Counts>, datatypes: Handles) -> Blocks {
    Blocks::Typed(counts.into(), datatypes)
}

impl Blocks {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_arrays(self) -> bool {
        !matches!(self, Self::Equal(..))
    }

    /// `None` if the data is in the call's other buffer.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn at(self, buffer: In) -> Option<Self> {
        (!raw::is_in_place(buffer)).then_some(self)
    }

    /// # Safety
    /// MPI has accepted the argument, and it has a block for `rank`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn one(self, rank: c_int) -> u64 {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Equal(count, datatype) => raw::bytes(count, datatype),
                Self::Counted(counts, datatype) => raw::bytes(counts.at(rank), datatype),
                Self::Typed(counts, datatypes) => {
                    raw::bytes(counts.at(rank), datatypes.at(rank as usize))
                }
            }
        }
    }

    /// # Safety
    /// MPI has accepted the argument, and it has `ranks` blocks.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn all(self, ranks: c_int) -> u64 {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Equal(count, datatype) => {
                    raw::bytes(count.saturating_mul(ranks.into()), datatype)
                }
                Self::Counted(counts, datatype) => {
                    let counts = (0..ranks).map(|rank| counts.at(rank));
                    raw::bytes(counts.fold(0, i64::saturating_add), datatype)
                }
                Self::Typed(..) => (0..ranks).map(|rank| self.one(rank)).sum(),
            }
        }
    }
}
