//! Parallel regions. The runtime is given a body of ours, which runs the program's.

use std::cell::RefCell;

use caliper::__private::openmp::{self, Team};

use super::call::{Arguments, Body, invoke};
use super::runtimes::{IN_TEAM, Queries, Runtime};

#[repr(C)]
struct Launch {
    /// With task reductions, the runtime reads the first word of the program's block.
    reductions: usize,
    body: Body,
    block: *mut u8,
    team: &'static Team,
    runtime: &'static Runtime,
    queries: Queries,
}

thread_local! {
    /// The regions of [`start`], with `None` for one that is not recorded.
    static STARTED: RefCell<Vec<Option<Box<Launch>>>> = const { RefCell::new(Vec::new()) };
}

impl Launch {
    /// # Safety
    /// The arguments begin with a body and its block.
    #[inline(always)]
    unsafe fn new(runtime: &'static Runtime, arguments: &Arguments) -> Option<Self> {
        Some(Self {
            reductions: 0,
            // SAFETY: by the contract above.
            body: unsafe { std::mem::transmute::<usize, Body>(arguments[0]) },
            block: arguments[1] as *mut u8,
            runtime,
            queries: runtime.queries?,
            team: openmp::fork(arguments[0])?,
        })
    }

    #[inline(always)]
    fn in_place_of(&self, mut arguments: Arguments) -> Arguments {
        arguments[0] = run as Body as usize;
        arguments[1] = std::ptr::from_ref(self) as usize;
        arguments
    }

    #[inline(always)]
    fn join(&self) {
        openmp::join(
            self.team,
            (self.queries.thread_number)(),
            (self.queries.team_size)(),
        );
    }
}

unsafe extern "C-unwind" fn run(launch: *mut u8) {
    // SAFETY: the master keeps it until all threads have returned from here.
    let launch = unsafe { &*launch.cast::<Launch>() };
    let outer = IN_TEAM.replace(Some(launch.runtime));
    launch.join();
    // SAFETY: they are the program's own.
    unsafe { (launch.body)(launch.block) };
    openmp::arrive();
    IN_TEAM.set(outer);
}

/// A whole region.
///
/// # Safety
/// `real` is the function that the program called with these arguments, here and below.
#[inline(always)]
pub unsafe fn region(
    real: usize,
    runtime: &'static Runtime,
    arguments: Arguments,
    reduces: bool,
) -> usize {
    // SAFETY: by the contract above. A region that reduces has a block.
    unsafe {
        let Some(mut launch) = Launch::new(runtime, &arguments) else {
            return invoke(real, arguments);
        };
        if reduces {
            launch.reductions = launch.block.cast::<usize>().read();
        }
        let result = invoke(real, launch.in_place_of(arguments));
        openmp::finish();
        result
    }
}

/// Before GCC 4.9, the master starts the workers, calls the body itself, and then ends the region.
pub unsafe fn start(real: usize, runtime: &'static Runtime, arguments: Arguments) -> usize {
    // SAFETY: as for `region`.
    unsafe {
        let launch = Launch::new(runtime, &arguments).map(Box::new);
        let result = invoke(
            real,
            launch
                .as_ref()
                .map_or(arguments, |it| it.in_place_of(arguments)),
        );
        launch.as_ref().inspect(|launch| launch.join());
        // While the thread is ending, the workers still need it.
        let mut launch = std::mem::ManuallyDrop::new(launch);
        let _ = STARTED.try_with(|started| started.borrow_mut().push(launch.take()));
        result
    }
}

pub unsafe fn end(real: usize, arguments: Arguments) -> usize {
    let launch = STARTED
        .try_with(|started| started.borrow_mut().pop())
        .ok()
        .flatten()
        .flatten();
    launch.as_ref().inspect(|_| openmp::arrive());
    // SAFETY: as for `region`.
    let result = unsafe { invoke(real, arguments) };
    launch.inspect(|_| openmp::finish());
    result
}
