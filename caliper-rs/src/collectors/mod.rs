//! What adds columns or events to a run. A session turns on those that its configuration names.

pub mod budget;
pub mod cores;
pub mod cost;
#[cfg(all(feature = "mpi", not(feature = "off")))]
pub mod mpi;
#[cfg(target_os = "linux")]
pub mod resources;
#[cfg_attr(
    not(all(feature = "sampling", target_os = "linux", target_arch = "x86_64")),
    path = "sampling/absent.rs"
)]
pub mod sampling;
#[cfg(feature = "tracing")]
pub mod spans;
pub mod trace;
pub mod traffic;
