//! Entering and leaving regions.

use std::marker::PhantomData;
use std::panic::Location;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use caliper_data::profile::Function;

use crate::os::threads::stack_depth;
use crate::recorder::intern::{Name, Origin};
use crate::recorder::{
    FrameId, Miss, NO_NAME, Recorder, enter_known, enter_second_try, is_recording, leave_region,
    with_recorder_at,
};

/// Opens a region whose name is made at run time. It ends when the guard is dropped.
///
/// Each distinct name is a node of its own, so keep values that change without end out of names.
///
/// ```
/// let session = caliper::Session::start(caliper::Config::new())?;
/// for level in 0..4 {
///     let _level = caliper::enter(&format!("level {level}"));
/// }
/// assert_eq!(session.finish()?.nodes().count(), 4);
/// # Ok::<(), caliper::Error>(())
/// ```
#[inline(always)]
#[track_caller]
pub fn enter(name: &str) -> Region {
    Region::new(if is_recording() {
        enter_named(name, Location::caller(), stack_depth())
    } else {
        None
    })
}

#[inline(never)]
fn enter_named(name: &str, caller: &'static Location<'static>, depth: u64) -> Option<FrameId> {
    with_recorder_at(depth, |recorder| {
        let name = recorder.region_name(name);
        recorder.enter(
            name,
            Some(&Origin {
                file: caller.file(),
                line: caller.line(),
            }),
        )
    })
}

/// An open region, which ends when this guard is dropped.
///
/// Bind it to a name such as `_level`: a plain `_` drops it at once. It cannot move to another
/// thread; to carry a path there, use [`Context`](crate::Context).
///
/// ```
/// let session = caliper::Session::start(caliper::Config::new())?;
/// let reading: caliper::Region = caliper::enter("read");
/// drop(reading);
/// let _solving = caliper::enter("solve");
/// assert!(session.finish()?.find(&["solve"]).is_some());
/// # Ok::<(), caliper::Error>(())
/// ```
#[must_use = "the region ends when the guard is dropped; bind it to a name, or use `scope!`"]
#[derive(Debug)]
pub struct Region {
    frame_id: Option<FrameId>,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Region {
    #[inline(always)]
    fn new(frame_id: Option<FrameId>) -> Self {
        Self {
            frame_id,
            stays_on_its_thread: PhantomData,
        }
    }
}

impl Drop for Region {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(frame_id) = self.frame_id
            && !cfg!(feature = "off")
        {
            leave_region(frame_id);
        }
    }
}

/// One annotation in the source. It keeps its name, so that later visits look nothing up.
pub struct Site {
    text: &'static str,
    /// If the name is a function's own: gives the path of an item in that function.
    item: Option<fn() -> &'static str>,
    pub(crate) origin: Origin,
    name: OnceLock<&'static Name>,
    /// The name's number, which the hot path reads with no check.
    number: AtomicU64,
}

impl Site {
    pub const fn new(text: &'static str, file: &'static str, line: u32) -> Self {
        Self {
            text,
            item: None,
            origin: Origin { file, line },
            name: OnceLock::new(),
            number: AtomicU64::new(NO_NAME),
        }
    }

    pub const fn of_function(mut self, item: fn() -> &'static str) -> Self {
        self.item = Some(item);
        self
    }

    /// Another site at the same place.
    pub(crate) fn renamed(&self, text: String) -> &'static Self {
        let Origin { file, line } = self.origin;
        Box::leak(Box::new(Self::new(text.leak(), file, line)))
    }

    #[inline(always)]
    pub fn enter(&'static self) -> Region {
        Region::new(match enter_known(|| self.number.load(Relaxed)) {
            Ok(frame_id) => frame_id,
            Err(Miss) => self.enter_after_miss(stack_depth()),
        })
    }

    #[cold]
    #[inline(never)]
    fn enter_after_miss(&'static self, depth: u64) -> Option<FrameId> {
        enter_second_try(self.number.load(Relaxed), depth)
            .unwrap_or_else(|Miss| self.enter_in_full(depth))
    }

    #[cold]
    #[inline(never)]
    fn enter_in_full(&'static self, depth: u64) -> Option<FrameId> {
        with_recorder_at(depth, |recorder| {
            recorder.enter(self.name(recorder), Some(&self.origin))
        })
    }

    /// Takes the recorder as proof that the allocator cannot bring us back here.
    #[inline(always)]
    pub(crate) fn name(&self, _: &Recorder) -> &'static Name {
        self.name.get_or_init(|| {
            let name = self.intern();
            self.number.store(name.number.into(), Relaxed);
            name
        })
    }

    #[cold]
    fn intern(&self) -> &'static Name {
        match self.item {
            Some(item) => Name::of_function(Function::around(item(), self.text, self.origin.line)),
            None => Name::of_site(self.text),
        }
    }
}
