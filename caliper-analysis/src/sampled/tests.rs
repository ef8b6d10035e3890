use caliper_data::profile::Source;
use caliper_data::profile::activity::Class;
use caliper_data::profile::activity::{Frame, Stacks};
use caliper_data::profile::code::{Code, Row};

use super::*;
use crate::range::Amount;
use crate::summary::RunSummary;

const SLICE: f64 = 1.0 / 64.0;

/// One rank, with one sample in each slice. A stack is like `main:3 solve:9 cos`, and `simd*`
/// is a dependency.
fn sampled(samples: impl IntoIterator<Item = (&'static str, Class)>) -> Profile {
    let mut stacks = Stacks::default();
    let mut cells = Vec::new();
    for (slice, (stack, class)) in (0..).zip(samples) {
        let stack = stack.split(' ').fold(None, |caller, frame| {
            let (function, line) = frame.split_once(':').unwrap_or((frame, ""));
            let file = "/app/src/main.rs".to_owned();
            let frame = Frame {
                function: function.to_owned(),
                source: line.parse().ok().map(|line| Source { file, line }),
                is_own: !line.is_empty() && !function.starts_with("simd"),
            };
            Some(stacks.insert(caller, &frame))
        });
        cells.push((slice, stack.unwrap(), class, SLICE as f32).into());
    }
    let mut profile = crate::profile::fixture::profile(&[("main", &[1.0])]);
    profile.data.header.activity = Some(Activity {
        ranks: 1,
        ticks: cells.len() as u64,
        slice_seconds: SLICE,
        frames: stacks.frames,
        stacks: stacks.stacks,
        cells,
        ..Activity::default()
    });
    profile
}

fn slices(row: &Row) -> (f64, f64) {
    (row.own.total() / SLICE, row.inclusive.total() / SLICE)
}

#[test]
fn recursion_counts_once_and_libraries_count_for_the_calling_line() {
    let stacks = [
        "main:1 walk:5 walk:5 walk:6 simd_add:80",
        "main:1 walk:5 walk:6 cos",
        "main:2 walk:5 sort walk:5",
        "<scheduling>",
    ];
    let profile = sampled(stacks.map(|stack| (stack, Class::Serial)));
    let run = Sampled::of(&profile).unwrap();
    let code = Code::new(run.activity);
    let lines = code.lines.rows(&run.slices);
    let lines = lines.iter().map(|row| (row.place.line, slices(row)));
    assert_eq!(
        lines.collect::<Vec<_>>(),
        [
            (Some(6), (2.0, 2.0)),
            (Some(5), (1.0, 3.0)),
            (None, (1.0, 1.0)),
            (Some(1), (0.0, 2.0)),
            (Some(2), (0.0, 1.0)),
        ]
    );
    let walk = code.functions.rows(&run.slices)[0];
    assert_eq!((walk.place.function, slices(&walk)), ("walk", (2.0, 3.0)));
    let chosen = (code.lines).together(&run.slices, |place| matches!(place.line, Some(1 | 5)));
    assert_eq!(slices(&chosen), (1.0, 3.0));
}

#[test]
fn a_short_start_is_a_phase_and_a_quick_alternation_is_not() {
    let profile = sampled((0..500).map(|slice| match slice {
        ..15 => ("main:1 load:7 read", Class::Io),
        _ if slice * slice % 7 < 2 => ("main:2", Class::Serial),
        _ => ("main:3 step:9", Class::Parallel),
    }));
    let run = Sampled::of(&profile).unwrap();
    let phases = phases::of(&run, &Code::new(run.activity));
    let phases = phases.iter();
    let phases = phases.map(|phase| (phase.to / SLICE, phase.function.as_deref().unwrap()));
    assert_eq!(
        phases.collect::<Vec<_>>(),
        [(15.0, "load"), (500.0, "step")]
    );
}

#[test]
fn one_thread_without_parallel_work_gives_no_bound() {
    let mut profile = sampled([("main:1", Class::Serial); 40]);
    let gain = |profile: &Profile| shares::Shares::new(&Sampled::of(profile).unwrap()).thread_gain;
    assert_eq!(gain(&profile), None);
    profile.data.header.set(key::THREADS, 2);
    assert_eq!(gain(&profile), Some(0.0));
}

#[test]
fn one_sample_gives_no_certainty_and_no_verdict() {
    let mut profile = sampled([("main:1", Class::Serial)]);
    profile.data.header.set(key::THREADS, 2);
    let run = Sampled::of(&profile).unwrap();
    let split = shares::Shares::new(&run);
    assert!(split.errors[Class::Serial] > 0.2);
    assert_eq!(split.thread_gain, None);
    assert!(split.thread_verdict(&run)[0].contains("from 1 round of samples"));
    let summary = RunSummary::new(&profile, &profile.metric("time").unwrap(), None).unwrap();
    assert!(summary.findings[0].lines[0].starts_with("Unknown"));
}

#[test]
fn code_without_a_line_counts_for_the_line_that_called_it() {
    let profile = sampled([("main:3 merged:0", Class::Serial)]);
    let run = Sampled::of(&profile).unwrap();
    let code = Code::new(run.activity);
    let rows = code.lines.rows(&run.slices);
    let places: Vec<_> = rows.iter().map(|row| code.location(&row.place)).collect();
    assert_eq!(places, [Some("main.rs:3".to_owned())]);
}

#[test]
fn a_range_is_made_of_whole_slices() {
    let profile = sampled([("main:1", Class::Serial); 64]);
    let run = Sampled::of(&profile).unwrap();
    let slices = |from, to| {
        let (from, to) = (Some(Amount::Absolute(from)), Some(Amount::Share(to)));
        let part = run.between(TimeRange { from, to });
        part.ok().map(|part| part.slices)
    };
    assert_eq!(slices(0.251, 0.5), Some(16..32));
    assert_eq!(slices(0.5, 0.501), Some(32..33));
    assert_eq!(slices(0.999, 7.0), Some(63..64));
    assert_eq!(slices(1.0, 7.0), None);
}

#[test]
fn the_end_of_the_run_is_an_edge_also_as_it_is_printed() {
    let mut profile = sampled([("main:1", Class::Serial); 65]);
    let mut end = |elapsed: f64, to| {
        profile.data.header.set(key::ELAPSED, elapsed);
        let (from, to) = (None, Some(Amount::Absolute(to)));
        let run = Sampled::of(&profile).unwrap();
        run.between(TimeRange { from, to }).unwrap().slices.end
    };
    assert_eq!(end(1.002, 1.0), 65);
    assert_eq!(end(1.006, 1.004), 65);
    assert_eq!(end(1.006, 1.001), 64);
}

#[test]
fn rounds_beyond_the_kernels_ticks_make_no_share_more_certain() {
    let mut profile = sampled([("main:1", Class::Serial); 64]);
    let mut samples = |ranks, ticks, independent| {
        let activity = profile.data.header.activity.as_mut().unwrap();
        (activity.ranks, activity.ticks, activity.independent_ticks) = (ranks, ticks, independent);
        Sampled::of(&profile).unwrap().independent_samples().round()
    };
    assert_eq!(samples(1, 50, 0.0), 50.0);
    assert_eq!(samples(1, 5000, 0.0), 250.0);
    assert_eq!(samples(1, 5000, 80.0), 80.0);
    assert_eq!(samples(8, 8000, 2000.0), 250.0);
}
