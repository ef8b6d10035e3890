//! The call tree for Graphviz, shaded by a metric.

use std::io::{self, Write};

use crate::profile::Tree;
use crate::text;
use crate::unit::{Unit, ratio};

/// Of ColorBrewer's nine oranges, those on which black text can be read.
const SHADES: f64 = 6.0;

/// `values` has one for each path.
pub fn write(
    out: &mut dyn Write,
    tree: &Tree,
    values: &[f64],
    unit: Unit,
    title: &[String],
) -> io::Result<()> {
    let largest = values.iter().copied().fold(0.0, f64::max);
    writeln!(out, "digraph profile {{")?;
    writeln!(
        out,
        "  graph [rankdir=LR, labelloc=t, fontname=\"sans-serif\", label={}];",
        label(title)
    )?;
    writeln!(
        out,
        "  node [shape=box, style=\"filled,rounded\", colorscheme=oranges9, fontname=\"sans-serif\"];"
    )?;
    for (path, _) in tree.preorder() {
        let heat = ratio(values[path], largest).unwrap_or(0.0).max(0.0);
        let shade = 1.0 + (heat * (SHADES - 1.0)).round();
        let lines = [tree.name(path).to_owned(), unit.show(values[path])];
        writeln!(
            out,
            "  n{path} [label={}, fillcolor={shade}];",
            label(&lines)
        )?;
        if let Some(parent) = tree.parent(path) {
            writeln!(out, "  n{parent} -> n{path};")?;
        }
    }
    writeln!(out, "}}")
}

/// Graphviz expands backslash sequences and HTML entities inside quotes.
pub fn label(lines: &[String]) -> String {
    let escape = |line: &String| {
        text::printable(line)
            .replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;")
    };
    let lines: Vec<String> = lines.iter().map(escape).collect();
    format!("\"{}\"", lines.join(r"\n"))
}
