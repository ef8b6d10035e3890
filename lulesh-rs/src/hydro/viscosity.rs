//! The artificial viscosity that spreads the shock over a few elements. A monotonic limiter compares
//! each element's velocity gradients with its neighbours', and leaves smooth flow alone.

use caliper::rayon::InContext;
use caliper::region;
use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::{BLOCK, Domain};
use crate::comm::Halo;
use crate::error::Breakdown;
use crate::grid::Grid;
use crate::hexahedron::{SPANS, Staging, cofactors};
use crate::mesh::GradientSlots;
use crate::simd::{LANES, Lanes, Pack, Packs, prefetch, vectorized};

const LINEAR_COEFFICIENT: f64 = 0.5;
const QUADRATIC_COEFFICIENT: f64 = 2.0 / 3.0;
const LIMITER_GAIN: f64 = 2.0;
const LARGEST_SLOPE: f64 = 1.0;
/// Keeps denominators from zero.
const TINY: f64 = 1e-36;
const PACKS_AHEAD: usize = 8;

pub struct Viscosity {
    /// The term that the equation of state multiplies by the speed of sound.
    pub linear: Packs,
    pub quadratic: Packs,
    /// Along the elements' three axes, laid out by [`GradientSlots`].
    gradients: Packs,
    /// The elements' widths along their axes: three packs for each pack of elements.
    widths: Packs,
    limit: f64,
}

impl Viscosity {
    pub fn new(grid: Grid, packs: usize, limit: f64) -> Self {
        Self {
            linear: Packs::zeroed(packs),
            quadratic: Packs::zeroed(packs),
            gradients: Packs::zeroed(GradientSlots(grid).packs()),
            widths: Packs::zeroed(3 * packs),
            limit,
        }
    }

    #[region(name = "CalcQForElems")]
    pub fn update(&mut self, domain: &Domain, halo: &mut Halo) -> Result<(), Breakdown> {
        halo.share_gradients(&mut self.gradients, |gradients| {
            let blocks = gradients
                .par_chunks_mut(3 * BLOCK)
                .zip(self.widths.par_chunks_mut(3 * BLOCK));
            blocks
                .enumerate()
                .in_context()
                .for_each(|(block, (gradients, widths))| {
                    caliper::scope!("CalcMonotonicQGradientsForElems");
                    let (gradients, widths) =
                        (gradients.as_chunks_mut().0, widths.as_chunks_mut().0);
                    vectorized!(domain.isa, |unit| gradient_kernel(
                        unit,
                        domain,
                        block * BLOCK,
                        gradients,
                        widths
                    ));
                });
        });

        let (gradients, widths) = (&*self.gradients, self.widths.as_chunks().0);
        let blocks = self
            .linear
            .par_chunks_mut(BLOCK)
            .zip(self.quadratic.par_chunks_mut(BLOCK));
        let largest = blocks
            .enumerate()
            .in_context()
            .map(|(block, (linear, quadratic))| {
                caliper::scope!("CalcMonotonicQRegionForElems");
                vectorized!(domain.isa, |unit| {
                    limiter_kernel(
                        unit,
                        domain,
                        block * BLOCK,
                        gradients,
                        widths,
                        linear,
                        quadratic,
                    )
                })
            });
        match largest.reduce(|| 0.0, f64::max) {
            value if value > self.limit => Err(Breakdown::Viscosity {
                value,
                limit: self.limit,
            }),
            _ => Ok(()),
        }
    }
}

#[inline(always)]
fn gradient_kernel<L: Lanes>(
    unit: L,
    domain: &Domain,
    first: usize,
    gradients: &mut [[Pack; 3]],
    widths: &mut [[Pack; 3]],
) {
    let (positions, velocities) = (&*domain.nodes.position, &*domain.nodes.velocity);
    let (initial, relative) = (&*domain.shape.initial_volume, &*domain.shape.new_volume);
    let mut staging = Staging::default();
    for (pack, (gradients, widths)) in (first..).zip(gradients.iter_mut().zip(widths)) {
        let corners = &domain.mesh.corners[pack];
        for lanes in unit.parts() {
            // Spans are four times the edges, so these are sixteen times the cross-sections.
            let sections = cofactors(staging.gather(lanes, positions, corners));
            let rates = staging.gather::<L, SPANS>(lanes, velocities, corners);
            let volume = lanes.load(&initial[pack]) * lanes.load(&relative[pack]);
            let scale = lanes.splat(1.0 / 64.0) / (volume + TINY);
            for axis in 0..3 {
                let area = (sections[axis].dot(sections[axis]) * (1.0 / 256.0) + TINY).sqrt();
                lanes.store(&mut widths[axis], volume / area);
                lanes.store(
                    &mut gradients[axis],
                    sections[axis].dot(rates[axis]) * scale,
                );
            }
        }
    }
}

/// Returns the largest viscosity that the block's elements have now.
#[inline(always)]
fn limiter_kernel<L: Lanes>(
    unit: L,
    domain: &Domain,
    first: usize,
    gradients: &[Pack],
    widths: &[[Pack; 3]],
    linear: &mut [Pack],
    quadratic: &mut [Pack],
) -> f64 {
    let (volume, expansion) = (&*domain.shape.new_volume, &*domain.shape.expansion_rate);
    let viscosity = &*domain.gas.viscosity;
    let (zero, one) = (unit.splat(0.0), unit.splat(1.0));
    let mut largest = zero;
    for (pack, (linear, quadratic)) in (first..).zip(linear.iter_mut().zip(quadratic)) {
        let [.., [_, furthest]] = &domain.mesh.adjacent[pack];
        for axis in 0..3 {
            prefetch(
                gradients,
                furthest[0] as usize / LANES + 3 * PACKS_AHEAD + axis,
            );
        }
        for lanes in unit.parts() {
            let (mut jumps, mut squared_jumps) = (zero, zero);
            for (axis, [before, after]) in domain.mesh.adjacent[pack].iter().enumerate() {
                let own = lanes.load(&gradients[3 * pack + axis]);
                let before = lanes.gather(gradients, before);
                let after = lanes.gather(gradients, after);
                let smoothness = smoothness::<L>(before, own, after);
                let jump = (own * lanes.load(&widths[pack][axis])).min(0.0);
                jumps += jump * (one - smoothness);
                squared_jumps += jump * jump * (one - smoothness * smoothness);
            }
            let expanding = lanes.load(&expansion[pack]).simd_gt(0.0);
            let density = expanding.select(zero, one / lanes.load(&volume[pack]));
            lanes.store(linear, density * -LINEAR_COEFFICIENT * jumps);
            lanes.store(quadratic, density * QUADRATIC_COEFFICIENT * squared_jumps);
            largest = largest.max(lanes.load(&viscosity[pack]));
        }
    }
    largest.reduce_max()
}

/// 1 where the gradient is like its neighbours', falling to 0 at a jump.
#[inline(always)]
fn smoothness<L: Lanes>(before: L::Vector, own: L::Vector, after: L::Vector) -> L::Vector {
    let scale = (own + TINY).recip();
    let (before, after) = (before * scale, after * scale);
    let slope = ((before + after) * 0.5).min(before.min(after) * LIMITER_GAIN);
    slope.max(0.0).min(LARGEST_SLOPE)
}
