//! Connectivity. Only this module and the halo know that the mesh is a lattice: kernels see lists.

use std::array;

use crate::grid::{self, Grid};
use crate::hexahedron::Corners;
use crate::simd::{Indices, LANES, Rows};

/// The edge of the whole problem's cube.
const EXTENT: f64 = 1.125;

const CORNER_OFFSETS: [[usize; 3]; 8] = [
    [0, 0, 0],
    [1, 0, 0],
    [1, 1, 0],
    [0, 1, 0],
    [0, 0, 1],
    [1, 0, 1],
    [1, 1, 1],
    [0, 1, 1],
];

/// For each axis and side of eight elements, the slot of the velocity gradient beyond that face.
pub type Adjacent = [[Indices; 2]; 3];

/// Elements in packs of eight. Spare lanes of the last pack repeat the last element's geometry, but
/// belong to no region, so they never gain pressure or exert a force.
pub struct Mesh {
    pub corners: Vec<Corners>,
    pub adjacent: Vec<Adjacent>,
}

impl Mesh {
    pub fn new(grid: Grid) -> Self {
        let slots = GradientSlots(grid);
        let packs = 0..grid.elements().div_ceil(LANES);
        let element = |pack: usize, lane: usize| (pack * LANES + lane).min(grid.elements() - 1);
        let corners = |pack| {
            array::from_fn(|lane| {
                let place = grid::coordinates(element(pack, lane), grid.size);
                CORNER_OFFSETS.map(|offset| {
                    let node = array::from_fn(|axis| place[axis] + offset[axis]);
                    grid::index(node, grid.size + 1) as u32
                })
            })
        };
        let adjacent = |pack| {
            [0, 1, 2].map(|axis| {
                [0, 1].map(|side| {
                    array::from_fn(|lane| slots.beyond(element(pack, lane), axis, side) as u32)
                })
            })
        };
        Self {
            corners: packs.clone().map(corners).collect(),
            adjacent: packs.map(adjacent).collect(),
        }
    }

    pub fn packs(&self) -> usize {
        self.corners.len()
    }

    pub fn nodes_of(&self, element: usize) -> [u32; 8] {
        self.corners[element / LANES][element % LANES]
    }
}

pub fn initial_positions(grid: Grid) -> Rows {
    let mut positions = Rows::zeroed(grid.nodes());
    for (node, position) in positions.iter_mut().enumerate() {
        let local = grid::coordinates(node, grid.size + 1);
        for (axis, place) in grid.place().into_iter().enumerate() {
            let global = place * grid.size + local[axis];
            position[axis] = EXTENT * global as f64 / (grid.side * grid.size) as f64;
        }
    }
    positions
}

/// The layout of the velocity gradients: three packs (one an axis) for each pack of elements, then
/// six layers of ghosts. Ghosts beyond a free surface are never written, and stay zero.
#[derive(Clone, Copy)]
pub struct GradientSlots(pub Grid);

impl GradientSlots {
    pub fn packs(self) -> usize {
        self.ghosts(2, 1).end.div_ceil(LANES)
    }

    pub fn own(self, element: usize, axis: usize) -> usize {
        (element / LANES * 3 + axis) * LANES + element % LANES
    }

    pub fn ghosts(self, axis: usize, side: usize) -> std::ops::Range<usize> {
        let layer = self.0.size.pow(2);
        let start = 3 * self.0.elements().next_multiple_of(LANES) + (2 * axis + side) * layer;
        start..start + layer
    }

    fn beyond(self, element: usize, axis: usize, side: usize) -> usize {
        let size = self.0.size;
        let place = grid::coordinates(element, size);
        if let Some(next) = grid::step(place, grid::face(axis, side), size) {
            return self.own(next, axis);
        }
        if side == 0 && self.0.place()[axis] == 0 {
            // An element on a plane of symmetry faces its own mirror image.
            return self.own(element, axis);
        }
        let [fast, slow] = [[1, 2], [0, 2], [0, 1]][axis];
        self.ghosts(axis, side).start + place[slow] * size + place[fast]
    }
}
