//! Writes reports of planted profiles, and has `tests/browser/report.test.js` drive them.

use caliper_tests::{ODD_NAMES, Planted, Scratch, cali, program, repository};
use serde_json::json;

/// A ring in which rank 2 computes longest and iteration 37 is slow.
fn ring(ranks: usize) -> Planted {
    let mut planted = Planted::new(&["time", "count"]);
    for rank in 0..ranks {
        let kernel = if rank == 2 { 6.0 } else { 2.0 };
        planted = planted
            .row(rank, &["main"], &[0.25, 1.0])
            .row(rank, &["main", "io"], &[1.0, 500.0])
            .row(rank, &["main", "solve"], &[0.5, 100.0])
            .row(rank, &["main", "solve", "kernel"], &[kernel, 100.0])
            .row(
                rank,
                &["main", "solve", "MPI_Allreduce"],
                &[6.0 - kernel, 100.0],
            );
    }
    let block = |first: u32| {
        let max = if first == 37 { 0.5 } else { 0.125 };
        let seconds = json!({"min": 0.0625, "max": max, "sum": 0.5, "ranks": 4, "max_rank": 2});
        json!({"first": first, "iterations": 1, "seconds": seconds})
    };
    let blocks: Vec<_> = (0..100).map(block).collect();
    let messages: Vec<_> = (0..ranks)
        .map(|rank| [rank, (rank + 1) % ranks, 10, 4000])
        .collect();
    planted.with("mpi.world.size", ranks).with_details(json!({
        "loops": [{"name": "step", "stride": 1, "blocks": blocks}],
        "messages": messages,
    }))
}

#[test]
fn the_report_works_in_chromium() {
    let scratch = Scratch::default();
    Planted::times(&[("main/io", &[1.0]), ("main/solve/kernel", &[12.0])])
        .save(&scratch, "one.json");
    ring(4).save(&scratch, "four.json");
    ring(1024).save(&scratch, "many.json");
    Planted::odd_names().save(&scratch, "odd.json");
    Planted::odd_names()
        .with("threads", 2)
        .with("partial", true)
        .with_details(json!({"notes": [ODD_NAMES[0]]}))
        .save(&scratch, "<b>.json");
    Planted::times(&[("main", &[0.0, 0.0])]).save(&scratch, "zero.json");

    scratch.run(&mut cali("report one.json four.json"));
    scratch.run(&mut cali("report many.json -o many.html"));
    scratch.run(&mut cali("report zero.json zero.json -o zero.html"));
    scratch.run(cali("report odd.json <b>.json -o odd.html --title").arg(ODD_NAMES[0]));
    scratch.run(program("node").arg(repository("tests/browser/report.test.js")));
}
