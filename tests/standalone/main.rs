//! Every kind of annotation, in a crate of a user's. `tests/builds.rs` builds it in several ways.

use caliper::{Context, region, scope};

struct Mesh;

#[region]
impl Mesh {
    fn marked_method(&self, cells: usize) {
        scope!("marked_block");
        let _named = caliper::enter("marked_at_run_time");
        caliper::count("marked_metric", cells);
        println!("{cells} cells");
    }
}

#[region]
async fn marked_future() {}

#[caliper::main(config = "runtime-profile")]
fn main() {
    caliper::metadata("marked_key", 30);
    let _step = caliper::iteration("marked_loop", 0);
    Context::current().run(|| Mesh.marked_method(std::env::args().len()));
    let mut waker = std::task::Context::from_waker(std::task::Waker::noop());
    assert!(std::pin::pin!(marked_future()).poll(&mut waker).is_ready());
    assert!(std::env::args().len() == 1, "planted");
}
