//! Our own duplicate of the world communicator, whose messages can never match the program's.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use mpi_sys as ffi;

use crate::os::ranks::Network;

/// MPI counts are `int`s. A shorter piece, even an empty one, ends a message.
const PIECE_BYTES: usize = 1 << 30;
const TAG: c_int = 0;

pub struct PrivateWorld {
    communicator: ffi::MPI_Comm,
    rank: u32,
    size: u32,
}

// SAFETY: a handle is only a name for an object inside MPI. We use it within the program's own
// calls to initialise and finalize, so on threads that may call MPI.
unsafe impl Send for PrivateWorld {}

impl PrivateWorld {
    /// Collective over all ranks.
    ///
    /// # Safety
    /// MPI must be initialised, and stay so until [`free`](Self::free).
    pub unsafe fn new() -> Option<Self> {
        let (mut communicator, mut rank, mut size) = (MaybeUninit::uninit(), 0, 0);
        // SAFETY: MPI runs, and the handle is read only after the call that fills it succeeded.
        unsafe {
            if ffi::PMPI_Comm_dup(ffi::RSMPI_COMM_WORLD, communicator.as_mut_ptr()) != 0 {
                return None;
            }
            let communicator = communicator.assume_init();
            ffi::PMPI_Comm_rank(communicator, &raw mut rank);
            ffi::PMPI_Comm_size(communicator, &raw mut size);
            Some(Self {
                communicator,
                rank: rank as u32,
                size: size as u32,
            })
        }
    }

    pub fn free(mut self) {
        // SAFETY: the communicator is ours, and `self` is consumed.
        unsafe { ffi::PMPI_Comm_free(&raw mut self.communicator) };
    }
}

// The communicator has MPI's default error handler, which ends the job, so no call returns a failure.
impl Network for PrivateWorld {
    fn rank(&self) -> u32 {
        self.rank
    }

    fn size(&self) -> u32 {
        self.size
    }

    fn send(&self, to: u32, bytes: &[u8]) {
        let ending = bytes.len().is_multiple_of(PIECE_BYTES).then_some(&[][..]);
        for piece in bytes.chunks(PIECE_BYTES).chain(ending) {
            let (start, count) = (piece.as_ptr().cast(), piece.len() as c_int);
            // SAFETY: the buffer holds `count` bytes, and the communicator is alive.
            unsafe {
                ffi::PMPI_Send(
                    start,
                    count,
                    ffi::RSMPI_UINT8_T,
                    to as c_int,
                    TAG,
                    self.communicator,
                )
            };
        }
    }

    fn receive(&self, from: u32) -> Vec<u8> {
        let mut bytes: Vec<u8> = Vec::new();
        loop {
            let (mut status, mut count, from) = (MaybeUninit::uninit(), 0, from as c_int);
            // SAFETY: the probe fills the status, and the buffer is grown to the count it gives.
            unsafe {
                ffi::PMPI_Probe(from, TAG, self.communicator, status.as_mut_ptr());
                ffi::PMPI_Get_count(status.as_ptr(), ffi::RSMPI_UINT8_T, &raw mut count);
                let start = bytes.len();
                bytes.resize(start + count as usize, 0);
                let room = bytes[start..].as_mut_ptr().cast();
                ffi::PMPI_Recv(
                    room,
                    count,
                    ffi::RSMPI_UINT8_T,
                    from,
                    TAG,
                    self.communicator,
                    status.as_mut_ptr(),
                );
            }
            if (count as usize) < PIECE_BYTES {
                return bytes;
            }
        }
    }
}
