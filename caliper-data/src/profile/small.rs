//! Regions so small that measuring distorts them: one rule for the runtime report and `cali`.

use foldhash::HashMap;

use super::{Header, Summary, column, key};

/// A region is too small if recording costs this share of its time...
const OF_ITS_TIME: f64 = 0.1;
/// ...and this share of the run...
const OF_THE_RUN: f64 = 0.005;
/// ...and this long on a rank, below which no figure is worth improving.
const LEAST_SECONDS: f64 = 1e-3;

/// All timed paths of one name, since that is what a filter excludes. Means over ranks.
pub struct SmallRegion<'a> {
    pub name: &'a str,
    pub visits: f64,
    /// With children.
    pub seconds: f64,
}

/// Costliest first. Paths whose time is estimated are no longer timed, so they do not count.
pub fn small_regions<'a>(header: &'a Header, summary: &Summary) -> Vec<SmallRegion<'a>> {
    let visit_cost = header.number(key::REGION_COST).unwrap_or(0.0);
    let columns = [column::COUNT, column::INCLUSIVE].map(|name| header.column(name));
    let [Some(count), Some(inclusive)] = columns else {
        return Vec::new();
    };
    let (tree, error) = (&header.tree, header.column(column::TIME_ERROR));
    let (mut total, mut by_name) = (0.0, HashMap::default());
    for path in 0..tree.len() {
        let (name, seconds) = (tree.name(path), summary.spread(path, inclusive).mean());
        if tree.parent(path).is_none() {
            total += seconds;
        }
        let is_estimated = error.is_some_and(|error| summary.spread(path, error).max > 0.0);
        if !is_estimated && !tree.is_mpi_call(path) {
            let region = by_name.entry(name).or_insert(SmallRegion {
                name,
                visits: 0.0,
                seconds: 0.0,
            });
            region.visits += summary.spread(path, count).mean();
            region.seconds += seconds;
        }
    }
    let least = (OF_THE_RUN * total).max(LEAST_SECONDS);
    let is_small = |region: &SmallRegion| {
        region.visits * visit_cost > (OF_ITS_TIME * region.seconds).max(least)
    };
    let mut small: Vec<_> = by_name.into_values().filter(is_small).collect();
    small.sort_by(|a, b| b.visits.total_cmp(&a.visits).then(a.name.cmp(b.name)));
    small
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::{Data, Lane};

    #[test]
    fn a_name_is_flagged_once_if_all_its_timed_paths_cost_enough() {
        let mut header = Header::default();
        header.set(key::REGION_COST, 1e-7);
        header.columns = [column::COUNT, column::INCLUSIVE, column::TIME_ERROR]
            .map(String::from)
            .into();
        let rows = [
            (None, "main", [1.0, 100.0, 0.0]),
            (Some(0), "long", [1e7, 11.0, 0.0]),
            (Some(0), "split", [3e6, 2.0, 0.0]),
            (Some(1), "split", [3e6, 2.0, 0.0]),
            (Some(0), "rare", [4e6, 0.4, 0.0]),
            (Some(0), "estimated", [1e8, 1.0, 0.1]),
            (Some(0), "MPI_Test", [1e8, 20.0, 0.0]),
        ];
        let paths = rows.map(|(parent, name, _)| header.tree.insert(parent, name));
        header.tree.guess_kinds();
        let mut lanes = vec![Lane::zeroed(0, &header)];
        for (path, (.., values)) in paths.into_iter().zip(rows) {
            lanes[0].row_mut(path).copy_from_slice(&values);
        }
        let data = Data { header, lanes };
        let small = small_regions(&data.header, &data.summary());
        let found: Vec<_> = small
            .iter()
            .map(|it| (it.name, it.visits, it.seconds))
            .collect();
        assert_eq!(found, [("split", 6e6, 4.0)]);
        let report = crate::report::runtime(&data.header, &data.summary(), &Default::default());
        assert_eq!(report.matches("exclude_regions(").count(), 1);
        assert!(report.contains("exclude_regions(split)"));
    }
}
