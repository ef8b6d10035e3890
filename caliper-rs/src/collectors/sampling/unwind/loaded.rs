//! Which binary lies at an address now, and its rule for that instruction.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use caliper_data::samples::log::in_module;
use caliper_data::trace::Module;

use super::rule::Rule;
use super::table::{self, HEADER_BYTES, Table};
use crate::collectors::sampling::machine;
use crate::collectors::sampling::python::interpreter::Interpreter;
use crate::os::modules;

/// Listing the libraries takes the loader's lock, and some stacks are never whole.
const LISTING_PAUSE: Duration = Duration::from_millis(100);
/// About 2 MB.
const MAX_RULES: usize = 7000;

#[derive(Default)]
pub struct Loaded {
    /// The program first. Unloaded libraries stay, for the samples that were taken in them.
    pub modules: Vec<Module>,
    /// So many were there from the start, and stay.
    lasting: usize,
    /// The last that lay at each address, sorted.
    places: Vec<Place>,
    /// By the last address, with its module, for which each holds. Few samples share an
    /// instruction, but a loop has one rule.
    rules: BTreeMap<u64, Known>,
    listed_in_vain: Option<Instant>,
    /// Counts the stacks.
    round: u64,
}

struct Known {
    first: u64,
    /// `None` where the table has no entry.
    rule: Option<Arc<Rule>>,
}

struct Place {
    range: Range<u64>,
    module: usize,
    /// Its first bytes, by which another library in its place is noticed.
    header: Vec<u8>,
    table: Option<Table>,
    checked_in: u64,
    was_met: bool,
}

impl Loaded {
    pub fn new() -> Self {
        let mut loaded = Self::default();
        loaded.list();
        loaded.lasting = loaded.modules.len();
        loaded
    }

    /// Libraries may have come and gone since the last stack.
    pub fn start_stack(&mut self) {
        self.round += 1;
    }

    /// Returns whether there are any.
    pub fn find_new_modules(&mut self) -> bool {
        if (self.listed_in_vain).is_some_and(|then| then.elapsed() < LISTING_PAUSE) {
            return false;
        }
        let has_new = self.list();
        self.listed_in_vain = (!has_new).then(Instant::now);
        has_new
    }

    /// `address` as a stack keeps it, and its rule. `None` outside all binaries.
    pub fn at(&mut self, address: u64) -> Option<(u64, Option<Arc<Rule>>)> {
        let (round, lasting) = (self.round, self.lasting);
        let place = self.place(address)?;
        // If nothing lies there now, the stack is from before the library was unloaded.
        if place.module >= lasting
            && std::mem::replace(&mut place.checked_in, round) != round
            && table::read(place.range.start, HEADER_BYTES).is_some_and(|it| it != place.header)
        {
            let stale = place.range.start;
            self.places.retain(|it| it.range.start != stale);
            self.list();
        }
        let place = self.place(address)?;
        let Place { module, table, .. } = *place;
        if !std::mem::replace(&mut place.was_met, true) {
            Interpreter::look_in(&self.modules[module], module == 0);
        }
        let kept = if module < lasting {
            address
        } else {
            in_module(module, address)
        };
        let rule = match self.rules.range(kept..).next() {
            Some((_, known)) if known.first <= kept => known.rule.clone(),
            _ => self.learn(address, kept, table),
        };
        Some((kept, rule))
    }

    fn learn(&mut self, address: u64, kept: u64, table: Option<Table>) -> Option<Arc<Rule>> {
        if self.rules.len() >= MAX_RULES {
            self.rules.clear();
        }
        let of_signal = machine::rule_of_signal(address).map(|rule| (0..0, rule));
        let (first, last, rule) = match of_signal.or_else(|| table?.rule(address)) {
            // The code that a handler returns to may have a better rule than its table's.
            Some((range, rule)) if range.contains(&address) && !rule.is_signal => {
                let first = kept.saturating_sub(address - range.start);
                (
                    first,
                    kept.saturating_add(range.end - 1 - address),
                    Some(rule),
                )
            }
            found => (kept, kept, found.map(|(_, rule)| rule)),
        };
        (self.rules.extract_if(first..=last, |_, _| true)).for_each(drop);
        let rule = rule.map(Arc::new);
        let known = self.rules.entry(last).or_insert(Known { first, rule });
        known.rule.clone()
    }

    fn place(&mut self, address: u64) -> Option<&mut Place> {
        let after = self.places.partition_point(|it| it.range.start <= address);
        self.places[..after]
            .last_mut()
            .filter(|it| it.range.contains(&address))
    }

    /// Returns whether anything has changed.
    fn list(&mut self) -> bool {
        let now = modules::loaded();
        modules::add_new(&mut self.modules, now.clone());
        let mut has_new = false;
        for module in now {
            let known = self
                .modules
                .iter()
                .position(|it| modules::is_same(it, &module));
            let is_placed = self.place(module.start).map(|it| it.module) == known;
            if let Some(known) = known.filter(|_| !is_placed)
                && let Some(header) = table::read(module.start, HEADER_BYTES)
            {
                self.places
                    .retain(|it| it.range.end <= module.start || module.end <= it.range.start);
                let after = self
                    .places
                    .partition_point(|it| it.range.start < module.start);
                let place = Place {
                    range: module.start..module.end,
                    module: known,
                    table: Table::find(&header, module.bias),
                    header,
                    checked_in: self.round,
                    was_met: false,
                };
                self.places.insert(after, place);
                has_new = true;
            }
        }
        // A rule may be missing because its library was away.
        if has_new {
            self.rules.retain(|_, known| known.rule.is_some());
        }
        has_new
    }
}
