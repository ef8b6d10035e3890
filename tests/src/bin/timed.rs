//! MPI programs for the tests of `caliper::timing` and of `cali summary --network`.

use std::time::Duration;

use caliper::timing::Harness;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

#[caliper::main]
fn main() {
    let alone = || Harness::new().all_ranks().trials(1).measure(|| 1);
    assert_eq!(alone().trials().len(), 1);
    let universe = mpi::initialize().unwrap();
    match std::env::args().nth(1).unwrap().as_str() {
        "harness" => harness(&universe.world()),
        "limits" => limits(&universe.world()),
        other => panic!("no case {other}"),
    }
    drop(universe);
    assert_eq!(alone().trials().len(), 1);
}

/// The ranks differ in speed and in settings, and a wildcard receive is open all along.
fn harness(world: &SimpleCommunicator) {
    let rank = world.rank();
    let (mut runs, mut arrived) = (0, -1);
    let harness = Harness::new().all_ranks().trials(3 + rank as usize);
    let timings = mpi::request::scope(|scope| {
        let receive = world
            .any_process()
            .immediate_receive_into(scope, &mut arrived);
        let barrier = harness.measure(|| {
            runs += 1;
            world.barrier();
        });
        let uneven = harness.measure(|| {
            if rank == 1 {
                std::thread::sleep(Duration::from_millis(2));
            }
        });
        world.process_at_rank((rank + 1) % world.size()).send(&77);
        receive.wait();
        [barrier, uneven]
    });
    assert_eq!(arrived, 77);
    let result = serde_json::json!({
        "runs": runs,
        "trials": timings[0].trials(),
        "uneven": timings[1].min(),
    });
    std::fs::write(format!("result-{rank}"), result.to_string()).unwrap();
}

/// Three regions of two ranks, each with another limit.
fn limits(world: &SimpleCommunicator) {
    let other = world.process_at_rank(1 - world.rank());
    let ping_pong = |name: &str, bytes: usize, rounds: usize, delay: u64| {
        let _region = caliper::enter(name);
        let mut data = vec![1_u8; bytes];
        for _ in 0..rounds {
            if world.rank() == 0 {
                std::thread::sleep(Duration::from_millis(delay));
                other.send(&data[..]);
                other.receive_into(&mut data[..]);
            } else {
                other.receive_into(&mut data[..]);
                other.send(&data[..]);
            }
        }
    };
    let scale: usize = std::env::args()
        .nth(2)
        .map_or(1, |text| text.parse().unwrap());
    world.barrier();
    ping_pong("small", 8, 200 * scale, 0);
    ping_pong("large", 1 << 20, scale, 0);
    ping_pong("late", 8, 2, 100);
}
