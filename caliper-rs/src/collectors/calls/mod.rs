//! A program's calls that read, write and sleep, as `libcaliper_hooks.so` tells them.
//!
//! They may come from a signal handler, or from an allocator that holds its lock. So nothing here
//! locks or allocates, but for the first sight of a call site, whose stack is looked at for both.
#![allow(unsafe_code)]

mod files;

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use caliper_data::launch::hooks::{self, HEAP, IO, LOCKS, Listen, Listener, Sleep};
use caliper_data::profile::column;

use super::{heap, sites};
use crate::config::{Options, table};
use crate::os::reentry::{Inside, MOVING, thread_state};
use crate::os::{callers, modules, process};
use crate::recorder::intern::{Name, Path, Tally};
use crate::recorder::notes::{self, Kind};
use crate::recorder::{Totals, registry, whereabouts};

pub use files::read as files;

/// The session that listens, or a number that none has.
static SESSION: AtomicU32 = AtomicU32::new(u32::MAX);
/// The addresses of a library that replaces `malloc`.
static ALLOCATOR: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];
/// Whether the allocator's code may lie among the program's.
static MAY_HIDE_ALLOCATOR: AtomicBool = AtomicBool::new(true);

static LISTENER: Listener = Listener {
    weigh: heap::weigh,
    claim: heap::claim,
    release: heap::release,
    transferred,
    closed: files::forget,
    slept,
    pause,
    resume,
};

/// Each with the tallies that make one of its units.
#[rustfmt::skip]
static COLUMNS: [(Name, Tally, f64); 8] = [
    (Name::built_in(column::BYTES_READ), Tally::BytesRead, 1.0),
    (Name::built_in(column::BYTES_WRITTEN), Tally::BytesWritten, 1.0),
    (Name::built_in(column::READS), Tally::Reads, 1.0),
    (Name::built_in(column::WRITES), Tally::Writes, 1.0),
    (Name::built_in(column::IO_TIME), Tally::IoNanoseconds, 1e9),
    (Name::built_in(column::BLOCKED_TIME), Tally::BlockedNanoseconds, 1e9),
    (Name::built_in(column::LOCK_TIME), Tally::LockNanoseconds, 1e9),
    (Name::built_in(column::LOCK_WAITS), Tally::LockWaits, 1.0),
];

/// Which of [`HEAP`], [`IO`] and [`LOCKS`] a session records.
#[derive(Clone, Copy, Default)]
pub struct Watched(u8);

impl Watched {
    /// Once the recorder has started.
    pub fn start(options: &Options) -> Self {
        let settings = [(HEAP, table::HEAP), (IO, table::IO), (LOCKS, table::LOCKS)];
        let asked = settings.iter().filter(|(_, flag)| options.is_on(flag));
        let asked: u8 = asked.map(|(kind, _)| kind).sum();
        let wrapped = if heap::is_wrapped() && !options.is_off(table::HEAP) {
            HEAP
        } else {
            0
        };
        // SAFETY: the name is a C string, and that of a function of this type.
        let listen: Option<Listen> = unsafe {
            let listen = libc::dlsym(libc::RTLD_DEFAULT, hooks::LISTEN.as_ptr());
            libc::dlerror();
            std::mem::transmute(listen)
        };
        let granted = listen.map_or(0, |listen| listen(&LISTENER, asked & !wrapped)) | wrapped;
        if granted & (IO | LOCKS) != 0 {
            find_allocator();
            files::clear();
            SESSION.store(registry::session(), Relaxed);
        }
        if granted & HEAP != 0 {
            heap::start();
        }
        let refused = settings
            .iter()
            .filter(|(kind, _)| asked & !granted & kind != 0);
        let refused = Vec::from_iter(refused.map(|(_, flag)| flag.key));
        if !refused.is_empty() {
            notes::once(Kind::Hooks, || match listen {
                Some(_) => "the heap was not recorded, since the program has a malloc of its own; \
                            link it without that, or in Rust wrap it in caliper::Heap"
                    .to_owned(),
                None => format!(
                    "{} went unrecorded; run the program under cali record --{}",
                    refused.join(" and "),
                    refused.join(" --")
                ),
            });
        }
        Self(granted)
    }

    pub fn has_heap(self) -> bool {
        self.0 & HEAP != 0
    }

    pub fn has_io(self) -> bool {
        self.0 & IO != 0
    }

    pub fn columns(self) -> impl Iterator<Item = &'static str> {
        let kinds = [
            (HEAP, &column::HEAP[..]),
            (IO, &column::IO),
            (LOCKS, &column::LOCKS),
        ];
        let watched = kinds
            .into_iter()
            .filter(move |(kind, _)| self.0 & kind != 0);
        watched.flat_map(|(_, columns)| columns.iter().copied())
    }

    /// Returns what the reader must know of the figures.
    pub fn add_to(self, totals: &mut Totals) -> Option<String> {
        if self.0 & (IO | LOCKS) != 0 {
            for (path, (name, tally, unit)) in
                Path::all().flat_map(|it| COLUMNS.iter().map(move |column| (it, column)))
            {
                totals.add_metric(path, name, path.tallies.get(*tally) as f64 / unit);
            }
        }
        self.has_heap().then(|| heap::add_to(totals))?
    }
}

fn find_allocator() {
    let loaded = modules::loaded();
    let is_allocator = |file: &str| {
        file.rsplit('/')
            .next()
            .is_some_and(|it| it.contains("malloc"))
    };
    if let Some(module) = loaded
        .iter()
        .skip(1)
        .find(|it| is_allocator(&it.binary.file))
    {
        ALLOCATOR[0].store(module.start, Relaxed);
        ALLOCATOR[1].store(module.end, Relaxed);
    }
    // SAFETY: the name is a C string.
    let malloc = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"malloc".as_ptr()) }.addr() as u64;
    let has_own = loaded.first().is_some_and(|program| program.holds(malloc));
    MAY_HIDE_ALLOCATOR.store(has_own || !process::is_guest(), Relaxed);
}

fn is_programs_call() -> bool {
    SESSION.load(Relaxed) == registry::session() && thread_state() < MOVING
}

/// While sampling, the call site below `path`.
fn with_site(path: &'static Path, is_lock: bool, is_no_allocators: bool) -> &'static Path {
    let may_allocate = || {
        let allocator = ALLOCATOR[0].load(Relaxed)..ALLOCATOR[1].load(Relaxed);
        let mut is_safe = is_no_allocators || !MAY_HIDE_ALLOCATOR.load(Relaxed);
        callers::walk(&mut |caller| {
            is_safe &=
                !caller.is_interrupted && !allocator.contains(&(caller.return_address as u64));
            is_safe
        });
        is_safe
    };
    match sites::are_wanted() {
        true => sites::below(path, is_lock, may_allocate),
        false => path,
    }
}

extern "C" fn transferred(file: c_int, is_write: bool, bytes: u64, nanoseconds: u64) {
    if !is_programs_call() {
        return;
    }
    let path = whereabouts::likely_path();
    // MPI's sockets carry messages, and its start-up reads hundreds of the system's files.
    if path.name.is_mpi_call() && !path.name.text.starts_with("MPI_File_") {
        return;
    }
    let Some(of_file) = files::tallies(file) else {
        return;
    };
    let [sum, calls] = match is_write {
        true => [Tally::BytesWritten, Tally::Writes],
        false => [Tally::BytesRead, Tally::Reads],
    };
    for tallies in [of_file, &with_site(path, false, true).tallies] {
        tallies.add(sum, bytes);
        tallies.add(calls, 1);
        tallies.add(Tally::IoNanoseconds, nanoseconds);
    }
}

extern "C" fn slept(on: Sleep, is_no_allocators: bool, nanoseconds: u64) {
    if !is_programs_call() {
        return;
    }
    let (is_lock, path) = (on == Sleep::Lock, whereabouts::likely_path());
    // Outside its own regions, a thread that waits for work has no time in the profile.
    let has_time = is_lock || sites::are_wanted() || whereabouts::open_path().is_some();
    if !has_time || path.name.is_mpi_call() {
        return;
    }
    let tallies = &with_site(path, is_lock, is_no_allocators).tallies;
    tallies.add(Tally::BlockedNanoseconds, nanoseconds);
    if is_lock {
        tallies.add(Tally::LockNanoseconds, nanoseconds);
        tallies.add(Tally::LockWaits, 1);
    }
}

extern "C" fn pause() -> u32 {
    std::mem::ManuallyDrop::new(Inside::new()).state_after
}

extern "C" fn resume(state_after: u32) {
    drop(Inside { state_after });
}
