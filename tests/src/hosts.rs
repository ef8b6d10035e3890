//! Two hosts on this machine: network namespaces joined by one link, and connected to nothing else.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::{Scratch, mpirun, program};

const SUBNET: &str = "10.77.0";

pub struct Hosts {
    namespaces: [String; 2],
    scratch: Scratch,
}

impl Hosts {
    /// Needs root, and `ip` from iproute2.
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        let hosts = Self {
            namespaces: [1, 2].map(|host| format!("cali-{}-{host}", std::process::id())),
            scratch: Scratch::default(),
        };
        let ip = |arguments: String| hosts.scratch.run(program("ip").args(arguments.split(' ')));
        let [first, second] = &hosts.namespaces;
        ip(format!("netns add {first}"));
        ip(format!("netns add {second}"));
        ip(format!(
            "-n {first} link add wire type veth peer name wire netns {second}"
        ));
        for (host, namespace) in (1..).zip(&hosts.namespaces) {
            ip(format!(
                "-n {namespace} address add {SUBNET}.{host}/24 dev wire"
            ));
            ip(format!("-n {namespace} link set wire up"));
            ip(format!("-n {namespace} link set lo up"));
        }
        // Stands in for ssh, and like it passes no configuration on.
        let shell = format!(
            "#!/bin/sh\nshift\nunset CALI_CONFIG OMPI_CALI_CONFIG RAYON_NUM_THREADS\n\
             exec ip netns exec {second} unshare --uts sh -c \"hostname second; $*\"\n"
        );
        let path = hosts.scratch.path("remote-shell");
        std::fs::write(&path, shell).unwrap();
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
        hosts
    }

    /// Starts one rank on each host. Add the program and its arguments.
    pub fn mpirun(&self) -> Command {
        let mut command = program("ip");
        command.args(["netns", "exec", &self.namespaces[0]]);
        let launcher = mpirun(2);
        command
            .arg(launcher.get_program())
            .args(launcher.get_args());
        command.args(["--host", &format!("{SUBNET}.1,{SUBNET}.2")]);
        command.args(["--mca", "plm_rsh_agent"]);
        command.arg(self.scratch.path("remote-shell"));
        command.args(["--mca", "btl", "tcp,self", "-x", "CALI_CONFIG"]);
        command
    }
}

impl Drop for Hosts {
    fn drop(&mut self) {
        for namespace in &self.namespaces {
            self.scratch
                .attempt(program("ip").args(["netns", "delete", namespace]));
        }
    }
}
