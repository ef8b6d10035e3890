//! Regions that are begun and ended by name, as other languages do it.
//!
//! A thread keeps the names of its open regions even while nothing records. A C++ `main` is
//! usually marked before it starts the recording, and must still be the root of the tree.
#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::mem::ManuallyDrop;

use super::intern::{Name, Origin};
use super::name_cache::NameCache;
use super::notes::{self, Kind};
use super::thread::Here;
use super::{
    FrameId, Miss, enter_second_try, is_recording, leave_region, registry, with_recorder,
    with_recorder_at,
};
use crate::os::reentry::{Inside, MOVING, thread_state};
use crate::os::threads::stack_depth;

/// Only missing ends get this far; further regions then count as part of the innermost.
const MAX_OPEN: usize = 1 << 18;
const RECENT_BITS: u32 = 6;

thread_local! {
    /// Without a destructor, so that its address is good for as long as the thread runs.
    static MARKS: Marks = const {
        Marks {
            here: Cell::new(None),
            stack: UnsafeCell::new(ManuallyDrop::new(Stack::EMPTY)),
            recent: [const { Cell::new(None) }; 1 << RECENT_BITS],
        }
    };
    static RELEASE: Release = const { Release };
}

/// One thread's open regions.
pub struct Marks {
    here: Cell<Option<Here>>,
    /// Borrowed only while the thread's state keeps signal handlers and the allocator out.
    stack: UnsafeCell<ManuallyDrop<Stack>>,
    /// The name whose text was last seen at each address.
    recent: [Cell<Option<&'static Name>>; 1 << RECENT_BITS],
}

struct Stack {
    /// The session that the frames belong to, or 0.
    session: u32,
    open: Vec<Open>,
    past_cap: usize,
    names: Option<NameCache>,
}

#[derive(Clone, Copy)]
struct Open {
    name: &'static Name,
    frame_id: Option<FrameId>,
}

impl Stack {
    const EMPTY: Self = Self {
        session: 0,
        open: Vec::new(),
        past_cap: 0,
        names: None,
    };
}

impl Marks {
    /// The reference cannot leave the thread, since the type is not `Sync`.
    pub fn of_this_thread() -> &'static Self {
        // SAFETY: the value is never destroyed while this thread runs.
        let marks = unsafe { &*MARKS.with(std::ptr::from_ref) };
        marks.here.set(Some(Here::new()));
        marks
    }

    /// A guess at the name whose text lies at `address`. The caller compares the two.
    #[inline(always)]
    pub fn recent(&self, address: usize) -> Option<&'static Name> {
        self.recent[recent_slot(address)].get()
    }

    /// `None` while the thread's regions are ignored.
    pub fn name(&self, text: &str, address: usize) -> Option<&'static Name> {
        let name = self.with_stack(|stack| {
            let names = (stack.names).get_or_insert_with(|| NameCache::new(Name::of_region));
            names.get(text).unwrap_or(Name::other())
        });
        self.recent[recent_slot(address)].set(name);
        name
    }

    #[inline(always)]
    pub fn begin(&self, name: &'static Name, origin: Option<&Origin>) {
        let depth = stack_depth();
        let begun = self.here().on_hot_path(
            #[inline(always)]
            |session, shortcut| {
                // SAFETY: the thread is marked as moving.
                let stack = unsafe { &mut *self.stack.get() };
                if stack.session != session || stack.open.len() == stack.open.capacity() {
                    return Err(Miss);
                }
                let frame_id = match shortcut {
                    Some(shortcut) => shortcut.enter(name.number.into(), depth)?,
                    None => None,
                };
                let length = stack.open.len();
                // SAFETY: there is room, and the new item is written before it counts.
                unsafe {
                    (stack.open.as_mut_ptr().add(length)).write(Open { name, frame_id });
                    stack.open.set_len(length + 1);
                }
                Ok(())
            },
        );
        if begun.is_err() {
            self.begin_in_full(name, origin, depth);
        }
    }

    #[inline(always)]
    pub fn end(&self, name: &'static Name) {
        let ended = self.here().on_hot_path(
            #[inline(always)]
            |session, shortcut| {
                // SAFETY: the thread is marked as moving.
                let stack = unsafe { &mut *self.stack.get() };
                let innermost = *stack.open.last().ok_or(Miss)?;
                if innermost.name != name || stack.session != session || stack.past_cap > 0 {
                    return Err(Miss);
                }
                if let Some((frame_id, shortcut)) = innermost.frame_id.zip(shortcut) {
                    (shortcut.leave_timed(frame_id))
                        .or_else(|Miss| shortcut.leave_counted(frame_id))?;
                }
                stack.open.pop();
                Ok(())
            },
        );
        if ended.is_err() {
            self.end_in_full(name);
        }
    }

    /// Enters the regions that were begun before the session.
    pub fn catch_up(&self) {
        if self.with_stack(|stack| stack.session == registry::session()) != Some(false) {
            return;
        }
        let depth = stack_depth();
        // A session that awaits its first region starts here, and gets its number.
        with_recorder_at(depth, |_| Some(()));
        let count = self.with_stack(|stack| {
            stack.session = registry::session();
            stack.open.len()
        });
        for position in 0..count.unwrap_or(0) {
            let open = self.with_stack(|stack| stack.open.get(position).copied());
            let frame_id = open.flatten().and_then(|it| enter(it.name, None, depth));
            self.with_stack(|stack| {
                stack
                    .open
                    .get_mut(position)
                    .map(|it| it.frame_id = frame_id)
            });
        }
    }

    #[cold]
    #[inline(never)]
    fn begin_in_full(&self, name: &'static Name, origin: Option<&Origin>, depth: u64) {
        self.catch_up();
        let has_room = self.with_stack(|stack| {
            if stack.open.capacity() == 0 {
                // This fails while the thread is ending, and the little memory is then lost.
                let _ = RELEASE.try_with(|_| ());
            }
            let has_room = stack.open.len() < MAX_OPEN;
            stack.past_cap += usize::from(!has_room);
            stack.open.reserve(usize::from(has_room));
            has_room
        });
        if has_room == Some(true) {
            let frame_id = enter(name, origin, depth);
            self.with_stack(|stack| stack.open.push(Open { name, frame_id }));
        }
    }

    #[cold]
    #[inline(never)]
    fn end_in_full(&self, name: &'static Name) {
        self.catch_up();
        let count = self.with_stack(|stack| {
            if stack.past_cap > 0 {
                stack.past_cap -= 1;
                return 0;
            }
            // A name may have been past the cap at only one of its two marks.
            let matches =
                |open: &Open| open.name == name || [open.name, name].contains(&Name::other());
            let inside = stack.open.iter().rev().position(matches);
            if inside != Some(0) {
                note_mismatch(name, stack.open.last(), inside.is_some());
            }
            inside.map_or(0, |inside| inside + 1)
        });
        for _ in 0..count.unwrap_or(0) {
            let frame_id = self.with_stack(|stack| stack.open.pop()?.frame_id);
            frame_id.flatten().into_iter().for_each(leave_region);
        }
    }

    #[inline(always)]
    fn here(&self) -> Here {
        // SAFETY: the only way to a `Marks` sets it.
        unsafe { self.here.get().unwrap_unchecked() }
    }

    /// `None` if the thread is inside the library already.
    #[inline(always)]
    fn with_stack<R>(&self, work: impl FnOnce(&mut Stack) -> R) -> Option<R> {
        if thread_state() >= MOVING {
            return None;
        }
        let _inside = Inside::new();
        // SAFETY: this is the only borrow, because any nested call returns above.
        Some(work(unsafe { &mut *self.stack.get() }))
    }
}

/// Caliper counts each iteration as a further visit of its loop's region.
pub fn count_iteration(of_loop: &str) {
    if is_recording() {
        with_recorder(|recorder| {
            let node = recorder.record.position.get();
            (node.path.name.text == of_loop).then(|| {
                node.visits.add(1);
                // It has no duration of its own, and stays out of the mean.
                node.unfinished.add(1);
            })
        });
    }
}

fn enter(name: &'static Name, origin: Option<&Origin>, depth: u64) -> Option<FrameId> {
    if !is_recording() {
        return None;
    }
    enter_second_try(name.number.into(), depth)
        .unwrap_or_else(|Miss| with_recorder_at(depth, |recorder| recorder.enter(name, origin)))
}

#[inline(always)]
fn recent_slot(address: usize) -> usize {
    ((address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - RECENT_BITS)) as usize
}

fn note_mismatch(ended: &Name, innermost: Option<&Open>, was_open: bool) {
    notes::once(Kind::Mismatch, || {
        let ended = ended.text;
        let what = match innermost.map(|open| open.name.text) {
            Some(inner) if was_open => {
                format!("ended while {inner:?} was open inside it, so both were closed")
            }
            Some(inner) => format!("ended in {inner:?} but was not open, so that end was ignored"),
            None => "ended but was not open, so that end was ignored".to_owned(),
        };
        format!(
            "region {ended:?} {what}. End each region on its thread, under its name and in reverse order"
        )
    });
}

struct Release;

impl Drop for Release {
    fn drop(&mut self) {
        // The destructor of a C++ global may yet end a region.
        Marks::of_this_thread().with_stack(|stack| {
            stack.names = None;
            stack.open.shrink_to_fit();
        });
    }
}
