//! What can limit a run.

use caliper_data::unit::Unit::Share;
use serde::Serialize;

use super::finding::About;

/// The names are public interface.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// Nothing else loses much.
    #[default]
    Computation,
    SharedCores,
    LoadImbalance,
    RotatingImbalance,
    SerialPart,
    LateSender,
    LateReceiver,
    LargeMessages,
    SmallMessages,
    /// Time in MPI that the data cannot explain.
    Mpi,
    MpiStartUp,
    UnevenThreads,
    TinyJobs,
    Barriers,
    Locks,
    IdleThreads,
    Measurement,
    Io,
    IdleTime,
    Python,
    /// The data allows no conclusion.
    Unknown,
}

impl Limit {
    pub fn title(self) -> &'static str {
        match self {
            Self::Computation => "Computation",
            Self::SharedCores => "Shared cores",
            Self::LoadImbalance => "Load imbalance",
            Self::RotatingImbalance => "Rotating imbalance",
            Self::SerialPart => "Serial code",
            Self::LateSender => "Late sender",
            Self::LateReceiver => "Late receiver",
            Self::LargeMessages => "Large messages",
            Self::SmallMessages => "Small messages",
            Self::Mpi => "MPI",
            Self::MpiStartUp => "MPI start-up",
            Self::UnevenThreads => "Uneven threads",
            Self::TinyJobs => "Tiny jobs",
            Self::Barriers => "Barriers",
            Self::Locks => "Locks",
            Self::IdleThreads => "Idle threads",
            Self::Measurement => "Measurement",
            Self::Io => "I/O",
            Self::IdleTime => "Idle time",
            Self::Python => "Python",
            Self::Unknown => "Unknown",
        }
    }
}

/// Time that the ranks, the threads or the recording lose, named after its largest part.
pub struct Loss {
    pub limit: Limit,
    /// Of all parts together, by which losses are compared.
    pub share: f64,
    pub lines: Vec<String>,
    pub about: Option<About>,
}

impl Loss {
    /// `effect` goes on from the share: "of the run is spent in it".
    pub fn new(limit: Limit, share: f64, effect: &str) -> Self {
        let share = share.clamp(0.0, 1.0);
        let line = format!("{}: {} {effect}.", limit.title(), Share.show(share));
        Self {
            limit,
            share,
            lines: vec![line],
            about: None,
        }
    }

    /// Makes it stand for a larger loss, of which it is the largest part.
    pub fn part_of(mut self, share: f64) -> Self {
        self.share = share.clamp(self.share, 1.0);
        self
    }

    pub fn about(self, about: impl Into<Option<About>>) -> Self {
        let about = about.into();
        Self { about, ..self }
    }

    pub fn and(mut self, line: impl Into<Option<String>>) -> Self {
        self.lines.extend(line.into());
        self
    }
}
