//! The program whose runs on two ranks are saved beside it. No test builds it.

use std::time::{Duration, Instant};

use caliper::rayon::InContext;
use caliper::task::{self, Task};
use caliper::{region, scope};
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator as World;
use mpi::traits::*;
use rayon::prelude::*;

#[caliper::main]
fn main() {
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    let world = universe.world();
    caliper::metadata("problem_size", 30);
    for step in 0..2 {
        let _step = caliper::iteration("step", step);
        solve(20 + 20 * world.rank() as u64);
        world.all_reduce_into(&1.0, &mut 0.0, SystemOperation::sum());
    }
    exchange(&world);
    tasks();
    if std::env::args().any(|word| word == "exit") {
        std::process::exit(0);
    }
}

fn spin(milliseconds: u64) {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(milliseconds) {}
}

#[region]
fn solve(milliseconds: u64) {
    spin(milliseconds);
    (0..4).into_par_iter().in_context().for_each(|_| {
        scope!("kernel");
        caliper::count("cells", 25);
        spin(3);
    });
}

#[region]
fn exchange(world: &World) {
    let other = world.process_at_rank(1 - world.rank());
    if world.rank() == 0 {
        other.send_with_tag(&[1, 2, 3], 7);
        other.send_with_tag(&4.0, 8);
        mpi::request::scope(|scope| other.immediate_send_with_tag(scope, &5_u8, 9).wait());
    } else {
        other.receive_into(&mut [0; 3]);
        other.matched_probe().0.matched_receive::<f64>();
        other.immediate_receive::<u8>().get();
        let mut unsent = 0;
        mpi::request::scope(|scope| {
            let request = other.immediate_receive_into(scope, &mut unsent);
            request.cancel();
            request.wait();
        });
    }
}

#[region]
fn tasks() {
    let mut value = 0;
    task::scope(|scope| {
        let value = scope.data(&mut value);
        scope.spawn(Task::new("fill").priority(-2), value.output(), |_| spin(2));
        for step in 0..2 {
            scope.spawn(Task::new("read").iteration(step), value.input(), |_| {
                spin(2)
            });
        }
    });
    let ticket = Task::new("save").submit([]);
    let saver = std::thread::spawn(move || ticket.run(|| spin(2)));
    task::wait_for([ticket], || saver.join().unwrap());
}
