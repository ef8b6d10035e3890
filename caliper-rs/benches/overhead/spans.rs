//! Our layer and our subscriber, against the registry with a layer that does nothing.

use caliper::__private::clock_ticks;
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, dispatcher};
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;

use crate::measure::{Case, against, batch, heading, line, medians};

struct Nothing;

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Nothing {}

/// The least that any timer of spans must do, as a layer and as a subscriber.
struct Clock;

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Clock {
    fn on_enter(&self, id: &Id, _: Context<'_, S>) {
        tracing::Subscriber::enter(self, id);
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        tracing::Subscriber::exit(self, id);
    }
}

impl tracing::Subscriber for Clock {
    fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, _: &tracing::Event<'_>) {}

    fn enter(&self, _: &Id) {
        std::hint::black_box(clock_ticks());
    }

    fn exit(&self, _: &Id) {
        std::hint::black_box(clock_ticks());
    }
}

#[tracing::instrument(skip_all)]
#[inline(never)]
fn instrumented(value: u32) {
    std::hint::black_box(value);
}

fn under(subscriber: impl Into<Dispatch>) -> Case<'static> {
    let dispatch = subscriber.into();
    Box::new(move || dispatcher::with_default(&dispatch, || batch(instrumented)))
}

pub fn compare() {
    let registry = tracing_subscriber::registry;
    let [floor, clock_layer, layer, clock_alone, alone] = medians([
        under(registry().with(Nothing)),
        under(registry().with(Clock)),
        under(registry().with(caliper::tracing::layer())),
        under(Clock),
        under(caliper::tracing::subscriber()),
    ]);
    heading("A tracing span");
    line("with a layer that does nothing", floor);
    against("with our layer", layer, layer / floor, "x that", 1.4);
    against("with our subscriber", alone, alone / floor, "x that", 0.5);
    line("with a layer that only reads the clock", clock_layer);
    line("with a subscriber that only reads it", clock_alone);
}
