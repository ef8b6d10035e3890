//! Our layer and our subscriber, against the registry with a layer that does nothing.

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
    let layer = Dispatch::new(tracing_subscriber::registry().with(caliper::tracing::layer()));
    let subscriber = Dispatch::new(caliper::tracing::subscriber());
    let under = |dispatch| dispatcher::with_default(dispatch, || batch(instrumented));
    let [floor, layered, alone] = medians([
        Box::new(|| under(&nothing)),
        Box::new(|| under(&layer)),
        Box::new(|| under(&subscriber)),
    ]);
    heading("A tracing span");
    line("with a layer that does nothing", floor);
    against("with our layer", layered, layered / floor, "x that", 1.4);
    against("with our subscriber", alone, alone / floor, "x that", 0.5);
}
