//! This process's place in a parallel job, and a name for the job on which its ranks agree with no
//! message between them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use super::marks::Topic;
use super::process;

/// Rank and size, as Open MPI, MPICH and Slurm tell them.
const PLACES: [[&str; 2]; 3] = [
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"],
    ["PMI_RANK", "PMI_SIZE"],
    SLURM_PLACE,
];
const SLURM_PLACE: [&str; 2] = ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS"];

/// What names a launch. The first variable of a list tells whether the list applies.
const LAUNCH_NAMES: [&[&str]; 3] = [
    // Open MPI 4 has only 16 bits for a namespace, but gives each job a random number too.
    &["PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"],
    &["PMI_JOBID", "SLURM_RESTART_COUNT"],
    &["SLURM_STEP_ID", "SLURM_JOB_ID", "SLURM_RESTART_COUNT"],
];
/// What other launchers and batch systems call their jobs.
const OTHER_NAMES: [&str; 5] = [
    "SLURM_JOB_ID",
    "PBS_JOBID",
    "LSB_JOBID",
    "FLUX_JOB_ID",
    "PALS_APID",
];

/// Read once, because `MPI_Init` may change the environment.
static LAUNCH: LazyLock<u64> = LazyLock::new(launch);

/// Rank and size. A program that a rank starts inherits the launcher's variables, and is no rank.
pub fn place() -> (u32, u32) {
    let is_ours = |&place: &_| !topic_of(place).is_marked_by_ancestor();
    place_from_launcher().filter(is_ours).unwrap_or((0, 1))
}

/// The same on all ranks of a job of several, and different for another job.
pub fn job_id(size: u32) -> String {
    format!("{:08x}", hash((*LAUNCH, size)) as u32)
}

/// False also where the launcher does not tell.
pub fn is_on_one_host(size: u32) -> bool {
    let here = number("OMPI_COMM_WORLD_LOCAL_SIZE").or(number("MPI_LOCALNRANKS"));
    here.map_or(number("SLURM_STEP_NUM_NODES") == Some(1), |ranks| {
        ranks == size
    })
}

/// A rank marks it, to show the programs that it starts that its place is taken.
pub fn topic_of(place: (u32, u32)) -> Topic {
    Topic::of((*LAUNCH, place))
}

fn number(variable: &str) -> Option<u32> {
    std::env::var(variable).ok()?.parse().ok()
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn place_from_launcher() -> Option<(u32, u32)> {
    let read = |[rank, size]: [&str; 2]| number(rank).zip(number(size));
    let (variables, place) = PLACES
        .into_iter()
        .find_map(|variables| Some((variables, read(variables)?)))?;
    let is_from_srun =
        variables != PLACES[0] && Some(place) == read(SLURM_PLACE) && hydra_launch().is_none();
    let is_typed = is_from_srun && place.0 == 0 && is_inside_srun_shell();
    (place.0 < place.1 && !is_typed).then_some(place)
}

/// `srun --pty bash` gives its shell the variables of task 0, and every command inherits them.
fn is_inside_srun_shell() -> bool {
    let has_terminal = ["SLURM_PTY_PORT", "SLURM_PTY_WIN_ROW"]
        .iter()
        .any(|variable| std::env::var_os(variable).is_some());
    let task = number("SLURM_TASK_PID");
    // An `srun` typed into that shell passes the terminal's variables on, but its tasks have none.
    let lacks_terminal = |task| process::terminal(task) == Some(0);
    has_terminal && task != Some(std::process::id()) && !task.is_some_and(lacks_terminal)
}

fn launch() -> u64 {
    let values = |variables: &[&str]| Vec::from_iter(variables.iter().map(std::env::var_os));
    if let Some(launch) = hydra_launch() {
        return hash(launch);
    }
    let mut names = LAUNCH_NAMES.into_iter().map(values);
    match names.find(|values| values[0].is_some()) {
        Some(values) => hash(values),
        // Two jobs of one allocation that run at once at least differ in what they are told.
        None => hash((
            values(&OTHER_NAMES),
            values(&["CALI_CONFIG"]),
            Vec::from_iter(std::env::args_os()),
        )),
    }
}

/// Hydra, the launcher of MPICH, puts no name into the environment. Its daemon on each host is an
/// ancestor of the ranks, and its arguments name `mpiexec`'s address and the group of processes.
fn hydra_launch() -> Option<[Vec<u8>; 2]> {
    std::env::var_os("MPI_LOCALNRANKS")?;
    process::ancestors().find_map(|process| {
        let command = std::fs::read(format!("/proc/{process}/cmdline")).ok()?;
        let value = |flag: &str| {
            let words = command.split(|&byte| byte == 0);
            let mut from_flag = words.skip_while(|word| *word != flag.as_bytes());
            from_flag.nth(1).map(<[u8]>::to_vec)
        };
        Some([value("--control-port")?, value("--pgid")?])
    })
}
