//! Whose code a function is, within a binary that holds the program's.

use std::path::Path;

use super::{Language, Symbol};
use crate::profile::Source;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    /// The program, or a dependency other than those below.
    Program,
    /// The standard library of Rust or C++, and what the C library's headers define.
    Standard,
    /// rayon's iterators and sorts, which do the program's work.
    Rayon,
    /// rayon's scheduler and its queues.
    Scheduler,
    /// tokio, and the crates that wrap the futures which it polls.
    Executor,
    /// rsmpi, and this library.
    Wrapper,
}

impl Symbol {
    /// The file decides where there is one, since an inlined function's name may lack its crate.
    pub fn owner(&self) -> Owner {
        const STANDARD_FOLDERS: [&str; 3] = ["/rustc/", "/rust/deps/", "/lib/rustlib/src/"];
        if self.function.starts_with("__rust") {
            return Owner::Standard;
        }
        if self.language != Language::Rust {
            return self.owner_outside_rust();
        }
        let Some(Source { file, .. }) = &self.source else {
            return owner_of_crate(crate_of_function(&self.function));
        };
        if STANDARD_FOLDERS.iter().any(|folder| file.contains(folder)) {
            return Owner::Standard;
        }
        let folder = package_folder(file).rsplit('/').next().unwrap_or_default();
        let is_version = |text: &str| {
            let numbers = text.splitn(3, '.').take(2);
            numbers.filter(|it| it.parse::<u32>().is_ok()).count() == 2
        };
        let mut dashes = folder.match_indices('-');
        let versioned = dashes.find(|(at, _)| is_version(&folder[at + 1..]));
        match (versioned, folder) {
            (Some((at, _)), _) => owner_of_crate(&folder[..at].replace('-', "_")),
            // A program may well have folders of these names.
            (None, "core" | "std" | "alloc" | "mpi" | "conv" | "caliper") => Owner::Program,
            (None, _) => owner_of_crate(&folder.replace('-', "_")),
        }
    }

    fn owner_outside_rust(&self) -> Owner {
        const HEADERS: [&str; 6] = [
            "/include/c++/",
            "/lib/gcc/",
            "/lib/clang/",
            "/usr/include/bits/",
            "-linux-gnu/bits/",
            "/include/caliper/",
        ];
        const PREFIXES: [&str; 9] = [
            "std::",
            "__gnu_cxx::",
            "__cxxabiv1::",
            "__cxa_",
            "_gfortran",
            "_Fortran",
            "Fortran::runtime::",
            "MPI::",
            "__libc_",
        ];
        let is_standard = match &self.source {
            // A program may define `std::hash` for its own types.
            Some(Source { file, .. }) => {
                let is_c_header = Path::new(file).parent() == Some(Path::new("/usr/include"));
                is_c_header || HEADERS.iter().any(|folder| file.contains(folder))
            }
            None => PREFIXES.iter().any(|it| self.function.starts_with(it)),
        };
        match is_standard {
            true => Owner::Standard,
            false => Owner::Program,
        }
    }
}

/// The path up to the last `src`.
pub fn package_folder(file: &str) -> &str {
    around_src(file).0
}

/// What stands before and after that. `rsplit` would take longer to prepare its search.
pub fn around_src(file: &str) -> (&str, &str) {
    const SRC: &str = "/src/";
    let found = memchr::memmem::rfind(file.as_bytes(), SRC.as_bytes());
    found.map_or(("", file), |at| (&file[..at], &file[at + SRC.len()..]))
}

fn owner_of_crate(name: &str) -> Owner {
    match name {
        "core" | "std" | "alloc" | "hashbrown" => Owner::Standard,
        "rayon" => Owner::Rayon,
        "rayon_core" | "crossbeam_deque" | "crossbeam_epoch" | "crossbeam_utils" => {
            Owner::Scheduler
        }
        "tokio" | "tokio_util" | "mio" | "futures_util" | "futures_executor" | "tracing"
        | "tracing_core" | "tracing_subscriber" => Owner::Executor,
        "mpi" | "mpi_sys" | "conv" | "caliper" | "caliper_rs" => Owner::Wrapper,
        _ => Owner::Program,
    }
}

/// In `<T as mpi::Trait>::method` the type has no crate, and the trait tells whose code it is.
fn crate_of_function(function: &str) -> &str {
    let before = function.split_once("::").map_or("", |(before, _)| before);
    let is_outside_a_name = |c: char| !c.is_alphanumeric() && c != '_';
    before.rsplit(is_outside_a_name).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn owners_are_told_by_file_or_else_by_name() {
        let by_file = |file: &str| {
            let (file, function) = (file.to_owned(), "call".to_owned());
            let source = Some(Source { file, line: 1 });
            Symbol {
                function,
                source,
                language: Language::Rust,
                ..Symbol::default()
            }
            .owner()
        };
        assert_eq!(by_file("/rustc/1f/library/core/src/a.rs"), Owner::Standard);
        assert_eq!(by_file("/r/src/i/rayon-1.12.0/src/a.rs"), Owner::Rayon);
        assert_eq!(by_file("/app/vendor/rayon-core/src/a.rs"), Owner::Scheduler);
        assert_eq!(by_file("/r/caliper-rs-0.1.0/src/a.rs"), Owner::Wrapper);
        assert_eq!(by_file("/mpi-2d-heat/src/main.rs"), Owner::Program);
        assert_eq!(by_file("/app/core/src/lib.rs"), Owner::Program);
        assert_eq!(by_file("/caliper-rs/examples/heat.rs"), Owner::Program);

        let by_name = |function: &str| {
            let (function, source) = (function.to_owned(), None);
            Symbol {
                function,
                source,
                language: Language::Rust,
                ..Symbol::default()
            }
            .owner()
        };
        assert_eq!(by_name("<T as mpi::Root>::gather_into"), Owner::Wrapper);
        assert_eq!(
            by_name("<&app::Mesh as core::fmt::Debug>::fmt"),
            Owner::Program
        );
        assert_eq!(by_name("rayon_core::join::join_context"), Owner::Scheduler);
    }

    #[test]
    fn standard_headers_are_not_the_programs_and_crate_names_mean_nothing_in_c() {
        let owner = |function: &str, file: Option<&str>| {
            let source = file.map(|file| Source {
                file: file.to_owned(),
                line: 1,
            });
            Symbol {
                function: function.to_owned(),
                source,
                ..Symbol::default()
            }
            .owner()
        };
        assert_eq!(owner("std::sort", None), Owner::Standard);
        assert_eq!(
            owner("at", Some("/opt/gcc/include/c++/12/array")),
            Owner::Standard
        );
        assert_eq!(
            owner("atoi", Some("/usr/include/stdlib.h")),
            Owner::Standard
        );
        assert_eq!(
            owner("std::hash::operator()", Some("/app/key.h")),
            Owner::Program
        );
        assert_eq!(owner("core::solve", None), Owner::Program);
        assert_eq!(
            owner("halo", Some("/app/mpi-1.2/src/halo.c")),
            Owner::Program
        );
    }
}
