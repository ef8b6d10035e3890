//! What `cali` reads and writes: folders, formats, odd names and bad input.

mod foreign;
mod inputs;
mod repeats;

use std::fs;
use std::process::Stdio;

use caliper_tests::{ODD_NAMES, Planted, Scratch, cali, cali_json, program, repository};
use serde_json::json;

const ANALYSES: [&str; 5] = [
    "summary FILE",
    "tree FILE",
    "top FILE",
    "imbalance FILE",
    "diff FILE FILE",
];

fn snapshot(rank: usize, region: &str) -> Planted {
    Planted::new(&["time"])
        .row(rank, &["main", region], &[1.0 + rank as f64])
        .with("mpi.rank", rank)
        .with("mpi.world.size", 4)
}

#[test]
fn merge_names_the_missing_ranks_and_every_command_repeats_it() {
    let scratch = Scratch::default();
    snapshot(0, "io").save(&scratch, "run/rank-0.json");
    snapshot(3, "solve")
        .with("partial", true)
        .save(&scratch, "run/rank-3.json");
    fs::write(scratch.path("run/.cali-x1.tmp"), "{\"data\": [").unwrap();
    for _twice in 0..2 {
        scratch.run(&mut cali("merge run -o run/all.json"));
    }
    let worst = &cali_json(&scratch, "imbalance run/all.json")[0];
    assert_eq!(
        (&worst["path"], &worst["max"], &worst["ranks"]),
        (&json!("main/solve"), &json!(4.0), &json!([3, 0]))
    );
    for command in ANALYSES
        .iter()
        .chain(&["convert FILE --to folded", "report FILE"])
    {
        for file in ["run", "run/all.json"] {
            let run = scratch.run(&mut cali(&command.replace("FILE", file)));
            let text = run.stdout + &run.stderr;
            assert!(
                text.contains("partial profile") && text.contains("ranks 1-2"),
                "{command}: {text}"
            );
        }
    }
    let one = scratch.run(&mut cali("top run/rank-0.json")).stderr;
    assert!(one.contains("only rank 0 of 4"), "{one}");
}

#[test]
fn files_of_different_runs_are_not_merged() {
    let scratch = Scratch::default();
    snapshot(0, "io").save(&scratch, "a.json");
    snapshot(0, "io").save(&scratch, "b.json");
    snapshot(1, "io")
        .with("mpi.world.size", 8)
        .save(&scratch, "c.json");
    for (files, cause) in [
        ("a.json b.json", "both hold rank 0"),
        ("a.json c.json", "job of 4 ranks"),
    ] {
        let error = scratch
            .fail(&mut cali(&format!("merge {files} -o out.json")))
            .stderr;
        assert!(error.contains(cause), "{error}");
    }
    assert!(!scratch.path("out.json").exists());
}

#[test]
fn every_sample_of_caliper_works_in_every_command() {
    let scratch = Scratch::default();
    let samples: Vec<_> = fs::read_dir(repository("tests/data/caliper"))
        .unwrap()
        .collect();
    assert!(samples.len() > 5);
    for sample in samples {
        let sample = sample.unwrap().path();
        fs::copy(&sample, scratch.path("sample")).unwrap();
        for command in ANALYSES.iter().chain(&["report FILE -o -"]) {
            let mut call = cali(&command.replace("FILE", "sample"));
            if sample.ends_with("spot-4ranks.cali") && command.starts_with("imbalance") {
                assert!(
                    scratch
                        .fail(&mut call)
                        .stderr
                        .contains("summary over ranks")
                );
                continue;
            }
            let run = scratch.run(&mut call);
            assert!(run.stdout.contains("kernel"), "{command}: {run:?}");
        }
    }
}

#[test]
fn conversions_keep_the_figures() {
    let scratch = Scratch::default();
    fs::copy(
        repository("tests/data/caliper/scaling-8ranks.json"),
        scratch.path("run.json"),
    )
    .unwrap();
    let rows = |file: &str| cali_json(&scratch, &format!("top {file} -n 0"));
    for file in [
        "copy.json",
        "copy.cali",
        "copy.csv",
        "copy.json.gz",
        "copy.cali.gz",
    ] {
        scratch.run(&mut cali(&format!("convert run.json -o {file}")));
        assert_eq!(rows(file), rows("run.json"), "{file}");
    }
    scratch.run(program("gzip").args(["--keep", "run.json"]));
    let packed = fs::File::open(scratch.path("run.json.gz")).unwrap();
    let piped = scratch.run(cali("top - -n 1").stdin(packed)).stdout;
    assert!(piped.contains("MPI_Comm_dup"), "{piped}");

    Planted::times(&[("main", &[0.5, 0.25]), ("main/a b", &[0.25, 0.0])])
        .save(&scratch, "small.json");
    scratch.run(&mut cali("convert small.json -o small.folded"));
    assert_eq!(
        scratch.read("small.folded"),
        "main 375000\nmain;a b 125000\n"
    );
    assert_eq!(cali_json(&scratch, "tree small.folded")[0]["value"], 0.5);
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let scratch = Scratch::default();
    let files = [
        (
            "a.csv",
            "\u{feff}rank,path,time\r\n0,main,1\r\n\r\n0,main/io, 2\r\n,,\r\n",
        ),
        (
            "a.folded",
            "\u{feff}main 1000000\r\n\r\nmain;io 2000000\r\n",
        ),
    ];
    for (name, text) in files {
        fs::write(scratch.path(name), text).unwrap();
        let root = &cali_json(&scratch, &format!("tree {name}"))[0];
        assert_eq!(
            (&root["name"], &root["value"]),
            (&json!("main"), &json!(3.0))
        );
    }
}

#[test]
fn odd_names_stay_text() {
    let scratch = Scratch::default();
    Planted::odd_names().save(&scratch, "odd.json");
    Planted::odd_names()
        .with("threads", 2)
        .save(&scratch, "more.json");
    let formats = ["table", "csv", "json"];
    let analyses = ANALYSES.iter().chain(&["scaling FILE more.json"]);
    let analyses =
        analyses.flat_map(|command| formats.map(|format| format!("{command} --format {format}")));
    let conversions = ["folded", "csv", "dot"].map(|format| format!("convert FILE --to {format}"));
    for command in analyses.chain(conversions) {
        let text = scratch
            .run(&mut cali(&command.replace("FILE", "odd.json")))
            .stdout;
        assert!(
            !text.contains(|character: char| character.is_control() && character != '\n'),
            "{command}"
        );
        assert!(
            !text.contains(",=cmd") && !text.contains("\n=cmd") || command.ends_with("folded"),
            "{command}"
        );
        assert!(
            !text.contains("two\nlines") || command.ends_with("csv"),
            "{command}"
        );
    }

    scratch.run(&mut cali("convert odd.json -o odd.csv"));
    for file in ["odd.json", "odd.csv"] {
        let top = cali_json(&scratch, &format!("top {file}"));
        let names: Vec<_> = top
            .as_array()
            .unwrap()
            .iter()
            .map(|row| &row["name"])
            .collect();
        assert_eq!(names, ODD_NAMES, "{file}");
    }
    let folded = scratch
        .run(&mut cali("convert odd.json --to folded"))
        .stdout;
    assert_eq!(
        (folded.lines().count(), folded.contains(';')),
        (ODD_NAMES.len(), false)
    );

    scratch.run(&mut cali("convert odd.json -o odd.dot"));
    let drawn = scratch
        .run(program("dot").args(["-Tjson", "odd.dot"]))
        .stdout;
    let drawn: serde_json::Value = serde_json::from_str(&drawn).unwrap();
    for index in [0, 2, 7] {
        let steps = drawn["objects"][index]["_ldraw_"].as_array().unwrap();
        assert!(
            steps.iter().any(|step| step["text"] == ODD_NAMES[index]),
            "{steps:?}"
        );
    }
}

#[test]
fn bad_input_gets_the_file_and_the_place() {
    let scratch = Scratch::default();
    let good = fs::read(repository("tests/data/caliper/scaling-8ranks.json")).unwrap();
    let split = |data: &str, nodes: &str| {
        let kinds = r#"[{"is_value": true}, {"is_value": false}]"#;
        format!(
            r#"{{"data": {data}, "columns": ["time", "path"], "column_metadata": {kinds}, "nodes": {nodes}}}"#
        )
    };
    let cycle = split(
        "[[1, 0]]",
        r#"[{"label": "a", "column": "path", "parent": 1}, {"label": "b", "column": "path", "parent": 0}]"#,
    );
    let index = split("[[1, 7]]", r#"[{"label": "a", "column": "path"}]"#);
    let deep = "f;".repeat(10_000) + "f 1";
    let cases: [(&str, &[u8], &str); 11] = [
        ("deep.folded", deep.as_bytes(), "10000 deep"),
        ("huge.csv", b"path,time\na,1e308\nb,1e308\n", "too large"),
        ("cut.json", &good[..900], "line"),
        ("empty.json", b"", "empty"),
        ("picture.json", b"\x89PNG\r\n", "neither"),
        ("cycle.json", cycle.as_bytes(), "node"),
        ("index.json", index.as_bytes(), "7"),
        ("cut.json.gz", b"\x1f\x8b\x08\x00", "gzip"),
        ("word.csv", b"path,time\nmain,1\nio,soon\n", "line 3"),
        ("twice.csv", b"path,time\nmain,1\nmain,2\n", "line 3"),
        ("bare.folded", b"main 1\nmain;io\n", "line 2"),
    ];
    for (name, bytes, place) in cases {
        fs::write(scratch.path(name), bytes).unwrap();
        let run = scratch.attempt(&mut cali(&format!("top {name}")));
        let cause = run.stderr.strip_prefix(&format!("cali: {name}: "));
        assert!(
            run.code == Some(2) && cause.is_some_and(|cause| cause.contains(place)),
            "{run:?}"
        );
    }
}

#[test]
fn a_wrong_request_lists_the_choices_and_loses_nothing() {
    let scratch = Scratch::default();
    Planted::times(&[("main", &[1.0, 2.0])]).save(&scratch, "run.json");
    let before = scratch.read("run.json");
    let cases = [
        ("top run.json --metric tme", "\"time (inc)\""),
        ("tree run.json --rank 2", "0-1"),
        ("convert run.json -o run.txt", "--to"),
        (
            "convert run.json -o run.folded --metric inclusive",
            "exclusive",
        ),
        ("report run.json -o ./run.json", "is an input"),
    ];
    for (command, advice) in cases {
        let error = scratch.fail(&mut cali(command)).stderr;
        assert!(error.contains(advice), "{command}: {error}");
    }
    assert_eq!(
        (scratch.files(), scratch.read("run.json")),
        (vec!["run.json".to_owned()], before)
    );
}

#[test]
fn a_closed_pipe_is_silent_and_keeps_the_verdict() {
    let scratch = Scratch::default();
    let ranks = [1.0; 2000];
    Planted::times(&[("main", &ranks)]).save(&scratch, "a.json");
    Planted::times(&[("main", &[2.0])]).save(&scratch, "b.json");
    let into_closed_pipe = |command: &str| {
        let (_, writer) = std::io::pipe().unwrap();
        scratch.attempt(cali(command).stdout(Stdio::from(writer)))
    };
    let conversions = ["json-split", "cali", "csv", "folded", "dot"]
        .map(|to| format!("convert a.json --to {to}"));
    let analyses = ANALYSES.map(|command| command.replace("FILE", "a.json"));
    for command in conversions
        .iter()
        .chain(&analyses)
        .chain(&["report a.json -o -".to_owned()])
    {
        let run = into_closed_pipe(command);
        assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""), "{command}");
    }
    assert_eq!(
        into_closed_pipe("diff a.json b.json --fail-above 5%").code,
        Some(1)
    );
}

#[test]
fn the_report_of_a_damaged_trace_gives_each_note_once() {
    let scratch = Scratch::default();
    let whole = std::fs::read(repository("tests/data/format-1/trace/rank-1.trace")).unwrap();
    std::fs::create_dir(scratch.path("cut")).unwrap();
    std::fs::write(
        scratch.path("cut/rank-1.trace"),
        &whole[..whole.len() - 300],
    )
    .unwrap();
    let told = scratch.run(&mut cali("report cut")).stderr;
    for note in ["cut short", "no data"] {
        assert_eq!(told.matches(note).count(), 1, "{told}");
    }
    // The page too has only the note that names the rank.
    assert_eq!(
        scratch
            .read("report.html")
            .matches("\"the file is cut short")
            .count(),
        0
    );
}

#[test]
fn csv_states_its_version_and_a_newer_one_is_refused() {
    let scratch = Scratch::default();
    let saved = repository("tests/data/format-1/profile.csv");
    let json = repository("tests/data/format-1/profile.json");
    let tree = |file| scratch.run(cali("tree --format csv").arg(file)).stdout;
    assert_eq!(tree(&saved), tree(&json));
    let written = scratch.run(cali("convert --to csv").arg(&json)).stdout;
    assert_eq!(written, std::fs::read_to_string(&saved).unwrap());
    std::fs::write(scratch.path("new.csv"), written.replace(",1\n", ",2\n")).unwrap();
    let refusal = scratch.fail(&mut cali("top new.csv")).stderr;
    assert!(
        refusal.contains("version 2") && refusal.contains("update cali"),
        "{refusal}"
    );
}
