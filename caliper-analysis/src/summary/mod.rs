//! What limits a run: the other analyses, gathered and put into words.

mod finding;
mod findings;
mod limit;
mod loss;
pub mod places;
mod ranks;
mod resources;
mod sampled;
mod traced;

use anyhow::Result;
use caliper_data::profile::activity::SCHEDULING;
use caliper_data::profile::files::FileUse;
use caliper_data::profile::{ThreadLoad, column, key};
use caliper_data::unit::Unit;
use serde::Serialize;

use crate::cores::SharedCores;
use crate::efficiency::{self, Activity, Efficiency, Split};
use crate::imbalance::Imbalance;
use crate::network::NetworkUse;
use crate::overhead::Overhead;
use crate::paths::{Region, largest_first};
use crate::profile::{Metric, Profile};
use crate::sampled::Sampled;
use crate::sampled::shares::Shares;
use crate::threads::ThreadUse;
use crate::threads::openmp::OpenMpFactors;
use crate::{imbalance, top};

pub use finding::{About, Finding};
pub use loss::Limit;
pub use traced::TraceFacts;

const TOP_REGIONS: usize = 5;
/// Among hundreds of sampled paths, chance makes one uneven by nearly this many standard errors.
const CHANCE: f64 = 4.0;

/// The field names are public interface: they are the output of `cali summary --format json`.
#[derive(Serialize)]
pub struct RunSummary {
    format_version: u32,
    pub file: String,
    pub command: Option<String>,
    pub ranks: u32,
    pub threads: u32,
    pub partial: bool,
    pub notes: Vec<String>,
    /// What the first of the findings names.
    pub limit: Limit,
    pub shared_cores: Option<SharedCores>,
    /// Seconds of the slowest rank, or of the mean one if the file is a summary over ranks.
    pub elapsed: f64,
    /// Mean over ranks.
    pub seconds: Split,
    /// Of the time after start-up.
    pub mpi_share: f64,
    pub efficiency: Option<Efficiency>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub openmp: Option<OpenMpFactors>,
    /// Of a sampled run.
    pub activity: Option<Shares>,
    /// What `imbalance` and `top` measure.
    pub metric: String,
    #[serde(skip)]
    pub unit: Unit,
    pub imbalance: Option<WorstImbalance>,
    pub thread_use: Option<ThreadUse>,
    pub overhead: Option<Overhead>,
    pub top: Vec<TopRegion>,
    /// With `io`: the busiest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileUse>,
    /// With `--network`.
    pub network: Option<NetworkUse>,
    /// The first names the limit of the run.
    pub findings: Vec<Finding>,
}

/// The work where balance would save most. Uneven MPI time, or spinning, is only the symptom.
#[derive(Serialize)]
pub struct WorstImbalance {
    #[serde(flatten)]
    pub region: Region,
    /// Maximum over mean.
    pub value: f64,
    pub saving: f64,
    /// The part of that by which the run could get shorter.
    #[serde(skip)]
    pub gain: f64,
    pub ranks: Vec<u32>,
    pub entered: u32,
}

#[derive(Serialize)]
pub struct TopRegion {
    #[serde(skip)]
    pub node: usize,
    #[serde(flatten)]
    pub region: Region,
    pub value: f64,
    pub share: Option<f64>,
    pub estimated: bool,
}

impl RunSummary {
    /// With the facts of the same run's trace, it can tell why ranks wait.
    pub fn new(profile: &Profile, metric: &Metric, trace: Option<&TraceFacts>) -> Result<Self> {
        let asleep = wait_if_all_sleep(profile, metric);
        let metric = asleep.as_ref().unwrap_or(metric);
        let splits = efficiency::splits(profile)?;
        let seconds = Split::mean(&splits);
        let mut efficiency = Efficiency::new(&splits);
        let imbalance = worst_imbalance(profile, metric, efficiency.as_ref());
        let mut notes = profile.notes();
        if let Some(trace) = trace {
            // A trace's notes also name the ranks.
            notes.retain(|own| !trace.notes.iter().any(|note| note.ends_with(own)));
            notes.extend_from_slice(&trace.notes);
        }
        let trace = trace.filter(|trace| trace.factors.is_some());
        if let Some((pop, factors)) = efficiency.as_mut().zip(trace.and_then(|it| it.factors)) {
            pop.refine(factors);
        }
        let mut summary = Self {
            format_version: crate::paths::JSON_VERSION,
            file: profile.label.clone(),
            command: profile
                .header()
                .metadata
                .get(key::COMMAND)
                .map(ToString::to_string),
            ranks: profile.world_size(),
            threads: profile.threads(),
            partial: profile.header().is_partial(),
            notes,
            limit: Limit::default(),
            shared_cores: profile.shared_cores(),
            elapsed: splits
                .iter()
                .map(|(_, split)| split.total())
                .chain(async_lengths(profile))
                .fold(0.0, f64::max),
            seconds,
            mpi_share: seconds.mpi_share(),
            efficiency,
            openmp: OpenMpFactors::new(profile, seconds),
            activity: Sampled::of(profile).as_ref().map(Shares::new),
            metric: metric.name.clone(),
            unit: metric.unit,
            imbalance,
            thread_use: ThreadUse::new(profile),
            overhead: Overhead::new(profile),
            top: top_regions(profile, metric),
            files: profile.header().files.clone(),
            network: None,
            findings: Vec::new(),
        };
        let (limit, first) = limit::of(&summary, profile, trace);
        summary.limit = limit;
        summary.findings = findings::of(&summary, profile, first);
        Ok(summary)
    }

    pub fn add_network(&mut self, network: NetworkUse) {
        self.findings.push(findings::network(&network));
        self.network = Some(network);
    }
}

/// If all threads of a sampled run wait for each other, `time` has next to nothing to rank.
fn wait_if_all_sleep(profile: &Profile, metric: &Metric) -> Option<Metric> {
    let elapsed = profile.header().number(key::ELAPSED)?;
    let is_empty = profile.is_sampled()
        && metric.name == column::TIME
        && profile.total(metric) < elapsed / 10.0;
    profile
        .column(column::WAIT)
        .filter(|wait| is_empty && profile.total(wait) > elapsed / 2.0)
}

/// An async region at the root lasts longer than its polls.
fn async_lengths(profile: &Profile) -> impl Iterator<Item = f64> {
    let of = |path, name| profile.summary().named(profile.header(), path, name).max;
    let awaiting = profile
        .roots()
        .filter(move |&root| of(root, column::AWAITING) > 0.0);
    awaiting.map(move |root| of(root, column::VISIT_MAX))
}

fn worst_imbalance(
    profile: &Profile,
    metric: &Metric,
    pop: Option<&Efficiency>,
) -> Option<WorstImbalance> {
    let activities = efficiency::activities(profile.tree());
    let period = Sampled::of(profile).filter(|_| metric.unit == Unit::Seconds);
    let period = period.map_or(0.0, |run| run.period().max(run.activity.kernel_tick));
    let noise = |seconds: f64| CHANCE * (seconds.max(period) * period).sqrt();
    let is_work = |path: usize| {
        activities[path] == Activity::Compute && profile.tree().name(path) != SCHEDULING
    };
    let mut rows = imbalance::by_saving(profile, metric);
    rows.retain(|row| is_work(row.path) && row.saving() > noise(row.spread.mean()));
    // Only the rank that computes longest holds up the run, and only by what it has in all.
    let pop = pop.filter(|_| metric.unit == Unit::Seconds);
    let slowest = pop.and_then(|pop| profile.data.ranks().find(|it| it.rank == pop.slowest_rank));
    let ranks = f64::from(profile.ranks());
    let most = pop.map_or(f64::MAX, |pop| pop.mean_wait * (ranks - 1.0) / ranks);
    let is_summed = metric.unit == Unit::Seconds && metric.definition.accumulates();
    let gain = |row: &Imbalance| {
        let value = slowest.map_or(row.spread.max, |lane| lane.row(row.path)[metric.column]);
        let threads = ThreadLoad::at(profile.header(), profile.summary(), row.path).threads;
        (value - row.spread.mean()).max(0.0) / if is_summed { threads.max(1.0) } else { 1.0 }
    };
    largest_first(&mut rows, gain);
    let worst = rows.first()?;
    Some(WorstImbalance {
        region: Region::at(profile.tree(), worst.path),
        value: worst.factor,
        saving: worst.saving(),
        gain: gain(worst).min(most),
        ranks: worst.loaded_ranks(profile, metric),
        entered: profile.entered(worst.path),
    })
}

fn top_regions(profile: &Profile, metric: &Metric) -> Vec<TopRegion> {
    let total = profile.total(metric);
    let region = |entry: &top::Entry| TopRegion {
        node: entry.paths[0],
        region: Region::at(profile.tree(), entry.paths[0]),
        value: entry.mean(),
        share: metric.share(entry.mean(), total),
        estimated: profile.estimates(entry.paths[0], metric),
    };
    top::by_path(profile, metric)
        .iter()
        .take(TOP_REGIONS)
        .map(region)
        .collect()
}
