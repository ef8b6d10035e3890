//! How long `cali` takes for large traces: `cargo bench -p caliper-cli --bench traces`.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../caliper-analysis/src/trace/fixture.rs"]
mod fixture;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use fixture::{Script, collective, complete, envelope, post, send};

const RANKS: u32 = 64;
/// An entry and an exit for each of four regions and four MPI calls.
const EVENTS_PER_STEP: u64 = 16;
const SIZES: [u64; 2] = [1_000_000, 10_000_000];
const TARGET_SECONDS: f64 = 10.0;
/// Of the time per event, from the small trace to the large one.
const TARGET_GROWTH: f64 = 1.5;
/// A report wants a profile beside the events. Its figures do not matter here.
const PROFILE: &str = r#"{"data": [[1, 0]], "columns": ["time", "path"],
    "column_metadata": [{"is_value": true}, {"is_value": false}],
    "nodes": [{"label": "main", "column": "path"}]}"#;

/// A halo exchange and a reduction in each step, after work that differs by rank and step.
fn write_trace(folder: &Path, events: u64) {
    for (rank, mut script) in (0..).zip(Script::job(RANKS)) {
        let (next, previous) = ((rank + 1) % RANKS, (rank + RANKS - 1) % RANKS);
        for step in 0..events / EVENTS_PER_STEP / u64::from(RANKS) {
            let (start, uneven) = (step * 1000, (step * 7 + u64::from(rank) * 13) % 200);
            let ends = [
                complete(1, Some(envelope(previous, 4096))),
                complete(2, None),
            ];
            script
                .enter("step")
                .call("MPI_Irecv", start + 1, &[post(1)])
                .work("forces", start + 200 + uneven)
                .work("pack", start + 210 + uneven)
                .call(
                    "MPI_Isend",
                    start + 211 + uneven,
                    &[send(next, 4096, Some(2))],
                )
                .call("MPI_Waitall", start + 420, &ends)
                .work("update", start + 900 - uneven)
                .call("MPI_Allreduce", start + 1000, &[collective(None)])
                .leave();
        }
        if rank == 0 {
            script.profile = PROFILE.into();
        }
        std::fs::write(folder.join(format!("rank-{rank}.trace")), script.file()).unwrap();
    }
}

fn median_seconds(arguments: &[&str], folder: &Path) -> f64 {
    let mut times = [(); 3].map(|()| {
        let mut cali = Command::new(env!("CARGO_BIN_EXE_cali"));
        cali.args(arguments).arg(folder).stdout(Stdio::null());
        let start = Instant::now();
        assert!(cali.status().unwrap().success());
        start.elapsed().as_secs_f64()
    });
    times.sort_by(f64::total_cmp);
    times[1]
}

/// Needs Chromium, Node.js and `npm ci`.
fn time_viewer(folder: &Path) {
    let report = folder.join("report.html");
    let mut cali = Command::new(env!("CARGO_BIN_EXE_cali"));
    cali.arg("report").arg(folder).arg("-o").arg(&report);
    assert!(cali.status().unwrap().success());
    println!("the viewer, on 10^6 events");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/bench/viewer.js");
    let mut node = Command::new("node");
    node.arg(script).arg(report).status().expect("node runs");
}

fn main() {
    let folders = SIZES.map(|events| {
        let folder = tempfile::tempdir().unwrap();
        write_trace(folder.path(), events);
        folder
    });
    let verdict = |is_met| if is_met { "met" } else { "MISSED" };
    println!("{RANKS} ranks; half of the events are those of MPI calls");
    for arguments in [&["waits"][..], &["whatif", "--speedup", "forces=2"]] {
        let [small, large] = folders
            .each_ref()
            .map(|folder| median_seconds(arguments, folder.path()));
        let growth = large / small * SIZES[0] as f64 / SIZES[1] as f64;
        println!(
            "  cali {:<7} 10^6 events {small:.2} s, 10^7 events {large:.2} s (target {TARGET_SECONDS} {}), \
             {growth:.2} x the time per event (target {TARGET_GROWTH} {})",
            arguments[0],
            verdict(large <= TARGET_SECONDS),
            verdict(growth <= TARGET_GROWTH)
        );
    }
    time_viewer(folders[0].path());
}
