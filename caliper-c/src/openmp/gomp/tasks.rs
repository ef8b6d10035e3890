//! Tasks. The runtime is given a block that holds a header of ours, and then the program's block.

use std::mem::MaybeUninit;

use caliper::__private::openmp::{self, Task, TaskLoop};
use caliper_data::trace::Access;

use super::call::{Arguments, Body, invoke};
use super::runtimes::{IN_TEAM, Runtime};

const DEPENDS: u32 = 1 << 3;
const HAS_PRIORITY: u32 = 1 << 4;
const HAS_NO_GROUP: u32 = 1 << 11;
const REDUCES: u32 = 1 << 12;
const DETACHES: u32 = 1 << 13;
/// Larger blocks go to the heap.
const STACK_BYTES: usize = 256;

type CopyBlock = unsafe extern "C-unwind" fn(*mut u8, *mut u8);

#[derive(Clone, Copy)]
#[repr(C)]
struct Header {
    /// Stands for the start of the program's block. The runtime writes a loop's bounds or the event
    /// of a detached task there, and reads a loop's reductions from the third word.
    first_words: [usize; 3],
    written_words: usize,
    body: Body,
    /// From the header to the program's block.
    distance: usize,
    /// The program's function that fills a task's block, and the block that it reads.
    copy: Option<(CopyBlock, *mut u8)>,
    runtime: &'static Runtime,
    origin: Origin,
}

#[derive(Clone, Copy)]
enum Origin {
    Single(Task),
    Loop(TaskLoop, i64),
}

/// `GOMP_task`.
///
/// # Safety
/// `real` is the function that the program called with these arguments, here and below.
#[inline(always)]
pub unsafe fn task(real: usize, runtime: &'static Runtime, arguments: Arguments) -> usize {
    let [body, _, _, _, _, _, flags, depend, priority, ..] = arguments;
    let has = |flag| flags as u32 & flag != 0;
    let task = openmp::create_task(
        body,
        if has(HAS_PRIORITY) {
            (priority as i32).into()
        } else {
            0
        },
    );
    // SAFETY: by the contract above.
    unsafe {
        if has(DEPENDS) {
            openmp::note_use(task, uses(depend as *const usize));
        }
        submit(
            real,
            runtime,
            arguments,
            Origin::Single(task),
            [has(DETACHES).into(), 0],
        )
    }
}

/// `GOMP_taskloop`, which waits for its tasks unless it has no group.
pub unsafe fn task_loop(real: usize, runtime: &'static Runtime, arguments: Arguments) -> usize {
    let [body, _, _, _, _, flags, _, priority, ..] = arguments;
    let has = |flag| flags as u32 & flag != 0;
    let is_grouped = !has(HAS_NO_GROUP);
    if is_grouped {
        openmp::begin_taskgroup(body);
    }
    let origin = Origin::Loop(TaskLoop::new(body, is_grouped), (priority as i32).into());
    if is_grouped {
        openmp::await_taskgroup();
    }
    // SAFETY: by the contract above.
    let result = unsafe {
        submit(
            real,
            runtime,
            arguments,
            origin,
            [2, if has(REDUCES) { 3 } else { 0 }],
        )
    };
    if is_grouped {
        openmp::end_taskgroup();
    }
    result
}

/// The runtime writes and reads so many words at the start of a block.
#[inline(always)]
unsafe fn submit(
    real: usize,
    runtime: &'static Runtime,
    mut arguments: Arguments,
    origin: Origin,
    [written_words, read_words]: [usize; 2],
) -> usize {
    let [body, block, copy, bytes, alignment, ..] = arguments;
    let (block, alignment) = (block as *mut u8, alignment.max(align_of::<Header>()));
    let distance = size_of::<Header>().next_multiple_of(alignment);
    // With a function to copy, the runtime no longer discards a cancelled task, so we add none.
    let inline_bytes = if copy == 0 && !block.is_null() {
        bytes
    } else {
        0
    };
    let needed = alignment + distance + inline_bytes;
    let (mut on_stack, mut on_heap) = ([MaybeUninit::<u8>::uninit(); STACK_BYTES], Vec::new());
    let room = match needed <= STACK_BYTES {
        true => on_stack.as_mut_ptr().cast::<u8>(),
        false => {
            on_heap.reserve_exact(needed);
            on_heap.as_mut_ptr()
        }
    };
    // SAFETY: the room holds the header and the block at any alignment. The program's block has
    // `bytes`, and the words that the runtime would read. The functions have these signatures.
    unsafe {
        let ours = room.add(room.addr().next_multiple_of(alignment) - room.addr());
        let mut first_words = [0; 3];
        for (at, word) in first_words.iter_mut().enumerate().take(read_words) {
            *word = block.cast::<usize>().add(at).read();
        }
        ours.cast::<Header>().write(Header {
            first_words,
            written_words: if block.is_null() { 0 } else { written_words },
            body: std::mem::transmute::<usize, Body>(body),
            distance,
            copy: std::mem::transmute::<usize, Option<CopyBlock>>(copy).map(|copy| (copy, block)),
            runtime,
            origin,
        });
        if inline_bytes > 0 {
            ours.add(distance)
                .copy_from_nonoverlapping(block, inline_bytes);
        }
        let copy = if copy == 0 {
            0
        } else {
            copy_block as CopyBlock as usize
        };
        let size = distance + if copy == 0 { inline_bytes } else { bytes };
        arguments[..5].copy_from_slice(&[
            run as Body as usize,
            ours as usize,
            copy,
            size,
            alignment,
        ]);
        invoke(real, arguments)
    }
}

unsafe extern "C-unwind" fn copy_block(to: *mut u8, from: *mut u8) {
    // SAFETY: the runtime passes room of the size that `submit` asked for, and the header from there.
    unsafe {
        let mut header = from.cast::<Header>().read();
        let Some((copy, block)) = header.copy else {
            return;
        };
        // An event is written before the copy, and a loop's bounds after it.
        if let (Origin::Single(_), 1) = (header.origin, header.written_words) {
            block.cast::<usize>().write(header.first_words[0]);
            header.written_words = 0;
        }
        to.cast::<Header>().write(header);
        copy(to.add(header.distance), block);
    }
}

unsafe extern "C-unwind" fn run(ours: *mut u8) {
    // SAFETY: it is the block of `submit`, or the runtime's copy of it.
    unsafe {
        let header = &*ours.cast::<Header>();
        let block = ours.add(header.distance);
        for (at, &word) in header
            .first_words
            .iter()
            .enumerate()
            .take(header.written_words)
        {
            block.cast::<usize>().add(at).write(word);
        }
        let task = match header.origin {
            Origin::Single(task) => task,
            Origin::Loop(tasks, priority) => tasks.next(priority),
        };
        let outer = IN_TEAM.replace(Some(header.runtime));
        openmp::begin_task(task);
        (header.body)(block);
        openmp::end_task(task);
        IN_TEAM.set(outer);
    }
}

/// The items of a task's `depend` clauses. They follow their counts, sorted by kind.
///
/// # Safety
/// `list` is what the compiler passes, and outlives the result.
unsafe fn uses(list: *const usize) -> impl Iterator<Item = (usize, Access)> {
    // SAFETY: each word that is read lies within the list, by the counts before it.
    let word = move |at: usize| unsafe { list.add(at).read() };
    let (first, [all, writes, in_turn, reads]) = match word(0) {
        0 if word(1) == 0 => (0, [0; 4]),
        0 => (5, [1, 2, 3, 4].map(word)),
        all => (2, [all, word(1), 0, all]),
    };
    (0..all).map(move |at| match word(first + at) {
        address if at < writes => (address, Access::Write),
        address if at < writes + in_turn => (address, Access::WriteInTurn),
        address if at < writes + in_turn + reads => (address, Access::Read),
        // SAFETY: the rest point to objects of `depobj`, which hold an address and a kind.
        object => match unsafe { (object as *const [usize; 2]).read() } {
            [address, 1] => (address, Access::Read),
            [address, 4] => (address, Access::WriteInTurn),
            [address, 5] => (address, Access::WriteTogether),
            [address, _] => (address, Access::Write),
        },
    })
}
