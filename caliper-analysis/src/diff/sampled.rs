//! Two sampled runs, compared by activity and by function.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;

use caliper_data::margin::root_of_squares;
use caliper_data::profile::activity::Class;
use caliper_data::profile::by_class::field_of;
use caliper_data::profile::code::{Code, Place};

use super::Change;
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
    pub fn new(before: &Sampled, after: &Sampled) -> Self {
        let change = |a, b, margin| Change {
            before: Some(a),
            after: Some(b),
            margin,
        };
        let (a, b) = (before.seconds(), after.seconds());
        let activity = |class| Compared {
            name: field_of(class).to_owned(),
            label: class.title().to_owned(),
            file: None,
            location: None,
            change: change(
                a[class],
                b[class],
                root_of_squares(before.margin(a[class]), after.margin(b[class])),
            ),
        };
        let has_python = before.activity.has_python() || after.activity.has_python();
        Self {
            // The length of a run is measured.
            total: change(a.total(), b.total(), 0.0),
            activities: Class::shown(has_python).into_iter().map(activity).collect(),
            functions: functions(before, after),
        }
    }

    /// Puts the functions with the largest changes first, up or down.
    pub fn sort_by_size(&mut self) {
        largest_first(&mut self.functions, |row| row.change.difference().abs());
    }
}

fn functions(before: &Sampled, after: &Sampled) -> Vec<Compared> {
    let mut known: BTreeMap<_, Compared> = BTreeMap::new();
    for (run, is_before) in [(before, true), (after, false)] {
        let code = Code::new(run.activity);
        for row in code.functions.rows(&run.slices) {
            let compared = known.entry(identity(&row.place)).or_default();
            compared.name = row.place.function.to_owned();
            compared.label = compared.name.clone();
            compared.file = row.place.file.map(str::to_owned);
            compared.location = code.location(&row.place);
            let side = match is_before {
                true => &mut compared.change.before,
                false => &mut compared.change.after,
            };
            *side.get_or_insert(0.0) += row.own.total();
        }
    }
    let mut rows: Vec<_> = known.into_values().collect();
    rows.retain(|row| row.change.before > Some(0.0) || row.change.after > Some(0.0));
    for Compared { change, .. } in &mut rows {
        let [a, b] = [change.before, change.after].map(|seconds| seconds.unwrap_or(0.0));
        change.margin = root_of_squares(before.margin(a), after.margin(b));
    }
    largest_first(&mut rows, |row| row.change.difference());
    rows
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
