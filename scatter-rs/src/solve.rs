//! Two ways to share the work among threads. Their regions have the same names, so that their
//! profiles can be compared.

use caliper::rayon::InContext;
use caliper::{region, scope};
use clap::ValueEnum;
use num_complex::Complex64;
use rayon::prelude::*;

use crate::field::Row;
use crate::geometry::{Grid, Point};
use crate::obstacle::Obstacle;
use crate::progress::Progress;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Parallel {
    /// Each thread takes whole rows of the grid. This one scales
    Rows,
    /// The threads split the contour, and meet twice at every grid point, as in the OpenMP original
    Segments,
}

#[region]
pub fn solve(obstacle: &Obstacle, grid: &Grid, parallel: Parallel) -> Vec<Row> {
    let progress = Progress::new(grid.y.len());
    let solve_row = |&y: &f64| {
        let points = grid.x.iter().map(|&x| Point { x, y });
        let row = match parallel {
            Parallel::Rows => whole_row(obstacle, points),
            Parallel::Segments => points.map(|point| shared_point(obstacle, point)).collect(),
        };
        let inside = row.iter().filter(|wave| wave.is_none()).count();
        caliper::count("points_inside", inside as u64);
        progress.advance();
        row
    };
    match parallel {
        // Rows are stolen one by one, so no thread is left to finish a long run of them alone.
        Parallel::Rows => grid
            .y
            .par_iter()
            .with_max_len(1)
            .in_context()
            .map(solve_row)
            .collect(),
        // The loop runs on a worker, which takes a share as OpenMP's primary thread does. A caller
        // outside the pool would be put to sleep and woken at every reduction.
        Parallel::Segments => caliper::rayon::scope(|_| grid.y.iter().map(solve_row).collect()),
    }
}

fn whole_row(obstacle: &Obstacle, points: impl Iterator<Item = Point> + Clone) -> Row {
    let blocks = obstacle.blocks();
    let inside: Vec<bool> = {
        scope!("inside_test");
        points
            .clone()
            .map(|point| obstacle.encloses(blocks, point))
            .collect()
    };
    scope!("sum_segments");
    points
        .zip(inside)
        .map(|(point, inside)| (!inside).then(|| obstacle.scattered(blocks, point)))
        .collect()
}

/// Gives each thread an equal share of the contour, like OpenMP's static schedule.
fn shared_point(obstacle: &Obstacle, point: Point) -> Option<Complex64> {
    let blocks = obstacle.blocks();
    let share = blocks.len().div_ceil(rayon::current_num_threads());
    let shares = || blocks.par_chunks(share).in_context();
    let inside = {
        scope!("inside_test");
        shares()
            .map(|blocks| obstacle.encloses(blocks, point))
            .reduce(|| true, |a, b| a && b)
    };
    (!inside).then(|| {
        scope!("sum_segments");
        shares()
            .map(|blocks| obstacle.scattered(blocks, point))
            .sum()
    })
}
