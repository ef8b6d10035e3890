use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Header;
use super::status::Status;

/// Which part of a rank's run a lane covers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Part {
    Whole,
    Thread(u32),
    /// The block of the loop `name` that starts at iteration `first`.
    Iterations {
        name: String,
        first: u64,
    },
}

/// Point-to-point messages from a lane's rank to the world rank `to`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    pub to: u32,
    pub messages: u64,
    pub bytes: u64,
}

/// One value for each path and column of a header; 0 where the rank never went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub rank: u32,
    pub part: Part,
    pub sent: Vec<Traffic>,
    pub status: Option<Box<Status>>,
    columns: usize,
    values: Vec<f64>,
    sparse: Option<Sparse>,
}

/// Row 0 of the values stays zero, and stands for the paths that have no row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sparse {
    paths: usize,
    rows: BTreeMap<usize, usize>,
}

impl Lane {
    pub fn zeroed(rank: u32, header: &Header) -> Self {
        let columns = header.columns.len();
        Self {
            rank,
            part: Part::Whole,
            sent: Vec::new(),
            status: None,
            columns,
            values: vec![0.0; columns * header.tree.len()],
            sparse: None,
        }
    }

    /// Takes memory, and rows in a file, only for the paths that are written to.
    pub fn sparse(rank: u32, header: &Header) -> Self {
        let columns = header.columns.len();
        Self {
            rank,
            part: Part::Whole,
            sent: Vec::new(),
            status: None,
            columns,
            values: vec![0.0; columns],
            sparse: Some(Sparse {
                paths: header.tree.len(),
                rows: BTreeMap::new(),
            }),
        }
    }

    /// Zeros in the layout of `header`, and sparse if this lane is.
    pub fn blank_like(&self, header: &Header) -> Self {
        match self.sparse {
            Some(_) => Self::sparse(self.rank, header),
            None => Self::zeroed(self.rank, header),
        }
    }

    pub fn has_row(&self, path: usize) -> bool {
        (self.sparse.as_ref()).is_none_or(|sparse| sparse.rows.contains_key(&path))
    }

    /// Those that have a row, ascending.
    pub fn paths(&self) -> impl DoubleEndedIterator<Item = usize> {
        let all = 0..self
            .sparse
            .as_ref()
            .map_or_else(|| self.stored_rows(), |_| 0);
        all.chain(self.sparse.iter().flat_map(|it| it.rows.keys().copied()))
    }

    pub fn row(&self, path: usize) -> &[f64] {
        let find = |sparse: &Sparse| sparse.rows.get(&path).copied().unwrap_or(0);
        let row = self.sparse.as_ref().map_or(path, find);
        &self.values[row * self.columns..][..self.columns]
    }

    pub fn row_mut(&mut self, path: usize) -> &mut [f64] {
        let mut row = path;
        if let Some(Sparse { rows, .. }) = &mut self.sparse {
            let next = rows.len() + 1;
            row = *rows.entry(path).or_insert(next);
            self.values.resize((rows.len() + 1) * self.columns, 0.0);
        }
        &mut self.values[row * self.columns..][..self.columns]
    }

    /// One column's value for each path.
    pub fn column(&self, column: usize) -> impl Iterator<Item = f64> {
        let paths = (self.sparse.as_ref()).map_or_else(|| self.stored_rows(), |it| it.paths);
        (0..paths).map(move |path| self.row(path)[column])
    }

    fn stored_rows(&self) -> usize {
        self.values.len().checked_div(self.columns).unwrap_or(0)
    }
}
