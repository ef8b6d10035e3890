//! Communication between ranks. `World` has the same methods with MPI and without.

mod halo;
#[cfg_attr(feature = "mpi", path = "world_mpi.rs")]
#[cfg_attr(not(feature = "mpi"), path = "world_single.rs")]
mod world;

pub use halo::Halo;
pub use world::World;

use crate::error::Error;

/// Proof that all ranks know of a failure, and that the user has been told.
pub struct Reported;

impl World {
    /// Fails on every rank if `result` is an error on any. Only the first such rank prints its own.
    pub fn agree<T>(&self, result: Result<T, Error>) -> Result<T, Reported> {
        let rank = self.rank() as f64;
        let first_failed = self.min(if result.is_err() { rank } else { f64::INFINITY });
        match result {
            Ok(value) if first_failed.is_infinite() => Ok(value),
            Err(error) if first_failed == rank => {
                eprintln!("lulesh: error: {error}");
                Err(Reported)
            }
            _ => Err(Reported),
        }
    }

    pub fn max(&self, value: f64) -> f64 {
        -self.min(-value)
    }
}
