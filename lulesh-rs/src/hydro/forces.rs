//! The forces of the elements on their nodes: pressure, and the damping of hourglass modes after
//! Flanagan and Belytschko (1981).
//!
//! Each block of elements adds its forces into a window of its own on the nodes that it touches.
//! The windows are then summed in order, so threads share nothing and need no per-corner array.
//! Within a block, a tile of elements passes through three kernels, of which only the first reads
//! the positions, and only the last adds to the window.

use std::cell::RefCell;
use std::ops::Range;

use caliper::rayon::InContext;
use caliper::region;
use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::Domain;
use crate::error::Breakdown;
use crate::hexahedron::{Hexahedra, MODES, SPANS, SPANS_AND_WARPS, Staging};
use crate::mesh::Mesh;
use crate::simd::{LANES, Lanes, Matrix, Pack, Row, Rows, Vec3, vectorized};

const HOURGLASS_DAMPING: f64 = 0.03;

/// Packs whose geometry is held at once: 192 KiB, well within a core's own cache.
const TILE: usize = 64;
const SMALLEST_BLOCK: usize = 2 * TILE;
const NODES_PER_TASK: usize = 4096;

thread_local! {
    static GEOMETRY: RefCell<Vec<Geometry>> = RefCell::new(vec![Geometry::default(); TILE]);
}

/// What the kernels hand on about a pack of elements.
#[derive(Clone, Default)]
#[repr(align(64))]
struct Geometry {
    positions: [[Pack; 3]; MODES],
    pressure_forces: [[Pack; 3]; SPANS],
    volume_gradients: [[Pack; 3]; SPANS_AND_WARPS],
}

pub struct Forces {
    blocks: Vec<Block>,
}

struct Block {
    packs: Range<usize>,
    first_node: usize,
    window: Rows,
}

impl Forces {
    pub fn new(mesh: &Mesh, size: usize) -> Self {
        // A window reaches a layer of nodes past its block, so thinner blocks would waste memory.
        let length = (size * size).div_ceil(LANES).max(SMALLEST_BLOCK);
        let block = |start: usize| {
            let packs = start..mesh.packs().min(start + length);
            let nodes = mesh.corners[packs.clone()].as_flattened().as_flattened();
            let (first, last) = (nodes.iter().min(), nodes.iter().max());
            let [first_node, last_node] =
                [first, last].map(|node| node.map_or(0, |node| *node as usize));
            Block {
                packs,
                first_node,
                window: Rows::zeroed(last_node + 1 - first_node),
            }
        };
        Self {
            blocks: (0..mesh.packs()).step_by(length).map(block).collect(),
        }
    }

    /// Sets `totals` to the force of this rank's elements on each node.
    #[region(name = "CalcVolumeForceForElems")]
    pub fn compute(&mut self, domain: &Domain, totals: &mut [Row]) -> Result<(), Breakdown> {
        let blocks = self.blocks.par_iter_mut().with_max_len(1).in_context();
        let outcomes = blocks.map(|block| block.compute(domain));
        let outcome = outcomes.reduce(|| Ok(()), Result::and);
        let tasks = totals
            .par_chunks_mut(NODES_PER_TASK)
            .enumerate()
            .in_context();
        tasks.for_each(|(task, totals)| self.sum_windows(task * NODES_PER_TASK, totals));
        outcome
    }

    fn sum_windows(&self, first_node: usize, totals: &mut [Row]) {
        totals.fill([0.0; 4]);
        for block in &self.blocks {
            let start = first_node.max(block.first_node);
            let totals = totals.get_mut(start - first_node..).unwrap_or_default();
            let parts = block
                .window
                .get(start - block.first_node..)
                .unwrap_or_default();
            for (total, part) in totals
                .as_flattened_mut()
                .iter_mut()
                .zip(parts.as_flattened())
            {
                *total += part;
            }
        }
    }
}

impl Block {
    fn compute(&mut self, domain: &Domain) -> Result<(), Breakdown> {
        self.window.fill([0.0; 4]);
        let mut upright = true;
        GEOMETRY.with_borrow_mut(|geometry| {
            for first in self.packs.clone().step_by(TILE) {
                let tile = &mut geometry[..TILE.min(self.packs.end - first)];
                {
                    caliper::scope!("IntegrateStressForElems");
                    upright &= vectorized!(domain.isa, |unit| pressure_kernel(
                        unit, domain, first, tile
                    ));
                }
                caliper::scope!("CalcHourglassControlForElems");
                vectorized!(domain.isa, |unit| gradient_kernel(unit, tile));
                caliper::scope!("CalcFBHourglassForceForElems");
                vectorized!(domain.isa, |unit| self
                    .damping_kernel(unit, domain, first, tile));
            }
        });
        upright.then_some(()).ok_or(Breakdown::Volume)
    }

    /// A distorted element's hourglass modes also move under uniform strain, which must not be
    /// damped. So that part is taken from their rates, and its counterpart from the forces.
    #[inline(always)]
    fn damping_kernel<L: Lanes>(
        &mut self,
        unit: L,
        domain: &Domain,
        first: usize,
        tile: &[Geometry],
    ) {
        let (velocities, sound_speed) = (&*domain.nodes.velocity, &*domain.gas.sound_speed);
        let (initial, relative) = (&*domain.shape.initial_volume, &*domain.shape.volume);
        let (window, mut staging) = (&mut *self.window, Staging::default());
        for (pack, geometry) in (first..).zip(tile) {
            let corners = &domain.mesh.corners[pack];
            let (distortions, gradients) =
                (&geometry.positions[SPANS..], &geometry.volume_gradients);
            for lanes in unit.parts() {
                let mass = lanes.load(&initial[pack]);
                let inverse_length = lanes.inverse_cube_root(mass * lanes.load(&relative[pack]));
                let damping =
                    lanes.load(&sound_speed[pack]) * mass * -HOURGLASS_DAMPING * inverse_length;
                let scale = inverse_length * inverse_length * (inverse_length * (1.0 / 192.0));

                let motion = staging.gather::<L, MODES>(lanes, velocities, corners);
                let mut strain = Matrix::outer(Vec3::load(lanes, &gradients[0]), motion[0]);
                for mode in 1..SPANS_AND_WARPS {
                    strain.add_outer(Vec3::load(lanes, &gradients[mode]), motion[mode]);
                }
                let mut forces = [motion[0]; MODES];
                let mut scaled = [motion[0]; MODES - SPANS];
                for mode in 0..MODES - SPANS {
                    scaled[mode] = Vec3::load(lanes, &distortions[mode]) * scale;
                    forces[SPANS + mode] =
                        (motion[SPANS + mode] - strain.apply(scaled[mode])) * damping;
                }
                let mut stress = Matrix::outer(scaled[0], forces[SPANS]);
                for mode in 1..MODES - SPANS {
                    stress.add_outer(scaled[mode], forces[SPANS + mode]);
                }
                staging.put(lanes, SPANS_AND_WARPS, forces[SPANS_AND_WARPS]);
                for mode in 0..SPANS_AND_WARPS {
                    let force = match geometry.pressure_forces.get(mode) {
                        Some(force) => Vec3::load(lanes, force),
                        None => forces[mode],
                    };
                    staging.put(
                        lanes,
                        mode,
                        force - stress.apply(Vec3::load(lanes, &gradients[mode])),
                    );
                }
                staging.scatter(lanes, window, self.first_node, corners);
            }
        }
    }
}

/// Returns whether every element's Jacobian is positive.
#[inline(always)]
fn pressure_kernel<L: Lanes>(
    unit: L,
    domain: &Domain,
    first: usize,
    tile: &mut [Geometry],
) -> bool {
    let positions = &*domain.nodes.position;
    let (pressure, viscosity) = (&*domain.gas.pressure, &*domain.gas.viscosity);
    let (mut upright, mut staging) = (true, Staging::default());
    for (pack, geometry) in (first..).zip(tile) {
        for lanes in unit.parts() {
            let modes = staging.gather::<L, MODES>(lanes, positions, &domain.mesh.corners[pack]);
            for (mode, stored) in modes.iter().zip(&mut geometry.positions) {
                mode.store(lanes, stored);
            }
            let [spans_and_warps @ .., _] = modes;
            upright &= modes[0]
                .dot(modes[1].cross(modes[2]))
                .simd_gt(0.0)
                .all_true();
            let pressure = lanes.load(&pressure[pack]) + lanes.load(&viscosity[pack]);
            let forces = Hexahedra(spans_and_warps).pressure_forces(pressure);
            for (force, stored) in forces.iter().zip(&mut geometry.pressure_forces) {
                force.store(lanes, stored);
            }
        }
    }
    upright
}

#[inline(always)]
fn gradient_kernel<L: Lanes>(unit: L, tile: &mut [Geometry]) {
    for geometry in tile {
        for lanes in unit.parts() {
            let mut modes = [Vec3::new([lanes.splat(0.0); 3]); SPANS_AND_WARPS];
            for (mode, stored) in modes.iter_mut().zip(&geometry.positions) {
                *mode = Vec3::load(lanes, stored);
            }
            let gradients = Hexahedra(modes).volume_gradients(lanes);
            for (gradient, stored) in gradients.iter().zip(&mut geometry.volume_gradients) {
                gradient.store(lanes, stored);
            }
        }
    }
}
