//! Small programs with one cause of slowness each, and some with none: `planted CASE [SECONDS]`.
//! `scripts/check-verdicts.py` lists what `cali summary` must say of them.

use std::hint::black_box;
use std::time::{Duration, Instant};

use caliper::rayon::InContext;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use rayon::prelude::*;

const STEPS: u32 = 20;

/// Uses up processor time, so it lasts longer on a core that it has to share.
fn spin(seconds: f64) {
    let used = || {
        let mut time = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        #[allow(unsafe_code)]
        // SAFETY: the call writes to `time` only.
        unsafe {
            libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time)
        };
        time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
    };
    let end = used() + seconds;
    // On a crowded machine, a thread that keeps reading that clock is hardly ever sampled.
    while let Ok(left) = Duration::try_from_secs_f64(end - used()) {
        let look = Instant::now() + left.min(Duration::from_millis(5));
        while Instant::now() < look {
            arithmetic(2000);
        }
    }
}

fn arithmetic(rounds: u64) -> u64 {
    (0..rounds).fold(1, |sum: u64, round| black_box(sum.wrapping_mul(3) ^ round))
}

fn work(name: &str, seconds: f64) {
    let _region = caliper::enter(name);
    spin(seconds);
}

/// One step of a case for ranks, which lasts about `length`.
fn step_of_ranks(case: &str, world: &SimpleCommunicator, step: u32, length: f64) {
    let (rank, ranks) = (world.rank(), world.size());
    let partner = world.process_at_rank((rank ^ 1).min(ranks - 1));
    let exchange = |bytes: usize, rounds: f64| {
        caliper::scope!("exchange");
        let (out, mut back) = (vec![1_u8; bytes], vec![0_u8; bytes]);
        for _ in 0..rounds.ceil() as u32 {
            mpi::point_to_point::send_receive_into(&out[..], &partner, &mut back[..], &partner);
        }
    };
    match case {
        "even-ranks" => work("solve", length),
        "fixed-imbalance" => work("solve", if rank == 1 { length } else { length / 4.0 }),
        "rotating-imbalance" => {
            work("solve", length / 4.0);
            if step as i32 % ranks == rank {
                work("refine", 0.75 * length);
            }
        }
        "serial-rank" => {
            work("solve", length / 4.0);
            if rank == 0 {
                work("assemble", 0.75 * length);
            }
        }
        "late-sender" => {
            // The work is even, but the receiver does not start on its own before the message.
            if rank % 2 == 0 {
                work("pack", length / 2.0);
                partner.send(&0_u8);
                partner.receive::<u8>();
            } else {
                partner.receive::<u8>();
                work("unpack", length / 2.0);
                partner.send(&0_u8);
            }
        }
        "large-messages" => {
            work("solve", length / 8.0);
            exchange(8 << 20, length * 800.0);
        }
        "small-messages" => {
            work("solve", length / 50.0);
            exchange(8, length * 5e5);
        }
        _ => panic!("there is no case {case}"),
    }
    world.barrier();
}

fn step_of_threads(case: &str, length: f64) {
    let threads = rayon::current_num_threads();
    let solve = |jobs: usize, seconds: &(dyn Fn(usize) -> f64 + Sync)| {
        caliper::scope!("solve");
        let jobs = (0..jobs).into_par_iter().with_max_len(1);
        jobs.in_context().for_each(|job| work("job", seconds(job)));
    };
    match case {
        "even-threads" => solve(16 * threads, &|_| length / 16.0),
        "serial-thread" => {
            work("assemble", 0.6 * length);
            solve(16 * threads, &|_| 0.4 * length / 16.0);
        }
        "uneven-threads" => solve(threads, &|job| length / if job == 0 { 1.0 } else { 8.0 }),
        "tiny-jobs" => {
            for _ in 0..(length * 5e4) as u32 {
                caliper::scope!("solve");
                let jobs = (0..2 * threads).into_par_iter();
                jobs.in_context().for_each(|_| _ = arithmetic(100));
            }
        }
        _ => panic!("there is no case {case}"),
    }
}

#[caliper::main]
fn main() {
    let mut arguments = std::env::args().skip(1);
    let case = arguments.next().expect("name a case");
    let seconds = arguments.next().map_or(1.0, |text| text.parse().unwrap());
    let length = seconds / f64::from(STEPS);
    match case.as_str() {
        "one-thread" => work("solve", seconds),
        "ending-threads" => std::thread::scope(|scope| {
            let threads = [(); 4].map(|()| scope.spawn(|| work("job", seconds / 4.0)));
            threads.into_iter().for_each(|it| it.join().unwrap());
        }),
        // One long loop, since it is chance which thread gets the long job of each.
        "uneven-threads" => step_of_threads(&case, seconds),
        "even-threads" | "serial-thread" | "tiny-jobs" => {
            (0..STEPS).for_each(|_| step_of_threads(&case, length));
        }
        _ => {
            let universe = mpi::initialize().unwrap();
            for step in 0..STEPS {
                caliper::scope!("step");
                step_of_ranks(&case, &universe.world(), step, length);
            }
        }
    }
}
