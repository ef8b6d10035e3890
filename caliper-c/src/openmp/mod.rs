//! OpenMP's two ways in: the tools interface OMPT, and the functions of GCC's runtime, which lacks it.

mod binary;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod gomp;
mod ompt;
