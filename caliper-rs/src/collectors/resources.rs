//! Opt-in figures from the operating system. Each costs a system call at every transition.
#![allow(unsafe_code)]

use caliper_data::profile::column;
use perf_event::events::Hardware;

use crate::config::{Options, table};
use crate::os::threads::cpu_seconds;
use crate::os::usage::Usage;
use crate::recorder::intern::Name;
use crate::recorder::notes::{self, Kind};
use crate::recorder::{LiveNode, MakeObserver, Observer};

static CPU_TIME: Name = Name::built_in(column::CPU_TIME);
static PEAK_MEMORY: Name = Name::built_in(column::PEAK_MEMORY);
static PAGE_FAULTS: Name = Name::built_in(column::PAGE_FAULTS);
static CONTEXT_SWITCHES: Name = Name::built_in(column::CONTEXT_SWITCHES);
static HARDWARE: [(Name, Hardware); 4] = [
    (Name::built_in(column::HARDWARE[0]), Hardware::CPU_CYCLES),
    (Name::built_in(column::HARDWARE[1]), Hardware::INSTRUCTIONS),
    (Name::built_in(column::HARDWARE[2]), Hardware::CACHE_MISSES),
    (Name::built_in(column::HARDWARE[3]), Hardware::BRANCH_MISSES),
];

type Read = Box<dyn FnMut() -> Option<f64> + Send>;

/// A running total of the calling thread.
struct Gauge {
    name: &'static Name,
    read: Read,
    is_peak: bool,
    last: f64,
}

struct Resources(Vec<Gauge>);

/// `None` if the options ask for none of these figures.
pub fn observer(options: &Options) -> Option<MakeObserver> {
    let flags = [
        table::CPU_TIME,
        table::PAGE_FAULTS,
        table::CONTEXT_SWITCHES,
        table::HIGH_WATER_MARK,
        table::HARDWARE_COUNTERS,
    ];
    let options = flags
        .iter()
        .any(|flag| options.is_on(flag))
        .then(|| options.clone())?;
    Some(Box::new(move |_| Box::new(Resources::new(&options))))
}

impl Resources {
    /// For the calling thread.
    fn new(options: &Options) -> Self {
        let mut wanted: Vec<(&'static Name, Read)> = Vec::new();
        if options.is_on(table::CPU_TIME) {
            wanted.push((&CPU_TIME, Box::new(cpu_seconds)));
        }
        if options.is_on(table::PAGE_FAULTS) {
            wanted.push((&PAGE_FAULTS, from_usage(|usage| usage.page_faults)));
        }
        if options.is_on(table::CONTEXT_SWITCHES) {
            wanted.push((
                &CONTEXT_SWITCHES,
                from_usage(|usage| usage.context_switches),
            ));
        }
        if options.is_on(table::HIGH_WATER_MARK) {
            wanted.push((&PEAK_MEMORY, from_usage(|usage| usage.peak_resident_bytes)));
        }
        if options.is_on(table::HARDWARE_COUNTERS) {
            wanted.extend(
                HARDWARE
                    .iter()
                    .filter_map(|(name, event)| Some((name, hardware(name, *event)?))),
            );
        }
        let start = |(name, mut read): (&'static Name, Read)| Gauge {
            name,
            is_peak: name.merge() == column::Merge::Max,
            last: read().unwrap_or(0.0),
            read,
        };
        Self(wanted.into_iter().map(start).collect())
    }
}

impl Observer for Resources {
    fn transition(&mut self, _: u64, from: &'static LiveNode, _: &'static LiveNode) {
        for gauge in &mut self.0 {
            let Some(total) = (gauge.read)() else {
                continue;
            };
            let added = total - std::mem::replace(&mut gauge.last, total);
            from.metric(gauge.name).update(|value| {
                // The kernel's own peak can fall when it reclaims pages.
                if gauge.is_peak {
                    value.max(total)
                } else {
                    value + added
                }
            });
        }
    }
}

fn from_usage(field: fn(Usage) -> u64) -> Read {
    Box::new(move || Some(field(Usage::of_this_thread()?) as f64))
}

fn hardware(name: &Name, event: Hardware) -> Option<Read> {
    let opened = perf_event::Builder::new().kind(event).build();
    match opened.and_then(|mut counter| counter.enable().map(|()| counter)) {
        Ok(mut counter) => Some(Box::new(move || {
            // The kernel takes turns when it has too few counters.
            let read = counter
                .read_count_and_time()
                .ok()
                .filter(|read| read.time_running > 0)?;
            Some((read.count as f64 * read.time_enabled as f64 / read.time_running as f64).round())
        })),
        Err(cause) => {
            notes::once(Kind::HardwareCounters, || {
                format!(
                    "no hardware counter for {} ({cause}). Virtual machines often have none, and \
                     kernel.perf_event_paranoid must be at most 2",
                    name.text
                )
            });
            None
        }
    }
}
