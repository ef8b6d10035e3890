//! An empty region, and its floor.

use std::hint::black_box;

use caliper::__private::clock_ticks;
use caliper::region;

#[inline(never)]
pub fn two_reads(value: u32) {
    let start = clock_ticks();
    black_box(value);
    black_box(clock_ticks() - start);
}

#[region]
#[inline(never)]
pub fn annotated(value: u32) {
    black_box(value);
}
