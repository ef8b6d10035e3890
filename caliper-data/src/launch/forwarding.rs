//! Makes Open MPI pass variables to the ranks on other hosts. Other launchers pass them all.

use std::ffi::{OsStr, OsString};
use std::path::Path;

const FORWARDED: &str = "OMPI_MCA_mca_base_env_list";
/// Where Open MPI keeps the `-x` lines of its own files. Unlike the list above, it goes with `-x`.
const FORWARDED_AS_X: &str = "OMPI_MCA_mca_base_env_list_internal";

/// The variable to set for `command`, if that names the launcher, and its value.
pub fn forwarding(command: &[OsString], names: &[&str]) -> Option<(&'static str, OsString)> {
    let is_launcher = |word: &OsString| {
        let name = Path::new(word).file_stem().and_then(OsStr::to_str);
        matches!(name, Some("mpirun" | "mpiexec" | "orterun"))
    };
    let has = |words: &[&str]| command.iter().any(|it| words.iter().any(|word| it == word));
    // Open MPI refuses the list together with -x, which a script or an appfile may use unseen.
    if !command.iter().any(is_launcher) || has(&["mca_base_env_list", "-tune", "--tune"]) {
        return None;
    }
    let may_use_x = has(&["-x", "--x", "-app", "--app"]);
    let variable = match may_use_x && std::env::var_os(FORWARDED).is_none() {
        true => FORWARDED_AS_X,
        false => FORWARDED,
    };
    let earlier = std::env::var_os(variable).filter(|list| !list.is_empty());
    let list = earlier.into_iter().chain(names.iter().map(OsString::from));
    Some((variable, Vec::from_iter(list).join(OsStr::new(";"))))
}
