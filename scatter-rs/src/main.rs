//! A plane wave scattered by a two-dimensional obstacle, after <https://github.com/pletzer/scatter>.

mod expression;
mod field;
mod geometry;
mod obstacle;
mod options;
mod picture;
mod progress;
mod solve;
mod vtk;

use std::f64::consts::TAU;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};

use field::Field;
use geometry::{Contour, Grid};
use obstacle::Obstacle;
use options::Options;

fn main() -> ExitCode {
    let options = match Options::from_command_line() {
        Ok(options) => options,
        Err(code) => return code,
    };
    // Input is checked before the profile starts, so that a mistake overwrites no earlier one.
    match prepare(&options).and_then(|contour| run(&options, &contour)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn prepare(options: &Options) -> Result<Contour> {
    let contour = Contour::sample(&options.xc, &options.yc, options.nc, options.wavelength)?;
    if let Some(flaw) = contour.flaw() {
        eprintln!("warning: {flaw}");
    }
    if let Some(path) = &options.png {
        picture::check_folder(path)?;
    }
    rayon::ThreadPoolBuilder::new()
        .num_threads(options.threads.unwrap_or(0))
        .build_global()
        .context("cannot start the threads; lower --threads")?;
    Ok(contour)
}

#[caliper::main(
    config = "runtime-report,hatchet-region-profile(output=scatter-%threads%threads.json)"
)]
fn run(options: &Options, contour: &Contour) -> Result<()> {
    describe(options);
    let wavenumber = TAU / options.wavelength;
    let obstacle = Obstacle::new(contour, wavenumber, options.simd().0);
    let grid = Grid::around(contour, options.wavelength, options.nx, options.ny);
    let scattered = solve::solve(&obstacle, &grid, options.parallel);
    let field = Field {
        grid,
        wavenumber,
        scattered,
    };

    if options.checksum {
        let sum = field.checksum();
        writeln!(
            std::io::stdout(),
            "Sum of scattered field |amplitudes|^2: {sum}"
        )
        .context("cannot print the checksum")?;
    }
    if options.save {
        vtk::save_frames(&field)?;
    }
    if let Some(path) = &options.png {
        picture::save_picture(&field, path)?;
    }
    Ok(())
}

/// Records in the profile what sets this run apart from others.
fn describe(options: &Options) {
    caliper::metadata("threads", rayon::current_num_threads());
    caliper::metadata("parallel", format!("{:?}", options.parallel).to_lowercase());
    caliper::metadata("simd", options.simd().1);
    caliper::metadata("lambda", options.wavelength);
    caliper::metadata("nx", options.nx);
    caliper::metadata("ny", options.ny);
    caliper::metadata("nc", options.nc);
}
