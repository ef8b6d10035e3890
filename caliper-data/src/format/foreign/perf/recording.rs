//! Adds up perf's samples, and chooses the columns and the roots.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use foldhash::HashMap;

use super::event::{Event, Kind};
use super::line::{Frame, Sample};
use crate::format::foreign::stacks::{NO_STACK, Stacks, nameless};
use crate::format::foreign::strings::Strings;
use crate::profile::{Data, column, key};
use crate::symbols;
use crate::unit::Unit;

const MAX_EVENTS: usize = 64;
/// A command with this share of the samples is the program, and needs no root of its own. So two
/// builds compare whatever they are called, and whether or not a shell was sampled beside them.
const PROGRAM_SHARE: f64 = 0.9;
const NANOSECONDS: f64 = 1e9;

#[derive(Default)]
pub struct Recording {
    pub has_lost: bool,
    events: Vec<Event>,
    /// Positions in `events`, by what the file calls them.
    spellings: HashMap<String, usize>,
    commands: Strings,
    /// The same symbol in another binary is the same function, since a build may move it.
    symbols: Strings,
    open: Option<(Key, f64)>,
    /// In order of first appearance, with the samples and their weight.
    sums: HashMap<Key, (usize, f64, f64)>,
    times: Option<(f64, f64)>,
    metadata: Vec<(&'static str, String)>,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    event: usize,
    command: usize,
    /// From the innermost.
    symbols: Vec<usize>,
}

/// Which of an event's sums a column holds.
enum Figure {
    Samples,
    /// The weight, over this.
    Weight(f64),
}

impl Recording {
    /// From `--header`.
    pub fn add_comment(&mut self, comment: &str) {
        match comment
            .split_once(':')
            .map(|(name, value)| (name.trim(), value.trim()))
        {
            Some(("hostname", host)) => self.metadata.push((key::HOST, host.to_owned())),
            Some(("cmdline", line)) => self.metadata.push((key::COMMAND, line.to_owned())),
            _ => {}
        }
    }

    pub fn start(&mut self, sample: &Sample) -> Result<()> {
        self.close();
        let event = match self.spellings.get(sample.event) {
            Some(&event) => event,
            None => self.add_event(sample.event)?,
        };
        if let Some(now) = sample.seconds {
            let (first, last) = self.times.unwrap_or((now, now));
            self.times = Some((first.min(now), last.max(now)));
        }
        let key = Key {
            event,
            command: self.commands.number(sample.command),
            symbols: Vec::new(),
        };
        self.open = Some((key, self.events[event].add(sample)));
        sample.frame.iter().for_each(|frame| self.add_caller(frame));
        Ok(())
    }

    pub fn add_caller(&mut self, frame: &Frame) {
        let Some((key, _)) = &mut self.open else {
            return;
        };
        let symbol = match frame.symbol {
            "" => self.symbols.number(&nameless(frame.binary)),
            symbol => self.symbols.number(symbol),
        };
        // A row of unknown frames has another length in every sample.
        if !frame.symbol.is_empty() || key.symbols.last() != Some(&symbol) {
            key.symbols.push(symbol);
        }
    }

    pub fn finish(mut self) -> Result<Data> {
        self.close();
        ensure!(
            self.sums.is_empty() || !self.symbols.list.is_empty(),
            "its samples name no code; add ip,sym to the fields of perf script -F"
        );
        let mut stacks = Stacks::new("perf script");
        let main = self.main_event();
        let columns = self.columns(main, &mut stacks);
        let program = self.program(main);
        let names: Vec<_> = self
            .symbols
            .list
            .iter()
            .map(|it| symbols::readable(it))
            .collect();
        let mut sums = Vec::from_iter(&self.sums);
        sums.sort_by_key(|(_, sum)| sum.0);
        for (key, &(_, samples, weight)) in sums {
            let command = &self.commands.list[key.command];
            let root = (program != Some(key.command)).then(|| format!("[{command}]"));
            let callees = key.symbols.iter().rev().map(|&symbol| &names[symbol]);
            let tree = &mut stacks.header.tree;
            let path = tree.insert_path(root.iter().chain(callees));
            let path = path.unwrap_or_else(|| tree.insert(None, NO_STACK));
            for (_, column, figure) in columns.iter().filter(|it| it.0 == key.event) {
                let value = match figure {
                    Figure::Samples => samples,
                    Figure::Weight(divisor) => weight / divisor,
                };
                stacks.add(0, path, *column, value)?;
            }
        }
        let header = &mut stacks.header;
        if let Some(program) = program
            .map(|it| &self.commands.list[it])
            .filter(|it| !it.is_empty())
        {
            header.set(key::COMMAND, program);
        }
        for (key, value) in self.metadata {
            header.set(key, value);
        }
        if let Some((first, last)) = self.times.filter(|(first, last)| last > first) {
            // The first sample stands for a stretch before it.
            let samples = self.events[main].samples.max(2) as f64;
            header.set(key::ELAPSED, (last - first) * samples / (samples - 1.0));
        }
        if self.has_lost {
            header.note("perf lost samples; record with a lower -F or a larger --mmap-pages");
        }
        stacks.finish()
    }

    fn close(&mut self) {
        if let Some((key, weight)) = self.open.take() {
            let next = self.sums.len();
            let sum = self.sums.entry(key).or_insert((next, 0.0, 0.0));
            (sum.1, sum.2) = (sum.1 + 1.0, sum.2 + weight);
        }
    }

    fn add_event(&mut self, spelling: &str) -> Result<usize> {
        let kind = Kind::of(spelling);
        let known = self.events.iter().position(|event| event.kind == kind);
        let event = known.unwrap_or(self.events.len());
        ensure!(
            event < MAX_EVENTS,
            "it has more events than the limit of {MAX_EVENTS}; record fewer"
        );
        self.events
            .extend(known.is_none().then(|| Event::new(kind)));
        self.spellings.insert(spelling.to_owned(), event);
        Ok(event)
    }

    /// The one that tells most about time. Names settle a tie, so that two runs agree.
    fn main_event(&self) -> usize {
        let rank = |&at: &usize| {
            let kind = &self.events[at].kind;
            (!kind.is_clock(), !kind.is_cycles(), kind)
        };
        (0..self.events.len()).min_by_key(rank).unwrap_or(0)
    }

    fn program(&self, main: usize) -> Option<usize> {
        let mut samples = BTreeMap::<usize, f64>::new();
        for (key, sum) in self.sums.iter().filter(|(key, _)| key.event == main) {
            *samples.entry(key.command).or_default() += sum.1;
        }
        let least = PROGRAM_SHARE * samples.values().sum::<f64>();
        samples.into_iter().find(|it| it.1 >= least).map(|it| it.0)
    }

    /// Each one's event, position and content.
    fn columns(&self, main: usize, stacks: &mut Stacks) -> Vec<(usize, usize, Figure)> {
        let mut order = Vec::from_iter(self.events.iter().enumerate());
        order.sort_by_key(|&(at, event)| (at != main, &event.kind));
        let mut columns = Vec::new();
        for (at, event) in order {
            let kind = &event.kind;
            let is_timed = kind.is_clock() && event.has_periods;
            let mut name = kind.column().to_owned();
            let namesakes = self.events.iter().filter(|it| it.kind.name == kind.name);
            if namesakes.count() > 1 && !kind.modes.is_empty() {
                name = format!("{name}:{}", kind.modes);
            }
            let mut figures = Vec::new();
            if at == main
                && !is_timed
                && (kind.is_clock() || kind.is_cycles())
                && let Some(seconds) = event.estimated_seconds()
            {
                stacks.header.note(&format!(
                    "time is estimated from the time stamps of the {} samples, and is too long \
                     if the machine was crowded",
                    kind.name
                ));
                figures.push((
                    column::TIME.to_owned(),
                    Unit::Seconds,
                    Figure::Weight(1.0 / seconds),
                ));
            }
            if is_timed {
                let name = if at == main {
                    column::TIME.to_owned()
                } else {
                    name
                };
                figures.push((name, Unit::Seconds, Figure::Weight(NANOSECONDS)));
            } else if event.has_periods || kind.name.contains(':') {
                // perf prints no period for a tracepoint, and records each time that it is passed.
                figures.push((name, Unit::Count, Figure::Weight(1.0)));
            } else if at != main {
                figures.push((format!("{name} samples"), Unit::Count, Figure::Samples));
            }
            if at == main {
                figures.push((column::SAMPLES.to_owned(), Unit::Count, Figure::Samples));
            }
            for (name, unit, figure) in figures {
                columns.push((at, stacks.column(&name, unit), figure));
            }
        }
        columns
    }
}
