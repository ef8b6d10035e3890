//! The MPI that the process has loaded, bound at run time. Nothing here needs MPI's header or
//! library to build, so one build serves every MPI that `caliper-data` describes.
#![allow(unsafe_code, non_snake_case)]
// `timing` alone uses little of it.
#![cfg_attr(feature = "off", allow(dead_code))]

pub mod library;
pub mod pmpi;
