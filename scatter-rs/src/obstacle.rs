//! What the contour's segments do at one point, eight segments at a time.
//!
//! A segment with midpoint m and inward normal N, as long as the segment, adds at the point m + r
//!
//! (k/4) exp(i k m.x) (N.x H0(k|r|) - i s H1(k|r|) N·r/|r|),
//!
//! where s is 1 on the lit side (N.x > 0) and -1 in the shadow. This is Green's representation
//! of the field, with Kirchhoff's approximation for its values on the contour.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use num_complex::Complex64;
use scatter::hankel::{FAR_FROM, LANES, Wave, envelopes, hankel};

use crate::geometry::{Contour, Point};

/// A point is inside when its cross product with every segment exceeds this, as in the original.
const INSIDE_MARGIN: f64 = 1e-10;

type Lanes = [f64; LANES];

/// Eight segments. Each pair holds x and y, or a real and an imaginary part.
#[derive(Default)]
#[repr(align(64))]
pub struct Block {
    start: [Lanes; 2],
    end: [Lanes; 2],
    /// k m: in these units a distance is the Hankel functions' argument.
    middle: [Lanes; 2],
    /// (k/4) N.x
    monopole: Lanes,
    /// (k/4) s N
    dipole: [Lanes; 2],
    /// exp(i k m.x)
    drive: [Lanes; 2],
    /// Its angle, from -π to π.
    phase: Lanes,
}

/// The contour, prepared for one wavenumber.
pub struct Obstacle {
    blocks: Vec<Block>,
    wavenumber: f64,
    level: Level,
}

impl Obstacle {
    pub fn new(contour: &Contour, wavenumber: f64, level: Level) -> Self {
        let segments: Vec<_> = contour.segments().collect();
        let blocks = segments.chunks(LANES);
        Self {
            blocks: blocks.map(|block| Block::new(block, wavenumber)).collect(),
            wavenumber,
            level,
        }
    }

    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// Whether `point` is to the left of every segment of `blocks`.
    pub fn encloses(&self, blocks: &[Block], point: Point) -> bool {
        dispatch!(self.level, simd => encloses(simd, blocks, point))
    }

    /// The wave that `blocks`, at least one, scatter to `point`.
    pub fn scattered(&self, blocks: &[Block], point: Point) -> Complex64 {
        let (x, y) = (self.wavenumber * point.x, self.wavenumber * point.y);
        dispatch!(self.level, simd => scattered(simd, blocks, x, y))
    }
}

impl Block {
    /// Spare lanes repeat the first segment with no strength, which changes neither result.
    fn new(segments: &[(Point, Point)], k: f64) -> Self {
        let mut block = Self::default();
        for lane in 0..LANES {
            let set = |pair: &mut [Lanes; 2], a, b| (pair[0][lane], pair[1][lane]) = (a, b);
            let ((start, end), strength) = match segments.get(lane) {
                Some(&segment) => (segment, k / 4.0),
                None => (segments[0], 0.0),
            };
            let middle = (0.5 * (start.x + end.x), 0.5 * (start.y + end.y));
            let normal = (strength * (start.y - end.y), strength * (end.x - start.x));
            let side = if normal.0 > 0.0 { 1.0 } else { -1.0 };
            let drive = Complex64::cis(k * middle.0);
            set(&mut block.start, start.x, start.y);
            set(&mut block.end, end.x, end.y);
            set(&mut block.middle, k * middle.0, k * middle.1);
            set(&mut block.dipole, side * normal.0, side * normal.1);
            set(&mut block.drive, drive.re, drive.im);
            block.monopole[lane] = normal.0;
            block.phase[lane] = drive.arg();
        }
        block
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, [a, b]: &[Lanes; 2]) -> (f64x8<S>, f64x8<S>) {
    (
        f64x8::load_array_ref(simd, a),
        f64x8::load_array_ref(simd, b),
    )
}

#[inline(always)]
fn encloses<S: Simd>(simd: S, blocks: &[Block], Point { x, y }: Point) -> bool {
    for block in blocks {
        let (start_x, start_y) = load(simd, &block.start);
        let (end_x, end_y) = load(simd, &block.end);
        let cross = (start_x - x) * (end_y - y) - (start_y - y) * (end_x - x);
        if cross.simd_le(INSIDE_MARGIN).any_true() {
            return false;
        }
    }
    true
}

/// The way from each segment's midpoint to a point.
struct Rays<S: Simd> {
    distance: f64x8<S>,
    inverse: f64x8<S>,
    /// (k/4) s N·r/|r|
    dipole: f64x8<S>,
    /// What the far form of both functions oscillates with, times the drive.
    wave: Wave<S>,
}

#[inline(always)]
fn rays<S: Simd>(simd: S, block: &Block, x: f64, y: f64) -> Rays<S> {
    let (middle_x, middle_y) = load(simd, &block.middle);
    let (dipole_x, dipole_y) = load(simd, &block.dipole);
    let (rx, ry) = (x - middle_x, y - middle_y);
    let distance = rx.mul_add(rx, ry * ry).sqrt();
    let inverse = distance.recip();
    let phase = f64x8::load_array_ref(simd, &block.phase);
    Rays {
        distance,
        inverse,
        dipole: dipole_x.mul_add(rx, dipole_y * ry) * inverse,
        wave: Wave::new(distance + phase, inverse.sqrt()),
    }
}

#[inline(always)]
fn scattered<S: Simd>(simd: S, blocks: &[Block], x: f64, y: f64) -> Complex64 {
    let zero = f64x8::splat(simd, 0.0);
    let (mut sum_re, mut sum_im) = (zero, zero);
    let mut ahead = rays(simd, &blocks[0], x, y);
    for (index, block) in blocks.iter().enumerate() {
        let Rays {
            distance,
            inverse,
            dipole,
            wave,
        } = ahead;
        // The next block's roots and division are slow, so they start a turn early.
        if let Some(next) = blocks.get(index + 1) {
            ahead = rays(simd, next, x, y);
        }
        let monopole = f64x8::load_array_ref(simd, &block.monopole);
        let ((re, im), (turn_re, turn_im)) = if distance.simd_lt(FAR_FROM).any_true() {
            let h = hankel(distance, inverse);
            // A segment's term is infinite at its own midpoint, and is left out there.
            let apart = distance.simd_gt(0.0);
            let re = apart.select(monopole.mul_add(h.j0, dipole * h.y1), zero);
            let im = apart.select(monopole.mul_sub(h.y0, dipole * h.j1), zero);
            ((re, im), load(simd, &block.drive))
        } else {
            // Here both functions and the drive share one complex product.
            let (sin, cos) = wave.sin_cos();
            let [p0, q0, p1, q1] = envelopes(distance, inverse);
            let re = monopole.mul_sub(p0, dipole * p1);
            let im = monopole.mul_sub(q0, dipole * q1) * inverse;
            ((re, im), (cos, sin))
        };
        sum_re = turn_re.mul_add(re, (-turn_im).mul_add(im, sum_re));
        sum_im = turn_re.mul_add(im, turn_im.mul_add(re, sum_im));
    }
    Complex64::new(sum_re.reduce_sum(), sum_im.reduce_sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    const K: f64 = 4.0;

    fn ellipse(segments: usize) -> Contour {
        let (x, y) = ("2*cos(2*pi*t)".parse(), "sin(2*pi*t)".parse());
        Contour::sample(&x.unwrap(), &y.unwrap(), segments, 1.0).unwrap()
    }

    /// The Green's function and its normal derivative, one segment at a time.
    fn textbook(contour: &Contour, point: Point) -> Complex64 {
        let i = Complex64::I;
        let term = |(a, b): (Point, Point)| {
            let length = (b.x - a.x).hypot(b.y - a.y);
            let (nx, ny) = ((a.y - b.y) / length, (b.x - a.x) / length);
            let (mx, my) = ((a.x + b.x) / 2.0, (a.y + b.y) / 2.0);
            let (rx, ry) = (point.x - mx, point.y - my);
            let r = rx.hypot(ry);
            let green = i / 4.0 * (libm::j0(K * r) + i * libm::y0(K * r));
            let h1 = libm::j1(K * r) + i * libm::y1(K * r);
            let slope = -i / 4.0 * K * h1 * (nx * rx + ny * ry) / r;
            let wave = length * (i * K * mx).exp() * (nx.signum() * slope - i * K * nx * green);
            (r > 0.0).then_some(wave)
        };
        contour.segments().filter_map(term).sum()
    }

    #[test]
    fn both_instruction_sets_match_the_textbook_sum() {
        for level in [Level::new(), Level::baseline()] {
            for segments in [4, 8, 20, 64] {
                let contour = ellipse(segments);
                let obstacle = Obstacle::new(&contour, K, level);
                let (a, b) = contour.segments().next().unwrap();
                let midpoint = ((a.x + b.x) / 2.0, (a.y + b.y) / 2.0);
                for (x, y) in [(2.1, 0.0), (-3.0, 1.5), (5.5, 1.0), (40.0, -9.0), midpoint] {
                    let point = Point { x, y };
                    let wave = obstacle.scattered(obstacle.blocks(), point);
                    let error = (wave - textbook(&contour, point)).norm();
                    assert!(error < 1e-12, "{level:?}, {segments}, {point:?}: {error}");
                    assert!(!obstacle.encloses(obstacle.blocks(), point));
                }
                assert!(obstacle.encloses(obstacle.blocks(), Point { x: 0.5, y: -0.2 }));
            }
        }
    }
}
