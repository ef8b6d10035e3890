//! The total wave as a PNG image, to scale, with y upwards.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use caliper::region;

use crate::field::Field;

type Colour = [u8; 3];

const TROUGH: Colour = [24, 72, 160];
const CALM: Colour = [248, 248, 246];
const CREST: Colour = [176, 28, 40];
const OBSTACLE: Colour = [48, 48, 48];

/// The amplitude of full colour: a wave of 1 and its reflection, in step.
const FULL_SCALE: f64 = 2.0;

/// Catches a mistyped folder before a long run, not after it.
pub fn check_folder(path: &Path) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    ensure!(
        folder.as_os_str().is_empty() || folder.is_dir(),
        "cannot write {}: create the folder {} first",
        path.display(),
        folder.display()
    );
    Ok(())
}

#[region]
pub fn save_picture(field: &Field, path: &Path) -> Result<()> {
    let (width, height) = size(field);
    let (columns, rows) = (field.grid.x.len(), field.grid.y.len());
    let total = field.total(0.0);
    let mut pixels = Vec::with_capacity(3 * width * height);
    for down in (0..height).rev() {
        let y = (down as f64 + 0.5) / height as f64 * (rows - 1) as f64;
        for across in 0..width {
            let x = (across as f64 + 0.5) / width as f64 * (columns - 1) as f64;
            pixels.extend(interpolate(&total, x, y).map_or(OBSTACLE, colour));
        }
    }

    let mut image = Vec::new();
    let mut encoder = png::Encoder::new(&mut image, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    std::fs::write(path, image).with_context(|| format!("cannot write {}", path.display()))
}

/// The longer side has a pixel for each grid point, within bounds that suit a screen.
fn size(field: &Field) -> (usize, usize) {
    let (x, y) = (&field.grid.x, &field.grid.y);
    let (width, height) = (x[x.len() - 1] - x[0], y[y.len() - 1] - y[0]);
    let scale = x.len().max(y.len()).clamp(800, 4096) as f64 / width.max(height);
    let pixels = |length: f64| (length * scale).round().max(1.0) as usize;
    (pixels(width), pixels(height))
}

/// The bilinear mean of the cell's corners that lie outside the obstacle, if they outweigh the rest.
fn interpolate(total: impl Fn(usize, usize) -> Option<f64>, x: f64, y: f64) -> Option<f64> {
    let sides = |at: f64| {
        [
            (at as usize, 1.0 - at.fract()),
            (at as usize + 1, at.fract()),
        ]
    };
    let (mut sum, mut weight) = (0.0, 0.0);
    for (j, weight_y) in sides(y) {
        for (i, weight_x) in sides(x) {
            if let Some(value) = total(i, j) {
                sum += weight_x * weight_y * value;
                weight += weight_x * weight_y;
            }
        }
    }
    (weight >= 0.5).then(|| sum / weight)
}

fn colour(value: f64) -> Colour {
    let extreme = if value < 0.0 { TROUGH } else { CREST };
    let strength = (value.abs() / FULL_SCALE).min(1.0);
    std::array::from_fn(|channel| {
        let (from, to) = (f64::from(CALM[channel]), f64::from(extreme[channel]));
        (from + strength * (to - from)).round() as u8
    })
}
