//! Python's frames among the native ones. `scripts/check-python.py` runs the tests whose names
//! start with `any_version` on other interpreters.

use std::process::Command;

use caliper_tests::{Scratch, cali, mpirun, program, repository};
use serde_json::Value;

use crate::build::{compile, paths, profile, record, then, values};

const RECORD: &str = "--sample --frequency 250 -o run.json";
/// The one for which Debian's mpi4py is built.
const DEBIANS_PYTHON: &str = "/usr/bin/python3";

fn any_python() -> Command {
    program(std::env::var("CALI_TEST_PYTHON").unwrap_or(DEBIANS_PYTHON.to_owned()))
}

fn two_ranks() -> Command {
    let mut ranks = mpirun(2);
    ranks.arg(DEBIANS_PYTHON);
    ranks
}

/// Builds the extension, and records `command` with a script as its last argument.
fn run(flags: &str, mut command: Command, script: &str) -> (Scratch, String) {
    let scratch = Scratch::default();
    let compiler = "g++ -g -O2 -fopenmp -shared -fPIC";
    compile(&scratch, compiler, "python/extension.cpp");
    command.arg(repository("tests/programs/python").join(script));
    let output = scratch.run(&mut then(record(flags), &command)).stdout;
    (scratch, output)
}

fn json(scratch: &Scratch, command: &str) -> Value {
    let run = scratch.run(&mut cali(&format!("{command} --format json")));
    serde_json::from_str(&run.stdout).unwrap()
}

/// The largest row whose function ends so.
#[track_caller]
fn row<'a>(rows: &'a Value, function: &str) -> &'a Value {
    let mut all = rows.as_array().unwrap().iter();
    let found = all.find(|row| row["name"].as_str().unwrap().ends_with(function));
    found.unwrap_or_else(|| panic!("no {function} in {rows:#}"))
}

/// Before 3.11, a method's name lacks its class.
fn short_paths(scratch: &Scratch) -> Vec<String> {
    let short = |path: &String| path.replace("frames.", "").replace("Größe.", "");
    let all = paths(&profile(scratch, "run.json"));
    all.iter().map(short).collect()
}

#[test]
fn any_version_has_its_functions_and_lines_among_the_native_ones() {
    let (scratch, output) = run(RECORD, any_python(), "frames.py");
    assert_eq!(output, "done\n");
    let paths = short_paths(&scratch);
    for expected in [
        "<module>/main/__init__/数える",
        "<module>/main/__matmul__/relay/called_back/plain",
        "<module>/main/__matmul__/relay/called_back/serial_part",
        "<module>/main/descend/plain",
        "<module>/main/imports/<import>",
        "sleeper",
        "worker/plain",
    ] {
        assert!(
            paths.contains(&expected.to_owned()),
            "{expected} {paths:#?}"
        );
    }
    let is_plumbing = |path: &&String| {
        ["Py", "importlib", "asyncio"]
            .iter()
            .any(|it| path.contains(it))
    };
    let mut outside_extensions = paths.iter().filter(|path| !path.contains("PyInit"));
    assert_eq!(outside_extensions.find(is_plumbing), None);

    let lines = json(&scratch, "lines run.json -n 0");
    for function in [".plain", ".数える", ".uses_library", ".imports"] {
        let hottest = row(&lines, function);
        let is_marked = hottest["text"].as_str().unwrap().ends_with("# hot");
        assert!(is_marked && hottest["stale"] == false, "{hottest}");
        assert!(hottest["python"].as_f64() > Some(0.0), "{hottest}");
    }
    let mut made = 0;
    for row in lines.as_array().unwrap() {
        let (name, file) = (row["name"].as_str().unwrap(), row["file"].as_str());
        assert!(!file.unwrap_or_default().contains("/lib/python3"), "{row}");
        if let Some(line) = name.strip_prefix("made.made_") {
            assert_eq!(row["line"].to_string(), line);
            made += 1;
        }
    }
    assert!(made > 1, "{lines:#}");
}

#[test]
fn any_version_is_found_when_a_program_loads_it_late() {
    let scratch = Scratch::default();
    let mut host = program(compile(&scratch, "gcc -g -O2", "python/host.c"));
    let library = "from sysconfig import get_config_var as get
print(get('LIBDIR'), '/libpython', get('LDVERSION'), '.so.1.0', sep='', end='')";
    host.arg(scratch.run(any_python().args(["-c", library])).stdout);
    let paths = short_paths(&run(RECORD, host, "frames.py").0);
    let expected = "main/run_script/<module>/main/__matmul__/relay/called_back/plain";
    assert!(paths.contains(&expected.to_owned()), "{paths:#?}");
}

#[test]
fn a_run_is_split_into_python_and_the_other_activities() {
    let (scratch, _) = run(RECORD, two_ranks(), "phases.py");
    let profile = profile(&scratch, "run.json");
    for (function, calls) in [("meet", 3.0), ("meet_late", 1.0)] {
        let path = format!("phases.<module>/phases.{function}/MPI_Barrier");
        assert_eq!(values(&profile, &path, "count"), [calls; 2]);
    }
    let functions = json(
        &scratch,
        "lines run.json --by function --metric inclusive -n 0",
    );
    for (function, class) in [
        ("phases.interpreted", "python"),
        ("phases.serial", "serial"),
        ("phases.read", "io"),
    ] {
        let row = row(&functions, function);
        let seconds = |class: &str| row[class].as_f64().unwrap();
        let rivals = ["python", "serial", "parallel", "mpi", "io"].into_iter();
        let largest = rivals.max_by(|a, b| seconds(a).total_cmp(&seconds(b)));
        assert_eq!(largest, Some(class), "{row}");
    }
    let shares = &json(&scratch, "activity run.json")["shares"];
    for class in ["python", "parallel", "mpi"] {
        assert!(shares[class].as_f64() > Some(0.0), "{shares}");
    }
    for command in ["activity", "summary", "diff run.json"] {
        let table = scratch
            .run(&mut cali(&format!("{command} run.json")))
            .stdout;
        assert!(table.contains("Python"), "{table}");
    }
}

#[test]
fn a_trace_names_the_lines_that_call_mpi() {
    let (scratch, _) = run("--trace -o trace", two_ranks(), "phases.py");
    let waits = json(&scratch, "waits trace").to_string();
    let script = std::fs::read_to_string(repository("tests/programs/python/phases.py")).unwrap();
    let lines = (1..).zip(script.lines());
    let barriers: Vec<_> = lines.filter(|it| it.1.contains("Barrier")).collect();
    assert_eq!(barriers.len(), 2);
    for (line, _) in barriers {
        assert!(waits.contains(&format!("phases.py:{line}")), "{waits}");
    }
}

#[test]
fn any_version_tells_apart_the_lines_that_call_mpi() {
    let mut rank = mpirun(1);
    rank.arg(any_python().get_args().last().unwrap());
    let (scratch, _) = run(RECORD, rank, "calls.py");
    let profile = profile(&scratch, "run.json");
    for (path, calls) in [
        ("calls.<module>/calls.both/calls.ask", 3.0),
        ("calls.<module>/calls.both/calls.twice/calls.ask", 6.0),
        ("calls.both/calls.ask", 3.0),
        ("calls.both/calls.twice/calls.ask", 6.0),
    ] {
        let path = format!("{path}/MPI_Barrier");
        assert_eq!(values(&profile, &path, "count"), [calls]);
    }
}

#[test]
fn a_python_that_cannot_be_read_gets_native_frames_and_a_note() {
    for (version, cause) in [
        ("0x036300f0", "this is Python 3.99"),
        ("0x030b00f0", "its frames were not where"),
    ] {
        let scratch = Scratch::default();
        let compiler = format!("gcc -g -O2 -rdynamic -DVERSION={version}");
        let impostor = program(compile(&scratch, &compiler, "python/impostor.c"));
        scratch.run(&mut then(record(RECORD), &impostor));
        let paths = short_paths(&scratch);
        assert!(
            paths.contains(&"main/_PyEval_EvalFrameDefault".to_owned()),
            "{paths:?}"
        );
        let run = scratch.run(&mut cali("activity run.json"));
        assert!(run.stderr.contains(cause), "{run:?}");
        assert!(!run.stdout.contains("Python"), "{run:?}");
    }
}
