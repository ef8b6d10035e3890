//! Arrays whose items straddle no cache line.

use std::ops::{Deref, DerefMut};

use super::LANES;

/// A field on the elements.
pub type Packs = Aligned<LANES>;

/// A vector on the nodes.
pub type Rows = Aligned<4>;

pub struct Aligned<const WIDTH: usize> {
    values: Vec<f64>,
    start: usize,
    len: usize,
}

impl<const WIDTH: usize> Aligned<WIDTH> {
    pub fn filled(len: usize, value: f64) -> Self {
        let values = vec![value; (len + 1) * WIDTH];
        let start = values.as_ptr().align_offset(size_of::<[f64; WIDTH]>());
        Self { values, start, len }
    }

    pub fn zeroed(len: usize) -> Self {
        Self::filled(len, 0.0)
    }
}

impl<const WIDTH: usize> Deref for Aligned<WIDTH> {
    type Target = [[f64; WIDTH]];

    #[inline]
    fn deref(&self) -> &[[f64; WIDTH]] {
        &self.values[self.start..].as_chunks().0[..self.len]
    }
}

impl<const WIDTH: usize> DerefMut for Aligned<WIDTH> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [[f64; WIDTH]] {
        &mut self.values[self.start..].as_chunks_mut().0[..self.len]
    }
}
