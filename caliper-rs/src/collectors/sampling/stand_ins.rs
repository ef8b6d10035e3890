//! Mends the samples of threads that did not answer from where they were asked.
//!
//! A thread that only yields its processor, as MPI does on a crowded machine, is hardly ever found
//! running, and its waiting would go to whatever it computes next. But its region is known at
//! every tick, so another of its samples in that region stands in.

use std::sync::Arc;

use foldhash::HashMap;

use super::log::{Log, MAIN, Observation, Sample, State};

/// Most threads that live less long end before they answer, so they stand in for each other.
const SHORT_LIFE_SECONDS: f64 = 0.02;

pub fn fill_in(log: &mut Log) {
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
        let is_looking = region.is_wait() || (region.is_root() && answer.is_some());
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
    use super::super::log::Tick;
    use super::*;
    use crate::recorder::intern::{Name, Path};

    #[test]
    fn a_held_up_thread_keeps_the_region_that_it_was_in() {
        let [solve, barrier, send] = [
            Name::of_site("solve"),
            Name::of_mpi_call("MPI_Barrier"),
            Name::of_mpi_call("MPI_Send"),
        ]
        .map(|name| Path::root().child(name, None).unwrap());
        let mut log = Log::new(0.01, 100);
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
