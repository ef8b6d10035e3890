//! The sampler, on programs whose phases are known.
//!
//! How much time a phase gets depends on the machine's other work, so these tests check what its
//! time is taken for. `scripts/bench/sampling.py --accuracy` measures the amounts.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;

use caliper_data::format;
use caliper_data::profile::Activity;
use caliper_data::profile::activity::{Cell, Class};
use caliper_tests::{Rows, Scratch, binary, mpirun, program, python, wait_until};
use serde_json::Value;

const SAMPLED: &str = env!("CARGO_BIN_EXE_sampled");
const PROFILE: &str = "sample_profile.json";
const REPORT: &str = "sample-report,sample.frequency=1000";
const DENSE: &str = "hatchet-sample-profile,sample.frequency=1000";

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

/// The elapsed time in the cells that pass the test.
fn seconds(activity: &Activity, test: impl Fn(&Cell) -> bool) -> f64 {
    let chosen = activity.cells.iter().filter(|cell| test(cell));
    chosen.map(|cell| f64::from(cell.seconds)).sum()
}

fn is_in(activity: &Activity, cell: &Cell, function: &str) -> bool {
    let stack = |number: u32| activity.stacks[number as usize];
    std::iter::successors(Some(stack(cell.stack)), |inner| inner.caller.map(stack)).any(|it| {
        activity.frames[it.frame as usize]
            .function
            .ends_with(function)
    })
}

/// The function has time, and most of it is of this class.
#[track_caller]
fn assert_class(activity: &Activity, function: &str, class: Class) {
    let of = |class| {
        seconds(activity, |it| {
            it.class == class && is_in(activity, it, function)
        })
    };
    let all = Class::ALL.map(of);
    let is_most = of(class) > all.iter().sum::<f64>() / 2.0;
    assert!(is_most, "{function} has {all:?} of {:?}", Class::ALL);
}

#[test]
fn planted_phases_and_lines_are_told_apart_in_their_order() {
    let (scratch, start) = (Scratch::default(), Instant::now());
    let config = "hatchet-sample-profile,sample.frequency=250";
    let run = scratch.run(&mut case("phases", config));
    let whole = start.elapsed().as_secs_f64();
    let truth: Value = serde_json::from_str(&run.stdout).unwrap();
    let found = activity(&scratch, PROFILE);
    let phases = [
        ("drain", Class::Io),
        ("write_file", Class::Io),
        ("serial_phase", Class::Serial),
        ("idle_phase", Class::Idle),
        ("compute", Class::Parallel),
    ];
    let middles = phases.map(|(function, class)| {
        assert_class(&found, function, class);
        let cells = found.cells.iter().filter(|it| is_in(&found, it, function));
        let slices: Vec<_> = cells.map(|cell| cell.slice).collect();
        slices[slices.len() / 2]
    });
    assert!(
        middles.is_sorted() && middles[0] < middles[4],
        "{middles:?}"
    );
    let planted = ["io", "serial", "parallel", "idle"].map(|name| truth[name].as_f64().unwrap());
    let total = seconds(&found, |_| true);
    assert!(
        (0.999 * planted.iter().sum::<f64>()..whole).contains(&total),
        "{total} {truth}"
    );

    let [hot, cool] = [0, 2].map(|below| {
        let line = truth["line"].as_u64().unwrap() + below;
        seconds(&found, |cell| {
            let at = found.own_line(cell.stack).map(|(_, source)| source);
            at.is_some_and(|at| at.file.ends_with("sampled.rs") && u64::from(at.line) == line)
        })
    });
    let serial = seconds(&found, |cell| is_in(&found, cell, "serial_phase"));
    assert!(
        hot > 0.0 && cool > 0.0 && hot + cool > serial / 2.0,
        "{hot} {cool} {serial}"
    );

    // Blocked and running stacks are whole, and the workers' stand under their caller's.
    let rows = Rows::parse(&scratch.read(PROFILE));
    let under_phases = |end: &str| {
        let is_it = |path: &&str| path.starts_with("main/sampled::phases/") && path.ends_with(end);
        let path = rows.paths().into_iter().find(is_it);
        path.unwrap_or_else(|| panic!("no {end} in {:#?}", rows.paths()))
    };
    under_phases("sampled::read_slow_input/sampled::drain/read");
    let jobs = under_phases("sampled::parallel_phase/sampled::compute");
    let [both_workers, one] = ["time (inc)", "wall (inc)"].map(|it| rows.values(jobs, it)[0]);
    assert!(both_workers > one && one > 0.0);
    let is_plumbing = |path: &&str| {
        ["rayon", "core::", "std::"]
            .iter()
            .any(|it| path.contains(it))
    };
    assert_eq!(rows.paths().into_iter().find(is_plumbing), None);
}

#[test]
fn spawned_jobs_are_parallel_even_on_one_thread() {
    let scratch = Scratch::default();
    scratch.run(case("spawned", DENSE).env("RAYON_NUM_THREADS", "1"));
    assert_class(&activity(&scratch, PROFILE), "compute", Class::Parallel);
}

#[test]
fn a_thread_that_blocks_the_signal_is_left_alone() {
    let scratch = Scratch::default();
    let run = scratch.run(&mut case("masked", DENSE));
    let (interrupted, before, masked): (u32, f64, f64) = serde_json::from_str(&run.stdout).unwrap();
    assert!(
        interrupted <= 1 && run.stderr.contains("blocked SIGURG"),
        "{run:?}"
    );
    let rows = Rows::parse(&scratch.read(PROFILE));
    let last_seen = rows.values("main/sampled::masked", "time (inc)")[0];
    let unknown = rows.values("main/<not sampled>", "time")[0];
    assert!(
        unknown > 0.0 && last_seen < before + 0.9 * masked,
        "{last_seen} {unknown} {run:?}"
    );
}

#[test]
fn the_programs_descriptors_stay_its_own() {
    let scratch = Scratch::default();
    scratch.run(&mut case("descriptors", DENSE));
    // The program waits for 200 rounds.
    assert!(activity(&scratch, PROFILE).ticks > 50);
}

#[test]
fn a_thread_that_only_spins_does_not_make_work_parallel() {
    let scratch = Scratch::default();
    scratch.run(&mut case("spinner", DENSE));
    let (found, rows) = (
        activity(&scratch, PROFILE),
        Rows::parse(&scratch.read(PROFILE)),
    );
    assert!(!scratch.read(PROFILE).contains("sched_yield"));
    // Between two yields the spinner does compute, and one such sample may stand for many.
    let is_between_yields = |path: &&str| {
        !path.starts_with("main") && !path.ends_with("<scheduling>") && *path != "<not sampled>"
    };
    let paths = rows.paths().into_iter().filter(is_between_yields);
    let computing: f64 = paths.map(|path| rows.values(path, "time")[0]).sum();
    let is_parallel = |cell: &Cell| cell.class == Class::Parallel && is_in(&found, cell, "compute");
    let parallel = seconds(&found, is_parallel);
    assert!(parallel <= computing + 1e-4, "{parallel} {computing}");
    assert!(seconds(&found, |cell| is_in(&found, cell, "compute")) > 0.0);

    scratch.run(&mut case("pair", DENSE));
    assert_class(&activity(&scratch, PROFILE), "compute", Class::Parallel);
}

#[test]
fn functions_stand_under_their_regions_and_both_profiles_are_written() {
    let scratch = Scratch::default();
    let config = format!("hatchet-region-profile,sample-report,{DENSE}");
    let run = scratch.run(&mut case("regions", &config));
    assert_eq!(scratch.files(), ["region_profile.json", PROFILE]);
    let [timed, sampled] =
        ["region_profile.json", PROFILE].map(|it| Rows::parse(&scratch.read(it)));
    for (region, function) in [("alone", "compute"), ("shared", "parallel_phase")] {
        let region = format!("main/with_regions/{region}");
        assert_eq!(timed.values(&region, "count"), [1.0]);
        let time = |path: &str| sampled.values(path, "time (inc)")[0];
        assert!(time(&format!("{region}/sampled::{function}")) > time(&region) / 2.0);
    }
    for misplaced in [
        "alone/sampled::parallel_phase",
        "with_regions/sampled::compute",
    ] {
        assert!(!sampled.paths().iter().any(|path| path.contains(misplaced)));
    }
    for text in ["sampled::parallel_phase", "Parallel", "sampled.rs:"] {
        assert!(run.stderr.contains(text), "{}", run.stderr);
    }

    scratch.run(&mut case("regions", &format!("{DENSE},sample.plumbing")));
    assert!(
        scratch
            .read(PROFILE)
            .contains("rayon_core::join::join_context")
    );
}

#[test]
fn no_system_call_is_interrupted_and_errno_is_kept() {
    let scratch = Scratch::default();
    scratch.run(&mut case(
        "calls",
        "hatchet-sample-profile,sample.frequency=5000",
    ));
    let found = activity(&scratch, PROFILE);
    for class in [Class::Idle, Class::Parallel] {
        let has_line = |cell: &Cell| cell.class == class && found.own_line(cell.stack).is_some();
        assert!(seconds(&found, has_line) > 0.0, "{class:?}");
    }
}

#[test]
fn ranks_are_gathered_into_a_profile_that_both_hatchets_load() {
    let scratch = Scratch::default();
    // Measured calls would correct the tree, which is then no longer the sum of the activity.
    let config = format!("{DENSE},profile.mpi=false");
    // On a crowded machine, a rank that yields may never run long enough to be sampled.
    let words = ["env", "OMPI_MCA_mpi_yield_when_idle=0", SAMPLED, "ranks"];
    scratch.run(mpirun(2).args(words).env("CALI_CONFIG", config));
    assert_eq!(scratch.files(), [PROFILE]);
    let rows = Rows::parse(&scratch.read(PROFILE));
    // A sample that is known by its region alone gives the call a second path.
    let of = |name| {
        let paths = rows.paths().into_iter().filter(|path| path.ends_with(name));
        let times = paths.map(|path| rows.values(path, "time (inc)"));
        times.fold([0.0; 2], |sum, it| [sum[0] + it[0], sum[1] + it[1]])
    };
    let (compute, barrier) = (of("ranks/sampled::compute"), of("MPI_Barrier"));
    assert!(
        compute[0] > 0.0 && compute[1] == 0.0 && barrier[1] > 0.0,
        "{compute:?} {barrier:?}"
    );
    let found = activity(&scratch, PROFILE);
    assert_class(&found, "compute", Class::Serial);
    assert_class(&found, "MPI_Barrier", Class::Mpi);
    let in_activity = seconds(&found, |cell| is_in(&found, cell, "compute"));
    assert!(
        (in_activity / compute[0] - 1.0).abs() < 0.01,
        "{in_activity} {compute:?}"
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
    let scratch = Scratch::default();
    let mut command = Command::new(SAMPLED);
    command.arg("forever").current_dir(scratch.path(""));
    command.env(
        "CALI_CONFIG",
        format!("{DENSE},sample.limit=64,snapshot_interval=0.2"),
    );
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
    let thinned_by: f64 = output.next().unwrap().unwrap().parse().unwrap();
    let snapshot = || {
        let file = format!("{}/rank-0.json", scratch.files().pop()?);
        scratch
            .path(&file)
            .exists()
            .then(|| activity(&scratch, &file))
    };
    // Rounds that were dropped leave their time to the others.
    wait_until(|| snapshot().is_some_and(|found| seconds(&found, |_| true) > 2.0 * thinned_by));
    child.kill().unwrap();
    child.wait().unwrap();
    let found = snapshot().unwrap();
    assert!((32..=64).contains(&found.ticks), "{}", found.ticks);
    assert_class(&found, "compute", Class::Serial);
}

#[test]
fn a_program_without_debug_information_is_told_the_setting() {
    let scratch = Scratch::default();
    scratch.run(program("strip").args(["--strip-debug", SAMPLED, "-o", "stripped"]));
    let mut command = program(scratch.path("stripped"));
    let report = scratch
        .run(command.arg("regions").env("CALI_CONFIG", REPORT))
        .stderr;
    assert!(
        report.contains("debug = \"line-tables-only\" under [profile.release]"),
        "{report}"
    );
    assert!(report.contains("sampled::compute"), "{report}");
}

#[test]
fn a_program_that_is_replaced_while_it_runs_keeps_its_own_symbols() {
    let scratch = Scratch::default();
    scratch.run(program("cp").args([SAMPLED, "copy"]));
    let mut command = program(scratch.path("copy"));
    command.arg("replaced").arg(binary("cali"));
    let report = scratch.run(command.env("CALI_CONFIG", REPORT)).stderr;
    assert!(report.contains("sampled::parallel_phase"), "{report}");
}

/// `STRESS_RUNS` sets how often.
#[test]
fn threads_allocation_panics_and_mpi_survive_dense_sampling() {
    let scratch = Scratch::default();
    let stress = |config| {
        scratch.run(
            mpirun(2)
                .args([SAMPLED, "stress"])
                .env("CALI_CONFIG", config),
        )
    };
    let undisturbed = stress("off").stdout;
    let runs = std::env::var("STRESS_RUNS").map_or(5, |runs| runs.parse().unwrap());
    let mut caught_running = 0.0;
    for _ in 0..runs {
        assert_eq!(stress(DENSE).stdout, undisturbed);
        let found = activity(&scratch, PROFILE);
        assert_eq!(found.ranks, 2);
        caught_running += seconds(&found, |cell| {
            [Class::Serial, Class::Parallel].contains(&cell.class)
                && found.own_line(cell.stack).is_some()
        });
        std::fs::remove_file(scratch.path(PROFILE)).unwrap();
    }
    assert!(caught_running > 0.0);
}

#[test]
fn deep_mutual_recursion_is_folded_under_its_callers() {
    let scratch = Scratch::default();
    scratch.run(&mut case("recursion", "hatchet-sample-profile"));
    let data = format::read(scratch.read(PROFILE).as_bytes()).unwrap();
    let tree = &data.header.tree;
    let callers = (0..tree.len()).filter(|&path| tree.name(path).ends_with("compute"));
    let callers: Vec<_> = callers.map(|path| tree.names(path).join("/")).collect();
    let expected = "main/sampled::descend/sampled::ping/sampled::pong/sampled::compute";
    assert_eq!(callers, [expected]);
}
