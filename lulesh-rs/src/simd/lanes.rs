//! The share of a pack that one vector holds: all of it, or a half.

use fearless_simd::{f64x2, f64x4, f64x8, prelude::*};

use super::{Indices, LANES, Pack, Row};

pub trait Lanes: Copy {
    type Simd: Simd;
    type Vector: SimdFloat<Self::Simd, Element = f64>;

    fn simd(self) -> Self::Simd;

    /// The shares that make up a pack, in order.
    fn parts(self) -> impl Iterator<Item = Self>;

    /// The lanes of a pack that this share has.
    fn range(self) -> std::ops::Range<usize>;

    /// Turns one of each element's rows into lanes of x, y and z.
    fn columns<const N: usize>(self, rows: &[[Row; N]; LANES], which: usize) -> [Self::Vector; 3];

    /// The reverse of [`Lanes::columns`].
    fn store_rows<const N: usize>(
        self,
        columns: [Self::Vector; 3],
        rows: &mut [[Row; N]; LANES],
        which: usize,
    );

    #[inline(always)]
    fn splat(self, value: f64) -> Self::Vector {
        Self::Vector::splat(self.simd(), value)
    }

    #[inline(always)]
    fn load(self, pack: &Pack) -> Self::Vector {
        Self::Vector::from_slice(self.simd(), &pack[self.range()])
    }

    #[inline(always)]
    fn store(self, pack: &mut Pack, value: Self::Vector) {
        value.store_slice(&mut pack[self.range()]);
    }

    #[inline(always)]
    fn gather(self, packs: &[Pack], indices: &Indices) -> Self::Vector {
        let (values, indices) = (packs.as_flattened(), &indices[self.range()]);
        Self::Vector::from_fn(
            self.simd(),
            #[inline(always)]
            |lane| values[indices[lane] as usize],
        )
    }

    #[inline(always)]
    fn load_row(self, row: &Row) -> f64x4<Self::Simd> {
        f64x4::load_array_ref(self.simd(), row)
    }

    /// Zero in the lanes whose magnitude is below `cutoff`.
    #[inline(always)]
    fn flush<V: SimdFloat<Self::Simd, Element = f64>>(self, value: V, cutoff: f64) -> V {
        value
            .abs()
            .simd_lt(cutoff)
            .select(V::splat(self.simd(), 0.0), value)
    }

    /// `value` to the power -1/3, for positive values, without a call to the maths library.
    #[inline(always)]
    fn inverse_cube_root(self, value: Self::Vector) -> Self::Vector {
        // A float's bits are nearly its logarithm, which gives a guess within 4%.
        const GUESS: f64 = f64::from_bits(0x553e_f0ff_289d_d796);
        // Vectors of integers have no division, but a third is 0.010101... in binary.
        let mut third_of_bits = value.to_bits() >> 2;
        for shift in [2, 4, 8, 16] {
            third_of_bits += third_of_bits >> shift;
        }
        let mut root = Self::Vector::from_bits(self.splat(GUESS).to_bits() - third_of_bits);
        let third = value * (1.0 / 3.0);
        // Each of Newton's steps doubles the digits.
        for _ in 0..4 {
            root = root * (4.0 / 3.0) - (third * root) * (root * root) * root;
        }
        root
    }
}

/// Eight lanes.
#[derive(Clone, Copy)]
pub struct Wide<S>(S);

/// Four lanes, for processors whose registers would not hold a kernel's values at eight.
#[derive(Clone, Copy)]
pub struct Narrow<S> {
    simd: S,
    is_upper: bool,
}

impl<S> Wide<S> {
    pub fn new(simd: S) -> Self {
        Self(simd)
    }
}

impl<S> Narrow<S> {
    pub fn new(simd: S) -> Self {
        Self {
            simd,
            is_upper: false,
        }
    }
}

impl<S: Simd> Lanes for Wide<S> {
    type Simd = S;
    type Vector = f64x8<S>;

    #[inline(always)]
    fn simd(self) -> S {
        self.0
    }

    #[inline(always)]
    fn parts(self) -> impl Iterator<Item = Self> {
        std::iter::once(self)
    }

    #[inline(always)]
    fn range(self) -> std::ops::Range<usize> {
        0..LANES
    }

    #[inline(always)]
    fn columns<const N: usize>(self, rows: &[[Row; N]; LANES], which: usize) -> [f64x8<S>; 3] {
        let ab = self
            .load_row(&rows[0][which])
            .combine(self.load_row(&rows[1][which]));
        let cd = self
            .load_row(&rows[2][which])
            .combine(self.load_row(&rows[3][which]));
        let ef = self
            .load_row(&rows[4][which])
            .combine(self.load_row(&rows[5][which]));
        let gh = self
            .load_row(&rows[6][which])
            .combine(self.load_row(&rows[7][which]));
        let (xz_low, xz_high) = (ab.unzip_low(cd), ef.unzip_low(gh));
        let (y_low, y_high) = (ab.unzip_high(cd), ef.unzip_high(gh));
        [
            xz_low.unzip_low(xz_high),
            y_low.unzip_low(y_high),
            xz_low.unzip_high(xz_high),
        ]
    }

    #[inline(always)]
    fn store_rows<const N: usize>(
        self,
        [x, y, z]: [f64x8<S>; 3],
        rows: &mut [[Row; N]; LANES],
        which: usize,
    ) {
        let zero = self.splat(0.0);
        let (xz_low, xz_high) = (x.zip_low(z), x.zip_high(z));
        let (y_low, y_high) = (y.zip_low(zero), y.zip_high(zero));
        let pairs = [
            xz_low.zip_low(y_low),
            xz_low.zip_high(y_low),
            xz_high.zip_low(y_high),
            xz_high.zip_high(y_high),
        ];
        for (at, pair) in pairs.iter().enumerate() {
            let (even, odd) = pair.split();
            (rows[2 * at][which], rows[2 * at + 1][which]) = (*even, *odd);
        }
    }
}

impl<S: Simd> Lanes for Narrow<S> {
    type Simd = S;
    type Vector = f64x4<S>;

    #[inline(always)]
    fn simd(self) -> S {
        self.simd
    }

    #[inline(always)]
    fn parts(self) -> impl Iterator<Item = Self> {
        (0..2).map(move |half| Self {
            is_upper: half == 1,
            ..self
        })
    }

    #[inline(always)]
    fn range(self) -> std::ops::Range<usize> {
        let first = 4 * usize::from(self.is_upper);
        first..first + 4
    }

    #[inline(always)]
    fn columns<const N: usize>(self, rows: &[[Row; N]; LANES], which: usize) -> [f64x4<S>; 3] {
        let (a_xy, a_z) = self.load_row(&rows[0][which]).split();
        let (b_xy, b_z) = self.load_row(&rows[1][which]).split();
        let (c_xy, c_z) = self.load_row(&rows[2][which]).split();
        let (d_xy, d_z) = self.load_row(&rows[3][which]).split();
        [
            a_xy.zip_low(b_xy).combine(c_xy.zip_low(d_xy)),
            a_xy.zip_high(b_xy).combine(c_xy.zip_high(d_xy)),
            a_z.zip_low(b_z).combine(c_z.zip_low(d_z)),
        ]
    }

    #[inline(always)]
    fn store_rows<const N: usize>(
        self,
        [x, y, z]: [f64x4<S>; 3],
        rows: &mut [[Row; N]; LANES],
        which: usize,
    ) {
        let zero = f64x2::splat(self.simd, 0.0);
        let ((x_ab, x_cd), (y_ab, y_cd), (z_ab, z_cd)) = (x.split(), y.split(), z.split());
        rows[0][which] = *x_ab.zip_low(y_ab).combine(z_ab.zip_low(zero));
        rows[1][which] = *x_ab.zip_high(y_ab).combine(z_ab.zip_high(zero));
        rows[2][which] = *x_cd.zip_low(y_cd).combine(z_cd.zip_low(zero));
        rows[3][which] = *x_cd.zip_high(y_cd).combine(z_cd.zip_high(zero));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{Isa, vectorized};

    #[test]
    fn inverse_cube_root_is_accurate_at_every_scale() {
        for (isa, step) in
            Isa::available().flat_map(|isa| (-3000..3000).map(move |step| (isa, step)))
        {
            let values: Pack =
                std::array::from_fn(|lane| (1.0 + 0.005 * lane as f64) * 1.04_f64.powi(step));
            let mut roots = [0.0; LANES];
            vectorized!(isa, |unit| for lanes in unit.parts() {
                lanes.store(&mut roots, lanes.inverse_cube_root(lanes.load(&values)));
            });
            for (value, root) in values.into_iter().zip(roots) {
                assert!((root * value.cbrt() - 1.0).abs() < 1e-15, "{value}");
            }
        }
    }
}
