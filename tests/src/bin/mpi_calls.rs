//! The programs of the tests of MPI calls. The first argument names one.

use std::ffi::{CStr, c_char};
use std::time::{Duration, Instant};

use caliper::{region, scope};
use caliper_tests::{Rows, wait_until};
use mpi::Threading;
use mpi::collective::SystemOperation;
use mpi::request::{Request, StaticScope};
use mpi::topology::SimpleCommunicator as World;
use mpi::traits::*;

fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        "late" => late(),
        program => run(program),
    }
}

/// Starts to record when MPI runs and the communicator exists, whose order is the reverse.
fn late() {
    #[caliper::main]
    fn record(reversed: &World) {
        halo(reversed);
    }

    let universe = mpi::initialize().unwrap();
    let (world, everyone) = (universe.world(), mpi::topology::Color::with_value(0));
    let reversed = world.split_by_color_with_key(everyone, -world.rank());
    record(&reversed.unwrap());
}

#[caliper::main]
fn run(program: &str) {
    let level = match program {
        "threads" => Threading::Multiple,
        _ => Threading::Single,
    };
    let (universe, granted) = mpi::initialize_with_threading(level).unwrap();
    assert_eq!(granted, level);
    let world = universe.world();
    match program {
        "callback" => callback(&world),
        "cases" | "lateness" => cases(program),
        "empty" => empty(&world),
        "halo" => halo(&world),
        "hosts" => hosts(&world),
        "killed" => killed(&world),
        "sizes" => sizes(&world),
        "spawn" => spawn(&world),
        "sum" => sum(&world),
        "threads" => threads(&world),
        "uneven" => uneven(&world),
        other => panic!("no program {other}"),
    }
}

/// Those of the C library in `tests/c`.
#[allow(unsafe_code)]
fn cases(program: &str) {
    type Body = extern "C" fn();
    unsafe extern "C" {
        safe fn run_cases(in_region: unsafe extern "C" fn(*const c_char, Body));
        safe fn run_lateness(in_region: unsafe extern "C" fn(*const c_char, Body));
    }
    unsafe extern "C" fn in_region(name: *const c_char, body: Body) {
        // SAFETY: the library passes string literals.
        scope!(unsafe { CStr::from_ptr(name) }.to_str().unwrap());
        body();
    }
    match program {
        "cases" => run_cases(in_region),
        _ => run_lateness(in_region),
    }
}

/// What `tests/c/stranger.c` does.
fn sum(world: &World) {
    let mut sum = 0;
    world.all_reduce_into(&1, &mut sum, SystemOperation::sum());
    assert_eq!(sum, world.size());
    assert!(world.any_process().immediate_probe().is_none());
}

fn spawn(world: &World) {
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let other_job = world.parent().unwrap_or_else(|| {
        let root = world.process_at_rank(0);
        root.spawn(child.arg("spawn"), 3).unwrap()
    });
    other_job.barrier();
}

/// Rank 1 waits for a message that rank 0 sends only from within `MPI_Finalize`.
#[allow(unsafe_code)]
fn callback(world: &World) {
    use mpi::ffi::{self, MPI_Comm};
    use std::ffi::{c_int, c_void};

    type Any = *mut c_void;
    extern "C" fn copy(_: MPI_Comm, _: c_int, _: Any, _: Any, _: Any, _: *mut c_int) -> c_int {
        unreachable!()
    }
    extern "C" fn delete(_: MPI_Comm, _: c_int, _: Any, _: Any) -> c_int {
        let number = std::ptr::from_ref(&42_i32).cast();
        // SAFETY: MPI runs while these callbacks do, and the buffer holds one number.
        unsafe { ffi::MPI_Ssend(number, 1, ffi::RSMPI_INT32_T, 1, 0, ffi::RSMPI_COMM_WORLD) }
    }
    if world.rank() == 1 {
        return assert_eq!(world.any_process().receive::<i32>().0, 42);
    }
    let (mut key, nothing) = (0, std::ptr::null_mut());
    // SAFETY: MPI runs, and the callbacks use no argument.
    unsafe {
        ffi::MPI_Comm_create_keyval(Some(copy), Some(delete), &raw mut key, nothing);
        ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, nothing);
    }
}

fn neighbours(world: &World) -> [i32; 2] {
    [1, world.size() - 1].map(|step| (world.rank() + step) % world.size())
}

/// In each of ten steps, rank `r` passes `100 (r + 1)` doubles on.
fn halo(world: &World) {
    let [next, previous] = neighbours(world).map(|rank| world.process_at_rank(rank));
    let edge = vec![1.0; 100 * (world.rank() as usize + 1)];
    for _ in 0..10 {
        scope!("step");
        let ghosts = mpi::request::scope(|requests| {
            scope!("exchange");
            let sending = next.immediate_send(requests, &edge[..]);
            let (ghosts, _) = previous.receive_vec::<f64>();
            sending.wait();
            ghosts
        });
        let mut all = 0;
        world.all_reduce_into(&ghosts.len(), &mut all, SystemOperation::sum());
        assert_eq!(all, (1..=world.size() as usize).sum::<usize>() * 100);
    }
}

/// Only the root has something to gather.
fn empty(world: &World) {
    let (root, mut all) = (world.process_at_rank(0), [0u8; 3]);
    if world.rank() == 0 {
        let mut parts = mpi::datatype::PartitionMut::new(&mut all[..], [3, 0], [0, 3]);
        root.gather_varcount_into_root(&[7u8; 3][..], &mut parts);
    } else {
        root.gather_varcount_into(&Vec::<u8>::new()[..]);
    }
}

fn hosts(world: &World) {
    println!("{}", mpi::environment::processor_name().unwrap());
    halo(world);
}

/// Returns once a snapshot of `rank` passes the test.
fn await_snapshot(rank: i32, test: impl Fn(&Rows) -> bool) {
    let passes = |folder: std::fs::DirEntry| {
        let text = std::fs::read_to_string(folder.path().join(format!("rank-{rank}.json")));
        text.is_ok_and(|text| test(&Rows::parse(&text)))
    };
    wait_until(|| std::fs::read_dir(".").unwrap().flatten().any(passes));
}

/// Dies once a snapshot has seen all that came before.
fn killed(world: &World) {
    halo(world);
    scope!("done");
    // The first may have begun before the last message.
    await_snapshot(world.rank(), |rows| rows.paths().contains(&"main/done"));
    scope!("again");
    await_snapshot(world.rank(), |rows| {
        rows.paths().contains(&"main/done/again")
    });
    world.barrier();
    std::process::abort();
}

/// Rank 2 works for 100 ms after the others have begun to wait. Each prints its rank and how long
/// its work and its wait took together.
fn uneven(world: &World) {
    let start = Instant::now();
    if world.rank() == 2 {
        scope!("work");
        let call = "main/MPI_Allreduce";
        let waits =
            |rows: &Rows| rows.paths().contains(&call) && rows.values(call, "time")[0] > 0.0;
        [0, 1, 3]
            .into_iter()
            .for_each(|rank| await_snapshot(rank, waits));
        std::thread::sleep(Duration::from_millis(100));
    }
    world.all_reduce_into(&1, &mut 0, SystemOperation::sum());
    println!("{} {}", world.rank(), start.elapsed().as_secs_f64());
}

/// Prints by how many kilobytes the mapped data grew after the first tenth of the sizes. Resident
/// memory would also follow what the kernel reclaims on a busy machine.
fn sizes(world: &World) {
    let mapped = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find(|line| line.starts_with("VmData:"));
        let kilobytes = line.unwrap().split_whitespace().nth(1);
        kilobytes.unwrap().parse::<i64>().unwrap()
    };
    let (own, mut data, mut early) = (world.this_process(), vec![1u8; 1_000_000], 0);
    for size in 1..=data.len() {
        // On one rank a broadcast copies nothing, which a million real messages would.
        own.broadcast_into(&mut data[..size]);
        if size == data.len() / 10 {
            early = mapped();
        }
    }
    println!("{}", mapped() - early);
}

/// Four threads exchange messages at once, and each hands its requests to a thread of its own.
fn threads(world: &World) {
    struct Handed(Request<'static, [u8]>);
    #[allow(unsafe_code)]
    // SAFETY: under `Threading::Multiple` any thread may complete a request.
    unsafe impl Send for Handed {}

    #[region]
    fn post(tag: i32, [next, previous]: [i32; 2], waiter: std::sync::mpsc::SyncSender<Handed>) {
        let world = World::world();
        for _ in 0..200 {
            let room = vec![0u8; 64].leak();
            let from = world.process_at_rank(previous);
            scope!(format!("tag {tag}"));
            let request = from.immediate_receive_into_with_tag(StaticScope, room, tag);
            waiter.send(Handed(request)).unwrap();
            let to = world.process_at_rank(next);
            to.send_with_tag(&[0u8; 4][..tag as usize], tag);
        }
    }

    let neighbours = neighbours(world);
    std::thread::scope(|threads| {
        for tag in 1..=4 {
            let (waiter, requests) = std::sync::mpsc::sync_channel(4);
            threads.spawn(move || post(tag, neighbours, waiter));
            threads.spawn(move || {
                scope!("complete");
                for Handed(request) in requests {
                    request.wait_without_status();
                }
            });
        }
    });
}
