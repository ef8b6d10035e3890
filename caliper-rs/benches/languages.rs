//! A region in C and C++, beside one in Rust and one in LLNL's Caliper:
//! `taskset -c 0 cargo bench -p caliper-rs --bench languages -- PREFIX [CALIPER_PREFIX]`.
//! The paths are absolute. `PREFIX` is what a release build of `cali install` has made.

mod common;
#[allow(dead_code)]
#[path = "overhead/measure.rs"]
mod measure;

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use measure::{Case, against, case, heading, line, medians};

/// In the order of `languages.cpp`.
const CASES: [&str; 4] = [
    "CALI_CXX_MARK_FUNCTION",
    "CALI_MARK_BEGIN and END",
    "the same, with a name made at run time",
    "cali_begin_region and cali_end_region",
];
const RECORDING: &str = "runtime-report(output=/dev/null)";

/// `languages.cpp`, running.
struct Program {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Program {
    fn start(prefix: &str, config: &str) -> RefCell<Self> {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("languages");
        let mut compile = Command::new("g++");
        compile.arg(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/benches/languages.cpp"
        ));
        compile.args(["-O2", "-lcaliper", "-o"]).arg(&file);
        compile.arg(format!("-I{prefix}/include"));
        for libraries in ["lib", "lib64"] {
            compile.arg(format!("-L{prefix}/{libraries}"));
            compile.arg(format!("-Wl,-rpath,{prefix}/{libraries}"));
        }
        assert!(compile.status().unwrap().success(), "{compile:?}");
        let mut run = Command::new(file);
        run.env("CALI_CONFIG", config).env_remove("LD_LIBRARY_PATH");
        let child = run.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut program = Self { child, answers };
        // Its file may go once it has started.
        program.batch(0);
        RefCell::new(program)
    }

    fn batch(&mut self, case: usize) -> f64 {
        write!(self.child.stdin.as_ref().unwrap(), "{case}").unwrap();
        let mut answer = String::new();
        self.answers.read_line(&mut answer).unwrap();
        answer.trim().parse().unwrap()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // This closes its input.
        self.child.wait().unwrap();
    }
}

fn case_of(program: Option<&RefCell<Program>>, case: usize) -> Case<'_> {
    Box::new(move || program.map_or(0.0, |it| it.borrow_mut().batch(case)))
}

fn main() {
    let mut prefixes = std::env::args().skip(1).filter(|it| it != "--bench");
    let Some(prefix) = prefixes.next() else {
        return println!("Name the folder that `cali install` has made.");
    };
    let (ours, off) = (
        Program::start(&prefix, RECORDING),
        Program::start(&prefix, "off"),
    );
    let peer = prefixes.next().map(|it| Program::start(&it, RECORDING));
    let _session = caliper::Session::start(caliper::Config::new()).unwrap();
    caliper::scope!("main");
    for (number, name) in CASES.into_iter().enumerate() {
        let [reads, rust, time, idle, theirs] = medians([
            case(common::two_reads),
            case(common::annotated),
            case_of(Some(&ours), number),
            case_of(Some(&off), number),
            case_of(peer.as_ref(), number),
        ]);
        heading(name);
        line("two clock reads", reads);
        line("a region in Rust", rust);
        line("recording off", idle);
        against("recording", time, time / rust, "times Rust's", 1.3);
        if peer.is_some() {
            against("Caliper", theirs, time / theirs, "ours over this", 0.1);
        }
    }
}
