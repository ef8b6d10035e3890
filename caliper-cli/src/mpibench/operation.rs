//! The operations, and the check of what they deliver.
//!
//! A rank sends on what it last received. So each message was just written, as in a real program,
//! and damage in any timed run is still there for the check afterwards.

use std::hint::black_box;
use std::mem::swap;

use caliper_data::network;
use clap::ValueEnum;

use crate::world::{Group, World};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Operation {
    /// MPI_Send and MPI_Recv in turn; half the round trip
    PingPong,
    /// Both ranks at once: MPI_Irecv, MPI_Send, MPI_Wait
    Exchange,
    /// Ping-pong with MPI_Ssend, MPI_Irecv and MPI_Wait; half the round trip
    Ssend,
    /// MPI_Bcast, with each rank as the root in turn
    Broadcast,
    /// MPI_Allreduce, summing doubles
    Allreduce,
    /// A copy within rank 0, for scale
    Memcpy,
}

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Self::PingPong => network::PING_PONG,
            Self::Exchange => network::EXCHANGE,
            Self::Ssend => network::SSEND,
            Self::Broadcast => network::BROADCAST,
            Self::Allreduce => network::ALLREDUCE,
            Self::Memcpy => "memcpy",
        }
    }

    /// How many ranks take part in each of its series, in a job of `ranks`.
    pub fn series(self, ranks: u32) -> Vec<u32> {
        let mut series = match self {
            Self::Memcpy => vec![1],
            _ if ranks == 1 => vec![],
            Self::Broadcast | Self::Allreduce => vec![2, ranks],
            _ => vec![2, ranks / 2 * 2],
        };
        series.dedup();
        series
    }

    /// MPI returns from an empty collective at once, which says nothing about the network.
    pub fn least_bytes(self) -> u64 {
        match self {
            Self::PingPong | Self::Exchange | Self::Ssend => 0,
            Self::Broadcast | Self::Allreduce | Self::Memcpy => 8,
        }
    }

    /// The share of one run that is reported.
    pub fn share_of_run(self) -> f64 {
        match self {
            Self::PingPong | Self::Ssend => 0.5,
            _ => 1.0,
        }
    }
}

/// One rank's part in one operation at one size.
pub struct Part<'a> {
    operation: Operation,
    group: Group<'a>,
    rank: u32,
    size: u32,
    partner: u32,
    /// Whether this rank of a pair sends first.
    leads: bool,
    root: u32,
    /// The rank whose pattern the data must be by now.
    origin: u32,
    data: &'a mut [u8],
    spare: &'a mut [u8],
}

impl<'a> Part<'a> {
    /// `None` on a rank that sits this series out.
    pub fn new(
        (operation, ranks): (Operation, u32),
        world: &'a World,
        [data, spare]: [&'a mut [u8]; 2],
    ) -> Option<Self> {
        let group = match ranks {
            2 => world.first_pair()?,
            _ => Some(world.all()).filter(|all| all.rank() < ranks)?,
        };
        let (rank, half) = (group.rank(), ranks / 2);
        let leads = rank < half;
        let mut part = Self {
            operation,
            group,
            rank,
            size: ranks,
            partner: if leads { rank + half } else { rank - half },
            leads,
            root: 0,
            origin: rank,
            data,
            spare,
        };
        part.fill();
        Some(part)
    }

    #[inline]
    pub fn run(&mut self) {
        let (group, partner) = (self.group, self.partner);
        match (self.operation, self.leads) {
            (Operation::PingPong, true) => {
                group.send(self.data, partner);
                group.receive(self.data, partner);
            }
            (Operation::PingPong, false) => {
                group.receive(self.data, partner);
                group.send(self.data, partner);
            }
            (Operation::Exchange, _) => {
                group.receive_during(self.spare, partner, || group.send(self.data, partner));
                swap(&mut self.data, &mut self.spare);
                self.origin ^= self.rank ^ partner;
            }
            (Operation::Ssend, true) => {
                let send = || group.send_synchronously(self.data, partner);
                group.receive_during(self.spare, partner, send);
                swap(&mut self.data, &mut self.spare);
            }
            (Operation::Ssend, false) => {
                group.receive_during(self.data, partner, || {});
                group.send_synchronously(self.data, partner);
            }
            // With one root, the next broadcast would start while this one is under way.
            (Operation::Broadcast, _) => {
                group.broadcast(self.data, self.root);
                self.root = (self.root + 1) % self.size;
            }
            (Operation::Allreduce, _) => group.sum(self.spare, self.data),
            (Operation::Memcpy, _) => black_box(&mut *self.data).copy_from_slice(self.spare),
        }
    }

    /// Checks what the runs so far left. Then runs once more on fresh data with the roles swapped,
    /// since a leader that never received would still hold the right bytes.
    pub fn delivered_right_data(mut self) -> bool {
        let was_right = self.holds_right_data();
        self.leads = !self.leads;
        self.root = self.size - 1;
        self.fill();
        self.run();
        was_right && self.holds_right_data()
    }

    fn fill(&mut self) {
        let is_from_spare = matches!(self.operation, Operation::Allreduce | Operation::Memcpy);
        let (source, target) = match is_from_spare {
            true => (&mut self.spare, &mut self.data),
            false => (&mut self.data, &mut self.spare),
        };
        target.fill(0);
        for (index, word) in source.chunks_mut(8).enumerate() {
            let bytes = pattern(self.operation, self.rank, index);
            word.copy_from_slice(&bytes[..word.len()]);
        }
        self.origin = match self.operation {
            Operation::PingPong | Operation::Ssend if !self.leads => self.partner,
            Operation::Broadcast => self.root,
            _ => self.rank,
        };
    }

    fn holds_right_data(&self) -> bool {
        let ranks = f64::from(self.size);
        let expected = |index| match self.operation {
            Operation::Allreduce => (ranks * (ranks + 1.0) / 2.0 * addend(index)).to_ne_bytes(),
            _ => pattern(self.operation, self.origin, index),
        };
        let mut words = self.data.chunks(8).enumerate();
        words.all(|(index, word)| *word == expected(index)[..word.len()])
    }
}

/// A small whole number, so that sums are exact in any order.
fn addend(index: usize) -> f64 {
    (index % 1021 + 1) as f64
}

/// The eight bytes at `index` of a rank's own data.
fn pattern(operation: Operation, rank: u32, index: usize) -> [u8; 8] {
    const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
    match operation {
        Operation::Allreduce => (f64::from(rank + 1) * addend(index)).to_ne_bytes(),
        _ => (u64::from(rank + 1) << 32 | index as u64)
            .wrapping_mul(MIXER)
            .to_be_bytes(),
    }
}
