//! Geometry of the eight-node element. Corners 0 to 3 go round the bottom face, anticlockwise seen
//! from above, and 4 to 7 lie over them.
//!
//! Kernels see a vector on the corners as seven modes, which halves their arithmetic. With the
//! element's own coordinates ξ, η and ζ at ±1 on the corners, the modes are the sums weighted by
//!
//! - ξ, η and ζ: the spans, each four times the mean edge;
//! - ηζ, ξζ and ξη: the warps, which with
//! - ξηζ are the four hourglass modes.

use fearless_simd::prelude::*;

use crate::simd::{LANES, Lanes, Row, Vec3, prefetch};

pub const SPANS: usize = 3;
pub const SPANS_AND_WARPS: usize = 6;
pub const MODES: usize = 7;
/// Later elements mostly have later nodes.
const NODES_AHEAD: usize = 48;

/// The nodes at the corners of each of eight elements.
pub type Corners = [[u32; 8]; LANES];

/// Room for modes on their way between the rows of nodes and the lanes of elements.
#[derive(Default)]
#[repr(align(64))]
pub struct Staging([[Row; MODES]; LANES]);

impl Staging {
    /// The first `N` modes of a vector on the nodes.
    #[inline(always)]
    pub fn gather<L: Lanes, const N: usize>(
        &mut self,
        lanes: L,
        nodes: &[Row],
        corners: &Corners,
    ) -> [Vec3<L>; N] {
        for (rows, corners) in self.0.iter_mut().zip(&corners[lanes.range()]) {
            prefetch(nodes, corners[6] as usize + NODES_AHEAD);
            prefetch(corners, 8 * NODES_AHEAD);
            let mut p = [lanes.load_row(&[0.0; 4]); 8];
            for corner in 0..8 {
                p[corner] = lanes.load_row(&nodes[corners[corner] as usize]);
            }
            let (a, b, c, d) = (p[6] - p[0], p[5] - p[3], p[7] - p[1], p[4] - p[2]);
            let (e, f, g, h) = (p[0] + p[6], p[1] + p[7], p[2] + p[4], p[3] + p[5]);
            let modes = [
                (a - d) + (b - c),
                (a - d) - (b - c),
                (a + d) + (b + c),
                (e - g) + (f - h),
                (e - g) - (f - h),
                (e + g) - (f + h),
                (a + d) - (b + c),
            ];
            for mode in 0..N {
                rows[mode] = *modes[mode];
            }
        }
        let mut modes = [Vec3::new([lanes.splat(0.0); 3]); N];
        for (which, mode) in modes.iter_mut().enumerate() {
            *mode = Vec3::new(lanes.columns(&self.0, which));
        }
        modes
    }

    /// Sets a mode for [`Staging::scatter`].
    #[inline(always)]
    pub fn put<L: Lanes>(&mut self, lanes: L, which: usize, Vec3 { x, y, z }: Vec3<L>) {
        lanes.store_rows([x, y, z], &mut self.0, which);
    }

    /// Adds each mode, with its weights, to `nodes`, which start at the number `first`. It takes the
    /// elements in order, so that the sums round alike on any number of lanes.
    #[inline(always)]
    pub fn scatter<L: Lanes>(&self, lanes: L, nodes: &mut [Row], first: usize, corners: &Corners) {
        for (rows, corners) in self.0.iter().zip(&corners[lanes.range()]) {
            let mut m = [lanes.load_row(&[0.0; 4]); MODES];
            for mode in 0..MODES {
                m[mode] = lanes.load_row(&rows[mode]);
            }
            let (a, d) = ((m[2] + m[6]) + (m[0] + m[1]), (m[2] + m[6]) - (m[0] + m[1]));
            let (b, c) = ((m[2] - m[6]) + (m[0] - m[1]), (m[2] - m[6]) - (m[0] - m[1]));
            let (e, g) = (m[5] + (m[3] + m[4]), m[5] - (m[3] + m[4]));
            let (f, h) = ((m[3] - m[4]) - m[5], (m[4] - m[3]) - m[5]);
            let parts = [e - a, f - c, g - d, h - b, g + d, h + b, e + a, f + c];
            for corner in 0..8 {
                let total = &mut nodes[corners[corner] as usize - first];
                *total = *(lanes.load_row(total) + parts[corner]);
            }
        }
    }
}

/// The spans and warps of the corners' positions. The last mode changes no volume or area.
#[derive(Clone, Copy)]
pub struct Hexahedra<L: Lanes>(pub [Vec3<L>; SPANS_AND_WARPS]);

impl<L: Lanes> Hexahedra<L> {
    #[inline(always)]
    pub fn spans(&self) -> [Vec3<L>; SPANS] {
        [self.0[0], self.0[1], self.0[2]]
    }

    #[inline(always)]
    pub fn volume(&self) -> L::Vector {
        let [a, b, c, d, e, f] = self.0;
        let warped = a.dot(f.cross(e)) + d.dot(f.cross(b) + c.cross(e));
        a.dot(b.cross(c)) * (1.0 / 64.0) + warped * (1.0 / 192.0)
    }

    /// 192 times the gradient of the volume with respect to each span and warp.
    #[inline(always)]
    pub fn volume_gradients(&self, lanes: L) -> [Vec3<L>; SPANS_AND_WARPS] {
        let ([a, b, c, d, e, f], three) = (self.0, lanes.splat(3.0));
        [
            b.cross(c) * three + f.cross(e),
            c.cross(a) * three + d.cross(f),
            a.cross(b) * three + e.cross(d),
            f.cross(b) + c.cross(e),
            a.cross(f) + d.cross(c),
            e.cross(a) + b.cross(d),
        ]
    }

    #[inline(always)]
    pub fn largest_face_area(&self) -> L::Vector {
        let [a, b, c, d, e, f] = self.0;
        let largest = larger_face([b, c], [f, e])
            .max(larger_face([c, a], [d, f]))
            .max(larger_face([a, b], [e, d]));
        largest.sqrt() * (1.0 / 16.0)
    }

    /// The force of `pressure` on corners that each bear a quarter of their three faces. It has
    /// only these three modes.
    #[inline(always)]
    pub fn pressure_forces(&self, pressure: L::Vector) -> [Vec3<L>; SPANS] {
        let ([a, b, c, d, e, f], scale) = (self.0, pressure * (1.0 / 64.0));
        [
            (b.cross(c) + f.cross(e)) * scale,
            (c.cross(a) + d.cross(f)) * scale,
            (a.cross(b) + e.cross(d)) * scale,
        ]
    }
}

/// The square of 16 times the area of the larger of two opposite faces, from the spans along them
/// and the warps by which those differ between the two.
#[inline(always)]
fn larger_face<L: Lanes>([a, b]: [Vec3<L>; 2], [c, d]: [Vec3<L>; 2]) -> L::Vector {
    let (far, near) = ((a + c).cross(b + d), (a - c).cross(b - d));
    far.dot(far).max(near.dot(near))
}

/// For each span, the cross product of the other two: the cofactors of the Jacobian.
#[inline(always)]
pub fn cofactors<L: Lanes>([xi, eta, zeta]: [Vec3<L>; 3]) -> [Vec3<L>; 3] {
    [eta.cross(zeta), zeta.cross(xi), xi.cross(eta)]
}
