//! Every way in which a run can fail, in the words that the user sees.

use std::fmt;
use std::io;

/// A state from which the simulation cannot go on.
#[derive(Clone, Copy, Debug)]
pub enum Breakdown {
    Volume,
    Viscosity { value: f64, limit: f64 },
}

#[derive(Debug)]
pub enum Error {
    /// `side` is the edge of the next larger cube.
    RanksNotACube {
        ranks: usize,
        side: usize,
    },
    RegionWeights {
        count: u16,
        balance: u32,
    },
    Memory {
        size: usize,
        needed: u64,
        available: Option<u64>,
    },
    ThreadCount(String),
    ThreadStart(rayon::ThreadPoolBuildError),
    Breakdown {
        rank: usize,
        cycle: u64,
        cause: Breakdown,
    },
    Write {
        target: String,
        cause: io::Error,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gibibytes = |bytes: u64| bytes as f64 / f64::from(1 << 30);
        match self {
            Self::RanksNotACube { ranks, side } => write!(
                out,
                "the number of ranks must be a cube, and {ranks} is not; run on {} or {} ranks",
                (side - 1).pow(3),
                side.pow(3)
            ),
            Self::RegionWeights { count, balance } => write!(
                out,
                "-r {count} with -b {balance} gives region weights that add up to more than 2^31; \
                 lower -r or -b"
            ),
            Self::Memory {
                size,
                needed,
                available,
            } => {
                write!(
                    out,
                    "-s {size} needs about {:.1} GiB on this host, ",
                    gibibytes(*needed)
                )?;
                match available {
                    Some(bytes) => write!(out, "which has {:.1} GiB available", gibibytes(*bytes))?,
                    None => write!(out, "more than the system grants")?,
                }
                write!(out, "; lower -s, or spread the ranks over more hosts")
            }
            Self::ThreadCount(text) => write!(
                out,
                "RAYON_NUM_THREADS is {text:?}; set it to a whole number, or unset it"
            ),
            Self::ThreadStart(cause) => {
                write!(
                    out,
                    "cannot start the threads: {cause}; lower RAYON_NUM_THREADS"
                )
            }
            Self::Breakdown { rank, cycle, cause } => {
                write!(out, "rank {rank}, cycle {cycle}: {cause}")
            }
            Self::Write { target, cause } => write!(out, "cannot write {target}: {cause}"),
        }
    }
}

impl fmt::Display for Breakdown {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Volume => write!(
                out,
                "an element's volume is zero or negative, so the mesh has tangled; \
                 set a shorter --time-step"
            ),
            Self::Viscosity { value, limit } => write!(
                out,
                "the artificial viscosity {value:.3e} is past its limit of {limit:e}; \
                 raise --viscosity-limit, as the blast's energy grows with the mesh"
            ),
        }
    }
}
