//! A comment for a pull request. Its reader does not see standard error, so it has the notes too.

use std::collections::BTreeSet;

use caliper_analysis::cores;

use super::comparison::{By, Comparison};
use super::gate::Gate;
use crate::output::markdown::code;

pub fn text(
    comparison: &Comparison,
    tables: &[By],
    gate: Option<&Gate>,
    caveats: &[&str],
) -> String {
    let mut blocks = Vec::new();
    let mut notes: Vec<String> = caveats.iter().map(|&it| it.to_owned()).collect();
    if let Some(gate) = gate {
        let word = if gate.has_passed() {
            "Passed"
        } else {
            "Failed"
        };
        blocks.push(format!("**{word}:** {}.\n", gate.finding()));
        blocks.push(list(gate.regressions(code)));
        notes.extend(gate.doubt());
    }
    let metric = code(&comparison.diff.metric.name);
    blocks.push(format!("{metric}: {}\n", comparison.subtraction(code)));
    for (by, sheet) in tables.iter().zip(comparison.sheets(tables)) {
        let heading = match by {
            By::Activity => "Elapsed time by activity",
            By::Function => "Own elapsed time by function",
            By::Region => "By region",
        };
        if tables != [By::Region] {
            blocks.push(format!("#### {heading}\n"));
        }
        blocks.push(sheet.markdown());
    }
    // These quote the names of files, hosts and regions.
    let mut quoted = cores::warning(&comparison.shared_cores(), "The changes");
    let mut told = BTreeSet::new();
    for run in comparison.sides.into_iter().flatten() {
        let news = run
            .notes()
            .into_iter()
            .filter(|note| told.insert(note.clone()));
        quoted.extend(news.map(|note| format!("{}: {note}", run.label)));
    }
    notes.extend(quoted.iter().map(|note| code(note)));
    if !notes.is_empty() {
        blocks.extend(["Notes:\n".to_owned(), list(notes.into_iter())]);
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {item}\n")).collect()
}
