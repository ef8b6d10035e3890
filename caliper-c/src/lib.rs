//! `libcaliper.so`: the recorder of caliper-rs behind the interfaces that C programs use.
#![cfg(all(target_os = "linux", target_env = "gnu"))]
#![allow(unsafe_code)]

mod program;
mod start;
