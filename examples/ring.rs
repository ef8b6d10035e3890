//! A token goes round the ranks, and rank 0 counts it down from 10: 11 messages for each rank.
//!
//! ```text
//! cali record --trace -- mpirun -np 25 target/debug/examples/ring [--slow]
//! ```
//!
//! `--slow` plants one slow message: the rank in the middle picks up token 5 a fifth of a second late.

use std::process::ExitCode;
use std::time::Duration;

use caliper::region;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};

const FIRST_TOKEN: i32 = 10;
const SLOW_TOKEN: i32 = 5;
const TAG: i32 = 201;
const DELAY: Duration = Duration::from_millis(200);

fn main() -> ExitCode {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => run(false),
        [flag] if flag == "--slow" => run(true),
        _ => {
            eprintln!("usage: mpirun -np RANKS ring [--slow]");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}

#[caliper::main]
fn run(has_slow_message: bool) {
    let universe = mpi::initialize().expect("MPI is started only here");
    let world = universe.world();
    let is_slow = has_slow_message && world.rank() == world.size() / 2;
    pass_token(&world, is_slow);
    if world.rank() == 0 {
        println!(
            "the token went round {} ranks {} times",
            world.size(),
            FIRST_TOKEN + 1
        );
    }
}

#[region]
fn pass_token(world: &SimpleCommunicator, is_slow: bool) {
    let (rank, size) = (world.rank(), world.size());
    let next = world.process_at_rank((rank + 1) % size);
    let previous = world.process_at_rank((rank + size - 1) % size);
    if rank == 0 {
        next.send_with_tag(&FIRST_TOKEN, TAG);
    }
    loop {
        let (mut token, _) = previous.receive_with_tag::<i32>(TAG);
        if rank == 0 {
            token -= 1;
        }
        next.send_with_tag(&token, TAG);
        if token == 0 {
            break;
        }
        if is_slow && token == SLOW_TOKEN + 1 {
            dawdle();
        }
    }
    if rank == 0 {
        previous.receive_with_tag::<i32>(TAG);
    }
}

#[region]
fn dawdle() {
    std::thread::sleep(DELAY);
}
