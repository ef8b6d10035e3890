use std::hash::{BuildHasher, Hash, Hasher};

use caliper_data::openmp::{Construct, Directive};
use caliper_data::profile::column::{self, Merge};
use caliper_data::profile::{Function, Kind};
use caliper_data::samples::regions;

use super::construct::Labelled;
use super::table::Table;
use crate::recorder::notes;

const MAX_NAMES: usize = 10_000;
const MAX_CALLED: usize = 50_000;
/// Keeps the numbers of those names apart from the regions'.
const FIRST_CALLED: u32 = 1 << 30;
const MAX_METRICS: usize = 100;
const MAX_NAME_BYTES: usize = 1_000;

/// The name of a region or a metric.
#[derive(Debug)]
pub struct Name {
    pub text: &'static str,
    /// Consecutive, which spreads siblings evenly over a thread's lookup hints.
    pub number: u32,
    /// One of the library's own names, which no filter or cap removes.
    pub is_marker: bool,
    pub kind: Kind,
    /// What the name stands for, unless the user chose it. Other functions may have the same `text`.
    pub function: Option<&'static Function>,
    /// While sampling, the return addresses on the stack that enters it, innermost first.
    pub callers: &'static [u64],
    pub construct: Option<&'static Labelled>,
}

static REGIONS: Table<&'static str, Name> = Table::new(MAX_NAMES);
/// By the number of the plain name, and the hash of the callers.
static CALLED: Table<(u32, u64), Name> = Table::new(MAX_CALLED);
static METRICS: Table<&'static str, Name> = Table::new(MAX_METRICS);

const fn marker(text: &'static str, number: u32) -> Name {
    Name {
        text,
        number: u32::MAX - number,
        is_marker: true,
        kind: Kind::Code,
        function: None,
        callers: &[],
        construct: None,
    }
}

pub(super) static ROOT: Name = marker("", 0);
static WAIT: Name = marker("<wait>", 1);
static DEEPER: Name = marker("<deeper regions>", 2);
static OTHER: Name = marker("<other regions>", 3);
static RAYON: Name = marker(caliper_data::profile::RAYON, 4);
static OUTSIDE: Name = marker("<outside regions>", 5);
static CALL_SITE: Name = marker(regions::CALL_SITE, 6);
static LOCK_SITE: Name = marker(regions::LOCK_SITE, 7);

pub(super) fn start_session() {
    REGIONS.start_session();
    CALLED.start_session();
    METRICS.start_session();
}

impl Name {
    /// A hidden child that collects its parent's blocked time.
    pub fn wait() -> &'static Name {
        &WAIT
    }

    /// Takes everything past the cap on depth.
    pub fn deeper() -> &'static Name {
        &DEEPER
    }

    /// Takes everything past the caps on names and paths.
    pub fn other() -> &'static Name {
        &OTHER
    }

    /// The root of work whose caller is not known.
    pub fn rayon() -> &'static Name {
        &RAYON
    }

    /// Takes metrics that were counted with no region open.
    pub fn outside() -> &'static Name {
        &OUTSIDE
    }

    /// With callers, the place of a call that is no region.
    pub fn call_site(is_lock: bool) -> &'static Name {
        if is_lock { &LOCK_SITE } else { &CALL_SITE }
    }

    pub fn is_call_site(&self) -> bool {
        [CALL_SITE.text, LOCK_SITE.text].contains(&self.text)
            && (self.is_marker || !self.callers.is_empty())
    }

    /// How the values of a metric with this name combine. A user's always add up.
    pub fn merge(&self) -> Merge {
        let built_in = self.is_marker.then(|| column::of(self.text).over_threads);
        built_in.flatten().unwrap_or(Merge::Sum)
    }

    /// A metric of the library's own. Keep it in a `static`, since names compare by address.
    pub const fn built_in(text: &'static str) -> Name {
        marker(text, 0)
    }

    /// A name written in the source. The program bounds their number, so no cap applies.
    pub fn of_site(text: &'static str) -> &'static Name {
        let text = clip(text);
        REGIONS.beyond_cap(text, |number| entry(text, number))
    }

    /// It stays apart from other functions of the same name. No cap applies.
    pub fn of_function(function: Function) -> &'static Name {
        let key = format!("\0{function:?}");
        let make = |number| {
            let function: &'static Function = Box::leak(Box::new(function));
            let name = Name {
                function: Some(function),
                ..entry(clip(&function.name), number).1
            };
            (&*key.clone().leak(), name)
        };
        REGIONS.beyond_cap(key.as_str(), make)
    }

    /// It stays apart from a region that the program gave the same name.
    #[cfg(any(test, all(feature = "mpi", not(feature = "off"))))]
    #[cfg_attr(any(not(feature = "mpi"), feature = "off"), allow(dead_code))]
    pub fn of_mpi_call(text: &'static str) -> &'static Name {
        let (key, kind) = (format!("\0{text}"), Kind::MpiCall);
        let make = |number| {
            (
                &*key.clone().leak(),
                Name {
                    kind,
                    ..entry(text, number).1
                },
            )
        };
        REGIONS.beyond_cap(key.as_str(), make)
    }

    /// This name as entered from one stack. Past the cap on names it stays as it is.
    pub fn called_from(&'static self, callers: &[u64]) -> &'static Name {
        let hash = foldhash::quality::FixedState::default().hash_one(callers);
        let key = (self.number, hash);
        let make = |number| {
            let name = Name {
                number: FIRST_CALLED + number,
                is_marker: false,
                callers: callers.to_vec().leak(),
                ..*self
            };
            (key, name)
        };
        CALLED.within_cap(&key, make).unwrap_or(self)
    }

    /// No cap applies, as for any place in the program's code.
    pub fn of_construct(construct: Construct) -> &'static Name {
        let key = format!("\0{construct:?}");
        let make = |number| {
            let text = construct.directive.text();
            let name = Name {
                construct: Some(Box::leak(Box::new(Labelled::new(construct)))),
                ..entry(text, number).1
            };
            (&*key.clone().leak(), name)
        };
        REGIONS.beyond_cap(key.as_str(), make)
    }

    #[inline]
    pub fn is(&self, directive: Directive) -> bool {
        (self.construct).is_some_and(|it| it.construct.directive == directive)
    }

    pub fn is_mpi_call(&self) -> bool {
        self.kind == Kind::MpiCall
    }

    /// A name made at run time, already [clipped](clip). `None` past the cap.
    pub fn of_region(text: &str) -> Option<&'static Name> {
        let name = REGIONS.within_cap(text, |number| entry(text.to_owned().leak(), number));
        if name.is_none() {
            notes::once(notes::Kind::Names, || {
                format!(
                    "more than {MAX_NAMES} region names; {text:?} and later ones are summed as \
                     {}. Keep changing values out of names",
                    OTHER.text
                )
            });
        }
        name
    }

    /// `None` past the cap.
    pub fn of_metric(text: &str) -> Option<&'static Name> {
        let name = METRICS.within_cap(text, |number| entry(text.to_owned().leak(), number));
        if name.is_none() {
            notes::once(notes::Kind::Metrics, || {
                format!(
                    "more than {MAX_METRICS} metric names; {text:?} and later ones are not \
                     recorded. Keep changing values out of names"
                )
            });
        }
        name
    }
}

fn entry(text: &'static str, number: u32) -> (&'static str, Name) {
    (
        text,
        Name {
            text,
            number,
            is_marker: false,
            kind: Kind::Code,
            function: None,
            callers: &[],
            construct: None,
        },
    )
}

/// The form in which a name is kept: not empty, and of bounded length.
#[inline]
pub fn clip(text: &str) -> &str {
    match text.len() {
        0 => "<unnamed>",
        1..=MAX_NAME_BYTES => text,
        _ => {
            notes::once(notes::Kind::LongName, || {
                format!("names were cut to {MAX_NAME_BYTES} bytes")
            });
            &text[..text.floor_char_boundary(MAX_NAME_BYTES)]
        }
    }
}

impl PartialEq for Name {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Name {}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}
