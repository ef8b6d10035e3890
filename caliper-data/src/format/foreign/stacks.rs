//! What the readers share: from weighted stacks to a profile.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use crate::profile::{Data, Header, Lane, column, key};
use crate::unit::Unit;

/// The path of a sample that has no frames.
pub const NO_STACK: &str = "[no stack]";
/// Ranks times paths times columns.
const MAX_VALUES: usize = 1 << 27;

/// `[libc.so.6]`, for any code of that binary that has no name.
pub fn nameless(binary: &str) -> String {
    match binary {
        "" => "[unknown]".to_owned(),
        _ if binary.starts_with('[') => binary.to_owned(),
        _ => crate::symbols::unnamed(binary, None),
    }
}

pub struct Stacks {
    pub header: Header,
    /// By rank: path, column and value.
    weights: BTreeMap<u32, Vec<(usize, usize, f64)>>,
}

impl Stacks {
    pub fn new(format: &str) -> Self {
        let mut header = Header::default();
        header.set(key::READ_FROM, format);
        let weights = BTreeMap::new();
        Self { header, weights }
    }

    /// A new column, which is ours of that name if the units agree. Without `time`, commands show
    /// the first.
    pub fn column(&mut self, name: &str, unit: Unit) -> usize {
        // These are own values, whatever the file calls them.
        let name = name.replace("(inc)", "inc").replace('#', " ");
        let name = match column::is_built_in(&name) {
            true if column::of(&name).unit == unit => name,
            true if unit == Unit::Count => format!("{name} count"),
            _ => column::with_unit(&name, unit),
        };
        let later = (2_u64..).map(|number| format!("{name} {number}"));
        let mut names = std::iter::once(name.clone()).chain(later);
        let free = names.find(|name| self.header.column(name).is_none());
        self.header.columns.extend(free);
        self.header.columns.len() - 1
    }

    pub fn add(&mut self, rank: u32, path: usize, column: usize, value: f64) -> Result<()> {
        (self.weights.entry(rank).or_default()).push((path, column, value));
        let (ranks, paths) = (self.weights.len(), self.header.tree.len());
        let columns = self.header.columns.len();
        ensure!(
            ranks.saturating_mul(paths).saturating_mul(columns) <= MAX_VALUES,
            "{ranks} ranks, {paths} call paths and {columns} columns are above the limit of \
             {MAX_VALUES} values; filter the file with the tool that wrote it"
        );
        Ok(())
    }

    pub fn finish(self) -> Result<Data> {
        let Self {
            mut header,
            weights,
        } = self;
        ensure!(
            !weights.is_empty(),
            "the file holds no samples; record a longer run"
        );
        header.tree.guess_kinds();
        let lane = |(rank, weights): (u32, Vec<(usize, usize, f64)>)| {
            let mut lane = Lane::zeroed(rank, &header);
            for (path, column, value) in weights {
                lane.row_mut(path)[column] += value;
            }
            lane
        };
        let lanes = weights.into_iter().map(lane).collect();
        let names = header.columns.clone();
        let mut data = Data { header, lanes };
        for (position, name) in names.iter().enumerate() {
            if position == 0 || name == column::TIME || !column::is_built_in(name) {
                data = data.with_inclusive(name);
            }
        }
        Ok(data)
    }
}
