//! Stands in for the sampler where there is none.

use std::sync::Arc;
use std::time::Duration;

use caliper_data::error::{Error, error};
use caliper_data::profile::{Data, Header};
use caliper_data::python::Line;
use caliper_data::samples::figures::Figures;

use crate::config::Plan;

pub enum Sampler {}

pub fn excluding<T>(spawn: impl FnOnce() -> T) -> T {
    spawn()
}

pub fn is_interpreters(_: u64) -> bool {
    false
}

pub fn python_lines_from(_: usize) -> Vec<Line> {
    Vec::new()
}

#[derive(Default)]
pub struct PythonCallers {}

impl PythonCallers {
    pub fn add_to(&mut self, _: &[u64], _: &[u64], _: bool) -> Option<Vec<u64>> {
        None
    }

    /// # Safety
    /// This one asks nothing of its caller.
    #[allow(unsafe_code)]
    pub unsafe fn fingerprint(&mut self) -> u64 {
        0
    }
}

impl Sampler {
    pub fn start(_: &Plan) -> Result<Arc<Self>, Error> {
        Err(error(if cfg!(feature = "sampling") {
            "sampling works on x86-64 and aarch64 Linux only; use runtime-report or hatchet-region-profile here"
        } else {
            "this program was built without sampling; add features = [\"sampling\"] to caliper-rs \
             in its Cargo.toml"
        }))
    }

    pub fn tick(&self) -> Duration {
        match *self {}
    }

    pub fn stop(&self) {}

    pub fn beside_raw_files(&self) -> Option<&std::path::Path> {
        match *self {}
    }

    pub fn write_raw_file(&self, _: Header, _: Figures) -> Result<(), Error> {
        match *self {}
    }

    pub fn data(&self, _: u32, _: impl Fn() -> Figures) -> Data {
        match *self {}
    }
}
