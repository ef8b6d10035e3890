//! Joins the ranks' profiles at rank 0.
//!
//! Paths are unified up a binary tree, so no rank sees more than a few headers. Rank 0 then asks
//! for one rank's numbers at a time and streams them out.

use std::collections::BTreeMap;

use caliper_data::error::{Error, error};
use caliper_data::profile::{Data, Header, Lane, key};
use serde::{Deserialize, Serialize};

use super::delivery::Subject;
use super::ending::Ending;
use super::run::Run;
use crate::os::ranks::{Network, broadcast, decode, encode, merge_over_ranks};
use crate::os::stderr;
use crate::session::output::{Outputs, Target};

/// What the ranks agree on before any numbers move.
#[derive(Default, Serialize, Deserialize)]
pub struct Outline {
    pub header: Header,
    /// Those of the lowest rank that has any.
    pub targets: Vec<Target>,
    pub missing: Vec<u32>,
}

/// Every rank calls this once, whatever its configuration, so none waits for one that will not come.
pub fn gather_all(network: &impl Network) {
    let runs = Run::unwritten();
    // Fix all figures first, so that they do not include waiting for other ranks.
    runs.iter()
        .for_each(|run| run.freeze(Ending::of_this_thread(), |_| ()));
    crate::collectors::trace::mpi::align_clocks(network);
    let rounds = merge_over_ranks(network, runs.len(), |ours, theirs| {
        *ours = theirs.max(*ours)
    });
    for round in 0..rounds {
        let run = runs.get(round);
        agree_on_strides(network, run.map(|run| &**run));
        let [regions, samples] = [Subject::Regions, Subject::Samples]
            .map(|subject| gather(network, run.and_then(|run| run.contribution(subject))));
        if let Some(run) = run {
            run.gathered(|subject| match subject {
                Subject::Regions => regions.clone(),
                Subject::Samples => samples.clone(),
            });
        }
    }
}

/// `own` is this rank's profile and the outputs that it asks for, if it recorded.
pub fn gather(network: &impl Network, own: Option<(Data, Vec<Target>)>) -> Result<(), Error> {
    let mut outline = Outline::default();
    let data = own.map(|(mut data, targets)| {
        data.header.metadata.remove(key::RANK);
        (outline.header, outline.targets) = (data.header.clone(), targets);
        data
    });
    outline
        .missing
        .extend(data.is_none().then_some(network.rank()));
    let Outline {
        mut header,
        targets,
        missing,
    } = merge_over_ranks(network, outline, Outline::merge);
    if targets.is_empty() {
        return Ok(());
    }
    let lanes = data.map_or_else(Vec::new, |data| data.lanes_for(&header));
    let failure = if network.rank() == 0 {
        let reason = "recording was off there. If that is not intended, pass CALI_CONFIG to all hosts (mpirun -x CALI_CONFIG)";
        header.note_missing_ranks(&missing, reason);
        let outcome = stream_out(network, &targets, &header, &lanes);
        outcome
            .err()
            .map(|cause| cause.to_string())
            .inspect(|cause| stderr::tell(cause))
    } else {
        // Unasked messages from every rank would pile up at rank 0.
        network.receive(0);
        network.send(0, &encode(&lanes));
        None
    };
    broadcast(network, failure).map_or(Ok(()), |cause| Err(error(cause)))
}

fn stream_out(
    network: &impl Network,
    targets: &[Target],
    header: &Header,
    own: &[Lane],
) -> Result<(), Error> {
    let mut outputs = Outputs::open(targets, header);
    outputs.add_rank(own);
    for rank in 1..network.size() {
        network.send(rank, &[]);
        outputs.add_rank(&decode::<Vec<Lane>>(&network.receive(rank)));
    }
    outputs.finish()
}

impl Outline {
    pub fn merge(&mut self, later: Outline) {
        self.header.merge(&later.header);
        self.missing.extend(later.missing);
        if self.targets.is_empty() {
            self.targets = later.targets;
        }
    }
}

/// A rank that ran more iterations has wider blocks.
fn agree_on_strides(network: &impl Network, run: Option<&Run>) {
    let strides = |run: &Run| {
        run.freeze(Ending::Normal, |frozen| {
            frozen
                .loops
                .iter()
                .map(|log| (log.name.clone(), log.stride))
                .collect()
        })
    };
    let widest: BTreeMap<String, u64> = merge_over_ranks(
        network,
        run.map(strides).unwrap_or_default(),
        |ours, theirs| {
            for (name, stride) in theirs {
                let known = ours.entry(name).or_default();
                *known = stride.max(*known);
            }
        },
    );
    if let Some(run) = run {
        run.freeze(Ending::Normal, |frozen| {
            for log in &mut frozen.loops {
                log.widen(widest.get(&log.name).copied().unwrap_or(log.stride));
            }
        });
    }
}
