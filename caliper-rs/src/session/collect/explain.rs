//! What a profile says about its own soundness: where threads' work landed, and the overhead.

use caliper_data::profile::key;

use super::Collected;
use crate::annotate::iteration;
use crate::collectors::cost::Cost;
use crate::config::{Plan, table};
use crate::recorder::Totals;
use crate::recorder::intern::{Name, Path};

impl Collected {
    pub(super) fn explain_threads(&mut self, plan: &Plan) {
        const WRAPPERS: &str =
            "caliper::rayon::{install, join, scope, spawn}, in_context() and Context are exact";
        let paths = || self.all.paths.values();
        if !plan.options.is_off(table::RAYON_ADOPT)
            && paths().any(|at| at.path.name == Name::rayon())
        {
            self.header.note(&format!(
                "several threads had regions open when rayon jobs began, so those jobs are under <rayon>; {WRAPPERS}"
            ));
        }
        if let Some(name) = misplaced_by_nesting(&self.all) {
            self.header.note(&format!(
                "{name:?} ran both as a plain rayon job and inside a region on a worker. Stolen jobs of a \
                 parallel loop in such a region (nested, or under ThreadPool::install) land at the wrong \
                 depth; {WRAPPERS}"
            ));
        }
        let callers = paths().filter(|at| at.is_adopted).map(|at| at.path.parent);
        if let Some(caller) = callers.map(|path| path.name).find(|name| !name.is_marker) {
            self.header.note(&format!(
                "the time of a region that runs plain rayon jobs, such as {:?}, includes waiting for them; \
                 in_context() moves that to `wait`",
                caller.text
            ));
        }
        if let Some(bucket) = self.threads.iter().position(|totals| totals.threads > 1) {
            let threads = self.threads[bucket].threads;
            self.header.note(&format!(
                "thread {bucket} in the rows per thread is the sum of {threads} threads that ended"
            ));
        }
    }

    pub(super) fn explain_overhead(&mut self, plan: &Plan) {
        let cost = Cost::measure(plan);
        let regions = self.all.paths.values().filter(|at| !at.path.is_root());
        let share = ((cost.of(&self.all) + iteration::ticks_spent() as f64)
            / regions.map(|at| at.time).sum::<f64>().max(1.0))
        .min(1.0);
        self.header
            .set(key::REGION_COST, cost.timed * self.seconds_per_tick);
        self.header.set(key::OVERHEAD, share);
        if let Some(budget) = plan
            .options
            .number(table::OVERHEAD)
            .filter(|budget| share * 100.0 > *budget)
        {
            self.header.note(&format!(
                "the overhead budget of {budget}% was not met: even counting has a cost, and futures, spans \
                 and contexts are always timed. exclude_regions or fewer annotations would help"
            ));
        }
    }
}

/// Adoption cannot see one parallel loop inside another. The sign of it is a job whose name
/// also occurs below a job of the same caller.
fn misplaced_by_nesting(all: &Totals) -> Option<&'static str> {
    let adopted = all.paths.values().filter(|at| at.is_adopted);
    let jobs: foldhash::HashSet<_> = adopted.map(|at| (at.path.parent, at.path.name)).collect();
    let is_suspect = |path: &'static Path| {
        let is_job_beside = |job: &Path| {
            jobs.contains(&(job.parent, job.name)) && jobs.contains(&(job.parent, path.name))
        };
        path.parent.ancestors().any(is_job_beside)
    };
    let mut paths = all
        .paths
        .values()
        .map(|at| at.path)
        .filter(|path| !jobs.is_empty() && !path.name.is_marker);
    paths
        .find(|path| is_suspect(path))
        .map(|path| path.name.text)
}
