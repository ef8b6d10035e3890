//! The parameters of a study, where its runs lie, and whether they are enough.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use caliper_data::profile::key;
use caliper_data::text::counted;

use super::formula::Place;
use crate::profile::Profile;

pub const RANKS: &str = "ranks";
pub const THREADS: &str = key::THREADS;

/// Of each parameter. With fewer, almost any formula fits.
pub const LEAST_VALUES: usize = 5;
/// Of two parameters: a row and a column of five, and one more to tell a sum from a product.
const LEAST_PLACES: usize = 2 * LEAST_VALUES;
/// Of the logarithms of two parameters. Above it, either could stand in for the other.
const MOST_CORRELATION: f64 = 0.98;
/// Numbers that the recorder adds to every run, and that say nothing of its size.
const INCIDENTAL: [&str; 8] = [
    key::WORLD_SIZE,
    key::RANK,
    key::START_TIME,
    key::ELAPSED,
    key::REGION_COST,
    key::OVERHEAD,
    key::THREAD_ROWS,
    key::PID,
];

/// What to fit over, and which run to predict.
#[derive(Default)]
pub struct Request {
    pub parameters: Vec<String>,
    /// These are parameters too.
    pub target: Vec<(String, f64)>,
}

impl Request {
    pub fn is_empty(&self) -> bool {
        self.parameters.is_empty() && self.target.is_empty()
    }

    /// Over the ranks and threads that differ, if the runs are enough for that.
    pub fn over_workers(profiles: &[Profile]) -> Option<Self> {
        let varying = [RANKS, THREADS]
            .into_iter()
            .filter(|name| differ(profiles, name));
        let request = Self {
            parameters: varying.map(str::to_owned).collect(),
            target: Vec::new(),
        };
        Design::new(profiles, &request).is_ok().then_some(request)
    }
}

pub struct Design {
    /// One or two.
    pub names: Vec<String>,
    /// Distinct and ascending.
    pub places: Vec<Place>,
    /// For each place, the positions of its profiles.
    pub runs: Vec<Vec<usize>>,
    /// The run to predict.
    pub target: Place,
}

impl Design {
    pub fn new(profiles: &[Profile], request: &Request) -> Result<Self> {
        let mut names: Vec<String> = Vec::new();
        for name in (request.parameters.iter()).chain(request.target.iter().map(|it| &it.0)) {
            if !names.contains(name) {
                names.push(name.clone());
            }
        }
        ensure!(
            (1..=2).contains(&names.len()),
            "a formula has one or two parameters, and not {}: {}",
            names.len(),
            names.join(", ")
        );
        ensure!(!profiles.is_empty(), "a formula needs profiles; name some");
        let of_runs = profiles.iter().map(|run| place_of(run, &names, profiles));
        let of_runs = of_runs.collect::<Result<Vec<Place>>>()?;
        let mut places = of_runs.clone();
        places.sort_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
        places.dedup();
        let runs_at = |place: &Place| {
            (0..of_runs.len())
                .filter(|&run| of_runs[run] == *place)
                .collect()
        };
        let mut design = Self {
            runs: places.iter().map(runs_at).collect(),
            names,
            places,
            target: [1.0; 2],
        };
        design.check_values(profiles)?;
        design.check_pairs()?;
        design.check_repeats(profiles)?;
        design.aim(&request.target)?;
        Ok(design)
    }

    /// Distinct and ascending.
    pub fn values(&self, parameter: usize) -> Vec<f64> {
        let mut values: Vec<f64> = self.places.iter().map(|place| place[parameter]).collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        values
    }

    pub fn range(&self, parameter: usize) -> [f64; 2] {
        let values = self.values(parameter);
        [values[0], values[values.len() - 1]]
    }

    /// Such as `ranks=8, size=30`.
    pub fn label(&self, place: Place) -> String {
        let pairs = self.names.iter().zip(place);
        let pairs: Vec<_> = pairs
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        pairs.join(", ")
    }

    /// Whole numbers that differ among runs which count as repeats, and threads that change unasked.
    /// The other numbers that programs record are mostly results.
    pub fn ignored(&self, profiles: &[Profile]) -> Vec<String> {
        let is_ignored = |name: &String| {
            let is_whole = |run| value_of(run, name).is_some_and(|value| value.fract() == 0.0);
            let among = |runs: &Vec<usize>| differ(runs.iter().map(|&run| &profiles[run]), name);
            let is_hidden = name == THREADS || self.runs.iter().any(among);
            !self.names.contains(name) && profiles.iter().all(is_whole) && is_hidden
        };
        varying(profiles).into_iter().filter(is_ignored).collect()
    }

    fn aim(&mut self, wanted: &[(String, f64)]) -> Result<()> {
        for (parameter, name) in self.names.iter().enumerate() {
            let mut values = wanted.iter().filter(|it| it.0 == *name).map(|it| it.1);
            let beyond = if wanted.is_empty() && parameter == 0 {
                2.0
            } else {
                1.0
            };
            self.target[parameter] = values.next().unwrap_or(beyond * self.range(parameter)[1]);
            ensure!(
                values.next().is_none(),
                "{name} has two values to predict; predict one run at a time"
            );
        }
        Ok(())
    }

    fn check_values(&self, profiles: &[Profile]) -> Result<()> {
        for (parameter, name) in self.names.iter().enumerate() {
            let values = self.values(parameter);
            ensure!(
                values.len() > 1 || varying(profiles).is_empty(),
                "every run has {name}={}; {}",
                values[0],
                choices(profiles)
            );
            ensure!(
                values.len() >= LEAST_VALUES,
                "a formula needs runs at {LEAST_VALUES} values of {name}, and these have {} ({}); \
                 record {} more, such as {name}={}",
                values.len(),
                listed(&values),
                LEAST_VALUES - values.len(),
                listed(&continued(&values))
            );
        }
        Ok(())
    }

    fn check_pairs(&self) -> Result<()> {
        let [first, second] = &self.names[..] else {
            return Ok(());
        };
        // The corners come first, since they tell the parameters apart best.
        let mut missing: Vec<Place> = Vec::new();
        let (across, down) = (self.range(0), self.range(1));
        let corners = [[0, 1], [1, 0], [1, 1], [0, 0]].map(|[a, b]| [across[a], down[b]]);
        let seconds = self.values(1);
        let grid = (self.values(0).into_iter()).flat_map(|a| seconds.iter().map(move |&b| [a, b]));
        let wanted = LEAST_PLACES.saturating_sub(self.places.len()).max(1);
        for place in corners.into_iter().chain(grid) {
            if missing.len() == wanted {
                break;
            } else if !self.places.contains(&place) && !missing.contains(&place) {
                missing.push(place);
            }
        }
        let missing: Vec<_> = missing
            .iter()
            .map(|&it| format!("({})", self.label(it)))
            .collect();
        let missing = missing.join(", ");
        ensure!(
            correlation(&self.places).abs() <= MOST_CORRELATION,
            "{first} and {second} change together in these runs, so their effects cannot be told \
             apart; fit over one of them, or record {missing}"
        );
        ensure!(
            self.places.len() >= LEAST_PLACES,
            "a formula needs runs at {LEAST_PLACES} pairs of {first} and {second}, and these have \
             {}; record {wanted} more, such as {missing}",
            self.places.len()
        );
        Ok(())
    }

    fn check_repeats(&self, profiles: &[Profile]) -> Result<()> {
        for (&place, runs) in self.places.iter().zip(&self.runs) {
            let first = &profiles[runs[0]];
            for other in runs.iter().map(|&run| &profiles[run]) {
                if let Some(name) = [RANKS, THREADS]
                    .iter()
                    .find(|it| differ([first, other], it))
                {
                    bail!(
                        "{} and {} both have {}, but differ in {name}; {}name only runs with the \
                         same {name}",
                        first.label,
                        other.label,
                        self.label(place),
                        if self.names.len() == 1 {
                            "fit over both, or "
                        } else {
                            ""
                        }
                    );
                }
            }
        }
        Ok(())
    }
}

fn value_of(profile: &Profile, name: &str) -> Option<f64> {
    match name {
        RANKS => Some(profile.world_size().into()),
        THREADS => Some(profile.threads().into()),
        _ => profile.header().number(name).filter(|it| it.is_finite()),
    }
}

fn place_of(profile: &Profile, names: &[String], all: &[Profile]) -> Result<Place> {
    let (mut place, file) = ([1.0; 2], &profile.label);
    for (slot, name) in place.iter_mut().zip(names) {
        let Some(value) = value_of(profile, name) else {
            bail!(
                "{file}: its metadata has no number \"{name}\"; {}. To record your own, add \
                 metadata({name}=VALUE) to CALI_CONFIG",
                choices(all)
            );
        };
        ensure!(
            value > 0.0,
            "{file}: {name} is {value}, and a parameter must be above 0; leave that run out"
        );
        *slot = value;
    }
    Ok(place)
}

fn differ<'a>(profiles: impl IntoIterator<Item = &'a Profile>, name: &str) -> bool {
    let values = profiles.into_iter().map(|run| value_of(run, name));
    !values.is_sorted_by(|a, b| a == b)
}

/// The numbers that all runs have, and that could be parameters.
fn varying(profiles: &[Profile]) -> Vec<String> {
    let keys = profiles[0].header().metadata.keys().map(String::as_str);
    let mut names: BTreeSet<&str> = keys.chain([RANKS, THREADS]).collect();
    names.retain(|name| {
        let is_in_all = profiles.iter().all(|run| value_of(run, name).is_some());
        is_in_all && !INCIDENTAL.contains(name) && differ(profiles, name)
    });
    names.into_iter().map(str::to_owned).collect()
}

fn choices(profiles: &[Profile]) -> String {
    match varying(profiles).join(", ").as_str() {
        "" => format!(
            "no number differs among the {}",
            counted(profiles.len(), "run")
        ),
        names => format!("the runs differ in {names}"),
    }
}

/// The values that would follow: in equal steps if these are, and else doubled.
fn continued(values: &[f64]) -> Vec<f64> {
    let steps = || values.windows(2).map(|two| two[1] - two[0]);
    let is_even = values.len() > 2 && steps().is_sorted_by(|a, b| a == b);
    let step = steps().next().filter(|_| is_even);
    let next = |last: &f64| Some(last + step.unwrap_or(*last));
    let following = std::iter::successors(values.last().copied(), next).skip(1);
    following.take(LEAST_VALUES - values.len()).collect()
}

fn listed(values: &[f64]) -> String {
    let texts: Vec<_> = values.iter().map(f64::to_string).collect();
    texts.join(", ")
}

/// Of the logarithms of the two parameters.
fn correlation(places: &[Place]) -> f64 {
    let centred = |parameter: usize| {
        let logs = || places.iter().map(|place| place[parameter].ln());
        let mean = logs().sum::<f64>() / places.len() as f64;
        logs().map(|log| log - mean).collect::<Vec<_>>()
    };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (a, b) = (centred(0), centred(1));
    dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()
}
