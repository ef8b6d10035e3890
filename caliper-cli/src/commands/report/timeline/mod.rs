//! What the viewer is given of a trace. `viewer/trace/types.js` mirrors it. Times are nanoseconds.

mod code;
mod events;

use std::path::Path;

use anyhow::Result;
use caliper_analysis::input::source::{Build, SourceOptions};
use caliper_analysis::progress::Progress;
use caliper_analysis::summary::TraceFacts;
use caliper_analysis::trace::{self, Selection, Time, Trace};
use caliper_analysis::waits::report::WaitReport;
use caliper_data::text::counted;
use serde::Serialize;

use super::screens::SCREEN_LIMIT;
use super::tasks::Tasks;
use crate::commands;
use crate::output::{Bar, Screen};
use code::Code;
use events::Events;

/// Beyond this, the viewer no longer follows the mouse.
const MAX_EVENTS: usize = 2_000_000;

#[derive(Serialize)]
pub struct Timeline {
    time: [Time; 2],
    /// Without MPI's start-up and shutdown.
    parallel: [Time; 2],
    communicators: Vec<String>,
    #[serde(flatten)]
    events: Events,
    #[serde(flatten)]
    code: Code,
    /// What `cali waits` prints.
    screen: Screen,
}

/// A trace's part of a run.
#[derive(Default)]
pub struct Traced {
    /// `None` if there are too many events; a note then says so.
    pub timeline: Option<Timeline>,
    pub tasks: Option<Tasks>,
    /// Of the whole trace, for the summary.
    pub facts: Option<TraceFacts>,
    pub notes: Vec<String>,
}

impl Traced {
    pub fn load(path: &Path, selection: &Selection, sources: &SourceOptions) -> Result<Self> {
        let progress = Bar::new();
        let whole = trace::load(path, &progress)?;
        let mut notes = whole.notes.clone();
        selection.check_ranks(&whole)?;
        let tasks = Tasks::of(&whole, selection, &mut notes);
        progress.stage("Analysing", 1);
        let facts = (!selection.is_everything()).then(|| TraceFacts::of(&whole));
        let (analysis, trace) = WaitReport::of_selection(whole, selection)?;
        let facts = Some(facts.unwrap_or_else(|| Ok(TraceFacts::new(&trace, &analysis)))?);
        let shown = trace.threads.iter();
        let shown = shown.filter(|thread| selection.has_rank(thread.rank));
        let events = shown.map(|thread| thread.steps.len() + 2 * thread.calls.len());
        let events: usize = events.sum();
        if events > MAX_EVENTS {
            notes.push(too_large(&trace, events, selection));
            let timeline = None;
            return Ok(Self {
                timeline,
                tasks,
                facts,
                notes,
            });
        }
        if !selection.is_everything() {
            notes.push(
                "the pages from Timeline to Source show only the selected part; \
                 the others cover the whole run"
                    .to_owned(),
            );
        }
        let recorded = path.metadata()?.modified().ok();
        let timeline = Timeline::new(
            &trace,
            selection,
            Code::new(&trace, sources, Build::run_at(recorded)),
            analysis,
        );
        let timeline = Some(timeline);
        Ok(Self {
            timeline,
            tasks,
            facts,
            notes,
        })
    }
}

fn too_large(trace: &Trace, events: usize, selection: &Selection) -> String {
    let mut note = format!(
        "no timeline: {} are more than the limit of {MAX_EVENTS}; select a part with --from, --to \
         and --ranks",
        counted(events, "event")
    );
    // Half the limit leaves room for events that are not spread evenly.
    let percent = 50 * MAX_EVENTS / events;
    if percent > 0 && selection.is_everything() && !trace.time.is_empty() {
        note += &format!(", such as --from 50% --to {}%", 50 + percent);
    }
    note
}

impl Timeline {
    fn new(trace: &Trace, selection: &Selection, code: Code, analysis: WaitReport) -> Self {
        let screen = commands::waits::screen(&analysis, trace, selection, &SCREEN_LIMIT);
        let parallel = trace.parallel_time();
        let communicators = trace.communicators.iter();
        Self {
            time: [trace.time.start, trace.time.end],
            parallel: [parallel.start, parallel.end],
            communicators: communicators.map(|each| each.name.clone()).collect(),
            events: Events::new(trace, selection, &analysis.found),
            code,
            screen,
        }
    }
}
