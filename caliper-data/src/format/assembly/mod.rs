//! Turns a file's rows into dense lanes, whatever its syntax.

mod derive;

use foldhash::{HashMap, HashSet};

use super::details::Details;
use super::meaning::{Field, Meaning, Unit};
use super::{DAMAGED, names, number};
use crate::profile::column::Merge;
use crate::profile::{Data, Header, Lane, Metadata, Part, Tree, column, key};

/// Lanes are dense, so a small sparse file could ask for any amount of memory. A file may make
/// this many values, and [`VALUES_PER_BYTE`] more for each of its bytes.
const FREE_VALUES: usize = 1 << 26;
const VALUES_PER_BYTE: usize = 16;
/// What a lane costs besides its values, in values.
const LANE_OVERHEAD: usize = 32;
const MAX_COLUMNS: usize = 4096;

pub fn max_values(file_bytes: usize) -> usize {
    FREE_VALUES + VALUES_PER_BYTE * file_bytes
}

/// All that a file says besides its rows.
pub struct Outline {
    pub tree: Tree,
    /// One for each value of a row; `None` for those that are not numbers.
    pub fields: Vec<Option<Field>>,
    pub metadata: Metadata,
    pub details: Details,
    pub file_bytes: usize,
}

/// Where a row's value goes.
struct Route {
    field: usize,
    column: usize,
    merge: Merge,
    unit: Unit,
}

#[derive(Default)]
pub struct Assembly {
    header: Header,
    details: Details,
    /// Our files have a row for every lane, and their columns mean what they say.
    ours: bool,
    /// The header's number for each path of the outline's tree.
    paths: Vec<usize>,
    routes: Vec<Route>,
    /// Whether only the columns that the caller wants have routes.
    is_narrowed: bool,
    rank_field: Option<usize>,
    thread_field: Option<usize>,
    iteration_field: Option<usize>,
    /// Of rows that name none.
    default_rank: u32,
    lanes: Vec<Lane>,
    lane_numbers: HashMap<(u32, Part), usize>,
    /// Rows of one lane tend to follow each other.
    latest: usize,
    max_lanes: usize,
    ranks_outside_regions: HashSet<u32>,
}

impl Assembly {
    pub fn new(outline: Outline, wanted: &[&str]) -> Result<Self, String> {
        let mut assembly = Self {
            ours: outline.metadata.contains_key(names::VERSION),
            details: outline.details,
            ..Self::default()
        };
        (assembly.header.tree, assembly.header.visits) = assembly.details.tree(&outline.tree)?;
        assembly.header.activity = assembly.details.take_activity()?;
        assembly.paths = assembly.header.tree.merge(&outline.tree);
        if !assembly.details.states_kinds() {
            assembly.header.tree.guess_kinds();
        }
        assembly.take_metadata(outline.metadata);
        assembly.route(&outline.fields)?;
        assembly.is_narrowed = assembly.keep_only(wanted);
        if !assembly.is_narrowed {
            assembly.add_derived_columns();
        }
        let header = &assembly.header;
        assembly.default_rank = header
            .number(key::RANK)
            .and_then(number::whole)
            .unwrap_or(0);
        let lane_values = header.tree.len() * header.columns.len() + LANE_OVERHEAD;
        assembly.max_lanes = max_values(outline.file_bytes) / lane_values;
        Ok(assembly)
    }

    fn take_metadata(&mut self, metadata: Metadata) {
        self.header.notes = std::mem::take(&mut self.details.notes);
        self.header.loops = std::mem::take(&mut self.details.loops);
        self.header.cores = std::mem::take(&mut self.details.cores);
        self.header.files = std::mem::take(&mut self.details.files);
        for (key, value) in metadata {
            match key.as_str() {
                names::VERSION | names::DETAILS => {}
                // The details have them too, unless the file has been through `cali-query`.
                names::NOTES if self.header.notes.is_empty() => {
                    value
                        .to_string()
                        .lines()
                        .for_each(|note| self.header.note(note));
                }
                names::NOTES => {}
                key if self.ours => self.header.set(names::original_key(key), value),
                key => self.header.set(key, value),
            }
        }
    }

    fn route(&mut self, fields: &[Option<Field>]) -> Result<(), String> {
        if fields.len() > MAX_COLUMNS {
            return Err(format!(
                "{} columns are more than the limit of {MAX_COLUMNS}; select some with cali-query",
                fields.len()
            ));
        }
        let raw = fields.iter().flatten().any(Field::is_raw_time);
        for (position, field) in fields.iter().enumerate() {
            let meaning = match field {
                None => continue,
                Some(field) if self.ours => field.meaning_in_our_file(),
                Some(field) => field.meaning_in_calipers_file(raw),
            };
            match meaning {
                Meaning::Rank => self.rank_field = Some(position),
                Meaning::Thread => self.thread_field = Some(position),
                Meaning::Iteration => self.iteration_field = Some(position),
                Meaning::Metric(metric) if self.header.column(&metric.name).is_none() => {
                    self.routes.push(Route {
                        field: position,
                        column: self.header.columns.len(),
                        merge: metric.merge,
                        unit: metric.unit,
                    });
                    self.header.columns.push(metric.name);
                }
                // A second column of one meaning repeats the first in another unit.
                Meaning::Metric(_) | Meaning::Bookkeeping => {}
            }
        }
        Ok(())
    }

    /// Drops all other columns, unless some that are `wanted` would have to be derived.
    fn keep_only(&mut self, wanted: &[&str]) -> bool {
        let has_all = wanted.iter().all(|name| self.header.column(name).is_some());
        if !self.ours || self.is_summary() || wanted.is_empty() || !has_all {
            return false;
        }
        let is_kept = |name: &String| {
            wanted.contains(&name.as_str())
                || (name == column::TIME_ERROR && wanted.contains(&column::TIME))
        };
        let columns = &mut self.header.columns;
        self.routes.retain(|route| is_kept(&columns[route.column]));
        columns.retain(is_kept);
        for (column, route) in self.routes.iter_mut().enumerate() {
            route.column = column;
        }
        true
    }

    /// How many of a row's fields must be read; those after them go nowhere.
    pub fn fields_used(&self) -> usize {
        if !self.is_narrowed {
            return usize::MAX;
        }
        let indexes = [self.rank_field, self.thread_field, self.iteration_field];
        let metrics = self.routes.iter().map(|route| route.field);
        metrics
            .chain(indexes.into_iter().flatten())
            .max()
            .map_or(0, |last| last + 1)
    }

    /// Whether text in `field` is an error, as opposed to a column that is of no use.
    pub fn needs_number(&self, field: usize) -> bool {
        let is_needed = |route: &Route| {
            let name = self.header.columns[route.column].as_str();
            route.field == field && (self.ours || column::ALWAYS.contains(&name))
        };
        self.rank_field == Some(field) || self.routes.iter().any(is_needed)
    }

    /// Adds a row with one value for each field, NaN where it has none. `path` is a number in the
    /// outline's tree; time outside all regions has none and is dropped, as Hatchet does.
    pub fn row(
        &mut self,
        path: Option<usize>,
        loop_name: &str,
        values: &[f64],
    ) -> Result<(), String> {
        let rank = index(values, self.rank_field, "rank")?.unwrap_or(self.default_rank);
        let Some(path) = path else {
            self.ranks_outside_regions.insert(rank);
            return Ok(());
        };
        let part = if let Some(thread) = index(values, self.thread_field, "thread")? {
            Part::Thread(thread)
        } else if let Some(first) = index(values, self.iteration_field, "iteration")? {
            let name = loop_name.to_owned();
            Part::Iterations { name, first }
        } else {
            Part::Whole
        };
        let is_same = |lane: &Lane| lane.rank == rank && lane.part == part;
        if !self.lanes.get(self.latest).is_some_and(is_same) {
            self.latest = self.lane(rank, part)?;
        }
        let row = self.lanes[self.latest].row_mut(self.paths[path]);
        for route in &self.routes {
            let (cell, value) = (&mut row[route.column], values[route.field]);
            if value.is_finite() {
                *cell = route.merge.apply(*cell, value);
            }
        }
        Ok(())
    }

    /// The number of a lane, which is added if it is new.
    fn lane(&mut self, rank: u32, part: Part) -> Result<usize, String> {
        let key = (rank, part);
        if let Some(&known) = self.lane_numbers.get(&key) {
            return Ok(known);
        }
        self.check_size(self.lanes.len() + 1)?;
        let mut lane = Lane::zeroed(rank, &self.header);
        lane.part = key.1.clone();
        self.lane_numbers.insert(key, self.lanes.len());
        self.lanes.push(lane);
        Ok(self.lanes.len() - 1)
    }

    fn check_size(&self, lanes: usize) -> Result<(), String> {
        if lanes <= self.max_lanes {
            return Ok(());
        }
        Err(format!(
            "{lanes} ranks by {} paths are too many for a file of this size, whose limit is {} \
             ranks; check the rank numbers, or select fewer regions with cali-query",
            self.header.tree.len(),
            self.max_lanes
        ))
    }

    pub fn note(&mut self, note: &str) {
        self.header.note(note);
    }

    pub fn finish(mut self) -> Result<Data, String> {
        self.add_idle_ranks()?;
        self.lanes.sort_by_key(|lane| lane.rank);
        self.details.deliver(&mut self.lanes);
        self.convert_units();
        let mut measured: Vec<usize> = self.routes.iter().map(|route| route.column).collect();
        if self.is_summary() {
            self.take_means(&mut measured);
        }
        self.derive_times(&measured);
        Ok(Data {
            header: self.header,
            lanes: self.lanes,
        })
    }

    /// Caliper writes no rows for a rank that entered no region. Hatchet counts up to the highest.
    fn add_idle_ranks(&mut self) -> Result<(), String> {
        if self.header.metadata.contains_key(key::RANK) && self.lanes.is_empty() {
            self.lane(self.default_rank, Part::Whole)?;
        }
        let Some(highest) = self.lanes.iter().map(|lane| lane.rank).max() else {
            return Ok(());
        };
        let has_others = self
            .ranks_outside_regions
            .iter()
            .any(|&rank| rank != highest);
        if !self.ours && (self.lanes.len() > 1 || has_others) {
            self.check_size(highest as usize + 1)?;
            for rank in 0..highest {
                self.lane(rank, Part::Whole)?;
            }
        }
        Ok(())
    }
}

/// The rank, thread or iteration of a row, if it has one.
#[inline(always)]
fn index<T: TryFrom<u64>>(
    values: &[f64],
    field: Option<usize>,
    what: &str,
) -> Result<Option<T>, String> {
    match field.map(|field| values[field]) {
        Some(value) if !value.is_nan() => number::whole(value)
            .map(Some)
            .ok_or_else(|| format!("{value:?} is no {what} number; {DAMAGED}")),
        _ => Ok(None),
    }
}
