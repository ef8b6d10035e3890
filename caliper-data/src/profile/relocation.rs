use super::{Header, Lane};

/// Where the paths and columns of one header lie in another, into which it was merged.
pub struct Relocation<'a> {
    merged: &'a Header,
    paths: Vec<Option<usize>>,
    columns: Vec<Option<usize>>,
}

impl<'a> Relocation<'a> {
    pub fn new(own: &Header, merged: &'a Header) -> Self {
        Self {
            merged,
            paths: merged.tree.locate(&own.tree),
            columns: own.columns.iter().map(|name| merged.column(name)).collect(),
        }
    }

    pub fn apply(&self, lane: Lane) -> Lane {
        let mut moved = lane.blank_like(self.merged);
        for from in lane.paths() {
            let Some(to) = self.paths[from].filter(|_| self.columns.iter().any(Option::is_some))
            else {
                continue;
            };
            let row = moved.row_mut(to);
            for (value, column) in lane.row(from).iter().zip(&self.columns) {
                column.inspect(|&column| row[column] = *value);
            }
        }
        moved.part = lane.part;
        moved.sent = lane.sent;
        moved.status = lane.status;
        moved
    }
}
