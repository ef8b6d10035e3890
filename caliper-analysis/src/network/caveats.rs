//! Where the estimate is weak, for this profile and this network file.

use std::collections::BTreeSet;

use caliper_data::network::Network;
use caliper_data::profile::{column, key};
use caliper_data::text::counted;
use caliper_data::unit::Unit::Seconds;

use super::cost::{Kind, Model};
use super::{Parts, Site, calls};
use crate::profile::Profile;

/// A share of the waiting that is worth a word.
const NOTABLE: f64 = 0.1;

pub fn of(
    profile: &Profile,
    network: &Network,
    model: &Model,
    sites: &[Site],
    total: &Parts,
) -> Vec<String> {
    let names = |is_wanted: &dyn Fn(&Site) -> bool| {
        let wanted = sites.iter().filter(|site| is_wanted(site));
        let names: BTreeSet<_> = wanted.map(|site| profile.tree().name(site.path)).collect();
        Some(Vec::from_iter(names).join(", ")).filter(|names| !names.is_empty())
    };
    let is_unmeasured = |site: &Site| {
        let is_measured = |name| network.series.iter().any(|series| series.operation == name);
        Model::operation(site.function.kind).is_some_and(|name| !is_measured(name))
    };
    let is_beyond = |site: &Site| {
        (profile.data.ranks()).any(|lane| model.is_beyond(&calls(profile, lane, site.path)))
    };
    let is_collective = |site: &Site| {
        [Kind::Broadcast, Kind::Allreduce, Kind::OtherCollective].contains(&site.function.kind)
    };
    let has_bytes = [column::BYTES_SENT, column::BYTES_RECEIVED]
        .iter()
        .any(|name| profile.column(name).is_some());
    let notes = [
        Some(
            "each call is taken to have its place's mean size, and all ranks to be equally far apart"
                .to_owned(),
        ),
        (!has_bytes).then(|| "the profile has no bytes, so bandwidth counts as waiting".to_owned()),
        names(&is_collective).map(|_| "collectives are taken to span all ranks".to_owned()),
        names(&|site| site.function.kind == Kind::OtherCollective)
            .map(|names| format!("{names}: not measured; a broadcast of the bytes stands in")),
        names(&is_unmeasured)
            .map(|names| format!("{names}: not in the network file; ping-pong stands in")),
        names(&is_beyond)
            .map(|names| format!("{names}: larger than any measured size; raise --max-bytes")),
        (network.ranks != profile.world_size()).then(|| {
            format!(
                "the network was measured on {} and the run had {}; measure with the same launch",
                counted(network.ranks, "rank"),
                profile.world_size()
            )
        }),
        oversubscription(profile, network),
        recording(profile, sites, total),
    ];
    let of_network = (network.notes.iter()).map(|note| format!("network file: {note}"));
    notes.into_iter().flatten().chain(of_network).collect()
}

/// A profile names only the first rank's host, so this is known only if the benchmark had no other.
fn oversubscription(profile: &Profile, network: &Network) -> Option<String> {
    let [host] = &network.hosts[..] else {
        return None;
    };
    let is_same = profile.header().metadata.get(key::HOST)?.to_string() == host.name;
    (is_same && profile.world_size() > host.cores).then(|| {
        format!(
            "if all {} ranks ran on the {} of {}, waiting includes waiting for a core",
            profile.world_size(),
            counted(host.cores, "core"),
            host.name
        )
    })
}

fn recording(profile: &Profile, sites: &[Site], total: &Parts) -> Option<String> {
    let count = profile.column(column::COUNT)?;
    let visits: f64 = sites
        .iter()
        .map(|site| profile.mean(site.path, &count))
        .sum();
    let cost = visits * profile.header().number(key::REGION_COST)?;
    (total.waiting > 0.0 && cost > NOTABLE * total.waiting).then(|| {
        format!(
            "recording the calls cost {} or more, which can pass for waiting",
            Seconds.show(cost)
        )
    })
}
