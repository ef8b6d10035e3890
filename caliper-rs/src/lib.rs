//! A region profiler for threaded and MPI programs, with Caliper-compatible output.
//!
//! Mark code with [`#[region]`](macro@region) and [`scope!`], put [`#[caliper::main]`](macro@main)
//! on `main`, and run with `CALI_CONFIG=runtime-report`. `CALI_CONFIG=help` lists the rest.
//!
//! ```
//! use caliper::{region, scope};
//!
//! #[region]
//! fn solve(cells: &mut [f64]) {
//!     scope!("relax");
//!     cells.iter_mut().for_each(|cell| *cell *= 0.5);
//!     caliper::count("cells", cells.len());
//! }
//!
//! #[caliper::main(config = "runtime-report")]
//! fn main() {
//!     caliper::metadata("problem_size", 30);
//!     solve(&mut [1.0; 30]);
//! }
//! ```
//!
//! | Feature | Adds |
//! |---|---|
//! | `record` (default) | The recorder. A library leaves it out with `default-features = false`; its annotations then do nothing, unless the program turns it on |
//! | `rayon` (default) | Regions in rayon jobs nest under their caller; the module `rayon`; `task::scope` |
//! | `mpi` | One profile for all ranks, and MPI calls in it, with no change to the program |
//! | `tracing` | The module `tracing`, whose layer and subscriber turn spans into regions |
//! | `sampling` | The recipes `hatchet-sample-profile` and `sample-report`, on x86-64 and aarch64 Linux |
//! | `off` | The same signatures with no code behind them; only [`timing`] still measures |

// Each of these uses only those above it. A test checks that.
mod operands;

#[cfg(not(feature = "record"))]
mod bare;

#[cfg(feature = "record")]
mod os;

#[cfg(feature = "record")]
mod config;

#[cfg(feature = "record")]
mod recorder;

#[cfg(feature = "record")]
mod collectors;

#[cfg(feature = "record")]
mod annotate;

#[cfg(feature = "record")]
mod session;

#[cfg(feature = "record")]
mod adapters;

#[doc(hidden)]
#[cfg(feature = "record")]
pub mod __private;

#[cfg(not(feature = "record"))]
pub use bare::*;

#[cfg(feature = "rayon")]
pub use adapters::rayon;
#[cfg(feature = "tracing")]
pub use adapters::tracing;
#[cfg(feature = "record")]
pub use annotate::context::Context;
#[cfg(feature = "record")]
pub use annotate::heap::Heap;
#[cfg(feature = "record")]
pub use annotate::iteration::{Iteration, iteration};
#[cfg(feature = "record")]
pub use annotate::metric::count;
#[cfg(feature = "record")]
pub use annotate::region::{Region, enter};
#[cfg(feature = "record")]
pub use annotate::{task, timing};
#[cfg(feature = "record")]
pub use config::Config;
#[cfg(feature = "record")]
pub use session::profile::{Node, Profile};
#[cfg(feature = "record")]
pub use session::stretch::Stretch;
#[cfg(feature = "record")]
pub use session::{Session, metadata};

/// A bad configuration, a session that cannot start, or a profile that could not be written.
///
/// ```
/// let error: caliper::Error = "runtime-reprot".parse::<caliper::Config>().unwrap_err();
/// assert!(error.to_string().contains("runtime-report"));
/// ```
#[cfg(feature = "record")]
pub use caliper_data::error::Error;

/// What [`metadata`] takes.
///
/// ```
/// use caliper::Value;
///
/// assert_eq!(Value::from(30_usize), Value::Integer(30));
/// assert_eq!(Value::from("sedov").to_string(), "sedov");
/// ```
#[cfg(feature = "record")]
pub use caliper_data::value::Value;

/// Opens a region that lasts until the end of the enclosing block.
///
/// With a string literal it costs little more than two clock reads while recording, and one load
/// otherwise. Any other expression goes through [`enter`].
///
/// ```
/// let session = caliper::Session::start(caliper::Config::new())?;
/// for _ in 0..3 {
///     caliper::scope!("halo");
/// }
/// assert_eq!(session.finish()?.find(&["halo"]).unwrap().count(), 3);
/// # Ok::<(), caliper::Error>(())
/// ```
#[macro_export]
macro_rules! scope {
    ($name:literal $(,)?) => {
        let _region = $crate::__private::Site::enter({
            static SITE: $crate::__private::Site =
                $crate::__private::Site::new($name, ::core::file!(), ::core::line!());
            &SITE
        });
    };
    ($name:expr $(,)?) => {
        let _region = $crate::enter(::core::convert::AsRef::<str>::as_ref(&$name));
    };
}

/// Makes a function, or every method of an `impl` block, a region.
///
/// A function's region has its name; a method of an annotated block is `Type::method`.
/// `#[region(name = "...")]` chooses the name, or on a block the prefix. `#[region(skip)]` leaves a
/// method out. No argument is captured. A visit costs what [`scope!`] does.
///
/// Functions of one name stay apart, and are shown with as much of their paths as it takes.
///
/// An `async fn` is charged the time in its polls, on whichever thread. It counts one visit, from
/// the first poll to its completion. Tasks that a body gives to `tokio::spawn` continue under it.
///
/// ```
/// use caliper::region;
///
/// struct Mesh;
///
/// #[region]
/// impl Mesh {
///     fn refine(&mut self) {}
/// }
///
/// #[region(name = "step")]
/// fn advance(mesh: &mut Mesh) {
///     mesh.refine();
/// }
///
/// let session = caliper::Session::start(caliper::Config::new())?;
/// advance(&mut Mesh);
/// assert!(session.finish()?.find(&["step", "Mesh::refine"]).is_some());
/// # Ok::<(), caliper::Error>(())
/// ```
pub use caliper_macros::region;

/// Records a function as the region `main`, as `CALI_CONFIG` asks, and writes the output at its end.
///
/// If the variable is unset or empty, `config = "..."` applies; without that, nothing is recorded.
/// A mistake in the configuration, or an output that cannot be written, ends the program at once
/// with exit code 2. The function need not be `main` itself: parse flags first, and `--help`
/// writes no profile. It may stand above or below `#[tokio::main]`.
///
/// On a test, the region has the test's name. The tests of a program share one profile, which is
/// written when the program ends.
///
/// ```
/// #[caliper::main(config = "runtime-report")]
/// fn main() {
///     caliper::scope!("solve");
/// }
/// ```
pub use caliper_macros::main;
