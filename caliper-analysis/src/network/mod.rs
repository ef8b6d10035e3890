//! How much of each region's MPI time a measured network explains.
//!
//! A region is judged whole, not call by call: an eager send returns at once, and its time shows in
//! the receive of the answer.

mod caveats;
mod cost;
pub mod fit;

use std::collections::HashSet;

use anyhow::{Result, ensure};
use caliper_data::network::Network;
use caliper_data::profile::{Lane, Tree, column};
use caliper_data::unit::ratio;
use serde::Serialize;

use crate::efficiency::{Activity, activities};
use crate::paths::{Region, largest_first};
use crate::profile::Profile;
use cost::{Calls, Cost, Function, Kind, Model};

/// The field names are public interface: they are `network` in `cali summary --format json`.
#[derive(Serialize)]
pub struct NetworkUse {
    pub file: String,
    #[serde(flatten)]
    pub total: Parts,
    /// What the network predicts beyond the measured time. It is in no part.
    pub excess: f64,
    /// The largest first.
    pub regions: Vec<RegionUse>,
    pub notes: Vec<String>,
}

/// The MPI calls that a region makes itself.
#[derive(Serialize)]
pub struct RegionUse {
    #[serde(flatten)]
    pub region: Region,
    #[serde(flatten)]
    pub parts: Parts,
    /// Whether, on some rank, the prediction was cut down to the measured time.
    pub capped: bool,
}

/// Seconds, as means over ranks. The last three add up to the first.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Parts {
    pub mpi: f64,
    pub latency: f64,
    pub bandwidth: f64,
    pub waiting: f64,
}

impl Parts {
    fn add(&mut self, mpi: f64, explained: Cost) {
        self.mpi += mpi;
        self.latency += explained.latency;
        self.bandwidth += explained.bandwidth;
        // Parts that were cut to fit leave only rounding.
        let rest = mpi - explained.total();
        self.waiting += if rest > 1e-12 * mpi { rest } else { 0.0 };
    }
}

/// An MPI function at one place in the tree.
struct Site {
    path: usize,
    /// The position of its caller's account.
    caller: usize,
    function: Function,
}

/// One region on one rank.
#[derive(Clone, Copy, Default)]
struct Account {
    measured: f64,
    /// The part of it in waits and tests.
    completing: f64,
    blocking: Cost,
    deferred: Cost,
    explained: Cost,
    capped: bool,
}

impl NetworkUse {
    pub fn new(profile: &Profile, network: &Network, file: String) -> Result<Self> {
        let tree = profile.tree();
        let sites = sites(tree);
        ensure!(
            !profile.is_sampled(),
            "{}: --network needs the counts of MPI calls, which samples lack; record without --sample",
            profile.label
        );
        ensure!(
            !sites.is_empty() && profile.column(column::COUNT).is_some(),
            "{}: --network needs MPI calls with their counts; add profile.mpi to CALI_CONFIG",
            profile.label
        );
        let time = profile.metric(column::TIME)?.column;
        let model = Model::new(network, profile.world_size())?;
        let weight = 1.0 / f64::from(profile.ranks());
        let mut regions = vec![(Parts::default(), false); tree.len() + 1];
        let (mut total, mut excess) = (Parts::default(), 0.0);
        for lane in profile.data.ranks() {
            let mut accounts = vec![Account::default(); tree.len() + 1];
            for site in &sites {
                let cost = model.cost(site.function.kind, &calls(profile, lane, site.path));
                accounts[site.caller].enter(site.function, lane.row(site.path)[time], cost);
            }
            excess += weight * settle(tree, &mut accounts);
            for ((parts, capped), account) in regions.iter_mut().zip(&accounts) {
                parts.add(weight * account.measured, account.explained * weight);
                total.add(weight * account.measured, account.explained * weight);
                *capped |= account.capped;
            }
        }
        let region_use = |(position, (parts, capped)): (usize, (Parts, bool))| {
            (parts.mpi > 0.0).then(|| RegionUse {
                region: region_at(tree, position),
                parts,
                capped,
            })
        };
        let mut regions: Vec<_> =
            (regions.into_iter().enumerate().filter_map(region_use)).collect();
        largest_first(&mut regions, |region| region.parts.mpi);
        Ok(Self {
            file,
            notes: caveats::of(profile, network, &model, &sites, &total),
            total,
            excess,
            regions,
        })
    }
}

/// Position 0 is for calls outside all regions, so that every path has an account above it.
fn position(path: Option<usize>) -> usize {
    path.map_or(0, |path| path + 1)
}

fn region_at(tree: &Tree, position: usize) -> Region {
    match position.checked_sub(1) {
        Some(path) => Region::at(tree, path),
        None => Region {
            name: "<outside regions>".to_owned(),
            path: String::new(),
            caller: String::new(),
            kind: Default::default(),
        },
    }
}

fn sites(tree: &Tree) -> Vec<Site> {
    let activities = activities(tree);
    let is_mpi = |path: &usize| activities[*path] == Activity::Mpi;
    let site = |path| Site {
        path,
        caller: position(tree.ancestors(path).find(|path| !is_mpi(path))),
        function: Function::named(tree.name(path)),
    };
    let mut sites: Vec<Site> = (0..tree.len()).filter(is_mpi).map(site).collect();
    // Beside non-blocking calls, a blocking one is a direction of an exchange, as in `MPI_Irecv`,
    // `MPI_Send`, `MPI_Wait`.
    let exchanging: HashSet<usize> = (sites.iter())
        .filter(|site| site.function.kind == Kind::HalfExchange)
        .map(|site| site.caller)
        .collect();
    for site in &mut sites {
        if site.function.kind == Kind::OneWay && exchanging.contains(&site.caller) {
            site.function = Function {
                kind: Kind::HalfExchange,
                is_deferred: true,
            };
        }
    }
    sites
}

fn calls(profile: &Profile, lane: &Lane, path: usize) -> Calls {
    let value = |name| (profile.header().column(name)).map_or(0.0, |at| lane.row(path)[at]);
    Calls {
        count: value(column::COUNT),
        sent: value(column::BYTES_SENT),
        received: value(column::BYTES_RECEIVED),
    }
}

impl Account {
    fn enter(&mut self, function: Function, seconds: f64, cost: Cost) {
        self.measured += seconds;
        if function.kind == Kind::Completion {
            self.completing += seconds;
        }
        match function.is_deferred {
            true => self.deferred = self.deferred + cost,
            false => self.blocking = self.blocking + cost,
        }
    }

    /// Explains as much of the measured time as `cost` can, and returns the rest of it.
    fn absorb(&mut self, cost: Cost) -> Cost {
        let share = fitting_share(cost, self.unexplained());
        self.explained = self.explained + cost * share;
        cost * (1.0 - share)
    }

    fn unexplained(&self) -> f64 {
        (self.measured - self.explained.total()).max(0.0)
    }
}

fn fitting_share(cost: Cost, room: f64) -> f64 {
    ratio(room, cost.total()).map_or(1.0, |share| share.min(1.0))
}

/// Explains each region's time by its own calls. What is left of a non-blocking call's cost goes to
/// the waits nearest to it in the tree, since a profile does not say which one completed it.
/// Returns the seconds for which no measured time is left.
fn settle(tree: &Tree, accounts: &mut [Account]) -> f64 {
    let mut excess = 0.0;
    // For each subtree: the cost that it still owes, and its waits that are still unexplained.
    let mut open: Vec<(Cost, f64)> = Vec::with_capacity(accounts.len());
    for account in accounts.iter_mut() {
        let over = account.absorb(account.blocking).total();
        excess += over;
        account.capped = over > 0.0;
        let owed = account.absorb(account.deferred);
        account.completing = account.completing.min(account.unexplained());
        open.push((owed, account.completing));
    }
    let own_debts: Vec<bool> = open.iter().map(|(owed, _)| owed.total() > 0.0).collect();
    let parent = |at: usize| at.checked_sub(1).map(|path| position(tree.parent(path)));
    // For each subtree: what is paid there for each second of its open waits, and whether a debt
    // goes on upwards. Children come after their parents.
    let mut paid = vec![(Cost::default(), false); accounts.len()];
    for at in (0..accounts.len()).rev() {
        let (owed, room) = open[at];
        let share = fitting_share(owed, room);
        paid[at] = (owed * ratio(share, room).unwrap_or(0.0), share < 1.0);
        let left = (owed * (1.0 - share), (room - owed.total()).max(0.0));
        match parent(at) {
            Some(above) => open[above] = (open[above].0 + left.0, open[above].1 + left.1),
            None => excess += left.0.total(),
        }
    }
    // The same, with what is paid further up, and whether the debt is never paid in full.
    for (at, account) in accounts.iter_mut().enumerate() {
        if let Some((above, is_unpaid)) = parent(at).map(|above| paid[above]) {
            let here = paid[at].0;
            paid[at] = (
                here + above * (1.0 - here.total()).max(0.0),
                paid[at].1 && is_unpaid,
            );
        }
        account.explained = account.explained + paid[at].0 * account.completing;
        account.capped |= paid[at].1 && (own_debts[at] || account.completing > 0.0);
    }
    excess
}
