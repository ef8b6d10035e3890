//! A log's ticks in a file. Each observation stands once, and samples refer to it by number.

use std::sync::Arc;

use foldhash::HashMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Observation, Sample, Tick};

/// The fields of a [`Sample`], without their names.
type Row = (u32, u64, u64, u64, u32, u8, Option<usize>);

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    /// Each with the number of its `main`, which comes before it.
    observations: Vec<(Observation, Option<usize>)>,
    ticks: Vec<(f64, Vec<Row>)>,
    #[serde(skip)]
    numbers: HashMap<*const Observation, usize>,
}

impl Stored {
    fn number(&mut self, observation: &Option<Arc<Observation>>) -> Option<usize> {
        let observation = observation.as_ref()?;
        if let Some(&known) = self.numbers.get(&Arc::as_ptr(observation)) {
            return Some(known);
        }
        let main = self.number(&observation.main);
        (self.numbers).insert(Arc::as_ptr(observation), self.observations.len());
        self.observations.push(((**observation).clone(), main));
        Some(self.observations.len() - 1)
    }
}

pub fn serialize<S: Serializer>(ticks: &[Tick], to: S) -> Result<S::Ok, S::Error> {
    let mut stored = Stored::default();
    for tick in ticks {
        let row = |it: &Sample| {
            let flags = u8::from(it.is_asleep) | u8::from(it.is_late) << 1;
            let observation = stored.number(&it.observation);
            (
                it.thread,
                it.asked,
                it.answered,
                it.processor_time,
                it.region,
                flags,
                observation,
            )
        };
        let rows = tick.samples.iter().map(row).collect();
        stored.ticks.push((tick.end, rows));
    }
    stored.serialize(to)
}

pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Tick>, D::Error> {
    let stored = Stored::deserialize(from)?;
    let find = |known: &[Arc<Observation>], number: Option<usize>| {
        let found = number.map(|number| known.get(number).cloned());
        let unknown = || D::Error::custom("an observation is missing");
        found.map(|found| found.ok_or_else(unknown)).transpose()
    };
    let mut known = Vec::new();
    for (mut observation, main) in stored.observations {
        observation.main = find(&known, main)?;
        known.push(Arc::new(observation));
    }
    let sample = |(thread, asked, answered, processor_time, region, flags, observation): Row| {
        Ok(Sample {
            thread,
            asked,
            answered,
            processor_time,
            region,
            is_asleep: flags & 1 != 0,
            is_late: flags & 2 != 0,
            observation: find(&known, observation)?,
        })
    };
    let tick = |(end, rows): (f64, Vec<Row>)| {
        let samples = rows.into_iter().map(sample).collect::<Result<_, _>>()?;
        Ok(Tick { end, samples })
    };
    stored.ticks.into_iter().map(tick).collect()
}
