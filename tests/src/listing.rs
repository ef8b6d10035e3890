//! The listings of what is public, in `tests/api`, and ways to make their lines.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::repository;

/// Compares `lines`, in any order, with `tests/api/NAME.txt`.
///
/// With `ADD_TO_API=1`, new lines are added to the file. None is ever removed that way.
#[track_caller]
pub fn assert_listed(name: &str, lines: impl IntoIterator<Item = String>) {
    let file = format!("tests/api/{name}.txt");
    let saved = std::fs::read_to_string(repository(&file)).unwrap_or_default();
    let saved: BTreeSet<String> = saved.lines().map(str::to_owned).collect();
    let found: BTreeSet<String> = lines.into_iter().collect();
    assert!(!found.is_empty(), "nothing was found for {file}");
    let marked = |mark: &str, these: &BTreeSet<String>, those| -> String {
        let only = these.difference(those);
        only.map(|line| format!("{mark}{line}\n")).collect()
    };
    let (gone, new) = (marked("- ", &saved, &found), marked("+ ", &found, &saved));
    assert!(
        gone.is_empty(),
        "something in {file} was removed or changed, which breaks users:\n{gone}{new}\
         Bring it back. Only if every old use still works, delete its line by hand."
    );
    if std::env::var_os("ADD_TO_API").is_some() {
        let text: String = found.iter().map(|line| format!("{line}\n")).collect();
        std::fs::write(repository(&file), text).unwrap();
    } else {
        assert!(
            new.is_empty(),
            "these are not in {file}:\n{new}If they are to stay for good, run \
             `ADD_TO_API=1 cargo test --workspace --features caliper-cli/mpi --test api`."
        );
    }
}

/// A line for each spelling of each flag in clap's help, such as `lulesh --size <SIZE>`.
pub fn flags_in_help(command: &str, help: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for line in help.lines() {
        let usage = line.trim_start();
        // Descriptions are indented further.
        if usage.starts_with('-') && line.len() - usage.len() <= 7 {
            let usage = usage.split("  ").next().unwrap();
            let spellings = usage.split(", ");
            lines.extend(spellings.map(|spelling| format!("{command} {spelling}")));
        }
    }
    lines
}

/// A line for each field that is not null, such as `summary.rows[].time: number`.
pub fn json_fields(name: &str, value: &Value) -> Vec<String> {
    let leaf = |kind: &str| vec![format!("{name}: {kind}")];
    match value {
        Value::Null => Vec::new(),
        Value::Bool(_) => leaf("boolean"),
        Value::Number(_) => leaf("number"),
        Value::String(_) => leaf("string"),
        Value::Array(items) => (items.iter())
            .flat_map(|item| json_fields(&format!("{name}[]"), item))
            .collect(),
        Value::Object(fields) => (fields.iter())
            .flat_map(|(key, field)| json_fields(&format!("{name}.{key}"), field))
            .collect(),
    }
}
