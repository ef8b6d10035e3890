//! Programs that end in every way there is. The argument names one.
#![allow(unsafe_code)]

mod processes;
mod signals;

use std::time::{Duration, Instant};

use caliper::{Config, Session, region, scope};
use caliper_tests::wait_until;
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator as World;
use mpi::traits::*;

fn sleep(milliseconds: u64) {
    std::thread::sleep(Duration::from_millis(milliseconds));
}

#[region]
fn work() {
    sleep(5);
}

fn hang() {
    loop {
        std::thread::park();
    }
}

fn main() {
    let scenario = std::env::args().nth(1).unwrap();
    signals::before_session(&scenario);
    match scenario.as_str() {
        "sessions-in-a-row" => processes::sessions_in_a_row(),
        "session-first" => {
            let _universe = mpi::initialize().unwrap();
            profiled("return");
        }
        "two-sessions" => {
            let _universe = mpi::initialize().unwrap();
            for name in ["first", "second"] {
                let config = Config::new().with("runtime-profile").unwrap();
                let session = Session::start(config.with_option("output", name).unwrap()).unwrap();
                drop(caliper::enter(name));
                assert!(session.finish().unwrap().find(&[name]).is_some());
            }
        }
        scenario => profiled(scenario),
    }
}

#[caliper::main]
fn profiled(scenario: &str) {
    println!("started");
    caliper::metadata("size", 30);
    work();
    scope!("open");
    match scenario {
        "return" => {}
        "panic" => panic!("planted"),
        "exit" => std::process::exit(3),
        "exit-on-a-thread" => std::thread::spawn(|| std::process::exit(3)).join().unwrap(),
        "change-folder" => std::env::set_current_dir("/").unwrap(),
        "run-long" => hang(),
        "fork" => fork(),
        "hold-stderr" => {
            let (tell, is_held) = std::sync::mpsc::channel();
            std::thread::spawn(move || {
                let _held = std::io::stderr().lock();
                tell.send(()).unwrap();
                hang();
            });
            is_held.recv().unwrap();
        }
        _ => match scenario.split_once('-') {
            Some(("signal", scenario)) => signals::run(scenario),
            Some(("process", scenario)) => processes::run(scenario),
            _ => with_mpi(scenario),
        },
    }
}

/// The child outlives the parent's session, and then ends its own copy of it.
fn fork() {
    let parent = std::process::id();
    // SAFETY: the child only sleeps, enters a region and returns from `main`.
    if unsafe { libc::fork() } == 0 {
        wait_until(|| std::os::unix::process::parent_id() != parent);
        scope!("child");
    }
}

fn with_mpi(scenario: &str) {
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    let rank = world.rank();
    let (mut sum, start) = (0, Instant::now());
    world.all_reduce_into(&rank, &mut sum, SystemOperation::sum());
    assert_eq!(sum, (0..world.size()).sum::<i32>());
    // A receive that would take any message of ours on the world communicator.
    assert!(world.any_process().immediate_probe().is_none());
    match (scenario, rank) {
        ("mpi-uneven", 1 | 2) => {
            scope!(format!("rank {rank}"));
            scope!("io");
            sleep(200);
        }
        ("mpi-wait" | "mpi-crash", _) => {
            scope!("stuck");
            world.barrier();
            if (scenario, rank) == ("mpi-crash", 1) {
                signals::write_to(std::ptr::null_mut());
            }
            signals::say_ready();
            hang();
        }
        ("mpi-panic", 2) => panic!("planted"),
        ("mpi-abort", 1) => world.abort(7),
        ("mpi-early-return", 2) => return,
        ("mpi-exit", _) => {
            world.barrier();
            // The launcher kills the others as soon as one rank is gone.
            if rank != 2 {
                hang();
            }
            std::process::exit(3);
        }
        ("mpi-steps", _) => slow_last_step(&world, start),
        ("mpi-many-steps", _) => steps(rank, if rank == 1 { 5_000 } else { 100 }, || ()),
        ("mpi-late-regions", _) => {
            drop(universe);
            if rank < 2 {
                scope!("late");
                // Longer than any other rank waits for this one.
                sleep(if rank == 1 { 11_000 } else { 0 });
            }
            return;
        }
        _ => {}
    }
    scope!("last");
    work();
}

fn steps(rank: i32, count: u64, in_last_step: impl Fn()) {
    for step in 0..count {
        let _step = caliper::iteration("time step", step);
        scope!("advance");
        caliper::count("elements", 10 + rank);
        if step + 1 == count {
            in_last_step();
        }
    }
}

/// The last step of rank 3 outlasts all other steps together, which began after `start`.
fn slow_last_step(world: &World, start: Instant) {
    if world.rank() == 3 {
        steps(3, 100, || {
            world.barrier();
            std::thread::sleep(2 * start.elapsed() + Duration::from_millis(50));
        });
    } else {
        steps(world.rank(), 100, || ());
        world.barrier();
    }
}
