//! Traces in other tools' formats. [`timeline`] orders what happened; each writer only spells it.

mod chrome;
mod otf2;
mod paje;
mod tasks;
mod timeline;

use std::path::Path;

use anyhow::{Context, Result};

use crate::output::{self, Progress};
use crate::trace::Trace;
use timeline::Timeline;

const CREATOR: &str = concat!("caliper-rs ", env!("CARGO_PKG_VERSION"));

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum TraceFormat {
    /// .json: Chrome's trace events, for Perfetto and speedscope
    Chrome,
    /// .otf2: an archive of several files, for Vampir, Scalasca and Pipit
    Otf2,
    /// .paje or .trace: text, for ViTE and pj_dump
    Paje,
}

impl TraceFormat {
    /// The format that was asked for, or else the one that the name suggests.
    pub fn choose(asked: Option<Self>, path: &Path) -> Result<Self> {
        let name = path.to_string_lossy().to_lowercase();
        let suggested = match name.trim_end_matches(".gz").rsplit_once('.') {
            Some((_, "json")) => Some(Self::Chrome),
            Some((_, "otf2")) => Some(Self::Otf2),
            Some((_, "paje" | "trace")) => Some(Self::Paje),
            _ => None,
        };
        asked.or(suggested).with_context(|| {
            format!(
                "cannot tell the format from the name \"{}\"; \
                 end it in .json, .otf2 or .paje, or use --to",
                path.display()
            )
        })
    }

    pub fn save(self, trace: &Trace, path: &Path, progress: &Progress) -> Result<()> {
        let timeline = Timeline::new(trace, progress);
        match self {
            Self::Chrome => output::save(path, |out| Ok(chrome::write(out, &timeline)?)),
            Self::Otf2 => otf2::save(path, &timeline),
            Self::Paje => output::save(path, |out| Ok(paje::write(out, &timeline)?)),
        }
    }
}
