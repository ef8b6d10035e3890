//! What kind of code a binary holds, told by its file.

use crate::python::names::Origin;

/// A binary's part in a program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Library {
    /// The executable, or a library of the user's.
    Own,
    /// One of the system's that is not known by name. An installed program may live in it.
    Installed,
    /// Part of Python's standard library, or of a package that is installed in it.
    Package,
    /// One that programs only call, such as BLAS.
    Common,
    /// The C library, the loader, and the runtimes of languages.
    Runtime,
    OpenMp,
    Mpi,
    /// The one that `cali record` preloads.
    Caliper,
}

/// Names without `lib` and version. A star stands for any ending.
#[rustfmt::skip]
const KNOWN: [(Library, &[&str]); 5] = [
    (Library::Runtime, &[
        "c", "m", "mvec", "dl", "rt", "pthread", "resolv", "nss_*", "ld", "vdso", "linux",
        "gcc_s", "atomic", "stdc++", "c++", "c++abi", "unwind", "gfortran", "quadmath", "flang*",
        "FortranRuntime", "pgmath", "nvf", "nvc", "nvcpumath", "ifcore*", "ifport", "imf", "svml",
        "intlc", "irc", "irng", "asan", "tsan", "ubsan", "lsan", "jemalloc", "tcmalloc*",
        "mimalloc", "tbbmalloc*", "ffi",
    ]),
    (Library::OpenMp, &["gomp", "omp", "iomp5", "nvomp", "archer", "omptarget"]),
    (Library::Mpi, &[
        "mpi", "mpi_cxx", "mpi_mpifh", "mpi_usempi*", "mpi_abi", "mpi_cray", "mpi_gnu*",
        "mpi_intel*", "mpi_nvidia", "mpi_ibm*", "mpich*", "mpicxx", "mpifort*", "open-pal",
        "open-rte", "prrte", "pmix", "pmi", "pmi2", "mca_*", "pmix_mca_*",
    ]),
    (Library::Caliper, &["caliper", "caliper_c", "caliper_hooks"]),
    (Library::Common, &[
        "blas", "cblas", "openblas*", "scipy_openblas*", "flexiblas*", "blis", "atlas", "satlas",
        "tatlas", "mkl_*", "sci_*", "lapack", "lapacke", "scalapack*", "fftw3*", "gsl", "gslcblas",
        "hdf5*", "netcdf*", "pnetcdf", "z", "bz2", "lzma", "zstd", "lz4", "ssl", "crypto", "tbb",
        "cuda", "cudart", "cublas*", "cufft", "nvidia", "amdhip64", "hsa", "event", "event_*",
        "hwloc", "numa", "ucp", "ucs", "uct*", "ucm", "ucc", "fabric", "psm2", "psm_infinipath",
        "infinipath", "ibverbs", "rdmacm",
    ]),
];
const SYSTEM_FOLDERS: [&str; 7] = [
    "/usr/lib/",
    "/usr/lib64/",
    "/lib/",
    "/lib64/",
    "/usr/bin/",
    "/bin/",
    "/usr/libexec/",
];

impl Library {
    pub fn of(file: &str) -> Self {
        let name = file.rsplit('/').next().unwrap_or(file);
        let Some((stem, _)) = name.split_once(".so") else {
            return Self::Own;
        };
        let is_prefixed = ["lib", "ld-", "linux-", "mca_", "pmix_mca_"]
            .iter()
            .any(|it| stem.starts_with(it));
        let stem = stem.strip_prefix("lib").unwrap_or(stem);
        // Python's wheels and old C libraries put a hash or a version after a dash.
        let is_named = |known: &&str| match known.strip_suffix('*') {
            Some(prefix) => stem.starts_with(prefix),
            None => (stem.strip_prefix(*known))
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', '.'])),
        };
        match KNOWN
            .iter()
            .find(|(_, names)| is_prefixed && names.iter().any(is_named))
        {
            Some(&(library, _)) => library,
            None if Origin::of(file).is_installed() => Self::Package,
            None if is_installed(file) => Self::Installed,
            None => Self::Own,
        }
    }

    pub fn may_be_programs(self) -> bool {
        matches!(self, Self::Own | Self::Installed | Self::Package)
    }
}

/// Whether the file came with the system.
pub fn is_installed(file: &str) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| file.starts_with(folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libraries_are_known_by_name_wherever_they_lie() {
        for (file, expected) in [
            ("/lib/x86_64-linux-gnu/libc.so.6", Library::Runtime),
            ("/lib64/libm-2.17.so", Library::Runtime),
            ("/lib64/ld-linux-x86-64.so.2", Library::Runtime),
            ("linux-vdso.so.1", Library::Runtime),
            ("/env/torch.libs/libgomp-a34b3233.so.1", Library::OpenMp),
            ("/opt/ompi/lib/libmpi_usempif08.so.40", Library::Mpi),
            ("/opt/ompi/lib/openmpi/mca_btl_vader.so", Library::Mpi),
            ("/opt/lib/libopenblasp-r0.3.21.so", Library::Common),
            ("/home/.cache/libcaliper.so", Library::Caliper),
            (
                "/usr/lib/x86_64-linux-gnu/liblammps.so.0",
                Library::Installed,
            ),
            ("/app/libmesh.so", Library::Own),
            ("/app/libmpi_helpers.so", Library::Own),
            ("/app/util.so", Library::Own),
            ("/app/c", Library::Own),
        ] {
            assert_eq!(Library::of(file), expected, "{file}");
        }
    }
}
