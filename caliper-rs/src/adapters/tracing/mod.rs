//! `tracing` spans as regions, in the same tree as `#[region]`.
//!
//! ```
//! use tracing_subscriber::prelude::*;
//!
//! #[tracing::instrument]
//! fn solve() {
//!     caliper::scope!("halo");
//! }
//!
//! tracing_subscriber::registry().with(caliper::tracing::layer()).init();
//! let session = caliper::Session::start(caliper::Config::new())?;
//! solve();
//! assert!(session.finish()?.find(&["solve", "halo"]).is_some());
//! # Ok::<(), caliper::Error>(())
//! ```

mod fields;
mod gate;
mod layer;
mod names;
mod regions;
mod slots;
mod span;
mod spans;
mod subscriber;

pub use layer::{Layer, layer};
pub use subscriber::{Subscriber, subscriber};
