//! The system calls that read and write, and those after which a descriptor means another file.

use std::ffi::{c_int, c_void};

use caliper_data::launch::hooks::IO;

use crate::listener::{self, timed};
use crate::real::stand_ins;

type Pointer = *mut c_void;

#[inline(always)]
pub fn transfer(file: c_int, is_write: bool, call: impl FnOnce() -> isize) -> isize {
    timed(IO, call, |listener, result, nanoseconds| {
        // A descriptor that is polled fails millions of times, with nothing to read.
        if let Ok(bytes) = u64::try_from(result) {
            (listener.transferred)(file, is_write, bytes, nanoseconds);
        }
    })
}

/// It is time of writing, with no bytes.
fn flush(file: c_int, call: impl FnOnce() -> c_int) -> c_int {
    transfer(file, true, || call() as isize) as c_int
}

pub fn forget(file: c_int, call: impl FnOnce() -> c_int) -> c_int {
    let status = call();
    listener::of(IO).inspect(|listener| (listener.closed)(file));
    status
}

stand_ins! { |real|
    fn read(file: c_int, to: Pointer, room: usize) -> isize { transfer(file, false, real) }
    fn __read_chk(file: c_int, to: Pointer, room: usize, size: usize) -> isize { transfer(file, false, real) }
    fn pread(file: c_int, to: Pointer, room: usize, at: i64) -> isize { transfer(file, false, real) }
    fn pread64(file: c_int, to: Pointer, room: usize, at: i64) -> isize { transfer(file, false, real) }
    fn __pread_chk(file: c_int, to: Pointer, room: usize, at: i64, size: usize) -> isize { transfer(file, false, real) }
    fn __pread64_chk(file: c_int, to: Pointer, room: usize, at: i64, size: usize) -> isize { transfer(file, false, real) }
    fn readv(file: c_int, parts: Pointer, count: c_int) -> isize { transfer(file, false, real) }
    fn preadv(file: c_int, parts: Pointer, count: c_int, at: i64) -> isize { transfer(file, false, real) }
    fn preadv64(file: c_int, parts: Pointer, count: c_int, at: i64) -> isize { transfer(file, false, real) }
    fn recv(file: c_int, to: Pointer, room: usize, flags: c_int) -> isize { transfer(file, false, real) }
    fn recvfrom(file: c_int, to: Pointer, room: usize, flags: c_int, peer: Pointer, length: Pointer) -> isize { transfer(file, false, real) }
    fn recvmsg(file: c_int, message: Pointer, flags: c_int) -> isize { transfer(file, false, real) }

    fn write(file: c_int, from: Pointer, bytes: usize) -> isize { transfer(file, true, real) }
    fn pwrite(file: c_int, from: Pointer, bytes: usize, at: i64) -> isize { transfer(file, true, real) }
    fn pwrite64(file: c_int, from: Pointer, bytes: usize, at: i64) -> isize { transfer(file, true, real) }
    fn writev(file: c_int, parts: Pointer, count: c_int) -> isize { transfer(file, true, real) }
    fn pwritev(file: c_int, parts: Pointer, count: c_int, at: i64) -> isize { transfer(file, true, real) }
    fn pwritev64(file: c_int, parts: Pointer, count: c_int, at: i64) -> isize { transfer(file, true, real) }
    fn send(file: c_int, from: Pointer, bytes: usize, flags: c_int) -> isize { transfer(file, true, real) }
    fn sendto(file: c_int, from: Pointer, bytes: usize, flags: c_int, peer: Pointer, length: u32) -> isize { transfer(file, true, real) }
    fn sendmsg(file: c_int, message: Pointer, flags: c_int) -> isize { transfer(file, true, real) }
    fn sendfile(file: c_int, from: c_int, at: Pointer, bytes: usize) -> isize { transfer(file, true, real) }
    fn sendfile64(file: c_int, from: c_int, at: Pointer, bytes: usize) -> isize { transfer(file, true, real) }
    fn copy_file_range(from: c_int, from_at: Pointer, file: c_int, at: Pointer, bytes: usize, flags: u32) -> isize { transfer(file, true, real) }
    fn fsync(file: c_int) -> c_int { flush(file, real) }
    fn fdatasync(file: c_int) -> c_int { flush(file, real) }

    fn close(file: c_int) -> c_int { forget(file, real) }
    fn dup2(old: c_int, file: c_int) -> c_int { forget(file, real) }
    fn dup3(old: c_int, file: c_int, flags: c_int) -> c_int { forget(file, real) }
}
