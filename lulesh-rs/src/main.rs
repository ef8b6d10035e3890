//! LULESH 2.0: the Sedov blast on an unstructured hexahedral mesh, on MPI ranks, rayon threads and
//! SIMD lanes, with the region names of the C++ code's Caliper profile.

mod comm;
mod error;
mod grid;
mod hexahedron;
mod hydro;
mod mesh;
mod options;
mod regions;
mod report;
mod resources;
mod simd;
mod vtk;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;

use comm::{Reported, World};
use error::Error;
use grid::Grid;
use hydro::Simulation;
use options::Options;
use regions::Regions;

fn main() -> ExitCode {
    let world = World::start();
    let options = match Options::try_parse() {
        Ok(options) => options,
        Err(message) => {
            if world.rank() == 0 {
                // With the terminal gone there is nobody left to tell.
                let _ = message.print();
            }
            return ExitCode::from(message.exit_code() as u8);
        }
    };
    let prepared = world.agree(prepare(&world, &options));
    match prepared.and_then(|(grid, regions)| run(&world, &options, grid, &regions)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Reported) => ExitCode::FAILURE,
    }
}

/// Everything that can refuse a run. It comes before profiling starts, to spare an earlier profile.
fn prepare(world: &World, options: &Options) -> Result<(Grid, Regions), Error> {
    let host = world.host();
    let grid = Grid::new(options.size.into(), world.rank(), world.ranks())?;
    let regions = Regions::new(options.regions, options.balance, options.cost)?;
    host.check_memory(grid)?;
    host.start_threads()?;
    Ok((grid, regions))
}

#[caliper::main(
    config = "runtime-report,hatchet-region-profile(output=lulesh-%mpi.world.size%ranks.json),profile.mpi"
)]
fn run(world: &World, options: &Options, grid: Grid, regions: &Regions) -> Result<(), Reported> {
    let mut simulation = Simulation::new(world, grid, regions, options);
    let isa = simulation.domain.isa.name();
    caliper::metadata("problem_size", options.size);
    caliper::metadata("elements", grid.total_elements());
    caliper::metadata("regions", options.regions);
    caliper::metadata("region_balance", options.balance);
    caliper::metadata("region_cost", options.cost);
    caliper::metadata("threads", rayon::current_num_threads());
    caliper::metadata("simd", isa);

    let speaks = grid.rank == 0 && !options.quiet;
    let say = |text: String| if speaks { print(&text) } else { Ok(()) };
    world.agree(say(report::banner(grid, options.iterations, isa)))?;

    world.barrier();
    let start = Instant::now();
    let mut printed = Ok(());
    while !simulation.clock.has_ended() && Some(simulation.clock.cycle) != options.iterations {
        let _cycle = caliper::iteration("cycle", simulation.clock.cycle + 1);
        simulation.advance()?;
        if options.progress {
            printed = printed.and_then(|()| say(report::progress(&simulation.clock)));
        }
    }
    let seconds = world.max(start.elapsed().as_secs_f64());
    simulation.check()?;
    caliper::metadata("cycles", simulation.clock.cycle);
    caliper::metadata("elapsed_time", seconds);

    world.agree(printed.and_then(|()| say(report::results(&simulation, seconds))))?;
    if options.visualize {
        let index = vtk::save(world, &simulation, options.files)?;
        world.agree(say(format!("Mesh saved as {index}\n")))?;
    }
    Ok(())
}

/// A reader that has left, as `head` does, is no reason to lose the run.
fn print(text: &str) -> Result<(), Error> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Error::Write {
            target: "to standard output".into(),
            cause,
        }),
        _ => Ok(()),
    }
}
