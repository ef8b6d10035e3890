//! Gives OpenMP's constructs their measured time and wait, thread by thread.
//!
//! Samples only share out a construct's time among the functions that it calls. So the balance of a
//! loop is exact, however few samples met it.

use foldhash::{HashMap, HashSet};

use super::figures::{ThreadFigures, Totals};
use super::regions::{MAIN, RegionId};
use crate::profile::{Header, Lane, Spread, Tree, column};

pub const COLUMNS: [&str; 5] = [
    column::THREADS,
    column::BUSY_MIN,
    column::BUSY_MEAN,
    column::BUSY_MAX,
    column::BUSIEST,
];

/// The recorder's threads are numbered apart from the sampler's, but for the main one.
const RECORDED: u32 = 1 << 31;

/// The paths of the tree that have measured figures.
#[derive(Default)]
pub struct Measured {
    /// For each region in a construct, the path of the innermost construct or MPI call.
    pub of_regions: HashMap<RegionId, usize>,
    pub parallel: HashSet<usize>,
}

fn key(position: usize, thread: &ThreadFigures) -> u32 {
    match thread.is_main {
        true => MAIN,
        false => RECORDED | position as u32,
    }
}

impl Measured {
    /// For each path, the measured one at or above it.
    fn owners(&self, tree: &Tree) -> Vec<Option<usize>> {
        let measured: HashSet<usize> = self.of_regions.values().copied().collect();
        let mut owners: Vec<Option<usize>> = Vec::with_capacity(tree.len());
        for path in 0..tree.len() {
            let above = || owners[tree.parent(path)?];
            owners.push(measured.get(&path).copied().or_else(above));
        }
        owners
    }

    /// `booked` holds the part of the totals' wait that the recorder has too, by path. The main
    /// thread keeps its total, by scaling its other paths that are not `timed`.
    pub fn replace_estimates(
        &self,
        totals: &mut Totals,
        threads: &[ThreadFigures],
        tree: &Tree,
        booked: &HashMap<usize, f64>,
        timed: &HashMap<usize, f64>,
    ) {
        let owners = self.owners(tree);
        let mut seen = HashMap::<usize, HashMap<usize, [f64; 2]>>::default();
        let mut excess = 0.0;
        for (&(thread, path), [time, wait, _]) in totals.iter_mut() {
            if let Some(owner) = owners[path] {
                let [all_time, all_wait] = seen.entry(owner).or_default().entry(path).or_default();
                excess += if thread == MAIN { *time + *wait } else { 0.0 };
                *all_time += std::mem::take(time);
                *all_wait += std::mem::take(wait);
            }
        }
        for (path, [_, wait]) in seen.values_mut().flatten() {
            *wait = (*wait - booked.get(path).unwrap_or(&0.0)).max(0.0);
        }
        for (position, thread) in threads.iter().enumerate() {
            let mut add = |path, [time, wait]: [f64; 2]| {
                let sums = totals.entry((key(position, thread), path)).or_default();
                (sums[0], sums[1]) = (sums[0] + time, sums[1] + wait);
                excess -= if thread.is_main { time + wait } else { 0.0 };
            };
            for &(region, [time, wait]) in &thread.seconds {
                let Some(&owner) = self.of_regions.get(&region) else {
                    continue;
                };
                let paths = || seen.get(&owner).into_iter().flatten();
                let all: f64 = paths().map(|(_, [time, wait])| time + wait).sum();
                add(owner, [if all > 0.0 { 0.0 } else { time }, wait]);
                for (&path, seconds) in paths().filter(|_| all > 0.0) {
                    add(path, seconds.map(|it| it * time / all));
                }
            }
        }
        let is_estimate = |&(thread, path): &(u32, usize)| {
            thread == MAIN && owners[path].is_none() && !timed.contains_key(&path)
        };
        let estimates = totals.iter().filter(|it| is_estimate(it.0));
        let others: f64 = estimates.map(|(_, [time, wait, _])| time + wait).sum();
        let factor = (1.0 + excess / others.max(f64::MIN_POSITIVE)).max(0.0);
        for (_, [time, wait, _]) in totals
            .iter_mut()
            .filter(|it| is_estimate(it.0) && others > 0.0)
        {
            (*time, *wait) = (*time * factor, *wait * factor);
        }
    }

    /// Fills in [`COLUMNS`]. A function in a construct has none of them, unless it leads to another.
    pub fn add_workers(
        &self,
        lane: &mut Lane,
        header: &Header,
        totals: &Totals,
        threads: &[ThreadFigures],
    ) {
        let (tree, owners) = (&header.tree, self.owners(&header.tree));
        let mut busy = HashMap::<(u32, usize), f64>::default();
        for (&(thread, path), &[time, ..]) in totals.iter().filter(|it| it.1[0] > 0.0) {
            if tree.ancestors(path).any(|it| self.parallel.contains(&it)) {
                (tree.ancestors(path))
                    .for_each(|outer| *busy.entry((thread, outer)).or_default() += time);
            }
        }
        let numbers = (0..)
            .zip(threads)
            .map(|(at, it)| (key(at, it), it.number_in_team));
        let numbers: HashMap<u32, u32> = numbers.collect();
        let mut workers = vec![Spread::default(); tree.len()];
        for ((thread, path), seconds) in busy {
            workers[path].merge(Spread::of(
                numbers.get(&thread).copied().unwrap_or(0),
                seconds,
            ));
        }
        let leads_to_measured: HashSet<usize> = (self.of_regions.values())
            .flat_map(|&it| tree.ancestors(it))
            .collect();
        let inclusive = header.column(column::INCLUSIVE).unwrap_or(0);
        for path in
            (0..tree.len()).filter(|it| owners[*it].is_none() || leads_to_measured.contains(it))
        {
            let row = lane.row_mut(path);
            let workers = match workers[path] {
                Spread { ranks: 0, .. } if row[inclusive] > 0.0 => Spread::of(0, row[inclusive]),
                workers => workers,
            };
            let values = [
                workers.ranks.into(),
                workers.min,
                workers.mean(),
                workers.max,
                workers.max_rank.into(),
            ];
            for (name, value) in COLUMNS.into_iter().zip(values) {
                header.column(name).inspect(|&at| row[at] = value);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_share_out_the_measured_time_and_the_main_thread_keeps_its_total() {
        let mut tree = Tree::default();
        let [main, region, a, b] = ["main", "main region", "main region a", "main region b"]
            .map(|it| tree.insert_path(it.split(' ')).unwrap());
        let measured = Measured {
            of_regions: HashMap::from_iter([(7, region)]),
            parallel: HashSet::from_iter([region]),
        };
        let threads =
            [(true, [2.0, 4.0]), (false, [6.0, 0.0])].map(|(is_main, seconds)| ThreadFigures {
                is_main,
                number_in_team: u32::from(!is_main),
                seconds: vec![(7, seconds)],
            });
        let mut totals = Totals::from_iter([
            ((MAIN, main), [5.0, 0.0, 5.0]),
            ((MAIN, region), [0.0, 4.0, 4.0]),
            ((MAIN, a), [1.0, 0.0, 1.0]),
            ((1, b), [3.0, 0.0, 3.0]),
        ]);
        let booked = HashMap::from_iter([(region, 4.0)]);
        measured.replace_estimates(&mut totals, &threads, &tree, &booked, &HashMap::default());
        let sum = |path, at: usize| {
            totals
                .iter()
                .filter(|it| it.0.1 == path)
                .map(|it| it.1[at])
                .sum::<f64>()
        };
        assert_eq!(
            [main, region, a, b].map(|it| sum(it, 0)),
            [4.0, 0.0, 2.0, 6.0]
        );
        assert_eq!((sum(region, 1), sum(b, 2)), (4.0, 3.0));
    }
}
