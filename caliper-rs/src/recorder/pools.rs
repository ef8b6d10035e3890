//! Where the work of a rayon worker with no open region belongs. rayon has no per-job hook.

use std::sync::LazyLock;

use super::cell::List;
use super::{Path, Record};

/// The records of threads outside any pool, which workers read without a lock.
static CALLERS: LazyLock<List<&'static Record>> = LazyLock::new(List::new);

/// The size of the pool that this thread works for.
pub fn pool_size() -> Option<usize> {
    #[cfg(feature = "rayon")]
    return rayon::current_thread_index().map(|_| rayon::current_num_threads());
    #[cfg(not(feature = "rayon"))]
    None
}

/// The caller holds the registry's lock.
pub fn add_caller(record: &'static Record) {
    CALLERS.push(record);
}

/// The path of the only outside thread with regions open; the root if there is no such thread,
/// and `None` if there are several.
#[inline]
pub fn sole_caller(session: u64) -> Option<&'static Path> {
    let mut open = CALLERS
        .iter()
        .filter(|record| record.session.get() == session)
        .map(|record| record.position.get().path.without_wait())
        .filter(|path| !path.is_root());
    match (open.next(), open.next()) {
        (None, _) => Some(Path::root()),
        (Some(path), None) => Some(path),
        (Some(_), Some(_)) => None,
    }
}
