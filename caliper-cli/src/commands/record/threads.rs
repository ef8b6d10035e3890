//! Sets the number of rayon's threads, on other hosts too.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

const THREADS: &str = "RAYON_NUM_THREADS";
/// The variables that Open MPI passes to other hosts. Other launchers pass them all.
const FORWARDED: &str = "OMPI_MCA_mca_base_env_list";
/// Where Open MPI keeps the `-x` lines of its own files. Unlike the list above, it goes with `-x`.
const FORWARDED_AS_X: &str = "OMPI_MCA_mca_base_env_list_internal";

pub fn set(command: &mut Command, threads: u32) {
    command.env(THREADS, threads.to_string());
    let is_launcher = |word: &OsStr| {
        let name = Path::new(word).file_stem();
        name.is_some_and(|name| name == "mpirun" || name == "mpiexec")
    };
    let names_launcher = is_launcher(command.get_program()) || command.get_args().any(is_launcher);
    let has = |words: &[&str]| (command.get_args()).any(|it| words.iter().any(|word| it == *word));
    // Open MPI refuses the list together with -x, which a script or an appfile may use unseen.
    if !names_launcher || has(&["mca_base_env_list", "-tune", "--tune"]) {
        return;
    }
    let may_use_x = has(&["-x", "--x", "-app", "--app"]);
    let variable = match may_use_x && std::env::var_os(FORWARDED).is_none() {
        true => FORWARDED_AS_X,
        false => FORWARDED,
    };
    let mut list = std::env::var_os(variable).unwrap_or_default();
    list.push(if list.is_empty() { "" } else { ";" });
    list.push(THREADS);
    command.env(variable, list);
}
