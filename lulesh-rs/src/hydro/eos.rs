//! The equation of state of an ideal gas, evaluated region by region.
//!
//! A dear region gathers its elements and evaluates them many times over, to the same result. That
//! stands for a costly material, and is the load imbalance that LULESH exists to show.

use std::cell::RefCell;
use std::hint::black_box;

use caliper::rayon::InContext;
use caliper::region;
use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::Domain;
use super::state::Gas;
use super::viscosity::Viscosity;
use crate::regions::Regions;
use crate::simd::{Indices, Isa, LANES, Lanes, Pack, prefetch, vectorized};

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

const PACKS_AHEAD: usize = 6;

thread_local! {
    static CELLS: RefCell<Vec<Cell>> = const { RefCell::new(Vec::new()) };
}

/// Eight elements of one region, gathered side by side.
#[derive(Clone, Default)]
#[repr(C, align(64))]
struct Cell {
    energy: Pack,
    volume: [Pack; 2],
    pressure: Pack,
    volume_change: Pack,
    /// Pressure and viscosity at the start of the step, and later a sum with those in its middle.
    stress: Pack,
    linear: Pack,
    quadratic: Pack,
    viscosity: Pack,
}

/// A cache-sized part of one region. Both lists are in rising order.
struct Batch {
    repeats: u32,
    /// The packs of the mesh that lie wholly in the region.
    packs: Vec<u32>,
    /// Its other elements. Spare lanes repeat the last.
    strays: Vec<Indices>,
    /// Energy, pressure, viscosity and speed of sound: of the packs, and then of the strays.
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
        let length = (4096 / rayon::current_num_threads()).clamp(256, 2048);
        let (mut batches, mut evaluations) = (Vec::new(), 0);
        for (region, members) in members.iter().enumerate() {
            let repeats = regions.repeats(region);
            evaluations += u64::from(repeats) * members.len() as u64;
            batches.extend(
                members
                    .chunks(length)
                    .map(|elements| Batch::new(elements, repeats)),
            );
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
        let length = gas.energy.len().div_ceil(rayon::current_num_threads());
        let stretches = (
            gas.energy.par_chunks_mut(length),
            gas.pressure.par_chunks_mut(length),
            gas.viscosity.par_chunks_mut(length),
            gas.sound_speed.par_chunks_mut(length),
        );
        let stretches = stretches.into_par_iter().enumerate().in_context();
        stretches.for_each(|(stretch, fields)| {
            let mut fields = fields.into();
            for batch in &self.batches {
                batch.store(stretch * length, &mut fields);
            }
        });
    }
}

impl Batch {
    fn new(elements: &[u32], repeats: u32) -> Self {
        let pack_of = |element: u32| element / LANES as u32;
        let (mut packs, mut strays) = (Vec::new(), Vec::new());
        for group in elements.chunk_by(|a, b| pack_of(*a) == pack_of(*b)) {
            match group.len() {
                LANES => packs.push(pack_of(group[0])),
                _ => strays.extend_from_slice(group),
            }
        }
        let last = strays.last().copied().unwrap_or_default();
        strays.resize(strays.len().next_multiple_of(LANES), last);
        let strays = strays.as_chunks().0.to_vec();
        let results = vec![Default::default(); packs.len() + strays.len()];
        Self {
            repeats,
            packs,
            strays,
            results,
        }
    }

    #[region(name = "EvalEOSForElems")]
    fn evaluate(&mut self, domain: &Domain, viscosity: &Viscosity) {
        CELLS.with_borrow_mut(|cells| {
            cells.resize(cells.len().max(self.results.len()), Cell::default());
            let cells = &mut cells[..self.results.len()];
            for _ in 0..self.repeats {
                vectorized!(domain.isa, |unit| self
                    .gather(unit, domain, viscosity, cells));
                integrate_energy(domain.isa, cells);
                // The compiler must not see that only the last pass counts.
                black_box(&mut *cells);
            }
            caliper::scope!("CalcSoundSpeedForElems");
            vectorized!(domain.isa, |unit| {
                for (result, cell) in self.results.iter_mut().zip(&*cells) {
                    [result[0], result[1], result[2]] =
                        [cell.energy, cell.pressure, cell.viscosity];
                    for lanes in unit.parts() {
                        lanes.store(&mut result[3], cell.sound_speed(lanes, END));
                    }
                }
            });
        });
    }

    #[inline(always)]
    fn gather<L: Lanes>(&self, unit: L, domain: &Domain, terms: &Viscosity, cells: &mut [Cell]) {
        // Equal lengths let one bounds check serve all seven fields.
        let length = domain.mesh.packs();
        let fields = [
            &domain.shape.new_volume[..length],
            &domain.shape.volume_change[..length],
            &domain.gas.energy[..length],
            &domain.gas.pressure[..length],
            &domain.gas.viscosity[..length],
            &terms.linear[..length],
            &terms.quadratic[..length],
        ];
        let mut values = [unit.splat(0.0); 7];
        let (of_packs, of_strays) = cells.split_at_mut(self.packs.len());
        for (at, (cell, &pack)) in of_packs.iter_mut().zip(&self.packs).enumerate() {
            if let Some(&later) = self.packs.get(at + PACKS_AHEAD) {
                fields
                    .iter()
                    .for_each(|field| prefetch(field, later as usize));
            }
            for lanes in unit.parts() {
                for field in 0..fields.len() {
                    values[field] = lanes.load(&fields[field][pack as usize]);
                }
                cell.start(lanes, values);
            }
        }
        for (cell, strays) in of_strays.iter_mut().zip(&self.strays) {
            for lanes in unit.parts() {
                for field in 0..fields.len() {
                    values[field] = lanes.gather(fields[field], strays);
                }
                cell.start(lanes, values);
            }
        }
    }

    /// Stores the results that belong into `fields`, which start at the pack `first`.
    fn store(&self, first: usize, fields: &mut [&mut [Pack]; 4]) {
        let end = first + fields[0].len();
        let position = |bound| self.packs.partition_point(|pack| (*pack as usize) < bound);
        for index in position(first)..position(end) {
            for (field, result) in fields.iter_mut().zip(&self.results[index]) {
                field[self.packs[index] as usize - first] = *result;
            }
        }
        let (strays, results) = (
            self.strays.as_flattened(),
            &self.results[self.packs.len()..],
        );
        let position =
            |bound| strays.partition_point(|element| (*element as usize) < bound * LANES);
        for index in position(first)..position(end) {
            let element = strays[index] as usize - first * LANES;
            for (field, result) in fields.iter_mut().zip(&results[index / LANES]) {
                field.as_flattened_mut()[element] = result[index % LANES];
            }
        }
    }
}

/// Integrates the work of compression from the middle of the step: a prediction and a correction.
#[region(name = "CalcEnergyForElems")]
fn integrate_energy(isa: Isa, cells: &mut [Cell]) {
    update_pressure(isa, cells, MIDDLE);
    vectorized!(isa, |unit| {
        for cell in &mut *cells {
            for lanes in unit.parts() {
                let start = lanes.load(&cell.stress);
                let middle = lanes.load(&cell.pressure) + cell.shock_viscosity(lanes, MIDDLE);
                cell.add_work(lanes, (start * 3.0 - middle * 4.0) * 0.5);
                lanes.store(&mut cell.stress, start * 7.0 - middle * 8.0);
            }
        }
    });
    update_pressure(isa, cells, END);
    vectorized!(isa, |unit| {
        for cell in &mut *cells {
            for lanes in unit.parts() {
                let end = lanes.load(&cell.pressure) + cell.shock_viscosity(lanes, END);
                cell.add_work(lanes, (lanes.load(&cell.stress) + end) * (-1.0 / 6.0));
            }
        }
    });
    update_pressure(isa, cells, END);
    vectorized!(isa, |unit| {
        for cell in &mut *cells {
            for lanes in unit.parts() {
                let viscosity = lanes.flush(cell.shock_viscosity(lanes, END), CUTOFF);
                lanes.store(&mut cell.viscosity, viscosity);
            }
        }
    });
}

#[region(name = "CalcPressureForElems")]
fn update_pressure(isa: Isa, cells: &mut [Cell], when: usize) {
    vectorized!(isa, |unit| {
        for cell in &mut *cells {
            for lanes in unit.parts() {
                let volume = lanes.load(&cell.volume[when]);
                let pressure = lanes.load(&cell.energy) * GAMMA_MINUS_ONE / volume;
                let is_none = pressure.simd_lt(CUTOFF) | volume.simd_ge(GREATEST_VOLUME);
                lanes.store(
                    &mut cell.pressure,
                    is_none.select(lanes.splat(0.0), pressure),
                );
            }
        }
    });
}

impl Cell {
    /// Takes the gas at the start of the step, and does the work of its first half.
    #[inline(always)]
    fn start<L: Lanes>(&mut self, lanes: L, fields: [L::Vector; 7]) {
        let [
            volume,
            change,
            energy,
            pressure,
            viscosity,
            linear,
            quadratic,
        ] = fields;
        let volume = volume.max(LEAST_VOLUME).min(GREATEST_VOLUME);
        let (crushed, void) = (
            volume.simd_le(LEAST_VOLUME),
            volume.simd_ge(GREATEST_VOLUME),
        );
        let stress = void.select(lanes.splat(0.0), pressure) + viscosity;
        lanes.store(
            &mut self.energy,
            (energy - change * 0.5 * stress).max(LEAST_ENERGY),
        );
        lanes.store(
            &mut self.volume[MIDDLE],
            (crushed | void).select(volume, volume - change * 0.5),
        );
        lanes.store(&mut self.volume[END], volume);
        lanes.store(&mut self.volume_change, change);
        lanes.store(&mut self.stress, stress);
        lanes.store(&mut self.linear, linear);
        lanes.store(&mut self.quadratic, quadratic);
    }

    #[inline(always)]
    fn sound_speed<L: Lanes>(&self, lanes: L, when: usize) -> L::Vector {
        let enthalpy =
            lanes.load(&self.energy) + lanes.load(&self.volume[when]) * lanes.load(&self.pressure);
        let (squared, least) = (enthalpy * GAMMA_MINUS_ONE, lanes.splat(LEAST_SOUND_SPEED));
        let cold = squared.simd_le(LEAST_SQUARED_SOUND_SPEED);
        // The C++ code takes no root in cold gas either.
        if cold.all_true() {
            least
        } else {
            cold.select(least, squared.sqrt())
        }
    }

    /// The artificial viscosity, which only compression raises.
    #[inline(always)]
    fn shock_viscosity<L: Lanes>(&self, lanes: L, when: usize) -> L::Vector {
        let viscosity =
            self.sound_speed(lanes, when) * lanes.load(&self.linear) + lanes.load(&self.quadratic);
        let expanding = lanes.load(&self.volume_change).simd_gt(0.0);
        expanding.select(lanes.splat(0.0), viscosity)
    }

    /// Adds `stress` times the change of volume to the energy.
    #[inline(always)]
    fn add_work<L: Lanes>(&mut self, lanes: L, stress: L::Vector) {
        let energy = lanes.load(&self.energy) + stress * lanes.load(&self.volume_change);
        lanes.store(
            &mut self.energy,
            lanes.flush(energy, CUTOFF).max(LEAST_ENERGY),
        );
    }
}
