//! The summary in words, which the terminal and the report share.

use caliper_data::profile::{column, key};
use caliper_data::unit::Unit::{Count, Factor, Seconds, Share};
use caliper_data::unit::ratio;

use super::finding::{Finding, finding};
use super::{RunSummary, sampled};
use crate::cores;
use crate::efficiency::ACCEPTABLE;
use crate::imbalance::by_saving;
use crate::network::NetworkUse;
use crate::profile::Profile;
use crate::sampled::Sampled;
use crate::sampled::shares::Shares;
use crate::threads::ThreadUse;

/// More names than this would not fit on one screen.
const NAMED_REGIONS: usize = 3;
/// An imbalance that costs less than this share of the run needs no attention.
const NOTABLE_SAVING: f64 = 0.05;

pub fn of(summary: &RunSummary, profile: &Profile) -> Vec<Finding> {
    let findings = [
        time(summary, profile),
        efficiency(summary),
        imbalance(summary, profile),
        threads(summary),
        overhead(summary),
        build(profile),
    ];
    let mut all = vec![limit(summary, profile)];
    if let (Some(split), Some(run)) = (&summary.activity, Sampled::of(profile)) {
        all.extend(sampled::findings(split, &run));
    }
    all.extend(findings.into_iter().flatten());
    all
}

/// The share of the run that balancing the worst region would save.
fn imbalance_share(summary: &RunSummary) -> Option<f64> {
    let worst = summary
        .imbalance
        .as_ref()
        .filter(|_| summary.unit == Seconds)?;
    let threads = summary.thread_use.as_ref().map_or(1, |usage| usage.threads);
    ratio(worst.saving / f64::from(threads), summary.elapsed)
}

/// With its saving. Without MPI calls, this is the best sign of how long ranks wait.
fn most_uneven_subtree(profile: &Profile) -> Option<(usize, f64)> {
    let elapsed = profile
        .column(column::WALL)
        .or_else(|| profile.column(column::INCLUSIVE))?;
    let rows = by_saving(profile, &elapsed);
    let worst = rows.first().filter(|row| row.saving() > 0.0)?;
    Some((worst.path, worst.saving()))
}

/// Names whatever loses the largest share of the run, if that is more than is acceptable.
fn limit(summary: &RunSummary, profile: &Profile) -> Finding {
    if summary.shared_cores.is_none() && summary.activity.as_ref().is_some_and(Shares::is_guess) {
        let text = "Unknown: there are too few samples.";
        return finding("Limit", true, vec![text.to_owned()]);
    }
    let mut losses = Vec::new();
    let mut add = |share: f64, cause: &str, effect: &str| {
        losses.push((share, format!("{cause}: {} {effect}.", Share.show(share))));
    };
    if let Some(pop) = &summary.efficiency {
        let waiting = pop.communication - pop.parallel;
        let (cause, part) = if waiting > 1.0 - pop.communication {
            ("Load imbalance", "ranks wait for slower ones")
        } else {
            ("Communication", "even the busiest rank waits")
        };
        add(
            1.0 - pop.parallel,
            cause,
            &format!("of the ranks' time is not spent computing; {part}"),
        );
    } else if let Some((path, saving)) = most_uneven_subtree(profile) {
        let effect = format!("of the run is lost in {}", profile.tree().name(path));
        add(saving / summary.elapsed, "Load imbalance", &effect);
    }
    if summary.efficiency.is_none() && summary.seconds.mpi > 0.0 {
        add(summary.mpi_share, "MPI", "of the run is spent in its calls");
    }
    if let Some(share) =
        ratio(summary.seconds.startup, summary.seconds.total()).filter(|&share| share > 0.5)
    {
        add(
            share,
            "MPI start-up",
            "of this short run goes into starting and ending MPI",
        );
    }
    // All threads but one must wait while MPI starts.
    let avoidable = |usage: &ThreadUse| {
        usage.idle - summary.seconds.startup * (1.0 - 1.0 / f64::from(usage.threads))
    };
    let idle = summary.thread_use.as_ref().map(avoidable);
    if let Some(share) = idle.and_then(|idle| ratio(idle, summary.elapsed)) {
        add(
            share,
            "Idle threads",
            "of the threads' time is spent without work",
        );
    }
    if let Some(overhead) = &summary.overhead {
        add(
            overhead.share,
            "Measurement",
            "of the recorded time is the cost of recording",
        );
    }
    if let Some(split) = &summary.activity {
        for (share, cause, effect) in sampled::losses(split, summary.threads) {
            add(share, cause, effect);
        }
    }
    let worst = losses.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
    let worst = worst.filter(|(share, _)| *share > 1.0 - ACCEPTABLE);
    if let Some(shared) = &summary.shared_cores {
        let mut lines = cores::warning([shared], "Waiting, imbalance and idle time");
        lines[0].insert_str(0, "Shared cores: ");
        let beyond = worst.filter(|(share, _)| !shared.could_explain(*share));
        lines.extend(beyond.map(|(_, text)| text));
        return finding("Limit", true, lines);
    }
    match worst {
        Some((_, text)) => finding("Limit", true, vec![text]),
        None if summary.activity.is_some() => {
            let text = "Computation: to go faster, start with the hottest lines.";
            finding("Limit", false, vec![text.to_owned()])
        }
        None if summary.ranks > 1 && summary.seconds.mpi == 0.0 => {
            let text = "Computation, as far as a profile without MPI calls can tell.";
            finding("Limit", false, vec![text.to_owned()])
        }
        None => {
            let text = "Computation: to go faster, start with the largest regions.";
            finding("Limit", false, vec![text.to_owned()])
        }
    }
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
    let mut line = format!(
        "compute {} ({}), MPI {} ({})",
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
    let mut lines = vec![format!(
        "parallel {} = load balance {} × communication {} (POP)",
        Share.show(pop.parallel),
        Share.show(pop.load_balance),
        Share.show(pop.communication)
    )];
    if pop.mean_wait > 0.0 && summary.shared_cores.is_none() {
        lines.push(format!(
            "Rank {} computes longest; each other rank waits about {} for it.",
            pop.slowest_rank,
            Seconds.show(pop.mean_wait)
        ));
    }
    Some(finding("Efficiency", pop.parallel < ACCEPTABLE, lines))
}

fn imbalance(summary: &RunSummary, profile: &Profile) -> Option<Finding> {
    let worst = (summary.imbalance.as_ref()).filter(|_| summary.shared_cores.is_none())?;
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
        format!("Balance would save {}.", summary.unit.show(worst.saving)),
    ];
    if worst.entered < profile.ranks() {
        lines[1] += &format!(
            " It runs on {} of {} ranks.",
            worst.entered,
            profile.ranks()
        );
    }
    let notable = imbalance_share(summary).is_some_and(|share| share > NOTABLE_SAVING);
    Some(finding("Imbalance", notable, lines))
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
    lines.extend(usage.causes.iter().map(|cause| {
        format!(
            "Each idles for {} during {}, at {} utilisation.",
            Seconds.show(cause.idle),
            cause.region.phrase(),
            Share.show(cause.utilisation)
        )
    }));
    Some(finding("Threads", usage.utilisation < ACCEPTABLE, lines))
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
    Some(finding("Overhead", overhead.config.is_some(), lines))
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
