//! The split of elapsed time by activity, and what it says about more threads.

use caliper_data::margin;
use caliper_data::profile::activity::Class;
use caliper_data::profile::by_class::ByClass;
use caliper_data::text::counted;
use caliper_data::unit::Unit::{Factor, Seconds, Share};
use serde::Serialize;

use super::Sampled;

/// Fewer rounds of samples than these allow no conclusion.
const FEWEST_TICKS: f64 = 10.0;

/// The field names are public interface.
#[derive(Serialize)]
pub struct Shares {
    pub seconds: ByClass,
    pub shares: ByClass,
    /// The standard error of each share.
    pub errors: ByClass,
    /// The truth is this near to each share in 95 of 100 runs.
    pub margins: ByClass,
    /// The share of the time that would go if the parallel work took none. It is unknown after a
    /// run on one thread, for which a program may skip its parallel loops, and after
    /// too few samples.
    pub thread_gain: Option<f64>,
    #[serde(skip)]
    ticks: f64,
}

impl Shares {
    pub fn new(run: &Sampled) -> Self {
        let seconds = run.seconds();
        let shares = seconds.shares();
        let ticks = run.independent_samples().max(1.0);
        Self {
            seconds,
            shares,
            errors: shares.map(|share| margin::standard_error(share, ticks)),
            margins: shares.map(|share| margin::of_share(share, ticks)),
            thread_gain: Some(shares[Class::Parallel])
                .filter(|_| !run.is_stripped())
                .filter(|&gain| ticks >= FEWEST_TICKS && (gain > 0.0 || run.profile.threads() > 1)),
            ticks,
        }
    }

    pub fn is_guess(&self) -> bool {
        self.ticks < FEWEST_TICKS
    }

    /// Amdahl's bound, in words.
    pub fn thread_verdict(&self, run: &Sampled) -> Vec<String> {
        let (threads, cores) = (run.profile.threads(), run.activity.cores);
        let mut lines = vec![match self.thread_gain {
            None if run.is_stripped() => "The program has no symbols, so Serial and Parallel only tell how many threads ran, working or spinning.".to_owned(),
            None if self.is_guess() => format!(
                "What more threads gain cannot be told from {} of samples; record for longer, or raise --frequency.",
                counted(self.ticks.round() as u64, "round")
            ),
            None => "With one thread a rank, no parallel work was seen; record with more to see what they gain."
                .to_owned(),
            Some(0.0) => "No parallel work was seen, so more threads gain nothing.".to_owned(),
            Some(gain) => {
                let speedup = format!(": a speed-up of {}", Factor.show(1.0 / (1.0 - gain)));
                format!(
                    "More threads can save at most the parallel share, {} or {}{}.",
                    Share.show(gain),
                    Seconds.show(self.seconds[Class::Parallel]),
                    if gain < 0.99 { &speedup } else { "" }
                )
            }
        }];
        if self.thread_gain > Some(0.0) && self.seconds[Class::Mpi] > 0.0 {
            lines.push("Ranks that wait in MPI for such work would gain that wait too.".to_owned());
        }
        // A newer file tells whether that cost anything.
        if (1..threads).contains(&cores) && run.profile.header().cores.is_empty() {
            let cores = counted(cores, "core");
            lines.push(format!("The {threads} threads had to share {cores}."));
        }
        lines
    }
}
