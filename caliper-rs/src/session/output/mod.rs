//! Sends a profile to the places that the configuration names.

mod naming;
mod sink;
mod target;

pub use target::Target;

use caliper_data::error::{Error, error};
use caliper_data::profile::{Data, Header, Lane, Part, Summary};
use caliper_data::report;
use caliper_data::text::printable;

use crate::config::table::Recipe;
use crate::os::{process, stderr};
use sink::Sink;

/// All outputs of one profile. It takes one rank at a time and keeps only their summary.
pub struct Outputs<'a> {
    header: &'a Header,
    summary: Summary,
    sinks: Vec<Sink<'a>>,
}

impl<'a> Outputs<'a> {
    pub fn open(targets: &'a [Target], header: &'a Header) -> Self {
        // Hatchet fails on a file with no rows.
        let targets = if header.tree.is_empty() { &[] } else { targets };
        let sinks = targets
            .iter()
            .flat_map(|target| Sink::open(target, header))
            .collect();
        Self {
            header,
            summary: Summary::new(header),
            sinks,
        }
    }

    /// All lanes of the next rank.
    pub fn add_rank(&mut self, lanes: &[Lane]) {
        lanes
            .iter()
            .filter(|lane| lane.part == Part::Whole)
            .for_each(|lane| self.summary.add(lane));
        self.sinks.iter_mut().for_each(|sink| sink.add_rank(lanes));
    }

    /// One failure does not stop the other outputs, and the report then goes to stderr.
    pub fn finish(self) -> Result<(), Error> {
        let Self {
            header,
            summary,
            sinks,
        } = self;
        if header.tree.is_empty() && process::is_guest() {
            return Ok(());
        } else if header.tree.is_empty() {
            stderr::tell(
                "recording was on, but no region was recorded, so nothing was written; check the filters and the annotations",
            );
            return Ok(());
        }
        let shows = |wanted: fn(Recipe) -> bool| {
            sinks
                .iter()
                .any(|sink| sink.is_on_screen() && wanted(sink.recipe()))
        };
        let (shows_notes, shows_tree) = (
            shows(Recipe::is_text),
            shows(|recipe| matches!(recipe, Recipe::Report | Recipe::SampleReport)),
        );
        let failures: Vec<_> = sinks
            .into_iter()
            .filter_map(|sink| sink.finish(&summary).err())
            .collect();
        if !failures.is_empty() && !shows_tree {
            let report = match header.activity {
                Some(_) => report::samples(header, &summary, &report::Style::default()),
                None => report::runtime(header, &summary, &report::Style::default()),
            };
            stderr::tell(format!("an output failed, so here is the report\n{report}"));
        } else if !shows_notes {
            header
                .notes
                .iter()
                .for_each(|note| stderr::tell(printable(note)));
        }
        if failures.is_empty() {
            Ok(())
        } else {
            Err(error(failures.join("; ")))
        }
    }
}

/// Writes the profile of one rank.
pub fn write(targets: &[Target], data: &Data) -> Result<(), Error> {
    if targets.is_empty() {
        return Ok(());
    }
    let mut outputs = Outputs::open(targets, &data.header);
    outputs.add_rank(&data.lanes);
    outputs.finish()
}
