//! The C library's streams reach the kernel by no name that could be stood in for. They do call
//! through a table of functions, so three of its entries are replaced.

use std::ffi::{c_int, c_void};
use std::sync::Once;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::io::{forget, transfer};
use crate::real::Next;

type Stream = *mut libc::FILE;
type Transfer = unsafe extern "C-unwind" fn(Stream, *mut c_void, isize) -> isize;
type Close = unsafe extern "C-unwind" fn(Stream) -> c_int;

/// That of the ABI.
const ENTRIES: usize = 21;

static READ: Next = Next::new("_IO_file_read\0");
static WRITE: Next = Next::new("_IO_file_write\0");
static CLOSE: Next = Next::new("_IO_file_close\0");

pub fn watch() {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        let replacements = [
            (READ.address(), read as Transfer as usize),
            (WRITE.address(), write as Transfer as usize),
            (CLOSE.address(), close as Close as usize),
        ];
        let tables = ["_IO_file_jumps\0", "_IO_wfile_jumps\0"].map(|it| Next::new(it).address());
        for table in tables.into_iter().filter(|&table| table != 0) {
            // SAFETY: the table has so many aligned words, and stays writable for them.
            let entries = unsafe {
                let start = table - table % libc::sysconf(libc::_SC_PAGESIZE) as usize;
                let bytes = table - start + size_of::<[usize; ENTRIES]>();
                if libc::mprotect(start as _, bytes, libc::PROT_READ | libc::PROT_WRITE) != 0 {
                    continue;
                }
                &*(table as *const [AtomicUsize; ENTRIES])
            };
            for (entry, (old, new)) in entries
                .iter()
                .flat_map(|it| replacements.map(|to| (it, to)))
            {
                if old != 0 && entry.load(Relaxed) == old {
                    entry.store(new, Relaxed);
                }
            }
        }
    });
}

// The C library calls these three with the arguments of the entries that they replace.

unsafe extern "C-unwind" fn read(stream: Stream, to: *mut c_void, room: isize) -> isize {
    // SAFETY: see above.
    unsafe {
        let real = std::mem::transmute::<usize, Transfer>(READ.address());
        transfer(libc::fileno(stream), false, || real(stream, to, room))
    }
}

unsafe extern "C-unwind" fn write(stream: Stream, from: *mut c_void, bytes: isize) -> isize {
    // SAFETY: see above.
    unsafe {
        let real = std::mem::transmute::<usize, Transfer>(WRITE.address());
        transfer(libc::fileno(stream), true, || real(stream, from, bytes))
    }
}

unsafe extern "C-unwind" fn close(stream: Stream) -> c_int {
    // SAFETY: see above.
    unsafe {
        let real = std::mem::transmute::<usize, Close>(CLOSE.address());
        forget(libc::fileno(stream), || real(stream))
    }
}
