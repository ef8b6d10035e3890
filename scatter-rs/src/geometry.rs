//! The obstacle's contour, and the grid around it.

use anyhow::{Result, ensure};

use crate::expression::Expression;

/// In wavelengths from the origin. Further out, rounding leaves too little of the wave's phase.
const FURTHEST: f64 = 1e7;

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

/// The ends of the obstacle's segments, in order.
pub struct Contour(Vec<Point>);

/// The coordinates of the grid's columns and rows.
pub struct Grid {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
}

impl Contour {
    pub fn sample(
        x: &Expression,
        y: &Expression,
        segments: usize,
        wavelength: f64,
    ) -> Result<Self> {
        let coordinate = |flag: &str, expression: &Expression, t: f64| {
            let value = expression.at(t);
            ensure!(
                value.is_finite(),
                "{flag} is {value} at t = {t}; the contour must be finite for t from 0 to 1"
            );
            ensure!(
                value.abs() <= FURTHEST * wavelength,
                "{flag} is {value:e} at t = {t}, over {FURTHEST:e} wavelengths from the origin; \
                 shrink the contour or raise -lambda"
            );
            Ok(value)
        };
        let points = evenly_spaced(0.0, 1.0, segments).map(|t| {
            Ok(Point {
                x: coordinate("-xc", x, t)?,
                y: coordinate("-yc", y, t)?,
            })
        });
        points.collect::<Result<_>>().map(Self)
    }

    /// Each segment's start and end.
    pub fn segments(&self) -> impl Iterator<Item = (Point, Point)> {
        self.0.array_windows().map(|&[start, end]| (start, end))
    }

    /// What, if anything, keeps this contour from being the outline that the method assumes.
    pub fn flaw(&self) -> Option<&'static str> {
        let (first, last) = (self.0[0], self.0[self.0.len() - 1]);
        let distance = |a: Point, b: Point| (a.x - b.x).hypot(a.y - b.y);
        let length: f64 = self.segments().map(|(a, b)| distance(a, b)).sum();
        let twice_area: f64 = self
            .segments()
            .map(|(a, b)| (a.x - first.x) * (b.y - a.y) - (a.y - first.y) * (b.x - a.x))
            .sum();
        if length == 0.0 {
            Some("the contour is a single point and scatters nothing; use t in -xc and -yc")
        } else if distance(first, last) > 1e-6 * length {
            Some("the contour is not closed; -xc and -yc should end at t = 1 where they start")
        } else if twice_area < -1e-12 * length * length {
            Some("the contour runs clockwise, so the obstacle is inside out; replace t by (1 - t)")
        } else {
            None
        }
    }
}

impl Grid {
    /// The contour's bounding box with the original's margins, cut into `nx` by `ny` cells.
    pub fn around(contour: &Contour, wavelength: f64, nx: usize, ny: usize) -> Self {
        let axis = |coordinate: fn(&Point) -> f64, before: f64, after: f64, cells| {
            let values = contour.0.iter().map(coordinate);
            let low = values.clone().fold(f64::INFINITY, f64::min) - before * wavelength;
            let high = values.fold(f64::NEG_INFINITY, f64::max) + after * wavelength;
            evenly_spaced(low, high, cells).collect()
        };
        Self {
            x: axis(|point| point.x, 5.0, 3.0, nx),
            y: axis(|point| point.y, 3.0, 4.0, ny),
        }
    }
}

/// Rounds as `numpy.linspace` does, so that the points are the original's.
fn evenly_spaced(low: f64, high: f64, steps: usize) -> impl Iterator<Item = f64> {
    let step = (high - low) / steps as f64;
    (0..steps).map(move |i| i as f64 * step + low).chain([high])
}
