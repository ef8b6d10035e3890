//! What the reader must know to trust the figures.

use std::collections::BTreeSet;

use caliper_data::network::Network;
use caliper_data::text::counted;

use crate::world::Place;

/// A size whose trials spread more than this is unsteady.
const STEADY_SPREAD: f64 = 0.25;

pub fn of(network: &Network, places: &[Place]) -> Vec<String> {
    let notes = [
        placement(network, places),
        odd_count(network.ranks),
        oversubscription(network, places),
        unsteady(network),
        too_short(network),
        cfg!(debug_assertions)
            .then(|| "this is a debug build; build with --release for true times".to_owned()),
    ];
    notes.into_iter().flatten().collect()
}

fn placement(network: &Network, places: &[Place]) -> Option<String> {
    let half = places.len() / 2;
    let is_local = |rank: &usize| places[*rank].host == places[rank + half].host;
    let local_pairs = (0..half).filter(is_local).count();
    match network.hosts.len() {
        _ if half == 0 => Some(
            "one rank has nobody to talk to, so only the clock, memcpy and the multiply were \
             measured; start it with `mpirun -np 2`, from the MPI that it was built with"
                .to_owned(),
        ),
        1 => Some("all ranks are on one host, so no message crossed a network".to_owned()),
        _ if local_pairs > 0 => Some(format!(
            "{local_pairs} of {} did not cross the network{}; rank r is paired with r + {half}, \
             so fill one host after the other",
            counted(half, "pair"),
            if is_local(&0) {
                ", the single pair among them"
            } else {
                ""
            },
        )),
        _ => None,
    }
}

fn odd_count(ranks: u32) -> Option<String> {
    (ranks > 1 && ranks % 2 == 1).then(|| {
        format!(
            "{ranks} is an odd count, so rank {} has no partner and joins only the collectives",
            ranks - 1
        )
    })
}

/// Counts the cores that the ranks may use, since a binding or a batch system can grant fewer
/// than the host has.
fn oversubscription(network: &Network, places: &[Place]) -> Option<String> {
    network.hosts.iter().find_map(|host| {
        let here = places.iter().filter(|place| place.host == host.name);
        let cores: BTreeSet<_> = here.flat_map(|place| &place.allowed).collect();
        (host.ranks as usize > cores.len()).then(|| {
            format!(
                "oversubscribed: {} ranks share {} on {}, so the times are mostly the \
                 scheduler's; use at most one rank for each core",
                host.ranks,
                counted(cores.len(), "core"),
                host.name
            )
        })
    })
}

fn unsteady(network: &Network) -> Option<String> {
    let points = network.series.iter().flat_map(|series| &series.points);
    let all = points.clone().count();
    let unsteady = points.filter(|point| point.spread > STEADY_SPREAD).count();
    (4 * unsteady > all).then(|| {
        format!(
            "{unsteady} of {all} measurements have a spread above {:.0}%; other work may share \
             the machine",
            100.0 * STEADY_SPREAD
        )
    })
}

fn too_short(network: &Network) -> Option<String> {
    let points = network.series.iter().flat_map(|series| &series.points);
    let short = points.filter(|point| point.too_short).count();
    (short > 0).then(|| {
        format!(
            "in {}, a trial was so short that the clock can be more than 1% of it",
            counted(short, "measurement")
        )
    })
}
