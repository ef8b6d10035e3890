//! The world of a build without MPI: one rank.

use super::halo::{Channel, Message};
use crate::resources::Host;

pub struct World;

impl World {
    pub fn start() -> Self {
        Self
    }

    pub fn rank(&self) -> usize {
        0
    }

    pub fn ranks(&self) -> usize {
        1
    }

    pub fn host(&self) -> Host {
        Host {
            ranks: 1,
            ranks_on_same_cores: 1,
        }
    }

    pub fn barrier(&self) {}

    pub fn min(&self, value: f64) -> f64 {
        value
    }

    pub(super) fn exchange<T>(
        &self,
        channel: &mut Channel,
        fill: impl FnOnce(&mut [Message]) -> T,
    ) -> T {
        fill(&mut channel.sent)
    }
}
