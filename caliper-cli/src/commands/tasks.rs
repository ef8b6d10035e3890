use std::path::PathBuf;

use anyhow::{Context, Result};
use caliper_analysis::cores::SharedCores;
use caliper_analysis::export::task_graph;
use caliper_analysis::progress::Progress;
use caliper_analysis::tasks::{Listed, TaskReport, counts};
use caliper_analysis::trace::tasks::TaskGraph;
use caliper_analysis::trace::{self, Trace, seconds};
use caliper_data::text::{counted, join_path, ranges};
use caliper_data::unit::{Unit, ratio};

use crate::options::{Print, ScreenLimit};
use crate::output::{self, Bar, Cell, FAINT, Format, Link, Screen, Sheet, Table};

/// Find what limits a task graph: too few workers, its critical path, or idle time
///
/// Shows each worker's idle share, each type's outliers, the area and critical-path bounds, the time
/// with too few ready tasks, and the makespan to expect on other numbers of workers. All use
/// exclusive task time. CSV has a row for each task.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali tasks cali-trace.1
  cali tasks cali-trace.1 --workers 12,48 --format json
  cali tasks cali-trace.1 --dot - | dot -Tsvg -o graph.svg")]
pub struct Args {
    /// The trace's folder
    trace: PathBuf,
    /// Predict the makespan on these numbers of workers
    #[arg(long, short, value_name = "N", value_delimiter = ',', default_value = "1,2,4,8,16,32",
        value_parser = clap::value_parser!(u32).range(1..))]
    workers: Vec<u32>,
    /// The MPI rank to analyse [default: the first that ran a task]
    #[arg(long, short, value_name = "RANK")]
    rank: Option<u32>,
    /// Write the graph for Graphviz instead; - is standard output
    #[arg(long, value_name = "OUT", conflicts_with = "format")]
    dot: Option<PathBuf>,
    #[command(flatten)]
    limit: ScreenLimit,
    #[command(flatten)]
    print: Print,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let progress = Bar::new();
        let mut trace = trace::load(&self.trace, &progress)?;
        // Much of the memory, and of no use here.
        trace
            .threads
            .iter_mut()
            .for_each(|thread| thread.steps = Vec::new());
        progress.stage("Analysing", 1);
        let graph = self
            .graph(&trace)
            .inspect_err(|_| output::tell_notes(&trace.label, &trace.notes))?;
        trace.ranks.clear();
        let mut report = TaskReport::new(&graph, counts::stream(&graph), &self.workers);
        report.file.clone_from(&trace.label);
        report.shared_cores = SharedCores::of(&trace.cores);
        report.notes.splice(0..0, trace.notes.iter().cloned());
        drop(progress);
        if self.print.format != Format::Table || self.dot.is_some() {
            output::tell_notes(&trace.label, &report.notes);
        }
        if let Some(path) = &self.dot {
            output::protect_inputs(path, &[&self.trace])?;
            return output::save(path, |out| Ok(task_graph::write(out, &graph, &report)?));
        }
        match self.print.format {
            Format::Table => screen(&report, &trace, &self.limit).print(),
            Format::Json => output::print_json(&report),
            Format::Csv => {
                output::tell_cores(&report.shared_cores);
                print_csv(&graph)
            }
        }
    }

    fn graph(&self, trace: &Trace) -> Result<TaskGraph> {
        let with_tasks = || trace.ranks.iter().filter(|rank| !rank.tasks.is_empty());
        let numbers: Vec<u32> = with_tasks().map(|rank| rank.rank).collect();
        let chosen = with_tasks().find(|rank| self.rank.is_none_or(|wanted| wanted == rank.rank));
        let mut graph = chosen.and_then(TaskGraph::of).with_context(|| match numbers[..] {
            [] => format!(
                "{} has no tasks; they come from caliper::task, and from join, scope and spawn in \
                 caliper::rayon",
                trace.label
            ),
            _ => format!("--rank names no rank with tasks; {} has them on {}", trace.label, ranges(&numbers)),
        })?;
        if self.rank.is_none() && numbers.len() > 1 {
            let (rank, all) = (graph.rank, ranges(&numbers));
            let note = format!("these are the tasks of rank {rank}; --rank chooses among {all}");
            graph.notes.push(note);
        }
        Ok(graph)
    }
}

pub fn screen(report: &TaskReport, trace: &Trace, limit: &ScreenLimit) -> Screen {
    let facts = format!(
        "{} on {}, {}, {}, depth {}",
        counted(report.tasks, "task"),
        counted(report.workers.len(), "worker"),
        counted(report.edges, "edge"),
        counted(report.waits, "wait"),
        report.depth,
    );
    let mut screen = Screen::new(&trace.label, &facts, Some(&trace.command), 15);
    screen.cores(
        &SharedCores::of(&trace.cores),
        "Idle workers, outliers and long paths",
    );
    screen.notes(&report.notes);
    for (topic, line) in findings(report) {
        let last = report
            .critical_path
            .last()
            .filter(|_| topic == "Critical path");
        screen.linked_lines(topic, false, &[line], last.map(task_link));
    }
    let outliers = (!report.outliers.is_empty()).then(|| outliers(report, limit));
    let tables = [workers(report), types(report, limit)]
        .into_iter()
        .chain(outliers);
    screen.above(tables.chain([predictions(report)]))
}

fn types(report: &TaskReport, limit: &ScreenLimit) -> Sheet {
    let mut table = limit.table(&report.types);
    table.display("Time", |row| time(row.time));
    table.display("Tasks", |row| Cell::integer(row.tasks as u64));
    table.display("Median", |row| time(row.median));
    table.display("Max", |row| time(row.max));
    table.display("Outliers", |row| Cell::integer(row.outliers as u64));
    table.display("On path", |row| time(row.on_critical_path));
    table.display("Type", |row| Cell::text(&row.name));
    table.link(|row| Link::region(join_path(&[&row.name])));
    table.sheet("Types")
}

fn outliers(report: &TaskReport, limit: &ScreenLimit) -> Sheet {
    let mut table = limit.table(&report.outliers);
    table.display("Time", |row| time(row.time));
    table.display("Start", |row| time(row.start));
    table.display("Thread", |row| Cell::integer(row.thread));
    table.display("Outlier", |row| {
        Cell::text(&row.kind).then(FAINT, &format!("  task {}", row.task))
    });
    table.link(task_link);
    table.sheet("Outliers")
}

/// A task's region has the name of its type.
fn task_link(task: &Listed) -> Link {
    Link {
        task: Some(task.task),
        time: Some([task.start, task.start + task.time]),
        ..Link::region(join_path(&[&task.kind]))
    }
}

fn time(seconds: f64) -> Cell {
    Cell::number(seconds, Unit::Seconds)
}

fn findings(report: &TaskReport) -> [(&'static str, String); 4] {
    let show = |time| Unit::Seconds.show(time);
    let share = |time| Unit::Share.show(ratio(time, report.makespan).unwrap_or(0.0));
    let (area, path) = (report.area_bound, report.critical_path_bound);
    let parallelism = Unit::Factor.show(ratio(report.work, path).unwrap_or(1.0));
    let excess = show((report.makespan - area.max(path)).max(0.0));
    [
        (
            "Makespan",
            format!(
                "{}, which is {excess} above the higher bound",
                show(report.makespan)
            ),
        ),
        (
            "Area bound",
            format!(
                "{}: {} of work, shared evenly",
                show(area),
                show(report.work)
            ),
        ),
        (
            "Critical path",
            format!(
                "{}: no number of workers gives a speed-up above {parallelism}",
                show(path)
            ),
        ),
        (
            "Ready tasks",
            format!(
                "fewer than workers for {} of the time, and fewer than idle workers for {}",
                share(report.few_ready),
                share(report.starved)
            ),
        ),
    ]
}

fn workers(report: &TaskReport) -> Sheet {
    let mut table = Table::of(&report.workers);
    table.display("Thread", |row| Cell::integer(row.thread));
    table.display("Tasks", |row| Cell::integer(row.tasks as u64));
    table.display("Busy", |row| time(row.time));
    table.display("Idle", |row| Cell::number(row.idle_share, Unit::Share));
    table.sheet("Workers")
}

fn predictions(report: &TaskReport) -> Sheet {
    let mut table = Table::of(&report.predictions);
    table.display("Workers", |row| Cell::integer(row.workers));
    table.display("Predicted", |row| time(row.makespan));
    table.display("Busy", |row| {
        let available = row.makespan * f64::from(row.workers);
        Cell::number(ratio(report.work, available), Unit::Share)
    });
    table.footer("if tasks and the code that creates them take as long as here");
    table.sheet("Predictions")
}

fn print_csv(graph: &TaskGraph) -> Result<()> {
    let mut rows: Vec<_> = (0_u32..)
        .zip(&graph.tasks)
        .map(|(id, task)| (id, task, Vec::new()))
        .collect();
    for &(earlier, later) in &graph.edges {
        rows[later as usize].2.push(earlier);
    }
    let mut table = Table::of(&rows);
    table.field("task", |row| Cell::integer(row.0));
    table.field("type", |row| Cell::text(graph.type_of(row.0)));
    table.field("thread", |row| Cell::integer(row.1.thread));
    table.field("created", |row| time(seconds(row.1.created)));
    table.field("ready", |row| time(seconds(row.1.ready)));
    table.field("start", |row| time(seconds(row.1.start)));
    table.field("end", |row| time(seconds(row.1.end)));
    table.field("time", |row| time(seconds(row.1.exclusive)));
    table.field("priority", |row| Cell::exact(row.1.priority.into()));
    table.field("iteration", |row| Cell::exact(row.1.iteration.into()));
    table.field("parent", |row| Cell::exact(row.1.parent.into()));
    table.field("predecessors", |row| Cell::list(&row.2));
    table.print(Format::Csv)
}
