use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use caliper_analysis::paths::largest_first;
use caliper_analysis::progress::Progress;
use caliper_analysis::trace::{self, Selection, Trace};
use caliper_analysis::waits::report::{CauseRow, WaitReport, WaitRow};
use caliper_data::profile::Kind;
use caliper_data::text::{counted, ranges};
use caliper_data::unit::{Unit, ratio};

use super::named_with_caller;
use crate::options::{Print, ScreenLimit, SelectionFlags};
use crate::output::{self, Bar, Cell, Format, Link, Screen, Sheet, Table};

/// Find who waited for whom in a trace, and why
///
/// Shows late senders, late receivers and waiting in collectives, the rank and region that caused
/// each, the critical path, and the POP efficiencies. --ranks chooses whose waiting is listed; a
/// cause may be on any rank. CSV has the waits only.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali waits cali-trace.1
  cali waits cali-trace.1 --from 2s --to 3s --ranks 0-3
  cali waits cali-trace.1 --format json")]
pub struct Args {
    /// The trace's folder
    trace: PathBuf,
    #[command(flatten)]
    limit: ScreenLimit,
    #[command(flatten)]
    print: Print,
    #[command(flatten)]
    selection: SelectionFlags,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let progress = Bar::new();
        let whole = trace::load(&self.trace, &progress)?;
        progress.stage("Analysing", 1);
        let (report, trace) = WaitReport::of_selection(whole, &self.selection.get())?;
        drop(progress);
        if self.print.format != Format::Table {
            output::tell_notes(&trace.label, &trace.notes);
        }
        match self.print.format {
            Format::Table => screen(&report, &trace, &self.selection.get(), &self.limit).print(),
            Format::Json => output::print_json(&report),
            Format::Csv => {
                output::tell_cores(&report.shared_cores);
                print_csv(&report.waits)
            }
        }
    }
}

pub fn screen(
    report: &WaitReport,
    trace: &Trace,
    selection: &Selection,
    limit: &ScreenLimit,
) -> Screen {
    let facts = format!(
        "{} on {}, {}, {}",
        Unit::Seconds.show(report.elapsed),
        counted(report.ranks, "rank"),
        counted(report.messages, "message"),
        counted(report.collectives, "collective"),
    );
    let mut screen = Screen::new(&trace.label, &facts, Some(&trace.command), 12);
    screen.cores(&report.shared_cores, "The waits and their causes");
    screen.notes(&report.notes);
    let listed = (trace.ranks.iter()).filter(|rank| selection.has_rank(rank.rank));
    for (topic, line) in findings(report, listed.count()) {
        let cause = report.main_cause.as_ref().filter(|_| topic == "Cause");
        screen.linked_lines(topic, false, &[line], cause.map(cause_link));
    }
    let waits = (!report.waits.is_empty()).then(|| [causes(report, limit), waits(report, limit)]);
    screen.above(
        waits
            .into_iter()
            .flatten()
            .chain([critical_path(report, limit)]),
    )
}

fn cause_link(cause: &CauseRow) -> Link {
    Link::region(&cause.region.path).on(&[cause.rank])
}

fn causes(report: &WaitReport, limit: &ScreenLimit) -> Sheet {
    let mut table = limit.table(&report.causes);
    table.display("Caused", |row| Cell::number(row.time, Unit::Seconds));
    table.display("Share", |row| {
        Cell::number(ratio(row.time, report.waiting), Unit::Share)
    });
    table.display("Rank", |row| Cell::integer(row.rank));
    table.display("Work that others waited for", |row| {
        named_with_caller(&row.region.name, &row.region.caller)
    });
    if report
        .causes
        .iter()
        .any(|row| row.region.kind == Kind::MpiCall)
    {
        table.footer(
            "An MPI call is a cause by its transfer, or if its rank had to wait for a core.",
        );
    }
    table.link(cause_link);
    table.sheet("Causes")
}

fn waits(report: &WaitReport, limit: &ScreenLimit) -> Sheet {
    let rows = over_ranks(&report.waits);
    let mut table = limit.table(&rows);
    table.display("Waited", |(row, _)| Cell::number(row.time, Unit::Seconds));
    table.display("Kind", |(row, _)| Cell::text(row.kind.words()));
    table.display("Ranks", |(_, ranks)| rank_cell(ranks));
    table.display("Cause", |(row, _)| {
        Cell::text(format!(
            "{} on rank {}",
            row.cause.region.name, row.cause.rank
        ))
    });
    table.display("Call", |(row, _)| {
        let file = row
            .source
            .as_deref()
            .and_then(|source| source.rsplit('/').next());
        let place = file.map(|file| format!(" at {file}")).unwrap_or_default();
        let stuck = if row.returned { "" } else { ", did not return" };
        // A program without annotations has only the outermost region. A closure's name says no more.
        let function = row
            .called_by
            .as_ref()
            .filter(|it| row.region.caller.is_empty() && !it.contains("{closure"));
        let within = function.unwrap_or(&row.region.name);
        named_with_caller(&row.function, &format!("{within}{place}{stuck}"))
    });
    table.link(|(row, ranks)| Link {
        function: Some(row.function.clone()),
        source: row.source.clone(),
        ..Link::region(&row.region.path).on(ranks)
    });
    table.sheet("Largest waits")
}

fn critical_path(report: &WaitReport, limit: &ScreenLimit) -> Sheet {
    let mut table = limit.table(&report.critical_path);
    table.display("On path", |row| Cell::number(row.time, Unit::Seconds));
    table.display("Share", |row| {
        Cell::number(ratio(row.time, report.elapsed), Unit::Share)
    });
    table.display("Imbalance", |row| {
        Cell::number(row.imbalance, Unit::Seconds)
    });
    table.display("Ranks", |row| rank_cell(&row.ranks));
    table.display("Critical path", |row| {
        named_with_caller(&row.region.name, &row.region.caller)
    });
    table.link(|row| Link::region(&row.region.path).on(&row.ranks));
    table.sheet("Critical path")
}

fn findings(report: &WaitReport, listed_ranks: usize) -> Vec<(&'static str, String)> {
    let (time, share) = (
        |value| Unit::Seconds.show(value),
        |value| Unit::Share.show(value),
    );
    let Some(pop) = &report.efficiency else {
        return vec![(
            "Waiting",
            "none to be seen: there are no MPI calls between start-up and shutdown in this trace or part".to_owned(),
        )];
    };
    let kinds = report
        .kinds
        .iter()
        .map(|(kind, sum)| format!("{} {}", kind.words(), time(*sum)));
    let mut whose = counted(listed_ranks, "rank");
    if report.threads > listed_ranks {
        whose = format!("the {} threads that call MPI on {whose}", report.threads);
    }
    let waiting = format!(
        "{}, {} of the time of {}: {}",
        time(report.waiting),
        share(report.waiting_share),
        whose,
        kinds.collect::<Vec<_>>().join(", ")
    );
    let efficiency = format!(
        "{} parallel = {} load balance × {} serialisation × {} transfer",
        share(pop.parallel),
        share(pop.load_balance),
        share(pop.serialisation),
        share(pop.transfer)
    );
    let clocks = match report.clock.residual_error {
        Some(error) => format!(
            "agree within {}, after shifts of up to {}",
            time(error),
            time(report.clock.largest_offset)
        ),
        None => "not measured against each other, so short waits may be wrong".to_owned(),
    };
    let lost = 1.0 - pop.parallel;
    let is_explained = (report.shared_cores.iter()).any(|shared| shared.could_explain(lost));
    let cause = report
        .main_cause
        .iter()
        .filter(|_| !is_explained)
        .map(|cause| {
            let (part, place) = (share(cause.time / report.waiting), cause.region.phrase());
            (
                "Cause",
                format!("{part} of it is for rank {} within {place}", cause.rank),
            )
        });
    let rest = [("Efficiency", efficiency), ("Clocks", clocks)];
    [("Waiting", waiting)]
        .into_iter()
        .chain(cause)
        .chain(rest)
        .collect()
}

/// Adds up the rows that differ only in the rank that waited.
fn over_ranks(rows: &[WaitRow]) -> Vec<(WaitRow, Vec<u32>)> {
    let mut joined = BTreeMap::new();
    for row in rows {
        let place = (
            &row.function,
            &row.source,
            &row.called_by,
            &row.region.path,
            row.returned,
        );
        let empty = || {
            (
                WaitRow {
                    time: 0.0,
                    ..row.clone()
                },
                Vec::new(),
            )
        };
        let key = (row.kind, place, row.cause.rank, &row.cause.region.path);
        let (sum, ranks) = joined.entry(key).or_insert_with(empty);
        sum.time += row.time;
        ranks.push(row.rank);
    }
    let mut joined: Vec<_> = joined.into_values().collect();
    joined
        .iter_mut()
        .for_each(|(_, ranks)| ranks.sort_unstable());
    largest_first(&mut joined, |(row, _)| row.time);
    joined
}

fn rank_cell(ranks: &[u32]) -> Cell {
    const WIDEST: usize = 16;
    match ranges(ranks) {
        list if list.len() <= WIDEST => Cell::text(list),
        _ => Cell::text(counted(ranks.len(), "rank")),
    }
}

fn print_csv(rows: &[WaitRow]) -> Result<()> {
    let mut table = Table::of(rows);
    table.field("name", |row| Cell::text(&row.region.name));
    table.field("path", |row| Cell::text(&row.region.path));
    table.field("kind", |row| Cell::exact(serde_json::json!(row.kind)));
    table.field("rank", |row| Cell::integer(row.rank));
    table.field("function", |row| Cell::text(&row.function));
    table.field("source", |row| {
        Cell::text(row.source.as_deref().unwrap_or(""))
    });
    table.field("time", |row| Cell::number(row.time, Unit::Seconds));
    table.field("count", |row| Cell::integer(row.count));
    table.field("cause_rank", |row| Cell::integer(row.cause.rank));
    table.field("cause_name", |row| Cell::text(&row.cause.region.name));
    table.field("cause_path", |row| Cell::text(&row.cause.region.path));
    table.field("returned", |row| Cell::exact(row.returned.into()));
    table.print(Format::Csv)
}
