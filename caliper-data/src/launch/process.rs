//! Where this process came from.

/// Positions in `/proc/PID/stat`, after the command's name.
const PARENT_FIELD: usize = 1;
const TERMINAL_FIELD: usize = 4;

/// The parent first.
pub fn ancestors() -> impl Iterator<Item = u32> {
    let parent = |&process: &u32| status_field(process, PARENT_FIELD).filter(|&parent| parent > 0);
    std::iter::successors(parent(&std::process::id()), parent)
}

/// By `MPI_Comm_spawn`, as Open MPI and MPICH tell it. The launcher is then the parent process.
pub fn was_spawned() -> bool {
    std::env::var_os("OMPI_PARENT_PORT").is_some()
        || std::env::var_os("PMI_SPAWNED").is_some_and(|value| value == "1")
}

/// The device number of a process's terminal, or 0 if it has none.
pub fn terminal(process: u32) -> Option<u32> {
    status_field(process, TERMINAL_FIELD)
}

fn status_field(process: u32, position: usize) -> Option<u32> {
    let status = std::fs::read(format!("/proc/{process}/stat")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let mut fields = status.rsplit_once(')')?.1.split_whitespace();
    fields.nth(position)?.parse().ok()
}
