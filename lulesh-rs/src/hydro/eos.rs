//! The equation of state of an ideal gas, evaluated region by region.
//!
//! A dear region gathers its elements and evaluates them many times over, to the same result. That
//! stands for a costly material, and is the load imbalance that LULESH exists to show.

use std::cell::RefCell;
use std::hint::black_box;

use caliper::rayon::InContext;
use caliper::region;
use fearless_simd::{f64x4, prelude::*};
use rayon::prelude::*;

use super::Domain;
use super::state::Gas;
use super::viscosity::Viscosity;
use crate::regions::Regions;
use crate::simd::{Indices, Isa, LANES, Pack, flush, gather, load, splat, vectorized};

const GAMMA_MINUS_ONE: f64 = 2.0 / 3.0;
/// Energies, pressures and viscosities below this count as zero.
const CUTOFF: f64 = 1e-7;
const LEAST_ENERGY: f64 = -1e15;
const LEAST_VOLUME: f64 = 1e-9;
const GREATEST_VOLUME: f64 = 1e9;
const LEAST_SQUARED_SOUND_SPEED: f64 = 0.1111111e-36;
const LEAST_SOUND_SPEED: f64 = 0.3333333e-18;

/// The points in a time step at which the gas is evaluated.
const MIDDLE: usize = 0;
const END: usize = 1;

thread_local! {
    static CELLS: RefCell<Vec<Cell>> = const { RefCell::new(Vec::new()) };
}

/// Four elements of one region, gathered side by side.
#[derive(Clone, Default)]
#[repr(C, align(64))]
struct Cell {
    energy: Pack,
    volume: Pack,
    compression: [Pack; 2],
    pressure: [Pack; 2],
    volume_change: Pack,
    /// Pressure and viscosity at the start of the step.
    old_stress: Pack,
    linear: Pack,
    quadratic: Pack,
    viscosity: Pack,
}

/// A cache-sized part of one region.
struct Batch {
    repeats: u32,
    /// In rising order. Spare lanes repeat the last element.
    elements: Vec<Indices>,
    /// Energy, pressure, viscosity and speed of sound.
    results: Vec<[Pack; 4]>,
}

pub struct Materials {
    batches: Vec<Batch>,
    /// The evaluations of all elements in one cycle.
    evaluations: u64,
}

impl Materials {
    pub fn new(regions: &Regions, region_of_element: &[u16]) -> Self {
        let mut members = vec![Vec::new(); regions.count()];
        for (element, region) in region_of_element.iter().enumerate() {
            members[usize::from(*region)].push(element as u32);
        }
        // Long batches keep the cost of timing them low; more threads need shorter ones.
        let length = (1024 / rayon::current_num_threads()).clamp(64, 512);
        let (mut batches, mut evaluations) = (Vec::new(), 0);
        for (region, mut members) in members.into_iter().enumerate() {
            let Some(&last) = members.last() else {
                continue;
            };
            let repeats = regions.repeats(region);
            evaluations += u64::from(repeats) * members.len() as u64;
            members.resize(members.len().next_multiple_of(LANES), last);
            batches.extend(members.as_chunks().0.chunks(length).map(|elements| Batch {
                repeats,
                elements: elements.to_vec(),
                results: vec![Default::default(); elements.len()],
            }));
        }
        Self {
            batches,
            evaluations,
        }
    }

    /// Brings the gas to the end of the time step.
    #[region(name = "ApplyMaterialPropertiesForElems")]
    pub fn apply(&mut self, domain: &mut Domain, viscosity: &Viscosity) {
        caliper::count("eos_evaluations", self.evaluations);
        let batches = self.batches.par_iter_mut().with_max_len(1).in_context();
        batches.for_each(|batch| batch.evaluate(domain, viscosity));
        self.store(&mut domain.gas);
    }

    /// Regions interleave, so each thread takes a stretch of the mesh and picks its results out.
    fn store(&self, gas: &mut Gas) {
        let length = gas.energy.len().div_ceil(rayon::current_num_threads()) * LANES;
        let stretches = (
            gas.energy.as_flattened_mut().par_chunks_mut(length),
            gas.pressure.as_flattened_mut().par_chunks_mut(length),
            gas.viscosity.as_flattened_mut().par_chunks_mut(length),
            gas.sound_speed.as_flattened_mut().par_chunks_mut(length),
        );
        let stretches = stretches.into_par_iter().enumerate().in_context();
        stretches.for_each(|(stretch, (energy, pressure, viscosity, sound_speed))| {
            let first = stretch * length;
            for batch in &self.batches {
                let elements = batch.elements.as_flattened();
                let position =
                    |bound| elements.partition_point(|element| (*element as usize) < bound);
                for index in position(first)..position(first + length) {
                    let element = elements[index] as usize - first;
                    [
                        energy[element],
                        pressure[element],
                        viscosity[element],
                        sound_speed[element],
                    ] = batch.results[index / LANES]
                        .each_ref()
                        .map(|pack| pack[index % LANES]);
                }
            }
        });
    }
}

impl Batch {
    #[region(name = "EvalEOSForElems")]
    fn evaluate(&mut self, domain: &Domain, viscosity: &Viscosity) {
        CELLS.with_borrow_mut(|cells| {
            cells.resize(cells.len().max(self.elements.len()), Cell::default());
            let cells = &mut cells[..self.elements.len()];
            for _ in 0..self.repeats {
                vectorized!(domain.isa, |simd| gather_kernel(
                    simd,
                    domain,
                    viscosity,
                    &self.elements,
                    cells
                ));
                integrate_energy(domain.isa, cells);
                // The compiler must not see that only the last pass counts.
                black_box(&mut *cells);
            }
            caliper::scope!("CalcSoundSpeedForElems");
            vectorized!(domain.isa, |simd| {
                for (result, cell) in self.results.iter_mut().zip(&*cells) {
                    let speed = cell.sound_speed(load(simd, cell.volume), END).to_array();
                    *result = [cell.energy, cell.pressure[END], cell.viscosity, speed];
                }
            });
        });
    }
}

#[inline(always)]
fn gather_kernel<S: Simd>(
    simd: S,
    domain: &Domain,
    terms: &Viscosity,
    elements: &[Indices],
    cells: &mut [Cell],
) {
    // Equal lengths let one bounds check serve all seven fields.
    let length = domain.mesh.packs();
    let [
        volume,
        change,
        energy,
        pressure,
        viscosity,
        linear,
        quadratic,
    ] = [
        domain.shape.new_volume[..length].as_flattened(),
        domain.shape.volume_change[..length].as_flattened(),
        domain.gas.energy[..length].as_flattened(),
        domain.gas.pressure[..length].as_flattened(),
        domain.gas.viscosity[..length].as_flattened(),
        terms.linear[..length].as_flattened(),
        terms.quadratic[..length].as_flattened(),
    ];
    let zero = splat(simd, 0.0);
    for (cell, &elements) in cells.iter_mut().zip(elements) {
        let volume = gather(simd, volume, elements)
            .max(LEAST_VOLUME)
            .min(GREATEST_VOLUME);
        let change = gather(simd, change, elements);
        let (crushed, void) = (
            volume.simd_le(LEAST_VOLUME),
            volume.simd_ge(GREATEST_VOLUME),
        );
        let at_end = volume.recip() - 1.0;
        let in_middle = crushed.select(at_end, (volume - change * 0.5).recip() - 1.0);
        let pressure = void.select(zero, gather(simd, pressure, elements));
        cell.volume = volume.to_array();
        cell.volume_change = change.to_array();
        cell.compression[MIDDLE] = void.select(zero, in_middle).to_array();
        cell.compression[END] = void.select(zero, at_end).to_array();
        cell.old_stress = (pressure + gather(simd, viscosity, elements)).to_array();
        cell.energy = gather(simd, energy, elements).to_array();
        cell.linear = gather(simd, linear, elements).to_array();
        cell.quadratic = gather(simd, quadratic, elements).to_array();
    }
}

/// Integrates the work of compression over the step: a half step, a prediction and a correction.
#[region(name = "CalcEnergyForElems")]
fn integrate_energy(isa: Isa, cells: &mut [Cell]) {
    vectorized!(isa, |simd| {
        for cell in &mut *cells {
            let work = load(simd, cell.volume_change) * 0.5 * load(simd, cell.old_stress);
            cell.energy = (load(simd, cell.energy) - work)
                .max(LEAST_ENERGY)
                .to_array();
        }
    });
    update_pressure(isa, cells, MIDDLE);
    vectorized!(isa, |simd| {
        for cell in &mut *cells {
            let volume = (load(simd, cell.compression[MIDDLE]) + 1.0).recip();
            let viscosity = cell.shock_viscosity(volume, MIDDLE);
            let middle = load(simd, cell.pressure[MIDDLE]) + viscosity;
            cell.viscosity = viscosity.to_array();
            cell.add_work((load(simd, cell.old_stress) * 3.0 - middle * 4.0) * 0.5);
        }
    });
    update_pressure(isa, cells, END);
    vectorized!(isa, |simd| {
        for cell in &mut *cells {
            let middle = load(simd, cell.pressure[MIDDLE]) + load(simd, cell.viscosity);
            let end =
                load(simd, cell.pressure[END]) + cell.shock_viscosity(load(simd, cell.volume), END);
            cell.add_work((load(simd, cell.old_stress) * 7.0 - middle * 8.0 + end) * (-1.0 / 6.0));
        }
    });
    update_pressure(isa, cells, END);
    vectorized!(isa, |simd| {
        for cell in &mut *cells {
            cell.viscosity =
                flush(cell.shock_viscosity(load(simd, cell.volume), END), CUTOFF).to_array();
        }
    });
}

#[region(name = "CalcPressureForElems")]
fn update_pressure(isa: Isa, cells: &mut [Cell], when: usize) {
    vectorized!(isa, |simd| {
        for cell in &mut *cells {
            let pressure = flush(
                cell.pressure_per_energy(simd, when) * load(simd, cell.energy),
                CUTOFF,
            );
            let void = load(simd, cell.volume).simd_ge(GREATEST_VOLUME);
            cell.pressure[when] = void.select(splat(simd, 0.0), pressure.max(0.0)).to_array();
        }
    });
}

impl Cell {
    #[inline(always)]
    fn pressure_per_energy<S: Simd>(&self, simd: S, when: usize) -> f64x4<S> {
        (load(simd, self.compression[when]) + 1.0) * GAMMA_MINUS_ONE
    }

    #[inline(always)]
    fn sound_speed<S: Simd>(&self, volume: f64x4<S>, when: usize) -> f64x4<S> {
        let simd = volume.simd;
        let squared = load(simd, self.energy) * GAMMA_MINUS_ONE
            + volume
                * volume
                * self.pressure_per_energy(simd, when)
                * load(simd, self.pressure[when]);
        let cold = squared.simd_le(LEAST_SQUARED_SOUND_SPEED);
        cold.select(splat(simd, LEAST_SOUND_SPEED), squared.sqrt())
    }

    /// The artificial viscosity, which only compression raises.
    #[inline(always)]
    fn shock_viscosity<S: Simd>(&self, volume: f64x4<S>, when: usize) -> f64x4<S> {
        let simd = volume.simd;
        let viscosity =
            self.sound_speed(volume, when) * load(simd, self.linear) + load(simd, self.quadratic);
        let expanding = load(simd, self.volume_change).simd_gt(0.0);
        expanding.select(splat(simd, 0.0), viscosity)
    }

    /// Adds `stress` times the change of volume to the energy.
    #[inline(always)]
    fn add_work<S: Simd>(&mut self, stress: f64x4<S>) {
        let energy =
            load(stress.simd, self.energy) + stress * load(stress.simd, self.volume_change);
        self.energy = flush(energy, CUTOFF).max(LEAST_ENERGY).to_array();
    }
}
