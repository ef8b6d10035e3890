//! The `mpi-report`: each MPI function, and under it the regions that called it.

use std::collections::BTreeMap;

use super::table::Table;
use super::{Style, amount, framed, percent, seconds};
use crate::profile::{Header, Lane, Spread, column};

const FIGURES: [&str; 4] = [
    column::TIME,
    column::COUNT,
    column::BYTES_SENT,
    column::BYTES_RECEIVED,
];

/// Takes one rank at a time, because a function's minimum over ranks does not follow from its paths'.
pub struct MpiReport {
    /// Each function's row, followed by one for each caller.
    functions: Vec<Vec<Row>>,
    outside: Row,
    columns: [Option<usize>; FIGURES.len()],
}

struct Row {
    label: String,
    depth: usize,
    paths: Vec<usize>,
    figures: [Spread; FIGURES.len()],
}

impl Row {
    fn new(label: String, depth: usize, paths: Vec<usize>) -> Self {
        Self {
            label,
            depth,
            paths,
            figures: Default::default(),
        }
    }

    fn time(&self) -> Spread {
        self.figures[0]
    }
}

impl MpiReport {
    pub fn new(header: &Header) -> Self {
        let tree = &header.tree;
        let (calls, others): (Vec<_>, Vec<_>) =
            (0..tree.len()).partition(|&path| tree.is_mpi_call(path));
        let mut by_name: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        calls
            .into_iter()
            .for_each(|path| by_name.entry(tree.name(path)).or_default().push(path));
        let caller = |&path: &usize| {
            let label = tree
                .parent(path)
                .map_or("<outside regions>".to_owned(), |parent| {
                    tree.names(parent).join("/")
                });
            Row::new(label, 1, vec![path])
        };
        let function = |(name, paths): (&str, Vec<usize>)| {
            let callers: Vec<_> = paths.iter().map(caller).collect();
            std::iter::once(Row::new(name.to_owned(), 0, paths))
                .chain(callers)
                .collect()
        };
        Self {
            functions: by_name.into_iter().map(function).collect(),
            outside: Row::new("<outside MPI>".to_owned(), 0, others),
            columns: FIGURES.map(|name| header.column(name)),
        }
    }

    pub fn add(&mut self, lane: &Lane) {
        for row in self
            .functions
            .iter_mut()
            .flatten()
            .chain([&mut self.outside])
        {
            for (figure, column) in row.figures.iter_mut().zip(self.columns) {
                let value = |&path: &usize| column.map_or(0.0, |column| lane.row(path)[column]);
                figure.merge(Spread::of(
                    lane.rank,
                    row.paths.iter().map(value).fold(0.0, |a, b| a + b),
                ));
            }
        }
    }

    pub fn text(mut self, header: &Header, style: &Style) -> String {
        if self.functions.is_empty() {
            return framed(
                header,
                style,
                "No MPI call was recorded. Is the feature `mpi` of caliper-rs on?\n",
            );
        }
        let longest_first = |a: &Row, b: &Row| b.time().sum.total_cmp(&a.time().sum);
        self.functions
            .iter_mut()
            .for_each(|rows| rows[1..].sort_by(longest_first));
        self.functions.sort_by(|a, b| longest_first(&a[0], &b[0]));
        let total = self.outside.time().sum
            + self
                .functions
                .iter()
                .map(|rows| rows[0].time().sum)
                .sum::<f64>();
        let calls = || self.functions.iter().flatten();
        let rows = || calls().chain([&self.outside]);
        let labels = rows().map(|row| (row.label.as_str(), row.depth));
        let mut table = Table::new("Function and caller", labels, style.name_width());
        table.column("Time (min)", rows().map(|row| seconds(row.time().min)));
        table.column("Time (avg)", rows().map(|row| seconds(row.time().mean())));
        table.column("Time (max)", rows().map(|row| seconds(row.time().max)));
        table.column("Time %", rows().map(|row| percent(row.time().sum, total)));
        for (title, figure) in [("Visits", 1), ("Bytes sent", 2), ("Bytes received", 3)] {
            table.column(title, calls().map(|row| amount(row.figures[figure].sum)));
        }
        framed(header, style, &table.to_string())
    }
}
