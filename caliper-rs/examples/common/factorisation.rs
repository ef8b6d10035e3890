//! A tiled factorisation as a list of steps, so that priorities can look ahead.

use caliper::task::{self, Task};

use crate::common::Options;

pub struct Kernel {
    pub name: &'static str,
    /// In thirds of the cube of the tile size, in floating-point operations.
    pub cost: i64,
    pub run: fn(inputs: &[&[f64]], tile: &mut [f64]),
}

pub enum Step {
    /// Changes `tile`, reading `inputs`.
    Task {
        kernel: &'static Kernel,
        inputs: Vec<usize>,
        tile: usize,
        iteration: usize,
    },
    /// The thread that spawns the tasks changes the tile itself.
    #[allow(dead_code, reason = "only sparselu does")]
    Inline(&'static Kernel, usize),
    /// With `--sync taskwait`, a wait.
    EndOfPhase,
}

/// Tiles row by row. An absent one is empty, and stands for zeros.
pub struct Matrix {
    pub tiles: Vec<Vec<f64>>,
    pub across: usize,
    pub tile_size: usize,
}

impl Matrix {
    #[caliper::region(name = "fill")]
    pub fn new(
        across: usize,
        tile_size: usize,
        is_present: impl Fn(usize, usize) -> bool,
        entry: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let tile = |index: usize| {
            let (row, column) = (index / across, index % across);
            let length = usize::from(is_present(row, column)) * tile_size * tile_size;
            let (top, left) = (row * tile_size, column * tile_size);
            let at = |at: usize| entry(top + at / tile_size, left + at % tile_size);
            (0..length).map(at).collect()
        };
        Self {
            tiles: (0..across * across).map(tile).collect(),
            across,
            tile_size,
        }
    }

    pub fn entry(&self, row: usize, column: usize) -> f64 {
        let size = self.tile_size;
        let tile = &self.tiles[row / size * self.across + column / size];
        *tile.get(row % size * size + column % size).unwrap_or(&0.0)
    }

    #[caliper::region]
    pub fn factorise(&mut self, steps: &[Step], options: Options) {
        let priorities = match options.priorities {
            true => remaining_paths(steps, self.tiles.len()),
            false => vec![0; steps.len()],
        };
        task::scope(|scope| {
            let handles = self.tiles.iter_mut().map(|tile| scope.data(&mut tile[..]));
            let mut tiles: Vec<_> = handles.collect();
            for (step, priority) in steps.iter().zip(priorities) {
                match *step {
                    Step::Task {
                        kernel,
                        ref inputs,
                        tile,
                        iteration,
                    } => {
                        let inputs: Vec<_> = inputs.iter().map(|&at| tiles[at].input()).collect();
                        scope.spawn(
                            Task::new(kernel.name)
                                .priority(priority)
                                .iteration(iteration as u64),
                            (inputs, tiles[tile].inout()),
                            |(inputs, tile)| (kernel.run)(&inputs, tile),
                        );
                    }
                    Step::Inline(kernel, tile) => {
                        caliper::scope!(kernel.name);
                        (kernel.run)(&[], scope.get_mut(&mut tiles[tile]));
                    }
                    Step::EndOfPhase if options.waits() => scope.wait(),
                    Step::EndOfPhase => {}
                }
            }
        });
    }
}

/// The cost of the longest chain that starts with each step. A tile is read only when it is final.
fn remaining_paths(steps: &[Step], tiles: usize) -> Vec<i64> {
    let (mut paths, mut longest_using) = (vec![0; steps.len()], vec![0; tiles]);
    for (step, path) in steps.iter().zip(&mut paths).rev() {
        if let Step::Task {
            kernel,
            inputs,
            tile,
            ..
        } = step
        {
            *path = kernel.cost + longest_using[*tile];
            for &used in inputs.iter().chain([tile]) {
                longest_using[used] = longest_using[used].max(*path);
            }
        }
    }
    paths
}
