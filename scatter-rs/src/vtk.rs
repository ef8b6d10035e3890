//! One period of the total wave, as legacy VTK files with the original's names and layout.

use std::f64::consts::TAU;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result};
use caliper::rayon::InContext;
use caliper::region;
use rayon::prelude::*;

use crate::field::Field;

const FRAMES: u32 = 20;

#[region]
pub fn save_frames(field: &Field) -> Result<()> {
    (0..FRAMES)
        .into_par_iter()
        .in_context()
        .try_for_each(|frame| {
            let name = format!("scatter_{frame}.vtk");
            let phase = TAU * f64::from(frame) / f64::from(FRAMES);
            write_frame(&name, field, phase).with_context(|| format!("cannot write {name}"))
        })
}

#[region]
fn write_frame(name: &str, field: &Field, phase: f64) -> io::Result<()> {
    let mut file = BufWriter::new(File::create(name)?);
    let (columns, rows) = (field.grid.x.len(), field.grid.y.len());
    writeln!(file, "# vtk DataFile Version 3.0")?;
    writeln!(file, "Incident plus scattered wave\nASCII")?;
    writeln!(
        file,
        "DATASET RECTILINEAR_GRID\nDIMENSIONS {columns} {rows} 1"
    )?;
    for (axis, coordinates) in [
        ("X", &field.grid.x[..]),
        ("Y", &field.grid.y),
        ("Z", &[0.0]),
    ] {
        writeln!(file, "{axis}_COORDINATES {} double", coordinates.len())?;
        write_line(&mut file, coordinates.iter())?;
    }
    let points = columns * rows;
    writeln!(
        file,
        "POINT_DATA {points}\nFIELD FieldData 1\ntotal 1 {points} float"
    )?;
    let total = field.total(phase);
    for j in 0..rows {
        write_line(
            &mut file,
            (0..columns).map(|i| total(i, j).unwrap_or(0.0) as f32),
        )?;
    }
    file.flush()
}

fn write_line(file: &mut impl Write, values: impl Iterator<Item: Display>) -> io::Result<()> {
    for value in values {
        write!(file, "{value} ")?;
    }
    writeln!(file)
}
