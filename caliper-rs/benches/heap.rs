//! What `caliper::Heap` adds to an allocation and its free: `cargo bench -p caliper-rs --bench heap`.
#![allow(unsafe_code)]

#[path = "overhead/measure.rs"]
mod measure;

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;

use caliper::{Config, Heap, Session};
use measure::{Case, against, case, heading, line, medians};

#[global_allocator]
static HEAP: Heap = Heap::new(System);

const LIVE_BLOCKS: usize = 64;

/// Each call frees the oldest of its blocks, and allocates one of 16 to 520 bytes.
fn churn(allocator: &impl GlobalAlloc) -> Case<'_> {
    let layout = |at: usize| Layout::from_size_align(16 + 8 * at, 8).unwrap();
    // SAFETY: no layout is empty.
    let mut blocks: [_; LIVE_BLOCKS] =
        std::array::from_fn(|at| unsafe { allocator.alloc(layout(at)) });
    case(move |call| {
        let at = call as usize % LIVE_BLOCKS;
        // SAFETY: the block has this layout.
        unsafe {
            allocator.dealloc(blocks[at], layout(at));
            blocks[at] = black_box(allocator.alloc(layout(at)));
        }
    })
}

fn compare(title: &str, target: Option<f64>) {
    let [plain, wrapped] = medians([churn(&System), churn(&HEAP)]);
    heading(title);
    line("the system's allocator", plain);
    let Some(target) = target else {
        return line("through caliper::Heap", wrapped);
    };
    against(
        "through caliper::Heap",
        wrapped,
        wrapped - plain,
        "ns more",
        target,
    );
}

fn main() {
    compare("Recording off", None);
    let session = Session::start(Config::new()).unwrap();
    {
        caliper::scope!("main");
        compare("In a region", Some(10.0));
    }
    let profile = session.finish().unwrap();
    assert!(profile.find(&["main"]).unwrap().metric("allocations") > Some(1e6));
}
