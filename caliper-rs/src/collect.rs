//! From the recorder's totals, in ticks and by interned path, to a rank's profile in seconds.

use foldhash::HashMap;

use crate::config::{Plan, table};
use crate::cost::Cost;
use crate::data::{Block, Data, Header, Lane, Loop, Part, Spread, Traffic, column, key};
use crate::intern::{Name, Path};
use crate::iteration::{self, LoopLog};
use crate::notes;
use crate::recorder::registry::{self, Reading};
use crate::recorder::{PathTotals, Totals};
use crate::traffic;

/// Hatchet gives these column names meanings of its own.
const TAKEN_BY_READERS: [&str; 13] = [
    "Calls",
    "Node order",
    "file",
    "iteration",
    "line",
    "loop",
    "mpi.rank",
    "name",
    "nid",
    "node",
    "path",
    "rank",
    "thread",
];

/// All that a process has recorded at one moment.
#[derive(Clone)]
pub struct Collected {
    threads: Vec<Totals>,
    all: Totals,
    pub loops: Vec<LoopLog>,
    sent: Vec<Traffic>,
    seconds_per_tick: f64,
    /// Metadata and notes, and the columns that the configuration promises.
    pub header: Header,
}

impl Collected {
    pub fn now(plan: &Plan, seconds_per_tick: f64) -> Self {
        let mut reading = registry::read();
        if plan.options.is_on(table::MAIN_THREAD_ONLY) {
            reading.threads.retain(|totals| totals.thread == 0);
        }
        let mut collected = Self::from_reading(reading, seconds_per_tick);
        if !plan.any_output(table::PER_THREAD) {
            collected.threads.clear();
        }
        collected.loops = iteration::logged();
        collected.sent = traffic::read();
        collected
            .header
            .columns
            .extend(promised_columns(plan).map(str::to_owned));
        notes::all()
            .iter()
            .for_each(|note| collected.header.note(note));
        collected.explain_threads(plan);
        collected.explain_overhead(plan);
        collected
    }

    pub fn from_reading(reading: Reading, seconds_per_tick: f64) -> Self {
        let all = reading.merged();
        let mut header = Header {
            columns: column::ALWAYS.map(str::to_owned).into(),
            ..Header::default()
        };
        let threads = if reading.largest_pool > 0 {
            reading.largest_pool
        } else {
            all.threads.max(1) as usize
        };
        header.set(key::THREADS, threads);
        Self {
            threads: reading.threads,
            all,
            loops: Vec::new(),
            sent: Vec::new(),
            seconds_per_tick,
            header,
        }
    }

    pub fn visits(&self) -> u64 {
        self.all.paths.values().map(|totals| totals.visits).sum()
    }

    pub fn data(&self, rank: u32) -> Data {
        let layout = Layout::new(self.header.clone(), &self.all, self.seconds_per_tick);
        let mut lanes = vec![layout.lane(rank, Part::Whole, &self.all)];
        lanes[0].sent.clone_from(&self.sent);
        let threads = (0..).zip(&self.threads);
        lanes.extend(
            threads.map(|(number, totals)| layout.lane(rank, Part::Thread(number), totals)),
        );
        for log in &self.loops {
            for (&first, block) in log
                .blocks
                .iter()
                .filter(|(_, block)| !block.regions.paths.is_empty())
            {
                lanes.push(layout.lane(
                    rank,
                    Part::Iterations {
                        name: log.name.clone(),
                        first,
                    },
                    &block.regions,
                ));
            }
        }
        let mut header = layout.header;
        header.loops = self
            .loops
            .iter()
            .map(|log| self.loop_of(rank, log))
            .collect();
        if !self.threads.is_empty() {
            header.set(key::THREAD_ROWS, self.threads.len());
        }
        Data { header, lanes }
    }

    fn loop_of(&self, rank: u32, log: &LoopLog) -> Loop {
        let blocks = log.blocks.iter().map(|(&first, block)| Block {
            first,
            iterations: block.iterations,
            seconds: Spread::of(rank, block.ticks as f64 * self.seconds_per_tick),
        });
        Loop {
            name: log.name.clone(),
            stride: log.stride,
            blocks: blocks.collect(),
        }
    }

    fn explain_threads(&mut self, plan: &Plan) {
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

    fn explain_overhead(&mut self, plan: &Plan) {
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

/// Columns that exist even if they are all 0, so that runs with one configuration subtract.
fn promised_columns(plan: &Plan) -> impl Iterator<Item = &'static str> {
    let options = &plan.options;
    let columns = [
        (plan.records_mpi(), column::BYTES_SENT),
        (plan.records_mpi(), column::BYTES_RECEIVED),
        (options.text(table::OVERHEAD).is_some(), column::TIME_ERROR),
        (options.is_on(table::CPU_TIME), column::CPU_TIME),
        (options.is_on(table::PAGE_FAULTS), column::PAGE_FAULTS),
        (
            options.is_on(table::CONTEXT_SWITCHES),
            column::CONTEXT_SWITCHES,
        ),
    ];
    columns
        .into_iter()
        .filter_map(|(is_on, name)| is_on.then_some(name))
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

/// Where each path and metric goes in a lane.
struct Layout {
    header: Header,
    paths: HashMap<&'static Path, usize>,
    metrics: HashMap<&'static Name, usize>,
    seconds_per_tick: f64,
}

impl Layout {
    fn new(mut header: Header, all: &Totals, seconds_per_tick: f64) -> Self {
        let (mut paths, mut metrics) = (HashMap::default(), HashMap::default());
        for totals in all.paths.values().filter(|at| !at.path.is_root()) {
            let path = totals.path;
            let index = header
                .tree
                .insert(paths.get(path.parent).copied(), path.name.text);
            if let Some(origin) = path.origin {
                header.tree.set_source(index, origin.source());
            }
            paths.insert(path, index);
            for &(name, _) in &totals.metrics {
                metrics
                    .entry(name)
                    .or_insert_with(|| add_column(&mut header, name));
            }
        }
        Self {
            header,
            paths,
            metrics,
            seconds_per_tick,
        }
    }

    fn lane(&self, rank: u32, part: Part, totals: &Totals) -> Lane {
        let mut lane = Lane::zeroed(rank, &self.header);
        lane.part = part;
        let error = self.header.column(column::TIME_ERROR);
        for at in totals.paths.values() {
            let Some(&path) = self.paths.get(at.path) else {
                continue;
            };
            let row = lane.row_mut(path);
            row[..column::ALWAYS.len()].copy_from_slice(&self.built_in(at));
            if let Some(error) = error {
                row[error] = at.variance.sqrt() * self.seconds_per_tick;
            }
            for (name, value) in &at.metrics {
                if let Some(&column) = self.metrics.get(name) {
                    row[column] = *value;
                }
            }
        }
        self.fold_subtrees(&mut lane, self.header.column(column::INCLUSIVE), |a, b| {
            a + b
        });
        self.fold_subtrees(&mut lane, self.header.column(column::PEAK_MEMORY), f64::max);
        lane
    }

    /// In the order of [`column::ALWAYS`]; `time (inc)` starts as `time`.
    fn built_in(&self, at: &PathTotals) -> [f64; column::ALWAYS.len()] {
        let seconds = |ticks: f64| ticks * self.seconds_per_tick;
        let workers = at.workers();
        [
            seconds(at.time),
            seconds(at.time),
            seconds(at.wall),
            seconds(at.wait),
            at.visits as f64,
            seconds(at.shortest.unwrap_or(0.0)),
            seconds(at.mean_visit()),
            seconds(at.longest),
            workers.ranks.into(),
            seconds(workers.min),
            seconds(workers.mean()),
            seconds(workers.max),
        ]
    }

    fn fold_subtrees(&self, lane: &mut Lane, column: Option<usize>, combine: fn(f64, f64) -> f64) {
        let Some(column) = column else { return };
        for path in (0..self.header.tree.len()).rev() {
            if let Some(parent) = self.header.tree.parent(path) {
                lane.row_mut(parent)[column] =
                    combine(lane.row(parent)[column], lane.row(path)[column]);
            }
        }
    }
}

fn add_column(header: &mut Header, metric: &Name) -> usize {
    let is_taken = |name: &str| {
        let ours = [
            column::BYTES_SENT,
            column::BYTES_RECEIVED,
            column::TIME_ERROR,
            column::SAMPLES,
            column::CPU_TIME,
            column::PAGE_FAULTS,
            column::CONTEXT_SWITCHES,
        ];
        [
            &column::ALWAYS[..],
            &ours,
            &column::HARDWARE,
            &TAKEN_BY_READERS,
        ]
        .concat()
        .contains(&name)
            || name.contains("(inc)")
    };
    let name = match metric.text {
        text if !metric.is_marker && is_taken(text) => {
            format!("user.{}", text.replace("(inc)", "inc"))
        }
        text => text.to_owned(),
    };
    header.column(&name).unwrap_or_else(|| {
        header.columns.push(name);
        header.columns.len() - 1
    })
}
