//! What a profile says about its own soundness: where threads' work landed, and the overhead.

use caliper_data::profile::key;

use super::Collected;
use crate::annotate::iteration;
use crate::collectors::cost::Cost;
use crate::config::{Plan, table};
use crate::recorder::intern::Name;

impl Collected {
    pub(super) fn explain_threads(&mut self, plan: &Plan) {
        let mut paths = self.all.paths.values();
        if !plan.options.is_off(table::RAYON_ADOPT) && paths.any(|at| at.path.name == Name::rayon())
        {
            self.header.note(
                "nothing tells who asked for the rayon jobs under <rayon>; put #[region] on the \
                 function that spawns them, or use caliper::rayon::spawn or a Context",
            );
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
