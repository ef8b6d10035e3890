//! Process-wide names and call paths. Each is made once, lives for good and is compared by
//! address, so reading one takes no lock.

mod construct;
mod name;
mod path;
mod table;
mod tallies;

pub use construct::Labelled;
pub use name::{Name, clip};
pub use path::{Origin, Path};
pub use tallies::{Tallies, Tally};

#[cfg(any(test, reads_stacks))]
pub use path::MAX_DEPTH;

/// The caps on names and paths hold for each session.
pub fn start_session() {
    name::start_session();
    path::start_session();
}
