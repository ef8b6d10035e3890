//! What recording allocates, seen by an allocator that has a region of its own.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use caliper::{Config, Context, Session, region, scope};

static TURN: Mutex<()> = Mutex::new(());
static BYTES_IN_USE: AtomicIsize = AtomicIsize::new(0);

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    #[region]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        BYTES_IN_USE.fetch_add(layout.size() as isize, Relaxed);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        BYTES_IN_USE.fetch_sub(layout.size() as isize, Relaxed);
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[region]
async fn ready() {}

#[region]
fn everything(depth: u32) {
    scope!("literal");
    let _named = caliper::enter(["run", "time"][depth as usize % 2]);
    let _step = caliper::iteration("steps", depth.into());
    caliper::count("items", depth);
    let mut waker = std::task::Context::from_waker(std::task::Waker::noop());
    assert!(std::pin::pin!(ready()).poll(&mut waker).is_ready());
    if depth > 0 {
        Context::current().run(|| everything(depth - 1));
    }
}

#[test]
fn nothing_is_allocated_once_warm() {
    let _turn = TURN.lock();
    let session = Session::start(Config::new()).unwrap();
    everything(30);
    let warm = ALLOCATIONS.get();
    (0..1000).for_each(|_| everything(30));
    assert_eq!(ALLOCATIONS.get(), warm);
    drop(std::hint::black_box(Box::new(0)));
    let profile = session.finish().unwrap();
    assert_eq!(profile.find(&["everything"]).unwrap().count(), 1001);
    assert!(profile.find(&["alloc"]).is_some());
}

#[test]
fn ten_thousand_short_threads_are_all_counted_in_bounded_memory() {
    let _turn = TURN.lock();
    let session = Session::start(Config::new().with("exclude_regions=alloc").unwrap()).unwrap();
    scope!("main");
    let context = Context::current();
    let run_threads = |count| {
        (0..count).for_each(|_| {
            std::thread::spawn(move || context.run(|| everything(0)))
                .join()
                .unwrap()
        });
        BYTES_IN_USE.load(Relaxed)
    };
    let (early, late) = (run_threads(1_000), run_threads(9_000));
    assert!(late - early < 100_000, "{early} bytes grew to {late}");
    let profile = session.finish().unwrap();
    let node = profile.find(&["main", "everything"]).unwrap();
    assert_eq!(
        (node.count(), node.metric("threads (inc)")),
        (10_000, Some(10_000.0))
    );
}

#[test]
fn a_trace_allocates_nothing_once_warm_and_reuses_the_buffers_of_ended_threads() {
    let _turn = TURN.lock();
    let folder = tempfile::tempdir().unwrap();
    let config = Config::new()
        .with("event-trace,exclude_regions=alloc")
        .unwrap();
    let _session = Session::start(
        config
            .with_option("output", folder.path().display())
            .unwrap(),
    )
    .unwrap();
    everything(30);
    let warm = ALLOCATIONS.get();
    (0..100).for_each(|_| everything(30));
    assert_eq!(ALLOCATIONS.get(), warm);
    let run_threads = |count| {
        (0..count).for_each(|_| std::thread::spawn(|| everything(0)).join().unwrap());
        BYTES_IN_USE.load(Relaxed)
    };
    let (early, late) = (run_threads(300), run_threads(300));
    assert!(late - early < 2_000_000, "{early} bytes grew to {late}");
}
