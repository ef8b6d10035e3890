//! The results for people and for spreadsheets. The JSON is the network file.

use std::io::Write as _;

use anstream::adapter::strip_str;
use anstyle::Style;
use anyhow::Result;
use caliper_data::network::{Network, Piece, Point, Series};
use caliper_data::text::{counted, printable};
use caliper_data::unit::Unit::{Bytes, Seconds, Share};

use crate::output::{self, Cell, Format, Screen, Sheet, Table};

/// With the smallest and the largest, the sizes that people are shown.
const SHOWN_BYTES: [u64; 2] = [1 << 10, 1 << 16];

pub fn print(network: &Network, format: Format) -> Result<()> {
    let tell = |line: &str| {
        let _ = writeln!(std::io::stderr(), "cali-mpibench: {}", printable(line));
    };
    if format != Format::Table {
        (network.notes.iter()).for_each(|note| tell(&format!("note: {note}")));
    }
    match format {
        // Open MPI gives each rank a terminal, even if the job's output goes to a file.
        Format::Table => Ok(output::print(
            &strip_str(&screen(network).to_string()).to_string(),
        )?),
        Format::Json => output::print_json(&network.as_file()),
        Format::Csv => {
            let facts = facts(network);
            facts.iter().for_each(|(_, fact)| tell(fact));
            points_table(&points(network, |_, _| true)).print(format)
        }
    }
}

/// What has no place in a row.
fn facts(network: &Network) -> [(&'static str, String); 3] {
    let clock = &network.clock;
    let global = if clock.is_global { "" } else { "not " };
    [
        (
            "MPI clock",
            format!(
                "MPI_Wtick is {}. Clocks are {global}global; only durations are compared.",
                Seconds.show(clock.wtick)
            ),
        ),
        (
            "Timer",
            format!(
                "Resolution {}. A reading costs {}, which is not subtracted.",
                Seconds.show(clock.resolution),
                Seconds.show(clock.cost)
            ),
        ),
        (
            "For scale",
            format!(
                "A floating-point multiply takes {}.",
                Seconds.show(network.multiply)
            ),
        ),
    ]
}

pub fn screen(network: &Network) -> Screen {
    let (ranks, hosts) = (
        counted(network.ranks, "rank"),
        counted(network.hosts.len(), "host"),
    );
    let mut screen = Screen::new(&network.library, &format!("{ranks} on {hosts}"), None, 12);
    screen.notes(&network.notes);
    for (topic, fact) in facts(network) {
        screen.line(topic, &fact);
    }
    let shown = points(network, |series, index| {
        let is_at_an_end = index == 0 || index + 1 == series.points.len();
        is_at_an_end || SHOWN_BYTES.contains(&series.points[index].bytes)
    });
    let mut table = points_table(&shown);
    table.footer("Spread is the middle half of the trials, as a share of the median.");
    table.footer("--format csv and json have every size.");
    screen.above([table.sheet("Times"), fits(network)])
}

#[allow(dead_code, reason = "only the report shows it")]
pub fn every_size(network: &Network) -> Sheet {
    // Each row names its series, since the report can sort them.
    let mut rows = points(network, |_, _| true);
    rows.iter_mut().for_each(|row| row.1 = true);
    points_table(&rows).sheet("Every size")
}

/// A row of a series, and whether it is the first.
type Row<'a, T> = (&'a Series, bool, &'a T);

fn points(network: &Network, is_wanted: impl Fn(&Series, usize) -> bool) -> Vec<Row<'_, Point>> {
    let mut rows = Vec::new();
    for series in &network.series {
        let wanted = (0..series.points.len()).filter(|&index| is_wanted(series, index));
        rows.extend(wanted.map(|index| (series, index == 0, &series.points[index])));
    }
    rows
}

fn series_table<'a, T>(rows: &'a [Row<'a, T>]) -> Table<'a, Row<'a, T>> {
    let mut table = Table::of(rows);
    let once = |is_first: bool, cell: Cell| if is_first { cell } else { Cell::default() };
    table.field("operation", |row| Cell::text(&row.0.operation));
    table.field("ranks", |row| Cell::integer(row.0.ranks));
    table.display("Operation", move |row| {
        once(row.1, Cell::text(&row.0.operation))
    });
    table.display("Ranks", move |row| once(row.1, Cell::integer(row.0.ranks)));
    table
}

fn points_table<'a>(rows: &'a [Row<'a, Point>]) -> Table<'a, Row<'a, Point>> {
    let mut table = series_table(rows);
    table.column("bytes", "Bytes", |row| Cell::integer(row.2.bytes));
    table.column("min", "Min", |row| Cell::number(row.2.min, Seconds));
    table.column("median", "Median", |row| {
        Cell::number(row.2.median, Seconds)
    });
    table.column("spread", "Spread", |row| Cell::number(row.2.spread, Share));
    table.column("first", "First run", |row| {
        Cell::number(row.2.first, Seconds)
    });
    table.field("trials", |row| Cell::integer(row.2.trials));
    table.field("repeats", |row| Cell::integer(row.2.repeats));
    table.column("first_page_faults", "Its faults", |row| {
        Cell::integer(row.2.first_page_faults)
    });
    table.column("page_faults", "Later faults", |row| {
        Cell::integer(row.2.page_faults)
    });
    table.column("context_switches", "Switches", |row| {
        Cell::integer(row.2.context_switches)
    });
    table.field("too_short", |row| Cell::flag(row.2.too_short));
    let piece = |row: &Row<Point>| *row.0.piece(row.2.bytes as f64);
    table.field("latency", move |row| {
        Cell::number(piece(row).latency, Seconds)
    });
    table.field("bandwidth", move |row| {
        Cell::number(piece(row).bandwidth, Bytes)
    });
    table
}

fn fits(network: &Network) -> Sheet {
    let mut rows: Vec<Row<Piece>> = Vec::new();
    for series in &network.series {
        let pieces = series.pieces.iter().enumerate();
        rows.extend(pieces.map(|(index, piece)| (series, index == 0, piece)));
    }
    let or_dash = |value: Option<f64>, unit, suffix| {
        Cell::number(value, unit).then(Style::new(), value.map_or("-", |_| suffix))
    };
    let mut table = series_table(&rows);
    table.display("From bytes", |row| Cell::integer(row.2.from_bytes));
    table.display("To bytes", |row| Cell::integer(row.2.to_bytes));
    table.display("Fitted latency", move |row| {
        or_dash(row.2.latency, Seconds, "")
    });
    table.display("Bandwidth", move |row| {
        or_dash(row.2.bandwidth, Bytes, "/s")
    });
    table.display("Fit error", |row| Cell::number(row.2.error, Share));
    table.display("Measured at 0 bytes", |&(series, is_first, _)| {
        let empty = series
            .points
            .first()
            .filter(|point| is_first && point.bytes == 0);
        Cell::number(empty.map(|point| point.median), Seconds)
    });
    table.footer("Median time = latency + bytes / bandwidth. A - is too small a term to tell.");
    table.footer("Times are one way, and bandwidths those of one pair in one direction.");
    table.sheet("Fits")
}
