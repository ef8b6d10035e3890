//! The summary in words, which the terminal and the report share.

use caliper_data::profile::key;
use caliper_data::text::join_path;
use caliper_data::unit::Unit::{Count, Factor, Seconds, Share};
use caliper_data::unit::ratio;

use super::finding::{About, Finding, finding};
use super::{RunSummary, places, resources, sampled};
use crate::efficiency::ACCEPTABLE;
use crate::network::NetworkUse;
use crate::profile::Profile;
use crate::sampled::Sampled;
use crate::threads::Idleness;

/// More names than this would not fit on one screen.
const NAMED_REGIONS: usize = 3;
/// Every run is a little uneven. What costs less than this share of it is not mentioned...
const MENTIONED: f64 = 0.02;
/// ...and below this it needs no attention.
const NOTABLE_SAVING: f64 = 0.05;

/// `limit` comes first.
pub fn of(summary: &RunSummary, profile: &Profile, limit: Finding) -> Vec<Finding> {
    let findings = [
        places::places(profile),
        places::progress(profile, None),
        time(summary, profile),
        efficiency(summary),
        imbalance(summary, profile),
        threads(summary),
    ];
    let findings = findings
        .into_iter()
        .flatten()
        .chain(resources::findings(profile));
    let mut all = vec![limit];
    if let (Some(split), Some(run)) = (&summary.activity, Sampled::of(profile)) {
        all.extend(sampled::findings(split, &run));
    }
    for finding in findings.chain(overhead(summary)).chain(build(profile)) {
        // Samples and OpenMP's regions both speak of the threads.
        match all.iter_mut().find(|known| known.topic == finding.topic) {
            Some(known) => {
                let sampled = std::mem::replace(known, finding).lines;
                known.lines.extend(sampled);
            }
            None => all.push(finding),
        }
    }
    all
}

/// Whether a lack of cores may be the reason for a loss of this share of the run.
fn is_explained(summary: &RunSummary, share: f64) -> bool {
    (summary.shared_cores.iter()).any(|shared| shared.could_explain(share))
}

fn time(summary: &RunSummary, profile: &Profile) -> Option<Finding> {
    let split = summary.seconds;
    if summary.activity.is_some() && split.startup == 0.0 {
        return None;
    }
    if split.mpi + split.startup == 0.0 {
        let text = "No MPI calls were recorded, so waiting counts as computing. \
                    Add profile.mpi to CALI_CONFIG.";
        return (summary.ranks > 1 && !profile.is_sampled())
            .then(|| finding("Time", false, vec![text.to_owned()]));
    }
    let is_stripped = Sampled::of(profile).is_some_and(|run| run.is_stripped());
    let mut line = format!(
        "{} {} ({}), MPI {} ({})",
        if is_stripped {
            "outside MPI"
        } else {
            "compute"
        },
        Seconds.show(split.compute),
        Share.show(1.0 - summary.mpi_share),
        Seconds.show(split.mpi),
        Share.show(summary.mpi_share)
    );
    if split.startup > 0.0 {
        line += &format!(", plus {} of MPI start-up", Seconds.show(split.startup));
    }
    Some(finding("Time", false, vec![line]))
}

fn efficiency(summary: &RunSummary) -> Option<Finding> {
    let pop = summary.efficiency.as_ref()?;
    let [parallel, balance] = [pop.parallel, pop.load_balance].map(|it| Share.show(it));
    let rest = match pop.serialisation.zip(pop.transfer) {
        Some((serialisation, transfer)) => format!(
            "serialisation {} × transfer {}",
            Share.show(serialisation),
            Share.show(transfer)
        ),
        None => format!("communication {}", Share.show(pop.communication)),
    };
    let mut lines = vec![format!(
        "parallel {parallel} = load balance {balance} × {rest} (POP)"
    )];
    if let Some(openmp) = summary.openmp {
        let [hybrid, threads, serial, regions] = [
            pop.parallel * openmp.efficiency,
            openmp.efficiency,
            openmp.serial,
            openmp.regions,
        ]
        .map(|it| Share.show(it));
        lines[0] = format!("MPI {parallel} = load balance {balance} × {rest}");
        lines.insert(
            0,
            format!("hybrid {hybrid} = MPI {parallel} × OpenMP {threads} (POP)"),
        );
        lines.push(format!(
            "OpenMP {threads} = serial code {serial} × parallel regions {regions}"
        ));
    }
    let (lost, losses) = (1.0 - pop.parallel, pop.losses());
    let is_judged = !is_explained(summary, lost);
    if is_judged && lost > NOTABLE_SAVING {
        let [uneven, in_turn, rest] = losses.map(|it| Share.show(it));
        let rest = match pop.transfer {
            Some(_) => format!("{in_turn} waiting in turn + {rest} moving data"),
            None => format!("{rest} other time in MPI"),
        };
        let lost = Share.show(lost);
        let by = summary.openmp.map_or("", |_| "MPI ");
        lines.push(format!("{by}lost {lost} = {uneven} uneven work + {rest}"));
    }
    if losses[0] > MENTIONED && !is_explained(summary, losses[0]) {
        lines.push(format!(
            "Rank {} computes longest, about {} longer than the others.",
            pop.slowest_rank,
            Seconds.show(pop.mean_wait)
        ));
    }
    let needs_attention = is_judged && pop.parallel < ACCEPTABLE;
    Some(finding("Efficiency", needs_attention, lines))
}

fn imbalance(summary: &RunSummary, profile: &Profile) -> Option<Finding> {
    let worst = summary.imbalance.as_ref()?;
    let share = ratio(worst.gain, summary.elapsed).filter(|_| summary.unit == Seconds);
    if share.is_some_and(|share| share < MENTIONED || is_explained(summary, share)) {
        return None;
    }
    let region = &worst.region;
    // A sampled path often ends in a library and a small function, which many places call.
    let place = match summary.activity {
        Some(_) if !region.caller.is_empty() => format!("{} (in {})", region.name, region.caller),
        _ => region.phrase(),
    };
    let mut lines = vec![
        format!(
            "{place}: rank {} has {} times the mean.",
            worst.ranks[0],
            Factor.show(worst.value)
        ),
        format!(
            "Balance would save up to {}.",
            summary.unit.show(worst.gain)
        ),
    ];
    if worst.entered < profile.ranks() {
        lines[1] += &format!(
            " It runs on {} of {} ranks.",
            worst.entered,
            profile.ranks()
        );
    }
    Some(
        finding("Imbalance", share > Some(NOTABLE_SAVING), lines)
            .about(About::region(region, &worst.ranks[..1])),
    )
}

fn threads(summary: &RunSummary) -> Option<Finding> {
    let usage = summary.thread_use.as_ref()?;
    let mut lines = vec![format!(
        "{} threads are busy for {} of {}.",
        usage.threads,
        Share.show(usage.utilisation),
        usage.region.name
    )];
    if usage.threads < summary.threads {
        lines.push(format!(
            "The others of the {} got no work there.",
            summary.threads
        ));
    }
    let share = |seconds| ratio(seconds, summary.elapsed).unwrap_or(0.0);
    let is_mentioned = |idle| share(idle) > MENTIONED && !is_explained(summary, share(idle));
    for cause in usage.causes.iter().filter(|it| is_mentioned(it.idle)) {
        let reason = match cause.cause {
            Idleness::Serial => ", while one thread works alone",
            Idleness::Uneven => ", whose work is uneven",
            Idleness::TinyJobs => ", whose jobs are tiny",
            Idleness::Barriers => ", at its barriers",
            Idleness::Locks => ", while another holds it",
            Idleness::Gaps | Idleness::Mpi => "",
        };
        let (idle, place) = (Seconds.show(cause.idle), cause.region.phrase());
        let busiest =
            (cause.busiest_thread).map_or(String::new(), |it| format!(": thread {it} has most"));
        lines.push(format!(
            "Each idles for {idle} during {place}{reason}{busiest}."
        ));
    }
    if is_mentioned(usage.idle_in_mpi) {
        let idle = Seconds.show(usage.idle_in_mpi);
        lines.push(format!("Each idles for {idle} while one thread is in MPI."));
    }
    let is_poor = usage.utilisation < ACCEPTABLE && is_mentioned(usage.idle);
    let named = usage.causes.iter().find(|it| is_mentioned(it.idle));
    Some(
        finding("Threads", is_poor, lines)
            .about(named.map(|cause| About::region(&cause.region, &[]))),
    )
}

fn overhead(summary: &RunSummary) -> Option<Finding> {
    let overhead = summary.overhead.as_ref()?;
    let amount = match overhead.share {
        ..0.001 => "under 0.1%".to_owned(),
        share => format!("about {}", Share.show(share)),
    };
    let mut lines = vec![format!(
        "Recording cost {amount} of the time, at {} a visit.",
        Seconds.show(overhead.visit_cost)
    )];
    for region in overhead.too_small.iter().take(NAMED_REGIONS) {
        let verdict = if overhead.visit_cost > region.seconds_per_visit / 2.0 {
            "mostly measurement cost"
        } else {
            "too small to time well"
        };
        lines.push(format!(
            "{} is {verdict}: {} visits of {}.",
            region.name,
            Count.show(region.count.round()),
            Seconds.show(region.seconds_per_visit)
        ));
    }
    if let Some(config) = &overhead.config {
        lines.push(format!("Add to CALI_CONFIG: {config}"));
        lines.push("Or add overhead=1% to estimate such regions by sampling.".to_owned());
    }
    let smallest = (overhead.too_small.first())
        .map(|region| About::Region(join_path(&[&region.name]), Vec::new()));
    Some(finding("Overhead", overhead.config.is_some(), lines).about(smallest))
}

pub fn network(usage: &NetworkUse) -> Finding {
    let total = usage.total;
    let parts = [
        ("latency", total.latency, "send fewer, larger messages"),
        (
            "bandwidth",
            total.bandwidth,
            "send fewer bytes, or compute meanwhile",
        ),
        (
            "probably waiting",
            total.waiting,
            "look for the rank that comes late",
        ),
    ];
    let share = |seconds| ratio(seconds, total.mpi).unwrap_or(0.0);
    let shown = parts.map(|(name, seconds, _)| {
        format!(
            "{name} {} ({})",
            Seconds.show(seconds),
            Share.show(share(seconds))
        )
    });
    let mut lines = vec![shown.join(", ")];
    let most = parts.iter().find(|part| share(part.1) > 0.5);
    lines.extend(most.map(|(name, _, advice)| format!("Most MPI time is {name}: {advice}.")));
    if usage.excess > 0.0 {
        lines.push(format!(
            "The network predicts {} more than the regions marked * took, so their parts are cut",
            Seconds.show(usage.excess)
        ));
        lines
            .push("to fit. Eager sends return early, and transfers overlap other work.".to_owned());
    }
    finding("Network", false, lines)
}

fn build(profile: &Profile) -> Option<Finding> {
    let build = profile.header().metadata.get(key::BUILD_PROFILE)?;
    let text = "This is a debug build. Build with --release before you trust the times.";
    (build.to_string() == "debug").then(|| finding("Build", true, vec![text.to_owned()]))
}
