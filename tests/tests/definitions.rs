//! What is defined once must be the same in the library's reports, in `cali`, in the viewer and in
//! a program that reads a profile.

use caliper_analysis::Run;
use caliper_data::unit::Unit;
use caliper_tests::{Planted, Scratch, cali, cali_json, program, repository};
use serde_json::json;

const COLUMNS: [&str; 6] = [
    "time",
    "cpu time",
    "peak memory (inc)",
    "time steps",
    "visit min (inc)",
    "visit mean (inc)",
];

/// `fill` runs on two paths.
fn two_callers() -> Scratch {
    let scratch = Scratch::default();
    Planted::new(&COLUMNS)
        .row(0, &["a"], &[1.0, 1.0, 3e6, 0.0, 3.0, 3.0])
        .row(0, &["a", "fill"], &[2.0, 0.25, 3e6, 40.0, 0.5, 1.0])
        .row(0, &["b"], &[1.0, 1.0, 5e6, 0.0, 5.0, 5.0])
        .row(0, &["b", "fill"], &[4.0, 0.5, 4e6, 60.0, 0.125, 2.0])
        .save(&scratch, "run.json");
    scratch
}

#[test]
fn a_name_on_several_paths_has_each_column_in_its_unit_and_by_its_merge() {
    let scratch = two_callers();
    let flat = |metric| {
        let mut top = cali("top run.json --flat --metric");
        scratch.attempt(top.arg(metric))
    };
    for (metric, expected) in COLUMNS
        .iter()
        .zip(["6.00 s", "750 ms", "4.00 MB", "100 ", "125 ms"])
    {
        let table = flat(metric).stdout;
        let row = table.lines().find(|line| line.contains("fill")).unwrap();
        assert!(row.trim_start().starts_with(expected), "{metric}: {row}");
        assert!(!row.contains("100 s"), "{row}");
    }
    assert!(flat(&COLUMNS[5]).stderr.contains("leave out --flat"));
}

#[test]
fn a_program_gets_the_figures_that_cali_prints() {
    let scratch = Scratch::default();
    Planted::times(&[("main/io", &[3.0, 3.0]), ("main/solve", &[1.0, 4.0])])
        .save(&scratch, "a.json");
    Planted::times(&[("main/io", &[3.0, 3.0]), ("main/log", &[2.0, 0.0])]).save(&scratch, "b.json");
    let [a, b] = ["a.json", "b.json"].map(|name| Run::open(scratch.path(name)).unwrap());

    let top = &a.top("time").unwrap()[0];
    assert_eq!((top.name(), top.path(), top.mean()), ("io", "main/io", 3.0));
    assert_eq!(cali_json(&scratch, "top a.json")[0]["path"], top.path());
    let worst = &a.imbalance("time").unwrap()[0];
    assert_eq!(
        (worst.name(), worst.min(), worst.max(), worst.max_rank()),
        ("solve", 1.0, 4.0, 1)
    );
    let changes = a.diff(&b, "time").unwrap();
    let (added, removed) = (&changes[0], changes.last().unwrap());
    assert_eq!(
        (added.path(), added.before(), added.after()),
        ("main/log", None, Some(1.0))
    );
    assert_eq!((removed.name(), removed.difference()), ("solve", -2.5));

    assert!(a.notes().is_empty());
    assert!(
        a.top("speed")
            .unwrap_err()
            .to_string()
            .contains("choose from")
    );
    let missing = Run::open(scratch.path("c.json")).err().unwrap();
    assert!(missing.to_string().contains("c.json"), "{missing}");
}

/// The only test here that records, since a process has one recorder.
#[test]
fn a_regions_name_makes_it_no_mpi_call_and_cannot_reorder_a_line() {
    let scratch = Scratch::default();
    let config = caliper::Config::new()
        .with("hatchet-region-profile")
        .unwrap();
    let config = config.with_option("output", scratch.path("run.json").display());
    let session = caliper::Session::start(config.unwrap()).unwrap();
    for name in ["MPI_setup", "MPI_Init_tables", "a\u{202e}b"] {
        let _region = caliper::enter(name);
    }
    let report = session.finish().unwrap().to_string();
    assert!(
        report.contains(r"a\u{202e}b") && !report.contains('\u{202e}'),
        "{report}"
    );

    for copy in ["copy.json", "copy.cali", "copy.csv"] {
        scratch.run(cali("convert run.json -o").arg(copy));
        let seconds = &cali_json(&scratch, &format!("summary {copy}"))["seconds"];
        assert_eq!([&seconds["mpi"], &seconds["startup"]], [0.0, 0.0], "{copy}");
    }
    // Folded stacks belong to other tools, so there the name is all that tells.
    std::fs::write(scratch.path("other.folded"), "main;MPI_Send 2000000\n").unwrap();
    assert_eq!(
        cali_json(&scratch, "summary other.folded")["seconds"]["mpi"],
        2.0
    );
}

#[test]
fn the_viewer_rounds_as_the_terminal_does() {
    let mut cases = Vec::new();
    let halves = (1..200).map(|sixteenths| f64::from(sixteenths) / 16.0);
    let near_edges = [
        0.004, 0.99949, 0.99951, 1.005, 9.9949, 9.9951, 99.949, 99.951, 123.456,
    ];
    let scaled = (-12..14).flat_map(|power| near_edges.map(|digits| digits * 10_f64.powi(power)));
    for size in halves.chain(scaled).chain([0.0]) {
        for unit in [
            Unit::Seconds,
            Unit::Bytes,
            Unit::Count,
            Unit::Share,
            Unit::Factor,
        ] {
            let values = [size, 0.0 - size];
            cases.extend(values.map(|value| json!([value, unit, unit.show(value)])));
        }
    }
    let scratch = Scratch::default();
    std::fs::write(scratch.path("cases.json"), json!(cases).to_string()).unwrap();
    scratch.run(program("node").arg(repository("tests/browser/format.test.js")));
}
