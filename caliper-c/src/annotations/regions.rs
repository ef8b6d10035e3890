//! Beginning and ending regions.

use std::ffi::c_uint;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use caliper::__private::marks::{Host, Inside, Marks, Name, Origin, is_inside};

use super::text::{CText, Counted, Text};
use super::thread;

/// Stands for a region's name in C. It is null if the region was ignored.
pub type Handle = Option<&'static Name>;

/// The recorder of the Rust program that has loaded this library, which then gets all regions.
pub static HOST: OnceLock<&'static Host> = OnceLock::new();

/// `cali_rs_site`: the static that a macro keeps at its place in the source.
#[repr(C)]
pub struct Site {
    file: CText,
    line: c_uint,
    is_constant: c_uint,
    known: AtomicPtr<Known>,
}

struct Known {
    /// The address of a constant text, which need not be read again; otherwise one that no text has.
    constant: usize,
    name: &'static Name,
    /// With a copy of the file's name, since the program may unload the site's library.
    origin: Origin,
}

/// `section` is where the executable has its `Host`, counted from its entry point.
pub fn forward_to_host(section: Range<u64>) {
    if section.end.wrapping_sub(section.start) >= size_of::<Host>() as u64 {
        // SAFETY: the call only reads what the kernel gave the process, and the section is loaded.
        HOST.get_or_init(|| unsafe {
            &*(libc::getauxval(libc::AT_ENTRY).wrapping_add(section.start) as *const Host)
        });
    }
}

#[inline(always)]
fn begin(name: &'static Name, origin: Option<&Origin>) {
    match thread::slot().get() {
        Some(marks) => marks.begin(name, origin),
        None => begin_first(name, origin),
    }
}

#[inline(always)]
pub fn end(name: Handle) {
    match (name, thread::slot().get()) {
        (Some(name), Some(marks)) => marks.end(name),
        (Some(name), None) => end_first(name),
        (None, _) => {}
    }
}

#[cold]
fn begin_first(name: &'static Name, origin: Option<&Origin>) {
    match HOST.get() {
        // SAFETY: they are the parts of a `&str`.
        Some(host) => unsafe { (host.begin)(name.text.as_ptr(), name.text.len()) },
        None => own_marks().begin(name, origin),
    }
}

#[cold]
fn end_first(name: &'static Name) {
    match HOST.get() {
        // SAFETY: they are the parts of a `&str`.
        Some(host) => unsafe { (host.end)(name.text.as_ptr(), name.text.len()) },
        None => own_marks().end(name),
    }
}

fn own_marks() -> &'static Marks {
    let marks = Marks::of_this_thread();
    thread::slot().set(Some(marks));
    marks
}

#[inline(always)]
fn name_of(text: impl Text) -> Handle {
    let recent = (thread::slot().get()).and_then(|marks| marks.recent(text.address()));
    match recent {
        Some(name) if text.is(name.text) => recent,
        _ => look_up(text),
    }
}

#[inline(never)]
fn look_up(text: impl Text) -> Handle {
    Marks::of_this_thread().name(&text.read(), text.address())
}

#[inline(always)]
pub fn begin_named(text: impl Text) -> Handle {
    let name = name_of(text)?;
    begin(name, None);
    Some(name)
}

pub fn begin_str(text: &str) -> Handle {
    let name = Marks::of_this_thread().name(text, 0)?;
    begin(name, None);
    Some(name)
}

impl Site {
    #[inline(always)]
    fn resolve(&self, text: CText) -> Option<(&'static Name, &'static Origin)> {
        // SAFETY: it is null, or what `learn` has leaked.
        match unsafe { self.known.load(Acquire).as_ref() } {
            Some(known) if known.constant == text.address() => Some((known.name, &known.origin)),
            known => self.resolve_in_full(known, text),
        }
    }

    #[inline(never)]
    fn resolve_in_full(
        &self,
        known: Option<&'static Known>,
        text: CText,
    ) -> Option<(&'static Name, &'static Origin)> {
        match known {
            Some(known) => Some((name_of(text)?, &known.origin)),
            None => self.learn(text).map(|known| (known.name, &known.origin)),
        }
    }

    #[cold]
    fn learn(&self, text: CText) -> Option<&'static Known> {
        // This also tells whether the thread may allocate.
        let name = look_up(text).filter(|_| !is_inside())?;
        let _inside = Inside::new();
        let (constant, name) = match self.is_constant {
            0 => (usize::MAX, name),
            // The source bounds the number of these names, so no cap applies.
            _ => (
                text.address(),
                Name::of_site(text.read().into_owned().leak()),
            ),
        };
        let origin = Origin {
            file: self.file.read().into_owned().leak(),
            line: self.line,
        };
        let known = Box::into_raw(Box::new(Known {
            constant,
            name,
            origin,
        }));
        self.known.store(known, Release);
        // SAFETY: it is never freed or changed.
        Some(unsafe { &*known })
    }
}

#[unsafe(no_mangle)]
extern "C" fn cali_rs_begin_at(site: &Site, text: CText) -> Handle {
    let (name, origin) = site.resolve(text)?;
    begin(name, Some(origin));
    Some(name)
}

#[unsafe(no_mangle)]
extern "C" fn cali_rs_end_at(site: &Site, text: CText) {
    end(site.resolve(text).map(|(name, _)| name));
}

#[unsafe(no_mangle)]
extern "C" fn cali_rs_begin(text: CText) -> Handle {
    begin_named(text)
}

#[unsafe(no_mangle)]
extern "C" fn cali_rs_end(name: Handle) {
    end(name);
}

#[unsafe(no_mangle)]
extern "C" fn cali_rs_begin_counted(text: Counted) {
    begin_named(text);
}

#[unsafe(no_mangle)]
extern "C" fn cali_rs_end_counted(text: Counted) {
    end(name_of(text));
}

/// Caliper's three kinds of region differ only in its level filter, which we lack.
macro_rules! kinds_of_region {
    ($($begin:ident $end:ident),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $begin(text: CText) {
            begin_named(text);
        }

        #[unsafe(no_mangle)]
        extern "C" fn $end(text: CText) {
            end(name_of(text));
        }
    )*};
}

kinds_of_region!(
    cali_begin_region cali_end_region,
    cali_begin_phase cali_end_phase,
    cali_begin_comm_region cali_end_comm_region
);
