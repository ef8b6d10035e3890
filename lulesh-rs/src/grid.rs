//! The cube of ranks, and where one rank's cube of elements lies in it.

use std::ops::Range;

use crate::error::Error;

/// A step of -1, 0 or 1 along x, y and z.
pub type Direction = [isize; 3];

#[derive(Clone, Copy)]
pub struct Grid {
    /// Elements along an edge of one rank's cube.
    pub size: usize,
    /// Ranks along an edge of the whole cube.
    pub side: usize,
    pub rank: usize,
}

impl Grid {
    pub fn new(size: usize, rank: usize, ranks: usize) -> Result<Self, Error> {
        let side = (1_usize..).find(|side| side.pow(3) >= ranks).unwrap_or(1);
        if side.pow(3) != ranks {
            return Err(Error::RanksNotACube { ranks, side });
        }
        Ok(Self { size, side, rank })
    }

    pub fn ranks(self) -> usize {
        self.side.pow(3)
    }

    pub fn elements(self) -> usize {
        self.size.pow(3)
    }

    pub fn nodes(self) -> usize {
        (self.size + 1).pow(3)
    }

    /// The elements of all ranks.
    pub fn total_elements(self) -> u64 {
        self.elements() as u64 * self.ranks() as u64
    }

    /// This rank's place among the ranks.
    pub fn place(self) -> [usize; 3] {
        coordinates(self.rank, self.side)
    }

    pub fn neighbor(self, direction: Direction) -> Option<usize> {
        step(self.place(), direction, self.side)
    }

    /// The neighbours across faces, edges and corners (up to 26), in rising order of rank.
    pub fn neighbors(self) -> impl Iterator<Item = (Direction, usize)> {
        (0..27)
            .map(|number| coordinates(number, 3).map(|step| step as isize - 1))
            .filter(|direction| *direction != [0; 3])
            .filter_map(move |direction| Some((direction, self.neighbor(direction)?)))
    }
}

/// The x, y and z of point `index` in a cube with `edge` points a side; x varies fastest.
pub fn coordinates(index: usize, edge: usize) -> [usize; 3] {
    [index % edge, index / edge % edge, index / (edge * edge)]
}

pub fn index([x, y, z]: [usize; 3], edge: usize) -> usize {
    (z * edge + y) * edge + x
}

/// The index of the point next to `from`, if it lies in the cube.
pub fn step(from: [usize; 3], direction: Direction, edge: usize) -> Option<usize> {
    let along = |axis: usize| {
        from[axis]
            .checked_add_signed(direction[axis])
            .filter(|to| *to < edge)
    };
    Some(index([along(0)?, along(1)?, along(2)?], edge))
}

/// The direction of the lower (`side` 0) or upper (1) face on `axis`.
pub fn face(axis: usize, side: usize) -> Direction {
    let mut direction = [0; 3];
    direction[axis] = 2 * side as isize - 1;
    direction
}

/// The points on a cube's face, edge or corner, in the order in which the neighbour lists its own.
pub fn boundary(direction: Direction, edge: usize) -> impl Iterator<Item = usize> {
    let range = move |axis: usize| -> Range<usize> {
        match direction[axis] {
            -1 => 0..1,
            0 => 0..edge,
            _ => edge - 1..edge,
        }
    };
    range(2).flat_map(move |z| {
        range(1).flat_map(move |y| range(0).map(move |x| index([x, y, z], edge)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_centre_rank_has_26_neighbours_and_a_corner_has_7() {
        let ranks_around = |rank| -> Vec<usize> {
            let neighbors = Grid::new(2, rank, 27).unwrap().neighbors();
            neighbors.map(|(_, rank)| rank).collect()
        };
        assert_eq!(ranks_around(13), Vec::from_iter((0..13).chain(14..27)));
        assert_eq!(ranks_around(0), [1, 3, 4, 9, 10, 12, 13]);
    }
}
