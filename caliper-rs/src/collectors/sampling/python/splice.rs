//! Puts Python frames among the native ones, each just inside the call of the interpreter that
//! runs it.

use caliper_data::samples::log::{Stack, in_memory};

use super::interpreter::Interpreter;
use super::layout::Anchors;
use super::snapshot::Snapshot;
use super::table;

/// `bottoms` has the stack pointer of each native frame.
pub fn splice(stack: &mut Stack, bottoms: &[u64], snapshot: &Snapshot) {
    let Some(python) = Interpreter::get() else {
        return;
    };
    if snapshot.frames.is_empty() {
        if stack
            .addresses
            .iter()
            .any(|it| python.main_loop.contains(&in_memory(*it)))
        {
            table::count_miss();
        }
        return;
    }
    let places = match python.layout.anchors {
        Anchors::None => by_order(python, stack, bottoms, snapshot.frames.len()),
        _ => by_anchors(stack, bottoms, snapshot),
    };
    let mut native = std::mem::take(&mut stack.addresses).into_iter();
    let mut passed = 0;
    for (address, place) in table::addresses(snapshot).into_iter().zip(places) {
        (stack.addresses).extend(native.by_ref().take(place.saturating_sub(passed)));
        stack.addresses.push(address);
        passed = passed.max(place);
    }
    stack.addresses.extend(native);
    stack.is_complete &= !snapshot.is_cut;
}

/// For each Python frame, the number of native frames inside it.
fn by_anchors(stack: &Stack, bottoms: &[u64], snapshot: &Snapshot) -> Vec<usize> {
    let place = |anchor: u64| match bottoms.iter().position(|&bottom| bottom > anchor) {
        Some(caller) => caller.saturating_sub(1),
        // The native frames break off further in.
        None => stack.addresses.len(),
    };
    // A frame lacks its anchor if the walk broke off before that.
    let anchors = snapshot.frames.iter().map(|frame| frame.anchor);
    anchors.map(|it| place(it.unwrap_or(u64::MAX))).collect()
}

fn by_order(python: &Interpreter, stack: &Stack, bottoms: &[u64], frames: usize) -> Vec<usize> {
    let size = |at: usize| Some(bottoms.get(at + 1)?.wrapping_sub(*bottoms.get(at)?));
    let all = || 0..stack.addresses.len();
    let is_loop = |at: &usize| python.main_loop.contains(&in_memory(stack.addresses[*at]));
    let mut places: Vec<_> = all().filter(is_loop).collect();
    if places.len() < frames {
        // The loop's rare parts lie elsewhere and have no name, but their frames have its size.
        let usual = places.iter().rev().find_map(|&at| size(at));
        let is_like = |at: usize| {
            python.module.contains(&in_memory(stack.addresses[at])) && size(at) == usual
        };
        places = all().filter(|at| is_loop(at) || is_like(*at)).collect();
    }
    // The innermost call may not have begun its frame yet.
    if stack.is_complete {
        places.drain(..places.len().saturating_sub(frames));
    }
    places.resize(frames, stack.addresses.len());
    places
}
