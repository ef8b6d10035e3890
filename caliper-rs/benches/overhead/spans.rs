//! Our layer against one that does nothing.

use tracing::{Dispatch, dispatcher};
use tracing_subscriber::prelude::*;

use crate::measure::{against, batch, heading, line, medians};

struct Nothing;

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Nothing {}

#[tracing::instrument(skip_all)]
#[inline(never)]
fn instrumented(value: u32) {
    std::hint::black_box(value);
}

pub fn compare() {
    let nothing = Dispatch::new(tracing_subscriber::registry().with(Nothing));
    let ours = Dispatch::new(tracing_subscriber::registry().with(caliper::tracing::layer()));
    let under = |dispatch| dispatcher::with_default(dispatch, || batch(instrumented));
    let [floor, span] = medians([Box::new(|| under(&nothing)), Box::new(|| under(&ours))]);
    heading("A tracing span");
    line("with a layer that does nothing", floor);
    against("with ours", span, span / floor, "x that", 1.5);
}
