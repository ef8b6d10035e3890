use caliper::region;

#[region]
const fn size() -> usize {
    3
}

#[region]
struct Mesh([f64; size()]);

trait Solver {
    #[region]
    fn solve(&self);
}

#[caliper::main]
static START: u8 = 0;

fn main() {}
