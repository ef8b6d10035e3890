//! Holds the recorder against a model that charges every tick as it passes, on a fake clock.

use std::collections::BTreeMap;

use caliper_data::profile::{Data, column};
use caliper_data::trace::{Event, Events};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Running;
use super::registry::Reading;
use super::{Exit, FrameId, Name, Path, Recorder, Ring, Totals};
use crate::os::clock::{EARLIEST_TICK, FAKE};
use crate::recorder::intern::MAX_DEPTH;
use crate::session::collect::Collected;

type Names = Vec<&'static str>;

#[derive(Clone, Debug)]
enum Step {
    Pass(u64),
    Enter(&'static str),
    /// Counted from the newest guard, so 0 is in order.
    Drop(usize),
    /// The same, but the frames above stay open.
    Overlap(usize),
    Leak,
    /// To a path that was current earlier.
    Switch(prop::sample::Index),
    Count(u32),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        6 => (1..1000_u64).prop_map(Step::Pass),
        6 => prop::sample::select(&["a", "b", "c"][..]).prop_map(Step::Enter),
        5 => Just(Step::Drop(0)),
        1 => (1..4_usize).prop_map(Step::Drop),
        1 => (1..4_usize).prop_map(Step::Overlap),
        1 => Just(Step::Leak),
        2 => any::<prop::sample::Index>().prop_map(Step::Switch),
        1 => (1..100_u32).prop_map(Step::Count),
    ];
    prop::collection::vec(step, 0..80)
}

#[derive(Default)]
struct Expected {
    time: u64,
    visits: u64,
    items: u64,
    /// Ticks with a visit of the path open.
    open: u64,
    finished: Vec<u64>,
}

struct ModelFrame {
    id: usize,
    names: Names,
    /// `None` for a context.
    start: Option<u64>,
}

#[derive(Default)]
struct Model {
    now: u64,
    stack: Vec<ModelFrame>,
    paths: BTreeMap<Names, Expected>,
}

impl Model {
    fn current(&self) -> Names {
        self.stack
            .last()
            .map(|frame| frame.names.clone())
            .unwrap_or_default()
    }

    fn at(&mut self, names: &Names) -> &mut Expected {
        self.paths.entry(names.clone()).or_default()
    }

    fn pass(&mut self, ticks: u64) {
        self.now += ticks;
        self.at(&self.current()).time += ticks;
        for (names, expected) in &mut self.paths {
            if self
                .stack
                .iter()
                .any(|frame| frame.start.is_some() && frame.names == *names)
            {
                expected.open += ticks;
            }
        }
    }

    fn close_from(&mut self, depth: usize) {
        for frame in self.stack.split_off(depth) {
            let duration = frame.start.map(|start| self.now - start);
            self.at(&frame.names).finished.extend(duration);
        }
    }
}

fn profile(recorder: &Recorder) -> Data {
    let thread = Running {
        system_id: 0,
        record: recorder.record,
        samples: Default::default(),
        number: 0,
        pool_size: 0,
    };
    Collected::from_reading(
        Reading {
            threads: vec![Totals::read(&thread)],
            largest_pool: 0,
        },
        1.0,
    )
    .data(0)
}

fn figure(data: &Data, names: &[&str], name: &str) -> u64 {
    let (path, column) = (data.header.tree.find(names), data.header.column(name));
    path.zip(column)
        .map_or(0, |(path, column)| data.lanes[0].row(path)[column] as u64)
}

fn play(steps: Vec<Step>) -> (Recorder, Model) {
    let mut model = Model {
        now: EARLIEST_TICK,
        ..Model::default()
    };
    FAKE.set(Some(model.now));
    let mut recorder = Recorder::new(false);
    let mut guards: Vec<(usize, FrameId)> = Vec::new();
    let mut contexts = vec![(Path::root(), Names::new())];
    for (id, step) in steps.into_iter().enumerate() {
        // A frame is known by the tick at which it opened.
        if matches!(step, Step::Enter(_) | Step::Switch(_)) {
            model.pass(1);
            FAKE.set(Some(model.now));
        }
        match step {
            Step::Pass(ticks) => {
                model.pass(ticks);
                FAKE.set(Some(model.now));
            }
            Step::Enter(name) => {
                let interned = Name::of_site(name);
                let known = recorder
                    .shortcut()
                    .unwrap()
                    .enter(interned.number.into(), 1);
                guards.push((
                    id,
                    known
                        .unwrap_or_else(|_| recorder.enter(interned, None))
                        .unwrap(),
                ));
                let names = [model.current(), vec![name]].concat();
                model.at(&names).visits += 1;
                contexts.push((recorder.path(), names.clone()));
                model.stack.push(ModelFrame {
                    id,
                    names,
                    start: Some(model.now),
                });
            }
            Step::Switch(index) => {
                let (path, names) = index.get(&contexts).clone();
                guards.push((id, recorder.switch_to(path).unwrap()));
                model.stack.push(ModelFrame {
                    id,
                    names,
                    start: None,
                });
            }
            Step::Drop(back) if back < guards.len() => {
                let (id, frame_id) = guards.remove(guards.len() - 1 - back);
                if recorder.shortcut().unwrap().leave_timed(frame_id).is_err() {
                    recorder.leave(frame_id, Exit::Region);
                }
                let depth = model.stack.iter().position(|frame| frame.id == id);
                model.close_from(depth.unwrap_or(model.stack.len()));
            }
            Step::Overlap(back) if back < guards.len() => {
                let (id, frame_id) = guards.remove(guards.len() - 1 - back);
                recorder.leave(frame_id, Exit::Overlapping);
                if let Some(depth) = model.stack.iter().position(|frame| frame.id == id) {
                    let above = model.stack.split_off(depth + 1);
                    model.close_from(depth);
                    model.stack.extend(above);
                }
            }
            Step::Count(amount) if !model.current().is_empty() => {
                let (path, name) = (recorder.path(), recorder.metric_name("items").unwrap());
                recorder.add_metric(path, name, amount.into());
                model.at(&model.current()).items += u64::from(amount);
            }
            Step::Leak => drop(guards.pop()),
            Step::Drop(_) | Step::Overlap(_) | Step::Count(_) => {}
        }
    }
    (recorder, model)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_recorder_agrees_with_the_model(steps in steps()) {
        let (mut recorder, mut model) = play(steps);
        let live = profile(&recorder);
        recorder.stop();
        model.close_from(0);
        let ended = profile(&recorder);
        model.paths.remove(&Names::new());
        prop_assert_eq!(live.header.tree.len(), model.paths.len());
        for (names, expected) in &model.paths {
            let below = model.paths.iter().filter(|(other, _)| other.starts_with(names));
            let inclusive: u64 = below.map(|(_, other)| other.time).sum();
            for data in [&live, &ended] {
                prop_assert_eq!(figure(data, names, column::TIME), expected.time);
                prop_assert_eq!(figure(data, names, column::INCLUSIVE), inclusive);
                prop_assert_eq!(figure(data, names, column::COUNT), expected.visits);
                prop_assert_eq!(figure(data, names, "items"), expected.items);
                prop_assert!(figure(data, names, column::WALL) <= model.now - EARLIEST_TICK);
            }
            prop_assert_eq!(figure(&ended, names, column::WALL), expected.open.max(inclusive));
            prop_assert_eq!(Some(&figure(&ended, names, column::VISIT_MIN)), expected.finished.iter().min());
            prop_assert_eq!(Some(&figure(&ended, names, column::VISIT_MAX)), expected.finished.iter().max());
        }
    }
}

#[test]
fn recursion_past_the_cap_keeps_its_time_and_visits() {
    let depth = MAX_DEPTH as usize;
    let descend = std::iter::repeat_n(Step::Enter("deep"), depth + 50).chain([Step::Pass(1)]);
    let data = profile(&play(descend.collect()).0);
    let marker = [vec!["deep"; depth], vec![Name::deeper().text]].concat();
    assert_eq!(data.header.tree.len(), depth + 1);
    assert_eq!(
        figure(&data, &["deep"], column::INCLUSIVE),
        depth as u64 + 50
    );
    assert_eq!(figure(&data, &marker, column::COUNT), 50);
    assert_eq!(figure(&data, &marker, column::WALL), 50);
}

#[test]
fn a_parent_of_ten_seconds_that_waits_six_has_four_of_its_own() {
    let (mut recorder, _) = play(vec![Step::Enter("parent"), Step::Pass(2)]);
    let (path, start) = (recorder.path(), FAKE.get().unwrap());
    let waiting = recorder.wait_for(path).unwrap();
    FAKE.set(Some(start + 6));
    recorder.leave(waiting, Exit::Context);
    FAKE.set(Some(start + 8));
    let data = profile(&recorder);
    assert_eq!(
        [column::TIME, column::WAIT, column::WALL].map(|name| figure(&data, &["parent"], name)),
        [4, 6, 10]
    );
}

#[test]
fn a_rings_reader_sees_every_event_whole_and_in_order() {
    const EVENTS: u32 = 400_000;
    let event = |number: u32| match number % 3 {
        0 => (u64::from(number % 5000), Event::Leave),
        _ => (u64::from(number % 4200), Event::Enter(number % 17_000)),
    };
    let ring = Ring::take();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut now = 0;
            for (elapsed, event) in (0..EVENTS).map(event) {
                now += elapsed;
                let is_short = ring
                    .room()
                    .is_some_and(|room| ring.push_short(room, now, event));
                while !is_short && !ring.push(now, event) {
                    std::thread::yield_now();
                }
            }
        });
        let (mut next, mut bytes) = (0, Vec::new());
        while next < EVENTS {
            ring.drain(&mut bytes);
            for found in Events(&bytes) {
                assert_eq!(found, event(next));
                next += 1;
            }
            std::thread::yield_now();
        }
    });
}
