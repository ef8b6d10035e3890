//! The recorder's call paths, to which samples refer by number.

use crate::openmp::Construct;
use crate::profile::{Function, Kind, Source};
use serde::{Deserialize, Serialize};

/// The number of a path. 0 is outside all regions.
pub type RegionId = u32;

pub const ROOT: RegionId = 0;
/// The number of the thread that started the session.
pub const MAIN: u32 = 0;

/// With callers, a region of this name stands for the function that allocated, read, wrote or slept.
pub const CALL_SITE: &str = "<other call sites>";
/// The same for the line that waited for a lock.
pub const LOCK_SITE: &str = "<other locks>";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Region {
    /// Less than this region's own number.
    pub parent: RegionId,
    pub name: String,
    pub kind: Kind,
    /// The hidden child in which its parent waits for other threads.
    pub is_wait: bool,
    pub function: Option<Function>,
    /// The line of its annotation.
    pub origin: Option<Source>,
    /// The return addresses on the stack that entered it, innermost first, if they were taken.
    pub callers: Vec<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub construct: Option<Construct>,
}

/// By number.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Regions(Vec<Region>);

impl Default for Regions {
    fn default() -> Self {
        Self(vec![Region::default()])
    }
}

impl Regions {
    pub fn push(&mut self, region: Region) -> RegionId {
        self.0.push(region);
        self.0.len() as RegionId - 1
    }

    /// Whether the numbers that a file gave can be relied on.
    pub fn is_consistent(&self) -> bool {
        let mut numbered = (0..).zip(&self.0);
        !self.0.is_empty() && numbered.all(|(id, region)| region.parent < id.max(1))
    }

    /// The root stands in for a region that is not listed.
    pub fn get(&self, id: RegionId) -> &Region {
        self.0.get(id as usize).unwrap_or(&self.0[0])
    }

    pub fn is_mpi_call(&self, id: RegionId) -> bool {
        self.get(id).kind == Kind::MpiCall
    }

    /// The region on whose behalf a thread waits, or this one.
    pub fn without_wait(&self, id: RegionId) -> RegionId {
        let region = self.get(id);
        if region.is_wait { region.parent } else { id }
    }

    /// The innermost construct of OpenMP at or above this region.
    pub fn construct_around(&self, mut id: RegionId) -> Option<RegionId> {
        while id != ROOT && self.get(id).construct.is_none() {
            id = self.get(id).parent;
        }
        (id != ROOT).then_some(id)
    }

    /// This region, then its parent, and so on, without the root.
    pub fn ancestors(&self, id: RegionId) -> impl Iterator<Item = &Region> {
        let ids = std::iter::successors(Some(id), |&id| Some(self.get(id).parent));
        ids.take_while(|&id| id != ROOT).map(|id| self.get(id))
    }
}
