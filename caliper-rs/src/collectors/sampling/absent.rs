//! Stands in for the sampler where there is none.

use std::sync::Arc;
use std::time::Duration;

use caliper_data::error::{Error, error};
use caliper_data::profile::{Data, Header};
use caliper_data::samples::figures::Figures;

use crate::config::Plan;

pub enum Sampler {}

pub fn exclude_this_thread() {}

impl Sampler {
    pub fn start(_: &Plan) -> Result<Arc<Self>, Error> {
        Err(error(if cfg!(feature = "sampling") {
            "sampling works on x86-64 Linux only; use runtime-report or hatchet-region-profile here"
        } else {
            "this program was built without sampling; add features = [\"sampling\"] to caliper-rs \
             in its Cargo.toml"
        }))
    }

    pub fn tick(&self) -> Duration {
        match *self {}
    }

    pub fn stop(&self) {}

    pub fn has_raw_file(&self) -> bool {
        match *self {}
    }

    pub fn write_raw_file(&self, _: Header, _: Figures) -> Result<(), Error> {
        match *self {}
    }

    pub fn data(&self, _: u32, _: impl Fn() -> Figures) -> Data {
        match *self {}
    }
}
