//! Why the ranks lose time. A profile shows only the waiting that uneven totals force on them; a
//! trace shows all of it, and so what is left for moving data.

use caliper_data::profile::column;
use caliper_data::text::{ranges, shortened, split_path};
use caliper_data::unit::Unit::{Seconds, Share};
use caliper_data::unit::ratio;

use super::RunSummary;
use super::finding::About;
use super::loss::{Limit, Loss};
use super::traced::{LARGE_BYTES, MainCalls, Moved, TraceFacts};
use crate::efficiency::Efficiency;
use crate::imbalance::by_saving;
use crate::paths::Region;
use crate::profile::Profile;
use crate::waits::report::Kind;

const CANNOT_TELL: &str = "A profile cannot tell whether data moves there or ranks wait for each \
    other; a trace can (cali record --trace).";

pub fn loss(summary: &RunSummary, profile: &Profile, trace: Option<&TraceFacts>) -> Option<Loss> {
    let Some(pop) = &summary.efficiency else {
        return match summary.seconds.mpi > 0.0 {
            true => Some(in_mpi(summary)),
            false => uneven_subtree(summary, profile),
        };
    };
    let loss = match (trace, pop.losses()) {
        (Some(trace), [uneven, in_turn, transfer]) if transfer > uneven + in_turn => {
            in_calls(transfer, trace.main_calls.as_ref()?)
        }
        (Some(trace), [uneven, in_turn, _]) if in_turn > uneven => waiting_in_turn(in_turn, trace),
        (None, [uneven, _, unexplained]) if unexplained > uneven => {
            let effect = "of the run is spent in its calls even by the rank that computes longest";
            Loss::new(Limit::Mpi, unexplained, effect).and(CANNOT_TELL.to_owned())
        }
        (_, [uneven, ..]) => uneven_totals(uneven, pop, summary, profile, trace),
    };
    Some(loss.part_of(1.0 - pop.parallel))
}

fn in_mpi(summary: &RunSummary) -> Loss {
    let effect = "of the run is spent in its calls";
    let loss = Loss::new(Limit::Mpi, summary.mpi_share, effect);
    loss.and((summary.ranks > 1).then(|| CANNOT_TELL.to_owned()))
}

/// Without MPI calls, this is the best sign of how long ranks wait.
fn uneven_subtree(summary: &RunSummary, profile: &Profile) -> Option<Loss> {
    let elapsed = (profile.column(column::WALL)).or_else(|| profile.column(column::INCLUSIVE))?;
    let rows = by_saving(profile, &elapsed);
    let worst = rows.first().filter(|row| row.saving() > 0.0)?;
    let effect = format!(
        "of the run is what rank {} spends in {} beyond the mean",
        worst.spread.max_rank,
        profile.tree().name(worst.path)
    );
    let share = ratio(worst.saving(), summary.elapsed)?;
    let doubt =
        "Without MPI calls, a profile cannot tell whether it works there or waits for others.";
    let about = About::Region(
        profile.tree().path_text(worst.path),
        vec![worst.spread.max_rank],
    );
    Some(
        Loss::new(Limit::LoadImbalance, share, &effect)
            .and(doubt.to_owned())
            .about(about),
    )
}

/// One rank computes longer than the others over the whole run.
fn uneven_totals(
    share: f64,
    pop: &Efficiency,
    summary: &RunSummary,
    profile: &Profile,
    trace: Option<&TraceFacts>,
) -> Loss {
    // Ranks that finish early wait in no call, so the waits may explain little of the loss.
    let trace = trace.filter(|trace| trace.waiting_share > share / 2.0);
    let culprit = trace.and_then(|trace| trace.main_cause.as_ref());
    let worst = (summary.imbalance.as_ref()).filter(|worst| {
        let lost = share * (summary.seconds.compute + summary.seconds.mpi);
        summary.unit == Seconds && worst.gain > lost / 2.0
    });
    let (rank, region, detail) = match (culprit, worst) {
        (Some(culprit), _) => {
            let (part, place) = (Share.show(culprit.share), culprit.region.phrase());
            let rank = culprit.ranks[0];
            let detail = format!("{part} of the waiting is for rank {rank} within {place}.");
            (rank, Some(&culprit.region), Some(detail))
        }
        (None, Some(worst)) => {
            let detail = format!(
                "Most of the extra work of rank {} is in {}.",
                pop.slowest_rank,
                worst.region.phrase()
            );
            (pop.slowest_rank, Some(&worst.region), Some(detail))
        }
        (None, None) => (pop.slowest_rank, None, None),
    };
    let is_alone = region.is_some_and(|region| runs_on_one_rank(profile, region));
    let (limit, effect) = match trace.map(|trace| trace.main_kind) {
        Some(Kind::LateSender) if is_alone => (Limit::LateSender, "to send"),
        Some(Kind::LateReceiver) if is_alone => (Limit::LateReceiver, "to receive"),
        _ if is_alone => (Limit::SerialPart, "to finish work that it does alone"),
        _ => (
            Limit::LoadImbalance,
            "to finish its larger share of the work",
        ),
    };
    // Among many ranks, the slowest may be one of several.
    let whom = match is_alone || profile.ranks() == 2 {
        true => format!("rank {rank} {effect}"),
        false => "those with more work".to_owned(),
    };
    let effect = &format!("of the ranks' time goes into waiting for {whom}");
    Loss::new(limit, share, effect)
        .and(detail)
        .about(region.map(|region| About::region(region, &[rank])))
}

fn runs_on_one_rank(profile: &Profile, region: &Region) -> bool {
    let path = profile.tree().find(&split_path(&region.path));
    path.is_some_and(|path| profile.entered(path) == 1)
}

/// The ranks' totals are even, and they wait for each other all the same.
fn waiting_in_turn(share: f64, trace: &TraceFacts) -> Loss {
    let (limit, object) = match trace.main_kind {
        Kind::Collective => (
            Limit::RotatingImbalance,
            "the slowest, which keeps changing",
        ),
        Kind::LateSender => (Limit::LateSender, "messages that are sent late"),
        Kind::LateReceiver => (Limit::LateReceiver, "receives that are posted late"),
    };
    let effect = format!("of the ranks' time goes into waiting for {object}");
    let detail = trace.main_region.as_ref().map(|culprit| {
        let (part, place) = (Share.show(culprit.share), culprit.region.phrase());
        let noun = if culprit.ranks.len() == 1 {
            "rank"
        } else {
            "ranks"
        };
        let ranks = shortened(&ranges(&culprit.ranks), 24);
        format!("{part} of the waiting is for {place}, on {noun} {ranks}.")
    });
    let about = (trace.main_region.as_ref()).map(|it| About::region(&it.region, &it.ranks));
    Loss::new(limit, share, &effect).and(detail).about(about)
}

/// The time in MPI that is no known wait for another rank.
fn in_calls(share: f64, calls: &MainCalls) -> Loss {
    let size = LARGE_BYTES >> 10;
    let (limit, amount, advice) = match calls.moved {
        Moved::Much => (
            Limit::LargeMessages,
            format!("{size} KiB or more"),
            "Send fewer bytes, or compute meanwhile.",
        ),
        Moved::Little => (
            Limit::SmallMessages,
            format!("less than {size} KiB"),
            "Make fewer calls, with more in each.",
        ),
        Moved::Nothing => (
            Limit::Mpi,
            "no message".to_owned(),
            "A loop that polls may be waiting for another rank, which a blocking call would show.",
        ),
    };
    let (part, function) = (Share.show(calls.share), &calls.function);
    let detail =
        format!("{part} of the time in MPI is in calls that move {amount}, above all {function}.");
    let effect = "of the run would go if its calls took no time beyond their waits";
    let effect = if limit == Limit::Mpi {
        effect
    } else {
        "of the run would go if MPI moved data in no time"
    };
    Loss::new(limit, share, effect)
        .and(detail)
        .and(advice.to_owned())
        .about(About::Region(function.clone(), Vec::new()))
}
