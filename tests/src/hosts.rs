//! Two hosts as Open MPI sees them, with no privileges: the second is another loopback address. It
//! gets a daemon of its own through a remote shell, has another name, and is reached by TCP alone.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::{Scratch, mpirun, program, repository};

pub struct Hosts(Scratch);

impl Hosts {
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        let scratch = Scratch::default();
        let mut compile = program("cc");
        compile.args(["-shared", "-fPIC", "-o", "second_host.so"]);
        scratch.run(compile.arg(repository("tests/c/second_host.c")));
        // Stands in for ssh, and like it passes no configuration on.
        let shell = "#!/bin/sh\nshift\nunset CALI_CONFIG OMPI_CALI_CONFIG CALI_PRELOAD OMPI_CALI_PRELOAD RAYON_NUM_THREADS\n\
                     LD_PRELOAD=\"${0%/*}/second_host.so\" exec sh -c \"$*\"\n";
        let path = scratch.path("remote-shell");
        std::fs::write(&path, shell).unwrap();
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
        Self(scratch)
    }

    /// Starts one rank on each host. Add the program and its arguments.
    pub fn mpirun(&self) -> Command {
        let mut command = mpirun(2);
        command.args(["--host", "localhost,127.0.0.2", "--mca", "plm_rsh_agent"]);
        command.arg(self.0.path("remote-shell"));
        for (name, value) in [
            ("btl", "tcp,self"),
            ("btl_tcp_if_include", "lo"),
            ("oob_tcp_if_include", "lo"),
            // No name server knows the second host.
            ("if_base_do_not_resolve", "1"),
        ] {
            command.args(["--mca", name, value]);
        }
        command.args(["-x", "CALI_CONFIG"]);
        command
    }
}
