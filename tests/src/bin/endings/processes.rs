//! Programs with several processes, several sessions, or very many paths.

use std::process::Command;

use caliper::{Config, Session, scope};
use caliper_tests::wait_until;
use mpi::traits::*;

fn again(scenario: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg(scenario);
    command
}

pub fn run(scenario: &str) {
    match scenario {
        "child" => drop(caliper::enter("child")),
        "start-two" => {
            for _ in 0..2 {
                assert!(again("process-child").status().unwrap().success());
            }
        }
        "start-from-ranks" => {
            let _universe = mpi::initialize().unwrap();
            assert!(again("process-child").status().unwrap().success());
        }
        "spawn" => {
            let universe = mpi::initialize().unwrap();
            let world = universe.world();
            let children = world.process_at_rank(0).spawn(&again("process-spawned"), 2);
            children.unwrap().barrier();
        }
        "spawned" => {
            let universe = mpi::initialize().unwrap();
            scope!("child");
            universe.world().parent().unwrap().barrier();
        }
        "together" => {
            std::fs::write(format!("{}.here", std::process::id()), "").unwrap();
            let is_sign =
                |entry: &std::fs::DirEntry| entry.path().extension() == Some("here".as_ref());
            wait_until(|| {
                std::fs::read_dir(".")
                    .unwrap()
                    .flatten()
                    .filter(is_sign)
                    .count()
                    == 3
            });
        }
        "fork-workers" => fork_workers(),
        "rare-regions" => {
            (0..9_000).for_each(|number| drop(caliper::enter(&format!("once {number}"))));
            for step in 0..5 {
                let _step = caliper::iteration("time step", step);
                scope!("advance");
            }
        }
        "wide-steps" => {
            let names: Vec<_> = (0..5_000).map(|number| format!("r{number}")).collect();
            for step in 0..56 {
                let _step = caliper::iteration("time step", step);
                names.iter().for_each(|name| drop(caliper::enter(name)));
            }
        }
        "hot-ranks" => {
            let universe = mpi::initialize().unwrap();
            for _ in 0..100_000 * universe.world().rank() {
                scope!("tiny");
            }
        }
        "delete-trace" => std::fs::remove_dir_all("t").unwrap(),
        _ => panic!("no scenario {scenario}"),
    }
}

pub fn sessions_in_a_row() {
    for name in ["first", "second", "third"] {
        let _session = Session::start(Config::from_env("").unwrap()).unwrap();
        drop(caliper::enter(name));
    }
}

/// Another thread is in our locks all the while. One child records nothing.
fn fork_workers() {
    std::thread::spawn(|| {
        loop {
            caliper::metadata("size", 30);
            std::thread::yield_now();
        }
    });
    for worker in 0..5 {
        // SAFETY: the child only records, and ends.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                std::env::set_current_dir("/").unwrap();
                let _open = (worker < 4).then(|| caliper::enter(&format!("worker {worker}")));
                match worker {
                    0 => std::process::exit(0),
                    1 => std::process::abort(),
                    _ => libc::_exit(0),
                }
            }
            libc::waitpid(child, std::ptr::null_mut(), 0);
        }
    }
}
