//! The forces of the elements on their nodes: pressure, and the damping of hourglass modes after
//! Flanagan and Belytschko (1981).
//!
//! Each block of elements adds its forces into a window of its own on the nodes that it touches.
//! The windows are then summed in order, so threads share nothing and need no per-corner array.

use std::cell::RefCell;
use std::ops::Range;

use caliper::rayon::InContext;
use caliper::region;
use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::Domain;
use crate::error::Breakdown;
use crate::hexahedron::{HOURGLASS_MODES, Hexahedra};
use crate::mesh::Mesh;
use crate::simd::{Indices, LANES, Pack, Packs, Vec3, inverse_cube_root, load, splat, vectorized};

const HOURGLASS_DAMPING: f64 = 0.03;

/// Packs whose hourglass geometry is held at once: 144 KiB, well within a core's own cache.
const TILE: usize = 128;
const SMALLEST_BLOCK: usize = 2 * TILE;
const NODES_PER_TASK: usize = 4096;

thread_local! {
    static GEOMETRY: RefCell<Vec<HourglassGeometry>> = RefCell::new(vec![HourglassGeometry::default(); TILE]);
}

/// What makes the hourglass modes of a distorted element blind to uniform strain.
#[derive(Clone, Default)]
#[repr(align(64))]
struct HourglassGeometry {
    volume_gradients: [[Pack; 3]; 8],
    /// The corner positions' projections on the modes, over twelve times the volume.
    amplitudes: [[Pack; 3]; 4],
}

pub struct Forces {
    blocks: Vec<Block>,
}

struct Block {
    packs: Range<usize>,
    first_node: usize,
    window: Packs,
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
                window: Packs::zeroed(last_node + 1 - first_node),
            }
        };
        Self {
            blocks: (0..mesh.packs()).step_by(length).map(block).collect(),
        }
    }

    /// Sets `totals` to the force of this rank's elements on each node.
    #[region(name = "CalcVolumeForceForElems")]
    pub fn compute(&mut self, domain: &Domain, totals: &mut [Pack]) -> Result<(), Breakdown> {
        let blocks = self.blocks.par_iter_mut().with_max_len(1).in_context();
        let outcomes = blocks.map(|block| {
            block.window.fill([0.0; LANES]);
            let outcome = block.add_pressure(domain);
            block.add_hourglass_damping(domain);
            outcome
        });
        let outcome = outcomes.reduce(|| Ok(()), Result::and);
        let tasks = totals
            .par_chunks_mut(NODES_PER_TASK)
            .enumerate()
            .in_context();
        tasks.for_each(|(task, totals)| self.sum_windows(task * NODES_PER_TASK, totals));
        outcome
    }

    fn sum_windows(&self, first_node: usize, totals: &mut [Pack]) {
        totals.fill([0.0; LANES]);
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
    #[region(name = "IntegrateStressForElems")]
    fn add_pressure(&mut self, domain: &Domain) -> Result<(), Breakdown> {
        let upright = vectorized!(domain.isa, |simd| {
            let mut window = Window {
                first_node: self.first_node,
                forces: &mut self.window,
            };
            pressure_kernel(simd, domain, self.packs.clone(), &mut window)
        });
        upright.then_some(()).ok_or(Breakdown::Volume)
    }

    #[region(name = "CalcHourglassControlForElems")]
    fn add_hourglass_damping(&mut self, domain: &Domain) {
        let mut window = Window {
            first_node: self.first_node,
            forces: &mut self.window,
        };
        GEOMETRY.with_borrow_mut(|geometry| {
            for first in self.packs.clone().step_by(TILE) {
                let tile = &mut geometry[..TILE.min(self.packs.end - first)];
                vectorized!(domain.isa, |simd| geometry_kernel(
                    simd, domain, first, tile
                ));
                caliper::scope!("CalcFBHourglassForceForElems");
                vectorized!(domain.isa, |simd| damping_kernel(
                    simd,
                    domain,
                    first,
                    tile,
                    &mut window
                ));
            }
        });
    }
}

struct Window<'a> {
    first_node: usize,
    forces: &'a mut [Pack],
}

impl Window<'_> {
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, nodes: &Indices, force: Vec3<S>) {
        let rows = force.rows();
        for lane in 0..LANES {
            let total = &mut self.forces[nodes[lane] as usize - self.first_node];
            *total = (load(simd, *total) + rows[lane]).to_array();
        }
    }
}

/// Returns whether every element's Jacobian is positive.
#[inline(always)]
fn pressure_kernel<S: Simd>(
    simd: S,
    domain: &Domain,
    packs: Range<usize>,
    window: &mut Window,
) -> bool {
    let positions = &*domain.nodes.position;
    let (pressure, viscosity) = (&*domain.gas.pressure, &*domain.gas.viscosity);
    let mut upright = true;
    for pack in packs {
        let corners = &domain.mesh.corners[pack];
        let elements = Hexahedra::gather(simd, positions, corners);
        let [xi, eta, zeta] = elements.spans();
        upright &= xi.dot(eta.cross(zeta)).simd_gt(0.0).all_true();
        let forces =
            elements.pressure_forces(load(simd, pressure[pack]) + load(simd, viscosity[pack]));
        for (nodes, force) in corners.iter().zip(&forces) {
            window.add(simd, nodes, *force);
        }
    }
    upright
}

#[inline(always)]
fn geometry_kernel<S: Simd>(
    simd: S,
    domain: &Domain,
    first: usize,
    tile: &mut [HourglassGeometry],
) {
    let positions = &*domain.nodes.position;
    let (initial, relative) = (&*domain.shape.initial_volume, &*domain.shape.volume);
    for (pack, geometry) in (first..).zip(tile) {
        let elements = Hexahedra::gather(simd, positions, &domain.mesh.corners[pack]);
        let scale =
            splat(simd, 1.0 / 12.0) / (load(simd, initial[pack]) * load(simd, relative[pack]));
        for (stored, amplitude) in geometry
            .amplitudes
            .iter_mut()
            .zip(&elements.hourglass_amplitudes())
        {
            *stored = (*amplitude * scale).to_packs();
        }
        for (stored, gradient) in geometry
            .volume_gradients
            .iter_mut()
            .zip(&elements.volume_gradients())
        {
            *stored = gradient.to_packs();
        }
    }
}

#[inline(always)]
fn damping_kernel<S: Simd>(
    simd: S,
    domain: &Domain,
    first: usize,
    tile: &[HourglassGeometry],
    window: &mut Window,
) {
    let (velocities, sound_speed) = (&*domain.nodes.velocity, &*domain.gas.sound_speed);
    let (initial, relative) = (&*domain.shape.initial_volume, &*domain.shape.volume);
    for (pack, geometry) in (first..).zip(tile) {
        let corners = &domain.mesh.corners[pack];
        let mass = load(simd, initial[pack]);
        let inverse_length = inverse_cube_root(mass * load(simd, relative[pack]));
        let damping = load(simd, sound_speed[pack]) * mass * -HOURGLASS_DAMPING * inverse_length;

        let mut weights = [[splat(simd, 0.0); 4]; 8];
        let mut rates = [Vec3::zero(simd); 4];
        for corner in 0..8 {
            let gradient = Vec3::load(simd, &geometry.volume_gradients[corner]);
            let velocity = Vec3::gather(simd, velocities, corners[corner]);
            for mode in 0..4 {
                let strain = gradient.dot(Vec3::load(simd, &geometry.amplitudes[mode]));
                let weight = splat(simd, HOURGLASS_MODES[mode][corner]) - strain;
                weights[corner][mode] = weight;
                rates[mode] = rates[mode] + velocity * weight;
            }
        }
        for (nodes, [a, b, c, d]) in corners.iter().zip(&weights) {
            let force = (rates[0] * *a + rates[1] * *b) + (rates[2] * *c + rates[3] * *d);
            window.add(simd, nodes, force * damping);
        }
    }
}
