//! No legal MPI job hangs because it links the library, and its ranks' profiles find each other.

#[allow(dead_code, reason = "other tests use the rest")]
#[path = "../../caliper-analysis/src/trace/fixture.rs"]
mod fixture;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use caliper_data::trace::{Block, Process};
use caliper_tests::{
    Planted, Rows, Scratch, binary, cali, cali_json, mpich_program, mpirun, program, repository,
};

use fixture::Script;

const PROFILE: &str = "runtime-profile(output=run.json)";
const CONFIGS: [&str; 3] = ["off", PROFILE, "event-trace(output=trace)"];

/// An MPI, with our program built for it.
struct Mpi {
    launcher: fn(usize) -> Command,
    compiler: &'static str,
    ours: Vec<PathBuf>,
}

fn mpiexec(ranks: usize) -> Command {
    let mut command = program("mpiexec.mpich");
    command.args(["-np", &ranks.to_string()]);
    command
}

impl Mpi {
    fn open_mpi() -> Self {
        Self {
            launcher: mpirun,
            compiler: "mpicc",
            ours: vec![binary("mpi_calls")],
        }
    }

    fn mpich() -> Self {
        Self {
            launcher: mpiexec,
            compiler: "mpicc.mpich",
            ours: mpich_program(),
        }
    }

    fn job(&self, ranks: usize, config: &str, scenario: &str) -> Command {
        let mut command = (self.launcher)(ranks);
        command
            .env("CALI_CONFIG", config)
            .args(&self.ours)
            .arg(scenario);
        command
    }

    fn ranks_without_the_library_do_not_hang_the_job(&self) {
        let built = Scratch::default();
        let source = repository("tests/c/stranger.c");
        built.run(program(self.compiler).arg(source).args(["-o", "stranger"]));
        let stranger = built.path("stranger");
        for config in CONFIGS {
            let scratch = Scratch::default();
            let mut command = self.job(1, config, "sum");
            scratch.run(command.args([":", "-np", "1"]).arg(&stranger));
            assert_eq!(scratch.files().len(), usize::from(config != "off"));
        }

        // To the launcher this is one program. The first rank is the stranger.
        let scratch = Scratch::default();
        let script = r#"[ "$OMPI_COMM_WORLD_RANK$PMI_RANK" = 0 ] && exec "$0"; "$@" sum"#;
        let mut command = (self.launcher)(3);
        command.env("CALI_CONFIG", format!("{PROFILE},runtime-report"));
        let run = scratch.run(
            command
                .args(["sh", "-c", script])
                .arg(&stranger)
                .args(&self.ours),
        );
        assert_eq!(
            run.stderr.matches("no data from rank 0").count(),
            1,
            "{run:?}"
        );
        assert_eq!(ranks(&scratch, "run.json"), [1.0, 2.0]);
        assert_eq!(scratch.files(), ["run.json"]);
    }

    fn a_callback_of_finalize_may_send_to_a_rank_that_waits(&self) {
        for config in CONFIGS {
            let scratch = Scratch::default();
            let run = scratch.run(&mut self.job(2, config, "callback"));
            assert_eq!(run.stderr, "");
            match config {
                "off" => assert!(scratch.files().is_empty()),
                PROFILE => assert_eq!(ranks(&scratch, "run.json"), [0.0, 1.0]),
                _ => assert_eq!(cali_json(&scratch, "waits trace")["ranks"], 2),
            }
        }
    }

    fn a_spawned_job_has_a_profile_of_its_own(&self) {
        let scratch = Scratch::default();
        let config = "runtime-profile(output=%mpi.world.size%.json)";
        scratch.run(&mut self.job(2, config, "spawn"));
        let mut sizes: Vec<_> = (scratch.files().iter())
            .map(|file| ranks(&scratch, file).len())
            .collect();
        sizes.sort();
        assert_eq!(sizes, [2, 3], "{:?}", scratch.files());
    }
}

fn ranks(scratch: &Scratch, file: &str) -> Vec<f64> {
    Rows::parse(&scratch.read(file)).values("main", "mpi.rank")
}

#[test]
fn ranks_without_the_library_do_not_hang_open_mpi() {
    Mpi::open_mpi().ranks_without_the_library_do_not_hang_the_job();
}

#[test]
fn ranks_without_the_library_do_not_hang_mpich() {
    Mpi::mpich().ranks_without_the_library_do_not_hang_the_job();
}

#[test]
fn a_callback_of_finalize_may_send_under_open_mpi() {
    Mpi::open_mpi().a_callback_of_finalize_may_send_to_a_rank_that_waits();
}

#[test]
fn a_callback_of_finalize_may_send_under_mpich() {
    Mpi::mpich().a_callback_of_finalize_may_send_to_a_rank_that_waits();
}

#[test]
fn a_spawned_job_has_a_profile_of_its_own() {
    Mpi::open_mpi().a_spawned_job_has_a_profile_of_its_own();
}

#[test]
fn a_job_that_sets_the_former_switch_gets_one_profile() {
    let scratch = Scratch::default();
    scratch.run(
        Mpi::open_mpi()
            .job(2, PROFILE, "sum")
            .env("CALI_NO_GATHER", "1"),
    );
    assert_eq!(ranks(&scratch, "run.json"), [0.0, 1.0]);
}

#[test]
fn ranks_that_can_write_nothing_in_their_folder_still_give_one_report() {
    let scratch = Scratch::default();
    let mut command = mpirun(2);
    command.env("CALI_CONFIG", "mpi-report");
    command.args(["-wdir", "/proc"]).arg(binary("mpi_calls"));
    let run = scratch.run(command.arg("sum"));
    let sums = run
        .stdout
        .lines()
        .filter(|line| line.starts_with("MPI_Allreduce"));
    let visits: Vec<_> = sums.map(|line| line.split_whitespace().nth(5)).collect();
    assert_eq!((visits, &*run.stderr), (vec![Some("2")], ""));
}

/// Two working folders stand in for the disks of two hosts.
#[test]
fn hosts_with_disks_of_their_own_lose_nothing_and_are_told_what_to_do() {
    let scratch = Scratch::default();
    let script = r#"host=$((OMPI_COMM_WORLD_RANK / 2)); mkdir -p $host; cd $host
        OMPI_COMM_WORLD_LOCAL_SIZE=2 exec "$0" sum"#;
    let mut command = mpirun(4);
    command.env("CALI_CONFIG", "runtime-report,event-trace");
    let run = scratch.run(command.args(["sh", "-c", script]).arg(binary("mpi_calls")));
    let named = run.stderr.split("run: cali merge ").skip(1);
    let folders: Vec<_> = named
        .filter_map(|rest| rest.split(' ').next())
        .map(Path::new)
        .collect();
    assert!(
        folders.len() == 2 && folders[0].file_name() == folders[1].file_name(),
        "{run:?}"
    );
    for file in fs::read_dir(folders[1]).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folders[0].join(file.file_name())).unwrap();
    }
    scratch.run(cali("merge -o all.json").arg(folders[0]));
    assert_eq!(ranks(&scratch, "all.json"), [0.0, 1.0, 2.0, 3.0]);
    assert!(!scratch.read("all.json").contains("partial"));
}

#[test]
fn ranks_behind_a_shell_are_one_job_under_hydra_on_all_hosts() {
    let scratch = Scratch::default();
    for jobs in 1..=2 {
        let mut command = mpiexec(3);
        command.args(["-launcher", "fork", "-hosts", "localhost,127.0.0.1"]);
        command
            .args(["sh", "-c", r#""$0" return; true"#])
            .arg(binary("endings"));
        scratch.run(command.env("CALI_CONFIG", PROFILE));
        assert_eq!(scratch.files().len(), jobs, "{:?}", scratch.files());
    }
    scratch.run(cali("merge -o all.json").arg(&scratch.files()[0]));
    assert_eq!(ranks(&scratch, "all.json"), [0.0, 1.0, 2.0]);
}

#[test]
fn a_command_typed_into_the_shell_of_srun_is_no_rank() {
    let task =
        "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4 SLURM_NTASKS=4";
    let terminal = "SLURM_PTY_PORT=40000 SLURM_PTY_WIN_ROW=24 SLURM_PTY_WIN_COL=80";
    for (variables, is_rank) in [
        (terminal.to_owned(), false),
        (format!("{terminal} PMI_RANK=0 PMI_SIZE=4"), false),
        (format!("{terminal} SLURM_TASK_PID=$$"), true),
        (String::new(), true),
    ] {
        let scratch = Scratch::default();
        let script = format!(r#"{task} {variables} exec "$0" return"#);
        let mut command = program("sh");
        command.args(["-c", &script]).arg(binary("endings"));
        scratch.run(command.env("CALI_CONFIG", PROFILE));
        assert_eq!(scratch.files() != ["run.json"], is_rank, "{variables}");
    }
}

#[test]
fn no_file_holds_a_secret_of_the_command_line() {
    let scratch = Scratch::default();
    let config = "runtime-profile,spot,runtime-report(output=log,print.metadata),event-trace";
    let arguments = [
        "return",
        "--password=hunter2",
        "--token",
        "a hunter2",
        "--max-tokens=100",
    ];
    let mut ours = program(binary("endings"));
    scratch.run(ours.env("CALI_CONFIG", config).args(arguments));
    // Without MPI, these ranks leave snapshots.
    scratch.run(
        mpirun(2)
            .env("CALI_CONFIG", PROFILE)
            .arg(binary("endings"))
            .args(arguments),
    );
    let holding = |text| {
        scratch
            .attempt(program("grep").args(["-rlF", "--", text, "."]))
            .stdout
    };
    assert_eq!(holding("hunter2"), "");
    assert_eq!(holding("--max-tokens").lines().count(), 6);
}

#[test]
fn nothing_that_is_made_from_an_older_file_holds_its_secrets() {
    const COMMAND: &str = "./solver --token hunter2 in.dat";
    let scratch = Scratch::default();
    let profile = Planted::times(&[("main", &[1.0])]).with("command", COMMAND);
    profile.save(&scratch, "old.json");
    let mut trace = Script::job(1).remove(0);
    trace.work("solve", 10).blocks.push(Block::Process(Process {
        ranks: 1,
        command: COMMAND.to_owned(),
        ..Process::default()
    }));
    trace.profile = scratch.read("old.json").into_bytes();
    fs::create_dir(scratch.path("old")).unwrap();
    fs::write(scratch.path("old/rank-0.trace"), trace.file()).unwrap();
    for (command, made) in [
        ("report old.json", "a.html"),
        ("convert old.json", "b.json"),
        ("convert old.json", "c.cali"),
        ("merge old.json", "d.json"),
        ("report old", "e.html"),
        ("export old", "f.json"),
        ("export old", "g.paje"),
    ] {
        scratch.run(cali(command).args(["-o", made]));
        let text = scratch.read(made);
        assert!(
            text.contains("in.dat") && !text.contains("hunter2"),
            "{made}"
        );
    }
}

#[test]
fn the_variance_over_ranks_agrees_with_the_rows_of_the_profile() {
    let scratch = Scratch::default();
    let config = format!("{PROFILE},spot(output=spot.cali),runtime-report,time.variance");
    let run = scratch.run(&mut Mpi::open_mpi().job(3, &config, "sum"));
    let times = Rows::parse(&scratch.read("run.json")).values("main", "time (inc)");
    let mean = times.iter().sum::<f64>() / 3.0;
    let expected = times.iter().map(|time| (time - mean).powi(2)).sum::<f64>() / 3.0;
    let row = run
        .stderr
        .lines()
        .find(|line| line.starts_with("main"))
        .unwrap();
    let shown: f64 = row.split_whitespace().nth(4).unwrap().parse().unwrap();
    scratch.run(&mut cali("convert spot.cali -o spot.json"));
    let saved = Rows::parse(&scratch.read("spot.json")).values("main", "Variance time/rank")[0];
    for found in [shown, saved] {
        assert!(
            (found - expected).abs() <= 0.01 * expected + 1e-9,
            "{found} {expected}"
        );
    }
}
