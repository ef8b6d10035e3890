//! Caliper's attributes, which are keys whose values a program begins, sets and ends, and the
//! iterations of loops, which are one kind of them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;

use caliper::__private::marks::notes::{self, Kind};
use caliper::__private::marks::{count_iteration, is_inside, lock};
use caliper::{Iteration, Value};

use super::regions::{self, Handle};
use super::text::{CText, Text};

/// Bits of `cali_attr_properties`.
const NESTED: c_int = 256;
const GLOBAL: c_int = 512;
/// `CALI_INV_ID`. Any other id is an attribute's address.
const NO_ATTRIBUTE: u64 = u64::MAX;
const MAX_ATTRIBUTES: usize = 10_000;
/// Only missing ends get this far.
const MAX_OPEN: usize = 1 << 16;

static NAMED: Mutex<BTreeMap<&'static str, &'static Attribute>> = Mutex::new(BTreeMap::new());
static BUILT_IN: [Attribute; 4] = [
    Attribute::nested("region"),
    Attribute::nested("loop"),
    Attribute::nested("phase"),
    Attribute::nested("comm.region"),
];

thread_local! {
    /// With the address of the attribute or loop that each belongs to.
    static OPEN: RefCell<Vec<(usize, Open)>> = const { RefCell::new(Vec::new()) };
}

pub struct Attribute {
    name: &'static str,
    meaning: Meaning,
}

#[derive(Clone, Copy)]
enum Meaning {
    Region,
    Metadata,
    IterationOf(&'static str),
    /// Caliper shows it only to a query that asks for it.
    Nothing,
}

enum Open {
    Region(Handle),
    Iteration { _guard: Iteration<'static> },
}

impl Attribute {
    pub const fn nested(name: &'static str) -> Self {
        let meaning = Meaning::Region;
        Self { name, meaning }
    }

    fn find(name: &str) -> Option<&'static Self> {
        let built_in = BUILT_IN.iter().find(|it| it.name == name);
        built_in.or_else(|| (!is_inside()).then(|| lock(&NAMED).get(name).copied())?)
    }

    /// As in Caliper, the first use of a name decides its properties.
    fn named(name: &str, properties: c_int) -> Option<&'static Self> {
        Self::find(name).or_else(|| {
            let mut named = (!is_inside()).then(|| lock(&NAMED))?;
            if named.len() == MAX_ATTRIBUTES {
                return None;
            }
            let name = &*name.to_owned().leak();
            let meaning = match name.strip_prefix("iteration#") {
                Some(of_loop) => Meaning::IterationOf(of_loop),
                None if properties & GLOBAL != 0 => Meaning::Metadata,
                None if properties & NESTED != 0 => Meaning::Region,
                None => Meaning::Nothing,
            };
            let make = || &*Box::leak(Box::new(Self { name, meaning }));
            Some(*named.entry(name).or_insert_with(make))
        })
    }

    fn of_id(id: u64) -> Option<&'static Self> {
        let address = std::ptr::with_exposed_provenance::<Self>(id as usize);
        match id {
            NO_ATTRIBUTE => None,
            // SAFETY: the program got every other id from `id_of`.
            _ => unsafe { address.as_ref() },
        }
    }

    fn key(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    pub fn begin_text(&self, text: CText) {
        match self.meaning {
            Meaning::Region => push(self.key(), Open::Region(regions::begin_named(text))),
            _ => self.begin(text.read().as_ref().into()),
        }
    }

    fn begin(&self, value: Value) {
        match (self.meaning, value) {
            (Meaning::Region, value) => {
                let name = regions::begin_str(&value.to_string());
                push(self.key(), Open::Region(name));
            }
            (Meaning::Metadata, value) => caliper::metadata(self.name, value),
            (Meaning::IterationOf(name), Value::Integer(index)) => {
                push(self.key(), iteration(name, index));
            }
            _ if is_inside() => {}
            _ => notes::once(Kind::Attribute, || {
                format!(
                    "the values of the attribute {:?} were left out, like those of any other that is \
                     neither CALI_ATTR_NESTED, which makes them regions, nor CALI_ATTR_GLOBAL, which \
                     makes them metadata",
                    self.name
                )
            }),
        }
    }

    /// The attribute's own name stands for the value `true`.
    fn begin_flag(&self) {
        match self.meaning {
            Meaning::Region => self.begin(self.name.into()),
            _ => self.begin("true".into()),
        }
    }

    fn set(&self, value: Value) {
        pop(self.key());
        self.begin(value);
    }

    pub fn end(&self) {
        if !pop(self.key()) && matches!(self.meaning, Meaning::Region) && !is_inside() {
            notes::once(Kind::Mismatch, || {
                let name = self.name;
                format!("a {name:?} ended but none was open, so that end was ignored")
            });
        }
    }
}

/// A negative number counts as 0.
fn iteration(of_loop: &'static str, index: i64) -> Open {
    count_iteration(of_loop);
    let _guard = caliper::iteration(of_loop, index.max(0) as u64);
    Open::Iteration { _guard }
}

fn with_open<R>(work: impl FnOnce(&mut Vec<(usize, Open)>) -> Option<R>) -> Option<R> {
    let borrow = |open: &RefCell<_>| work(&mut *open.try_borrow_mut().ok()?);
    (!is_inside()).then(|| OPEN.try_with(borrow).ok()?)?
}

fn push(key: usize, value: Open) {
    with_open(|open| (open.len() < MAX_OPEN).then(|| open.push((key, value))));
}

fn pop(key: usize) -> bool {
    let last = with_open(|open| Some(open.remove(open.iter().rposition(|it| it.0 == key)?).1));
    if let Some(Open::Region(name)) = last {
        regions::end(name);
    }
    last.is_some()
}

fn id_of(attribute: Option<&Attribute>) -> u64 {
    attribute.map_or(NO_ATTRIBUTE, |it| it.key() as u64)
}

#[unsafe(no_mangle)]
extern "C" fn cali_rs_begin_iteration(of_loop: Handle, index: i64) {
    if let Some(name) = of_loop {
        push(std::ptr::from_ref(name).addr(), iteration(name.text, index));
    }
}

#[unsafe(no_mangle)]
extern "C" fn cali_rs_end_iteration(of_loop: Handle) {
    of_loop.map(|name| pop(std::ptr::from_ref(name).addr()));
}

#[unsafe(no_mangle)]
extern "C" fn cali_create_attribute(name: CText, _type: c_int, properties: c_int) -> u64 {
    id_of(Attribute::named(&name.read(), properties))
}

#[unsafe(no_mangle)]
extern "C" fn cali_find_attribute(name: CText) -> u64 {
    id_of(Attribute::find(&name.read()))
}

#[unsafe(no_mangle)]
extern "C" fn cali_make_loop_iteration_attribute(name: CText) -> u64 {
    id_of(Attribute::named(&format!("iteration#{}", name.read()), 0))
}

/// Exports each action twice: for an attribute's id, and for its name.
macro_rules! actions {
    ($($by_id:ident $by_name:ident ($($value:ident: $type:ty)?) => $action:ident($($argument:expr)?);)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $by_id(id: u64 $(, $value: $type)?) {
            if let Some(attribute) = Attribute::of_id(id) {
                attribute.$action($($argument)?);
            }
        }

        #[unsafe(no_mangle)]
        extern "C" fn $by_name(name: CText $(, $value: $type)?) {
            if let Some(attribute) = Attribute::named(&name.read(), 0) {
                attribute.$action($($argument)?);
            }
        }
    )*};
}

actions! {
    cali_begin cali_begin_byname () => begin_flag();
    cali_begin_int cali_begin_int_byname (value: c_int) => begin(value.into());
    cali_begin_double cali_begin_double_byname (value: f64) => begin(value.into());
    cali_begin_string cali_begin_string_byname (value: CText) => begin_text(value);
    cali_set_int cali_set_int_byname (value: c_int) => set(value.into());
    cali_set_double cali_set_double_byname (value: f64) => set(value.into());
    cali_set_string cali_set_string_byname (value: CText) => set(value.read().as_ref().into());
    cali_end cali_end_byname () => end();
}
