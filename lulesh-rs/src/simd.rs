//! Four elements at a time: aligned storage, run-time choice of instructions, and 3-vectors of lanes.
//!
//! Kernels use only correctly rounded operations and no fused multiply-add, so every instruction set
//! gives the same numbers. Whatever a kernel calls must be `#[inline(always)]`: code that is not
//! inlined is compiled without the chosen instructions.

use std::ops::{Add, Deref, DerefMut, Mul, Sub};

use fearless_simd::{Level, f64x2, f64x4, prelude::*};

pub const LANES: usize = 4;

/// One value of four elements, or the x, y and z of one node and a spare.
pub type Pack = [f64; LANES];

/// One index for each of four elements.
pub type Indices = [u32; LANES];

/// The instructions that kernels run on.
#[derive(Clone, Copy)]
pub enum Isa {
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
    Portable,
}

impl Isa {
    pub fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = Level::new().as_avx2() {
            return Self::Avx2(simd);
        }
        #[cfg(target_arch = "aarch64")]
        if let Some(simd) = Level::new().as_neon() {
            return Self::Neon(simd);
        }
        Self::Portable
    }

    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
            Self::Portable => "portable",
        }
    }
}

/// Compiles `$body` once for each [`Isa`] and runs one. `fearless_simd::dispatch!` would compile
/// five copies of each kernel, of which only these two differ in speed at four lanes.
macro_rules! vectorized {
    ($isa:expr, |$simd:ident| $body:expr) => {
        match $isa {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Isa::Avx2($simd) => $crate::simd::vectorized!(@run $simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Isa::Neon($simd) => $crate::simd::vectorized!(@run $simd, $body),
            $crate::simd::Isa::Portable => {
                let $simd = fearless_simd::Fallback::new();
                $crate::simd::vectorized!(@run $simd, $body)
            }
        }
    };
    (@run $simd:ident, $body:expr) => {
        fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
    };
}
pub(crate) use vectorized;

/// An array of packs, none of which straddles a cache line.
pub struct Packs {
    values: Vec<f64>,
    start: usize,
    len: usize,
}

impl Packs {
    pub fn filled(len: usize, value: f64) -> Self {
        let values = vec![value; (len + 1) * LANES];
        let start = values.as_ptr().align_offset(size_of::<Pack>());
        Self { values, start, len }
    }

    pub fn zeroed(len: usize) -> Self {
        Self::filled(len, 0.0)
    }
}

impl Deref for Packs {
    type Target = [Pack];

    #[inline]
    fn deref(&self) -> &[Pack] {
        &self.values[self.start..].as_chunks().0[..self.len]
    }
}

impl DerefMut for Packs {
    #[inline]
    fn deref_mut(&mut self) -> &mut [Pack] {
        &mut self.values[self.start..].as_chunks_mut().0[..self.len]
    }
}

#[inline(always)]
pub fn load<S: Simd>(simd: S, pack: Pack) -> f64x4<S> {
    f64x4::load_array(simd, pack)
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f64) -> f64x4<S> {
    f64x4::splat(simd, value)
}

#[inline(always)]
pub fn gather<S: Simd>(simd: S, values: &[f64], [a, b, c, d]: Indices) -> f64x4<S> {
    let [a, b, c, d] = [a as usize, b as usize, c as usize, d as usize];
    load(simd, [values[a], values[b], values[c], values[d]])
}

/// Zero in the lanes whose magnitude is below `cutoff`.
#[inline(always)]
pub fn flush<S: Simd>(value: f64x4<S>, cutoff: f64) -> f64x4<S> {
    let zero = splat(value.simd, 0.0);
    value.abs().simd_lt(cutoff).select(zero, value)
}

/// `value` to the power -1/3, for positive values, without a call to the maths library.
#[inline(always)]
pub fn inverse_cube_root<S: Simd>(value: f64x4<S>) -> f64x4<S> {
    // A float's bits are nearly its logarithm, which gives a guess within 4%.
    const GUESS: u64 = 0x553e_f0ff_289d_d796;
    let mut guess = value.to_array();
    for lane in &mut guess {
        *lane = f64::from_bits(GUESS.wrapping_sub(lane.to_bits() / 3));
    }
    let mut root = load(value.simd, guess);
    let third = value * (1.0 / 3.0);
    // Each of Newton's steps doubles the digits.
    for _ in 0..4 {
        root = root * (4.0 / 3.0) - (third * root) * (root * root) * root;
    }
    root
}

/// A point or direction in each of four elements.
#[derive(Clone, Copy)]
pub struct Vec3<S: Simd> {
    x: f64x4<S>,
    y: f64x4<S>,
    z: f64x4<S>,
}

impl<S: Simd> Vec3<S> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self::load(simd, &[[0.0; LANES]; 3])
    }

    #[inline(always)]
    pub fn load(simd: S, [x, y, z]: &[Pack; 3]) -> Self {
        Self {
            x: load(simd, *x),
            y: load(simd, *y),
            z: load(simd, *z),
        }
    }

    #[inline(always)]
    pub fn to_packs(self) -> [Pack; 3] {
        [self.x.to_array(), self.y.to_array(), self.z.to_array()]
    }

    /// Reads four nodes and turns their rows into lanes.
    #[inline(always)]
    pub fn gather(simd: S, nodes: &[Pack], [a, b, c, d]: Indices) -> Self {
        let (a_xy, a_z) = load(simd, nodes[a as usize]).split();
        let (b_xy, b_z) = load(simd, nodes[b as usize]).split();
        let (c_xy, c_z) = load(simd, nodes[c as usize]).split();
        let (d_xy, d_z) = load(simd, nodes[d as usize]).split();
        Self {
            x: a_xy.zip_low(b_xy).combine(c_xy.zip_low(d_xy)),
            y: a_xy.zip_high(b_xy).combine(c_xy.zip_high(d_xy)),
            z: a_z.zip_low(b_z).combine(c_z.zip_low(d_z)),
        }
    }

    /// Turns the lanes back into the rows of four nodes.
    #[inline(always)]
    pub fn rows(self) -> [f64x4<S>; LANES] {
        let zero = f64x2::splat(self.x.simd, 0.0);
        let (x_ab, x_cd) = self.x.split();
        let (y_ab, y_cd) = self.y.split();
        let (z_ab, z_cd) = self.z.split();
        [
            x_ab.zip_low(y_ab).combine(z_ab.zip_low(zero)),
            x_ab.zip_high(y_ab).combine(z_ab.zip_high(zero)),
            x_cd.zip_low(y_cd).combine(z_cd.zip_low(zero)),
            x_cd.zip_high(y_cd).combine(z_cd.zip_high(zero)),
        ]
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> f64x4<S> {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self {
            x: self.y * other.z - self.z * other.y,
            y: self.z * other.x - self.x * other.z,
            z: self.x * other.y - self.y * other.x,
        }
    }
}

impl<S: Simd> Add for Vec3<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self {
            x: self.x + other.x,
            y: self.y + other.y,
            z: self.z + other.z,
        }
    }
}

impl<S: Simd> Sub for Vec3<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self {
            x: self.x - other.x,
            y: self.y - other.y,
            z: self.z - other.z,
        }
    }
}

impl<S: Simd> Mul<f64x4<S>> for Vec3<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f64x4<S>) -> Self {
        Self {
            x: self.x * factor,
            y: self.y * factor,
            z: self.z * factor,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inverse_cube_root_is_accurate_at_every_scale() {
        for step in -3000..3000 {
            let values = [1.0, 1.01, 1.02, 1.03].map(|scale| scale * 1.04_f64.powi(step));
            let roots = vectorized!(Isa::detect(), |simd| {
                inverse_cube_root(load(simd, values)).to_array()
            });
            for (value, root) in values.into_iter().zip(roots) {
                assert!((root * value.cbrt() - 1.0).abs() < 1e-15, "{value}");
            }
        }
    }
}
