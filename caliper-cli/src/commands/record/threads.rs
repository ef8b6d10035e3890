//! Sets the number of rayon's threads, on other hosts too.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

const THREADS: &str = "RAYON_NUM_THREADS";
/// The variables that Open MPI passes to other hosts. Other launchers pass them all.
const FORWARDED: &str = "OMPI_MCA_mca_base_env_list";

pub fn set(command: &mut Command, threads: u32) {
    command.env(THREADS, threads.to_string());
    let is_launcher = |word: &OsStr| {
        let name = Path::new(word).file_stem();
        name.is_some_and(|name| name == "mpirun" || name == "mpiexec")
    };
    let names_launcher = is_launcher(command.get_program()) || command.get_args().any(is_launcher);
    // Open MPI refuses the list together with -x, which a script may use unseen.
    let has_own_list = |word: &_| word == "-x" || word == "--x" || word == "mca_base_env_list";
    if names_launcher && !command.get_args().any(has_own_list) {
        let mut list = std::env::var_os(FORWARDED).unwrap_or_default();
        list.push(if list.is_empty() { "" } else { ";" });
        list.push(THREADS);
        command.env(FORWARDED, list);
    }
}
