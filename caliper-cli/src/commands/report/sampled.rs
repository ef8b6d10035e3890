//! What the viewer is given of a sampled run. `viewer/sampled/types.js` mirrors it.

use std::path::Path;

use caliper_analysis::input::source::SourceOptions;
use caliper_analysis::sampled::Sampled;
use caliper_analysis::sampled::phases::{self, Phase};
use caliper_data::profile::activity::Class;
use caliper_data::profile::code::{Code, Grouping};
use caliper_data::text::printable;
use serde::Serialize;

use super::columns::{Columns, position};
use super::listing::Listing;

#[derive(Serialize)]
pub struct Samples {
    length: f64,
    slices: u32,
    slice_seconds: f64,
    ticks_per_second: f64,
    has_python: bool,
    phases: Vec<Phase>,
    /// Times are means over ranks.
    cells: Columns<4>,
    /// Of each stack.
    callers: Columns<1>,
    lines: Places,
    functions: Places,
    files: Vec<File>,
}

#[derive(Serialize)]
struct Places {
    places: Vec<Place>,
    stacks: Columns<2>,
}

#[derive(Serialize)]
struct Place {
    name: String,
    /// A position in `files`.
    file: Option<usize>,
    line: Option<u32>,
}

#[derive(Serialize)]
struct File {
    path: String,
    name: String,
    #[serde(flatten)]
    listing: Listing,
}

impl Samples {
    pub fn new(run: &Sampled, sources: &SourceOptions, notes: &mut Vec<String>) -> Self {
        let activity = run.activity;
        let (code, build) = (Code::new(activity), run.build());
        notes.extend(build.note());
        let mut cells = Columns::new(["slice", "stack", "activity", "nanoseconds"]);
        let classes = Class::shown(true);
        for cell in &activity.cells {
            let kind = classes.iter().take_while(|&&it| it != cell.class).count();
            let time = f64::from(cell.seconds) * 1e9 / f64::from(activity.ranks);
            let (slice, stack) = (cell.slice.into(), cell.stack.into());
            cells.push([slice, stack, kind as i64, time.round() as i64]);
        }
        let mut callers = Columns::new(["caller"]);
        for stack in &activity.stacks {
            callers.push([position(stack.caller)]);
        }
        let places = code.functions.places.iter();
        let mut paths: Vec<&str> = places.filter_map(|place| place.file).collect();
        paths.sort_unstable();
        paths.dedup();
        let file = |path: &&str| {
            let here = (code.lines.places.iter()).filter(|place| place.file == Some(path));
            let lines = here.filter_map(|place| place.line);
            File {
                path: printable(path),
                name: printable(&code.short_name(path)),
                listing: Listing::new(sources.read(Path::new(path), &build), lines, sources),
            }
        };
        Self {
            length: run.time().end,
            slices: run.slices.end,
            slice_seconds: activity.slice_seconds,
            has_python: activity.has_python(),
            ticks_per_second: run.ticks_per_second(),
            phases: phases::of(run, &code),
            cells,
            callers,
            lines: Places::new(&code.lines, &paths),
            functions: Places::new(&code.functions, &paths),
            files: paths.iter().map(file).collect(),
        }
    }
}

impl Places {
    fn new(grouping: &Grouping, paths: &[&str]) -> Self {
        let mut stacks = Columns::new(["owner", "entered"]);
        for (&owner, entered) in grouping.owner.iter().zip(&grouping.entered) {
            stacks.push([owner as i64, position(entered.map(|place| place as u32))]);
        }
        let places = grouping.places.iter().map(|place| Place {
            name: printable(place.function),
            file: place.file.and_then(|file| paths.binary_search(&file).ok()),
            line: place.line,
        });
        Self {
            places: places.collect(),
            stacks,
        }
    }
}
