//! The annotations in a build without the feature `record`. They do nothing, and need no other crate.
//!
//! Their types allow exactly what the real ones do, so that a library builds either way.

use std::marker::PhantomData;

use crate::number::Number;

/// An open region. It does nothing without the feature `record`.
#[must_use = "the region ends when the guard is dropped; bind it to a name, or use `scope!`"]
#[derive(Debug)]
pub struct Region {
    stays_on_its_thread: PhantomData<*const ()>,
}

/// An open iteration. It does nothing without the feature `record`.
#[must_use = "the iteration ends when the guard is dropped; bind it to a name"]
pub struct Iteration<'name> {
    stays_on_its_thread: PhantomData<(&'name str, *const ())>,
}

/// A place in the call tree. It does nothing without the feature `record`.
#[derive(Clone, Copy, Debug)]
pub struct Context(());

impl Drop for Region {
    #[inline(always)]
    fn drop(&mut self) {}
}

impl Drop for Iteration<'_> {
    #[inline(always)]
    fn drop(&mut self) {}
}

/// Opens a region whose name is made at run time.
#[inline(always)]
pub fn enter(name: &str) -> Region {
    let _ = name;
    Region {
        stays_on_its_thread: PhantomData,
    }
}

/// Marks iteration `index` of the loop `name`.
#[inline(always)]
pub fn iteration(name: &str, index: u64) -> Iteration<'_> {
    let _ = (name, index);
    Iteration {
        stays_on_its_thread: PhantomData,
    }
}

/// Adds `amount` to the metric `name` of the current region.
#[inline(always)]
pub fn count(name: &str, amount: impl Number) {
    let _ = (name, amount);
}

/// Describes the run.
#[cfg(feature = "off")]
#[inline(always)]
pub fn metadata<V>(_: &str, _: V) {}

impl Context {
    /// The calling thread's current path.
    #[inline(always)]
    pub fn current() -> Self {
        Self(())
    }

    /// Runs `work` under this path.
    #[inline(always)]
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        work()
    }

    /// Runs each poll of `future` under this path.
    #[inline(always)]
    pub fn wrap<F: Future>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        future
    }
}

#[doc(hidden)]
pub mod __private {
    use super::{Region, enter};

    pub struct Site;
    pub struct Visit;
    pub struct Caller;
    pub struct Items<I>(pub I);

    impl Site {
        pub const fn new(_: &'static str, _: &'static str, _: u32) -> Self {
            Self
        }

        pub const fn of_function(self, _: fn() -> &'static str) -> Self {
            self
        }

        #[inline(always)]
        pub fn enter(&'static self) -> Region {
            enter("")
        }
    }

    impl Visit {
        #[inline(always)]
        pub fn new(_: &'static Site) -> Self {
            Self
        }

        #[inline(always)]
        pub fn of_main(_: &'static Site) -> Self {
            Self
        }

        #[inline(always)]
        pub fn time_polls<F: Future>(self, future: F) -> F {
            future
        }

        #[inline(always)]
        pub fn enter_slice(&mut self) -> Region {
            enter("")
        }

        #[inline(always)]
        pub fn leave_slice(&mut self, _: Region) {}
    }

    impl Caller {
        #[inline(always)]
        pub fn here() -> Self {
            Self
        }

        #[inline(always)]
        pub fn enter(self) -> Region {
            enter("")
        }
    }

    pub trait NotParallel<I> {
        fn caliper_in_context(self) -> I;
    }

    impl<I> NotParallel<I> for Items<I> {
        #[inline(always)]
        fn caliper_in_context(self) -> I {
            self.0
        }
    }

    #[inline(always)]
    pub fn wait() {}

    #[inline(always)]
    pub fn waited<R>((): (), result: R) -> R {
        result
    }

    pub struct Main {
        pub site: &'static Site,
    }

    /// Without `off`, a program that silently recorded nothing would be a trap.
    #[inline(always)]
    pub fn start_main(_: &str, site: &'static Site, _: impl NeedsRecorder) -> Main {
        Main { site }
    }

    #[diagnostic::on_unimplemented(
        message = "#[caliper::main] needs the feature `record` of caliper-rs, or else `off`"
    )]
    pub trait NeedsRecorder {}

    #[cfg(feature = "off")]
    impl NeedsRecorder for &str {}
}
