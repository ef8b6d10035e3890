//! From a rank's samples to its call tree and its activity.

use foldhash::HashMap;

use super::code::{Binaries, Code};
use super::elapsed::{self, Seen};
use super::figures::{Figures, Totals, replace_estimates};
use super::log::{Log, Observation, STACK_BYTES, Sample, State, Tick, module_at};
use super::meaning::Doing;
use super::reading::{Reader, Reading};
use super::regions::{MAIN, ROOT, RegionId};
use super::stand_ins;
use super::teams::{self, Measured};
use crate::openmp::Directive;
use crate::profile::activity::{Activity, Cell, Class, UNSAMPLED};
use crate::profile::status::{Place, Status};
use crate::profile::{Data, Header, Lane, column, key};

const COLUMNS: [&str; 5] = [
    column::TIME,
    column::INCLUSIVE,
    column::WALL,
    column::WAIT,
    column::SAMPLES,
];
/// With fewer, a share can be off by more than 5 points.
const ENOUGH_TICKS: usize = 100;
/// A smaller share of doubtful samples is not worth a note.
const NOTICEABLE_SHARE: f64 = 0.02;

/// The profile of a rank, without the run's metadata.
pub fn profile(mut log: Log, binaries: &mut Binaries) -> Data {
    stand_ins::fill_in(&mut log);
    let log = &log;
    let mut reader = Reader::new(log, binaries);
    let (mut totals, booked) = totals_by_thread(log, &mut reader);
    let figures = &log.figures;
    let regions = figures.rows.keys();
    let regions: Vec<_> = regions.map(|&it| (it, reader.path_of(it))).collect();
    let mut timed = HashMap::default();
    let measured = measured_constructs(log, &regions, &mut reader);
    let is_timed =
        |region| log.regions.is_mpi_call(region) && !measured.of_regions.contains_key(&region);
    for &(region, path) in regions.iter().filter(|it| is_timed(it.0)) {
        *timed.entry(path).or_default() += figures.value(region, column::TIME);
    }
    replace_estimates(&mut totals, &timed);
    let has_constructs = !measured.of_regions.is_empty();
    if has_constructs {
        measured.replace_estimates(&mut totals, &figures.threads, &reader.tree, &booked, &timed);
    }
    let threads = log.ticks.iter().map(|tick| team_size(tick, &mut reader));
    let in_teams = figures
        .threads
        .iter()
        .map(|it| it.number_in_team as usize + 1);
    let threads = threads.chain(in_teams).fold(1, usize::max);
    let place = place(log, &mut reader);
    let mut header = Header {
        files: figures.files.clone(),
        activity: Some(activity(log, &mut reader)),
        tree: reader.tree,
        columns: COLUMNS.map(str::to_owned).into(),
        ..Header::default()
    };
    if !regions.is_empty() {
        header.columns.extend(figures.counted_columns().cloned());
    }
    if has_constructs {
        header.columns.extend(teams::COLUMNS.map(str::to_owned));
    }
    header.set(key::THREADS, threads);
    let notes = [
        &log.notes,
        &figures.notes,
        &reader.code.problems().collect(),
        &doubts(log, &reader.code),
    ];
    notes
        .into_iter()
        .flatten()
        .for_each(|note| header.note(note));
    let mut lanes = vec![lane(&header, &totals)];
    figures.add_to(&mut lanes[0], &header, &regions);
    if has_constructs {
        measured.add_workers(&mut lanes[0], &header, &totals, &figures.threads);
    }
    lanes[0].status = Some(Box::new(Status {
        place,
        ..figures.status.clone()
    }));
    Data { header, lanes }
}

/// Where the main thread is: in the MPI call that it has open, or else where it was last seen.
fn place(log: &Log, reader: &mut Reader) -> Option<Place> {
    let Figures { open, status, .. } = &log.figures;
    let (path, seconds) = match status.place.as_ref().filter(|it| it.is_mpi_call) {
        Some(call) => (reader.path_of(*open), call.seconds),
        None => {
            let mut seen = log.ticks.iter().rev().filter_map(|tick| {
                let main = tick.samples.first().filter(|it| it.thread == MAIN)?;
                let path = reader.read(main).path?;
                (reader.tree.name(path) != UNSAMPLED).then_some((path, tick.end))
            });
            let (path, end) = seen.next()?;
            let first = seen.take_while(|it| it.0 == path).last();
            (path, first.map_or(0.0, |it| end - it.1))
        }
    };
    Some(Place {
        names: reader
            .tree
            .names(path)
            .into_iter()
            .map(str::to_owned)
            .collect(),
        is_mpi_call: reader.tree.is_mpi_call(path),
        seconds,
    })
}

/// `paths` tells where each region stands in the tree.
fn measured_constructs(log: &Log, paths: &[(RegionId, usize)], reader: &mut Reader) -> Measured {
    let mut measured = Measured::default();
    for &(region, path) in paths {
        let Some(around) = log.regions.construct_around(region) else {
            continue;
        };
        let owner = if log.regions.is_mpi_call(region) {
            path
        } else {
            reader.path_of(around)
        };
        measured.of_regions.insert(region, owner);
        let construct = log.regions.get(region).construct.as_ref();
        if construct.is_some_and(|it| it.directive == Directive::Parallel) {
            measured.parallel.insert(path);
        }
    }
    measured
}

/// Also returns, by path, the part of the wait that the recorder has measured too.
fn totals_by_thread(log: &Log, reader: &mut Reader) -> (Totals, HashMap<usize, f64>) {
    let (mut totals, mut booked) = (Totals::default(), HashMap::default());
    for (start, tick) in log.intervals() {
        for sample in &tick.samples {
            let reading = reader.read(sample);
            if let Some(path) = reading.path {
                let [time, wait, samples] = totals.entry((sample.thread, path)).or_default();
                let seconds = if doing(sample, &reading) == Doing::Waiting {
                    wait
                } else {
                    time
                };
                *seconds += tick.end - start;
                *samples += 1.0;
                if reading.is_booked_wait {
                    *booked.entry(path).or_default() += tick.end - start;
                }
            }
        }
    }
    // All looks at a very short run may have found it outside the program's code.
    if let Some(last) = log.ticks.last().filter(|_| totals.is_empty()) {
        totals.insert(
            (MAIN, reader.tree.insert(None, UNSAMPLED)),
            [last.end, 0.0, 0.0],
        );
    }
    (totals, booked)
}

/// A thread that has yielded its processor is not using it to spin. One that sleeps beside the main
/// one, in no region, waits for work: interpreters and servers keep many such threads.
fn doing(sample: &Sample, reading: &Reading) -> Doing {
    match reading.doing {
        Doing::Scheduling if sample.is_late => Doing::Waiting,
        Doing::Sleeping if sample.thread != MAIN && sample.region == ROOT => Doing::Waiting,
        doing => doing,
    }
}

fn lane(header: &Header, totals: &Totals) -> Lane {
    let mut lane = Lane::zeroed(0, header);
    let mut walls = HashMap::<(u32, usize), f64>::default();
    for (&(thread, path), &[time, wait, samples]) in totals {
        if let [all_time, _, _, all_wait, all_samples, ..] = lane.row_mut(path) {
            *all_time += time;
            *all_wait += wait;
            *all_samples += samples;
        }
        for outer in header.tree.ancestors(path) {
            let wall = walls.entry((thread, outer)).or_default();
            *wall += time + wait;
            if let [_, inclusive, longest_wall, ..] = lane.row_mut(outer) {
                *inclusive += time;
                *longest_wall = wall.max(*longest_wall);
            }
        }
    }
    lane
}

/// The threads of rayon and OpenMP, or in a program without any, the threads that compute.
fn team_size(tick: &Tick, reader: &mut Reader) -> usize {
    let is_in_team = |sample: &&Sample| match reader.team.is_empty() {
        true => reader.read(sample).doing == Doing::Compute,
        false => reader.team.contains(&sample.thread),
    };
    tick.samples.iter().filter(is_in_team).count()
}

fn activity(log: &Log, reader: &mut Reader) -> Activity {
    let elapsed = log.ticks.last().map_or(0.0, |tick| tick.end);
    let mean_interval = elapsed / log.ticks.len().max(1) as f64;
    let slice_seconds = (2.0 * mean_interval).max(1e-6).log2().ceil().exp2();
    let mut cells = Vec::new();
    for (start, tick) in log.intervals() {
        for (stack, class, share) in shares(tick, log.setting.cores, reader) {
            let pieces = slices(start, tick.end, slice_seconds);
            cells.extend(pieces.map(|(slice, seconds)| Cell {
                slice,
                stack,
                class,
                seconds: (seconds * share) as f32,
            }));
        }
    }
    let stacks = std::mem::take(&mut reader.stacks);
    let program = log.modules.first().map(|module| module.binary.clone());
    let mut activity = Activity {
        program: program.unwrap_or_default(),
        ranks: 1,
        hosts: vec![log.setting.host.clone()],
        cores: log.setting.cores as u32,
        ticks: log.ticks.len() as u64,
        independent_ticks: log.independent_ticks(),
        kernel_tick: log.setting.kernel_tick as f64 * 1e-9,
        slice_seconds,
        frames: stacks.frames,
        stacks: stacks.stacks,
        cells,
    };
    activity.compact();
    activity
}

/// Stacks with their fractions of the tick.
fn shares(tick: &Tick, cores: usize, reader: &mut Reader) -> Vec<(u32, Class, f64)> {
    let readings: Vec<_> = tick.samples.iter().map(|it| reader.read(it)).collect();
    let threads = tick.samples.iter().zip(&readings);
    let seen = threads.map(|(sample, reading)| Seen {
        doing: reading
            .path
            .map_or(Doing::Waiting, |_| doing(sample, reading)),
        place: reading.place,
        is_in_team: sample.thread == MAIN || reader.team.contains(&sample.thread),
        is_blocked: reading.is_blocked,
        is_caller: reading.is_caller,
        is_late: sample.is_late,
        is_guess: reading.is_guess,
    });
    let seen: Vec<_> = seen.collect();
    let lanes = team_size(tick, reader).min(cores).max(1);
    // Workers without work are charged to the line that started the loop. Unless one of them did,
    // that is where the main thread waits, which comes first.
    let fork = readings.iter().find_map(|reading| reading.fork);
    let main = readings.first().copied();
    let main = main.unwrap_or_else(|| reader.read(&Sample::new(MAIN, ROOT)));
    let stack = |thread: Option<usize>, class| match (thread.map(|at| readings[at]), fork) {
        (None, Some((fork, _))) => fork,
        (None, None) => main.stack,
        (Some(it), Some((_, scheduling))) if class == Class::Idle && !it.is_in_program => {
            scheduling
        }
        (Some(it), _) => it.stack,
    };
    let shares = elapsed::share_out(&seen, lanes).into_iter();
    shares
        .map(|(thread, class, share)| match thread {
            Some(at) if readings[at].is_python => (readings[at].stack, Class::Python, share),
            _ => (stack(thread, class), class, share),
        })
        .collect()
}

/// The slices that an interval touches, with its seconds in each.
fn slices(start: f64, end: f64, length: f64) -> impl Iterator<Item = (u32, f64)> {
    ((start / length) as u32..=(end / length) as u32)
        .map(move |slice| {
            let from = f64::from(slice) * length;
            (slice, end.min(from + length) - start.max(from))
        })
        .filter(|&(_, seconds)| seconds > 0.0)
}

/// What the reader must know to trust the profile.
fn doubts(log: &Log, code: &Code) -> Vec<String> {
    let is_common = |test: &dyn Fn(&Observation) -> bool| {
        let observations = || log.samples().filter_map(|at| at.observation.as_deref());
        let running = observations().filter(|it| !matches!(it.state, State::Blocked(_)));
        let count = observations().filter(|it| test(it)).count();
        let all = running.count().max(log.ticks.len()).max(ENOUGH_TICKS);
        count as f64 > NOTICEABLE_SHARE * all as f64
    };
    let doubts = [
        (
            log.independent_ticks() < ENOUGH_TICKS as f64,
            format!(
                "fewer than {ENOUGH_TICKS} samples of each thread were taken at separate moments, so the shares are rough; run for longer, or raise sample.frequency if it is below {:.0}",
                1e9 / log.setting.kernel_tick.max(1) as f64
            ),
        ),
        (
            is_common(&|seen| !seen.has_stack() && seen.state == State::Running),
            format!(
                "some samples have a region but no stack: their threads were short-lived, starved of a processor, or blocked SIGURG. Outside MPI they are {UNSAMPLED}, and count as compute"
            ),
        ),
        (
            is_common(&|seen| seen.has_stack() && !seen.stack.is_complete),
            format!(
                "some stacks lack their outer frames: they are over {} KiB deep, or pass through code without unwind tables",
                STACK_BYTES >> 10
            ),
        ),
    ];
    let doubts = doubts.into_iter().filter(|(applies, _)| *applies);
    let is_in = |seen: &Observation, index: usize| {
        let mut addresses = seen.stack.addresses.iter();
        addresses.any(|&it| module_at(&log.modules, it).is_some_and(|it| it.0 == index))
    };
    let without_lines = code.without_lines().into_iter();
    let without_lines =
        without_lines.filter(|&(index, _)| index == 0 || is_common(&|seen| is_in(seen, index)));
    (without_lines
        .map(|(_, note)| note)
        .chain(doubts.map(|(_, note)| note)))
    .collect()
}
