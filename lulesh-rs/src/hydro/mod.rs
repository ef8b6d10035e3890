//! One rank's simulation, and the order of the steps in a cycle.
//!
//! Work is cut into blocks whose bounds and order of summation depend only on the mesh, so results
//! are the same to the last bit on any number of threads.

mod clock;
mod eos;
mod forces;
mod kinematics;
mod motion;
mod state;
mod viscosity;

use caliper::region;

use crate::comm::{Halo, Reported, World};
use crate::error::{Breakdown, Error};
use crate::grid::Grid;
use crate::mesh::Mesh;
use crate::options::Options;
use crate::regions::Regions;
use crate::simd::{Isa, Rows};
pub use clock::Clock;
use eos::Materials;
use forces::Forces;
use state::{Gas, Nodes, Shape};
use viscosity::Viscosity;

/// Packs in one task of a parallel loop: tens of microseconds of work.
const BLOCK: usize = 256;

/// What the kernels read and write.
pub struct Domain {
    pub isa: Isa,
    pub mesh: Mesh,
    pub nodes: Nodes,
    pub shape: Shape,
    pub gas: Gas,
}

pub struct Simulation<'a> {
    pub grid: Grid,
    pub domain: Domain,
    pub clock: Clock,
    pub region_of_element: Vec<u16>,
    world: &'a World,
    halo: Halo<'a>,
    forces: Forces,
    nodal_force: Rows,
    viscosity: Viscosity,
    materials: Materials,
    /// The longest stable step on this rank, or why there is none.
    stable_step: Result<f64, Breakdown>,
}

impl<'a> Simulation<'a> {
    pub fn new(world: &'a World, grid: Grid, regions: &Regions, options: &Options) -> Self {
        let mut halo = Halo::new(world, grid);
        let mesh = Mesh::new(grid);
        let mut nodes = Nodes::at_rest(grid);
        let shape = Shape::undeformed(&mesh, &nodes);
        nodes.weigh(grid, &mesh, shape.initial_volume.as_flattened(), &mut halo);
        // Ranks' elements differ by rounding, but all must take the same first step.
        let element_volume = world.min(shape.initial_volume[0][0]);
        let first_step = 0.5 * element_volume.cbrt() / (2.0 * state::blast_energy(grid)).sqrt();
        let region_of_element = regions.assign(grid.elements(), grid.rank);
        Self {
            grid,
            world,
            halo,
            clock: Clock::new(first_step, options.time_step),
            forces: Forces::new(&mesh, grid.size),
            nodal_force: Rows::zeroed(grid.nodes()),
            viscosity: Viscosity::new(grid, mesh.packs(), options.viscosity_limit),
            materials: Materials::new(regions, &region_of_element),
            region_of_element,
            stable_step: Ok(first_step),
            domain: Domain {
                isa: options.isa(),
                gas: Gas::before_blast(grid, mesh.packs()),
                mesh,
                nodes,
                shape,
            },
        }
    }

    /// Runs one cycle, unless the last one broke down on any rank.
    pub fn advance(&mut self) -> Result<(), Reported> {
        self.choose_step()?;
        self.stable_step = self.leapfrog();
        Ok(())
    }

    /// Fails on all ranks if the last cycle broke down on any.
    pub fn check(&self) -> Result<(), Reported> {
        let (rank, cycle) = (self.grid.rank, self.clock.cycle);
        let local = self
            .stable_step
            .map_err(|cause| Error::Breakdown { rank, cycle, cause });
        self.world.agree(local).map(drop)
    }

    #[region(name = "TimeIncrement")]
    fn choose_step(&mut self) -> Result<(), Reported> {
        // News of a breakdown rides on the reduction that every cycle needs anyway.
        let stable_step = self.world.min(self.stable_step.unwrap_or(-1.0));
        if stable_step < 0.0 {
            self.check()?;
        }
        self.clock.tick(stable_step);
        Ok(())
    }

    /// A rank that breaks down still finishes the cycle, as its neighbours wait for its messages.
    #[region(name = "LagrangeLeapFrog")]
    fn leapfrog(&mut self) -> Result<f64, Breakdown> {
        let nodes = self.advance_nodes();
        let elements = self.advance_elements();
        nodes
            .and(elements)
            .and(Ok(clock::stable_step(&self.domain)))
    }

    #[region(name = "LagrangeNodal")]
    fn advance_nodes(&mut self) -> Result<(), Breakdown> {
        let outcome = {
            caliper::scope!("CalcForceForNodes");
            let compute = |totals: &mut _| self.forces.compute(&self.domain, totals);
            self.halo.sum_nodes(&mut self.nodal_force, compute)
        };
        motion::advance(
            &mut self.domain,
            &self.nodal_force,
            self.clock.step,
            &mut self.halo,
        );
        outcome
    }

    #[region(name = "LagrangeElements")]
    fn advance_elements(&mut self) -> Result<(), Breakdown> {
        let shapes = kinematics::deform(&mut self.domain, self.clock.step);
        let viscosity = self.viscosity.update(&self.domain, &mut self.halo);
        self.materials.apply(&mut self.domain, &self.viscosity);
        kinematics::accept_volumes(&mut self.domain);
        shapes.and(viscosity)
    }
}
