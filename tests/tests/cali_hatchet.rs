//! `top`, `imbalance` and `diff` against real Hatchet's answers to the same problems.

use caliper_tests::{Scratch, binary, cali_json, mpirun, python, repository};
use serde_json::Value;

/// Compares every row, and the order. The files are in `scratch`.
fn assert_equal_answers(scratch: &Scratch, [single, few, many]: [&str; 3]) {
    let script = repository("tests/python/three_problems.py");
    let run = scratch.run(python("hatchet").arg(script).args([single, few, many]));
    let hatchet: Value = serde_json::from_str(&run.stdout).unwrap();
    let problems = [
        ("top", single),
        ("imbalance", many),
        ("diff", &format!("{few} {many}")),
    ];
    for (problem, files) in problems {
        let ours = cali_json(scratch, &format!("{problem} {files} -n 0"));
        let (ours, theirs) = (
            ours.as_array().unwrap(),
            hatchet[problem].as_array().unwrap(),
        );
        assert!(
            ours.len() > 10 && ours.len() == theirs.len(),
            "{problem}: {ours:?} {theirs:?}"
        );
        let value = |row: &Value| row["value"].as_f64().unwrap();
        for (row, at_same_place) in ours.iter().zip(theirs) {
            let of_same_path = theirs
                .iter()
                .find(|other| other["path"] == row["path"])
                .unwrap();
            for other in [at_same_place, of_same_path] {
                assert!(
                    (value(row) - value(other)).abs() < 1e-9,
                    "{problem}: {row} {other}"
                );
            }
            if problem == "imbalance" {
                assert_equal_ranks(scratch, many, row, of_same_path);
            }
        }
    }
}

/// Hatchet leaves the order of ranks with equal times to chance.
fn assert_equal_ranks(scratch: &Scratch, file: &str, ours: &Value, theirs: &Value) {
    let time_on = |rank: &Value| {
        let rows = cali_json(scratch, &format!("top {file} --rank {rank} -n 0"));
        let mut rows = rows.as_array().unwrap().iter();
        rows.find(|row| row["path"] == ours["path"]).unwrap()["value"].clone()
    };
    let [our_ranks, their_ranks] = [ours, theirs].map(|row| row["ranks"].as_array().unwrap());
    assert_eq!(our_ranks.len(), their_ranks.len());
    for (a, b) in our_ranks.iter().zip(their_ranks) {
        assert!(a == b || time_on(a) == time_on(b), "{ours} {theirs}");
    }
}

#[test]
fn on_calipers_files() {
    let scratch = Scratch::default();
    let files = [
        "scaling-1ranks.json",
        "scaling-8ranks.json",
        "scaling-64ranks.json",
    ];
    for file in files {
        std::fs::copy(
            repository("tests/data/caliper").join(file),
            scratch.path(file),
        )
        .unwrap();
    }
    assert_equal_answers(&scratch, files);
}

#[test]
fn on_our_lulesh() {
    let scratch = Scratch::default();
    let files = [1, 8, 27].map(|ranks| {
        scratch.run(
            mpirun(ranks)
                .arg(binary("lulesh"))
                .args(["-s", "3", "-i", "2"]),
        );
        format!("lulesh-{ranks}ranks.json")
    });
    assert_equal_answers(&scratch, files.each_ref().map(String::as_str));
}
