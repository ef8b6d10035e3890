//! What a report holds of a source file. `Source` in `viewer/listing.js` mirrors it.

use std::collections::BTreeSet;

use caliper_analysis::input::source::{SourceOptions, SourceText};
use serde::Serialize;

/// Lines on either side of one that the report ranks or links to.
const CONTEXT: u32 = 2;

#[derive(Serialize)]
pub struct Listing {
    /// Lines that are not in `excerpt` are empty.
    text: Option<String>,
    /// The numbers of the lines that were kept; `None` for the whole file.
    excerpt: Option<BTreeSet<u32>>,
    /// Why there is no text, or why it may be wrong.
    problem: Option<&'static str>,
}

impl Listing {
    /// A report gets passed around, so by default it holds only the surroundings of `lines`.
    pub fn new(
        source: Result<SourceText, &'static str>,
        lines: impl Iterator<Item = u32>,
        options: &SourceOptions,
    ) -> Self {
        let (text, excerpt, problem) = match source {
            Err(problem) => (None, None, Some(problem)),
            Ok(source) if options.whole_files => (Some(source.text), None, source.doubt),
            Ok(source) => {
                let around =
                    |line: u32| line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT);
                let wanted: BTreeSet<u32> = lines.flat_map(around).collect();
                let (mut text, mut kept) = (String::new(), BTreeSet::new());
                for (number, line) in (1..).zip(source.text.lines()) {
                    if wanted.contains(&number) {
                        kept.insert(number);
                        text += line;
                    }
                    text.push('\n');
                }
                (Some(text), Some(kept), source.doubt)
            }
        };
        Self {
            text,
            excerpt,
            problem,
        }
    }
}
