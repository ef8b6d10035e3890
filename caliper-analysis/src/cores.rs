//! Whether a run lacked cores, why, and what to do about it.
//!
//! A thread that waits for a core stretches whatever it is doing, and whoever waits for that
//! thread. So this comes before every other conclusion.

use caliper_data::profile::cores::{Cores, Host};
use caliper_data::text::counted;
use caliper_data::unit::Unit::{Factor, Share};
use caliper_data::unit::ratio;
use serde::Serialize;

/// A rank that waits for a core for this share of its time is named.
const NOTABLE: f64 = 0.1;
/// A quiet machine makes a process wait this long too, as it starts its threads.
const SHORTEST_SECONDS: f64 = 0.02;
/// Other programs are named if they take this share of the job's cores.
const NOTABLE_OTHERS: f64 = 0.1;
/// A wait for another thread's turn to end takes milliseconds. One below this is a wake-up.
const WAKING_SECONDS: f64 = 200e-6;

/// The field names are public interface.
#[derive(Clone, Debug, Serialize)]
pub struct SharedCores {
    pub cause: Cause,
    /// The host of the rank that waited most.
    pub host: String,
    pub rank: u32,
    /// Of that rank's time. `None` if the system did not tell.
    pub share: Option<f64>,
    /// What happened, and then the fix.
    pub lines: Vec<String>,
    /// The share of the run that goes if every wait for a core held up the whole job.
    #[serde(skip)]
    reach: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A control group grants less processor time than the job asks for.
    Quota,
    /// More ranks than cores.
    Ranks,
    /// A rank's threads are bound to fewer cores than they are, and than the host has.
    Binding,
    /// More threads than cores.
    Threads,
    OtherPrograms,
    /// There were cores enough, and the system did not hand them out.
    Placement,
}

impl SharedCores {
    /// `None` if the run had the cores that it asked for, or its file does not tell.
    pub fn of(cores: &Cores) -> Option<Self> {
        let short: Vec<&Host> = cores.hosts.iter().filter(|host| is_short(host)).collect();
        let worse = |a: &Host, b: &Host| b.worst.pressure() > a.worst.pressure();
        let host = (short.iter().copied()).reduce(|a, b| if worse(a, b) { b } else { a })?;
        let cause = Cause::on(host);
        let place = match (cores.hosts.len(), short.len()) {
            (1, _) => String::new(),
            (_, 1) => format!(" on {}", host.name),
            (all, short) => format!(" on {} ({short} of {all} hosts lack cores)", host.name),
        };
        let who = match cores.hosts.len() > 1 || host.ranks > 1 {
            true => format!("rank {}", host.worst.rank),
            false => "the program".to_owned(),
        };
        let effect = (host.worst.queued_share).map(|share| {
            let share = Share.show(share);
            format!(", so {who} spent {share} of its time waiting for a core")
        });
        let effect = effect.unwrap_or_default();
        let mut lines = vec![
            format!("{}{place}{effect}.", cause.situation(host)),
            cause.fix(host),
        ];
        if cause != Cause::OtherPrograms && has_company(host) {
            lines.push(format!("{} too.", Cause::OtherPrograms.situation(host)));
        }
        let reach = |host: &Host| ratio(host.queued?, length(host));
        Some(Self {
            cause,
            host: host.name.clone(),
            rank: host.worst.rank,
            share: host.worst.queued_share,
            lines,
            reach: (cores.hosts.iter().map(reach).sum::<Option<f64>>()).unwrap_or(1.0),
        })
    }

    /// Whether the waits for a core could account for half of a loss of this share of the run.
    pub fn could_explain(&self, share: f64) -> bool {
        self.reach >= share / 2.0
    }

    /// The same, for a result that covers several files.
    pub fn in_file(mut self, file: &str) -> Self {
        self.lines[0] = format!("{file}: {}", self.lines[0]);
        self
    }
}

/// The lines of each run, and then what they mean for `figures`, such as "The waits".
pub fn warning<'a>(runs: impl IntoIterator<Item = &'a SharedCores>, figures: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for line in runs.into_iter().flat_map(|run| &run.lines) {
        if !lines.contains(line) {
            lines.push(line.clone());
        }
    }
    if !lines.is_empty() {
        lines.push(format!(
            "{figures} may come from that, and not from the program."
        ));
    }
    lines
}

/// Threads that share a core but take turns in sleeping lose nothing, so what they waited decides.
fn is_short(host: &Host) -> bool {
    match host.worst.queued_share.zip(host.queued) {
        Some((share, seconds)) => {
            let is_notable =
                share >= NOTABLE && seconds >= SHORTEST_SECONDS * f64::from(host.ranks);
            is_notable && !only_wakes(host, seconds)
        }
        None => host.ranks > host.allowed.count(),
    }
}

/// With cores to spare, many short waits are what it costs the program to wake its own threads.
fn only_wakes(host: &Host, queued: f64) -> bool {
    let has_room = match Cause::on(host) {
        Cause::Placement => true,
        Cause::OtherPrograms => others(host) < Some(f64::from(host.allowed.count()) / 4.0),
        _ => false,
    };
    has_room && queued < WAKING_SECONDS * host.turns as f64
}

/// Seconds of the mean rank.
fn length(host: &Host) -> f64 {
    host.elapsed / f64::from(host.ranks.max(1))
}

/// How many of the job's cores other programs kept busy, on average.
fn others(host: &Host) -> Option<f64> {
    let busy = host.busy? * f64::from(host.allowed.count());
    Some((busy - ratio(host.running, length(host))?).max(0.0))
}

fn has_company(host: &Host) -> bool {
    // The system counts a core's time in steps of 10 ms.
    const SHORTEST_RUN: f64 = 0.1;
    let least = NOTABLE_OTHERS * f64::from(host.allowed.count());
    // One rank of many can lose its core to another program.
    let least = least.min(0.5);
    length(host) >= SHORTEST_RUN && others(host).is_some_and(|cores| cores >= least)
}

impl Cause {
    fn on(host: &Host) -> Self {
        let (cores, worst) = (host.allowed.count(), host.worst);
        let per_second = |seconds| ratio(seconds, length(host)).unwrap_or(0.0);
        let wanted = per_second(host.running + host.queued.unwrap_or(0.0));
        let is_tight = |quota: f64| {
            let is_used_up = per_second(host.running) > 0.8 * quota || !has_company(host);
            quota < f64::from(cores.min(host.threads)) && is_used_up
        };
        // Among other programs, threads that would take turns wait at the same time, so there the
        // job must clearly ask for too much. One more thread a rank may only feed the others.
        let rank_cores = f64::from(host.ranks) * f64::from(worst.cores);
        let asks_for_more = wanted > 1.1 * rank_cores.min(cores.into()) || !has_company(host);
        let feeders = if has_company(host) { host.ranks } else { 0 };
        if host.quota().is_some_and(is_tight) {
            Self::Quota
        } else if host.ranks > cores {
            Self::Ranks
        } else if asks_for_more && worst.threads > worst.cores && worst.cores < host.online {
            Self::Binding
        } else if asks_for_more && host.threads.saturating_sub(feeders) > cores {
            Self::Threads
        } else if has_company(host) {
            Self::OtherPrograms
        } else {
            Self::Placement
        }
    }

    fn situation(self, host: &Host) -> String {
        let (allowed, worst) = (host.allowed.count(), host.worst);
        let part = |cores: u32| match cores < host.online {
            true => format!("{cores} of the host's {} cores", host.online),
            false => counted(cores, "core"),
        };
        let threads = match host.ranks {
            1 => counted(host.threads, "thread"),
            ranks => format!("{} threads of {ranks} ranks", host.threads),
        };
        match self {
            Self::Quota => format!(
                "A CPU quota grants {threads} the time of {} cores",
                Factor.show(host.quota().unwrap_or(0.0))
            ),
            Self::Ranks => format!("{} ranks share {}", host.ranks, part(allowed)),
            Self::Binding => {
                format!(
                    "{} threads are bound to {}",
                    worst.threads,
                    part(worst.cores)
                )
            }
            Self::Threads => format!("{threads} share {}", part(allowed)),
            Self::OtherPrograms => format!(
                "Other programs took {} of the job's {}",
                Factor.show(others(host).unwrap_or(0.0)),
                counted(allowed, "core")
            ),
            Self::Placement => format!("The system did not keep {threads} running"),
        }
    }

    fn fix(self, host: &Host) -> String {
        let (allowed, threads) = (host.allowed.count(), host.worst.threads);
        let is_bound = allowed < host.online;
        let for_each_rank = |cores: u32| (cores / host.ranks.max(1)).max(1);
        let use_threads = |cores| {
            let threads = for_each_rank(cores);
            let each = if host.ranks > 1 { " a rank" } else { "" };
            let count = counted(threads, "thread");
            format!("Use {count}{each}, as with RAYON_NUM_THREADS={threads}")
        };
        match self {
            Self::Quota => {
                "Raise the limit of the container or control group, or start fewer ranks and threads."
                    .to_owned()
            }
            Self::Ranks if host.ranks <= host.online => format!(
                "Allow the job {} cores (mpirun --bind-to none, srun --ntasks), or start {}.",
                host.ranks,
                counted(allowed, "rank")
            ),
            Self::Ranks => format!(
                "Start at most {} on this host, or use more hosts.",
                counted(host.online, "rank")
            ),
            Self::Binding if host.threads <= host.online => format!(
                "Give each thread a core: mpirun --bind-to none or --map-by slot:PE={threads}, \
                 srun --cpus-per-task={threads}, or a wider taskset."
            ),
            Self::Binding => format!(
                "{}, and give each a core: mpirun --bind-to none, srun --cpus-per-task={}.",
                use_threads(host.online),
                for_each_rank(host.online)
            ),
            Self::Threads => format!("{}.", use_threads(allowed)),
            Self::OtherPrograms if is_bound => {
                "Record again on free cores. Jobs that run side by side need mpirun --bind-to none."
                    .to_owned()
            }
            Self::OtherPrograms => "Record again when the machine is quiet.".to_owned(),
            Self::Placement => {
                "Record a longer run, or bind each rank and thread to a core of its own.".to_owned()
            }
        }
    }
}
