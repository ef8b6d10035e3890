//! `cali record` around programs that end badly, or that write several profiles.

use caliper_tests::cali_json;
use libc::{SIGHUP, SIGINT, SIGTERM};

use super::running::Running;
use super::*;

/// `cali` leads a process group, and the program is its child.
fn recording(flags: &str, scenario: &str) -> Command {
    let mut command = program("setsid");
    command.arg(binary("cali")).arg("record");
    command.args(flags.split(' ')).arg("--");
    command.arg(binary("endings")).arg(scenario);
    command
}

pub fn recording_job(ranks: usize, scenario: &str) -> Command {
    let (mut command, launcher) = (cali("record -o p.json --"), mpirun(ranks));
    command
        .arg(launcher.get_program())
        .args(launcher.get_args());
    command.env(KILL_DELAY, "5");
    command.arg(binary("endings")).arg(scenario);
    command
}

#[test]
fn a_signal_is_passed_on_and_the_partial_profile_is_named() {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        let scratch = Scratch::default();
        let running = Running::until_ready(&scratch, &mut recording("-o p", "signal-wait"), 1);
        let cali = running.parent;
        let run = running.end_with(signal, cali);
        assert_eq!(run.code, Some(128 + signal));
        assert!(run.stderr.contains("partial; recorded p.json"), "{run:?}");
        assert_eq!(scratch.files(), ["p.json"]);
    }
}

#[test]
fn the_program_gets_a_signal_once_whether_it_went_to_cali_or_to_the_group() {
    for sign in [1, -1] {
        let scratch = Scratch::default();
        let running = Running::until_ready(&scratch, &mut recording("-o p", "signal-handled"), 1);
        let cali = running.parent;
        let run = running.end_with(SIGINT, sign * cali);
        assert_eq!((run.code, run.stdout.as_str()), (Some(0), "calls 1\n"));
        assert!(rows(&scratch, "p.json").file["partial"].is_null());
    }
}

#[test]
fn the_ranks_of_a_stopped_job_are_merged() {
    let scratch = Scratch::default();
    let running = Running::until_ready(&scratch, &mut recording_job(3, "mpi-wait"), 3);
    let launcher = running.parent;
    let run = running.end_with(SIGTERM, launcher);
    assert!(run.stderr.contains("snapshots of 3 ranks"), "{run:?}");
    let profile = rows(&scratch, "p.json");
    assert_eq!(profile.values("main/open/stuck", "count"), [1.0; 3]);
    assert!(profile.file["partial"] == true && notes(&profile).contains("SIGTERM"));
    assert_eq!(scratch.files(), ["p.json"]);
}

#[test]
fn the_rank_that_crashed_is_named_and_the_others_are_kept() {
    let scratch = Scratch::default();
    let run = scratch.fail(&mut recording_job(3, "mpi-crash"));
    assert_eq!(run.code, Some(139), "{run:?}");
    let profile = rows(&scratch, "p.json");
    assert_eq!(profile.values("main/open/stuck", "count"), [1.0; 3]);
    assert!(notes(&profile).contains("rank 1 was ended by SIGSEGV in main/open/stuck"));
}

#[test]
fn the_name_goes_to_the_program_that_was_named() {
    let scratch = Scratch::default();
    let run = scratch.run(&mut recording("-o p", "process-start-two"));
    assert!(run.stderr.contains("recorded p.json, p.2.json, p.3.json;"));
    let has_child = |name: &String| rows(&scratch, name).paths().contains(&"main/open/child");
    assert_eq!(
        Vec::from_iter(scratch.files().iter().map(has_child)),
        [true, true, false]
    );
}

#[test]
fn a_child_that_outlives_the_program_is_waited_for() {
    let scratch = Scratch::default();
    scratch.run(&mut recording("-o p", "fork"));
    assert_eq!(scratch.files(), ["p.2.json", "p.json"]);
    assert_eq!(rows(&scratch, "p.2.json").paths(), ["child"]);
}

#[test]
fn sessions_in_a_row_are_all_kept() {
    let scratch = Scratch::default();
    scratch.run(&mut recording("-o p", "sessions-in-a-row"));
    for (file, region) in [
        ("p.json", "first"),
        ("p.2.json", "second"),
        ("p.3.json", "third"),
    ] {
        assert_eq!(rows(&scratch, file).paths(), [region]);
    }
}

#[test]
fn traces_that_are_recorded_at_once_each_name_their_own_folder() {
    let scratch = Scratch::default();
    let start = || Running::until_ready(&scratch, &mut recording("--trace -o t", "signal-wait"), 1);
    for (running, folder) in [start(), start(), start()]
        .into_iter()
        .zip(["t", "t-2", "t-3"])
    {
        let process = running.processes[0];
        let run = running.end_with(SIGTERM, process);
        assert!(
            run.stderr.contains(&format!("recorded {folder};")),
            "{run:?}"
        );
        scratch.run(&mut cali(&format!("convert {folder} -o {folder}.json")));
        assert_eq!(
            rows(&scratch, &format!("{folder}.json")).file["pid"],
            process
        );
    }
}

#[test]
fn the_traces_of_started_programs_are_named_too() {
    let scratch = Scratch::default();
    let run = scratch.run(&mut recording("--trace -o t", "process-start-two"));
    assert!(run.stderr.contains("recorded t, t.2, t.3;"), "{run:?}");
    assert!(!cali_json(&scratch, "tree t").to_string().contains("child"));
}

#[test]
fn the_thread_count_goes_with_the_variables_of_an_appfile() {
    let scratch = Scratch::default();
    std::fs::write(
        scratch.path("app"),
        "-np 1 -x A=1 printenv A RAYON_NUM_THREADS\n",
    )
    .unwrap();
    let mut command = cali("record --threads 5 -- mpirun --allow-run-as-root --app app");
    assert_eq!(scratch.run(&mut command).stdout, "1\n5\n");
}

/// As Slurm ends a job whose shell has died.
#[test]
fn the_output_opens_though_cali_was_killed_before_it_could_fill_it() {
    let mut unchanged = cali("record -o p.json -- /usr/bin/python3 -c");
    unchanged.arg(
        "import os, signal, time\n\
         while time.process_time() < 0.2: pass\n\
         print('ready', os.getpid(), os.getppid(), flush=True)\n\
         signal.pause()",
    );
    for (mut command, ranks, remains) in [
        (recording("-o p", "signal-wait"), 1, ".part"),
        (recording_job(2, "mpi-wait"), 2, ".snapshots"),
        (unchanged, 1, ".samples"),
    ] {
        let scratch = Scratch::default();
        let running = Running::until_ready(&scratch, &mut command, ranks);
        let parent = |process: &i32| {
            let status = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
            status.split(' ').nth(3)?.parse().ok()
        };
        let is_cali = |process: &i32| {
            std::fs::read(format!("/proc/{process}/comm")).is_ok_and(|name| name == b"cali\n")
        };
        let mut ancestors = std::iter::successors(Some(running.parent), parent);
        let recorder = ancestors.find(is_cali).unwrap();
        scratch.run(program("sh").args(["-c", &format!("kill -KILL {recorder}")]));
        let program_or_launcher = match ranks {
            1 => running.processes[0],
            _ => running.parent,
        };
        running.end_with(SIGTERM, program_or_launcher);
        assert_eq!(scratch.read("p.json"), "");

        let notes = scratch.run(&mut cali("tree p.json")).stderr;
        let (_, advice) = notes.split_once("this fills it: cali ").expect(&notes);
        let advice = advice.lines().next().unwrap();
        assert!(advice.contains(remains), "{notes}");
        let figures = cali_json(&scratch, "tree p.json");
        assert_eq!(figures[0]["entered"], ranks);
        scratch.run(&mut cali(advice));
        assert_eq!(rows(&scratch, "p.json").file["partial"], true);
        assert_eq!(cali_json(&scratch, "top p.json")[0]["entered"], ranks);

        // They are not taken for those of a later run.
        let later = std::fs::File::create(scratch.path("p.json")).unwrap();
        let time = std::time::SystemTime::now() + std::time::Duration::from_secs(1);
        later.set_modified(time).unwrap();
        scratch.fail(&mut cali("tree p.json"));
    }
}
