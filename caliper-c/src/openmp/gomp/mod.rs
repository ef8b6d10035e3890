//! Stands in for those functions of GCC's runtime, libgomp, by which a program starts threads and
//! tasks or waits for them. Their names and arguments are those of libgomp's ABI.

mod call;
mod entries;
mod parallel;
mod runtimes;
mod tasks;
