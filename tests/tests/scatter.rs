//! The `scatter` program, as its users run it.

use std::collections::BTreeMap;
use std::process::Command;

use caliper_tests::{Run, Scratch, binary, program, python, repository};
use serde_json::Value;

const MODES: [&str; 2] = ["rows", "segments"];

/// Flags are split at spaces, so expressions are written without any.
fn scatter(flags: &str) -> Command {
    let mut command = program(binary("scatter"));
    command.args(flags.split_whitespace().map(|word| word.trim_matches('\'')));
    command
}

fn checksum(run: &Run) -> f64 {
    let label = "Sum of scattered field |amplitudes|^2: ";
    let sum = run.stdout.lines().find_map(|line| line.strip_prefix(label));
    sum.unwrap_or_else(|| panic!("{run:#?}")).parse().unwrap()
}

struct Profile(Value);

impl Profile {
    fn read(scratch: &Scratch, threads: usize) -> Self {
        let text = scratch.read(&format!("scatter-{threads}threads.json"));
        Self(serde_json::from_str(&text).unwrap())
    }

    fn path(&self, node: &Value) -> String {
        let node = &self.0["nodes"][node.as_u64().unwrap() as usize];
        let name = node["label"].as_str().unwrap();
        match node.get("parent") {
            Some(parent) => format!("{}/{name}", self.path(parent)),
            None => name.to_owned(),
        }
    }

    /// The column's value for each path.
    fn column(&self, name: &str) -> BTreeMap<String, f64> {
        let columns = self.0["columns"].as_array().unwrap();
        let index = |name: &str| columns.iter().position(|column| column == name).unwrap();
        let rows = self.0["data"].as_array().unwrap().iter();
        rows.map(|row| {
            (
                self.path(&row[index("path")]),
                row[index(name)].as_f64().unwrap(),
            )
        })
        .collect()
    }
}

#[test]
fn both_modes_match_every_reference_row() {
    let table = include_str!("../../scatter-rs/reference.csv");
    let rows: Vec<Vec<&str>> = table
        .lines()
        .skip(1)
        .map(|line| line.split(',').collect())
        .collect();
    assert_eq!(rows.len(), 6);
    for row in rows {
        let (expected, inside): (f64, f64) = (row[1].parse().unwrap(), row[2].parse().unwrap());
        for mode in MODES {
            let scratch = Scratch::default();
            let flags = format!("{} -checksum --threads 2 --parallel {mode}", row[0]);
            let run = scratch.run(&mut scatter(&flags));
            assert!(
                (checksum(&run) / expected - 1.0).abs() < 1e-9,
                "{flags}: {run:#?}"
            );
            assert!(!run.stderr.contains("warning"), "{flags}: {run:#?}");
            let counted = Profile::read(&scratch, 2).column("points_inside");
            assert_eq!(counted["main/solve"], inside, "{flags}");
        }
    }
}

#[test]
fn rows_give_the_same_bits_on_any_number_of_threads_with_or_without_avx512() {
    let sums = ["1", "2", "8 --no-avx512"].map(|threads| {
        let flags = format!("-nx 40 -ny=30 -nc 36 -checksum --threads {threads}");
        checksum(&Scratch::default().run(&mut scatter(&flags)))
    });
    assert_eq!(sums, [sums[0]; 3]);
}

#[test]
fn the_tree_has_the_same_paths_at_1_2_and_8_threads() {
    for mode in MODES {
        let expected = [
            "main",
            "main/solve",
            "main/solve/inside_test",
            "main/solve/sum_segments",
        ];
        for threads in [1, 2, 8] {
            let scratch = Scratch::default();
            let flags = format!("-nx 32 -ny 16 -nc 64 --threads {threads} --parallel {mode}");
            let run = scratch.run(&mut scatter(&flags));
            assert!(run.stderr.contains("sum_segments"), "no report: {run:#?}");

            let profile = Profile::read(&scratch, threads);
            assert_eq!(profile.0["threads"], threads);
            assert_eq!(profile.0["parallel"], mode);
            let visits = profile.column("count");
            assert_eq!(visits.keys().collect::<Vec<_>>(), expected, "{flags}");
            // Once a row, against once for each point outside the obstacle.
            let sums = if mode == "rows" { 17 } else { 33 * 17 - 44 };
            assert_eq!(visits["main/solve/sum_segments"], f64::from(sums));
            // Threads that meet at every point wait for each other there.
            let waited = profile.column("wait")["main/solve/sum_segments"];
            assert_eq!(waited > 0.0, mode == "segments", "{flags}");
        }
    }
}

#[test]
fn with_recording_off_only_the_checksum_appears() {
    let scratch = Scratch::default();
    let run = scratch.run(scatter("-nx 8 -ny 8 -checksum").env("CALI_CONFIG", "off"));
    assert!(checksum(&run) > 0.0);
    assert_eq!((run.stdout.lines().count(), run.stderr.as_str()), (1, ""));
    assert_eq!(scratch.files(), [""; 0]);
}

#[test]
fn vtk_and_pillow_read_the_field_that_scipy_computes() {
    let scratch = Scratch::default();
    scratch.run(&mut scatter(
        "-lambda 1 -nx 60 -ny 44 -nc 36 -xc 2*cos(2*pi*t) -yc sin(2*pi*t) -save --png wave.png",
    ));
    let check = scratch.run(python("checks").arg(repository("tests/python/scatter_output.py")));
    assert_eq!(
        (check.stdout.trim(), check.stderr.as_str()),
        ("checked", "")
    );
}

#[test]
fn expressions_follow_pythons_precedence() {
    let sum = |x: &str| {
        let flags = format!("-nx 16 -ny 16 -checksum -xc {x}");
        checksum(&Scratch::default().run(&mut scatter(&flags)))
    };
    assert_eq!(
        sum("-2**2*-numpy.cos(2*pi*t)/2**1**3"),
        sum("2*cos(2*pi*t)")
    );
}

#[test]
fn help_shows_the_one_dash_flags_and_writes_no_profile() {
    let scratch = Scratch::default();
    let help = scratch.run(&mut scatter("-h")).stdout;
    for flag in [
        "-lambda",
        "-nx",
        "-ny",
        "-nc",
        "-xc",
        "-yc",
        "-checksum",
        "-save",
        "--png",
    ] {
        assert!(help.contains(&format!(" {flag} ")), "{flag}: {help}");
    }
    assert_eq!(scratch.files(), [""; 0]);
}

#[test]
fn bad_input_is_explained_and_writes_nothing() {
    for (flags, message) in [
        (
            "-nx 0",
            "'-nx <N>': expected a whole number from 1 to 10000",
        ),
        ("-ny -3", "'-ny <N>': expected a whole number"),
        ("-nx 1.5", "expected a whole number"),
        ("-nx 99999999999999999999", "from 1 to 10000"),
        ("-nc 2", "from 3 to"),
        ("-nx", "a value is required for '-nx <N>'"),
        ("-lambda 0", "expected a number from"),
        ("-lambda -1e-3", "expected a number from"),
        ("-lambda nan", "expected a number from"),
        ("-lambda 1e-9", "raise -lambda"),
        ("-lamda 1", "a similar argument exists: '-lambda'"),
        ("--threads 0", "from 1 to 1024"),
        ("--parallel columns", "rows, segments"),
        ("-xc cos(t", "write a Python expression of t"),
        ("-yc t^2", "write **"),
        ("-yc sin(s)", "unknown name 's'"),
        ("-xc 1/(t-0.5)", "-xc is inf at t = 0.5"),
        ("-yc sqrt(t-1)", "-yc is NaN at t = 0"),
        ("--png missing/wave.png", "create the folder missing"),
    ] {
        let scratch = Scratch::default();
        let run = scratch.fail(&mut scatter(flags));
        assert!(run.stderr.contains(message), "{flags}: {run:#?}");
        assert_eq!(scratch.files(), [""; 0], "{flags}");
    }
}

#[test]
fn a_doubtful_contour_gets_a_warning_and_a_finite_result() {
    for (flags, message) in [
        ("-yc -sin(2*pi*t)", "clockwise"),
        ("-xc t -yc t**2", "not closed"),
        ("-xc 0 -yc 0", "single point"),
    ] {
        let run = Scratch::default().run(&mut scatter(&format!("-nx 8 -ny 7 -checksum {flags}")));
        assert!(run.stderr.contains(message), "{flags}: {run:#?}");
        assert!(checksum(&run).is_finite(), "{flags}: {run:#?}");
    }
}

#[test]
fn a_frame_that_cannot_be_written_is_named() {
    let scratch = Scratch::default();
    std::fs::create_dir(scratch.path("scatter_7.vtk")).unwrap();
    let run = scratch.fail(&mut scatter("-nx 8 -ny 8 -save"));
    assert!(
        run.stderr.contains("cannot write scatter_7.vtk"),
        "{run:#?}"
    );
}
