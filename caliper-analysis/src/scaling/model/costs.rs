//! Each region's cost without its callees, in every run.

use anyhow::{Result, ensure};
use caliper_data::profile::Tree;

use crate::profile::{Metric, Profile};
use crate::scaling::basis::{Basis, elapsed_column};
use crate::scaling::losses::own_parts;

/// Differences of sums leave this share of a run where there is nothing.
const ROUNDING: f64 = 1e-13;

pub struct Costs {
    pub tree: Tree,
    pub metric: Metric,
    pub basis: Basis,
    /// By run, and then by path.
    own: Vec<Vec<f64>>,
    /// By run.
    pub whole: Vec<f64>,
}

impl Costs {
    pub fn new(profiles: &[Profile], metric: Option<&str>) -> Result<Self> {
        let name = metric.unwrap_or_else(|| elapsed_column(profiles));
        let metric = profiles[0].metric(name)?;
        ensure!(
            metric.is_additive(),
            "the regions' \"{}\" does not add up to the run's, so it has no formula; choose a \
             time, a count or bytes",
            metric.name
        );
        let basis = Basis::of(profiles, &metric);
        let mut tree = Tree::default();
        let places: Vec<_> = profiles.iter().map(|run| tree.merge(run.tree())).collect();
        let (mut own, mut whole) = (Vec::new(), Vec::new());
        for (profile, places) in profiles.iter().zip(places) {
            let metric = profile.metric(name)?;
            let (_, of_run) = basis.values(profile, &metric)?;
            let mut values = vec![0.0; tree.len()];
            for (place, value) in places
                .into_iter()
                .zip(own_parts(profile, &metric, basis, of_run)?)
            {
                ensure!(
                    value >= 0.0 || metric.is_inclusive(),
                    "{}: \"{}\" is {value} in {}, and only costs of 0 or more have a formula",
                    profile.label,
                    metric.name,
                    tree.name(place)
                );
                values[place] = unless_rounding(value, of_run);
            }
            own.push(values);
            whole.push(of_run);
        }
        Ok(Self {
            tree,
            metric,
            basis,
            own,
            whole,
        })
    }

    /// By run.
    pub fn of(&self, path: usize) -> Vec<f64> {
        self.own.iter().map(|run| run[path]).collect()
    }

    /// By run: the other paths, and the time outside regions.
    pub fn without(&self, paths: &[usize]) -> Vec<f64> {
        let rest = |(run, &whole): (&Vec<f64>, &f64)| {
            let named: f64 = paths.iter().map(|&path| run[path]).sum();
            unless_rounding(whole - named, whole)
        };
        self.own.iter().zip(&self.whole).map(rest).collect()
    }

    /// The largest share that `path` has of any run.
    pub fn peak_share(&self, path: usize) -> f64 {
        let shares = self.own.iter().zip(&self.whole);
        shares
            .map(|(run, whole)| run[path] / whole)
            .fold(0.0, f64::max)
    }
}

fn unless_rounding(value: f64, whole: f64) -> f64 {
    if value > ROUNDING * whole { value } else { 0.0 }
}
