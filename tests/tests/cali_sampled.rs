//! `cali` and its viewer on sampled profiles with planted figures.

use std::fs::{self, File};
use std::time::{Duration, UNIX_EPOCH};

use caliper_tests::{ODD_NAMES, Planted, Scratch, browse, cali, cali_json};
use serde_json::{Value, json};

const SOURCE: &str = "\u{feff}fn main() {\r
    let mesh = load();\r
    prepare(&mesh); // </script><script>window.ran = true</script>\r
    step(&mesh);\r
}\r
fn load() { read() }\r
fn prepare() { weights = cos(x) }\r
fn step() { update() }\r
\r
// The second line after the last one with samples.\r
const TRADE_SECRET: f64 = 0.42;\r
";
/// When the planted program was built, in seconds since 1970.
const BUILT: u64 = 1_800_000_000;

fn write_dated(scratch: &Scratch, name: &str, text: &str, seconds: u64) {
    fs::write(scratch.path(name), text).unwrap();
    let file = File::options().write(true).open(scratch.path(name));
    let time = UNIX_EPOCH + Duration::from_secs(seconds);
    file.unwrap().set_modified(time).unwrap();
}

/// Two ranks read for 1 s, prepare alone for `serial` eighths of a second, and step for 2 s, of
/// which 0.9 s are parallel, 0.6 s MPI and 0.5 s idle.
fn save_run(scratch: &Scratch, name: &str, serial: u32) {
    let own = |function, line| {
        let source = json!({"file": scratch.path("main.rs"), "line": line});
        json!({"function": function, "source": source, "is_own": true})
    };
    let library = |function| json!({"function": function, "source": null, "is_own": false});
    #[rustfmt::skip]
    let frames = [
        (None, own("main", 2)), (Some(0), own("load", 6)), (Some(1), library("read")),
        (None, own("main", 3)), (Some(3), own("prepare", 7)), (Some(4), library(ODD_NAMES[1])),
        (None, own("main", 4)), (Some(6), own("step", 8)), (Some(6), library("MPI_Allreduce")),
        (None, library("<scheduling>")),
    ];
    let stacks = (frames.iter().enumerate())
        .map(|(frame, (caller, _))| json!({"caller": caller, "frame": frame}));
    let slices = 24 + serial;
    let cells = (0..slices).flat_map(|slice| {
        let parts: &[_] = match slice {
            ..8 => &[(2, "io", 1.0)],
            _ if slice < 8 + serial => &[(5, "serial", 1.0)],
            _ => &[(7, "parallel", 0.45), (8, "mpi", 0.3), (9, "idle", 0.25)],
        };
        let cell = move |&(stack, class, share)| json!([slice, stack, class, share * 0.25]);
        parts.iter().map(cell)
    });
    let activity = json!({
        "program": {"file": scratch.path("solver"), "build_id": [], "modified": BUILT},
        "ranks": 2, "hosts": ["a"], "cores": 8, "ticks": slices * 25, "slice_seconds": 0.125,
        "stacks": stacks.collect::<Vec<_>>(),
        "frames": frames.iter().map(|(_, frame)| frame).collect::<Vec<_>>(),
        "cells": cells.collect::<Vec<_>>(),
    });
    let (serial, elapsed) = (f64::from(serial) / 8.0, f64::from(slices) / 8.0);
    let mut planted = Planted::new(&["time", "wall (inc)", "samples"]);
    // The ranks differ by ten samples, as chance would have it.
    for (rank, load) in [(0, 0.95), (1, 1.05)] {
        planted = planted
            .row(rank, &["main"], &[0.0, elapsed, 0.0])
            .row(rank, &["main", "load"], &[load, load, 100.0])
            .row(rank, &["main", "prepare"], &[serial, serial, 700.0])
            .row(rank, &["main", "step"], &[3.6, 1.4, 360.0])
            .row(rank, &["main", "MPI_Allreduce"], &[0.6, 0.6, 60.0]);
    }
    let planted = planted.with("threads", 4).with("elapsed", elapsed);
    (planted.with("overhead.region", 1e-3))
        .with_details(json!({"activity": activity}))
        .save(scratch, name);
}

/// `a.json` lasts 10 s, and `b.json` 5 s.
fn planted() -> Scratch {
    let scratch = Scratch::default();
    write_dated(&scratch, "main.rs", SOURCE, BUILT - 60);
    write_dated(&scratch, "solver", "", BUILT);
    save_run(&scratch, "a.json", 56);
    save_run(&scratch, "b.json", 16);
    scratch
}

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    let is_near = found
        .as_f64()
        .is_some_and(|it| (it - expected).abs() < 1e-4);
    assert!(is_near, "{found} is not {expected}");
}

fn column(rows: &Value, field: &str) -> Value {
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| row[field].clone()).collect()
}

#[test]
fn activity_finds_the_shares_the_phases_and_the_bound() {
    let scratch = planted();
    let report = cali_json(&scratch, "activity a.json");
    let kinds = ["serial", "parallel", "mpi", "io", "idle"];
    for (kind, seconds) in kinds.into_iter().zip([7.0, 0.9, 0.6, 1.0, 0.5]) {
        assert_near(&report["seconds"][kind], seconds);
        assert_near(&report["shares"][kind], seconds / 10.0);
    }
    // Of each rank's 1,000 rounds, 40% fall on a tick of the kernel that the other has too.
    let error = (0.7 * 0.3 * 1.4 / 2000_f64).sqrt();
    assert_near(&report["errors"]["serial"], error);
    assert_near(&report["margins"]["serial"], 0.0243);
    assert_near(&report["thread_gain"], 0.09);
    assert_eq!(column(&report["phases"], "to"), json!([1.0, 8.0, 10.0]));
    let functions = column(&report["phases"], "function");
    assert_eq!(functions, json!(["load", "prepare", "step"]));

    let screen = scratch.run(&mut cali("activity a.json")).stdout;
    assert!(screen.contains("at most the parallel share, 9.0% or 900 ms: a speed-up of 1.10"));
    let io = screen.lines().find(|line| line.starts_with("I/O")).unwrap();
    assert!(io.ends_with("  ███████"), "{screen}");
    let csv = scratch.run(&mut cali("activity a.json --format csv"));
    assert!(csv.stdout.contains("\nseconds.io,1.0\n"));

    let start = cali_json(&scratch, "activity a.json --from 500ms --to 20%");
    assert_near(&start["shares"]["io"], 1.0 / 3.0);
    // Worth 214 rounds of samples, and two more on each side.
    let error = (73.4 * 144.9 / 218.3_f64.powi(3)).sqrt();
    assert_near(&start["errors"]["io"], error);
    let late = scratch.fail(&mut cali("activity a.json --from 11s"));
    assert!(late.stderr.contains("which lasts 10.0 s"));
}

#[test]
fn lines_are_ranked_split_and_added() {
    let scratch = planted();
    let lines = cali_json(&scratch, "lines a.json -n 5");
    assert_eq!(column(&lines, "line"), json!([7, 6, 8, 4, null]));
    assert_eq!(lines[0]["text"], "fn prepare() { weights = cos(x) }");
    assert_eq!(lines[0]["stale"], false);
    assert_near(&lines[0]["serial"], 7.0);
    assert_near(&lines[3]["mpi"], 0.6);
    assert_near(&lines[3]["inclusive"], 1.5);

    let late = cali_json(&scratch, "lines a.json --from 8s --metric inclusive");
    assert_eq!(late[0]["line"], 4);
    assert_near(&late[0]["share"], 0.75);
    assert_near(&late[0]["parallel"], 0.9);
    let functions = cali_json(&scratch, "lines a.json --by function -m inclusive");
    assert_eq!(functions[0]["name"], "main");
    assert_near(&functions[0]["share"], 0.95);

    // Line 4 calls line 8, so their inclusive times overlap.
    let chosen = cali_json(&scratch, "lines a.json --at main.rs:4 --at main.rs:7-8");
    assert_eq!(column(&chosen, "line"), json!([7, 8, 4, null]));
    assert_near(&chosen[3]["share"], 0.85);
    assert_near(&chosen[3]["inclusive"], 8.5);
    let misspelt = scratch.fail(&mut cali("lines a.json --at ain.rs"));
    assert!(misspelt.stderr.contains("choose from main.rs"));
}

#[test]
fn source_that_may_have_moved_on_is_marked() {
    let scratch = planted();
    let fresh = scratch.run(&mut cali("lines a.json"));
    assert!(fresh.stdout.contains("main.rs:7  fn prepare()") && fresh.stderr.is_empty());

    write_dated(&scratch, "main.rs", SOURCE, BUILT + 60);
    let edited = scratch.run(&mut cali("lines a.json"));
    assert!(edited.stdout.contains("main.rs:7  ? fn prepare()"));
    assert!(edited.stderr.contains("saved after the program was built"));

    write_dated(&scratch, "main.rs", SOURCE, BUILT - 60);
    write_dated(&scratch, "solver", "", BUILT + 60);
    let rebuilt = scratch.run(&mut cali("lines a.json"));
    assert!(rebuilt.stderr.contains("solver was rebuilt after the run"));
    assert_eq!(cali_json(&scratch, "lines a.json")[0]["stale"], true);

    // A program that is not here was not rebuilt.
    fs::remove_file(scratch.path("solver")).unwrap();
    fs::create_dir(scratch.path("moved")).unwrap();
    fs::rename(scratch.path("main.rs"), scratch.path("moved/main.rs")).unwrap();
    let lost = scratch.run(&mut cali("lines a.json"));
    assert!(lost.stdout.contains("main.rs:7  in prepare") && lost.stderr.contains("--source-dir"));
    let found = scratch.run(&mut cali("lines a.json --source-dir moved"));
    assert_eq!((found.stdout, found.stderr), (fresh.stdout, fresh.stderr));
}

#[test]
fn two_runs_are_compared_by_activity_and_function() {
    let scratch = planted();
    let serial = &cali_json(&scratch, "diff a.json b.json --by activity")[0];
    assert_eq!(serial["name"], "serial");
    for (field, value) in [("value", -5.0), ("share_a", 0.7), ("share_b", 0.4)] {
        assert_near(&serial[field], value);
    }
    let functions = cali_json(&scratch, "diff a.json b.json --by function --abs");
    assert_eq!(functions[0]["name"], ODD_NAMES[1]);
    assert_near(&functions[0]["b"], 2.0);
    let regions = cali_json(&scratch, "diff b.json a.json");
    assert_eq!(regions[0]["path"], "main/prepare");
    let screen = scratch.run(&mut cali("diff a.json b.json")).stdout;
    assert!(screen.contains("by activity") && screen.contains("by function"));
}

#[test]
fn a_difference_within_the_margin_of_sampling_is_no_change() {
    let scratch = Scratch::default();
    for (name, rare, step) in [("a", 1.0, 400.0), ("b", 3.0, 400.0), ("c", 3.0, 800.0)] {
        Planted::new(&["time", "samples"])
            .row(0, &["main"], &[2.0, 100.0])
            .row(0, &["main", "rare"], &[0.02 * rare, rare])
            .row(0, &["main", "step"], &[0.02 * step, step])
            .save(&scratch, &format!("{name}.json"));
    }
    let rare = &cali_json(&scratch, "diff a.json b.json")[0];
    assert_eq!(
        (&rare["name"], &rare["change"]),
        (&json!("rare"), &Value::Null)
    );
    assert!((0.1..0.2).contains(&rare["margin"].as_f64().unwrap()));
    let gate = |to| {
        cali(&format!(
            "diff a.json {to} --fail-above 5% --noise-floor 1ms"
        ))
    };
    let passed = scratch.run(&mut gate("b.json"));
    assert!(passed.stdout.contains("within ±") && !passed.stdout.contains("200.0%"));
    assert!(passed.stderr.contains("could explain 1 rise"), "{passed:?}");
    let failed = scratch.fail(&mut gate("c.json")).stderr;
    assert!(
        failed.contains("main/step grew") && !failed.contains("rare"),
        "{failed}"
    );

    // An eighth of a second more, in ten.
    save_run(&scratch, "d.json", 56);
    save_run(&scratch, "e.json", 57);
    for by in ["activity", "function", "region"] {
        let first = &cali_json(&scratch, &format!("diff d.json e.json --by {by}"))[0];
        assert_near(&first["value"], 0.125);
        assert_eq!(first["change"], Value::Null, "{by}");
    }
}

#[test]
fn an_uneven_library_call_is_named_with_its_callers() {
    let scratch = planted();
    let sampled: Value = serde_json::from_str(&scratch.read("a.json")).unwrap();
    let details = &sampled["column_metadata"][4]["caliper-rs.details"];
    Planted::times(&[("main/push/work/cos", &[1.0, 9.0])])
        .with_details(details.clone())
        .save(&scratch, "uneven.json");
    let summary = scratch.run(&mut cali("summary uneven.json")).stdout;
    let finding = "cos (in main/push/work): rank 1 has 1.80 times";
    assert!(summary.contains(finding), "{summary}");
}

#[test]
fn other_commands_say_nothing_false() {
    let scratch = planted();
    let summary = scratch.run(&mut cali("summary a.json")).stdout;
    for fact in [
        "Serial code: 70.0%",
        "70.0% main.rs:7 in prepare",
        "I/O 10.0%",
    ] {
        assert!(summary.contains(fact), "{summary}");
    }
    assert!(!summary.contains("Imbalance"), "{summary}");
    for command in ["summary", "tree", "top", "imbalance", "diff b.json"] {
        let screen = scratch.run(cali(command).arg("a.json")).stdout;
        assert!(!screen.to_lowercase().contains("visit"), "{screen}");
    }
    assert_eq!(cali_json(&scratch, "top a.json")[0]["estimated"], true);
    scratch.run(&mut cali("convert a.json -o a.cali"));
    assert_near(&cali_json(&scratch, "activity a.cali")["thread_gain"], 0.09);
    scratch.run(&mut cali("convert a.json --rank 1 -o one.json"));
    let one = scratch.fail(&mut cali("activity one.json"));
    assert!(one.stderr.contains("name the file that the run wrote"));
    assert_eq!(cali_json(&scratch, "top a.json -r 1")[0]["estimated"], true);
    let waits = scratch.fail(&mut cali("waits a.json"));
    assert!(waits.stderr.contains("is not a trace"), "{waits:?}");

    Planted::times(&[("main", &[1.0])]).save(&scratch, "plain.json");
    for command in ["activity", "lines", "diff --by function a.json"] {
        let run = scratch.fail(cali(command).arg("plain.json"));
        assert!(run.stderr.contains("cali record --sample"), "{run:?}");
    }
}

#[test]
fn a_report_holds_whole_source_files_only_by_request() {
    let scratch = planted();
    let excerpts = scratch.run(&mut cali("report a.json -o -")).stdout;
    assert!(excerpts.contains("weights = cos") && excerpts.contains("The second line after"));
    assert!(!excerpts.contains("TRADE_SECRET"));
    let whole = scratch.run(&mut cali("report a.json --whole-source -o -"));
    assert!(whole.stdout.contains("TRADE_SECRET"));
}

#[test]
fn the_activity_page_works_in_browsers() {
    let scratch = planted();
    scratch.run(&mut cali("report a.json"));
    scratch.run(&mut cali("report a.json b.json -o both.html --no-source"));
    assert!(!scratch.read("both.html").contains("weights = cos"));
    let few = scratch
        .read("a.json")
        .replace("\"ticks\":2000", "\"ticks\":8");
    fs::write(scratch.path("few.json"), few).unwrap();
    scratch.run(&mut cali("report few.json -o few.html"));
    write_dated(&scratch, "solver", "", BUILT + 60);
    scratch.run(&mut cali("report a.json -o rebuilt.html"));
    write_dated(&scratch, "solver", "", BUILT);
    browse(&scratch, "sampled.test.js");
}
