//! Writes reports of planted profiles, and has `tests/browser/report.test.js` drive them.

use caliper_tests::{ODD_NAMES, Planted, Scratch, browse, cali, repository};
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

/// Of 124 regions, 20 get faster, and a small one gets slower by 350%.
fn tuned(is_tuned: bool) -> Planted {
    let mut planted = Planted::new(&["time"]);
    for region in 0..124 {
        let time = match (region, is_tuned) {
            (0..20, false) => 2.0,
            (20, false) => 0.1,
            (20, true) => 0.45,
            _ => 1.0,
        };
        planted = planted.row(0, &["main", &format!("part {region}")], &[time]);
    }
    planted
}

/// Long names that differ only in their middle, and one call on two paths that differ at the top.
fn namesakes(ranks: usize) -> Planted {
    let around = "solver::assembly::boundary::".repeat(4);
    let mut planted = Planted::new(&["time"]);
    for rank in 0..ranks {
        for axis in ["north", "south"] {
            let (long, time) = (format!("{around}{axis}::{around}run"), 1.0 + rank as f64);
            planted = planted.row(rank, &["main", &long], &[time]).row(
                rank,
                &["main", axis, &around, "MPI_Waitall"],
                &[time],
            );
        }
    }
    planted
}

#[test]
fn the_report_works_in_browsers() {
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

    tuned(false).save(&scratch, "before.json");
    tuned(true).save(&scratch, "after.json");
    namesakes(1).save(&scratch, "alike-1.json");
    namesakes(2).save(&scratch, "alike-2.json");
    let host = json!({
        "name": "a", "ranks": 4, "threads": 4, "online": 2, "allowed": [[0, 1]], "quotas": [],
        "elapsed": 31, "running": 15.5, "queued": 15.5, "busy": 1,
        "worst": {"rank": 0, "threads": 1, "cores": 2, "queued_share": 0.5},
    });
    ring(4)
        .with_details(json!({"cores": [host]}))
        .save(&scratch, "crowded.json");
    let spot = repository("tests/data/caliper/spot-4ranks.cali");

    scratch.run(&mut cali("report one.json four.json"));
    scratch.run(&mut cali(
        "report before.json one.json after.json -o tuned.html",
    ));
    scratch.run(&mut cali("report alike-1.json alike-2.json -o alike.html"));
    scratch.run(&mut cali("report crowded.json -o crowded.html"));
    scratch.run(cali("report -o spot.html").arg(spot));
    scratch.run(&mut cali("report many.json -o many.html"));
    scratch.run(&mut cali("report zero.json zero.json -o zero.html"));
    scratch.run(cali("report odd.json <b>.json -o odd.html --title").arg(ODD_NAMES[0]));
    browse(&scratch, "report.test.js");
}

#[test]
fn formulas_are_drawn_in_browsers() {
    let scratch = Scratch::default();
    let (mut line, mut cross) = (Vec::new(), Vec::new());
    for step in 0..5 {
        for (ranks, size) in [(1 << step, 50), (16, 10 + 10 * step), (1, 10)] {
            let (p, wobble) = (f64::from(ranks), 1.0 + 0.02 * f64::from(step % 2));
            let each = |time: f64| vec![time * wobble; ranks as usize];
            let name = format!("{ranks}-{size}.json");
            Planted::times(&[
                ("main/solve", &each(f64::from(size) / p)),
                ("main/exchange", &each(0.25 * p.log2())),
            ])
            .with("size", size)
            .save(&scratch, &name);
            line.extend((size == 50 && !line.contains(&name)).then(|| name.clone()));
            cross.extend((!cross.contains(&name)).then_some(name));
        }
    }
    scratch.run(cali("report -o line.html").args(line));
    scratch.run(cali("report -o cross.html --predict ranks=64,size=50").args(cross));
    browse(&scratch, "formulas.test.js");
}
