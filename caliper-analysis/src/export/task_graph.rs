//! A task graph for Graphviz.

use std::collections::BTreeSet;
use std::io::{self, Write};

use caliper_data::format::dot::label;
use caliper_data::unit::Unit;

use crate::tasks::TaskReport;
use crate::trace::seconds;
use crate::trace::tasks::TaskGraph;

/// Of ColorBrewer's Set3.
const COLOURS: u32 = 12;

/// Solid arrows are dependencies. Dashed ones lead from a task to those it created, and through
/// the waits that other tasks follow. The critical path is bold.
pub fn write(out: &mut dyn Write, graph: &TaskGraph, report: &TaskReport) -> io::Result<()> {
    let critical: BTreeSet<_> = report.critical_path.iter().map(|step| step.task).collect();
    let steps = report.critical_path.windows(2);
    let critical_edges: BTreeSet<_> = steps.map(|pair| (pair[0].task, pair[1].task)).collect();
    writeln!(out, "digraph tasks {{")?;
    writeln!(
        out,
        "  node [shape=box, style=\"filled,rounded\", colorscheme=set312, fontname=\"sans-serif\"];"
    )?;
    for (id, task) in (0..).zip(&graph.tasks) {
        let mut lines = vec![graph.type_of(id).to_owned()];
        lines.push(Unit::Seconds.show(seconds(task.exclusive)));
        lines.extend(task.iteration.map(|step| format!("iteration {step}")));
        lines.extend((task.priority != 0).then(|| format!("priority {}", task.priority)));
        let (colour, width) = (
            1 + task.kind % COLOURS,
            if critical.contains(&id) { 3 } else { 1 },
        );
        let label = label(&lines);
        writeln!(
            out,
            "  t{id} [label={label}, fillcolor={colour}, penwidth={width}];"
        )?;
        match (task.after_wait, task.parent) {
            (Some(wait), _) => writeln!(out, "  w{wait} -> t{id} [style=dashed];")?,
            (None, Some(parent)) => writeln!(out, "  t{parent} -> t{id} [style=dashed];")?,
            (None, None) => {}
        }
    }
    let followed: BTreeSet<_> = graph.tasks.iter().filter_map(|it| it.after_wait).collect();
    for wait in followed {
        writeln!(out, "  w{wait} [label=wait, shape=diamond, style=solid];")?;
        for task in &graph.waits[wait as usize].awaited {
            writeln!(out, "  t{task} -> w{wait} [style=dashed];")?;
        }
    }
    for edge @ (earlier, later) in &graph.edges {
        let bold = if critical_edges.contains(edge) {
            " [penwidth=3]"
        } else {
            ""
        };
        writeln!(out, "  t{earlier} -> t{later}{bold};")?;
    }
    writeln!(out, "}}")
}
