//! From the recorder's totals, in ticks and by interned path, to a rank's profile in seconds.

mod explain;
mod layout;
mod window;

pub use window::Window;

use caliper_data::profile::status::{Place, Status};
use caliper_data::profile::{Block, Data, Header, Loop, Part, Spread, Traffic, column, key};
use caliper_data::samples::figures::{Figures, ThreadFigures};

use crate::annotate::iteration::{self, LoopLog};
use crate::collectors::calls::{self, Watched};
use crate::collectors::heap::Course;
use crate::collectors::traffic;
use crate::config::{Plan, table};
use crate::os::clock;
use crate::recorder::intern::Path;
use crate::recorder::registry::{self, Reading};
use crate::recorder::{Totals, notes};
use layout::Layout;

/// All that a process has recorded at one moment.
#[derive(Clone)]
pub struct Collected {
    threads: Vec<Totals>,
    all: Totals,
    pub loops: Vec<LoopLog>,
    sent: Vec<Traffic>,
    in_constructs: Vec<ThreadFigures>,
    status: Status,
    /// That of the status's place.
    open: &'static Path,
    /// Those that hold for a sampled profile too.
    notes: Vec<String>,
    seconds_per_tick: f64,
    /// Metadata and notes, and the columns that the configuration promises.
    pub header: Header,
}

impl Collected {
    pub fn now(
        plan: &Plan,
        watched: Watched,
        window: Option<&Window>,
        seconds_per_tick: f64,
    ) -> Self {
        let mut reading = window.map_or_else(registry::read, Window::read);
        if plan.options.is_on(table::MAIN_THREAD_ONLY) {
            reading.threads.retain(|totals| totals.thread == 0);
        }
        let mut collected = Self::from_reading(reading, seconds_per_tick);
        if plan.samples() {
            let threads = collected.threads.iter();
            collected.in_constructs = threads
                .filter_map(|it| in_constructs(it, seconds_per_tick))
                .collect();
        }
        if !plan.any_output(table::PER_THREAD) {
            collected.threads.clear();
        }
        collected.loops = iteration::logged();
        collected.sent = traffic::read();
        (collected.status, collected.open) = status(seconds_per_tick);
        collected.status.memory = watched.has_heap().then(Course::read).flatten();
        collected.header.files = watched.has_io().then(calls::files).unwrap_or_default();
        let of_heap = watched.add_to(&mut collected.all);
        collected.header.columns.extend(
            promised_columns(plan)
                .chain(watched.columns())
                .map(str::to_owned),
        );
        collected.notes = notes::all().into_iter().chain(of_heap).collect();
        (collected.notes.iter()).for_each(|note| collected.header.note(note));
        #[cfg(feature = "tracing")]
        crate::collectors::spans::note().inspect(|note| collected.header.note(note));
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
            in_constructs: Vec::new(),
            status: Status::default(),
            open: Path::root(),
            notes: Vec::new(),
            seconds_per_tick,
            header,
        }
    }

    pub fn visits(&self) -> u64 {
        self.all.paths.values().map(|totals| totals.visits).sum()
    }

    pub fn data(&self, rank: u32) -> Data {
        let mut all = self.all.clone();
        all.fold_call_sites();
        let layout = Layout::new(self.header.clone(), &all, self.seconds_per_tick);
        let mut lanes = vec![layout.lane(rank, Part::Whole, &all)];
        lanes[0].sent.clone_from(&self.sent);
        let status = lanes[0].status.insert(Box::new(self.status.clone()));
        if let Some((place, &path)) = status.place.as_mut().zip(layout.paths.get(self.open)) {
            place.names = layout
                .header
                .tree
                .names(path)
                .into_iter()
                .map(str::to_owned)
                .collect();
        }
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

    /// Each path by itself. Those of one name differ in their callers, which only samples can name.
    pub fn figures(&self) -> Figures {
        let layout = Layout::by_number(self.header.clone(), &self.all, self.seconds_per_tick);
        let lane = layout.lane(0, Part::Whole, &self.all);
        // JSON has no other numbers.
        let finite = |value: &f64| if value.is_finite() { *value } else { 0.0 };
        let row = |(path, at): (&&Path, &usize)| {
            (path.number, lane.row(*at).iter().map(finite).collect())
        };
        Figures {
            rows: layout.paths.iter().map(row).collect(),
            columns: layout.header.columns,
            sent: self.sent.clone(),
            notes: self.notes.clone(),
            files: self.header.files.clone(),
            status: self.status.clone(),
            open: self.open.number,
            threads: self.in_constructs.clone(),
        }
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
}

/// Of the thread that started the session, with its path. The place gets its names later.
fn status(seconds_per_tick: f64) -> (Status, &'static Path) {
    let main =
        registry::with_running(|all| all.iter().find(|it| it.number == 0).map(|it| it.record));
    let Some(record) = main else {
        return (Status::default(), Path::root());
    };
    let mut node = record.position.get();
    if node.path.is_wait() {
        node = node.outer.get();
    }
    let ticks = node
        .entered()
        .map_or(0, |start| clock::now().saturating_sub(start));
    let place = Place {
        names: Vec::new(),
        is_mpi_call: node.path.name.is_mpi_call(),
        seconds: ticks as f64 * seconds_per_tick,
    };
    let status = Status {
        place: (!node.path.is_root()).then_some(place),
        iteration: iteration::last_begun(record),
        memory: None,
    };
    (status, node.path)
}

/// `None` for a thread that met no construct of OpenMP.
fn in_constructs(thread: &Totals, seconds_per_tick: f64) -> Option<ThreadFigures> {
    let is_inside = |path: &'static Path| path.ancestors().any(|it| it.name.construct.is_some());
    let inside = thread.paths.values().filter(|at| is_inside(at.path));
    let seconds = inside.map(|at| {
        (
            at.path.number,
            [at.time, at.wait].map(|it| it * seconds_per_tick),
        )
    });
    let seconds = Vec::from_iter(seconds);
    (!seconds.is_empty()).then_some(ThreadFigures {
        is_main: thread.thread == 0,
        number_in_team: thread.number_in_team,
        seconds,
    })
}

/// Columns that exist even if they are all 0, so that runs with one configuration subtract.
fn promised_columns(plan: &Plan) -> impl Iterator<Item = &'static str> {
    let options = &plan.options;
    let columns = [
        (plan.records_mpi(), column::BYTES_SENT),
        (plan.records_mpi(), column::BYTES_RECEIVED),
        (options.text(table::OVERHEAD).is_some(), column::TIME_ERROR),
        (options.text(table::OVERHEAD).is_some(), column::TIME_MARGIN),
        (options.is_on(table::CPU_TIME), column::CPU_TIME),
        (options.is_on(table::PAGE_FAULTS), column::PAGE_FAULTS),
        (
            options.is_on(table::CONTEXT_SWITCHES),
            column::CONTEXT_SWITCHES,
        ),
    ];
    let percentiles = column::PERCENTILES.map(|(name, _)| (plan.keeps_lengths, name));
    (columns.into_iter().chain(percentiles)).filter_map(|(is_on, name)| is_on.then_some(name))
}
