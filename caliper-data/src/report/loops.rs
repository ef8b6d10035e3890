//! The `loop-report`.

use super::table::Table;
use super::{Style, framed, seconds};
use crate::profile::{Block, Header, Loop};
use crate::text::printable;

/// A longer loop is shown in groups of blocks, with its slowest block named below.
const MAX_ROWS: usize = 20;

/// Blocks that are shown as one row.
struct Stretch<'a>(&'a [Block]);

impl Stretch<'_> {
    fn iterations(&self) -> u64 {
        self.0.iter().map(|block| block.iterations).sum()
    }

    fn time(&self) -> f64 {
        self.0.iter().map(|block| block.seconds.mean()).sum()
    }
}

/// `every_block` is for users who chose the block length themselves.
pub fn loops(header: &Header, style: &Style, every_block: bool) -> String {
    if header.loops.is_empty() {
        return framed(
            header,
            style,
            "No loop was marked; use caliper::iteration(name, index).\n",
        );
    }
    let wholes = header
        .loops
        .iter()
        .map(|marked| (marked.name.clone(), Stretch(&marked.blocks)));
    let mut body = format!(
        "Loop summary (seconds are means over ranks)\n{}",
        table("Loop", wholes, style)
    );
    for marked in &header.loops {
        let per_row = match style
            .most_rows
            .unwrap_or(if every_block { 0 } else { MAX_ROWS })
        {
            0 => 1,
            rows => marked.blocks.len().div_ceil(rows).max(1),
        };
        let rows = marked
            .blocks
            .chunks(per_row)
            .map(|blocks| (blocks[0].first.to_string(), Stretch(blocks)));
        body += &format!(
            "\nIteration summary ({})\n{}",
            printable(&marked.name),
            table("Block", rows, style)
        );
        body += &slowest(marked).unwrap_or_default();
    }
    framed(header, style, &body)
}

fn table<'a>(
    title: &str,
    rows: impl Iterator<Item = (String, Stretch<'a>)>,
    style: &Style,
) -> Table {
    let (names, rows): (Vec<_>, Vec<_>) = rows.unzip();
    let mut table = Table::new(
        title,
        names.iter().map(|name| (name.as_str(), 0)),
        style.name_width(),
    );
    table.column(
        "Iterations",
        rows.iter().map(|row| row.iterations().to_string()),
    );
    table.column("Time (s)", rows.iter().map(|row| seconds(row.time())));
    table.column(
        "Iter/s",
        rows.iter()
            .map(|row| format!("{:.2}", row.iterations() as f64 / row.time().max(1e-9))),
    );
    table
}

fn slowest(marked: &Loop) -> Option<String> {
    let each = |block: &Block| block.seconds.max / block.iterations.max(1) as f64;
    let block = marked
        .blocks
        .iter()
        .max_by(|a, b| each(a).total_cmp(&each(b)))?;
    let which = match marked.stride {
        1 => format!("iteration {}", block.first),
        stride => format!(
            "iterations {} to {}",
            block.first,
            block.first.saturating_add(stride - 1)
        ),
    };
    let whole = Stretch(&marked.blocks);
    Some(format!(
        "Slowest: {which}, {} s each on rank {}; the mean is {} s\n",
        seconds(each(block)),
        block.seconds.max_rank,
        seconds(whole.time() / whole.iterations().max(1) as f64),
    ))
}
