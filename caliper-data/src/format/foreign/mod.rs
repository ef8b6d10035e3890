//! The files of other profilers, all of which are lists of call stacks with weights.

pub mod firefox;
mod frames;
mod perf;
pub mod pprof;
pub mod speedscope;
mod stacks;
mod strings;

use anyhow::{Result, bail};

use crate::profile::Data;

/// A format that can be read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Foreign {
    Pprof,
    PerfScript,
}

impl Foreign {
    /// The format of a file that starts like this. A profiler's file that needs a step first is an
    /// error, which names the step.
    pub fn recognise(start: &[u8]) -> Result<Option<Self>> {
        const GPERFTOOLS_CPU: &[u8] = b"\0\0\0\0\0\0\0\0\x03\0\0\0\0\0\0\0";
        const LOOKED_AT: usize = 1 << 18;
        let start = &start[..start.len().min(LOOKED_AT)];
        if start.starts_with(b"PERFILE2") {
            bail!(
                "this is perf's own recording; make text of it with: perf script -i FILE > run.perf"
            );
        }
        if start.starts_with(GPERFTOOLS_CPU) || start.starts_with(b"heap profile:") {
            bail!(
                "this is pprof's older format, as gperftools writes it; \
                 convert it with: pprof -proto PROGRAM FILE > run.pprof"
            );
        }
        Ok(if super::recognise(start).is_ok() {
            None
        } else if pprof::is_meant(start) {
            Some(Self::Pprof)
        } else {
            perf::is_meant(start).then_some(Self::PerfScript)
        })
    }

    pub fn read(self, bytes: &[u8]) -> Result<Data> {
        match self {
            Self::Pprof => pprof::read(bytes),
            Self::PerfScript => perf::read(bytes),
        }
    }
}
