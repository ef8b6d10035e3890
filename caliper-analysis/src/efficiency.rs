//! Compute against MPI, and the efficiencies of the POP Centre of Excellence.

use anyhow::Result;
use caliper_data::mpi::{Action, Function};
use caliper_data::profile::{Lane, Spread, Tree, column, key};
use caliper_data::unit::ratio;
use serde::Serialize;

use crate::profile::{Metric, Profile};

/// POP calls an efficiency above this acceptable.
pub const ACCEPTABLE: f64 = 0.8;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Compute,
    Mpi,
    /// Starting and ending MPI, which is not communication.
    Startup,
}

/// What each path's exclusive time is spent on. Whatever runs inside an MPI call is part of it.
pub fn activities(tree: &Tree) -> Vec<Activity> {
    let mut activities = Vec::with_capacity(tree.len());
    for path in 0..tree.len() {
        let function = || Function::named(tree.name(path));
        activities.push(match tree.parent(path).map(|caller| activities[caller]) {
            Some(outer @ (Activity::Mpi | Activity::Startup)) => outer,
            _ if !tree.is_mpi_call(path) => Activity::Compute,
            _ if function().is_some_and(|it| it.action == Action::Startup) => Activity::Startup,
            _ => Activity::Mpi,
        });
    }
    activities
}

/// Elapsed seconds of one rank, or their mean over ranks.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Split {
    pub compute: f64,
    pub mpi: f64,
    pub startup: f64,
}

impl Split {
    pub fn total(&self) -> f64 {
        self.compute + self.mpi + self.startup
    }

    /// The share of the time after start-up that is spent in MPI.
    pub fn mpi_share(&self) -> f64 {
        ratio(self.mpi, self.compute + self.mpi).unwrap_or(0.0)
    }

    pub fn mean(ranks: &[(u32, Split)]) -> Self {
        let mean = |part: fn(&Split) -> f64| {
            ranks.iter().map(|(_, split)| part(split)).sum::<f64>() / ranks.len().max(1) as f64
        };
        Self {
            compute: mean(|split| split.compute),
            mpi: mean(|split| split.mpi),
            startup: mean(|split| split.startup),
        }
    }
}

/// Each rank's elapsed time, split by activity.
pub fn splits(profile: &Profile) -> Result<Vec<(u32, Split)>> {
    if profile.stand_in().is_some() {
        let ranks = profile.data.ranks();
        return Ok(ranks.map(|lane| (lane.rank, Split::default())).collect());
    }
    let time = profile.metric(column::TIME)?;
    let activities = activities(profile.tree());
    let roots: Vec<usize> = profile.roots().collect();
    let split = |lane: &Lane| {
        let spent_on = |wanted| {
            let times = lane.column(time.column).zip(&activities);
            times
                .filter(|(_, activity)| **activity == wanted)
                .fold(0.0, |sum, (time, _)| sum + time)
        };
        let total = elapsed_seconds(profile, lane, &roots, &time);
        let startup = spent_on(Activity::Startup).min(total);
        // Threads can be in MPI at once, for longer in sum than the run took.
        let mpi = spent_on(Activity::Mpi).min(total - startup);
        let compute = total - startup - mpi;
        (
            lane.rank,
            Split {
                compute,
                mpi,
                startup,
            },
        )
    };
    Ok(profile.data.ranks().map(split).collect())
}

/// Roots follow one another unless they ran on different threads; the session's length bounds both.
fn elapsed_seconds(profile: &Profile, lane: &Lane, roots: &[usize], time: &Metric) -> f64 {
    let header = profile.header();
    let in_regions: f64 = match header.column(column::WALL) {
        Some(wall) => roots.iter().map(|&root| lane.row(root)[wall]).sum(),
        None => lane.column(time.column).sum(),
    };
    in_regions.min(header.number(key::ELAPSED).unwrap_or(f64::MAX))
}

/// POP's MPI factors, where useful time is all time outside MPI.
#[derive(Serialize)]
pub struct Efficiency {
    pub load_balance: f64,
    pub communication: f64,
    pub parallel: f64,
    /// The two factors of `communication`, which only a trace tells.
    pub serialisation: Option<f64>,
    pub transfer: Option<f64>,
    /// The rank that computes longest.
    pub slowest_rank: u32,
    /// How much sooner the other ranks finish computing, on average.
    pub mean_wait: f64,
}

impl Efficiency {
    /// `None` without MPI calls, since waiting then hides inside the user's regions.
    pub fn new(ranks: &[(u32, Split)]) -> Option<Self> {
        if ranks.len() < 2 || ranks.iter().all(|(_, split)| split.mpi == 0.0) {
            return None;
        }
        let mut useful = Spread::default();
        let mut runtime = 0.0_f64;
        for (rank, split) in ranks {
            useful.merge(Spread::of(*rank, split.compute));
            runtime = runtime.max(split.compute + split.mpi);
        }
        let others = (useful.sum - useful.max) / f64::from(useful.ranks - 1);
        Some(Self {
            load_balance: ratio(useful.mean(), useful.max)?,
            communication: ratio(useful.max, runtime)?,
            parallel: ratio(useful.mean(), runtime)?,
            serialisation: None,
            transfer: None,
            slowest_rank: useful.max_rank,
            mean_wait: (useful.max - others).max(0.0),
        })
    }

    /// Takes the factors of a trace: load balance, serialisation and transfer.
    pub fn refine(&mut self, factors: [f64; 3]) {
        let [load_balance, serialisation, transfer] = factors.map(|factor| factor.min(1.0));
        self.load_balance = load_balance;
        self.communication = serialisation * transfer;
        self.parallel = load_balance * self.communication;
        (self.serialisation, self.transfer) = (Some(serialisation), Some(transfer));
    }

    /// The shares of the ranks' time that go to uneven totals, to waiting in turn and to transfer.
    /// They add up to `1 - parallel`. Without a trace, the third holds the second.
    pub fn losses(&self) -> [f64; 3] {
        let transfer = self.transfer.unwrap_or(self.communication);
        [
            self.communication - self.parallel,
            transfer - self.communication,
            1.0 - transfer,
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::fixture::profile;

    #[test]
    fn the_factors_leave_start_up_out() {
        let run = profile(&[
            ("main/work", &[4.0, 2.0]),
            ("main/MPI_Allreduce", &[1.0, 3.0]),
            ("main/MPI_Init_thread", &[9.0, 7.0]),
            ("MPI_Finalize/MPI_Barrier", &[1.0, 1.0]),
        ]);
        let ranks = splits(&run).unwrap();
        let pop = Efficiency::new(&ranks).unwrap();
        assert_eq!(
            (pop.load_balance, pop.communication, pop.parallel),
            (0.75, 0.8, 0.6)
        );
        assert_eq!((pop.slowest_rank, pop.mean_wait), (0, 2.0));
        assert_eq!(Split::mean(&ranks).startup, 9.0);
    }

    #[test]
    fn without_mpi_calls_there_is_no_verdict() {
        let run = profile(&[("main", &[4.0, 2.0])]);
        assert!(Efficiency::new(&splits(&run).unwrap()).is_none());
    }
}
