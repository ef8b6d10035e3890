//! The artificial viscosity that spreads the shock over a few elements. A monotonic limiter compares
//! each element's velocity gradients with its neighbours', and leaves smooth flow alone.

use caliper::rayon::InContext;
use caliper::region;
use fearless_simd::{f64x4, prelude::*};
use rayon::prelude::*;

use super::{BLOCK, Domain};
use crate::comm::Halo;
use crate::error::Breakdown;
use crate::grid::Grid;
use crate::hexahedron::{Hexahedra, cofactors};
use crate::mesh::GradientSlots;
use crate::simd::{Pack, Packs, gather, load, splat, vectorized};

const LINEAR_COEFFICIENT: f64 = 0.5;
const QUADRATIC_COEFFICIENT: f64 = 2.0 / 3.0;
const LIMITER_GAIN: f64 = 2.0;
const LARGEST_SLOPE: f64 = 1.0;
/// Keeps denominators from zero.
const TINY: f64 = 1e-36;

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
                    vectorized!(domain.isa, |simd| gradient_kernel(
                        simd,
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
                vectorized!(domain.isa, |simd| {
                    limiter_kernel(
                        simd,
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
fn gradient_kernel<S: Simd>(
    simd: S,
    domain: &Domain,
    first: usize,
    gradients: &mut [[Pack; 3]],
    widths: &mut [[Pack; 3]],
) {
    let (positions, velocities) = (&*domain.nodes.position, &*domain.nodes.velocity);
    let (initial, relative) = (&*domain.shape.initial_volume, &*domain.shape.new_volume);
    for (pack, (gradients, widths)) in (first..).zip(gradients.iter_mut().zip(widths)) {
        let corners = &domain.mesh.corners[pack];
        // Spans are four times the edges, so these are sixteen times the cross-sections.
        let sections = cofactors(Hexahedra::gather(simd, positions, corners).spans());
        let rates = Hexahedra::gather(simd, velocities, corners).spans();
        let volume = load(simd, initial[pack]) * load(simd, relative[pack]);
        let scale = splat(simd, 1.0 / 64.0) / (volume + TINY);
        for axis in 0..3 {
            let area = (sections[axis].dot(sections[axis]) * (1.0 / 256.0) + TINY).sqrt();
            widths[axis] = (volume / area).to_array();
            gradients[axis] = (sections[axis].dot(rates[axis]) * scale).to_array();
        }
    }
}

/// Returns the largest viscosity that the block's elements have now.
#[inline(always)]
fn limiter_kernel<S: Simd>(
    simd: S,
    domain: &Domain,
    first: usize,
    gradients: &[Pack],
    widths: &[[Pack; 3]],
    linear: &mut [Pack],
    quadratic: &mut [Pack],
) -> f64 {
    let (volume, expansion) = (&*domain.shape.new_volume, &*domain.shape.expansion_rate);
    let viscosity = &*domain.gas.viscosity;
    let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
    let mut largest = zero;
    for (pack, (linear, quadratic)) in (first..).zip(linear.iter_mut().zip(quadratic)) {
        let (mut jumps, mut squared_jumps) = (zero, zero);
        for (axis, [before, after]) in domain.mesh.adjacent[pack].iter().enumerate() {
            let own = load(simd, gradients[3 * pack + axis]);
            let before = gather(simd, gradients.as_flattened(), *before);
            let after = gather(simd, gradients.as_flattened(), *after);
            let smoothness = smoothness(before, own, after);
            let jump = (own * load(simd, widths[pack][axis])).min(0.0);
            jumps += jump * (one - smoothness);
            squared_jumps += jump * jump * (one - smoothness * smoothness);
        }
        let expanding = load(simd, expansion[pack]).simd_gt(0.0);
        let density = expanding.select(zero, one / load(simd, volume[pack]));
        *linear = (density * -LINEAR_COEFFICIENT * jumps).to_array();
        *quadratic = (density * QUADRATIC_COEFFICIENT * squared_jumps).to_array();
        largest = largest.max(load(simd, viscosity[pack]));
    }
    largest.reduce_max()
}

/// 1 where the gradient is like its neighbours', falling to 0 at a jump.
#[inline(always)]
fn smoothness<S: Simd>(before: f64x4<S>, own: f64x4<S>, after: f64x4<S>) -> f64x4<S> {
    let scale = (own + TINY).recip();
    let (before, after) = (before * scale, after * scale);
    let slope = ((before + after) * 0.5).min(before.min(after) * LIMITER_GAIN);
    slope.max(0.0).min(LARGEST_SLOPE)
}
