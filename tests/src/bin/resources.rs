//! Allocates, writes and waits in amounts that the tests know. The argument names the case.

use std::hint::black_box;
use std::io::Write;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use caliper::{region, scope};
use rayon::prelude::*;

#[global_allocator]
static HEAP: caliper::Heap = caliper::Heap::new(std::alloc::System);

const NAP: Duration = Duration::from_millis(300);

#[region]
fn block(bytes: usize) -> Vec<u8> {
    black_box(Vec::with_capacity(bytes))
}

fn heap() {
    {
        scope!("keep");
        std::mem::forget(block(1_000_000));
    }
    let handed = {
        scope!("produce");
        std::thread::spawn(|| block(5_000_000)).join().unwrap()
    };
    {
        scope!("spike");
        block(50_000_000);
    }
    drop(handed);
    {
        scope!("grow");
        let mut cells = Vec::<u8>::with_capacity(10);
        cells.reserve_exact(1000);
    }
    scope!("jobs");
    (0..1000).into_par_iter().for_each(|_| drop(block(24)));
}

fn locks_and_io() {
    let (mutex, (sender, receiver)) = (Mutex::new(()), mpsc::channel());
    let held = mutex.lock().unwrap();
    std::thread::scope(|threads| {
        threads.spawn(|| {
            scope!("contend");
            sender.send(()).unwrap();
            drop(mutex.lock());
            scope!("nap");
            std::thread::sleep(NAP);
            sender.send(()).unwrap();
        });
        receiver.recv().unwrap();
        std::thread::sleep(NAP);
        drop(held);
        scope!("receive");
        receiver.recv().unwrap();
    });
    scope!("log");
    let mut file = std::fs::File::create("log.txt").unwrap();
    (0..2000).for_each(|_| file.write_all(b"line\n").unwrap());
}

/// Until there is a file named `stop`.
fn serve() {
    {
        scope!("warm up");
        std::thread::sleep(NAP);
    }
    println!("ready");
    for step in (0..).take_while(|_| !std::fs::exists("stop").unwrap()) {
        let _step = caliper::iteration("step", step);
        scope!("request");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[caliper::main]
fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("heap") => heap(),
        Some("locks") => locks_and_io(),
        Some("serve") => serve(),
        other => panic!("no case {other:?}"),
    }
}
