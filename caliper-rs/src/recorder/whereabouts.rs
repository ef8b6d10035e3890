//! The calling thread's path, for code that runs inside the allocator or a system call's wrapper.
//!
//! A thread must not get a recorder there: one of rayon's allocates before it is known as a worker.

use super::team::START;
use super::{Name, Path, own_record, pools, registry, with_recorder};

/// That of a region which this thread has open by a call. It neither locks nor allocates.
#[inline(always)]
pub fn open_path() -> Option<&'static Path> {
    let node = own_record()?.position.get();
    (node.depth.get() != 0 && node.token.get() != 0).then_some(node.path)
}

/// It neither locks nor allocates.
pub fn likely_path() -> &'static Path {
    let session = registry::session();
    let of_caller = || pools::pool_size().and_then(|_| pools::sole_caller(session.into()));
    let continued = || own_record().map(|record| record.position.get().path);
    let started = || {
        START
            .get()
            .filter(|it| it.session == session)
            .map(|it| it.path())
    };
    let known = open_path().or_else(|| of_caller().filter(|path| !path.is_root()));
    known
        .or_else(continued)
        .or_else(started)
        .map_or(Path::root(), Path::without_wait)
}

/// On a worker it finds the job's caller, which may allocate.
#[inline(always)]
pub fn path() -> &'static Path {
    #[inline(never)]
    fn search() -> &'static Path {
        let of_job = pools::pool_size().and_then(|_| with_recorder(|it| Some(it.path())));
        of_job.map_or_else(likely_path, |path| match path.name == Name::rayon() {
            // Mostly that is rayon's own work.
            true => Path::root(),
            false => path,
        })
    }
    open_path()
        .filter(|path| !path.is_wait())
        .unwrap_or_else(search)
}
