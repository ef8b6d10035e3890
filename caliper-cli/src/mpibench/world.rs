//! MPI, called as `PMPI_*` so that no wrapper or binding is part of what is measured.
//!
//! MPI's default error handler ends the job, so no call returns a failure.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::path::Path;
use std::ptr::null_mut;

use anyhow::{Result, ensure};
use caliper_data::launch;
use caliper_data::mpi::abi::abi;
use caliper_data::mpi::arguments::{Comm, Datatype, Handle, Slot};
use serde::{Deserialize, Serialize};

use crate::binding as mpi;

const TAG: c_int = 0;
/// Room for a [`Place`] as JSON.
const PLACE_BYTES: usize = 8192;
/// More than any MPI asks for, for its version or the name of a host.
const TEXT_BYTES: usize = 16384;

/// MPI is running for as long as this exists.
pub struct World {
    all: Comm,
    pair: Comm,
}

/// A communicator. Messages have at most 1 GiB, so their lengths fit an `int`.
#[derive(Clone, Copy)]
pub struct Group<'world>(&'world Comm);

/// Where a rank runs.
#[derive(Default, Serialize, Deserialize)]
pub struct Place {
    pub host: String,
    pub cores: u32,
    /// The cores that the rank may use.
    pub allowed: Vec<u32>,
}

impl World {
    /// Call this once.
    pub fn start(library: Option<&Path>) -> Result<Self> {
        let (_, launched) = launch::place();
        mpi::load(library)?;
        // SAFETY: MPI is loaded and accepts null arguments, and the split fills the handle.
        let world = unsafe {
            mpi::Init(null_mut(), null_mut());
            let all = Handle::world();
            let (rank, half) = (Group(&all).rank(), Group(&all).size() / 2);
            let colour = c_int::from(rank == 0 || rank == half);
            let mut pair = Slot::default();
            mpi::Comm_split(all, colour, 0, pair.pointer());
            let pair = pair.handle();
            Self { all, pair }
        };
        ensure!(
            world.all().size() > 1 || launched == 1,
            "{} takes each of the {launched} ranks for a job of its own, so it does not suit the \
             launcher; {}, or give srun its --mpi",
            world.library(),
            mpi::ADVICE
        );
        Ok(world)
    }

    pub fn finish(self) {
        // SAFETY: `self` is consumed, and every group borrows it.
        unsafe {
            mpi::Barrier(self.all);
            mpi::Finalize();
        }
    }

    pub fn all(&self) -> Group<'_> {
        Group(&self.all)
    }

    /// Ranks 0 and N/2, if this is one of them.
    pub fn first_pair(&self) -> Option<Group<'_>> {
        let (rank, half) = (self.all().rank(), self.all().size() / 2);
        (rank == 0 || rank == half).then_some(Group(&self.pair))
    }

    pub fn library(&self) -> String {
        let mut length = 0;
        // SAFETY: the buffer has room for the longest text.
        let text = unsafe {
            let mut text = vec![0_u8; TEXT_BYTES];
            mpi::Get_library_version(text.as_mut_ptr().cast(), &raw mut length);
            text
        };
        // The rest says how it was built.
        let text = until_nul(&text);
        let start = text.split([',', '\n']).next().unwrap_or_default();
        start.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub fn wtick(&self) -> f64 {
        // SAFETY: MPI runs.
        unsafe { mpi::Wtick() }
    }

    /// MPI's own word, `MPI_WTIME_IS_GLOBAL`.
    pub fn has_global_clock(&self) -> bool {
        let (mut value, mut is_set) = (null_mut::<c_int>(), 0);
        // SAFETY: this attribute is a pointer to an `int`, which is read only if it is set.
        unsafe {
            let key = abi().wtime_is_global;
            mpi::Comm_get_attr(self.all, key, (&raw mut value).cast(), &raw mut is_set);
            is_set != 0 && *value != 0
        }
    }

    /// Collective. Rank 0 gets each rank's, and the others none.
    pub fn places(&self) -> Vec<Place> {
        let mut own = serde_json::to_vec(&self.place()).unwrap_or_default();
        own.resize(PLACE_BYTES, b' ');
        let ranks = if self.all().rank() == 0 {
            self.all().size()
        } else {
            0
        };
        let mut all = vec![0_u8; ranks as usize * PLACE_BYTES];
        // SAFETY: each rank sends `PLACE_BYTES`, and the root has room for them all.
        unsafe {
            let (count, byte) = (PLACE_BYTES as c_int, byte());
            let (own, room) = (own.as_ptr().cast(), all.as_mut_ptr().cast());
            mpi::Gather(own, count, byte, room, count, byte, 0, self.all);
        }
        let place = |json| serde_json::from_slice(json).unwrap_or_default();
        all.chunks(PLACE_BYTES).map(place).collect()
    }

    fn place(&self) -> Place {
        let mut length = 0;
        // SAFETY: the buffer has room for the longest text, and `sysconf` touches no memory.
        let (name, cores) = unsafe {
            let mut name = vec![0_u8; TEXT_BYTES];
            mpi::Get_processor_name(name.as_mut_ptr().cast(), &raw mut length);
            (
                name,
                libc::sysconf(libc::_SC_NPROCESSORS_ONLN).max(1) as u32,
            )
        };
        Place {
            host: until_nul(&name),
            cores,
            allowed: allowed_cores().unwrap_or_else(|| (0..cores.min(1024)).collect()),
        }
    }
}

fn byte() -> Datatype {
    Handle(abi().predefined.byte)
}

fn double() -> Datatype {
    Handle(abi().predefined.double)
}

fn until_nul(bytes: &[u8]) -> String {
    let text = CStr::from_bytes_until_nul(bytes).unwrap_or_default();
    text.to_string_lossy().into_owned()
}

#[cfg(target_os = "linux")]
fn allowed_cores() -> Option<Vec<u32>> {
    // SAFETY: a set is plain bits, the call gets its size, and no core past that is asked for.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        let is_known = libc::sched_getaffinity(0, size_of_val(&set), &raw mut set) == 0;
        let cores = (0..libc::CPU_SETSIZE as u32).filter(|&at| libc::CPU_ISSET(at as usize, &set));
        is_known.then(|| cores.collect())
    }
}

#[cfg(not(target_os = "linux"))]
fn allowed_cores() -> Option<Vec<u32>> {
    None
}

impl Group<'_> {
    pub fn rank(self) -> u32 {
        let mut rank = 0;
        // SAFETY: the communicator is alive.
        unsafe { mpi::Comm_rank(*self.0, &raw mut rank) };
        rank as u32
    }

    pub fn size(self) -> u32 {
        let mut size = 0;
        // SAFETY: the communicator is alive.
        unsafe { mpi::Comm_size(*self.0, &raw mut size) };
        size as u32
    }

    pub fn send(self, data: &[u8], to: u32) {
        let (start, count) = (data.as_ptr().cast(), data.len() as c_int);
        // SAFETY: the buffer holds `count` bytes.
        unsafe { mpi::Send(start, count, byte(), to as c_int, TAG, *self.0) };
    }

    pub fn send_synchronously(self, data: &[u8], to: u32) {
        let (start, count) = (data.as_ptr().cast(), data.len() as c_int);
        // SAFETY: the buffer holds `count` bytes.
        unsafe { mpi::Ssend(start, count, byte(), to as c_int, TAG, *self.0) };
    }

    pub fn receive(self, room: &mut [u8], from: u32) {
        let (start, count) = (room.as_mut_ptr().cast(), room.len() as c_int);
        // SAFETY: the buffer holds `count` bytes.
        unsafe {
            let (byte, status) = (byte(), abi().status_ignore);
            mpi::Recv(start, count, byte, from as c_int, TAG, *self.0, status);
        }
    }

    /// `MPI_Irecv`, then `meanwhile`, then `MPI_Wait`.
    pub fn receive_during(self, room: &mut [u8], from: u32, meanwhile: impl FnOnce()) {
        let (start, count) = (room.as_mut_ptr().cast(), room.len() as c_int);
        let mut request = Slot::default();
        let request = request.pointer();
        // SAFETY: the buffer holds `count` bytes and is borrowed until the wait has completed the
        // request. Callers only send in between, which cannot unwind.
        unsafe {
            mpi::Irecv(start, count, byte(), from as c_int, TAG, *self.0, request);
            meanwhile();
            mpi::Wait(request, abi().status_ignore);
        }
    }

    pub fn broadcast(self, data: &mut [u8], root: u32) {
        let (start, count) = (data.as_mut_ptr().cast(), data.len() as c_int);
        // SAFETY: the buffer holds `count` bytes.
        unsafe { mpi::Bcast(start, count, byte(), root as c_int, *self.0) };
    }

    /// The buffers hold doubles.
    pub fn sum(self, own: &[u8], sums: &mut [u8]) {
        let count = (own.len().min(sums.len()) / size_of::<f64>()) as c_int;
        let (own, sums) = (own.as_ptr().cast::<f64>(), sums.as_mut_ptr().cast::<f64>());
        assert!(own.is_aligned() && sums.is_aligned());
        // SAFETY: both buffers hold `count` aligned doubles.
        unsafe {
            let (double, sum) = (double(), Handle(abi().predefined.sum));
            mpi::Allreduce(own.cast(), sums.cast(), count, double, sum, *self.0);
        }
    }

    pub fn largest(self, own: f64) -> f64 {
        let mut largest = 0.0_f64;
        // SAFETY: both pointers are to one double.
        unsafe {
            let (own, room) = ((&raw const own).cast(), (&raw mut largest).cast());
            let max = Handle(abi().predefined.max);
            mpi::Allreduce(own, room, 1, double(), max, *self.0);
        }
        largest
    }
}
