//! Compares all that is public with the listings in `tests/api`.

mod cali;
mod languages;
mod layers;
mod library;
mod rust;

use std::path::Path;

use caliper_tests::repository;
use regex_lite::Regex;

/// The first group of each match.
fn captures(pattern: &str, text: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let matches = pattern.captures_iter(text);
    matches.map(|groups| groups[1].to_owned()).collect()
}

/// The Rust code in a file or below a folder of the checkout, without comments and unit tests.
fn source(path: impl AsRef<Path>) -> String {
    let path = repository("").join(path);
    if path.is_dir() {
        let entries = path.read_dir().unwrap();
        return entries.map(|entry| source(entry.unwrap().path())).collect();
    }
    if path.to_string_lossy().ends_with("tests.rs") {
        return String::new();
    }
    let text = std::fs::read_to_string(&path).unwrap_or_else(|cause| panic!("{path:?}: {cause}"));
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let lines = code.split_inclusive('\n');
    lines
        .filter(|line| !line.trim_start().starts_with("//"))
        .collect()
}
