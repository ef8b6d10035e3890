//! Chooses what limits the run. A cause comes before the symptoms that it would explain.

use caliper_data::openmp::Directive;
use caliper_data::unit::Unit::Seconds;
use caliper_data::unit::ratio;

use super::finding::{About, Finding, finding};
use super::loss::{Limit, Loss};
use super::traced::TraceFacts;
use super::{RunSummary, ranks, resources, sampled};
use crate::cores;
use crate::efficiency::ACCEPTABLE;
use crate::profile::Profile;
use crate::sampled::Sampled;
use crate::threads::Idleness;

/// The limit, and the finding that states it.
pub fn of(summary: &RunSummary, profile: &Profile, trace: Option<&TraceFacts>) -> (Limit, Finding) {
    let stated = |limit, lines| (limit, finding("Limit", limit != Limit::Computation, lines));
    let samples = summary.activity.as_ref().zip(Sampled::of(profile));
    let doubt = (samples.as_ref()).and_then(|(split, run)| sampled::doubt(split, run));
    let mut losses = Vec::new();
    losses.extend(ranks::loss(summary, profile, trace));
    let mut of_threads = resources::losses(profile);
    let on_locks = of_threads
        .iter()
        .find(|it| it.limit == Limit::Locks)
        .map_or(0.0, |it| it.share);
    of_threads.extend(idle_threads(summary));
    let explained = of_threads.iter().map(|loss| loss.share).fold(0.0, f64::max);
    losses.extend(of_threads);
    losses.extend(summary.overhead.iter().map(|overhead| {
        let effect = "of the recorded time is the cost of recording";
        Loss::new(Limit::Measurement, overhead.share, effect)
    }));
    if let Some((split, run)) = &samples {
        losses.retain(|loss| !split.is_guess() || (explained > 0.0 && loss.share == explained));
        // What measured waits explain needs no vaguer name.
        let is_news = |loss: &Loss| match loss.limit {
            _ if split.is_guess() => false,
            Limit::IdleTime if on_locks > (1.0 - ACCEPTABLE).max(loss.share / 3.0) => false,
            Limit::IdleTime => explained <= (1.0 - ACCEPTABLE).max(loss.share / 2.0),
            Limit::SerialPart => summary.thread_use.is_none(),
            _ => true,
        };
        losses.extend(sampled::losses(split, run).into_iter().filter(is_news));
    }
    losses.retain(|loss| loss.share > 1.0 - ACCEPTABLE);
    let worst = (losses.into_iter()).max_by(|a, b| a.share.total_cmp(&b.share));
    // The other shares are of what start-up leaves, which is then the smaller part.
    let worst = start_up(summary).or(worst);

    if let Some(shared) = &summary.shared_cores {
        let mut lines = cores::warning([shared], "Waiting, imbalance and idle time");
        lines[0] = format!("{}: {}", Limit::SharedCores.title(), lines[0]);
        if let Some(loss) = worst.filter(|loss| !shared.could_explain(loss.share)) {
            lines.pop();
            lines.push("This loss is too large to come from that:".to_owned());
            lines.extend(loss.lines);
        }
        return stated(Limit::SharedCores, lines);
    }
    if let Some(loss) = worst {
        return (
            loss.limit,
            finding("Limit", true, loss.lines).about(loss.about),
        );
    }
    if let Some(doubt) = doubt {
        return stated(Limit::Unknown, doubt);
    }
    if let Some(format) = profile.read_from() {
        let text = format!("A file from {format} does not tell. Start with the largest regions.");
        return stated(Limit::Unknown, vec![text]);
    }
    let text = if samples.is_some() {
        "Computation: to go faster, start with the hottest lines."
    } else if summary.ranks > 1 && summary.seconds.mpi == 0.0 {
        "Computation, as far as a profile without MPI calls can tell."
    } else {
        "Computation: to go faster, start with the largest regions."
    };
    stated(Limit::Computation, vec![text.to_owned()])
}

fn start_up(summary: &RunSummary) -> Option<Loss> {
    let share = ratio(summary.seconds.startup, summary.seconds.total())?;
    let effect = "of this short run goes into starting and ending MPI";
    (share > 0.5).then(|| Loss::new(Limit::MpiStartUp, share, effect))
}

/// Threads that idle while one of them is in MPI are a symptom, and are left out.
fn idle_threads(summary: &RunSummary) -> Option<Loss> {
    let usage = summary.thread_use.as_ref()?;
    let (seconds, worst) = usage.main_cause.as_ref()?;
    let share = |seconds| ratio(seconds, summary.seconds.compute + summary.seconds.mpi);
    let directive = Directive::of_name(&worst.region.name);
    let (limit, reason, advice) = match worst.cause {
        Idleness::Serial => (
            Limit::SerialPart,
            " while one thread works alone",
            "Make that part parallel or shorter.",
        ),
        Idleness::Uneven => (
            Limit::UnevenThreads,
            " because some get more work than others",
            match directive {
                Some(_) => {
                    "Try schedule(dynamic), or smaller chunks; cali imbalance compares the threads."
                }
                None => {
                    "Split the work into more and smaller jobs; cali imbalance compares the threads."
                }
            },
        ),
        Idleness::TinyJobs => (
            Limit::TinyJobs,
            " between jobs that are too short to hand out",
            "Make each job larger, or run short loops on one thread.",
        ),
        Idleness::Barriers => (
            Limit::Barriers,
            " at barriers, where now one thread is last and now another",
            "Balance each loop, or add nowait; cali top --metric wait ranks the barriers.",
        ),
        Idleness::Locks => (
            Limit::Locks,
            " while another holds a lock",
            "Hold it for less time, or use a reduction or finer locks.",
        ),
        Idleness::Gaps | Idleness::Mpi => (
            Limit::IdleThreads,
            "",
            "A profile does not tell why; the timeline of a trace shows it.",
        ),
    };
    let place = worst.region.phrase();
    let effect = format!("of the threads' time is idle{reason}, above all in {place}");
    let busiest = worst.busiest_thread.map(|thread| {
        let saving = Seconds.show(worst.idle);
        format!("Thread {thread} is the slowest there, and balance would save up to {saving}.")
    });
    let loss = Loss::new(limit, share(*seconds)?, &effect)
        .and(busiest)
        .and(advice.to_owned());
    let loss = loss.about(About::region(&worst.region, &[]));
    Some(loss.part_of(share(usage.idle - usage.idle_in_mpi)?))
}
