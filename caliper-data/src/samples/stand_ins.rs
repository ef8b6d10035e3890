//! Mends the samples of threads that did not answer from where they were asked.
//!
//! A thread that only yields its processor, as MPI does on a crowded machine, is hardly ever found
//! running, and its waiting would go to whatever it computes next. But its region is known at
//! every tick, so another of its samples in that region stands in.

use std::sync::Arc;

use foldhash::HashMap;

use super::log::{Log, Observation, Sample, State};
use super::regions::{MAIN, ROOT};

/// Most threads that live less long end before they answer, so they stand in for each other.
const SHORT_LIFE_SECONDS: f64 = 0.02;

/// A thread with work keeps a processor for a millisecond or more, once it has one.
const BRIEF_NANOSECONDS: u64 = 250_000;
/// It had a processor briefly only if that was also less than this part of the time.
const BRIEF_SHARE: f64 = 0.125;

/// On a crowded machine, a worker without a job yields for a long time before it sleeps, and never
/// answers. What gives it away is that it hands the processor back at once, turn after turn.
fn mark_yielding(log: &mut Log) {
    let mut threads = HashMap::<u32, Vec<&mut Sample>>::default();
    for sample in log.ticks.iter_mut().flat_map(|tick| &mut tick.samples) {
        threads.entry(sample.thread).or_default().push(sample);
    }
    threads.remove(&MAIN);
    let mut spinning = HashMap::default();
    for mut samples in threads.into_values() {
        let turns = turns(&samples);
        let is_brief = |turn: usize| turns.get(turn).map(|it| it.1);
        for (at, sample) in samples.iter_mut().enumerate() {
            let next = turns.partition_point(|turn| turn.0 <= at);
            let was_brief = next.checked_sub(1).and_then(is_brief) == Some(true);
            // One brief turn can be bad luck.
            let yields = is_brief(next).map_or(was_brief, |is_next_brief| {
                is_next_brief && (was_brief || is_brief(next + 1) == Some(true))
            });
            let is_held_up = sample.is_late || (sample.observation.is_none() && !sample.is_asleep);
            if yields && is_held_up && !log.regions.is_mpi_call(sample.region) {
                let spins = || Arc::new(Observation::without_stack(sample.region, State::Spinning));
                let spins = spinning.entry(sample.region).or_insert_with(spins).clone();
                (sample.observation, sample.is_late, sample.answered) = (Some(spins), true, 0);
            }
        }
    }
}

/// The positions of the samples before which a thread had a processor, and whether only briefly.
fn turns(samples: &[&mut Sample]) -> Vec<(usize, bool)> {
    let turn = |(at, pair): (usize, &[&mut Sample])| {
        let ran = (pair[1].processor_time).saturating_sub(pair[0].processor_time);
        let passed = pair[1].asked.saturating_sub(pair[0].asked);
        let is_brief = ran < BRIEF_NANOSECONDS.min((BRIEF_SHARE * passed as f64) as u64);
        (ran > 0).then_some((at, is_brief))
    };
    (1..).zip(samples.windows(2)).filter_map(turn).collect()
}

pub fn fill_in(log: &mut Log) {
    mark_yielding(log);
    let mut lives = HashMap::<u32, (f64, f64)>::default();
    for tick in &log.ticks {
        for sample in &tick.samples {
            lives.entry(sample.thread).or_insert((tick.end, 0.0)).1 = tick.end;
        }
    }
    let group = |sample: &Sample| {
        let (first, last) = lives[&sample.thread];
        (sample.thread == MAIN || last - first > SHORT_LIFE_SECONDS).then_some(sample.thread)
    };
    // A thread's last blocked observation has no region in its key.
    let keyed = |sample: &Sample| {
        let observation = sample.observation.clone().filter(|it| it.has_stack())?;
        let is_blocked = matches!(observation.state, State::Blocked(_));
        let region = (!is_blocked).then_some(observation.region);
        Some(((group(sample), region), observation))
    };
    // The first of each, until the walk below has passed a later one.
    let mut nearest: HashMap<_, _> = log.samples().rev().filter_map(keyed).collect();
    for sample in log.ticks.iter_mut().flat_map(|tick| &mut tick.samples) {
        nearest.extend(keyed(sample));
        if sample.observation.is_none() && sample.is_asleep {
            sample.observation = nearest.get(&(group(sample), None)).cloned();
        }
        let (region, answer) = (sample.region, sample.observation.as_ref());
        if answer.is_some_and(|it| it.region == region || !sample.is_late) {
            continue;
        }
        // Between two regions, a worker that is about to compute is looking for a job.
        let is_looking = log.regions.get(region).is_wait || (region == ROOT && answer.is_some());
        let state = if is_looking {
            State::Spinning
        } else {
            State::Running
        };
        let stand_in = nearest.entry((group(sample), Some(region)));
        let stand_in =
            stand_in.or_insert_with(|| Arc::new(Observation::without_stack(region, state)));
        (sample.observation, sample.is_late) = (Some(stand_in.clone()), true);
    }
}

#[cfg(test)]
mod tests {
    use super::super::log::{Setting, Tick};
    use super::super::regions::Region;
    use super::*;
    use crate::profile::Kind;

    #[test]
    fn a_worker_that_hands_its_processor_back_at_once_is_not_computing() {
        let mut computing = Observation::without_stack(ROOT, State::Running);
        computing.stack.addresses.push(1);
        let (mut log, mut processor_time) = (Log::new(0.004, 100, Setting::default()), 0);
        // Microseconds on a processor before each tick. Only the first tick gets an answer.
        let turns = [3000, 0, 10, 0, 3000, 0, 10, 0, 0, 10, 10, 0];
        for (number, ran) in (0..).zip(turns) {
            processor_time += ran * 1000;
            let samples = vec![Sample {
                asked: number * 4_000_000,
                processor_time,
                observation: (number == 0).then(|| Arc::new(computing.clone())),
                ..Sample::new(1, ROOT)
            }];
            let end = number as f64 * 0.004;
            log.push(Tick { end, samples });
        }
        fill_in(&mut log);
        let states = log
            .samples()
            .map(|it| it.observation.as_ref().unwrap().state);
        let expected = [
            [State::Running; 4],
            [State::Spinning; 4],
            [State::Spinning; 4],
        ];
        assert_eq!(states.collect::<Vec<_>>(), expected.concat());
    }

    #[test]
    fn a_held_up_thread_keeps_the_region_that_it_was_in() {
        let mut log = Log::new(0.01, 100, Setting::default());
        let [solve, barrier, send] = [Kind::Code, Kind::MpiCall, Kind::MpiCall].map(|kind| {
            log.regions.push(Region {
                kind,
                ..Region::default()
            })
        });
        // The region at the tick, whether the thread lacked a processor, and its answer.
        for (region, is_late, answer) in [
            (barrier, true, Some((solve, 1))),
            (barrier, false, Some((solve, 2))),
            (send, true, Some((barrier, 3))),
            (solve, false, None),
        ] {
            let observation = answer.map(|(region, address)| {
                let mut observation = Observation::without_stack(region, State::Running);
                observation.stack.addresses.push(address);
                Arc::new(observation)
            });
            let sample = Sample {
                observation,
                is_late,
                ..Sample::new(0, region)
            };
            log.push(Tick {
                end: 0.0,
                samples: vec![sample],
            });
        }
        fill_in(&mut log);
        let found = log
            .samples()
            .map(|sample| sample.observation.as_ref().unwrap());
        let found: Vec<_> = found
            .map(|it| (it.region, it.stack.addresses.clone()))
            .collect();
        assert_eq!(
            found,
            [
                (barrier, vec![3]),
                (solve, vec![2]),
                (send, vec![]),
                (solve, vec![2])
            ]
        );
    }
}
