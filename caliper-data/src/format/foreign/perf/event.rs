//! What perf counted, and the time that its samples stand for.

use foldhash::HashMap;

use super::line::Sample;
use crate::profile::column;

/// The letters after an event that choose what it counts, such as `u` for user mode only.
const MODES: &str = "ukhIGH";
/// Those that only choose how.
const MANNERS: &str = "pPSDWebR";
const CLOCKS: [&str; 2] = ["cpu-clock", "task-clock"];
/// Enough to find the usual time between samples.
const MAX_GAPS: usize = 100_000;
const MIN_GAPS: usize = 4;

/// perf's names for our columns.
const COLUMNS: [(&str, &str); 9] = [
    ("cycles", column::HARDWARE[0]),
    ("cpu-cycles", column::HARDWARE[0]),
    ("instructions", column::HARDWARE[1]),
    ("cache-misses", column::HARDWARE[2]),
    ("branch-misses", column::HARDWARE[3]),
    ("page-faults", column::PAGE_FAULTS),
    ("faults", column::PAGE_FAULTS),
    ("context-switches", column::CONTEXT_SWITCHES),
    ("cs", column::CONTEXT_SWITCHES),
];

/// An event without its settings, so that the two kinds of core of one processor add up.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    pub name: String,
    pub modes: String,
}

impl Kind {
    /// From `cycles:ppp`, `cpu_core/cycles/u`, `cpu-clock/freq=200/` or `sched:sched_switch`.
    pub fn of(text: &str) -> Self {
        let is_letters = |end: &str| {
            end.chars()
                .all(|it| MODES.contains(it) || MANNERS.contains(it))
        };
        let end = text.rsplit_once([':', '/']).filter(|it| is_letters(it.1));
        let (name, letters) = end.unwrap_or((text, ""));
        let name = name.trim_end_matches('/');
        let name = match name.split_once('/') {
            Some((_, terms)) if terms.contains("event=") || terms.contains("config=") => name,
            Some((outer, terms)) => terms
                .split(',')
                .find(|it| !it.contains('='))
                .unwrap_or(outer),
            None => name,
        };
        Self {
            name: name.to_owned(),
            modes: letters.chars().filter(|&it| MODES.contains(it)).collect(),
        }
    }

    /// Its periods are nanoseconds.
    pub fn is_clock(&self) -> bool {
        CLOCKS.contains(&self.name.as_str())
    }

    pub fn is_cycles(&self) -> bool {
        self.column() == column::HARDWARE[0] || self.name == "ref-cycles"
    }

    pub fn column(&self) -> &str {
        match COLUMNS.iter().find(|known| known.0 == self.name) {
            Some(known) => known.1,
            None if self.name.is_empty() => "events",
            None => &self.name,
        }
    }
}

pub struct Event {
    pub kind: Kind,
    pub samples: u64,
    /// Without, each sample weighs 1.
    pub has_periods: bool,
    last_of_thread: HashMap<String, f64>,
    /// The seconds since the thread's last sample, over the weight.
    gaps: Vec<f64>,
}

impl Event {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            samples: 0,
            has_periods: false,
            last_of_thread: HashMap::default(),
            gaps: Vec::new(),
        }
    }

    /// Returns the sample's weight.
    pub fn add(&mut self, sample: &Sample) -> f64 {
        let weight = sample.period.unwrap_or(1.0);
        self.samples += 1;
        self.has_periods |= sample.period.is_some();
        if let Some(now) = sample
            .seconds
            .filter(|_| self.gaps.len() < MAX_GAPS && !sample.thread.is_empty())
        {
            let last = self.last_of_thread.insert(sample.thread.to_owned(), now);
            let gap = last.map(|last| (now - last) / weight);
            self.gaps
                .extend(gap.filter(|&it| it > 0.0 && it.is_finite()));
        }
        weight
    }

    /// The seconds that a weight of 1 stands for, judging by the time stamps. A thread that sleeps
    /// or waits for a core only lengthens a gap, so the lower quartile is taken.
    pub fn estimated_seconds(&self) -> Option<f64> {
        let mut gaps = self.gaps.clone();
        gaps.sort_by(f64::total_cmp);
        (gaps.len() >= MIN_GAPS).then(|| gaps[gaps.len() / 4])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_loses_its_settings_and_keeps_its_modes() {
        for (text, column, modes) in [
            ("cycles:ppp", "cpu cycles", ""),
            ("cpu_atom/cycles/Pu", "cpu cycles", "u"),
            ("cpu-clock/freq=200/", "cpu-clock", ""),
            ("page-faults/period=50/:k", "page faults", "k"),
            ("cpu/event=0x3c,umask=0/", "cpu/event=0x3c,umask=0", ""),
            ("sched:sched_switch", "sched:sched_switch", ""),
        ] {
            let kind = Kind::of(text);
            assert_eq!((kind.column(), &*kind.modes), (column, modes), "{text}");
        }
    }
}
