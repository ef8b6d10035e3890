use foldhash::HashMap;

use super::{Header, Lane, Spread, column};

/// Every path and column over ranks, in memory that does not grow with the ranks.
#[derive(Clone, Debug)]
pub struct Summary {
    columns: usize,
    ranks: u32,
    all: Vec<Spread>,
    among_entered: Vec<Spread>,
    inclusive: Option<usize>,
    /// For each path, the squared deviations of inclusive time from its mean, by Welford's method.
    squares: Vec<f64>,
    /// By position in `all`. The mean of the ranks' percentiles would be no percentile.
    percentiles: HashMap<usize, f64>,
}

impl Summary {
    pub fn new(header: &Header) -> Self {
        let columns = header.columns.len();
        let empty = vec![Spread::default(); columns * header.tree.len()];
        let mut percentiles = HashMap::default();
        for (name, share) in column::PERCENTILES {
            for (at, &path) in header
                .column(name)
                .into_iter()
                .cycle()
                .zip(header.visits.keys())
            {
                percentiles.extend(
                    header
                        .percentile(path, share)
                        .map(|it| (path * columns + at, it)),
                );
            }
        }
        Self {
            percentiles,
            columns,
            ranks: 0,
            all: empty.clone(),
            among_entered: empty,
            inclusive: header.column(column::INCLUSIVE),
            squares: vec![0.0; header.tree.len()],
        }
    }

    pub fn add(&mut self, lane: &Lane) {
        self.ranks += 1;
        let width = self.columns.max(1);
        let rows = self
            .all
            .chunks_mut(width)
            .zip(self.among_entered.chunks_mut(width));
        for (path, (all, among_entered)) in rows.enumerate() {
            let row = lane.row(path);
            let entered = row.iter().any(|&value| value != 0.0);
            if let Some(column) = self.inclusive {
                let deviation = row[column] - all[column].mean();
                self.squares[path] += deviation * deviation * (1.0 - 1.0 / f64::from(self.ranks));
            }
            for (column, &value) in row.iter().enumerate() {
                all[column].merge(Spread::of(lane.rank, value));
                if entered {
                    among_entered[column].merge(Spread::of(lane.rank, value));
                }
            }
        }
    }

    pub fn ranks(&self) -> u32 {
        self.ranks
    }

    /// How many ranks have anything at `path`.
    pub fn entered(&self, path: usize) -> u32 {
        self.among_entered
            .get(path * self.columns)
            .map_or(0, |spread| spread.ranks)
    }

    /// Over all ranks; those that never entered count as 0, as in Hatchet.
    pub fn spread(&self, path: usize, column: usize) -> Spread {
        let at = path * self.columns + column;
        self.with_percentile(at, self.all[at])
    }

    /// Makes the mean that of all visits of the job. It lies between those of the ranks.
    fn with_percentile(&self, at: usize, spread: Spread) -> Spread {
        let (ranks, Spread { min, max, .. }) = (f64::from(spread.ranks), self.among_entered[at]);
        let sum = (self.percentiles.get(&at)).map_or(spread.sum, |it| it.max(min).min(max) * ranks);
        Spread { sum, ..spread }
    }

    /// The same by a column's name; all 0 if there is no such column.
    pub fn named(&self, header: &Header, path: usize, name: &str) -> Spread {
        let column = header.column(name);
        column.map_or_else(Spread::default, |column| self.spread(path, column))
    }

    /// Of inclusive time, over all ranks.
    pub fn variance(&self, path: usize) -> f64 {
        self.squares[path] / f64::from(self.ranks.max(1))
    }

    /// Over the ranks that entered `path`.
    pub fn spread_among_entered(&self, path: usize, column: usize) -> Spread {
        let at = path * self.columns + column;
        self.with_percentile(at, self.among_entered[at])
    }
}
