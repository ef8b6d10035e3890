//! Programs that a signal ends, and programs with handlers of their own.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize};

use caliper::scope;
use caliper_tests::wait_until;

static CALLS: AtomicU32 = AtomicU32::new(0);
static EARLIER: AtomicUsize = AtomicUsize::new(0);
static PAGE: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
static IS_HEAP_LOCKED: AtomicBool = AtomicBool::new(false);
static LOCKS_HEAP: AtomicBool = AtomicBool::new(false);

/// On request it has one lock for all threads, as a simple `malloc` does.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if LOCKS_HEAP.load(SeqCst) {
            lock_heap();
            IS_HEAP_LOCKED.store(false, SeqCst);
        }
        // SAFETY: the layout is the caller's.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block is the caller's.
        unsafe { System.dealloc(block, layout) }
    }
}

fn lock_heap() {
    LOCKS_HEAP.store(true, SeqCst);
    while IS_HEAP_LOCKED.swap(true, SeqCst) {
        std::thread::sleep(std::time::Duration::from_micros(100));
    }
}

/// Tells the test which processes to signal.
pub fn say_ready() {
    let parent = std::os::unix::process::parent_id();
    println!("ready {} {parent}", std::process::id());
}

pub fn before_session(scenario: &str) {
    // SAFETY: the limit is plain data.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &std::mem::zeroed()) };
    if scenario == "signal-handled-from-the-start" {
        handle(libc::SIGINT, count as *const (), 0);
    }
}

pub fn run(scenario: &str) {
    match scenario {
        "wait" => wait(),
        "abort" => std::process::abort(),
        "null" => write_to(std::ptr::null_mut()),
        "overflow" => drop(black_box(recurse(0))),
        "overflow-on-a-thread" => drop(std::thread::spawn(|| recurse(0)).join()),
        "bus" | "illegal" | "divide" => fault(scenario),
        "double-free" => {
            // SAFETY: none. The C library is to abort while it holds its own lock.
            unsafe {
                let block = black_box(libc::malloc(5_000));
                black_box(libc::malloc(5_000));
                libc::free(block);
                libc::free(black_box(block));
            }
        }
        "handled" | "handled-from-the-start" => go_on_after_a_signal(scenario),
        "chained" => {
            EARLIER.store(handle(libc::SIGINT, chain as *const (), 0), SeqCst);
            wait();
        }
        "once" => {
            handle(libc::SIGINT, raise as *const (), libc::SA_RESETHAND);
            wait();
        }
        "exit-in-handler" | "_exit-in-handler" => {
            EARLIER.store(scenario.starts_with('_').into(), SeqCst);
            handle(libc::SIGINT, leave as *const (), 0);
            wait();
        }
        "abort-handled" => {
            handle(libc::SIGABRT, count as *const (), 0);
            std::process::abort();
        }
        "ignored" => {
            // SAFETY: the test has this signal ignored.
            unsafe { libc::raise(libc::SIGHUP) };
        }
        "recover" => recover_on_a_small_stack(),
        "heap-locked" => {
            lock_heap();
            write_to(std::ptr::null_mut());
        }
        "heap-busy" => hold_the_heap_until_signalled(),
        "locks-busy" => {
            say_ready();
            loop {
                caliper::metadata("size", 30);
            }
        }
        "racing-exit" => {
            // SAFETY: the thread only signals itself.
            std::thread::spawn(|| unsafe { libc::raise(libc::SIGTERM) });
            wait_until(|| std::fs::exists("region_profile.json").unwrap());
        }
        _ => panic!("no scenario {scenario}"),
    }
}

/// A sleep that ends early shows, since no signal of the tests may do that but by a handler.
pub fn wait() {
    say_ready();
    // SAFETY: it only sleeps.
    unsafe { libc::sleep(1_000) };
    println!("woken");
}

pub fn write_to(address: *mut c_void) {
    // SAFETY: none. It is to fault.
    unsafe { libc::memset(black_box(address), 1, black_box(1)) };
}

fn recurse(depth: u64) -> u64 {
    match black_box(depth) {
        u64::MAX => 0,
        _ => black_box(recurse(depth + 1)) + 1,
    }
}

fn fault(kind: &str) {
    // SAFETY: none. Each is to fault.
    unsafe {
        match kind {
            "bus" => {
                let empty = libc::memfd_create(c"empty".as_ptr(), 0);
                write_to(map(libc::PROT_WRITE, libc::MAP_SHARED, empty));
            }
            "illegal" => std::arch::asm!("ud2"),
            _ => std::arch::asm!("div {0:e}", in(reg) 0, out("eax") _, out("edx") _),
        }
    }
}

fn map(protection: c_int, flags: c_int, file: c_int) -> *mut c_void {
    // SAFETY: the kernel chooses the address.
    unsafe { libc::mmap(std::ptr::null_mut(), 1 << 16, protection, flags, file, 0) }
}

/// Returns the handler before it.
fn handle(signal: c_int, handler: *const (), flags: c_int) -> usize {
    // SAFETY: the handlers below make only calls that a handler may, or are tests of that.
    unsafe {
        let [mut new, mut old]: [libc::sigaction; 2] = std::mem::zeroed();
        (new.sa_sigaction, new.sa_flags) = (handler.addr(), flags);
        assert_eq!(libc::sigaction(signal, &new, &raw mut old), 0);
        old.sa_sigaction
    }
}

extern "C" fn count(_: c_int) {
    CALLS.fetch_add(1, SeqCst);
}

extern "C" fn raise(signal: c_int) {
    // SAFETY: a handler may call it.
    unsafe { libc::raise(signal) };
}

extern "C" fn chain(signal: c_int) {
    // SAFETY: a handler may call it.
    unsafe { libc::signal(signal, EARLIER.load(SeqCst)) };
    raise(signal);
}

extern "C" fn leave(_: c_int) {
    // SAFETY: the thread was only sleeping.
    unsafe {
        match EARLIER.load(SeqCst) {
            0 => libc::exit(5),
            _ => libc::_exit(5),
        }
    }
}

fn go_on_after_a_signal(scenario: &str) {
    // Python and Open MPI install their handlers only where they find the default.
    if scenario == "handled" {
        assert_eq!(handle(libc::SIGINT, count as *const (), 0), libc::SIG_DFL);
    }
    say_ready();
    wait_until(|| CALLS.load(SeqCst) > 0);
    scope!("after");
    // Time for a second signal, which must not come.
    std::thread::sleep(std::time::Duration::from_millis(300));
    println!("calls {}", CALLS.load(SeqCst));
}

fn recover_on_a_small_stack() {
    extern "C" fn unprotect(_: c_int) {
        // SAFETY: the page is ours.
        unsafe { libc::mprotect(PAGE.load(SeqCst), 1, libc::PROT_WRITE) };
    }
    let anonymous = |protection| map(protection, libc::MAP_PRIVATE | libc::MAP_ANON, -1);
    // SAFETY: the stack is ours, with a page below it that faults.
    unsafe {
        let stack = libc::stack_t {
            ss_sp: anonymous(libc::PROT_NONE).add(4096),
            ss_flags: 0,
            ss_size: (libc::getauxval(libc::AT_MINSIGSTKSZ) as usize).max(2048) + 512,
        };
        libc::mprotect(
            stack.ss_sp,
            stack.ss_size,
            libc::PROT_READ | libc::PROT_WRITE,
        );
        assert_eq!(libc::sigaltstack(&stack, std::ptr::null_mut()), 0);
        handle(libc::SIGSEGV, unprotect as *const (), libc::SA_ONSTACK);
        PAGE.store(anonymous(libc::PROT_NONE), SeqCst);
        write_to(PAGE.load(SeqCst));
        let mut after: libc::stack_t = std::mem::zeroed();
        libc::sigaltstack(std::ptr::null(), &raw mut after);
        assert_eq!(after.ss_sp, stack.ss_sp);
    }
    scope!("after");
}

/// The signal is sure to land while this thread holds the allocator's lock.
fn hold_the_heap_until_signalled() {
    // SAFETY: the set is plain data, which the calls fill or read.
    unsafe {
        let [mut term, mut pending]: [libc::sigset_t; 2] = std::mem::zeroed();
        libc::sigaddset(&raw mut term, libc::SIGTERM);
        libc::pthread_sigmask(libc::SIG_BLOCK, &term, std::ptr::null_mut());
        say_ready();
        lock_heap();
        wait_until(|| {
            libc::sigpending(&raw mut pending);
            libc::sigismember(&pending, libc::SIGTERM) == 1
        });
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &term, std::ptr::null_mut());
    }
    IS_HEAP_LOCKED.store(false, SeqCst);
    crate::hang();
}
