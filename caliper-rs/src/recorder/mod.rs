//! Per-thread recording. `docs/architecture.md` explains the design.

mod cell;
mod frames;
pub mod intern;
#[cfg(reads_stacks)]
pub mod jobs;
#[cfg(reads_stacks)]
pub mod known_threads;
mod lengths;
mod live;
pub mod marks;
mod name_cache;
mod nodes;
pub mod notes;
mod observer;
mod openmp;
mod path_totals;
mod pools;
pub mod registry;
mod ring;
mod ring_bytes;
mod samples;
mod settings;
mod shortcut;
#[cfg(feature = "tracing")]
mod slices;
mod stack;
pub mod team;
pub mod teamwork;
mod thread;
mod totals;
mod traced;
pub mod whereabouts;

#[cfg(test)]
mod model_tests;

pub use cell::{Counter, Link, OptionalLink};
pub use frames::Recorder;
pub use live::{LiveNode, Mode, Record};
pub use nodes::NO_NAME;
pub use observer::{MakeObserver, Observer};
pub use path_totals::PathTotals;
pub use pools::pool_size;
pub use ring::{Ring, STRETCH_BYTES};
pub use settings::Settings;
pub use shortcut::{FrameId, Miss};
pub use stack::Exit;
#[cfg(feature = "tracing")]
pub use thread::on_shortcut;
pub use thread::{
    count_known, enter_known, enter_second_try, is_recording, leave_region, own_record,
    with_attached, with_recorder, with_recorder_at,
};
pub use totals::{Running, Totals};

// The files with atomics import these from here, so that loom can stand in for them.
use std::sync::atomic;

use crate::os::clock::EARLIEST_TICK;
use crate::os::reentry::{lock, while_inside};
use intern::{Name, Path};
