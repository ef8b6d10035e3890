//! Two ways to share the work among threads. Their regions have the same names, so that their
//! profiles can be compared.

use caliper::rayon::InContext;
use caliper::{region, scope};
use clap::ValueEnum;
use num_complex::Complex64;
use rayon::prelude::*;

use crate::field::Scattered;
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
pub fn solve(obstacle: &Obstacle, grid: &Grid, parallel: Parallel) -> Scattered {
    let (width, height) = (grid.x.len(), grid.y.len());
    let mut amplitudes = vec![Complex64::ZERO; width * height];
    let mut inside = vec![false; width * height];
    let progress = Progress::new(height);
    let solve_row = |(&y, (amplitudes, inside)): (&f64, (&mut [Complex64], &mut [bool]))| {
        let points = grid.x.iter().map(|&x| Point { x, y });
        match parallel {
            Parallel::Rows => whole_row(obstacle, points, amplitudes, inside),
            Parallel::Segments => {
                for (at, point) in points.enumerate() {
                    let wave = shared_point(obstacle, point);
                    (amplitudes[at], inside[at]) = (wave.unwrap_or_default(), wave.is_none());
                }
            }
        }
        let count = inside.iter().filter(|&&is_inside| is_inside).count();
        caliper::count("points_inside", count as u64);
        progress.advance();
    };
    match parallel {
        // Rows are stolen one by one, so no thread is left to finish a long run of them alone.
        Parallel::Rows => {
            let rows = amplitudes
                .par_chunks_mut(width)
                .zip(inside.par_chunks_mut(width));
            let rows = grid.y.par_iter().zip(rows).with_max_len(1);
            rows.in_context().for_each(solve_row);
        }
        // The loop runs on a worker, which takes a share as OpenMP's primary thread does. A caller
        // outside the pool would be put to sleep and woken at every reduction.
        Parallel::Segments => caliper::rayon::scope(|_| {
            let rows = amplitudes.chunks_mut(width).zip(inside.chunks_mut(width));
            grid.y.iter().zip(rows).for_each(solve_row);
        }),
    }
    Scattered { amplitudes, inside }
}

fn whole_row(
    obstacle: &Obstacle,
    points: impl Iterator<Item = Point> + Clone,
    amplitudes: &mut [Complex64],
    inside: &mut [bool],
) {
    let blocks = obstacle.blocks();
    {
        scope!("inside_test");
        for (point, inside) in points.clone().zip(&mut *inside) {
            *inside = obstacle.encloses(blocks, point);
        }
    }
    scope!("sum_segments");
    for (at, point) in points.enumerate().filter(|(at, _)| !inside[*at]) {
        amplitudes[at] = obstacle.scattered(blocks, point);
    }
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
