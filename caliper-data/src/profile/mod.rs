//! A profile as plain data, and its merge.
//!
//! A [`Header`] holds what all ranks share and grows with the paths only. A [`Lane`] holds one
//! rank's numbers. Writers take the header first and then one lane at a time, so that no process
//! needs all lanes at once.

pub mod activity;
pub mod by_class;
pub mod code;
pub mod column;
pub mod cores;
pub mod files;
mod function;
mod header;
pub mod histogram;
pub mod key;
mod lane;
mod loops;
mod metadata;
mod parts;
mod relocation;
mod small;
pub mod spot;
mod spread;
pub mod status;
mod strides;
mod summary;
mod thread_load;
mod tree;
mod window;

pub use activity::Activity;
pub use function::{Function, tell_apart};
pub use header::Header;
pub use lane::{Lane, Part, Traffic};
pub use loops::{Block, Loop};
pub use metadata::Metadata;
pub use relocation::Relocation;
pub use small::{SmallRegion, small_regions};
pub use spread::Spread;
pub use strides::Strides;
pub use summary::Summary;
pub use thread_load::ThreadLoad;
pub use tree::{Kind, MAX_DEPTH, RAYON, Source, Tree, has_mpi_prefix};
pub use window::SNAPSHOT_NOTE;

/// A whole profile in memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Data {
    pub header: Header,
    /// In order of rank.
    pub lanes: Vec<Lane>,
}

impl Data {
    /// The union of several ranks' profiles, whose trees and columns may differ.
    pub fn merge(parts: Vec<Data>) -> Data {
        let header = merged_header(&parts);
        let mut lanes: Vec<Lane> = parts
            .into_iter()
            .flat_map(|part| part.lanes_for(&header))
            .collect();
        lanes.sort_by_key(|lane| lane.rank);
        Data { header, lanes }
    }

    /// Our lanes in the layout of `merged`, into which our header was merged.
    pub fn lanes_for(self, merged: &Header) -> Vec<Lane> {
        let relocation = Relocation::new(&self.header, merged);
        self.lanes
            .into_iter()
            .map(|lane| relocation.apply(lane))
            .collect()
    }

    /// Derives `time (inc)` from `time` where it is absent.
    pub fn with_inclusive_time(self) -> Self {
        self.with_inclusive(column::TIME)
    }

    /// Derives the subtree sums of the column `name` where they are absent.
    pub fn with_inclusive(self, name: &str) -> Self {
        let of_sums = column::inclusive_of(name);
        let (Some(own), None) = (self.header.column(name), self.header.column(&of_sums)) else {
            return self;
        };
        let mut header = self.header.clone();
        let inclusive = header.columns.len();
        header.columns.push(of_sums);
        let mut lanes = self.lanes_for(&header);
        for lane in &mut lanes {
            let mut sums: Vec<f64> = lane.column(own).collect();
            header.tree.accumulate(&mut sums);
            for (path, sum) in sums.into_iter().enumerate() {
                lane.row_mut(path)[inclusive] = sum;
            }
        }
        Data { header, lanes }
    }

    /// The lanes that cover a whole rank.
    pub fn ranks(&self) -> impl Iterator<Item = &Lane> {
        self.lanes.iter().filter(|lane| lane.part == Part::Whole)
    }

    pub fn summary(&self) -> Summary {
        let mut summary = Summary::new(&self.header);
        self.ranks().for_each(|lane| summary.add(lane));
        summary
    }
}

/// By halves, since one running header with the samples of all ranks would be rebuilt for each.
fn merged_header(parts: &[Data]) -> Header {
    let (mut header, mut rest) = (Header::default(), parts);
    if parts.len() > 2 {
        let (first, second) = parts.split_at(parts.len() / 2);
        (header, rest) = (merged_header(first), &[]);
        header.merge(&merged_header(second));
    }
    rest.iter().for_each(|part| header.merge(&part.header));
    header
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rank(rank: u32, child: &str, metric: &str, value: f64) -> Data {
        let mut header = Header::default();
        let main = header.tree.insert(None, "main");
        let child = header.tree.insert(Some(main), child);
        header.columns = vec![column::COUNT.into(), metric.into()];
        let mut lane = Lane::zeroed(rank, &header);
        lane.row_mut(main)[0] = 1.0;
        lane.row_mut(child).copy_from_slice(&[2.0, value]);
        Data {
            header,
            lanes: vec![lane],
        }
    }

    #[test]
    fn different_trees_and_columns_merge_into_dense_lanes() {
        let merged = Data::merge(vec![
            rank(1, "io", "bytes", 7.0),
            rank(0, "solve", "cells", 4.0),
        ]);
        assert_eq!(merged.header.columns, ["count", "bytes", "cells"]);
        let solve = merged.header.tree.find(&["main", "solve"]).unwrap();
        let io = merged.header.tree.find(&["main", "io"]).unwrap();
        assert_eq!(merged.lanes[0].row(solve), [2.0, 0.0, 4.0]);
        assert_eq!(merged.lanes[0].row(io), [0.0; 3]);
        assert_eq!(merged.lanes[1].row(io), [2.0, 7.0, 0.0]);
    }

    #[test]
    fn a_summary_counts_absent_ranks_as_zero_and_says_how_many_entered() {
        let parts = (0..8).map(|r| rank(r, if r < 2 { "io" } else { "solve" }, "time", 4.0));
        let merged = Data::merge(parts.collect());
        let io = merged.header.tree.find(&["main", "io"]).unwrap();
        let summary = merged.summary();
        let time = summary.spread(io, 1);
        assert_eq!((summary.entered(io), summary.ranks()), (2, 8));
        assert_eq!(
            (time.min, time.mean(), time.max, time.sum),
            (0.0, 1.0, 4.0, 8.0)
        );
    }
}
