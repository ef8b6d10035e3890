//! The elements' new volumes and rates of expansion, once the nodes have moved.

use caliper::rayon::InContext;
use caliper::region;
use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::{BLOCK, Domain};
use crate::error::Breakdown;
use crate::hexahedron::{Hexahedra, SPANS, Staging, cofactors};
use crate::simd::{Lanes, Vec3, vectorized};

/// A relative volume this close to 1 is taken as 1, so that rounding raises no waves.
const VOLUME_CUTOFF: f64 = 1e-10;

#[region(name = "CalcLagrangeElements")]
pub fn deform(domain: &mut Domain, step: f64) -> Result<(), Breakdown> {
    let Domain {
        isa,
        mesh,
        nodes,
        shape,
        ..
    } = domain;
    let (positions, velocities) = (&*nodes.position, &*nodes.velocity);
    let (initial, old) = (&*shape.initial_volume, &*shape.volume);
    let blocks = (
        shape.new_volume.par_chunks_mut(BLOCK),
        shape.volume_change.par_chunks_mut(BLOCK),
        shape.thickness.par_chunks_mut(BLOCK),
        shape.expansion_rate.par_chunks_mut(BLOCK),
    );
    let blocks = blocks.into_par_iter().enumerate().in_context();
    let outcomes = blocks.map(|(block, (new, change, thickness, rate))| {
        caliper::scope!("CalcKinematicsForElems");
        let mut positive = true;
        let mut staging = Staging::default();
        vectorized!(*isa, |unit| {
            for (index, pack) in (0..new.len()).zip(block * BLOCK..) {
                for lanes in unit.parts() {
                    let corners = &mesh.corners[pack];
                    let elements = Hexahedra(staging.gather(lanes, positions, corners));
                    let volume = elements.volume();
                    positive &= volume.simd_gt(0.0).all_true();
                    let relative = volume / lanes.load(&initial[pack]);
                    lanes.store(&mut new[index], relative);
                    lanes.store(&mut change[index], relative - lanes.load(&old[pack]));
                    lanes.store(&mut thickness[index], volume / elements.largest_face_area());
                    let rates = staging.gather(lanes, velocities, corners);
                    let earlier = lanes.splat(0.5 * step);
                    lanes.store(
                        &mut rate[index],
                        divergence(elements.spans(), rates, earlier),
                    );
                }
            }
        });
        positive.then_some(()).ok_or(Breakdown::Volume)
    });
    outcomes.reduce(|| Ok(()), Result::and)
}

/// The divergence of the motion that changes the spans at `rates`, as they were `earlier` ago.
#[inline(always)]
fn divergence<L: Lanes>(
    now: [Vec3<L>; SPANS],
    rates: [Vec3<L>; SPANS],
    earlier: L::Vector,
) -> L::Vector {
    let spans = [
        now[0] - rates[0] * earlier,
        now[1] - rates[1] * earlier,
        now[2] - rates[2] * earlier,
    ];
    let [xi, eta, zeta] = cofactors(spans);
    (xi.dot(rates[0]) + eta.dot(rates[1]) + zeta.dot(rates[2])) / eta.dot(spans[1])
}

#[region(name = "UpdateVolumesForElems")]
pub fn accept_volumes(domain: &mut Domain) {
    let shape = &mut domain.shape;
    let blocks = shape
        .volume
        .par_chunks_mut(16 * BLOCK)
        .zip(shape.new_volume.par_chunks(16 * BLOCK));
    blocks.in_context().for_each(|(volumes, new)| {
        for (volume, new) in volumes
            .as_flattened_mut()
            .iter_mut()
            .zip(new.as_flattened())
        {
            *volume = if (new - 1.0).abs() < VOLUME_CUTOFF {
                1.0
            } else {
                *new
            };
        }
    });
}
