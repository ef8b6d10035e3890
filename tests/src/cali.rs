//! Running `cali`, on profiles with planted figures.

use std::process::Command;

use serde_json::{Map, Value, json};

use crate::{Scratch, binary, program};

/// Names that some output format or other would take for its own syntax.
pub const ODD_NAMES: [&str; 9] = [
    "</script><script>window.ran = true</script>",
    "<img src=x onerror=\"window.ran = true\">",
    "say \"hi\", it's",
    "=cmd|' /C calc'!A0",
    "a;b",
    "two\nlines",
    "\u{1b}[31mred\u{9b}2J",
    "a/b\\c &amp;",
    "求解 Δ 🦀",
];

/// `cali` with these arguments, which are split at spaces.
pub fn cali(arguments: &str) -> Command {
    let mut command = program(binary("cali"));
    command.env_remove("CLICOLOR_FORCE");
    command.args(arguments.split_whitespace());
    command
}

/// What `cali` prints with `--format json`.
#[track_caller]
pub fn cali_json(scratch: &Scratch, arguments: &str) -> Value {
    let run = scratch.run(cali(arguments).args(["--format", "json"]));
    serde_json::from_str(&run.stdout).unwrap()
}

/// Runs a file of `tests/browser` on the reports in `scratch`.
#[track_caller]
pub fn browse(scratch: &Scratch, test: &str) {
    let mut node = program("node");
    node.arg(crate::repository("tests/browser").join(test));
    scratch.run(node.env("CALI", binary("cali")));
}

/// A json-split file, put together without the library's writer.
pub struct Planted {
    columns: Vec<String>,
    nodes: Vec<Value>,
    rows: Vec<Value>,
    details: Value,
    metadata: Map<String, Value>,
}

impl Planted {
    pub fn new(columns: &[&str]) -> Self {
        Self {
            columns: columns.iter().map(|&name| name.to_owned()).collect(),
            nodes: Vec::new(),
            rows: Vec::new(),
            details: json!({}),
            metadata: Map::new(),
        }
    }

    /// From `a/b` paths and their exclusive seconds on each rank.
    pub fn times(paths: &[(&str, &[f64])]) -> Self {
        let mut planted = Self::new(&["time"]);
        for (path, times) in paths {
            for (rank, &time) in times.iter().enumerate() {
                planted = planted.row(rank, &path.split('/').collect::<Vec<_>>(), &[time]);
            }
        }
        planted
    }

    pub fn odd_names() -> Self {
        let mut planted = Self::new(&["time"]);
        for (index, name) in ODD_NAMES.iter().enumerate() {
            let time = 20.0 - index as f64;
            planted = planted
                .row(0, &[name], &[time])
                .row(1, &[name], &[time / 2.0]);
        }
        planted.with("command", ODD_NAMES.concat())
    }

    pub fn row(mut self, rank: usize, names: &[&str], values: &[f64]) -> Self {
        let mut parent = None;
        for name in names {
            let mut node = json!({"label": name, "column": "path"});
            if let Some(parent) = parent {
                node["parent"] = json!(parent);
            }
            parent = self
                .nodes
                .iter()
                .position(|known| *known == node)
                .or_else(|| {
                    self.nodes.push(node);
                    Some(self.nodes.len() - 1)
                });
        }
        let mut row = vec![json!(rank)];
        row.extend(values.iter().map(|value| json!(value)));
        row.push(json!(parent));
        self.rows.push(row.into());
        self
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.metadata.insert(key.to_owned(), value.into());
        self
    }

    /// Adds `notes`, `loops` or `messages`.
    pub fn with_details(mut self, details: Value) -> Self {
        self.details = details;
        self
    }

    pub fn save(self, scratch: &Scratch, name: &str) {
        let mut kinds = vec![json!({"is_value": true}); self.columns.len() + 1];
        kinds.push(json!({"is_value": false, "caliper-rs.details": self.details}));
        let columns = [
            vec!["mpi.rank".to_owned()],
            self.columns,
            vec!["path".to_owned()],
        ]
        .concat();
        let mut file = json!({
            "caliper-rs.format": 1,
            "data": self.rows,
            "columns": columns,
            "column_metadata": kinds,
            "nodes": self.nodes,
        });
        file.as_object_mut().unwrap().extend(self.metadata);
        let path = scratch.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, file.to_string()).unwrap();
    }
}
