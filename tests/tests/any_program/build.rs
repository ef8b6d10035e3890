//! Compiles and records the programs, and reads their profiles.

use std::path::PathBuf;
use std::process::Command;

use caliper_data::profile::Data;
use caliper_tests::{Scratch, cali, program, repository};

/// Compiles a file of `tests/programs` into the scratch folder, under its name without the
/// extension. `compiler` is a command with its flags, such as `gcc -g -O2`; libraries may be among them.
#[track_caller]
pub fn compile(scratch: &Scratch, compiler: &str, source: &str) -> PathBuf {
    let source = repository("tests/programs").join(source);
    let output = scratch.path(source.file_stem().unwrap().to_str().unwrap());
    let mut words = compiler.split_whitespace();
    let mut command = program(words.next().unwrap());
    scratch.run(command.arg(source).args(words).arg("-o").arg(&output));
    output
}

/// `cali record` with these flags. Add the program, or a launcher with [`then`].
pub fn record(flags: &str) -> Command {
    cali(&format!("record {flags} --"))
}

/// `outer` with all of `inner` as further arguments, such as `then(record(..), &mpirun(2))`.
pub fn then(mut outer: Command, inner: &Command) -> Command {
    outer.arg(inner.get_program()).args(inner.get_args());
    outer
}

#[track_caller]
pub fn profile(scratch: &Scratch, name: &str) -> Data {
    let opened = caliper_analysis::input::open(&scratch.path(name), None);
    opened.unwrap().data
}

/// Every call path, as `main/solve/MPI_Send`.
pub fn paths(profile: &Data) -> Vec<String> {
    let tree = &profile.header.tree;
    let paths = tree.preorder().into_iter();
    paths.map(|(path, _)| tree.names(path).join("/")).collect()
}

/// A column's value on each rank.
#[track_caller]
pub fn values(profile: &Data, path: &str, column: &str) -> Vec<f64> {
    let names: Vec<_> = path.split('/').collect();
    let found = profile.header.tree.find(&names);
    let found = found.unwrap_or_else(|| panic!("no {path} in {:#?}", paths(profile)));
    let column = profile.header.column(column).unwrap();
    profile.ranks().map(|it| it.row(found)[column]).collect()
}
