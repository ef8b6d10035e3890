//! Profiles to and from files. Each format's writer stands beside its reader.

mod whole_file;

pub use whole_file::WholeFile;
