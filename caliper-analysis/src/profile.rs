//! A loaded profile, with its figures over ranks.

use anyhow::{Result, bail};
use caliper_data::profile::column::Column;
use caliper_data::profile::spot::SUMMARIZED;
use caliper_data::profile::{Data, Header, Spread, Summary, Tree, column, key};
use caliper_data::text;
use caliper_data::unit::Unit;
use caliper_data::unit::ratio;

use crate::cores::SharedCores;

pub struct Profile {
    /// The file's name, for messages.
    pub label: String,
    pub data: Data,
    /// A file's rows by thread or by iteration, of which `data` is the sum.
    pub parts: Option<Data>,
    summary: Summary,
}

/// A column of one profile.
#[derive(Clone, Debug)]
pub struct Metric {
    pub name: String,
    pub column: usize,
    pub unit: Unit,
    pub definition: Column,
}

impl Metric {
    /// Whether a path's value already covers its children.
    pub fn is_inclusive(&self) -> bool {
        self.definition.is_inclusive
    }

    /// Whether it is one of Spot's, which is a minimum, maximum, mean or sum already.
    pub fn is_over_ranks(&self) -> bool {
        summarized(&self.name).is_some()
    }

    /// The share of `value` in `total`, where that has a meaning.
    pub fn share(&self, value: f64, total: f64) -> Option<f64> {
        ratio(value, total).filter(|_| self.is_additive())
    }

    /// Whether the values of two paths can be added.
    pub fn is_additive(&self) -> bool {
        self.definition.is_additive()
    }
}

impl Profile {
    pub fn new(label: String, data: Data) -> Self {
        let (data, parts) = match data.parts_added_up() {
            Some(whole) => (whole, Some(data)),
            None => (data, None),
        };
        let summary = data.summary();
        Self {
            label,
            data,
            parts,
            summary,
        }
    }

    /// The part of the profile that `rank` recorded, or all of it.
    pub fn restrict(mut self, rank: Option<u32>) -> Result<Self> {
        let Some(rank) = rank else { return Ok(self) };
        let known: Vec<u32> = self.data.ranks().map(|lane| lane.rank).collect();
        if !known.contains(&rank) {
            let known = text::ranges(&known);
            bail!("{}: there is no rank {rank}; it has {known}", self.label);
        }
        self.data = self.parts.unwrap_or(self.data);
        self.data.lanes.retain(|lane| lane.rank == rank);
        self.data.header.set(key::RANK, rank);
        if known.len() > 1 {
            // They are sums over all ranks.
            let header = &mut self.data.header;
            (header.activity, header.visits, header.files) = Default::default();
        }
        Ok(Self::new(self.label, self.data))
    }

    pub fn header(&self) -> &Header {
        &self.data.header
    }

    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    pub fn tree(&self) -> &Tree {
        &self.data.header.tree
    }

    pub fn paths(&self) -> std::ops::Range<usize> {
        0..self.tree().len()
    }

    pub fn roots(&self) -> impl Iterator<Item = usize> {
        self.paths()
            .filter(|&path| self.tree().parent(path).is_none())
    }

    /// How many ranks have data here.
    pub fn ranks(&self) -> u32 {
        self.summary.ranks()
    }

    /// How many ranks the job had.
    pub fn world_size(&self) -> u32 {
        let stated = [key::WORLD_SIZE, "jobsize"]
            .iter()
            .find_map(|key| self.header().number(key));
        self.ranks().max(stated.unwrap_or(1.0) as u32)
    }

    /// Threads per rank.
    pub fn threads(&self) -> u32 {
        let stated = self.header().number(key::THREADS);
        let seen = || {
            let threads = self.column(column::THREADS)?;
            self.maxima(&threads).into_iter().reduce(f64::max)
        };
        (stated.or_else(seen).unwrap_or(1.0) as u32).max(1)
    }

    /// Whether the means over ranks stand in for the ranks, as in Spot's files.
    pub fn is_summary(&self) -> bool {
        let columns = &self.header().columns;
        self.ranks() == 1 && columns.iter().any(|name| summarized(name).is_some())
    }

    /// In a summary, the column with the maximum of `metric` over ranks.
    pub fn maximum_of(&self, metric: &Metric) -> Option<Metric> {
        let figure = SUMMARIZED.iter().find(|it| it.column == metric.name)?;
        self.column(figure.max_title())
    }

    /// Says which ranks the figures cover.
    pub fn coverage(&self) -> String {
        match (self.ranks(), self.header().number(key::RANK)) {
            (1, Some(rank)) => format!("rank {rank}"),
            _ if self.ranks() > 1 => format!("mean over {} ranks", self.ranks()),
            _ if self.world_size() > 1 && !self.header().is_partial() => {
                format!("mean over {} ranks", self.world_size())
            }
            _ => "1 rank".to_owned(),
        }
    }

    /// The column with exactly this name.
    pub fn column(&self, name: &str) -> Option<Metric> {
        let definition = column::of(summarized(name).unwrap_or(name));
        Some(Metric {
            column: self.header().column(name)?,
            name: name.to_owned(),
            unit: definition.unit,
            definition,
        })
    }

    /// What is shown in place of `time`, if another profiler's file has none.
    pub fn stand_in(&self) -> Option<&str> {
        let header = self.header();
        let first = header.columns.first()?;
        let has = |name: &str| header.column(name).is_some();
        (!has(column::TIME) && has(&column::inclusive_of(first))).then_some(first)
    }

    /// The kind of file, if another profiler's was read.
    pub fn read_from(&self) -> Option<String> {
        let format = self.header().metadata.get(key::READ_FROM);
        format.map(ToString::to_string)
    }

    /// The column that a user means by `name`, which may lack the unit and `(inc)`.
    pub fn metric(&self, name: &str) -> Result<Metric> {
        let main = self.stand_in().unwrap_or(column::TIME);
        let long_form = match name {
            "inclusive" | column::INCLUSIVE => column::inclusive_of(main),
            "exclusive" | column::TIME => main.to_owned(),
            _ => column::inclusive_of(name),
        };
        let with_unit = || {
            let mut columns = self.header().columns.iter();
            self.column(columns.find(|it| column::without_unit(it) == name)?)
        };
        match (self.column(name).or_else(with_unit)).or_else(|| self.column(&long_form)) {
            Some(metric) => Ok(metric),
            None => bail!(
                "{}: there is no metric \"{name}\"; choose from \"{}\"",
                self.label,
                self.header().columns.join("\", \"")
            ),
        }
    }

    /// Over all ranks; those that never entered `path` count as 0.
    pub fn spread(&self, path: usize, metric: &Metric) -> Spread {
        self.summary.spread(path, metric.column)
    }

    pub fn mean(&self, path: usize, metric: &Metric) -> f64 {
        self.spread(path, metric).mean()
    }

    /// `None` for the visits of a sampled function, which nothing has counted.
    pub fn mean_if_known(&self, path: usize, metric: &Metric) -> Option<f64> {
        let is_unknown =
            |&mean: &f64| mean == 0.0 && metric.name == column::COUNT && self.is_sampled();
        Some(self.mean(path, metric)).filter(|mean| !is_unknown(mean))
    }

    pub fn mean_among_entered(&self, path: usize, metric: &Metric) -> f64 {
        self.summary
            .spread_among_entered(path, metric.column)
            .mean()
    }

    pub fn entered(&self, path: usize) -> u32 {
        self.summary.entered(path)
    }

    pub fn means(&self, metric: &Metric) -> Vec<f64> {
        self.paths().map(|path| self.mean(path, metric)).collect()
    }

    pub fn maxima(&self, metric: &Metric) -> Vec<f64> {
        let max = |path| self.spread(path, metric).max;
        self.paths().map(max).collect()
    }

    /// Each path's mean with its children's, whatever the kind of metric.
    pub fn subtree_means(&self, metric: &Metric) -> Vec<f64> {
        let mut means = self.means(metric);
        if !metric.is_inclusive() {
            self.tree().accumulate(&mut means);
        }
        means
    }

    /// The whole profile's mean over ranks, of which shares are taken.
    pub fn total(&self, metric: &Metric) -> f64 {
        let means = self.subtree_means(metric);
        self.roots().map(|root| means[root]).sum()
    }

    /// Whether a figure comes from samples. The times of I/O and of sleep are always measured.
    pub fn estimates(&self, path: usize, metric: &Metric) -> bool {
        metric.unit == Unit::Seconds && !column::is_lent(&metric.name) && self.is_estimated(path)
    }

    /// Whether the time of `path` was estimated by sampling.
    pub fn is_estimated(&self, path: usize) -> bool {
        let error = self.header().column(column::TIME_ERROR);
        self.is_sampled() || error.is_some_and(|error| self.summary.spread(path, error).max > 0.0)
    }

    /// A copy in CSV, or of one rank, has lost its activity, but not its columns.
    pub fn is_sampled(&self) -> bool {
        let has = |name| self.header().column(name).is_some();
        self.header().activity.is_some() || (has(column::SAMPLES) && !has(column::VISIT_MIN))
    }

    pub fn shared_cores(&self) -> Option<SharedCores> {
        SharedCores::of(&self.header().cores)
    }

    /// What the reader must know to trust the figures.
    pub fn notes(&self) -> Vec<String> {
        let header = self.header();
        let mut notes = Vec::new();
        if header.is_partial() {
            notes.push("partial profile: it does not cover the whole run".to_owned());
        }
        if let (Some(rank), 2..) = (header.number(key::RANK), self.world_size()) {
            notes.push(format!(
                "this is only rank {rank} of {}; name its folder to see all ranks",
                self.world_size()
            ));
        }
        if let Some(name) = self.stand_in() {
            notes.push(format!("it holds no time, so \"{name}\" takes its place"));
        }
        notes.extend(header.notes.iter().cloned());
        notes
    }
}

/// Our column, of which Spot's column `title` is a statistic.
fn summarized(title: &str) -> Option<&'static str> {
    let figure = SUMMARIZED.iter().find(|figure| figure.has_title(title))?;
    Some(figure.column)
}

#[cfg(test)]
pub mod fixture {
    use caliper_data::profile::Lane;

    use super::*;

    /// A profile from `a/b` paths and their exclusive seconds on each rank.
    pub fn profile(rows: &[(&str, &[f64])]) -> Profile {
        let mut header = Header::default();
        header.columns.push(column::TIME.to_owned());
        let paths: Vec<_> = rows
            .iter()
            .map(|(path, _)| header.tree.insert_path(path.split('/')))
            .collect();
        header.tree.guess_kinds();
        let lanes = (0..rows[0].1.len()).map(|rank| {
            let mut lane = Lane::zeroed(rank as u32, &header);
            for (path, (_, times)) in paths.iter().zip(rows) {
                lane.row_mut(path.unwrap())[0] = times[rank];
            }
            lane
        });
        let lanes = lanes.collect();
        let data = Data { header, lanes }.with_inclusive_time();
        Profile::new("test".to_owned(), data)
    }
}
