//! Newton's law on the nodes.

use caliper::rayon::InContext;
use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::Domain;
use crate::comm::Halo;
use crate::simd::{Lanes, Row, vectorized};

const VELOCITY_CUTOFF: f64 = 1e-7;
const NODES_PER_TASK: usize = 4096;

pub fn advance(domain: &mut Domain, forces: &[Row], step: f64, halo: &mut Halo) {
    let (isa, nodes) = (domain.isa, &mut domain.nodes);
    halo.share_motion(
        &mut nodes.position,
        &mut nodes.velocity,
        |positions, velocities| {
            let blocks = (
                positions.par_chunks_mut(NODES_PER_TASK),
                velocities.par_chunks_mut(NODES_PER_TASK),
                forces.par_chunks(NODES_PER_TASK),
                nodes.inertia.par_chunks(NODES_PER_TASK),
            );
            blocks.into_par_iter().in_context().for_each(
                |(positions, velocities, forces, inertia)| {
                    vectorized!(isa, |unit| {
                        for node in 0..positions.len() {
                            let acceleration =
                                unit.load_row(&forces[node]) / unit.load_row(&inertia[node]);
                            let velocity = unit.load_row(&velocities[node]) + acceleration * step;
                            let velocity = unit.flush(velocity, VELOCITY_CUTOFF);
                            velocities[node] = velocity.to_array();
                            positions[node] =
                                (unit.load_row(&positions[node]) + velocity * step).to_array();
                        }
                    });
                },
            );
        },
    );
}
