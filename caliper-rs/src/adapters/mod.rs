//! Other libraries' work as regions. The adapters never use one another.

#[cfg(feature = "rayon")]
pub mod rayon;
#[cfg(feature = "tracing")]
pub mod tracing;
