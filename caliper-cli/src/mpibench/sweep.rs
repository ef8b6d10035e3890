//! Times every operation at every size.
//!
//! A machine's speed drifts, and sizes measured one after the other would show a drift as a change
//! of protocol. So the trials of a size are spread over several sweeps of the whole run.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};
use caliper::timing::{Harness, Timing};
use caliper_analysis::network::fit;
use caliper_data::network::{Clock, Host, Network, Point, Series};
use caliper_data::text::counted;
use clap::ValueEnum;

use crate::Args;
use crate::operation::{Operation, Part};
use crate::world::{Place, World};

const TRIALS_PER_SWEEP: usize = 5;
const USUAL_SWEEPS: u32 = 9;
const USUAL_SECONDS: f64 = 15.0;
const PAGE: usize = 4096;
/// Enough to hide the loop around them.
const MULTIPLIES: u32 = 256;

pub struct Measured {
    curves: Vec<Curve>,
    multiplies: Timing,
}

struct Curve {
    operation: Operation,
    ranks: u32,
    timings: Vec<(u64, Timing)>,
}

/// Collective. All ranks get the same result.
pub fn measure(args: &Args, world: &World) -> Result<Measured> {
    let is_wanted = |operation: &&Operation| {
        args.operations.is_empty()
            || args.operations.contains(operation)
            || **operation == Operation::Memcpy
    };
    let mut curves = Vec::new();
    for &operation in Operation::value_variants().iter().filter(is_wanted) {
        let curve = |ranks| Curve {
            operation,
            ranks,
            timings: Vec::new(),
        };
        curves.extend(operation.series(world.all().size()).into_iter().map(curve));
    }
    let mut buffers = [(); 2].map(|()| vec![0_u8; args.max_bytes as usize + PAGE]);
    let start = Instant::now();
    for done in 1..=args.sweeps.unwrap_or(USUAL_SWEEPS) {
        for curve in &mut curves {
            curve.sweep(world, args.max_bytes, &mut buffers)?;
        }
        let seconds = world.all().largest(start.elapsed().as_secs_f64());
        let after_next = seconds * f64::from(done + 1) / f64::from(done);
        if args.sweeps.is_none() && after_next > USUAL_SECONDS {
            break;
        }
    }
    let (mut product, factor) = (1.5_f64, black_box(1.0));
    let multiply = || product = (0..MULTIPLIES).fold(product, |product, _| product * factor);
    let multiplies = Harness::new().all_ranks().measure(multiply);
    Ok(Measured { curves, multiplies })
}

impl Curve {
    fn sweep(&mut self, world: &World, max_bytes: u64, buffers: &mut [Vec<u8>; 2]) -> Result<()> {
        let harness = Harness::new().all_ranks().trials(TRIALS_PER_SWEEP);
        let mut sizes = fit::sizes(max_bytes);
        sizes.retain(|&bytes| bytes >= self.operation.least_bytes());
        for (index, bytes) in sizes.into_iter().enumerate() {
            let aligned = buffers.each_mut().map(|buffer| {
                let start = buffer.as_ptr().align_offset(PAGE);
                &mut buffer[start..][..bytes as usize]
            });
            let mut part = Part::new((self.operation, self.ranks), world, aligned);
            let timing = harness.measure(|| part.as_mut().map(Part::run));
            let is_right = part.is_none_or(Part::delivered_right_data);
            let own = if is_right {
                -1.0
            } else {
                world.all().rank().into()
            };
            let wrong_rank = world.all().largest(own);
            ensure!(
                wrong_rank < 0.0,
                "rank {wrong_rank} got wrong data in a {} of {} on {}; the MPI library, the \
                 network or the memory is faulty, so no times are reported",
                self.operation.name(),
                counted(bytes, "byte"),
                counted(self.ranks, "rank"),
            );
            match self.timings.get_mut(index) {
                Some((_, earlier)) => Timing::merge(earlier, &timing),
                None => self.timings.push((bytes, timing)),
            }
        }
        Ok(())
    }

    fn series(&self) -> Series {
        let share = self.operation.share_of_run();
        let point = |(bytes, timing): &(u64, Timing)| Point {
            bytes: *bytes,
            min: share * timing.min(),
            median: share * timing.median(),
            spread: timing.spread(),
            first: share * timing.first(),
            trials: timing.trials().len() as u64,
            repeats: timing.repeats(),
            first_page_faults: timing.first_page_faults(),
            page_faults: timing.page_faults(),
            context_switches: timing.context_switches(),
            too_short: timing.is_too_short(),
        };
        let points: Vec<Point> = self.timings.iter().map(point).collect();
        Series {
            operation: self.operation.name().to_owned(),
            ranks: self.ranks,
            pieces: fit::fit(points.iter().map(|point| (point.bytes, point.median))),
            points,
        }
    }
}

impl Measured {
    /// With the fits, and without notes.
    pub fn into_network(self, world: &World, places: &[Place]) -> Network {
        let mut hosts: Vec<Host> = Vec::new();
        for place in places {
            match hosts.iter_mut().find(|host| host.name == place.host) {
                Some(host) => host.ranks += 1,
                None => hosts.push(Host {
                    name: place.host.clone(),
                    ranks: 1,
                    cores: place.cores,
                }),
            }
        }
        Network {
            library: world.library(),
            ranks: world.all().size(),
            hosts,
            notes: Vec::new(),
            clock: Clock {
                resolution: self.multiplies.clock_resolution(),
                cost: self.multiplies.clock_cost(),
                wtick: world.wtick(),
                is_global: world.has_global_clock(),
            },
            multiply: self.multiplies.median() / f64::from(MULTIPLIES),
            series: self.curves.iter().map(Curve::series).collect(),
        }
    }
}
