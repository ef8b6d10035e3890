//! Files as they reach `cali`: through a spreadsheet, by thread or iteration, damaged or oversized.

use std::fs;

use caliper_tests::{Planted, Scratch, binary, cali, cali_json, program, repository};
use serde_json::{Value, json};

const CLEAN: &str = "rank,name,path,time,count,caliper-rs.format
0,main,main,0.5,1.0,1
0,a;b,main/a;b,1234.25,1500.0,1
1,main,main,1.125,1.0,1
1,a;b,main/a;b,1e-9,2.0,1
";

fn saved(scratch: &Scratch, name: &str) {
    let from = repository("tests/data/format-1").join(name);
    fs::copy(from, scratch.path(name)).unwrap();
}

#[test]
fn csv_from_a_spreadsheet_reads_like_the_clean_file() {
    let scratch = Scratch::default();
    let read = |name: &str, text: &str| {
        fs::write(scratch.path(name), text).unwrap();
        scratch.run(&mut cali(&format!("convert {name} --to csv")))
    };
    let clean = read("clean.csv", CLEAN).stdout;
    assert!(clean.contains("0,a;b,main/a;b,1234.25,1500.0,1234.25,1"));
    let german = "\u{feff}Lauf vom \"Montag;;;;;;\r\n\r\n\
        Rank;Name;Path;Time;Count;Caliper-rs.format;Remarks\r\n\
        0;main;main;0,5;1;1;slow, again\r\n\
        0;\"a;b\";\"main/a;b\";1.234,25;1.500;1;12.5\r\n\
        1;main;main;1,125;1;1\r\n\
        1;\"a;b\";\"main/a;b\";1,00E-09;2;1;;\r\n;;;;;;\r\n";
    let run = read("german.csv", german);
    assert_eq!(run.stdout, clean);
    assert!(run.stderr.contains("\"Remarks\" holds text"), "{run:?}");
    for (name, text) in [
        ("tabs.tsv", CLEAN.replace(',', "\t")),
        ("grouped.csv", CLEAN.replace("1234.25", "\"1,234.25\"")),
        ("old-mac.csv", format!("sep=,\n{CLEAN}").replace('\n', "\r")),
        (
            "first.csv",
            CLEAN.lines().map(|it| format!("note,{it}\n")).collect(),
        ),
    ] {
        assert_eq!(read(name, &text).stdout, clean, "{name}");
    }
}

#[test]
fn a_users_metric_keeps_a_name_that_resembles_ours() {
    let scratch = Scratch::default();
    fs::write(
        scratch.path("a.csv"),
        "path,Time,time,bytes_sent\nmain,7,2,\n",
    )
    .unwrap();
    fs::write(
        scratch.path("b.csv"),
        "path,Time,time,bytes_sent\nmain,7,2,3\nio,,1,4\n",
    )
    .unwrap();
    assert_eq!(cali_json(&scratch, "top a.csv")[0]["value"], 2.0);
    assert_eq!(cali_json(&scratch, "top b.csv -m Time")[0]["value"], 7.0);
    let run = scratch.run(&mut cali("top b.csv -m bytes_sent"));
    assert!(run.stderr.contains("from line 3 under \"Time\""), "{run:?}");
}

#[test]
fn a_doubtful_cell_stops_with_its_line_its_value_and_the_fix() {
    let scratch = Scratch::default();
    let cases: [(&[u8], &str); 6] = [
        (
            b"Run 7\r\n\r\npath;time\r\nmain;2\r\n\r\nio;1,234\r\n",
            "line 6: \"1,234\" could be 1.234 or 1234; save",
        ),
        (
            b"path;time\nmain;0.5\nio;1.234.567\n",
            "line 3: \"1.234.567\" is written with a decimal comma",
        ),
        (
            b"path,time\nmain,0,5\n",
            "line 2: 3 fields under 2 headings",
        ),
        (
            b"path,time,cells\nmain,1,5\nio,2,many\n",
            "line 3: \"many\" under \"cells\"",
        ),
        (
            b"path,time\nmain,1\nL\xf6sen,2\n",
            "line 3: the text is not UTF-8",
        ),
        (b"path,time,count\nmain,1,1\nio,2", "cut short"),
    ];
    for (bytes, message) in cases {
        fs::write(scratch.path("run.csv"), bytes).unwrap();
        let error = scratch.fail(&mut cali("top run.csv")).stderr;
        assert!(error.contains(message), "{error}");
    }
}

fn value_at(scratch: &Scratch, arguments: &str, name: &str) -> f64 {
    let rows = cali_json(scratch, &format!("top --flat -n 0 {arguments}"));
    let is_it = |row: &&Value| row["name"] == name;
    let row = rows.as_array().unwrap().iter().find(is_it);
    row.unwrap()["value"].as_f64().unwrap()
}

#[test]
fn rows_by_thread_and_by_iteration_add_up_to_the_main_profile() {
    let scratch = Scratch::default();
    saved(&scratch, "run.json");
    for kind in ["threads", "iterations"] {
        let [json, stream] = ["json", "cali"].map(|end| format!("run.{kind}.{end}"));
        saved(&scratch, &json);
        scratch.run(&mut cali(&format!("convert {json} -o {stream}")));
        let rows = |file: &str| {
            let data = caliper_data::format::read(scratch.read(file).as_bytes());
            Vec::from_iter(data.unwrap().lanes.into_iter().map(|it| (it.rank, it.part)))
        };
        assert_eq!(rows(&stream), rows(&json));
        for file in [json, stream] {
            for flags in ["-m time", "-m count", "--rank 1"] {
                let [found, whole] = [&file, "run.json"]
                    .map(|file| value_at(&scratch, &format!("{file} {flags}"), "kernel"));
                assert!((found - whole).abs() < 1e-8, "{file}: {found} {whole}");
            }
            for command in crate::ANALYSES.iter().chain(&["report FILE -o -"]) {
                let run = scratch.run(&mut cali(&command.replace("FILE", &file)));
                assert!((run.stdout + &run.stderr).contains("added up"), "{command}");
            }
        }
    }
    // In a folder, the main profile speaks for them.
    scratch.run(&mut cali("merge . -o merged.csv"));
    let [merged, whole] = ["merged.csv", "run.json"].map(|it| value_at(&scratch, it, "kernel"));
    assert_eq!(merged, whole);
}

#[test]
fn a_loop_inside_another_is_not_counted_twice() {
    let scratch = Scratch::default();
    let kinds = [false, true, true, false].map(|is_value| json!({"is_value": is_value}));
    let node = |label, column| json!({"label": label, "column": column});
    let file = json!({
        "caliper-rs.format": 1,
        "data": [[1, 0, 2.0, 0], [1, 1, 3.0, 0], [2, 0, 4.0, 0]],
        "columns": ["loop", "iteration", "time", "path"],
        "column_metadata": kinds,
        "nodes": [node("main", "path"), node("outer", "loop"), node("inner", "loop")],
    });
    fs::write(scratch.path("run.json"), file.to_string()).unwrap();
    assert_eq!(value_at(&scratch, "run.json", "main"), 5.0);
}

#[test]
fn endless_and_oversized_inputs_are_refused_in_little_memory() {
    let scratch = Scratch::default();
    // Members of a gzip file follow each other, so 5 GiB take no time to pack.
    let make = "pack() { head -c 1048576 | gzip > part; for i in 1 2 3 4 5 6 7 8 9 10; do \
            cat part part > two; mv two part; done; cat part part part part part; }
        pack < /dev/zero > zeros.json.gz
        { echo '{\"data\": [' | gzip; yes '[0,1],' | pack; } > rows.json.gz
        truncate -s 5G huge.json; truncate -s 3G holes.csv
        mkfifo pipe.json pipe.csv pipe.folded; mkdir -p a/rank-0.json b; mkfifo b/rank-0.json";
    scratch.run(program("sh").args(["-ec", make]));
    saved(&scratch, "run.json");
    for (command, cause) in [
        ("$0 top /dev/zero", "zero bytes"),
        ("$0 top zeros.json.gz", "once unpacked: it starts with zero"),
        ("$0 top rows.json.gz", "above the limit of 4 GiB"),
        ("$0 top huge.json", "5.0 GiB are above the limit"),
        ("yes | $0 top -", "neither"),
        ("yes > pipe.json & $0 top pipe.json", "neither"),
        ("yes > pipe.csv & $0 top pipe.csv", "headings"),
        ("yes > pipe.folded & $0 top pipe.folded", "line 1"),
        ("$0 top a", "rank-0.json in it is not a file"),
        ("$0 top b", "rank-0.json in it is not a file"),
        ("$0 summary run.json --network a", "is a folder"),
        ("$0 summary run.json --network /dev/zero", "not a network"),
        ("$0 top holes.csv", "zero bytes"),
    ] {
        let limited = format!("ulimit -d 200000; {command}");
        let run = scratch.attempt(program("sh").args(["-c", &limited]).arg(binary("cali")));
        assert!(
            run.code == Some(2) && run.stderr.contains(cause),
            "{command}: {run:?}"
        );
    }
}

#[test]
fn ranks_with_names_of_their_own_are_read_but_not_written_as_zeros() {
    let scratch = Scratch::default();
    for rank in 0..1000 {
        let add = |file: Planted, own| file.row(rank, &["main", &format!("{rank}.{own}")], &[1.0]);
        let file = (0..5).fold(Planted::new(&["time"]), add);
        file.save(&scratch, &format!("run/rank-{rank}.json"));
    }
    let error = scratch.fail(&mut cali("merge run -o all.json")).stderr;
    assert!(
        error.contains("5001000 rows") && error.contains("limit is 4192000"),
        "{error}"
    );
    assert_eq!(scratch.files(), ["run"]);
    assert_eq!(cali_json(&scratch, "top run -n 1")[0]["value"], 0.001);
}
