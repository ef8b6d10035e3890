//! Traces of real runs, from `cali record` to the analyses. The programs are in `src/bin/traced.rs`.

mod analyses;
mod recording;

use std::process::Command;

use caliper_tests::{Run, Scratch, binary, cali, mpirun, program};
use serde_json::Value;

fn traced(arguments: &str) -> Command {
    let mut command = program(binary("traced"));
    command.args(arguments.split(' '));
    command
}

fn job(ranks: usize, name: &str, arguments: &str) -> Command {
    let mut command = mpirun(ranks);
    command.arg(binary(name)).args(arguments.split_whitespace());
    command
}

/// `cali record` with these flags, around `inner`.
fn recording(flags: &str, inner: &Command) -> Command {
    let mut command = cali(&format!("record {flags} --"));
    command.arg(inner.get_program()).args(inner.get_args());
    command
}

/// Records into the folder `t`.
#[track_caller]
fn record(inner: &Command) -> (Scratch, Run) {
    let scratch = Scratch::default();
    let run = scratch.run(&mut recording("--trace -o t", inner));
    (scratch, run)
}

#[track_caller]
fn row<'a>(rows: &'a Value, field: &str, value: &str) -> &'a Value {
    let found = rows
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row[field] == value);
    found.unwrap_or_else(|| panic!("no row with {field} = {value} in {rows:#}"))
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[track_caller]
fn assert_within(value: &Value, least: f64, most: f64) {
    assert!(
        (least..=most).contains(&number(value)),
        "{value} is not in {least}..{most}"
    );
}

#[track_caller]
fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "no {words:?} in:\n{text}");
}
