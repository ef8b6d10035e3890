//! Hankel functions of the first kind, orders 0 and 1, for eight arguments at a time.
//!
//! Everything here is `inline(always)`, so that it is compiled with the instruction set of the
//! `dispatch!` that calls it.

mod coefficients;

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, FRAC_2_PI, LN_2, PI};
use std::hint::black_box;

use fearless_simd::{Level, dispatch, f64x8, prelude::*};

pub use coefficients::FAR_FROM;
use coefficients::{ARTANH, DISTANT, DISTANT_FROM, FAR, NEAR, WAVE};

/// One register of AVX-512, two of AVX2 or four of NEON. All add in the same order.
pub const LANES: usize = 8;

/// The size at which the last bit of an `f64` is worth 1.
const TWO_TO_52: f64 = (1u64 << 52) as f64;

/// H0 = `j0` + i `y0` and H1 = `j1` + i `y1`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hankel<T> {
    pub j0: T,
    pub y0: T,
    pub j1: T,
    pub y1: T,
}

/// Both functions at positive `x`, given `inverse` = 1 / `x`, which callers need too.
///
/// Branches are for the whole vector: one that needs both forms computes both and blends them.
#[inline(always)]
pub fn hankel<S: Simd>(x: f64x8<S>, inverse: f64x8<S>) -> Hankel<f64x8<S>> {
    let is_near = x.simd_lt(FAR_FROM);
    if !is_near.any_true() {
        return far_form(x, inverse);
    }
    let near = near_form(x, inverse);
    if is_near.all_true() {
        return near;
    }
    let far = far_form(x, inverse);
    Hankel {
        j0: is_near.select(near.j0, far.j0),
        y0: is_near.select(near.y0, far.y0),
        j1: is_near.select(near.j1, far.j1),
        y1: is_near.select(near.y1, far.y1),
    }
}

/// Fills `values` with the functions of `arguments`, using the instruction set `level`.
pub fn tabulate(level: Level, arguments: &[[f64; LANES]], values: &mut [Hankel<[f64; LANES]>]) {
    dispatch!(level, simd => {
        for (x, value) in arguments.iter().zip(values) {
            let x = f64x8::load_array_ref(simd, x);
            let Hankel { j0, y0, j1, y1 } = hankel(x, x.recip());
            *value = Hankel { j0: *j0, y0: *y0, j1: *j1, y1: *y1 };
        }
    });
}

/// H = (P + iQ) exp(i (x - π/4)) / √x, times -i for order 1: one sine and cosine serve both.
#[inline(always)]
fn far_form<S: Simd>(x: f64x8<S>, inverse: f64x8<S>) -> Hankel<f64x8<S>> {
    let (sin, cos) = Wave::new(x, inverse.sqrt()).sin_cos();
    let [p0, q0, p1, q1] = envelopes(x, inverse);
    let (q0, q1) = (q0 * inverse, q1 * inverse);
    Hankel {
        j0: p0.mul_sub(cos, q0 * sin),
        y0: p0.mul_add(sin, q0 * cos),
        j1: p1.mul_add(sin, q1 * cos),
        y1: q1.mul_sub(sin, p1 * cos),
    }
}

/// The far form's P0, x Q0, P1 and x Q1.
#[inline(always)]
pub fn envelopes<S: Simd>(x: f64x8<S>, inverse: f64x8<S>) -> [f64x8<S>; 4] {
    match x.simd_lt(DISTANT_FROM).any_true() {
        true => long_polynomials(inverse * inverse, FAR),
        false => polynomials(inverse * inverse, DISTANT),
    }
}

/// Y = (2/π) ln(x) J + a smooth rest, with a pole besides for order 1.
#[inline(always)]
fn near_form<S: Simd>(x: f64x8<S>, inverse: f64x8<S>) -> Hankel<f64x8<S>> {
    let v = (x * x).mul_add(2.0 / (FAR_FROM * FAR_FROM), -1.0);
    let logarithm = ln(x) * FRAC_2_PI;
    let [j0, rest0, j1, rest1] = long_polynomials(v, NEAR);
    let (j1, rest1) = (j1 * x, rest1.mul_sub(x, inverse * FRAC_2_PI));
    Hankel {
        j0,
        y0: logarithm.mul_add(j0, rest0),
        j1,
        y1: logarithm.mul_add(j1, rest1),
    }
}

/// A real amplitude, and an angle of at most π/2 either way.
#[derive(Clone, Copy)]
pub struct Wave<S: Simd> {
    amplitude: f64x8<S>,
    angle: f64x8<S>,
}

impl<S: Simd> Wave<S> {
    /// `amplitude` times exp(i (`x` - π/4)).
    #[inline(always)]
    pub fn new(x: f64x8<S>, amplitude: f64x8<S>) -> Self {
        // π in two parts. The first is short, so its multiples are exact even without fused
        // multiply-add. The second includes what `PI` itself lacks, which is sin(`PI`).
        const PI_HEAD: f64 = PI as f32 as f64;
        const PI_TAIL: f64 = (PI - PI_HEAD) + 1.224_646_799_147_353_2e-16;
        // Adding this rounds to an integer, and leaves its parity in the last bit.
        const ROUNDER: f64 = 1.5 * TWO_TO_52;

        let rounded = x.mul_add(FRAC_1_PI, -0.25) + ROUNDER;
        let half_turns = (rounded - ROUNDER) + 0.25;
        Self {
            amplitude: f64x8::from_bits(amplitude.to_bits() ^ (rounded.to_bits() << 63)),
            angle: half_turns.mul_add(-PI_TAIL, half_turns.mul_add(-PI_HEAD, x)),
        }
    }

    /// The imaginary and the real part.
    #[inline(always)]
    pub fn sin_cos(self) -> (f64x8<S>, f64x8<S>) {
        let [sinc, cos] = polynomials(self.angle * self.angle, WAVE);
        (sinc * (self.angle * self.amplitude), cos * self.amplitude)
    }
}

/// With x = 2^e m and m within a factor √2 of 1, ln x = e ln 2 + 2 artanh((m - 1) / (m + 1)).
#[inline(always)]
fn ln<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    const ONE: u64 = 1f64.to_bits();
    const EXPONENT_BIAS: f64 = 1023.0;

    let biased = (x.to_bits() + (ONE - FRAC_1_SQRT_2.to_bits())) >> 52;
    let mantissa = f64x8::from_bits(x.to_bits() + ONE - (biased << 52));
    let exponent = f64x8::from_bits(biased | TWO_TO_52.to_bits()) - (TWO_TO_52 + EXPONENT_BIAS);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let [series] = polynomials(ratio * ratio, ARTANH);
    exponent.mul_add(LN_2, ratio * series)
}

/// Horner's rule on each column of `table`, all in step.
#[inline(always)]
fn polynomials<S: Simd, const N: usize>(v: f64x8<S>, table: &[[f64; N]]) -> [f64x8<S>; N] {
    let mut sums = [v; N];
    for (sum, &coefficient) in sums.iter_mut().zip(&table[0]) {
        *sum = f64x8::splat(v.simd, coefficient);
    }
    for row in &table[1..] {
        for (sum, &coefficient) in sums.iter_mut().zip(row) {
            *sum = sum.mul_add(v, coefficient);
        }
    }
    sums
}

/// Hiding the length keeps this a loop. Unrolled, the compiler finishes one polynomial before it
/// starts the next, and the processor does not look that far ahead.
#[inline(always)]
fn long_polynomials<S: Simd, const N: usize>(v: f64x8<S>, table: &[[f64; N]]) -> [f64x8<S>; N] {
    polynomials(v, black_box(table))
}
