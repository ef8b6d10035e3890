//! The world of an MPI job. Only the main thread calls MPI.

use std::hash::{DefaultHasher, Hash, Hasher};

use mpi::collective::SystemOperation;
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

use super::halo::{Channel, Message};
use crate::resources::{Host, proc_field};

pub struct World {
    ranks: SimpleCommunicator,
    _finalizes_on_drop: Universe,
}

impl World {
    pub fn start() -> Self {
        let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled)
            .expect("MPI is initialised only here");
        Self {
            ranks: universe.world(),
            _finalizes_on_drop: universe,
        }
    }

    pub fn rank(&self) -> usize {
        self.ranks.rank() as usize
    }

    pub fn ranks(&self) -> usize {
        self.ranks.size() as usize
    }

    pub fn host(&self) -> Host {
        // Where the system does not tell, all ranks of a host count as sharing its cores.
        let mut hasher = DefaultHasher::new();
        proc_field("/proc/self/status", "Cpus_allowed:").hash(&mut hasher);
        let binding = hasher.finish();
        let host = self.ranks.split_shared(0);
        let mut bindings = vec![0_u64; host.size() as usize];
        host.all_gather_into(&binding, &mut bindings[..]);
        Host {
            ranks: bindings.len(),
            ranks_on_same_cores: bindings.iter().filter(|other| **other == binding).count(),
        }
    }

    pub fn barrier(&self) {
        self.ranks.barrier();
    }

    pub fn min(&self, value: f64) -> f64 {
        let mut least = value;
        self.ranks
            .all_reduce_into(&value, &mut least, SystemOperation::min());
        least
    }

    /// Posts the receives, lets `fill` compute the messages, sends them and waits for all.
    pub(super) fn exchange<T>(
        &self,
        channel: &mut Channel,
        fill: impl FnOnce(&mut [Message]) -> T,
    ) -> T {
        let Channel {
            tag,
            sent,
            received,
        } = channel;
        let count = sent.len() + received.len();
        if count == 0 {
            return fill(sent);
        }
        mpi::request::multiple_scope(count, |scope, requests| {
            for message in received {
                let peer = self.ranks.process_at_rank(message.peer as i32);
                requests.add(peer.immediate_receive_into_with_tag(
                    scope,
                    &mut message.values[..],
                    *tag,
                ));
            }
            let outcome = fill(sent);
            for message in sent {
                let peer = self.ranks.process_at_rank(message.peer as i32);
                requests.add(peer.immediate_send_with_tag(scope, &message.values[..], *tag));
            }
            requests.wait_all(&mut Vec::with_capacity(count));
            outcome
        })
    }
}
