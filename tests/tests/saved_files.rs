//! Reads the files in `tests/data/format-1`, as every later release must.

use std::collections::BTreeMap;

use caliper_data::format;
use caliper_data::profile::activity::Class;
use caliper_data::profile::{Data, Part, Traffic};
use caliper_data::trace::{
    Block, Blocks, Envelope, Event, Events, Operation, Record, TaskRecord, signature,
};
use caliper_tests::{Scratch, cali, cali_json, program, repository};
use serde_json::{Value, json};

const KERNEL: &str = "main/solve/kernel";
const PROFILES: [&str; 7] = [
    "run.json",
    "run.cali",
    "spot.cali",
    "run.threads.json",
    "run.iterations.json",
    "snapshots/rank-1.json",
    "sampled.json",
];

fn saved(name: &str) -> Vec<u8> {
    std::fs::read(repository("tests/data/format-1").join(name)).unwrap()
}

fn read(name: &str) -> Data {
    format::read(&saved(name)).unwrap()
}

fn copies() -> Scratch {
    let scratch = Scratch::default();
    let folder = repository("tests/data/format-1/.");
    scratch.run(program("cp").arg("-R").arg(folder).arg("."));
    scratch
}

fn values(data: &Data, path: &str, column: &str) -> Vec<f64> {
    let path = data.header.tree.find(&path.split('/').collect::<Vec<_>>());
    let (path, column) = (path.unwrap(), data.header.column(column).unwrap());
    let lanes = data.lanes.iter();
    lanes.map(|lane| lane.row(path)[column]).collect()
}

#[test]
fn a_profile_in_both_syntaxes_and_as_a_summary() {
    let run = read("run.json");
    assert_eq!(read("run.cali"), run);
    assert_eq!((run.header.tree.len(), run.header.columns.len()), (18, 15));
    assert_eq!(values(&run, KERNEL, "time"), [0.056666759, 0.047999344]);
    assert_eq!(values(&run, KERNEL, "cells"), [200.0, 200.0]);
    assert_eq!(run.header.number("problem_size"), Some(30.0));
    assert_eq!(
        run.header.loops[0].blocks[1].seconds.max,
        0.06977636736154623
    );
    assert_eq!(
        run.lanes[0].sent,
        [Traffic {
            to: 1,
            messages: 3,
            bytes: 21
        }]
    );

    let spot = read("spot.cali");
    assert_eq!(spot.header.tree, run.header.tree);
    assert_eq!(values(&spot, KERNEL, "Max time/rank"), [0.056666759]);
    assert_eq!(values(&spot, KERNEL, "Calls (total)"), [16.0]);
    assert_eq!(values(&spot, KERNEL, "cells"), [200.0]);
}

#[test]
fn rows_per_thread_and_per_iteration() {
    let threads = read("run.threads.json");
    assert_eq!(
        values(&threads, KERNEL, "count"),
        [0.0, 4.0, 4.0, 0.0].repeat(2)
    );
    assert_eq!(
        (threads.lanes[6].rank, &threads.lanes[6].part),
        (1, &Part::Thread(2))
    );
    assert_eq!(values(&threads, KERNEL, "time")[6], 0.0202322);

    let iterations = read("run.iterations.json");
    let times = [0.034751077, 0.021915681, 0.019138092, 0.028861252];
    assert_eq!(values(&iterations, KERNEL, "time"), times);
    let name = "step".to_owned();
    assert_eq!(
        iterations.lanes[3].part,
        Part::Iterations { name, first: 1 }
    );
}

#[test]
fn snapshots_merge() {
    let scratch = copies();
    scratch.run(&mut cali("merge snapshots -o merged.json"));
    let merged = format::read(scratch.read("merged.json").as_bytes()).unwrap();
    assert_eq!(values(&merged, KERNEL, "count"), [8.0, 8.0]);
    assert_eq!(values(&merged, KERNEL, "time")[1], 0.061559084);
    assert!(merged.header.notes.concat().contains("rank 1 called exit"));
}

#[test]
fn a_sampled_profile_with_its_activity() {
    let data = read("sampled.json");
    assert_eq!(values(&data, "main/solve", "samples"), [5.0, 3.0]);
    let activity = data.header.activity.unwrap();
    assert_eq!(
        (activity.ranks, activity.cores, activity.ticks),
        (2, 2, 111)
    );
    assert_eq!(
        (activity.slice_seconds, activity.cells.len()),
        (0.03125, 46)
    );
    assert_eq!(activity.hosts, ["node1"]);
    assert_eq!(activity.program.file, "/opt/demo/program");
    assert_eq!(activity.program.build_id[..2], [66, 169]);
    let cell = activity.cells[19];
    assert_eq!(
        (cell.slice, cell.class, cell.seconds),
        (15, Class::Serial, 0.03994648)
    );
    let stack: Vec<_> = activity
        .frames_of(cell.stack)
        .map(|frame| &frame.function)
        .collect();
    assert_eq!(
        stack,
        [
            "clock_gettime",
            "program::spin",
            "program::solve",
            "program::main"
        ]
    );
    assert_eq!(activity.own_line(cell.stack).unwrap().1.line, 32);

    let seconds = &cali_json(&copies(), "activity sampled.json")["seconds"];
    for (class, expected) in [
        ("serial", 0.08381),
        ("parallel", 0.03782),
        ("mpi", 0.49976),
        ("idle", 0.02701),
    ] {
        assert!(
            (seconds[class].as_f64().unwrap() - expected).abs() < 1e-5,
            "{seconds}"
        );
    }
}

#[test]
fn fields_of_later_releases_are_passed_over() {
    fn grow(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(grow),
            Value::Object(fields) => {
                fields.values_mut().for_each(grow);
                fields.insert("later".to_owned(), json!({"any": [1]}));
            }
            _ => {}
        }
    }
    for name in ["run.json", "sampled.json"] {
        let mut file: Value = serde_json::from_slice(&saved(name)).unwrap();
        grow(&mut file["column_metadata"]);
        grow(&mut file["nodes"]);
        assert_eq!(
            format::read(file.to_string().as_bytes()).unwrap(),
            read(name)
        );
    }
}

#[test]
fn newer_versions_are_refused() {
    let scratch = copies();
    for name in PROFILES {
        let newer = (scratch.read(name))
            .replace("\"caliper-rs.format\": 1", "\"caliper-rs.format\": 2")
            .replace("attr=13,data=1\n", "attr=13,data=2\n");
        std::fs::write(scratch.path(name), newer).unwrap();
    }
    let mut trace = saved("trace/rank-1.trace");
    trace[8] = 2;
    std::fs::write(scratch.path("trace/rank-1.trace"), trace).unwrap();
    let commands = PROFILES.map(|name| format!("top {name}"));
    for command in commands
        .iter()
        .map(String::as_str)
        .chain(["waits trace", "top trace"])
    {
        let refusal = scratch.fail(&mut cali(command)).stderr;
        let is_clear = refusal.contains("format version 2") && refusal.contains("update cali");
        assert!(is_clear, "{command}: {refusal}");
    }
}

#[test]
fn a_trace_gives_the_same_answers() {
    let scratch = copies();
    let waits = cali_json(&scratch, "waits trace");
    assert_eq!([&waits["messages"], &waits["collectives"]], [3, 2]);
    assert_eq!(waits["kinds"]["late_sender"], 0.005827623);
    assert_eq!(waits["kinds"]["collective"], 0.027687284);
    assert_eq!(waits["main_cause"]["path"], "main/solve");
    let tasks = cali_json(&scratch, "tasks trace");
    assert_eq!(
        [&tasks["tasks"], &tasks["edges"], &tasks["depth"]],
        [4, 2, 3]
    );
    assert_eq!(tasks["work"], 0.019400873);
    scratch.run(&mut cali("merge trace -o merged.json"));
    let merged = format::read(scratch.read("merged.json").as_bytes()).unwrap();
    assert_eq!(values(&merged, KERNEL, "time"), [0.056666759, 0.047999344]);
}

/// Kinds and fields are numbered by position, so moving or retyping one would go unnoticed elsewhere.
#[test]
fn every_byte_of_a_trace_keeps_its_meaning() {
    let (mut kinds, mut records) = (BTreeMap::<_, u32>::new(), Vec::new());
    let mut count = |debug: String| {
        let debug = debug.replace("Operation(", "").replace("Task(", "Task");
        let name: String = debug
            .chars()
            .take_while(char::is_ascii_alphabetic)
            .collect();
        *kinds.entry(name).or_default() += 1;
    };
    for name in ["trace/rank-0.trace", "trace/rank-1.trace"] {
        let (file, mut again) = (saved(name), signature());
        for (block, tail) in Blocks::of(&file).unwrap() {
            block.write(tail, &mut again);
            count(format!("{block:?}"));
            if let Block::Events { .. } = block {
                for (_, event) in Events(tail) {
                    let Event::Record(bytes) = event else {
                        count(format!("{event:?}"));
                        continue;
                    };
                    let record = Record::decode(bytes).unwrap();
                    assert_eq!(record.encode(&mut [0; 4096]), Some(bytes));
                    count(format!("{record:?}"));
                    records.push(record);
                }
            }
        }
        assert!(
            again[12..] == file[12..],
            "{name} changes when it is rewritten"
        );
    }
    let kinds: Vec<_> = kinds
        .iter()
        .map(|(name, count)| format!("{name} {count}"))
        .collect();
    assert_eq!(
        kinds.join(", "),
        "Call 18, Cancelled 1, Collective 4, Communicator 4, Complete 2, End 2, Enter 52, \
         Events 10, Fetch 1, Leave 70, Modules 4, Moment 26, MpiEnding 2, MpiStarted 2, \
         Offset 2, Paths 4, Post 2, Probe 1, Process 4, Receive 1, Return 18, \
         Send 3, Site 16, Switch 76, TaskAfter 4, TaskAwait 2, TaskContinue 2, TaskCreate 8, \
         TaskEnd 16, TaskStart 8, TaskSuspend 2, TaskType 6, TaskWait 4"
    );
    let sent = records.iter().filter_map(|record| match *record {
        Record::Operation(Operation::Send {
            to: Envelope { peer, tag, bytes },
            ..
        }) => Some((peer, tag, bytes)),
        _ => None,
    });
    assert_eq!(sent.collect::<Vec<_>>(), [(1, 7, 12), (1, 8, 8), (1, 9, 1)]);
    let created = records.iter().filter_map(|record| match *record {
        Record::Task(TaskRecord::Create {
            priority,
            iteration,
            ..
        }) => Some((priority, iteration)),
        _ => None,
    });
    let mut created: Vec<_> = created.collect();
    created.sort();
    created.dedup();
    assert_eq!(created, [(-2, None), (0, None), (0, Some(0)), (0, Some(1))]);

    // The run did not reach its cap, so it lacks this one kind.
    let mut dropped = Vec::new();
    Block::Dropped { events: 5 }.write(&[], &mut dropped);
    assert_eq!(dropped[8..], [9, 5]);
}
