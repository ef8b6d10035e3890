//! The annotations in a build without the feature `record`. They do nothing, and need no other crate.
//!
//! Their types allow exactly what the real ones do, so that a library builds either way.

use std::marker::PhantomData;

use crate::operands::number::Number;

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
pub mod __private;
