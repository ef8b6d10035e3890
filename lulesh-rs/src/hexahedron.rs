//! Geometry of the eight-node element. Corners 0 to 3 go round the bottom face, anticlockwise seen
//! from above, and 4 to 7 lie over them.

use fearless_simd::{f64x4, prelude::*};

use crate::simd::{Indices, Pack, Vec3, splat};

/// The node at each corner of four elements.
pub type Corners = [Indices; 8];

/// The corners of each face, clockwise seen from outside.
const FACES: [[usize; 4]; 6] = [
    [0, 1, 2, 3],
    [0, 4, 5, 1],
    [1, 5, 6, 2],
    [2, 6, 7, 3],
    [3, 7, 4, 0],
    [4, 7, 6, 5],
];

/// A vector (position, velocity or force) at each corner of four elements.
#[derive(Clone, Copy)]
pub struct Hexahedra<S: Simd>(pub [Vec3<S>; 8]);

impl<S: Simd> Hexahedra<S> {
    #[inline(always)]
    pub fn gather(simd: S, nodes: &[Pack], corners: &Corners) -> Self {
        Self([
            Vec3::gather(simd, nodes, corners[0]),
            Vec3::gather(simd, nodes, corners[1]),
            Vec3::gather(simd, nodes, corners[2]),
            Vec3::gather(simd, nodes, corners[3]),
            Vec3::gather(simd, nodes, corners[4]),
            Vec3::gather(simd, nodes, corners[5]),
            Vec3::gather(simd, nodes, corners[6]),
            Vec3::gather(simd, nodes, corners[7]),
        ])
    }

    #[inline(always)]
    pub fn volume(&self) -> f64x4<S> {
        let p = &self.0;
        let first = ((p[3] - p[1]) + (p[7] - p[2])).dot((p[6] - p[3]).cross(p[2] - p[0]));
        let second = ((p[4] - p[3]) + (p[5] - p[7])).dot((p[6] - p[4]).cross(p[7] - p[0]));
        let third = ((p[1] - p[4]) + (p[2] - p[5])).dot((p[6] - p[1]).cross(p[5] - p[0]));
        (first + second + third) * (1.0 / 12.0)
    }

    /// Along each of the element's own axes, the sum over the far face less that over the near one:
    /// four times the mean edge.
    #[inline(always)]
    pub fn spans(&self) -> [Vec3<S>; 3] {
        let p = &self.0;
        let (a, b, c, d) = (p[6] - p[0], p[5] - p[3], p[7] - p[1], p[4] - p[2]);
        [(a - d) + (b - c), (a - d) - (b - c), (a + d) + (b + c)]
    }

    /// The cross product of a face's diagonals: twice its area, pointing inwards.
    #[inline(always)]
    fn face_normal(&self, face: usize) -> Vec3<S> {
        let (p, [a, b, c, d]) = (&self.0, FACES[face]);
        (p[c] - p[a]).cross(p[d] - p[b])
    }

    #[inline(always)]
    pub fn largest_face_area(&self, simd: S) -> f64x4<S> {
        let mut largest = splat(simd, 0.0);
        for face in 0..FACES.len() {
            let normal = self.face_normal(face);
            largest = largest.max(normal.dot(normal));
        }
        largest.sqrt() * 0.5
    }

    /// The force of `pressure` on each corner, which bears a quarter of its three faces.
    #[inline(always)]
    pub fn pressure_forces(&self, pressure: f64x4<S>) -> [Vec3<S>; 8] {
        let scale = pressure * -0.125;
        let bottom = self.face_normal(0) * scale;
        let front = self.face_normal(1) * scale;
        let right = self.face_normal(2) * scale;
        let back = self.face_normal(3) * scale;
        let left = self.face_normal(4) * scale;
        let top = self.face_normal(5) * scale;
        let edges = [left + front, front + right, right + back, back + left];
        [
            edges[0] + bottom,
            edges[1] + bottom,
            edges[2] + bottom,
            edges[3] + bottom,
            edges[0] + top,
            edges[1] + top,
            edges[2] + top,
            edges[3] + top,
        ]
    }

    /// Twelve times the gradient of the volume with respect to each corner's position.
    #[inline(always)]
    pub fn volume_gradients(&self) -> [Vec3<S>; 8] {
        [
            self.volume_gradient([1, 2, 3, 4, 5, 7]),
            self.volume_gradient([2, 3, 0, 5, 6, 4]),
            self.volume_gradient([3, 0, 1, 6, 7, 5]),
            self.volume_gradient([0, 1, 2, 7, 4, 6]),
            self.volume_gradient([7, 6, 5, 0, 3, 1]),
            self.volume_gradient([4, 7, 6, 1, 0, 2]),
            self.volume_gradient([5, 4, 7, 2, 1, 3]),
            self.volume_gradient([6, 5, 4, 3, 2, 0]),
        ]
    }

    /// One corner's gradient, from the six corners that share a face with it.
    #[inline(always)]
    fn volume_gradient(&self, [a, b, c, d, e, f]: [usize; 6]) -> Vec3<S> {
        let p = &self.0;
        (p[b] + p[c]).cross(p[a] + p[b])
            + (p[a] + p[e]).cross(p[d] + p[e])
            + (p[d] + p[f]).cross(p[c] + p[f])
    }

    /// The projections on the four patterns of [`HOURGLASS_MODES`], sharing their partial sums.
    #[inline(always)]
    pub fn hourglass_amplitudes(&self) -> [Vec3<S>; 4] {
        let p = &self.0;
        let (a, b, c, d) = (p[0] + p[6], p[1] + p[7], p[2] + p[4], p[3] + p[5]);
        [
            (a - c) + (b - d),
            (a - c) - (b - d),
            (a + c) - (b + d),
            ((p[6] - p[0]) + (p[4] - p[2])) - ((p[7] - p[1]) + (p[5] - p[3])),
        ]
    }
}

/// The corner motions that change neither volume nor strain at the element's centre.
pub const HOURGLASS_MODES: [[f64; 8]; 4] = [
    [1.0, 1.0, -1.0, -1.0, -1.0, -1.0, 1.0, 1.0],
    [1.0, -1.0, -1.0, 1.0, -1.0, 1.0, 1.0, -1.0],
    [1.0, -1.0, 1.0, -1.0, 1.0, -1.0, 1.0, -1.0],
    [-1.0, 1.0, -1.0, 1.0, 1.0, -1.0, 1.0, -1.0],
];

/// For each span, the cross product of the other two: the cofactors of the Jacobian.
#[inline(always)]
pub fn cofactors<S: Simd>([xi, eta, zeta]: [Vec3<S>; 3]) -> [Vec3<S>; 3] {
    [eta.cross(zeta), zeta.cross(xi), xi.cross(eta)]
}
