//! The names that users write or read outside Rust's type system.

use caliper_data::format::{self, Columns, Format};
use caliper_data::profile::Function;
use caliper_data::profile::column;
use caliper_data::profile::cores::{Host, Quota};
use caliper_tests::{
    Scratch, assert_listed, binary, flags_in_help, json_fields, program, repository,
};
use serde_json::Value;

use crate::{captures, source};

fn labelled(label: &str, names: Vec<String>) -> Vec<String> {
    assert!(!names.is_empty(), "no {label} was found");
    names.iter().map(|name| format!("{label} {name}")).collect()
}

#[test]
fn macro_arguments() {
    let parsers = source("caliper-macros/src/arguments.rs");
    let lines = parsers.split("pub fn ").skip(1).flat_map(|parser| {
        let attribute = parser.split('(').next().unwrap();
        labelled(attribute, captures(r#"is_ident\("(\w+)"\)"#, parser))
    });
    assert_listed("macro-arguments", lines);
}

#[test]
fn recipes_and_options() {
    let help = "help".parse::<caliper::Config>().unwrap_err().to_string();
    let (recipes, options) = help.split_once("\nOptions").unwrap();
    let (recipes, options) = (
        captures(r"\n  (\S+)", recipes),
        captures(r"\n  (\S+)", options),
    );
    let table = source("caliper-rs/src/config/table.rs");
    let always_on = captures(
        r#""(.+?)""#,
        &captures(r"const ALWAYS_ON([^;]*)", &table)[0],
    );
    let mut lines = labelled("recipe", recipes);
    for option in options.iter().chain(&always_on) {
        let (key, choices) = option.split_once('=').unwrap_or((option, ""));
        lines.extend(choices.split('|').map(|choice| match choice {
            "" => format!("option {key}"),
            _ => format!("option {key}={choice}"),
        }));
    }
    assert_listed("config", lines);
}

#[test]
fn environment_variables() {
    let lines = ["caliper-rs", "lulesh-rs"].map(|package| {
        let pattern = r#""((?:CALI|OMPI|PMIX?|RAYON|SLURM)_[A-Z_]+)""#;
        let shared = match package {
            "caliper-rs" => source("caliper-data/src"),
            _ => String::new(),
        };
        labelled(
            package,
            captures(pattern, &(source(format!("{package}/src")) + &shared)),
        )
    });
    assert_listed("environment", lines.concat());
}

#[test]
fn columns_and_metadata_keys() {
    assert_listed("columns", column::built_in().map(str::to_owned));
    let ours = captures(
        r#"pub const \w+: &str = "([^"]+)""#,
        &source("caliper-data/src/profile/key.rs"),
    );
    let of_ports = ["lulesh-rs", "scatter-rs"].map(|package| {
        let code = source(format!("{package}/src"));
        labelled(
            package,
            captures(r#"caliper::metadata\(\s*"([^"]+)""#, &code),
        )
    });
    assert_listed(
        "metadata",
        [labelled("caliper-rs", ours), of_ports.concat()].concat(),
    );
}

fn host_with_every_field() -> Host {
    let mut host = Host::default();
    (host.queued, host.busy, host.worst.queued_share) = (Some(1.0), Some(1.0), Some(1.0));
    host.allowed.0.push((0, 1));
    host.quotas.push(Quota {
        group: 1,
        cores: 1.0,
    });
    host
}

/// What today's writers make of the saved profiles.
#[test]
fn fields_of_files() {
    let read = |name: &str| {
        format::read(&std::fs::read(repository("tests/data/format-1").join(name)).unwrap()).unwrap()
    };
    let mut lines = Vec::new();
    for name in [
        "profile.json",
        "run.threads.json",
        "run.iterations.json",
        "sampled.json",
    ] {
        let (mut data, mut bytes) = (read(name), Vec::new());
        data.header.metadata.clear();
        data.header.cores.hosts.push(host_with_every_field());
        let function = Function::around("app::main::item", "main", 1);
        data.header.tree.set_function(0, &function);
        format::write(&mut bytes, &data, Format::JsonSplit, Columns::Ours).unwrap();
        let file: Value = serde_json::from_slice(&bytes).unwrap();
        lines.extend(json_fields("json-split", &file));
        let columns = file["columns"].as_array().unwrap().iter();
        let columns = columns.map(|name| name.as_str().unwrap().to_owned());
        let added = columns.filter(|name| !data.header.columns.contains(name));
        lines.extend(labelled("json-split column", added.collect()));
    }
    let (data, mut bytes) = (read("profile.json"), Vec::new());
    format::write_spot(&mut bytes, &data.header, &data.summary(), false).unwrap();
    let mut spot = format::read(&bytes).unwrap().header;
    spot.columns
        .retain(|name| !data.header.columns.contains(name));
    spot.metadata
        .retain(|key, _| !data.header.metadata.contains_key(key));
    lines.extend(labelled("spot column", spot.columns));
    lines.extend(labelled(
        "spot metadata",
        spot.metadata.into_keys().collect(),
    ));
    assert_listed("file-fields", lines);
}

#[test]
fn flags_of_the_ports() {
    let lines = ["lulesh", "scatter"].map(|name| {
        let help = Scratch::default().run(program(binary(name)).arg("--help"));
        flags_in_help(name, &help.stdout)
    });
    assert_listed("port-flags", lines.concat());
}
