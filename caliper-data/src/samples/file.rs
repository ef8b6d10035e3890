//! The file in which a process leaves its samples, with addresses in place of names.
//!
//! It is JSON, so a field may be added with a default. Any other change needs a new [`VERSION`].

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::code::Binaries;
use super::log::Log;
use super::profile::profile;
use crate::error::{Error, error};
use crate::profile::{Data, Header, key};

pub const VERSION: u32 = 1;
pub const EXTENSION: &str = "samples";
const SIGNATURE: &str = "caliper-rs samples ";

#[derive(Serialize, Deserialize)]
pub struct RawSamples {
    /// The same for all ranks of a job.
    pub job: String,
    /// The numbers of this process, its parent, and so on.
    pub lineage: Vec<u32>,
    /// The run's metadata, notes and cores.
    pub header: Header,
    pub log: Log,
}

impl RawSamples {
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        writeln!(out, "{SIGNATURE}{VERSION}")?;
        Ok(serde_json::to_writer(out, self)?)
    }

    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let damaged = |cause: &dyn std::fmt::Display| {
            error(format!(
                "the samples are damaged ({cause}); copy or record them again"
            ))
        };
        let rest = bytes.strip_prefix(SIGNATURE.as_bytes());
        let rest = rest.ok_or_else(|| error("this is no file of samples; name a profile"))?;
        let mut values = serde_json::Deserializer::from_slice(rest);
        match u32::deserialize(&mut values).map_err(|cause| damaged(&cause))? {
            VERSION => {}
            other => {
                return Err(error(format!(
                    "the samples have format version {other}, and this cali reads {VERSION}; update cali"
                )));
            }
        }
        let raw = Self::deserialize(&mut values).map_err(|cause| damaged(&cause))?;
        match raw.log.is_consistent() {
            true => Ok(raw),
            false => Err(damaged(&"their parts do not fit together")),
        }
    }

    pub fn rank(&self) -> u32 {
        self.header.number(key::RANK).unwrap_or(0.0) as u32
    }

    /// Reads the symbols, which are as a rule most of the work.
    pub fn into_profile(self, rank: u32, binaries: &mut Binaries) -> Data {
        let mut data = profile(self.log, binaries);
        data.lanes.iter_mut().for_each(|lane| lane.rank = rank);
        // The samples know better than the recorder how many threads worked.
        let threads = data.header.number(key::THREADS).unwrap_or(1.0);
        data.header.merge(&self.header);
        data.header.cores.set_threads(threads as u32);
        (data.header.cores.hosts.iter_mut()).for_each(|host| host.worst.rank = rank);
        data
    }
}
