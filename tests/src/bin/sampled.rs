//! Programs to sample, with nothing but `main` annotated unless a case says otherwise.
//!
//! They do fixed amounts of work, since a running thread is sampled by its processor time.
#![allow(unsafe_code)]

use std::hint::black_box;
use std::io::{Read, Write};
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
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

const UNIT: u64 = 300_000;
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
        "resting" => resting(),
        "spawned" => rayon::scope(|scope| (0..50).for_each(|_| scope.spawn(|_| compute(5)))),
        "masked" => masked(),
        "descriptors" => descriptors(),
        "spinner" => beside_a_spinner(),
        "pair" => two_at_once(),
        "regions" => with_regions(),
        "replaced" => replaced(),
        "calls" => system_calls(),
        "ranks" => uneven_ranks(),
        "stress" => stress(),
        "recursion" => descend(),
        "forever" => forever(),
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

/// How often the sampler's thread has paused, which it does after each round of samples.
fn rounds() -> u64 {
    let threads = std::fs::read_dir("/proc/self/task").unwrap().flatten();
    let mut statuses = threads.flat_map(|it| std::fs::read_to_string(it.path().join("status")));
    let Some(status) = statuses.find(|status| status.contains("cali-sampler")) else {
        return 0;
    };
    let (_, rest) = status.split_once("\nvoluntary_ctxt_switches:").unwrap();
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

/// Runs `step` once, and then until the sampler has had this many rounds. Returns the seconds.
fn for_rounds(count: u64, mut step: impl FnMut()) -> f64 {
    let goal = rounds() + count;
    timed(|| {
        // A thread that waits for a processor can miss them all before its first step.
        step();
        while rounds() < goal {
            step();
        }
    })
}

/// A unit takes about a millisecond of a processor.
#[inline(never)]
fn compute(units: u64) {
    work!(units * UNIT);
}

#[inline(never)]
fn descend() {
    black_box(ping(3000));
}

#[inline(never)]
fn ping(depth: u32) -> u32 {
    black_box(pong(depth - 1)) + 1
}

#[inline(never)]
fn pong(depth: u32) -> u32 {
    if depth == 1 {
        compute(300);
        return 0;
    }
    black_box(ping(depth - 1)) + 1
}

/// Prints the seconds that each phase and the hot line really took. The argument scales the work.
fn phases() {
    let scale = std::env::args().nth(2).map_or(1, |it| it.parse().unwrap());
    let io = for_rounds(20, read_slow_input) + timed(|| write_file(100 * scale));
    let (mut hot, mut line) = (0.0, 0);
    let serial = timed(|| (hot, line) = serial_phase(10 * scale));
    let idle = for_rounds(20, idle_phase);
    let parallel = timed(|| parallel_phase(300 * scale));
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
    drain(slow.stdout.as_mut().unwrap());
    slow.wait().unwrap();
}

#[inline(never)]
fn drain(input: &mut impl Read) {
    input.read_to_end(&mut Vec::new()).unwrap();
}

/// Running, but in the kernel.
#[inline(never)]
fn write_file(blocks: u64) {
    let (mut file, block) = (tempfile::tempfile().unwrap(), vec![7; 4 << 20]);
    for _ in 0..blocks {
        std::io::Seek::rewind(&mut file).unwrap();
        file.write_all(&block).unwrap();
    }
}

/// Returns the seconds and the number of the hot line. The other one is two below it.
#[inline(never)]
fn serial_phase(steps: u64) -> (f64, u32) {
    let (mut hot, mut line) = (0.0, 0);
    for _ in 0..steps {
        let start = Instant::now();
        (_, line) = (work!(28 * UNIT), line!());
        hot += start.elapsed().as_secs_f64();
        work!(12 * UNIT);
    }
    (hot, line)
}

#[inline(never)]
fn parallel_phase(jobs: u64) {
    let jobs = (0..jobs as usize).into_par_iter().with_max_len(1);
    jobs.for_each(|_| compute(2));
}

#[inline(never)]
fn idle_phase() {
    std::thread::sleep(Duration::from_millis(300));
}

/// Seconds, from the second argument.
fn length() -> f64 {
    (std::env::args().nth(2)).map_or(2.0, |it| it.parse().unwrap())
}

/// Serial and parallel steps far shorter than a tick. Prints the share of the serial ones.
fn alternating() {
    let mut serial = 0.0;
    let total = repeat_for(length(), || {
        serial += timed(|| _ = work!(100_000));
        (0..16).into_par_iter().for_each(|_| _ = work!(25_000));
    });
    println!("{}", serial / total);
}

/// Work and sleep by turns, each about as long as a tick. Prints the share of the work.
fn napping() {
    let mut serial = 0.0;
    let total = repeat_for(length(), || {
        serial += timed(|| compute(7));
        std::thread::sleep(Duration::from_millis(7));
    });
    println!("{}", serial / total);
}

/// A parallel loop and a sleep by turns. Prints the share of the sleep.
fn resting() {
    let mut asleep = 0.0;
    let total = repeat_for(length(), || {
        parallel_phase(20);
        asleep += timed(idle_phase);
    });
    println!("{}", asleep / total);
}

/// Blocks all signals but while in `ppoll`. Prints how often that was interrupted, and the
/// seconds before and with the mask.
fn masked() {
    let before = timed(|| compute(100));
    let (mut interrupted, start) = (0, Instant::now());
    // SAFETY: the sets are valid, and `ppoll` gets no descriptors.
    unsafe {
        let (mut all, none) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, std::ptr::null_mut());
        for _ in 0..100 {
            work!(4 * UNIT);
            interrupted -= libc::ppoll(std::ptr::null_mut(), 0, &PAUSE, &none);
        }
    }
    println!(
        "[{interrupted}, {before}, {}]",
        start.elapsed().as_secs_f64()
    );
}

/// Counts on getting the lowest descriptor, and closes all that are not its own.
fn descriptors() {
    // SAFETY: nothing else in this program owns a descriptor above 2.
    let step = |_| unsafe {
        (3..8).for_each(|descriptor| _ = libc::close(descriptor));
        assert_eq!(libc::dup(0), 3);
    };
    for_rounds(200, || (0..10_000).for_each(step));
}

fn beside_a_spinner() {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                std::thread::yield_now();
            }
        });
        compute(400);
        is_done.store(true, Relaxed);
    });
}

/// Each thread goes on until the other has had its share of a processor.
fn two_at_once() {
    let units = [const { AtomicU64::new(0) }; 2];
    let run = |own: usize| {
        while units.iter().any(|done| done.load(Relaxed) < 300) {
            compute(1);
            units[own].fetch_add(1, Relaxed);
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| run(1));
        run(0);
    });
}

#[caliper::region]
fn with_regions() {
    {
        caliper::scope!("alone");
        compute(200);
    }
    caliper::scope!("shared");
    parallel_phase(150);
}

/// Puts the file of the second argument in its own place.
fn replaced() {
    compute(100);
    let own = std::env::current_exe().unwrap();
    std::fs::remove_file(&own).unwrap();
    std::fs::copy(std::env::args().nth(2).unwrap(), own).unwrap();
    parallel_phase(100);
}

/// Prints the seconds that 100 rounds of samples took.
fn forever() {
    println!("{}", for_rounds(100, || compute(50)));
    loop {
        compute(1000);
    }
}

/// Calls that no signal handler may interrupt, between spells of work that keep the timer armed.
/// With no descriptor to be had, a call in the second thread's handler fails.
fn system_calls() {
    // SAFETY: the pointers are valid or null with a count of 0, and `errno` is the thread's own.
    let step = |_| unsafe {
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
        scope.spawn(|| (0..500).for_each(step));
        (0..500).for_each(step);
    });
    limit_descriptors(64);
}

/// Rank 0 computes, and the others wait for it.
fn uneven_ranks() {
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    world.barrier();
    if world.rank() == 0 {
        compute(400);
    }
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
