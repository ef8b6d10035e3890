//! OpenMP's two ways in: the tools interface OMPT, and the functions of GCC's runtime, which lacks it.

mod binary;
#[cfg(target_arch = "x86_64")]
mod gomp;
mod ompt;
