//! Strong and weak scaling of each region, over ranks, threads or both.

mod basis;
mod losses;
pub mod model;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use caliper_data::profile::Tree;
use caliper_data::unit::{Unit, ratio};
use serde::Serialize;

use crate::cores::SharedCores;
use crate::efficiency::ACCEPTABLE;
use crate::paths::largest_first;
use crate::profile::{Metric, Profile};
use basis::elapsed_column;

pub use basis::Basis;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// The same problem at every size: ideally, time falls in proportion.
    Strong,
    /// The same problem for each worker: ideally, time stays the same.
    Weak,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Size {
    /// Ranks times threads.
    pub workers: u64,
    pub ranks: u32,
    pub threads: u32,
}

pub struct Scaling {
    pub tree: Tree,
    pub metric: Metric,
    pub basis: Basis,
    /// Ascending; the first is the baseline.
    pub sizes: Vec<Size>,
    /// Whether some size was run more than once.
    pub has_repeats: bool,
    /// Whether some run has several ranks and no MPI calls, so that waiting passes for work.
    pub hides_waiting: bool,
    tells_losses: bool,
    /// For each size, of the first of its runs that lacked cores.
    pub shared_cores: Vec<Option<SharedCores>>,
    /// The whole run, and then each region that matters, in preorder.
    pub series: Vec<Series>,
}

pub struct Series {
    /// `None` for the whole run.
    pub path: Option<usize>,
    pub depth: usize,
    /// One for each size.
    pub points: Vec<Point>,
    /// The index of the size from which on efficiency stays below [`ACCEPTABLE`].
    pub stops_at: Option<usize>,
    /// How far the largest size is above the ideal, without what callees lose. The losses of all
    /// regions add up to that of the whole run, but for time outside regions.
    pub own_loss: f64,
}

#[derive(Clone, Copy, Serialize)]
pub struct Point {
    pub value: f64,
    pub speedup: Option<f64>,
    pub efficiency: Option<f64>,
}

impl Scaling {
    /// Leaves out regions that never reach `threshold` of the whole run.
    pub fn new(
        profiles: &[Profile],
        metric: Option<&str>,
        kind: Kind,
        threshold: f64,
    ) -> Result<Self> {
        let name = metric.unwrap_or_else(|| elapsed_column(profiles));
        let metric = profiles[0].metric(name)?;
        let basis = Basis::of(profiles, &metric);
        let mut tree = Tree::default();
        let places: Vec<_> = profiles
            .iter()
            .map(|profile| tree.merge(profile.tree()))
            .collect();

        let whole = tree.len();
        let mut runs: BTreeMap<Size, Vec<Vec<f64>>> = BTreeMap::new();
        let mut parts = runs.clone();
        for (profile, places) in profiles.iter().zip(places) {
            let metric = profile.metric(name)?;
            let (of_paths, of_run) = basis.values(profile, &metric)?;
            let own = losses::own_parts(profile, &metric, basis, of_run)?;
            for (table, of_paths) in [(&mut runs, of_paths), (&mut parts, own)] {
                let mut values = vec![0.0; whole + 1];
                for (&place, value) in places.iter().zip(of_paths) {
                    values[place] = value;
                }
                values[whole] = of_run;
                table.entry(size_of(profile)).or_default().push(values);
            }
        }
        let sizes: Vec<Size> = runs.keys().copied().collect();
        ensure!(
            sizes.len() > 1,
            "every profile has {} x {} ranks x threads; scaling needs runs of different sizes \
             (cali diff compares runs of one size, and --fit KEY follows other metadata)",
            sizes[0].ranks,
            sizes[0].threads
        );
        let values: Vec<Vec<f64>> = runs.values().map(|repeats| medians(repeats)).collect();
        let parts: Vec<_> = parts
            .values_mut()
            .map(|it| losses::of_median_run(it))
            .collect();
        let shared_cores = |&size: &Size| {
            let runs = profiles.iter().filter(|run| size_of(run) == size);
            let mut timed = runs.filter(|_| metric.unit == Unit::Seconds);
            timed.find_map(|run| Some(run.shared_cores()?.in_file(&run.label)))
        };
        let shared_cores: Vec<_> = sizes.iter().map(shared_cores).collect();
        let study = Study {
            shared_cores: &shared_cores,
            kind,
            sizes: &sizes,
            values: &values,
            parts: &parts,
        };
        let series = study.series(&tree, threshold);
        let tells_losses = metric.is_additive() && !study.is_explained(sizes.len() - 1);
        let hides_waiting = profiles.iter().any(hides_waiting);
        let has_repeats = sizes.len() < profiles.len();
        Ok(Self {
            tree,
            metric,
            basis,
            sizes,
            has_repeats,
            hides_waiting,
            tells_losses,
            shared_cores,
            series,
        })
    }

    pub fn name(&self, series: &Series) -> &str {
        series
            .path
            .map_or("(whole run)", |path| self.tree.name(path))
    }

    /// What the values are.
    pub fn measure(&self) -> String {
        let name = &self.metric.name;
        match self.basis {
            _ if self.metric.is_over_ranks() => name.clone(),
            Basis::SlowestRank => format!("{name} of the slowest rank"),
            Basis::Mean => format!("{name}, mean over ranks"),
        }
    }

    /// What the sizes count.
    pub fn axis(&self) -> &'static str {
        let first = self.sizes[0];
        if self.sizes.iter().all(|size| size.threads == first.threads) {
            "ranks"
        } else if self.sizes.iter().all(|size| size.ranks == first.ranks) {
            "threads"
        } else {
            "ranks × threads"
        }
    }

    pub fn size_label(&self, index: usize) -> String {
        let Size { ranks, threads, .. } = self.sizes[index];
        match self.axis() {
            "ranks" => ranks.to_string(),
            "threads" => threads.to_string(),
            _ => format!("{ranks}×{threads}"),
        }
    }

    /// The regions that lose most against the ideal, with the costliest first. There are none if the
    /// run as a whole loses little, or if a lack of cores may be the reason.
    pub fn culprits(&self) -> Vec<&Series> {
        const NOTABLE: f64 = 0.02;
        let least = NOTABLE * self.series[0].points[self.sizes.len() - 1].value;
        let is_told = self.tells_losses && self.series[0].own_loss > least;
        let mut culprits: Vec<&Series> = self.series[1..]
            .iter()
            .filter(|series| is_told && series.own_loss > least)
            .collect();
        largest_first(&mut culprits, |series| series.own_loss);
        culprits
    }

    /// The first `count` culprits with their losses, and then the rest of the run's loss. That is
    /// negative if other regions gain.
    pub fn losses(&self, count: usize) -> Vec<(Option<usize>, f64)> {
        let culprits = self.culprits().into_iter().take(count);
        let mut losses: Vec<_> = culprits.map(|it| (it.path, it.own_loss)).collect();
        let whole = self.series[0].own_loss;
        let rest = whole - losses.iter().map(|(_, loss)| loss).sum::<f64>();
        if !losses.is_empty() && rest.abs() > 1e-3 * whole {
            losses.push((None, rest));
        }
        losses
    }
}

/// For each size, a value for each path and then one for the whole run.
struct Study<'a> {
    kind: Kind,
    sizes: &'a [Size],
    values: &'a [Vec<f64>],
    /// The same without callees, and of one rank.
    parts: &'a [Vec<f64>],
    shared_cores: &'a [Option<SharedCores>],
}

impl Study<'_> {
    fn growth(&self, size: usize) -> f64 {
        self.sizes[size].workers as f64 / self.sizes[0].workers as f64
    }

    fn ideal(&self, size: usize, row: usize) -> f64 {
        self.scaled(self.values[0][row], size)
    }

    /// What a value of the baseline would ideally be at another size.
    fn scaled(&self, value: f64, size: usize) -> f64 {
        match self.kind {
            Kind::Strong => value / self.growth(size),
            Kind::Weak => value,
        }
    }

    /// Whether a lack of cores may be why the run of this size is slower than the ideal.
    fn is_explained(&self, size: usize) -> bool {
        let whole = self.values[size].len() - 1;
        let efficiency = ratio(self.ideal(size, whole), self.values[size][whole]);
        let lost = 1.0 - efficiency.unwrap_or(1.0);
        (self.shared_cores[size].iter()).any(|shared| shared.could_explain(lost))
    }

    fn points(&self, row: usize) -> Vec<Point> {
        let point = |size: usize| {
            let value = self.values[size][row];
            let efficiency = ratio(self.ideal(size, row), value);
            let speedup = efficiency.map(|efficiency| efficiency * self.growth(size));
            Point {
                value,
                speedup,
                efficiency,
            }
        };
        (0..self.sizes.len()).map(point).collect()
    }

    fn series(&self, tree: &Tree, threshold: f64) -> Vec<Series> {
        let (whole, last) = (tree.len(), self.sizes.len() - 1);

        // Counts the regions that matter in each subtree, so that their callers stay too.
        let matters = |row: usize| {
            self.values
                .iter()
                .any(|run| run[row] >= threshold * run[whole])
        };
        let mut mattering: Vec<f64> = (0..whole).map(|row| f64::from(matters(row))).collect();
        tree.accumulate(&mut mattering);
        let shown = tree
            .preorder()
            .into_iter()
            .filter(|&(path, _)| mattering[path] > 0.0);

        let series = |(row, depth): (usize, usize)| {
            let points = self.points(row);
            let is_poor = |point: &&Point| point.efficiency.is_some_and(|value| value < ACCEPTABLE);
            let poor = points.iter().rev().take_while(is_poor).count();
            Series {
                path: (row < whole).then_some(row),
                depth,
                stops_at: (points.len() - poor..points.len())
                    .find(|&size| !self.is_explained(size)),
                own_loss: self.parts[last][row] - self.scaled(self.parts[0][row], last),
                points,
            }
        };
        std::iter::once((whole, 0))
            .chain(shown)
            .map(series)
            .collect()
    }
}

fn hides_waiting(profile: &Profile) -> bool {
    profile.world_size() > 1 && !profile.paths().any(|path| profile.tree().is_mpi_call(path))
}

pub fn size_of(profile: &Profile) -> Size {
    let (ranks, threads) = (profile.world_size(), profile.threads());
    Size {
        workers: u64::from(ranks) * u64::from(threads),
        ranks,
        threads,
    }
}

fn medians(repeats: &[Vec<f64>]) -> Vec<f64> {
    let median = |row: usize| {
        let mut values: Vec<f64> = repeats.iter().map(|run| run[row]).collect();
        values.sort_by(f64::total_cmp);
        values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
    };
    (0..repeats[0].len()).map(median).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::fixture::profile;

    fn run(ranks: usize, parallel: f64) -> Profile {
        profile(&[
            ("main/parallel", &vec![parallel; ranks]),
            ("main/serial", &vec![2.0; ranks]),
        ])
    }

    #[test]
    fn the_serial_region_is_blamed_and_not_its_caller() {
        let runs = [
            run(4, 2.0),
            run(1, 8.0),
            run(2, 4.0),
            run(2, 3.0),
            run(2, 90.0),
        ];
        let scaling = Scaling::new(&runs, None, Kind::Strong, 0.01).unwrap();
        let whole = &scaling.series[0];
        let times: Vec<_> = whole.points.iter().map(|point| point.value).collect();
        assert_eq!(times, [10.0, 6.0, 4.0]);
        assert_eq!(
            (whole.points[2].speedup, whole.stops_at),
            (Some(2.5), Some(2))
        );
        let [culprit] = scaling.culprits()[..] else {
            panic!("expected one culprit")
        };
        assert_eq!(scaling.tree.name(culprit.path.unwrap()), "serial");
        assert_eq!((culprit.stops_at, culprit.own_loss), (Some(1), 1.5));
    }

    #[test]
    fn weak_scaling_expects_constant_time() {
        let scaling = Scaling::new(&[run(2, 6.0), run(8, 8.0)], None, Kind::Weak, 0.0).unwrap();
        let point = scaling.series[0].points[1];
        assert_eq!((point.efficiency, point.speedup), (Some(0.8), Some(3.2)));
    }
}
