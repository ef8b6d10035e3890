//! Which kind of request is slow, and why: `cargo run --release --features tracing --example server`.
//!
//! A lookup is quick. A report mostly awaits a database. An upload compresses on the executor's
//! thread, and so holds up the others.

use std::time::{Duration, Instant};

use caliper::{Config, Session};
use tracing::{Instrument, info_span, instrument};

const REQUESTS: u32 = 400;

#[instrument]
async fn query(milliseconds: u64) {
    tokio::time::sleep(Duration::from_millis(milliseconds)).await;
}

#[instrument]
async fn compress() {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(15) {
        std::hint::black_box(start);
    }
}

async fn handle(kind: &str) {
    match kind {
        "report" => query(40).await,
        "upload" => compress().await,
        _ => query(1).await,
    }
}

#[caliper::region]
async fn serve() {
    let mut tasks = Vec::new();
    for number in 0..REQUESTS {
        let kind = match number % 20 {
            0 => "upload",
            5 | 15 => "report",
            _ => "lookup",
        };
        tasks.push(tokio::spawn(
            handle(kind).instrument(info_span!("request", kind)),
        ));
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    for task in tasks {
        task.await.expect("no request panics");
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    tracing::subscriber::set_global_default(caliper::tracing::subscriber().group_by("kind"))?;
    let _session = Session::start(Config::from_env("runtime-report,region.stats")?)?;
    tokio::runtime::Runtime::new()?.block_on(serve());
    Ok(())
}
