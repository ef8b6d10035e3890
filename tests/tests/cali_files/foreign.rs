//! The files of pprof, perf, speedscope and the Firefox Profiler. `scripts/check-viewers.py` opens
//! ours with those tools themselves.

use std::collections::BTreeMap;
use std::fs;

use caliper_tests::{ODD_NAMES, Planted, Scratch, cali, cali_json, program, repository};
use serde_json::{Value, json};

use crate::ANALYSES;

fn saved() -> Scratch {
    let scratch = Scratch::default();
    let folder = repository("tests/data/foreign/.");
    scratch.run(program("cp").arg("-r").arg(folder).arg("."));
    scratch
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn at<'a>(list: &'a Value, position: &Value) -> &'a Value {
    &list[position.as_u64().unwrap() as usize]
}

/// The values that are not 0, to nine places, by the `field` of their rows.
fn top(scratch: &Scratch, arguments: &str, field: &str) -> BTreeMap<String, f64> {
    let rows = cali_json(scratch, &format!("top {arguments} -n 0"));
    let pair = |row: &Value| {
        let value = (row["value"].as_f64().unwrap() * 1e9).round() / 1e9;
        (row[field].as_str().unwrap().to_owned(), value)
    };
    list(&rows)
        .iter()
        .map(pair)
        .filter(|it| it.1 != 0.0)
        .collect()
}

#[test]
fn saved_files_have_the_figures_that_their_own_tools_print() {
    let scratch = saved();
    scratch.run(program("sh").args(["-c", "gunzip < go-cpu.pprof > unpacked"]));
    for (arguments, name, expected) in [
        ("go-cpu.pprof", "main.spin", 0.28),
        ("unpacked -m inclusive", "main.heavy", 0.4),
        ("go-cpu.pprof -m samples", "main.spin", 28.0),
        ("go-heap.pprof", "main.keep", 9_701_573.0),
        ("go-heap.pprof -m inclusive", "main.main", 9_701_573.0),
        ("go-heap.pprof -m alloc_objects", "main.keep", 9.0),
        ("gperftools.pprof -m inclusive", "heavy", 0.08),
        ("pprof-rs.pb -m inclusive", "rswork::heavy", 0.15),
        ("two-events.perf", "spin", 0.14),
        ("two-events.perf -m inclusive", "[my worker 2]", 0.025),
    ] {
        let found = top(&scratch, &format!("{arguments} --flat"), "name");
        assert_eq!(found.get(name), Some(&expected), "{arguments}: {found:?}");
    }
    let mut faults = cali("top two-events.perf --format csv -m");
    let faults = scratch.run(faults.arg("page faults")).stdout;
    assert!(faults.contains("/main/touch,250.0,"), "{faults}");
    let heap = scratch.run(&mut cali("top go-heap.pprof -m alloc_space"));
    assert!(heap.stdout.contains("9.70 MB"), "{heap:?}");
}

#[test]
fn every_command_serves_them_and_conversion_keeps_their_units() {
    let scratch = saved();
    for file in ["go-cpu.pprof", "go-heap.pprof", "two-events.perf"] {
        for command in ANALYSES.iter().chain(&["report FILE"]) {
            scratch.run(&mut cali(&command.replace("FILE", file)));
        }
        let table = |file| {
            let text = scratch.run(&mut cali(&format!("top {file} -n 1"))).stdout;
            text.split_once(':').unwrap().1.to_owned()
        };
        for copy in ["copy.json", "copy.cali", "copy.pprof"] {
            scratch.run(&mut cali(&format!("convert {file} -o {copy}")));
            assert_eq!(table(copy), table(file), "{copy}");
        }
    }
    let heap = cali_json(&scratch, "summary go-heap.pprof");
    assert_eq!(
        (&heap["limit"], &heap["elapsed"]),
        (&json!("unknown"), &json!(0.0))
    );
    let mixed = scratch.fail(&mut cali("diff go-heap.pprof go-cpu.pprof"));
    assert!(mixed.stderr.contains("profiles of one kind"), "{mixed:?}");
}

#[test]
fn perf_text_reads_alike_however_it_was_saved() {
    let scratch = saved();
    let clean = scratch.read("two-events.perf");
    let expected = top(&scratch, "two-events.perf", "path");
    for text in [
        format!("\u{feff}\r\n{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\n\n"),
        clean.replace('\n', "\r"),
        clean.replace('\t', "        ").trim_end().to_owned(),
        clean.replace("/work)\n", "/work)\n  work.c:7\n"),
        format!("# ========\n# hostname : a\n#\nsh 1 0.0: PERF_RECORD_COMM: sh:1/1\n{clean}"),
    ] {
        fs::write(scratch.path("other"), &text).unwrap();
        assert_eq!(top(&scratch, "other", "path"), expected, "{text}");
    }
}

#[test]
fn cycles_become_time_and_one_program_needs_no_root() {
    let scratch = Scratch::default();
    let sample = |number: u32| {
        // The thread sleeps for a second after every fifth sample.
        let seconds = f64::from(number / 5) + f64::from(number) / 1e3;
        let (command, thread) = if number == 0 {
            ("sh", 6)
        } else {
            ("solver", 7)
        };
        let symbol = ["app::a::h0123456789abcdef", "_ZN4mesh6refineEi"][number as usize % 2];
        let core = ["cpu_core", "cpu_atom"][number as usize % 2];
        format!(
            "{command:>16} {thread:5} {seconds:12.6}:    2000000 {core}/cycles/P:  {:16x} {symbol}+0x1 (/x)\n",
            0x1000
        )
    };
    fs::write(scratch.path("run"), String::from_iter((0..20).map(sample))).unwrap();
    let expected = [
        ("[sh]/app::a", 0.001),
        ("app::a", 0.009),
        ("mesh::refine", 0.01),
    ];
    let expected = BTreeMap::from(expected.map(|(path, seconds)| (path.to_owned(), seconds)));
    assert_eq!(top(&scratch, "run", "path"), expected);
    let run = scratch.run(cali("top run -m").arg("cpu cycles"));
    assert!(
        run.stdout.contains("20000000") && run.stderr.contains("estimated"),
        "{run:?}"
    );
}

#[test]
fn what_cannot_be_read_says_why() {
    let scratch = saved();
    scratch.run(program("sh").args(["-c", "gunzip < go-cpu.pprof > unpacked"]));
    scratch.run(&mut cali("convert unpacked -o a.speedscope.json"));
    let pprof = fs::read(scratch.path("unpacked")).unwrap();
    let perf = scratch.read("two-events.perf");
    let warned = format!("Warning:\nProcessed 9 events\n{perf}");
    let cases: [(&[u8], &str); 7] = [
        (&pprof[..pprof.len() - 3], "damaged or cut short"),
        (b"\x0a\x04\x08\x01\x10\x02", "lacks its string 1"),
        (b"PERFILE2\x68\0\0\0", "perf script -i"),
        (b"\0\0\0\0\0\0\0\0\x03\0\0\0\0\0\0\0", "pprof -proto"),
        (b"# ========\n# hostname : a\n", "no samples"),
        (b"    work 26165  2483.788405: \n", "add ip,sym"),
        (
            &[perf.as_bytes(), warned.as_bytes()].concat(),
            "line 173: expected a sample",
        ),
    ];
    for (bytes, cause) in cases {
        fs::write(scratch.path("bad"), bytes).unwrap();
        let run = scratch.fail(&mut cali("top bad"));
        assert!(run.code == Some(2) && run.stderr.contains(cause), "{run:?}");
    }
    let run = scratch.fail(&mut cali("top a.speedscope.json"));
    assert!(run.stderr.contains("that it was made from"), "{run:?}");
    let run = scratch.fail(&mut cali("convert unpacked -o a.pprof -m inclusive"));
    assert!(run.stderr.contains("count callees twice"), "{run:?}");
}

#[test]
fn pprof_keeps_ranks_columns_names_and_notes() {
    let scratch = Scratch::default();
    let mut planted = Planted::new(&["time", "bytes sent", "cells"]).with("partial", true);
    for (rank, name) in ODD_NAMES.iter().enumerate() {
        let values = [0.25, 4096.0, 7.0].map(|value| value * rank as f64);
        planted = planted.row(rank, &["main", name], &values);
    }
    (planted.with_details(json!({"notes": ["a cap was hit"]}))).save(&scratch, "run.json");
    for copy in ["run.pprof", "run.pb.gz"] {
        scratch.run(&mut cali(&format!("convert run.json -o {copy}")));
        scratch.run(program("gzip").args(["--test", "-S", &copy[3..], copy]));
        for flags in [
            &["-m", "time"][..],
            &["-m", "bytes sent"],
            &["-m", "cells", "-r", "3"],
        ] {
            let rows = |file| {
                let run = scratch.run(cali("top --format json -n 1").arg(file).args(flags));
                assert!(run.stderr.contains("partial") && run.stderr.contains("a cap"));
                run.stdout
            };
            assert_eq!(rows(copy), rows("run.json"));
        }
        assert_eq!(
            top(&scratch, copy, "name"),
            top(&scratch, "run.json", "name")
        );
    }
}

#[test]
fn viewers_get_each_ranks_stacks_from_the_root() {
    let scratch = Scratch::default();
    let odd = ODD_NAMES.concat();
    Planted::new(&["time"])
        .row(0, &["main", "a", &odd], &[1.0])
        .row(1, &["main", "b", &odd], &[0.5])
        .row(1, &["main"], &[0.25])
        .save(&scratch, "run.json");
    let written = |name: &str| -> Value {
        scratch.run(&mut cali(&format!("convert run.json -o {name}")));
        serde_json::from_str(&scratch.read(name)).unwrap()
    };
    let stacks = json!([["main"], ["main", "b", odd]]);

    let file = written("run.speedscope.json");
    let [mean, _, second] = list(&file["profiles"]) else {
        panic!("{file}")
    };
    let name = |frame| at(&file["shared"]["frames"], frame)["name"].clone();
    let names = |stack| Value::from_iter(list(stack).iter().map(name));
    assert_eq!(
        Value::from_iter(list(&second["samples"]).iter().map(names)),
        stacks
    );
    assert_eq!(list(&file["shared"]["frames"]).len(), 4);
    assert_eq!(
        (&second["name"], &second["unit"]),
        (&json!("time, rank 1"), &json!("seconds"))
    );
    assert_eq!(second["weights"], json!([0.25, 0.5]));
    assert_eq!(mean["endValue"], json!(0.875));

    let file = written("run.firefox.json");
    let (shared, samples) = (&file["shared"], &file["threads"][1]["samples"]);
    let names = |stack: &Value| {
        let table = &shared["stackTable"];
        let caller = |&stack: &usize| match table["prefixOffset"][stack].as_u64().unwrap() {
            0 => None,
            offset => Some(stack - offset as usize),
        };
        let name = |stack: usize| {
            let function = at(&shared["frameTable"]["func"], &table["frame"][stack]);
            at(
                &shared["stringArray"],
                at(&shared["funcTable"]["name"], function),
            )
            .clone()
        };
        let path = Vec::from_iter(std::iter::successors(
            stack.as_u64().map(|it| it as usize),
            caller,
        ));
        Value::from_iter(path.into_iter().rev().map(name))
    };
    assert_eq!(
        Value::from_iter(list(&samples["stack"]).iter().map(names)),
        stacks
    );
    assert_eq!(samples["weight"], json!([250.0, 500.0]));
    for table in shared
        .as_object()
        .unwrap()
        .values()
        .filter_map(Value::as_object)
    {
        let mut columns = table.values().filter_map(Value::as_array);
        assert!(
            columns.all(|column| table["length"] == column.len()),
            "{table:?}"
        );
    }
}
