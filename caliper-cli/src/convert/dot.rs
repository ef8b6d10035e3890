//! The call tree for Graphviz, shaded by a metric.

use std::io::{self, Write};

use crate::output::text;
use crate::profile::{Metric, Profile, ratio};

/// Of ColorBrewer's nine oranges, those on which black text can be read.
const SHADES: f64 = 6.0;

pub fn write(out: &mut dyn Write, profile: &Profile, metric: &Metric) -> io::Result<()> {
    let tree = profile.tree();
    let means = profile.means(metric);
    let largest = means.iter().copied().fold(0.0, f64::max);
    let mut title = vec![format!("{}, {}", metric.name, profile.coverage())];
    title.extend(profile.notes());
    writeln!(out, "digraph profile {{")?;
    writeln!(
        out,
        "  graph [rankdir=LR, labelloc=t, fontname=\"sans-serif\", label={}];",
        label(&title)
    )?;
    writeln!(
        out,
        "  node [shape=box, style=\"filled,rounded\", colorscheme=oranges9, fontname=\"sans-serif\"];"
    )?;
    for (path, _) in tree.preorder() {
        let heat = ratio(means[path], largest).unwrap_or(0.0).max(0.0);
        let shade = 1.0 + (heat * (SHADES - 1.0)).round();
        let lines = [tree.name(path).to_owned(), metric.unit.show(means[path])];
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
pub(super) fn label(lines: &[String]) -> String {
    let escape = |line: &String| {
        text::printable(line)
            .replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;")
    };
    let lines: Vec<String> = lines.iter().map(escape).collect();
    format!("\"{}\"", lines.join(r"\n"))
}
