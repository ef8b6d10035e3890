//! Stands in for the sampler where there is none.

use std::sync::Arc;
use std::time::Duration;

use caliper_data::error::{Error, error};
use caliper_data::profile::Data;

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

    pub fn data(&self, _: u32) -> Data {
        match *self {}
    }
}
