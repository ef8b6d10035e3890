//! The fields on nodes and elements, and their values at time zero.

use fearless_simd::Fallback;

use crate::comm::Halo;
use crate::grid::{self, Grid};
use crate::hexahedron::{Hexahedra, Staging};
use crate::mesh::{self, Mesh};
use crate::simd::{Lanes, Narrow, Packs, Rows};

/// The blast's energy on a mesh of 45^3 elements. It is scaled to be the same total on any other.
const BLAST_ENERGY: f64 = 3.948746e7;
const BLAST_EDGE: f64 = 45.0;

/// One row a node, so that an element fetches all three components with one load.
pub struct Nodes {
    pub position: Rows,
    pub velocity: Rows,
    /// The mass that resists motion along each axis: infinite across a plane of symmetry.
    pub inertia: Rows,
}

/// The gas in each element.
pub struct Gas {
    pub energy: Packs,
    pub pressure: Packs,
    /// The artificial viscosity, which acts as a further pressure.
    pub viscosity: Packs,
    pub sound_speed: Packs,
}

/// The size of each element. Volumes are relative to the initial one.
pub struct Shape {
    /// Equal to the mass, as the initial density is 1.
    pub initial_volume: Packs,
    pub volume: Packs,
    pub new_volume: Packs,
    pub volume_change: Packs,
    /// The divergence of the velocity.
    pub expansion_rate: Packs,
    /// The distance that sound must not cross within a time step.
    pub thickness: Packs,
}

impl Nodes {
    pub fn at_rest(grid: Grid) -> Self {
        Self {
            position: mesh::initial_positions(grid),
            velocity: Rows::zeroed(grid.nodes()),
            inertia: Rows::zeroed(grid.nodes()),
        }
    }

    /// Gives each node an eighth of the mass of every element around it, on whichever rank.
    pub fn weigh(&mut self, grid: Grid, mesh: &Mesh, masses: &[f64], halo: &mut Halo) {
        halo.sum_nodes(&mut self.inertia, |inertia| {
            for (element, mass) in masses[..grid.elements()].iter().enumerate() {
                for node in mesh.nodes_of(element) {
                    let inertia = &mut inertia[node as usize];
                    *inertia = inertia.map(|sum| sum + mass / 8.0);
                }
            }
        });
        for axis in (0..3).filter(|axis| grid.place()[*axis] == 0) {
            for node in grid::boundary(grid::face(axis, 0), grid.size + 1) {
                self.inertia[node][axis] = f64::INFINITY;
            }
        }
    }
}

impl Gas {
    /// Cold and still, but for the element at the origin.
    pub fn before_blast(grid: Grid, packs: usize) -> Self {
        let mut energy = Packs::zeroed(packs);
        if grid.rank == 0 {
            energy[0][0] = blast_energy(grid);
        }
        Self {
            energy,
            pressure: Packs::zeroed(packs),
            viscosity: Packs::zeroed(packs),
            sound_speed: Packs::zeroed(packs),
        }
    }
}

impl Shape {
    pub fn undeformed(mesh: &Mesh, nodes: &Nodes) -> Self {
        let packs = mesh.packs();
        let mut initial_volume = Packs::zeroed(packs);
        let mut staging = Staging::default();
        for (volume, corners) in initial_volume.iter_mut().zip(&mesh.corners) {
            for lanes in Narrow::new(Fallback::new()).parts() {
                let elements = Hexahedra(staging.gather(lanes, &nodes.position, corners));
                lanes.store(volume, elements.volume());
            }
        }
        Self {
            initial_volume,
            volume: Packs::filled(packs, 1.0),
            new_volume: Packs::filled(packs, 1.0),
            volume_change: Packs::zeroed(packs),
            expansion_rate: Packs::zeroed(packs),
            thickness: Packs::zeroed(packs),
        }
    }
}

pub fn blast_energy(grid: Grid) -> f64 {
    let scale = (grid.size * grid.side) as f64 / BLAST_EDGE;
    BLAST_ENERGY * scale * scale * scale
}
