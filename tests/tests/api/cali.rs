//! The commands, flags, JSON fields and CSV columns of `cali` and `cali-mpibench`.

use std::process::Command;

use caliper_data::format::{self, Columns, Format};
use caliper_data::profile::cores::Host;
use caliper_data::trace::Block;
use caliper_tests::{
    Planted, Scratch, assert_listed, binary, cali, json_fields, mpirun, program, repository,
};
use serde_json::Value;

use crate::captures;

/// The name of each shape of output, and the arguments that between them fill all its fields.
#[rustfmt::skip]
const OUTPUTS: [(&str, &[&str]); 16] = [
    ("summary", &["run.json --network network.json", "sampled.json", "tiny.json", "trace"]),
    ("tree", &["run.json"]),
    ("top", &["run.json"]),
    ("imbalance", &["run.json"]),
    ("imbalance --over threads", &["run.json"]),
    ("activity", &["sampled.json"]),
    ("lines --by line", &["sampled.json --source-dir ."]),
    ("lines --by function", &["sampled.json"]),
    ("diff --by region", &["run.json spot.cali"]),
    ("diff --by activity", &["sampled.json sampled.json"]),
    ("diff --by function", &["sampled.json sampled.json"]),
    ("scaling", &["run.json tiny.json"]),
    ("scaling --fit size", &["1.json 2.json 3.json 4.json 5.json"]),
    ("waits", &["trace", "live"]),
    ("whatif", &["trace --speedup solve=2"]),
    ("tasks", &["trace", "outlier"]),
];

/// A line for each argument, each spelling of a flag, each of its values and its default.
fn usage(name: &str, help: &str) -> Vec<String> {
    let entries = help.split("\nExamples:").next().unwrap();
    // Descriptions that wrap are indented further than any flag.
    let entries = entries.replace("\n        ", " ");
    let mut lines = vec![name.to_owned()];
    for entry in entries.lines().map(str::trim) {
        if !entry.starts_with(['-', '<', '[']) {
            continue;
        }
        let (spellings, text) = entry.split_once("  ").unwrap_or((entry, ""));
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let long = spellings.rsplit(", ").next().unwrap();
        let flag = long.split(' ').next().unwrap();
        lines.push(format!("{name} {long}"));
        let mut add = |what: &str, pattern: &str, text: &str| {
            for list in captures(pattern, text) {
                lines.extend((list.split(", ")).map(|it| format!("{name} {flag} {what} {it}")));
            }
        };
        add("alias", r"^(-\w),", spellings);
        add("alias", r"\[alias(?:es)?: ([^\]]+)", &text);
        add("value", r"\[possible values: ([^\]]+)", &text);
        // A default of several words is a description.
        add("default", r"\[default: ([^ \]]+)\]", &text);
    }
    lines
}

#[test]
fn commands_keep_their_flags() {
    let scratch = Scratch::default();
    let help = |command: &mut Command| scratch.run(command.arg("-h")).stdout;
    let overview = help(&mut cali(""));
    let mut lines = usage("cali", &overview);
    let commands = captures(r"(?s)Commands:(.*)Options:", &overview).concat();
    for command in captures(r"\n  (\w+) ", &commands) {
        if command != "help" {
            lines.extend(usage(
                &format!("cali {command}"),
                &help(&mut cali(&command)),
            ));
        }
    }
    lines.extend(usage(
        "cali-mpibench",
        &help(&mut program(binary("cali-mpibench"))),
    ));
    assert_listed("cali-flags", lines);
}

/// Gives the saved trace and samples a lack of cores, which a live run has only on a busy machine.
fn crowd(scratch: &Scratch) {
    let mut host = Host::default();
    (host.ranks, host.queued, host.worst.queued_share) = (2, Some(1.0), Some(0.5));
    let mut trace = std::fs::read(scratch.path("trace/rank-0.trace")).unwrap();
    Block::Cores(host.clone()).write(&[], &mut trace);
    std::fs::write(scratch.path("trace/rank-0.trace"), trace).unwrap();
    let mut samples = format::read(scratch.read("sampled.json").as_bytes()).unwrap();
    samples.header.cores.hosts.push(host);
    let mut bytes = Vec::new();
    format::write(&mut bytes, &samples, Format::JsonSplit, Columns::Ours).unwrap();
    std::fs::write(scratch.path("sampled.json"), bytes).unwrap();
}

/// The saved files, and what they lack: a region too small to time, source text, a binary that
/// names the lines of MPI calls, and a task that is an outlier.
fn inputs() -> Scratch {
    let scratch = Scratch::default();
    scratch.run(
        program("cp")
            .arg("-r")
            .arg(repository("tests/data/format-1/."))
            .arg("."),
    );
    std::fs::copy(scratch.path("program.rs"), scratch.path("main.rs")).unwrap();
    crowd(&scratch);
    Planted::new(&["time", "count"])
        .row(0, &["tiny"], &[1.0, 1e7])
        .with("overhead.region", 5e-8)
        .save(&scratch, "tiny.json");
    for size in 1..=5 {
        let run = Planted::times(&[("main", &[size.into()])]).with("size", size);
        run.save(&scratch, &format!("{size}.json"));
    }
    let mut ring = mpirun(2);
    ring.arg(binary("examples/ring")).arg("--slow");
    scratch.run(ring.env("CALI_CONFIG", "event-trace(output=live)"));
    let mut tasks = program(binary("examples/cholesky"));
    tasks.args(["--tiles", "12", "--tile-size", "2"]);
    scratch.run(tasks.env("CALI_CONFIG", "event-trace(output=outlier)"));
    scratch
}

fn columns(name: &str, csv: &str) -> Vec<String> {
    let headings = csv.lines().next().unwrap().split(',').enumerate();
    let line = |(position, heading)| format!("{name} csv {position:02} {heading}");
    headings.map(line).collect()
}

#[test]
fn commands_keep_their_fields_and_columns() {
    let scratch = inputs();
    let mut lines = Vec::new();
    for (name, inputs) in OUTPUTS {
        for input in inputs {
            let print =
                |format| scratch.run(&mut cali(&format!("{name} {input} --format {format}")));
            let json: Value = serde_json::from_str(&print("json").stdout).unwrap();
            lines.extend(json_fields(&format!("{name} json "), &json));
            lines.extend(columns(name, &print("csv").stdout));
        }
    }
    // The JSON of cali-mpibench is a file format, and listed with those.
    let mut benchmark = mpirun(2);
    let flags = "--operations ssend --max-bytes 8 --sweeps 1 --format csv";
    benchmark
        .arg(binary("cali-mpibench"))
        .args(flags.split(' '));
    lines.extend(columns(
        "cali-mpibench",
        &scratch.run(&mut benchmark).stdout,
    ));
    assert_listed("cali-fields", lines);
}
