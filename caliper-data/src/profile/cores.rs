//! The cores that a job could use, and how long it had to wait for them.
//!
//! Traces hold these types too, so a new field needs a new kind of block there.

use serde::{Deserialize, Serialize};

/// One entry for each host, in order of name, however many ranks it has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Cores {
    pub hosts: Vec<Host>,
}

/// The job's ranks on one host. Counts and seconds are sums over them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    pub name: String,
    pub ranks: u32,
    pub threads: u32,
    /// How many cores the host has.
    pub online: u32,
    /// The cores on which any of the ranks may run.
    pub allowed: CoreSet,
    /// One for each control group. Empty if some rank has none.
    pub quotas: Vec<Quota>,
    pub elapsed: f64,
    /// Thread seconds on a core.
    pub running: f64,
    /// Thread seconds ready to run, but without a core. `None` if the system does not tell.
    pub queued: Option<f64>,
    /// How often a thread was given a core.
    pub turns: u64,
    /// The share of the time in which a rank's cores ran any program, as the mean over ranks.
    pub busy: Option<f64>,
    /// The rank that waited most.
    pub worst: RankCores,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RankCores {
    pub rank: u32,
    pub threads: u32,
    /// How many it may use.
    pub cores: u32,
    /// The share of its time that it was ready to run, but without a core.
    pub queued_share: Option<f64>,
}

/// A limit on processor time, which all processes of a control group share.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    /// Tells the groups of one host apart.
    pub group: u32,
    /// Seconds of processor time in each second.
    pub cores: f64,
}

/// Core numbers, as ascending ranges with both ends included.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CoreSet(pub Vec<(u32, u32)>);

impl CoreSet {
    /// From the form `0-3,8`.
    pub fn parse(list: &str) -> Option<Self> {
        let range = |text: &str| {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            Some((first.parse().ok()?, last.parse().ok()?))
        };
        let ranges = list.trim().split(',').map(range);
        ranges.collect::<Option<_>>().map(Self)
    }

    pub fn count(&self) -> u32 {
        let length = |&(first, last): &(u32, u32)| last.saturating_sub(first).saturating_add(1);
        self.0.iter().map(length).fold(0, u32::saturating_add)
    }

    pub fn contains(&self, core: u32) -> bool {
        (self.0.iter()).any(|&(first, last)| (first..=last).contains(&core))
    }

    pub fn add(&mut self, other: &Self) {
        self.0.extend(&other.0);
        self.0.sort_unstable();
        self.0.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
    }
}

impl Cores {
    /// From the figures that one process took of itself.
    pub fn of_rank(rank: u32, host_name: &str, mut host: Host) -> Self {
        (host.name, host.worst.rank) = (host_name.to_owned(), rank);
        Self { hosts: vec![host] }
    }

    /// For one rank. The size of a pool is exact, and leaves out the thread that feeds it.
    pub fn set_threads(&mut self, threads: u32) {
        for host in self.hosts.iter_mut().filter(|_| threads > 1) {
            (host.threads, host.worst.threads) = (threads, threads);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty()
    }

    /// Adds other ranks.
    pub fn merge(&mut self, other: &Self) {
        for theirs in &other.hosts {
            match (self.hosts).binary_search_by(|ours| ours.name.cmp(&theirs.name)) {
                Ok(known) => self.hosts[known].merge(theirs),
                Err(place) => self.hosts.insert(place, theirs.clone()),
            }
        }
    }
}

impl Host {
    /// The processor time that the ranks may have together, in cores.
    pub fn quota(&self) -> Option<f64> {
        let cores = self.quotas.iter().map(|quota| quota.cores);
        cores.reduce(|sum, cores| sum + cores)
    }

    fn merge(&mut self, other: &Self) {
        let (ours, theirs) = (f64::from(self.ranks), f64::from(other.ranks));
        let mean = |(a, b): (f64, f64)| (a * ours + b * theirs) / (ours + theirs).max(1.0);
        self.busy = self.busy.zip(other.busy).map(mean);
        self.queued = self.queued.zip(other.queued).map(|(a, b)| a + b);
        self.ranks = self.ranks.saturating_add(other.ranks);
        self.threads = self.threads.saturating_add(other.threads);
        self.turns = self.turns.saturating_add(other.turns);
        self.online = self.online.max(other.online);
        self.allowed.add(&other.allowed);
        self.elapsed += other.elapsed;
        self.running += other.running;
        if self.quotas.is_empty() || other.quotas.is_empty() {
            self.quotas.clear();
        } else {
            self.quotas.extend(&other.quotas);
            self.quotas.sort_by_key(|quota| quota.group);
            self.quotas.dedup_by_key(|quota| quota.group);
        }
        if other.worst.pressure() > self.worst.pressure() {
            self.worst = other.worst;
        }
    }
}

impl RankCores {
    /// Orders ranks by what they waited, or else by their threads for each core.
    pub fn pressure(&self) -> (Option<f64>, f64) {
        let threads_per_core = f64::from(self.threads) / f64::from(self.cores.max(1));
        (self.queued_share, threads_per_core)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rank(rank: u32) -> Cores {
        let core = rank % 128;
        let host = Host {
            name: format!("node{}", rank / 128),
            ranks: 1,
            threads: 2,
            online: 256,
            allowed: CoreSet(vec![(core, core)]),
            quotas: vec![Quota {
                group: rank % 2,
                cores: 1.5,
            }],
            elapsed: 4.0,
            running: 3.0,
            queued: Some(1.0),
            turns: 5,
            busy: Some(f64::from(rank % 2)),
            worst: RankCores {
                rank,
                threads: 2,
                cores: 1,
                queued_share: Some(if rank == 200 { 0.5 } else { 0.25 }),
            },
        };
        Cores { hosts: vec![host] }
    }

    #[test]
    fn a_thousand_ranks_merge_into_one_small_entry_for_each_host() {
        let mut job = Cores::default();
        (0..1024).for_each(|each| job.merge(&rank(each * 77 % 1024)));
        assert_eq!(job.hosts.len(), 8);
        let host = &job.hosts[1];
        assert_eq!((host.ranks, host.threads, host.worst.rank), (128, 256, 200));
        assert_eq!(host.allowed, CoreSet(vec![(0, 127)]));
        assert_eq!((host.quota(), host.queued), (Some(3.0), Some(128.0)));
        assert!((host.busy.unwrap() - 0.5).abs() < 1e-9);
    }

    #[test]
    fn a_core_that_two_ranks_may_use_counts_once() {
        let mut cores = CoreSet::parse("0-3,8\n").unwrap();
        cores.add(&CoreSet::parse("2-5,10").unwrap());
        assert_eq!(cores.count(), 8);
        assert!(cores.contains(5) && !cores.contains(9));
    }
}
