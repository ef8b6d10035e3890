//! Simulated time, and the limits on its step.

use std::ops::Range;

use caliper::rayon::InContext;
use caliper::region;
use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::{BLOCK, Domain};
use crate::simd::{Lanes, vectorized};

const END_TIME: f64 = 1e-2;
/// The step stays as it is unless it can grow by the first factor, and grows at most by the second.
const GROWTH: (f64, f64) = (1.1, 1.2);
/// The limit of an element that is at rest.
const NO_LIMIT: f64 = 1e20;
/// How strongly the viscosity of a compressed element shortens its step.
const VISCOUS_STIFFNESS: f64 = 256.0;
/// The greatest relative change of volume in one step.
const VOLUME_CHANGE: f64 = 0.1;
/// These loops do little for each element.
const PACKS_PER_TASK: usize = 4 * BLOCK;

pub struct Clock {
    pub cycle: u64,
    pub time: f64,
    pub step: f64,
    fixed_step: Option<f64>,
}

impl Clock {
    pub fn new(first_step: f64, fixed_step: Option<f64>) -> Self {
        Self {
            cycle: 0,
            time: 0.0,
            step: first_step,
            fixed_step,
        }
    }

    pub fn has_ended(&self) -> bool {
        self.time >= END_TIME
    }

    /// Begins the next cycle, with a step no longer than `stable_step` unless the step is fixed.
    pub fn tick(&mut self, stable_step: f64) {
        let step = self.fixed_step.unwrap_or(match stable_step / self.step {
            growth if growth > GROWTH.1 => self.step * GROWTH.1,
            growth if (1.0..GROWTH.0).contains(&growth) => self.step,
            _ => stable_step,
        });
        let left = END_TIME - self.time;
        // Two middling steps are better than a full one and a sliver.
        let sliver = left > step && left < 4.0 * step / 3.0;
        self.step = if sliver {
            2.0 * step / 3.0
        } else {
            step.min(left)
        };
        self.time += self.step;
        self.cycle += 1;
    }
}

/// The longest step that this rank's elements allow.
#[region(name = "CalcTimeConstraintsForElems")]
pub fn stable_step(domain: &Domain) -> f64 {
    let tasks = (0..domain.mesh.packs())
        .into_par_iter()
        .step_by(PACKS_PER_TASK)
        .in_context();
    let limits = tasks.map(|first| {
        let packs = first..domain.mesh.packs().min(first + PACKS_PER_TASK);
        (
            courant_limit(domain, packs.clone()),
            volume_limit(domain, packs),
        )
    });
    let (courant, volume) =
        limits.reduce(|| (NO_LIMIT, NO_LIMIT), |a, b| (a.0.min(b.0), a.1.min(b.1)));
    // The original weighs the second limit against half of the first, before scaling the second.
    let half_courant = if courant < NO_LIMIT {
        courant / 2.0
    } else {
        NO_LIMIT
    };
    if volume < half_courant {
        volume * 2.0 / 3.0
    } else {
        half_courant
    }
}

/// The least time in which a signal crosses an element.
#[region(name = "CalcCourantConstraintForElems")]
fn courant_limit(domain: &Domain, packs: Range<usize>) -> f64 {
    let (thickness, rates) = (&*domain.shape.thickness, &*domain.shape.expansion_rate);
    let sound_speed = &*domain.gas.sound_speed;
    vectorized!(domain.isa, |unit| {
        let mut least = unit.splat(NO_LIMIT);
        for pack in packs.clone() {
            for lanes in unit.parts() {
                let (thickness, rate) = (lanes.load(&thickness[pack]), lanes.load(&rates[pack]));
                let (sound, closing) = (lanes.load(&sound_speed[pack]), thickness * rate.min(0.0));
                let crossing =
                    thickness / (sound * sound + closing * closing * VISCOUS_STIFFNESS).sqrt();
                least = (rate.simd_ne(0.0) & crossing.simd_lt(least)).select(crossing, least);
            }
        }
        least.reduce_min()
    })
}

/// The least time in which an element's volume changes by the allowed share.
#[region(name = "CalcHydroConstraintForElems")]
fn volume_limit(domain: &Domain, packs: Range<usize>) -> f64 {
    let fastest = vectorized!(domain.isa, |unit| {
        let mut fastest = unit.splat(0.0);
        for rate in &domain.shape.expansion_rate[packs.clone()] {
            for lanes in unit.parts() {
                fastest = fastest.max(lanes.load(rate).abs());
            }
        }
        fastest.reduce_max()
    });
    if fastest > 0.0 {
        VOLUME_CHANGE / (fastest + 1e-20)
    } else {
        NO_LIMIT
    }
}
