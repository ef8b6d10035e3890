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
    /// The runs of all groups, by their first world rank: that, the group, and the run in it.
    by_world_rank: Vec<(u32, usize, usize)>,
    pub size: u64,
}

#[derive(Default)]
pub struct Communicators {
    pub all: Vec<Communicator>,
    numbers: HashMap<(Vec<Group>, u64), u32>,
}

/// A communicator as one rank sees it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct View {
    pub communicator: u32,
    /// The group whose ranks this rank names.
    pub peers: usize,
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
    pub fn is_inter(&self) -> bool {
        self.groups.len() > 1
    }

    pub fn group_of(&self, world_rank: u32) -> Option<usize> {
        Some(self.place(world_rank)?.0)
    }

    /// The group of a world rank, and its rank in that group.
    pub fn place(&self, world_rank: u32) -> Option<(usize, u64)> {
        let after = self
            .by_world_rank
            .partition_point(|run| run.0 <= world_rank);
        let (first, group, run) = self.by_world_rank[after.checked_sub(1)?];
        let within = world_rank - first;
        (within < self.groups[group].0[run].1)
            .then(|| (group, self.run_starts[group][run] + u64::from(within)))
    }

    /// The world ranks of a group, without processes of other worlds.
    pub fn members(&self, group: usize, world_size: u32) -> impl Iterator<Item = u32> {
        let runs = self.groups[group].0.iter();
        runs.flat_map(move |&(first, length)| first..first.saturating_add(length).min(world_size))
    }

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
        let mut by_world_rank = Vec::new();
        for (group, runs) in groups.iter().enumerate() {
            by_world_rank.extend(
                runs.0
                    .iter()
                    .enumerate()
                    .map(|(run, it)| (it.0, group, run)),
            );
        }
        by_world_rank.sort_unstable();
        Self {
            name,
            by_world_rank,
            run_starts: groups.iter().map(starts).collect(),
            groups,
            size,
        }
    }
}
