//! The programs of the tests of traces. The first argument names one.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use caliper::rayon::InContext;
use caliper::{region, scope};
use caliper_data::trace::{Block, Blocks, Event, Events, Record};
use caliper_tests::wait_until;
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator as World;
use mpi::traits::*;
use rayon::prelude::*;

const SECOND: i64 = 1_000_000_000;

/// The monotonic time from which this process's clocks go wrong, and the percentage that they gain.
static SKEW: OnceLock<(i64, i64)> = OnceLock::new();

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number = arguments.get(1).map_or(0, |text| text.parse().unwrap());
    if let Ok(gain) = std::env::var("SKEW_THE_CLOCK") {
        SKEW.get_or_init(|| (true_time(libc::CLOCK_MONOTONIC), gain.parse().unwrap()));
    }
    run(&arguments[0], number);
}

#[caliper::main]
fn run(program: &str, number: u64) {
    match program {
        "threads" => return threads(),
        "hot" => return (0..number).for_each(|_| tiny()),
        "timer" => return under_a_timer(number),
        #[cfg(target_arch = "x86_64")]
        "stepped" => return stepped::run(number),
        "exit" => std::process::exit(number as i32),
        _ => {}
    }
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    match program {
        "delays" => delays(&world),
        "steps" => steps(&world, number),
        "killed" => killed(&world),
        "namesakes" => [json::parse, xml::parse, json::parse][world.rank() as usize](),
        other => panic!("no program {other}"),
    }
}

fn work(name: &str, milliseconds: u64) {
    scope!(name);
    std::thread::sleep(Duration::from_millis(milliseconds));
}

#[region]
fn tiny() {}

#[region]
fn exact() {
    nap();
}

#[region]
fn adopted() {
    nap();
}

#[region]
fn nap() {
    std::thread::sleep(Duration::from_millis(1));
}

mod json {
    #[caliper::region]
    pub fn parse() {}
}

mod xml {
    #[caliper::region]
    pub fn parse() {}
}

fn sum(world: &World) {
    world.all_reduce_into(&1, &mut 0, SystemOperation::sum());
}

/// Returns once the file of `rank` in the trace `t` passes the test.
fn await_trace(rank: i32, test: impl Fn(Blocks) -> bool) {
    let read = || std::fs::read(format!("t/rank-{rank}.trace"));
    wait_until(|| read().is_ok_and(|file| test(Blocks::of(&file).unwrap())));
}

/// Returns once `rank` has begun to call `function`.
fn await_call(rank: i32, function: &str) {
    await_trace(rank, |blocks| {
        let tails = blocks.filter(|(block, _)| matches!(block, Block::Events { .. }));
        let events = tails.flat_map(|(_, tail)| Events(tail));
        let mut records = events.filter_map(|(_, event)| match event {
            Event::Record(bytes) => Record::decode(bytes),
            _ => None,
        });
        records.any(|it| matches!(it, Record::Site { function: name, .. } if name == function))
            && records.any(|it| matches!(it, Record::Call { .. }))
    });
}

/// A region that lasts until these ranks have been in `function` for 200 ms.
fn keep_waiting(name: &str, ranks: &[i32], function: &str) {
    scope!(name);
    ranks.iter().for_each(|&rank| await_call(rank, function));
    std::thread::sleep(Duration::from_millis(200));
}

/// On three ranks: a late sender, a late receiver and a late arrival.
fn delays(world: &World) {
    match world.rank() {
        0 => {
            keep_waiting("prepare", &[1], "MPI_Mprobe");
            world.process_at_rank(1).send(&[1, 2, 3]);
            world.process_at_rank(2).synchronous_send(&4);
        }
        1 => {
            scope!("fetch");
            world.any_process().receive_vec::<i32>();
        }
        _ => {
            keep_waiting("dawdle", &[0], "MPI_Ssend");
            world.process_at_rank(0).receive::<i32>();
            keep_waiting("solve", &[0, 1], "MPI_Allreduce");
        }
    }
    sum(world);
}

/// Four times, rank 1 solves for as long as it is told while rank 0 writes for a quarter of that.
/// Rank 1 prints the seconds that its solving took by the true clock.
fn steps(world: &World, solving: u64) {
    let (other, mut nanoseconds) = (world.process_at_rank(1 - world.rank()), 0);
    for _ in 0..4 {
        nanoseconds -= true_time(libc::CLOCK_MONOTONIC);
        match world.rank() {
            0 => work("write", solving / 4),
            _ => work("solve", solving),
        }
        nanoseconds += true_time(libc::CLOCK_MONOTONIC);
        mpi::point_to_point::send_receive::<i32, _, _, _>(&0, &other, &other);
    }
    if world.rank() == 1 {
        println!("{}", nanoseconds as f64 / 1e9);
    }
}

/// Rank 1 dies once the files show it 200 ms into a region, and the others in a barrier.
fn killed(world: &World) {
    (0..5).for_each(|_| sum(world));
    if world.rank() == 1 {
        scope!("doomed");
        [0, 2]
            .into_iter()
            .for_each(|rank| await_call(rank, "MPI_Barrier"));
        std::thread::sleep(Duration::from_millis(200));
        // The writer may be amid a round, so wait for the end of the next.
        for _ in 0..2 {
            let now = true_time(libc::CLOCK_MONOTONIC);
            await_trace(1, |mut blocks| {
                blocks.any(|(block, _)| matches!(block, Block::Moment(at) if at.monotonic > now))
            });
        }
        // SAFETY: it touches no memory.
        unsafe { libc::raise(libc::SIGKILL) };
    }
    world.barrier();
}

/// rayon's workers still run when the session ends, and the plain thread has ended.
fn threads() {
    std::thread::spawn(|| work("apart", 1)).join().unwrap();
    scope!("solve");
    (0..40).into_par_iter().in_context().for_each(|_| exact());
    (0..60).into_par_iter().for_each(|_| adopted());
    caliper::count("cells", 7);
}

static SIGNALS_LEFT: AtomicU64 = AtomicU64::new(0);

/// Prints how often it has called `tiny` until the last signal.
fn under_a_timer(signals: u64) {
    fn set_timer(tv_usec: libc::suseconds_t) {
        let time = libc::timeval { tv_sec: 0, tv_usec };
        let timer = libc::itimerval {
            it_interval: time,
            it_value: time,
        };
        // SAFETY: the call only reads `timer`.
        unsafe { libc::setitimer(libc::ITIMER_REAL, &timer, std::ptr::null_mut()) };
    }
    extern "C" fn handler(_: c_int) {
        scope!("handler");
        // Here, since a slow machine may leave the loop no time between signals.
        match SIGNALS_LEFT.load(Relaxed) {
            0 => set_timer(0),
            left => SIGNALS_LEFT.store(left - 1, Relaxed),
        }
    }
    scope!("interrupted");
    SIGNALS_LEFT.store(signals, Relaxed);
    // SAFETY: the handler interrupts only the loop, which does not allocate.
    unsafe { libc::signal(libc::SIGALRM, handler as *const () as libc::sighandler_t) };
    set_timer(40);
    let mut calls = 0;
    while SIGNALS_LEFT.load(Relaxed) > 0 {
        tiny();
        calls += 1;
    }
    println!("{calls}");
}

/// The processor's trap flag raises a signal after every instruction.
#[cfg(target_arch = "x86_64")]
mod stepped {
    use super::*;

    const TRAP_FLAG: i64 = 1 << 8;

    /// With `SIGNALS_LEFT` above 0, only the last of these signals enters a region.
    extern "C" fn handler(_: c_int, _: &libc::siginfo_t, context: &mut libc::ucontext_t) {
        let left = SIGNALS_LEFT.load(Relaxed);
        SIGNALS_LEFT.store(left.saturating_sub(1), Relaxed);
        if left == 1 {
            context.uc_mcontext.gregs[libc::REG_EFL as usize] &= !TRAP_FLAG;
        }
        if left <= 1 {
            scope!("handler");
        }
    }

    fn step_through_tiny(signals: u64) {
        SIGNALS_LEFT.store(signals, Relaxed);
        // SAFETY: only the flag changes.
        unsafe { std::arch::asm!("pushfq", "or qword ptr [rsp], {}", "popfq", const TRAP_FLAG) };
        tiny();
        // SAFETY: likewise.
        unsafe { std::arch::asm!("pushfq", "and qword ptr [rsp], {}", "popfq", const !TRAP_FLAG) };
    }

    /// Interrupts three visits everywhere, and each new thread's first at one instruction further.
    pub fn run(threads: u64) {
        // SAFETY: zeros are an empty mask, and the handler interrupts only `tiny`.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = handler as *const () as libc::sighandler_t;
            action.sa_flags = libc::SA_SIGINFO;
            libc::sigaction(libc::SIGTRAP, &action, std::ptr::null_mut());
        }
        for signals in 1..=threads {
            let thread = std::thread::spawn(move || step_through_tiny(signals));
            thread.join().unwrap();
        }
        scope!("interrupted");
        (0..3).for_each(|_| step_through_tiny(0));
        println!("3");
    }
}

fn true_time(clock: libc::clockid_t) -> i64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the system call only writes to `time`.
    unsafe { libc::syscall(libc::SYS_clock_gettime, clock, &raw mut time) };
    time.tv_sec * SECOND + time.tv_nsec
}

/// Replaces the C library's. When skewed, the monotonic clock is 5 s ahead and gains on top of
/// that, and the calendar is a minute ahead.
#[unsafe(no_mangle)]
extern "C" fn clock_gettime(clock: libc::clockid_t, time: &mut libc::timespec) -> c_int {
    let now = true_time(clock);
    let now = match (SKEW.get(), clock) {
        (Some((since, gain)), libc::CLOCK_MONOTONIC) => {
            now + 5 * SECOND + (now - since) * gain / 100
        }
        (Some(_), libc::CLOCK_REALTIME) => now + 60 * SECOND,
        _ => now,
    };
    (time.tv_sec, time.tv_nsec) = (now / SECOND, now % SECOND);
    0
}
