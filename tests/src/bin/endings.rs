//! Programs that end in every way there is. The argument names one.
#![allow(unsafe_code)]

use std::time::Duration;

use caliper::{Config, Session, region, scope};
use mpi::collective::SystemOperation;
use mpi::traits::*;

fn sleep(milliseconds: u64) {
    std::thread::sleep(Duration::from_millis(milliseconds));
}

#[region]
fn work() {
    sleep(5);
}

fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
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
        "run-long" => sleep(100_000),
        "fork" => fork(),
        "hold-stderr" => {
            std::thread::spawn(|| {
                let _held = std::io::stderr().lock();
                sleep(1_000_000);
            });
            sleep(200);
        }
        _ => with_mpi(scenario),
    }
}

/// The child outlives the parent's session, and then ends its own copy of it.
fn fork() {
    // SAFETY: the child only sleeps, enters a region and returns from `main`.
    if unsafe { libc::fork() } == 0 {
        sleep(300);
        scope!("child");
    }
}

fn with_mpi(scenario: &str) {
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    let rank = world.rank();
    let mut sum = 0;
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
        ("mpi-panic", 2) => panic!("planted"),
        ("mpi-abort", 1) => world.abort(7),
        ("mpi-early-return", 2) => return,
        ("mpi-exit", _) => {
            world.barrier();
            // The launcher kills the others as soon as one rank is gone.
            sleep(if rank == 2 { 0 } else { 100_000 });
            std::process::exit(3);
        }
        ("mpi-run-long", _) => sleep(100_000),
        ("mpi-steps", _) => steps(rank, 100),
        ("mpi-many-steps", _) => steps(rank, if rank == 1 { 5_000 } else { 100 }),
        ("mpi-late-regions", _) => {
            drop(universe);
            scope!("late");
            return;
        }
        _ => {}
    }
    scope!("last");
    work();
}

fn steps(rank: i32, count: u64) {
    for step in 0..count {
        let _step = caliper::iteration("time step", step);
        scope!("advance");
        caliper::count("elements", 10 + rank);
        if (step, rank) == (37, 3) {
            sleep(400);
        }
    }
}
