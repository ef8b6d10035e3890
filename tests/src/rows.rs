//! A json-split profile, read without the library.

use std::collections::BTreeMap;

use serde_json::Value;

pub struct Rows {
    pub file: Value,
    /// For each path, with its names joined by `/`, a row for each rank.
    rows: BTreeMap<String, Vec<Value>>,
}

impl Rows {
    pub fn parse(text: &str) -> Self {
        let file: Value = serde_json::from_str(text).unwrap();
        let mut paths: Vec<String> = Vec::new();
        for node in file["nodes"].as_array().unwrap() {
            let label = node["label"].as_str().unwrap();
            paths.push(match node["parent"].as_u64() {
                Some(parent) => format!("{}/{label}", paths[parent as usize]),
                None => label.to_owned(),
            });
        }
        let mut rows = BTreeMap::<_, Vec<_>>::new();
        for row in file["data"].as_array().unwrap() {
            let node = row[position(&file, "path")].as_u64().unwrap();
            let path = paths[node as usize].clone();
            rows.entry(path).or_default().push(row.clone());
        }
        Self { file, rows }
    }

    /// Sorted.
    pub fn paths(&self) -> Vec<&str> {
        self.rows.keys().map(String::as_str).collect()
    }

    /// One for each rank.
    #[track_caller]
    pub fn values(&self, path: &str, column: &str) -> Vec<f64> {
        let Some(rows) = self.rows.get(path) else {
            panic!("no {path} in {:#?}", self.paths());
        };
        let column = position(&self.file, column);
        let value = |row: &Value| row[column].as_f64().unwrap();
        rows.iter().map(value).collect()
    }

    /// Sender, receiver, messages and bytes.
    pub fn messages(&self) -> Vec<[u64; 4]> {
        let details = &self.file["column_metadata"][position(&self.file, "path")];
        let messages = details["caliper-rs.details"]["messages"].clone();
        serde_json::from_value::<Option<_>>(messages)
            .unwrap()
            .unwrap_or_default()
    }
}

fn position(file: &Value, column: &str) -> usize {
    let columns = file["columns"].as_array().unwrap();
    let found = columns.iter().position(|name| name == column);
    found.unwrap_or_else(|| panic!("no column {column} in {columns:?}"))
}
