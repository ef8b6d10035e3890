//! A point or direction in each of several elements.

use std::ops::{Add, Mul, Sub};

use super::{Lanes, Pack};

#[derive(Clone, Copy)]
pub struct Vec3<L: Lanes> {
    pub x: L::Vector,
    pub y: L::Vector,
    pub z: L::Vector,
}

impl<L: Lanes> Vec3<L> {
    #[inline(always)]
    pub fn new([x, y, z]: [L::Vector; 3]) -> Self {
        Self { x, y, z }
    }

    #[inline(always)]
    pub fn load(lanes: L, [x, y, z]: &[Pack; 3]) -> Self {
        Self::new([lanes.load(x), lanes.load(y), lanes.load(z)])
    }

    #[inline(always)]
    pub fn store(self, lanes: L, [x, y, z]: &mut [Pack; 3]) {
        lanes.store(x, self.x);
        lanes.store(y, self.y);
        lanes.store(z, self.z);
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> L::Vector {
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

impl<L: Lanes> Add for Vec3<L> {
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

impl<L: Lanes> Sub for Vec3<L> {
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

impl<L: Lanes<Vector = V>, V: Copy + Mul<Output = V>> Mul<V> for Vec3<L> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: V) -> Self {
        Self {
            x: self.x * factor,
            y: self.y * factor,
            z: self.z * factor,
        }
    }
}

/// A linear map, by its images of x, y and z.
#[derive(Clone, Copy)]
pub struct Matrix<L: Lanes>([Vec3<L>; 3]);

impl<L: Lanes> Matrix<L> {
    /// The map that gives `image` times its argument's product with `direction`.
    #[inline(always)]
    pub fn outer(direction: Vec3<L>, image: Vec3<L>) -> Self {
        Self([
            image * direction.x,
            image * direction.y,
            image * direction.z,
        ])
    }

    #[inline(always)]
    pub fn add_outer(&mut self, direction: Vec3<L>, image: Vec3<L>) {
        let (Self([a, b, c]), Self([x, y, z])) = (*self, Self::outer(direction, image));
        self.0 = [a + x, b + y, c + z];
    }

    #[inline(always)]
    pub fn apply(&self, to: Vec3<L>) -> Vec3<L> {
        self.0[0] * to.x + self.0[1] * to.y + self.0[2] * to.z
    }
}
