//! Regions with names that need escapes, made at run time, on four threads of each rank.

use caliper::rayon::InContext;
use rayon::prelude::*;

const NAMES: [&str; 8] = [
    "say \"a/b\"",
    "a,b=c",
    "back\\slash\\n",
    "two\nlines",
    "Vec<T>::push",
    "semi;colon",
    "größe 😀",
    "trailing ",
];

#[caliper::main]
fn main() {
    let _universe = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    caliper::metadata("nodes", 2);
    caliper::metadata("time", "noon, \"or\" = later");
    for level in 0..4 {
        let _level = caliper::enter(&format!("level {level}"));
        for name in NAMES {
            let _region = caliper::enter(name);
            caliper::count("name", 3);
        }
    }

    caliper::scope!("parallel");
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(4)
        .build()
        .unwrap();
    // No job ends before all have begun, so each of the four threads runs one.
    let barrier = std::sync::Barrier::new(4);
    let jobs = (0..4).into_par_iter().in_context();
    pool.install(|| {
        jobs.for_each(|_| {
            caliper::scope!("job");
            barrier.wait();
        });
    });
}
