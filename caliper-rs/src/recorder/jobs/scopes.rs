//! A spawned job lies on the heap. If it has a scope, its closure points to that, on a stack.
#![allow(unsafe_code)]

use crate::os::threads::read_memory;
use crate::os::unwind::word_at;
use crate::recorder::known_threads::{self, KnownThread};

const SCOPE_BYTES: u64 = size_of::<rayon::Scope>() as u64;
/// How much of a closure is searched.
const CLOSURE_BYTES: usize = 512;
/// A pool has fields in cache lines of their own.
const POOL_ALIGNMENT: u64 = 128;

/// What tells a scope from other data: it points to its pool twice, for itself and for its latch.
#[derive(Clone, Copy)]
pub struct Scopes {
    pool: u64,
    offsets: [u64; 2],
}

impl Scopes {
    /// Looks at a scope without jobs, which returns at once.
    pub fn of_this_pool() -> Option<Self> {
        rayon::scope(|scope| {
            // SAFETY: the offsets lie within the scope.
            let word = |offset| unsafe { word_at(std::ptr::from_ref(scope) as u64 + offset) };
            let offsets = || (0..SCOPE_BYTES).step_by(8);
            let mut pairs =
                offsets().flat_map(|first| offsets().map(move |second| [first, second]));
            let is_pool = |it: u64| it != 0 && it.is_multiple_of(POOL_ALIGNMENT);
            let offsets = pairs.find(|&[a, b]| a < b && word(a) == word(b) && is_pool(word(a)))?;
            Some(Self {
                pool: word(offsets[0]),
                offsets,
            })
        })
    }

    /// The address of the job's scope, and the thread that opened it.
    pub fn of(&self, job: u64) -> Option<(u64, &'static KnownThread)> {
        let mut closure = [0; CLOSURE_BYTES];
        let length = read_memory(
            Some(job).filter(|&it| it > 1 << 16 && it.is_multiple_of(8))?,
            &mut closure,
        )
        .ok()?;
        closure[..length].as_chunks().0.iter().find_map(|&word| {
            let scope = u64::from_ne_bytes(word);
            let thread = known_threads::holding(scope).filter(|it| it.is_readable())?;
            // SAFETY: it lies on a live thread's stack, which goes on above its known end.
            let holds_pool = |offset| unsafe { word_at(scope + offset) } == self.pool;
            self.offsets
                .into_iter()
                .all(holds_pool)
                .then_some((scope, thread))
        })
    }
}
