//! Programs to sample, with nothing but `main` annotated unless a case says otherwise.
#![allow(unsafe_code)]

use std::hint::black_box;
use std::io::Write;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use mpi::collective::SystemOperation;
use mpi::traits::*;
use rayon::prelude::*;

/// Arithmetic that stays on the line that names it.
#[collapse_debuginfo(yes)]
macro_rules! work {
    ($steps:expr) => {{
        let (mut state, mut left) = (1_u64, black_box($steps));
        while left > 0_u64 {
            state = (state ^ (state >> 7)).wrapping_mul(0x2545_f491_4f6c_dd1d);
            left -= 1;
        }
        black_box(state)
    }};
}

const PAUSE: libc::timespec = libc::timespec {
    tv_sec: 0,
    tv_nsec: 200_000,
};

#[caliper::main]
fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        "phases" => phases(),
        "alternating" => alternating(),
        "napping" => napping(),
        "spawned" => rayon::scope(|scope| (0..50).for_each(|_| scope.spawn(|_| compute_for(0.01)))),
        "masked" => masked(),
        "descriptors" => descriptors(),
        "threads" => plain_threads(),
        "regions" => with_regions(),
        "calls" => system_calls(),
        "ranks" => uneven_ranks(),
        "stress" => stress(),
        "forever" => loop {
            compute_for(1.0);
        },
        other => panic!("no case {other}"),
    }
}

fn timed(run: impl FnOnce()) -> f64 {
    let start = Instant::now();
    run();
    start.elapsed().as_secs_f64()
}

fn repeat_for(seconds: f64, mut step: impl FnMut()) -> f64 {
    let start = Instant::now();
    while start.elapsed().as_secs_f64() < seconds {
        step();
    }
    start.elapsed().as_secs_f64()
}

#[inline(never)]
fn compute_for(seconds: f64) {
    repeat_for(seconds, || _ = work!(100_000));
}

/// Prints the seconds that each phase and the hot line really took.
fn phases() {
    let io = timed(read_slow_input) + write_file();
    let (mut hot, mut line) = (0.0, 0);
    let serial = repeat_for(1.2, || {
        let start = Instant::now();
        (_, line) = (work!(7_000_000), line!());
        hot += start.elapsed().as_secs_f64();
        work!(3_000_000);
    });
    let parallel = timed(parallel_phase);
    let idle = timed(|| std::thread::sleep(Duration::from_millis(300)));
    let truth = serde_json::json!({
        "io": io, "serial": serial, "parallel": parallel, "idle": idle, "hot": hot, "line": line,
    });
    println!("{truth}");
}

/// Blocked in `read`.
#[inline(never)]
fn read_slow_input() {
    let mut slow = Command::new("sleep");
    let mut slow = slow
        .arg("0.4")
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    std::io::copy(slow.stdout.as_mut().unwrap(), &mut std::io::sink()).unwrap();
    slow.wait().unwrap();
}

/// Running, but in the kernel.
#[inline(never)]
fn write_file() -> f64 {
    let (mut file, block) = (tempfile::tempfile().unwrap(), vec![7; 4 << 20]);
    repeat_for(0.3, || {
        std::io::Seek::rewind(&mut file).unwrap();
        file.write_all(&block).unwrap();
    })
}

#[inline(never)]
fn parallel_phase() {
    let start = Instant::now();
    let jobs = (0..4096).into_par_iter().with_max_len(1);
    jobs.for_each(|_| {
        if start.elapsed() < Duration::from_millis(900) {
            compute_for(0.002);
        }
    });
}

/// Serial and parallel steps far shorter than a tick. Prints the share of the serial ones.
fn alternating() {
    let mut serial = 0.0;
    let total = repeat_for(2.0, || {
        serial += timed(|| _ = work!(100_000));
        (0..16).into_par_iter().for_each(|_| _ = work!(25_000));
    });
    println!("{}", serial / total);
}

/// Work and sleep by turns, each about as long as a tick. Prints the share of the work.
fn napping() {
    let mut serial = 0.0;
    let total = repeat_for(2.0, || {
        serial += timed(|| compute_for(0.007));
        std::thread::sleep(Duration::from_millis(7));
    });
    println!("{}", serial / total);
}

/// Blocks all signals but while in `ppoll`. Prints how often that was interrupted.
fn masked() {
    compute_for(0.1);
    let mut interrupted = 0;
    // SAFETY: the sets are valid, and `ppoll` gets no descriptors.
    unsafe {
        let (mut all, none) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, std::ptr::null_mut());
        repeat_for(0.9, || {
            work!(1_000_000);
            interrupted -= libc::ppoll(std::ptr::null_mut(), 0, &PAUSE, &none);
        });
    }
    println!("{interrupted}");
}

/// Counts on getting the lowest descriptor, and closes all that are not its own.
fn descriptors() {
    // SAFETY: nothing else in this program owns a descriptor above 2.
    repeat_for(0.5, || unsafe {
        (3..8).for_each(|descriptor| _ = libc::close(descriptor));
        assert_eq!(libc::dup(0), 3);
    });
}

/// One thread computes while another spins, and then two compute.
fn plain_threads() {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                std::thread::yield_now();
            }
        });
        compute_for(0.6);
        is_done.store(true, Relaxed);
    });
    std::thread::scope(|scope| {
        scope.spawn(|| compute_for(0.6));
        compute_for(0.6);
    });
}

#[caliper::region]
fn with_regions() {
    {
        caliper::scope!("alone");
        compute_for(0.3);
    }
    caliper::scope!("shared");
    parallel_phase();
}

/// Calls that no signal handler may interrupt, between spells of work that keep the timer armed.
/// With no descriptor to be had, a call in the second thread's handler fails.
fn system_calls() {
    // SAFETY: the pointers are valid or null with a count of 0, and `errno` is the thread's own.
    let step = || unsafe {
        work!(100_000);
        assert_eq!(libc::nanosleep(&PAUSE, std::ptr::null_mut()), 0);
        assert_eq!(
            libc::ppoll(std::ptr::null_mut(), 0, &PAUSE, std::ptr::null()),
            0
        );
        *libc::__errno_location() = libc::EDOM;
        work!(100_000);
        assert_eq!(*libc::__errno_location(), libc::EDOM);
    };
    // SAFETY: the limit is a valid value.
    let limit_descriptors = |rlim_cur| unsafe {
        let limit = libc::rlimit {
            rlim_cur,
            rlim_max: 64,
        };
        assert_eq!(libc::setrlimit(libc::RLIMIT_NOFILE, &limit), 0);
    };
    limit_descriptors(3);
    std::thread::scope(|scope| {
        scope.spawn(|| repeat_for(1.0, step));
        repeat_for(1.0, step);
    });
    limit_descriptors(64);
}

/// Rank 0 computes for a second, and the others wait for it after half of that.
fn uneven_ranks() {
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    compute_for(if world.rank() == 0 { 1.0 } else { 0.5 });
    world.barrier();
}

/// Threads start and end, allocate and panic, while the ranks communicate. Prints a checksum.
fn stress() {
    std::panic::set_hook(Box::new(|_| ()));
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    let mut checksum = 0_u64;
    // Each thread must live for some ticks of the kernel, or no signal would find it.
    for round in 0..12_u64 {
        let churn = move || {
            caliper::scope!("churn");
            let texts: Vec<_> = (0..20_000).map(|at| (at + round).to_string()).collect();
            for _ in 0..100 {
                std::panic::catch_unwind(|| panic!("planted")).unwrap_err();
            }
            assert!(round % 3 != 0, "planted");
            texts.concat().len() as u64
        };
        let threads = [(); 3].map(|()| std::thread::spawn(churn));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build();
        let sum = || {
            (0..16)
                .into_par_iter()
                .map(|at| work!(100_000 + at) % 1000)
                .sum()
        };
        let ours: u64 = pool.unwrap().install(sum);
        let ours = ours + threads.map(|it| it.join().unwrap_or(0)).iter().sum::<u64>();
        let mut all = 0;
        (universe.world()).all_reduce_into(&ours, &mut all, SystemOperation::sum());
        checksum = checksum.wrapping_mul(31).wrapping_add(all);
    }
    println!("{checksum}");
}
