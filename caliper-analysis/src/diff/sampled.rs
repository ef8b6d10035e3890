//! Sampled runs, compared by activity and by function.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;

use caliper_data::profile::activity::Class;
use caliper_data::profile::by_class::field_of;
use caliper_data::profile::code::{Code, Place};

use super::noise::{Noise, Reading, Row};
use super::{Change, NOISE_FLOOR};
use crate::paths::largest_first;
use crate::sampled::Sampled;

/// Of elapsed seconds. Each list adds up to the total.
pub struct SampledDiff {
    pub total: Change,
    pub activities: Vec<Compared>,
    /// By own time, largest increase first.
    pub functions: Vec<Compared>,
}

#[derive(Default)]
pub struct Compared {
    pub name: String,
    /// The name for people.
    pub label: String,
    pub file: Option<String>,
    /// The file for people.
    pub location: Option<String>,
    pub change: Change,
}

impl SampledDiff {
    /// Each side, before and after, has at least one run.
    pub fn new(sides: [&[Sampled]; 2]) -> Self {
        let seconds = sides.map(|runs| Vec::from_iter(runs.iter().map(Sampled::seconds)));
        // The length of a run is measured.
        let total = seconds.each_ref().map(|runs| {
            let lengths = runs.iter().map(|seconds| Some(seconds.total()));
            lengths
                .map(|value| Reading { value, margin: 0.0 })
                .collect()
        });
        let has_python = sides
            .iter()
            .copied()
            .flatten()
            .any(|run| run.activity.has_python());
        let activity = |class: Class| {
            let compared = Compared {
                name: field_of(class).to_owned(),
                label: class.title().to_owned(),
                ..Compared::default()
            };
            let values = |side: usize| seconds[side].iter().map(|it| Some(it[class])).collect();
            (compared, [0, 1].map(values))
        };
        let activities = Class::shown(has_python).into_iter().map(activity).collect();
        let mut functions = compare(sides, &total, functions(sides));
        largest_first(&mut functions, |row| row.change.difference());
        Self {
            activities: compare(sides, &total, activities),
            functions,
            total: Noise::among(&[], &total, NOISE_FLOOR).change(&total),
        }
    }

    /// Puts the functions with the largest changes first, up or down.
    pub fn sort_by_size(&mut self) {
        largest_first(&mut self.functions, |row| row.change.difference().abs());
    }
}

/// A row, and its seconds in each run of each side.
type Measured = (Compared, [Vec<Option<f64>>; 2]);

fn compare(sides: [&[Sampled]; 2], total: &Row, measured: Vec<Measured>) -> Vec<Compared> {
    let reading = |(&value, run): (&Option<f64>, &Sampled)| Reading {
        value,
        margin: run.margin(value.unwrap_or(0.0)),
    };
    let row = |(_, seconds): &Measured| {
        [0, 1].map(|side| seconds[side].iter().zip(sides[side]).map(reading).collect())
    };
    let rows: Vec<Row> = measured.iter().map(row).collect();
    let mut noise = Noise::among(&rows, total, NOISE_FLOOR);
    let judge = |((compared, _), row)| Compared {
        change: noise.change(row),
        ..compared
    };
    measured.into_iter().zip(&rows).map(judge).collect()
}

fn functions(sides: [&[Sampled]; 2]) -> Vec<Measured> {
    let mut known: BTreeMap<_, Measured> = BTreeMap::new();
    let blank = || {
        (
            Compared::default(),
            sides.map(|runs| vec![None; runs.len()]),
        )
    };
    for (side, runs) in sides.into_iter().enumerate() {
        for (number, run) in runs.iter().enumerate() {
            let code = Code::new(run.activity);
            for row in code.functions.rows(&run.slices) {
                let (compared, seconds) = known.entry(identity(&row.place)).or_insert_with(blank);
                compared.name = row.place.function.to_owned();
                compared.label = compared.name.clone();
                compared.file = row.place.file.map(str::to_owned);
                compared.location = code.location(&row.place);
                *seconds[side][number].get_or_insert(0.0) += row.own.total();
            }
        }
    }
    let has_time = |(_, seconds): &Measured| seconds.iter().flatten().any(|&it| it > Some(0.0));
    known.into_values().filter(has_time).collect()
}

/// A name without its module needs its file, but only the end of that: the two programs may have
/// been built in different folders.
fn identity<'a>(place: &Place<'a>) -> (&'a str, Vec<&'a OsStr>) {
    let stem = place.function.split_once('<').map(|(stem, _)| stem);
    let stem = stem.filter(|stem| !stem.is_empty());
    let is_short = !stem.unwrap_or(place.function).contains("::");
    let file = Path::new(place.file.filter(|_| is_short).unwrap_or(""));
    (place.function, file.iter().rev().take(2).collect())
}
