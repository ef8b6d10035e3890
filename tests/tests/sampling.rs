//! The sampler, on programs whose phases are known.

use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use caliper_data::format;
use caliper_data::profile::Activity;
use caliper_data::profile::activity::Class;
use caliper_tests::{Rows, Scratch, binary, mpirun, program, python};
use serde_json::Value;

const SAMPLED: &str = env!("CARGO_BIN_EXE_sampled");
const PROFILE: &str = "sample_profile.json";
const DENSE: &str = "hatchet-sample-profile,sample.frequency=1000";

/// Shares of elapsed time depend on having the processors.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn case(name: &str, config: &str) -> Command {
    let mut command = program(SAMPLED);
    command.arg(name).env("CALI_CONFIG", config);
    command.env("RAYON_NUM_THREADS", "2");
    command
}

fn activity(scratch: &Scratch, file: &str) -> Activity {
    let data = format::read(scratch.read(file).as_bytes()).unwrap();
    data.header.activity.unwrap()
}

/// The share of elapsed time whose class and stack pass the test.
fn share(activity: &Activity, test: impl Fn(Class, u32) -> bool) -> f64 {
    let cells = activity.cells.iter();
    let chosen = cells.clone().filter(|cell| test(cell.class, cell.stack));
    let total: f32 = cells.map(|cell| cell.seconds).sum();
    f64::from(chosen.map(|cell| cell.seconds).sum::<f32>() / total)
}

#[track_caller]
fn assert_within_5_points(what: &str, found: f64, planted: f64) {
    assert!(
        (found - planted).abs() < 0.05,
        "{what}: {found}, not {planted}"
    );
}

#[test]
fn planted_phases_and_a_planted_line_are_recovered() {
    let (_turn, scratch) = (alone(), Scratch::default());
    let run = scratch.run(&mut case(
        "phases",
        "hatchet-sample-profile,sample.frequency=250",
    ));
    let truth: Value = serde_json::from_str(&run.stdout).unwrap();
    let seconds = |name: &str| truth[name].as_f64().unwrap();
    let phases = [
        ("io", Class::Io),
        ("serial", Class::Serial),
        ("parallel", Class::Parallel),
        ("idle", Class::Idle),
    ];
    let total: f64 = phases.iter().map(|(name, _)| seconds(name)).sum();
    let found = activity(&scratch, PROFILE);
    for (name, class) in phases {
        assert_within_5_points(
            name,
            share(&found, |at, _| at == class),
            seconds(name) / total,
        );
    }
    let is_hot = |_, stack| {
        let line = found.own_line(stack).map(|(_, source)| source);
        line.is_some_and(|at| at.file.ends_with("sampled.rs") && at.line == truth["line"])
    };
    assert_within_5_points(
        "the hot line",
        share(&found, is_hot),
        seconds("hot") / total,
    );
    let early = found
        .cells
        .iter()
        .filter(|cell| (0.05..0.3).contains(&(f64::from(cell.slice) * found.slice_seconds)));
    let early: Vec<_> = early.map(|cell| cell.class).collect();
    assert!(!early.is_empty() && early.iter().all(|&class| class == Class::Io));

    // Blocked and running stacks are whole, and the workers' stand under their caller's.
    let rows = Rows::parse(&scratch.read(PROFILE));
    let timed = "main/sampled::phases/sampled::timed";
    let read = rows.values(&format!("{timed}/sampled::read_slow_input"), "time (inc)");
    assert_within_5_points("read", read[0] / total, 0.4 / total);
    let jobs = format!("{timed}/sampled::parallel_phase/sampled::compute_for");
    assert!(rows.values(&jobs, "time (inc)")[0] > 1.6 * seconds("parallel"));
    let is_plumbing = |path: &&str| {
        ["rayon", "core::", "std::"]
            .iter()
            .any(|it| path.contains(it))
    };
    assert_eq!(rows.paths().into_iter().find(is_plumbing), None);
}

#[test]
fn steps_no_longer_than_a_tick_get_their_share() {
    let (_turn, scratch) = (alone(), Scratch::default());
    for name in ["alternating", "napping"] {
        let run = scratch.run(&mut case(name, DENSE));
        let planted: f64 = run.stdout.trim().parse().unwrap();
        let found = share(&activity(&scratch, PROFILE), |at, _| at == Class::Serial);
        // Four standard errors of 500 samples.
        assert!(
            (found - planted).abs() < 0.08,
            "{name}: {found}, not {planted}"
        );
    }
}

#[test]
fn spawned_jobs_are_parallel_even_on_one_thread() {
    let (_turn, scratch) = (alone(), Scratch::default());
    scratch.run(case("spawned", DENSE).env("RAYON_NUM_THREADS", "1"));
    assert!(share(&activity(&scratch, PROFILE), |at, _| at == Class::Parallel) > 0.9);
}

#[test]
fn a_thread_that_blocks_the_signal_is_left_alone() {
    let (_turn, scratch) = (alone(), Scratch::default());
    let run = scratch.run(&mut case("masked", DENSE));
    assert!(run.stdout.trim().parse::<u32>().unwrap() <= 1, "{run:?}");
    assert!(run.stderr.contains("blocked SIGURG"), "{run:?}");
    let rows = Rows::parse(&scratch.read(PROFILE));
    assert!(rows.values("main/sampled::masked/sampled::compute_for", "time (inc)")[0] < 0.2);
    assert!(rows.values("main/<not sampled>", "time")[0] > 0.4);
}

#[test]
fn the_programs_descriptors_stay_its_own() {
    let (_turn, scratch) = (alone(), Scratch::default());
    scratch.run(&mut case("descriptors", DENSE));
    assert!(activity(&scratch, PROFILE).ticks > 50);
}

#[test]
fn a_thread_that_only_spins_does_not_make_work_parallel() {
    let (_turn, scratch) = (alone(), Scratch::default());
    scratch.run(&mut case("threads", DENSE));
    let found = activity(&scratch, PROFILE);
    for class in [Class::Serial, Class::Parallel] {
        assert_within_5_points(class.title(), share(&found, |at, _| at == class), 0.5);
    }
}

#[test]
fn functions_stand_under_their_regions_and_both_profiles_are_written() {
    let (_turn, scratch) = (alone(), Scratch::default());
    let config = "hatchet-region-profile,hatchet-sample-profile,sample-report";
    let run = scratch.run(&mut case("regions", config));
    assert_eq!(scratch.files(), ["region_profile.json", PROFILE]);
    let [timed, sampled] =
        ["region_profile.json", PROFILE].map(|it| Rows::parse(&scratch.read(it)));
    let seconds = |rows: &Rows, path: &str| rows.values(path, "wall (inc)")[0];
    for (region, function) in [("alone", "compute_for"), ("shared", "parallel_phase")] {
        let region = format!("main/with_regions/{region}");
        let function = seconds(&sampled, &format!("{region}/sampled::{function}"));
        let whole = seconds(&timed, "main");
        assert_within_5_points(&region, function / whole, seconds(&timed, &region) / whole);
    }
    for text in [
        "sampled::parallel_phase",
        "Parallel",
        "tests/src/bin/sampled.rs:",
    ] {
        assert!(run.stderr.contains(text), "{}", run.stderr);
    }

    scratch.run(&mut case(
        "regions",
        "hatchet-sample-profile,sample.plumbing",
    ));
    assert!(
        scratch
            .read(PROFILE)
            .contains("rayon_core::join::join_context")
    );
}

#[test]
fn no_system_call_is_interrupted_and_errno_is_kept() {
    let scratch = Scratch::default();
    let _turn = alone();
    scratch.run(&mut case(
        "calls",
        "hatchet-sample-profile,sample.frequency=5000",
    ));
    let found = activity(&scratch, PROFILE);
    assert!(share(&found, |class, _| class == Class::Idle) > 0.02);
    assert!(share(&found, |_, stack| found.own_line(stack).is_some()) > 0.95);
}

#[test]
fn ranks_are_gathered_into_a_profile_that_both_hatchets_load() {
    let (_turn, scratch) = (alone(), Scratch::default());
    scratch.run(mpirun(2).args([SAMPLED, "ranks"]).env("CALI_CONFIG", DENSE));
    assert_eq!(scratch.files(), [PROFILE]);
    let rows = Rows::parse(&scratch.read(PROFILE));
    // A sample that is known by its region alone gives the call a second path.
    let of = |name| {
        let paths = rows.paths().into_iter().filter(|path| path.ends_with(name));
        let times = paths.map(|path| rows.values(path, "time (inc)"));
        times.fold([0.0; 2], |sum, it| [sum[0] + it[0], sum[1] + it[1]])
    };
    let (compute, barrier) = (of("ranks/sampled::compute_for"), of("MPI_Barrier"));
    assert!(
        compute[0] > 1.7 * compute[1] && barrier[1] > 5.0 * barrier[0],
        "{compute:?} {barrier:?}"
    );
    let found = activity(&scratch, PROFILE);
    let total: f64 = rows.values("main", "wall (inc)").iter().sum();
    let serial = share(&found, |class, _| class == Class::Serial);
    assert_within_5_points("serial", serial, 1.5 / total);
    assert_within_5_points(
        "MPI",
        share(&found, |class, _| class == Class::Mpi),
        1.0 - serial,
    );

    let script = "import hatchet
frame = hatchet.GraphFrame.from_caliper('sample_profile.json').dataframe
print(frame[frame['name'] == 'MPI_Barrier']['time'].sum())";
    for fork in ["hatchet", "llnl-hatchet"] {
        let printed = scratch.run(python(fork).args(["-c", script])).stdout;
        let last = printed.split_whitespace().last().unwrap();
        assert!(
            (last.parse::<f64>().unwrap() - barrier[0] - barrier[1]).abs() < 1e-6,
            "{printed}"
        );
    }
}

#[test]
fn a_long_run_is_thinned_and_a_killed_one_leaves_its_samples() {
    let (_turn, scratch) = (alone(), Scratch::default());
    let mut command = Command::new(SAMPLED);
    command.arg("forever").current_dir(scratch.path(""));
    command.env(
        "CALI_CONFIG",
        format!("{DENSE},sample.limit=64,snapshot_interval=0.5"),
    );
    let mut child = command.spawn().unwrap();
    let start = Instant::now();
    let snapshot = || Some(format!("{}/rank-0.json", scratch.files().pop()?));
    while !snapshot().is_some_and(|file| scratch.path(&file).exists())
        && start.elapsed().as_secs() < 60
    {
        std::thread::sleep(Duration::from_millis(20));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let found = activity(&scratch, &snapshot().unwrap());
    assert!((32..=64).contains(&found.ticks), "{}", found.ticks);
    let seconds: f32 = found.cells.iter().map(|cell| cell.seconds).sum();
    assert!(seconds > 0.4 && share(&found, |class, _| class == Class::Serial) > 0.95);
}

#[test]
fn a_program_without_debug_information_is_told_the_setting() {
    let (_turn, scratch) = (alone(), Scratch::default());
    scratch.run(program("strip").args(["--strip-debug", SAMPLED, "-o", "stripped"]));
    let mut command = program(scratch.path("stripped"));
    let report = scratch
        .run(command.arg("regions").env("CALI_CONFIG", "sample-report"))
        .stderr;
    assert!(
        report.contains("debug = \"line-tables-only\" under [profile.release]"),
        "{report}"
    );
    assert!(report.contains("sampled::compute_for"), "{report}");
}

#[test]
fn a_program_that_is_replaced_while_it_runs_keeps_its_own_symbols() {
    let (_turn, scratch) = (alone(), Scratch::default());
    let script = r#"cp "$0" a; ./a regions & sleep 0.2; rm a; cp "$1" a; wait $!"#;
    let mut command = program("sh");
    command.args(["-c", script, SAMPLED]).arg(binary("cali"));
    let report = scratch
        .run(command.env("CALI_CONFIG", "sample-report"))
        .stderr;
    assert!(report.contains("sampled::parallel_phase"), "{report}");
}

/// `STRESS_RUNS` sets how often.
#[test]
fn threads_allocation_panics_and_mpi_survive_dense_sampling() {
    let (_turn, scratch) = (alone(), Scratch::default());
    let stress = |config| {
        scratch.run(
            mpirun(2)
                .args([SAMPLED, "stress"])
                .env("CALI_CONFIG", config),
        )
    };
    let undisturbed = stress("off").stdout;
    let runs = std::env::var("STRESS_RUNS").map_or(10, |runs| runs.parse().unwrap());
    for _ in 0..runs {
        assert_eq!(stress(DENSE).stdout, undisturbed);
        let found = activity(&scratch, PROFILE);
        let is_caught_running = |class, stack| {
            [Class::Serial, Class::Parallel].contains(&class) && found.own_line(stack).is_some()
        };
        assert!(found.ranks == 2 && share(&found, is_caught_running) > 0.01);
        std::fs::remove_file(scratch.path(PROFILE)).unwrap();
    }
}
