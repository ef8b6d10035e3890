//! Reading network files, and the report of one.

use caliper_tests::{ODD_NAMES, Planted, Scratch, browse, cali, cali_json, repository};
use serde_json::{Value, json};

use crate::estimate::network;

/// With `run.json`, and with `network.json` as the first release wrote it.
fn folder() -> Scratch {
    let scratch = Scratch::default();
    Planted::new(&["time", "count"])
        .row(0, &["main", "MPI_Recv"], &[1.0, 1000.0])
        .save(&scratch, "run.json");
    let saved = repository("tests/data/format-1/network.json");
    std::fs::copy(saved, scratch.path("network.json")).unwrap();
    scratch
}

fn changed(pointer: &str, value: Value) -> String {
    let mut file = network();
    *file.pointer_mut(pointer).unwrap() = value;
    file.to_string()
}

#[test]
fn a_file_of_the_first_format_reads_however_it_was_saved() {
    let scratch = folder();
    let clean = scratch.read("network.json");
    let file: Value = serde_json::from_str(&clean).unwrap();
    let latency = file["series"][0]["pieces"][0]["latency"].as_f64().unwrap();
    let windows = format!("\u{feff}\r\n{}", clean.replace('\n', "\r\n\r\n"));
    let with_later_field = clean.replacen('{', "{\"later\": [1],", 1);
    for text in [clean, windows, with_later_field] {
        std::fs::write(scratch.path("saved"), text).unwrap();
        let summary = cali_json(&scratch, "summary run.json --network saved");
        assert_eq!(summary["network"]["latency"], 1000.0 * latency);
    }
}

#[test]
fn wrong_damaged_and_newer_files_are_refused_with_the_cause() {
    let scratch = folder();
    let whole = network().to_string();
    let cases = [
        (whole[..whole.len() / 2].to_owned(), "EOF while parsing"),
        (
            format!("a launcher's warning\n{whole}"),
            "other output in it",
        ),
        (changed("/format_version", json!(2)), "update cali"),
        (
            changed("/format_version", json!("1")),
            "no valid format_version",
        ),
        (changed("/ranks", json!(-1)), "line 1 column"),
        (changed("/series/0/pieces", json!([])), "are missing"),
        (
            changed("/series/0/pieces/1/from_bytes", json!(5)),
            "do not ascend",
        ),
        (
            changed("/series/1/pieces/0/latency", json!(-1)),
            "\"exchange\": a time is negative",
        ),
        (
            changed("/series/0/pieces/0/bandwidth", json!(0)),
            "not positive",
        ),
    ];
    for (text, cause) in cases {
        std::fs::write(scratch.path("bad.json"), text).unwrap();
        for command in ["summary run.json --network bad.json", "report bad.json"] {
            let run = scratch.fail(&mut cali(command));
            assert!(run.stderr.starts_with("cali: bad.json: "), "{run:?}");
            assert!(run.code == Some(2) && run.stderr.contains(cause), "{run:?}");
        }
    }
    std::fs::write(scratch.path("lone.json"), changed("/series", json!([]))).unwrap();
    for (command, cause) in [
        ("summary run.json --network lone.json", "at least 2 ranks"),
        ("summary run.json --network run.json", "not a network file"),
        ("top network.json", "a network file, not a profile"),
        ("report network.json lone.json", "second network file"),
        ("report network.json -o network.json", "an input too"),
    ] {
        let run = scratch.fail(&mut cali(command));
        assert!(run.stderr.contains(cause), "{run:?}");
    }
}

#[test]
fn the_plots_work_in_browsers() {
    let scratch = folder();
    let mut odd = network();
    odd["series"][0]["operation"] = json!(ODD_NAMES[0]);
    odd["notes"] = json!([ODD_NAMES[1]]);
    std::fs::write(scratch.path("odd.json"), odd.to_string()).unwrap();
    let file = std::fs::File::open(scratch.path("network.json")).unwrap();
    scratch.run(cali("report - -o alone.html").stdin(file));
    scratch.run(&mut cali("report odd.json run.json -o both.html"));
    browse(&scratch, "network.test.js");
}
