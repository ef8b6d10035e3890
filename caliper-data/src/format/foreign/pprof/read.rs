use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, ensure};
use foldhash::HashMap;
use prost::Message;

use super::messages::{Profile, Sample, ValueType};
use super::{METADATA, NANOSECONDS, NOTE, RANK};
use crate::format::DAMAGED;
use crate::format::foreign::stacks::{NO_STACK, Stacks, nameless};
use crate::profile::{Data, Header, Source, column, key};
use crate::symbols;
use crate::unit::Unit;

/// The sample types that become `time`, the best first.
const TIMES: [&str; 3] = [column::TIME, "cpu", "wall"];
const MAX_SAMPLE_TYPES: usize = 64;

/// The format has no magic number. But text, and most other files, soon break its rules.
pub fn is_meant(mut start: &[u8]) -> bool {
    const FIELDS: usize = 4;
    // The first fields of any writer hold a small number.
    let is_binary = start.iter().take(256).any(|byte| (1..=8).contains(byte));
    let mut skip_field = || {
        let tag = prost::decode_length_delimiter(&mut start).ok()?;
        let number = prost::decode_length_delimiter(&mut start).ok()?;
        match (tag >> 3, tag & 7) {
            (7..=10 | 12..=15, 0) => {}
            (1..=6 | 11 | 13, 2) => start = start.get(number..).unwrap_or_default(),
            _ => return None,
        }
        Some(start.is_empty())
    };
    let end = (0..FIELDS)
        .map(|_| skip_field())
        .find(|it| *it != Some(false));
    is_binary && end != Some(None)
}

pub fn read(bytes: &[u8]) -> Result<Data> {
    let file = Profile::decode(bytes).map_err(|cause| {
        anyhow!("{cause}; this pprof file is damaged or cut short: copy it again")
    })?;
    let types = file.sample_types.len();
    ensure!(types > 0, "it has no sample types; {DAMAGED}");
    ensure!(
        types <= MAX_SAMPLE_TYPES,
        "its {types} sample types are above the limit of {MAX_SAMPLE_TYPES}"
    );
    let mut stacks = Stacks::new("pprof");
    let routes = file.routes(&mut stacks)?;
    let locations = file.frames()?;
    let mut unnamed = 0;
    for (sample, number) in file.samples.iter().zip(1_u64..) {
        ensure!(
            sample.values.len() == types,
            "sample {number} has {} values for {types} sample types; {DAMAGED}",
            sample.values.len()
        );
        let (tree, mut path, mut is_named) = (&mut stacks.header.tree, None, true);
        for id in sample.location_ids.iter().rev() {
            let frames = locations.get(id).with_context(|| {
                format!("sample {number} is at location {id}, which the file lacks; {DAMAGED}")
            })?;
            for frame in frames {
                is_named = frame.is_named;
                if is_named || path.is_none_or(|caller| tree.name(caller) != frame.name) {
                    let callee = tree.insert(path, &frame.name);
                    if let (Some(source), None) = (&frame.source, tree.source(callee)) {
                        tree.set_source(callee, source.clone());
                    }
                    path = Some(callee);
                }
            }
        }
        unnamed += usize::from(!is_named);
        let path = path.unwrap_or_else(|| tree.insert(None, NO_STACK));
        let rank = file.rank(sample)?;
        for route in &routes {
            let value = sample.values[route.value] as f64 * route.factor / route.divisor;
            stacks.add(rank, path, route.column, value)?;
        }
    }
    if 2 * unnamed > file.samples.len() {
        stacks.header.note(
            "most of its stacks end in code without a name; \
             add the names with: pprof -proto PROGRAM FILE > named.pprof",
        );
    }
    file.describe(&mut stacks.header)?;
    stacks.finish()
}

/// From one of a sample's values to a column.
struct Route {
    value: usize,
    column: usize,
    factor: f64,
    /// Dividing keeps 3 × 10 ms at 0.03 s, where a factor would not.
    divisor: f64,
}

struct Frame {
    name: String,
    source: Option<Source>,
    is_named: bool,
}

/// Our unit, and the fraction of it that one of the file's is.
fn unit(name: &str) -> (Unit, f64, f64) {
    let name = name.to_lowercase();
    let plural = name.strip_suffix('s').filter(|stem| stem.len() > 2);
    match plural.unwrap_or(&name) {
        "nanosecond" | "ns" => (Unit::Seconds, 1.0, NANOSECONDS),
        "microsecond" | "us" | "µs" | "μs" => (Unit::Seconds, 1.0, 1e6),
        "millisecond" | "ms" => (Unit::Seconds, 1.0, 1e3),
        "second" | "sec" | "s" => (Unit::Seconds, 1.0, 1.0),
        "hour" | "hr" => (Unit::Seconds, 3600.0, 1.0),
        "byte" | "b" => (Unit::Bytes, 1.0, 1.0),
        // As pprof reads them.
        "kilobyte" | "kb" => (Unit::Bytes, f64::from(1 << 10), 1.0),
        "megabyte" | "mb" => (Unit::Bytes, f64::from(1 << 20), 1.0),
        "gigabyte" | "gb" => (Unit::Bytes, f64::from(1 << 30), 1.0),
        _ => (Unit::Count, 1.0, 1.0),
    }
}

impl Profile {
    fn text(&self, position: i64) -> Result<Cow<'_, str>> {
        let bytes = usize::try_from(position)
            .ok()
            .and_then(|at| self.strings.get(at));
        let bytes = bytes.with_context(|| format!("it lacks its string {position}; {DAMAGED}"))?;
        Ok(String::from_utf8_lossy(bytes))
    }

    /// Adds the columns, with the default sample type first.
    fn routes(&self, stacks: &mut Stacks) -> Result<Vec<Route>> {
        let meaning = |it: &ValueType| Ok((self.text(it.name)?, unit(&self.text(it.unit)?)));
        let mut types: Vec<_> = (self.sample_types.iter().map(meaning).enumerate())
            .map(|(value, meaning): (_, Result<_>)| meaning.map(|(name, unit)| (value, name, unit)))
            .collect::<Result<_>>()?;
        let find =
            |wanted: &str, unit| (types.iter()).position(|it| it.1 == wanted && it.2.0 == unit);
        let time = TIMES.iter().find_map(|name| find(name, Unit::Seconds));
        let samples = ["samples", "sample"]
            .iter()
            .find_map(|it| find(it, Unit::Count));
        let default = self.text(self.default_sample_type)?;
        let default = types.iter().position(|it| it.1 == default);
        let default = default.unwrap_or(types.len() - 1);
        for (found, name) in [(time, column::TIME), (samples, column::SAMPLES)] {
            if let Some(at) = found {
                types[at].1 = name.into();
            }
        }
        types[..=default].rotate_right(1);
        // A file may count the samples, and leave it to its period to make time of them.
        if let (None, Some(value), Some(period), 1..) =
            (time, samples, &self.period_type, self.period)
            && let (name, (Unit::Seconds, factor, divisor)) = meaning(period)?
            && TIMES.contains(&&*name)
        {
            let each = (Unit::Seconds, factor * self.period as f64, divisor);
            types.insert(0, (value, column::TIME.into(), each));
        }
        let mut routes = Vec::new();
        for (value, name, (unit, factor, divisor)) in types {
            routes.push(Route {
                value,
                column: stacks.column(&name, unit),
                factor,
                divisor,
            });
        }
        Ok(routes)
    }

    /// Each location's frames, from the outermost.
    fn frames(&self) -> Result<HashMap<u64, Vec<Frame>>> {
        let functions: HashMap<_, _> = self.functions.iter().map(|it| (it.id, it)).collect();
        let binaries: HashMap<_, _> = self.mappings.iter().map(|it| (it.id, it.file)).collect();
        let mut all = HashMap::default();
        for location in &self.locations {
            let mut frames = Vec::new();
            for line in location.lines.iter().rev().filter(|it| it.function_id != 0) {
                let function = functions.get(&line.function_id).with_context(|| {
                    format!("it lacks its function {}; {DAMAGED}", line.function_id)
                })?;
                let [name, symbol] = [function.name, function.system_name].map(|it| self.text(it));
                let (name, file) = (name?, self.text(function.file)?);
                let name = if name.is_empty() { symbol? } else { name };
                let line = [function.start_line, line.line]
                    .into_iter()
                    .find(|&it| it > 0);
                let source = (!file.is_empty()).then(|| Source {
                    file: file.into_owned(),
                    line: line.and_then(|it| it.try_into().ok()).unwrap_or(0),
                });
                frames.extend((!name.is_empty()).then(|| Frame {
                    name: symbols::readable(&name),
                    source,
                    is_named: true,
                }));
            }
            if frames.is_empty() {
                let binary = self.text(binaries.get(&location.mapping_id).copied().unwrap_or(0))?;
                frames.push(Frame {
                    name: nameless(&binary),
                    source: None,
                    is_named: false,
                });
            }
            all.insert(location.id, frames);
        }
        Ok(all)
    }

    /// Other programs may mean something else by a label `rank`, but not with our unit.
    fn rank(&self, sample: &Sample) -> Result<u32> {
        for label in &sample.labels {
            if label.key == label.unit && self.text(label.key)? == RANK {
                let rank = u32::try_from(label.number).ok();
                return rank.with_context(|| format!("{} is no rank; {DAMAGED}", label.number));
            }
        }
        Ok(0)
    }

    fn describe(&self, header: &mut Header) -> Result<()> {
        if self.start_nanoseconds > 0 {
            header.set(key::START_TIME, self.start_nanoseconds / NANOSECONDS as i64);
        }
        if self.duration_nanoseconds > 0 {
            header.set(key::ELAPSED, self.duration_nanoseconds as f64 / NANOSECONDS);
        }
        let program = self.text(self.mappings.first().map_or(0, |it| it.file))?;
        if !program.is_empty() {
            header.set(key::COMMAND, &*program);
        }
        for &comment in &self.comments {
            let comment = self.text(comment)?;
            match comment
                .strip_prefix(METADATA)
                .and_then(|it| it.split_once('='))
            {
                Some((key, "true")) => header.set(key, true),
                Some((key, value)) => header.set(key, value),
                None => comment
                    .strip_prefix(NOTE)
                    .into_iter()
                    .for_each(|it| header.note(it)),
            }
        }
        Ok(())
    }
}
