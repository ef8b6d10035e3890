//! From one rank's handles to communicators that all ranks share.

use caliper_data::trace::{self as format, Group};
use foldhash::HashMap;

use super::Time;
use super::clock::RankClock;

pub struct Communicator {
    /// `world`, `self of rank 3` or `communicator 2`.
    pub name: String,
    /// World ranks in the communicator's order; two groups in an intercommunicator.
    pub groups: Vec<Group>,
    /// For each group, the rank in it at which each run starts.
    run_starts: Vec<Vec<u64>>,
    pub size: u64,
}

/// Who hears from whom in a collective.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    Barrier,
    AllToAll,
    OneToAll,
    AllToOne,
    Scan,
    /// Such as making a communicator, or any collective between two groups.
    Other,
}

impl Pattern {
    pub fn of(function: &str) -> Self {
        let name = function.trim_start_matches("MPI_").to_ascii_lowercase();
        match name.trim_start_matches('i').trim_end_matches(['v', 'w']) {
            "barrier" => Self::Barrier,
            "allreduce" | "allgather" | "alltoall" | "reduce_scatter_block" => Self::AllToAll,
            "bcast" | "scatter" => Self::OneToAll,
            "reduce" | "gather" => Self::AllToOne,
            "scan" | "exscan" => Self::Scan,
            _ => Self::Other,
        }
    }
}

#[derive(Default)]
pub struct Communicators {
    pub all: Vec<Communicator>,
    numbers: HashMap<(Vec<Group>, u64), u32>,
}

/// A communicator as one rank sees it.
#[derive(Clone, Copy)]
pub struct View {
    pub communicator: u32,
    /// The group whose ranks this rank names.
    peers: usize,
}

/// The meanings of each of a rank's handles, with the times at which they began.
pub struct Handles(HashMap<u64, Vec<(Time, View)>>);

impl Handles {
    pub fn at(&self, handle: u64, time: Time) -> Option<View> {
        let meanings = self.0.get(&handle)?;
        let later = meanings.partition_point(|&(since, _)| since <= time);
        Some(meanings[later.saturating_sub(1)].1)
    }
}

impl Communicators {
    pub fn add_rank(
        &mut self,
        defined: &[format::Communicator],
        ranks: u32,
        clock: &RankClock,
    ) -> Handles {
        if !defined.is_empty() {
            self.number(vec![Group(vec![(0, ranks)])], 0);
        }
        let mut handles: HashMap<u64, Vec<_>> = HashMap::default();
        for one in defined {
            let mut groups = vec![one.members.clone()];
            groups.extend(Some(one.remote.clone()).filter(|remote| !remote.0.is_empty()));
            let peers = usize::from(groups.len() == 2 && one.members < one.remote);
            groups.sort();
            let communicator = self.number(groups, one.ordinal);
            let meaning = (
                clock.time(one.ticks),
                View {
                    communicator,
                    peers,
                },
            );
            handles.entry(one.handle).or_default().push(meaning);
        }
        Handles(handles)
    }

    /// The world rank of the rank that MPI calls `peer`.
    pub fn world_rank(&self, view: View, peer: u32) -> Option<u32> {
        let communicator = &self.all[view.communicator as usize];
        let starts = &communicator.run_starts[view.peers];
        let run = starts
            .partition_point(|&start| start <= peer.into())
            .checked_sub(1)?;
        let (first, length) = communicator.groups[view.peers].0[run];
        let within = peer - starts[run] as u32;
        first.checked_add(within).filter(|_| within < length)
    }

    fn number(&mut self, groups: Vec<Group>, ordinal: u64) -> u32 {
        let entry = self.numbers.entry((groups, ordinal));
        *entry.or_insert_with_key(|(groups, _)| {
            let number = self.all.len();
            self.all
                .push(Communicator::new(number, groups.clone(), ordinal));
            number as u32
        })
    }
}

impl Communicator {
    fn new(number: usize, groups: Vec<Group>, ordinal: u64) -> Self {
        let lengths = |group: &Group| {
            group
                .0
                .iter()
                .map(|run| u64::from(run.1))
                .collect::<Vec<_>>()
        };
        let starts = |group| {
            let before = |sum: &mut u64, length| Some(std::mem::replace(sum, *sum + length));
            lengths(group).into_iter().scan(0, before).collect()
        };
        let size = groups.iter().flat_map(lengths).sum();
        let name = match groups[0].0[..] {
            _ if number == 0 => "world".to_owned(),
            [(rank, _)] if size == 1 && ordinal == 0 => format!("self of rank {rank}"),
            _ => format!("communicator {number}"),
        };
        Self {
            name,
            run_starts: groups.iter().map(starts).collect(),
            groups,
            size,
        }
    }
}
