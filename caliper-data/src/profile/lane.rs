use serde::{Deserialize, Serialize};

use super::Header;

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
    columns: usize,
    values: Vec<f64>,
}

impl Lane {
    pub fn zeroed(rank: u32, header: &Header) -> Self {
        let columns = header.columns.len();
        Self {
            rank,
            part: Part::Whole,
            sent: Vec::new(),
            columns,
            values: vec![0.0; columns * header.tree.len()],
        }
    }

    pub fn row(&self, path: usize) -> &[f64] {
        &self.values[path * self.columns..][..self.columns]
    }

    pub fn row_mut(&mut self, path: usize) -> &mut [f64] {
        &mut self.values[path * self.columns..][..self.columns]
    }

    /// One column's value for each path.
    pub fn column(&self, column: usize) -> impl Iterator<Item = f64> {
        self.values
            .iter()
            .skip(column)
            .step_by(self.columns)
            .copied()
    }
}
