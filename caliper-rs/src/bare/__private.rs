//! What the macros expand to in such a build.

use super::{Region, enter};
pub use crate::operands::items::{Items, NotParallel};

pub struct Site;
pub struct Visit;
pub struct Caller;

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
