//! The `lulesh` binary under real `mpirun`: its results, its profile, its mesh files and its failures.

use std::collections::BTreeSet;
use std::process::Command;

use caliper_tests::{Run, Scratch, binary, mpirun, python, repository};
use serde_json::Value;

/// The region tree of the C++ code's Caliper profile, indented by depth.
const REGION_TREE: &str = "\
main
 TimeIncrement
 LagrangeLeapFrog
  LagrangeNodal
   CalcForceForNodes
    CalcVolumeForceForElems
     IntegrateStressForElems
     CalcHourglassControlForElems
      CalcFBHourglassForceForElems
  LagrangeElements
   CalcLagrangeElements
    CalcKinematicsForElems
   CalcQForElems
    CalcMonotonicQGradientsForElems
    CalcMonotonicQRegionForElems
   ApplyMaterialPropertiesForElems
    EvalEOSForElems
     CalcEnergyForElems
      CalcPressureForElems
     CalcSoundSpeedForElems
   UpdateVolumesForElems
  CalcTimeConstraintsForElems
   CalcCourantConstraintForElems
   CalcHydroConstraintForElems";

/// Reference rows with more element-cycles than this are left to `scripts/check-lulesh.py`.
const QUICK_WORK: usize = 2_500_000;

fn lulesh(ranks: usize, arguments: &str) -> Command {
    let mut command = mpirun(ranks);
    command.arg(binary("lulesh")).args(arguments.split(' '));
    command
}

/// The first word after `label` and its equals sign.
fn value<'a>(run: &'a Run, label: &str) -> &'a str {
    let (_, rest) = run.stdout.split_once(label).expect(&run.stdout);
    rest.split([' ', '=', '\n'])
        .find(|word| !word.is_empty())
        .unwrap()
}

fn energy(run: &Run) -> f64 {
    value(run, "Unrounded energy").parse().unwrap()
}

fn matches_the_reference(ranks: usize) {
    let table = std::fs::read_to_string(repository("lulesh-rs/reference.csv")).unwrap();
    let mut checked = 0;
    for row in table
        .lines()
        .filter(|row| row.starts_with(&format!("{ranks},")))
    {
        let [_, arguments, cycles, expected, time, step] = Vec::from_iter(row.split(','))[..]
        else {
            panic!("{row}");
        };
        let size: usize = arguments.split(' ').nth(1).unwrap().parse().unwrap();
        if ranks * size.pow(3) * cycles.parse::<usize>().unwrap() > QUICK_WORK {
            continue;
        }
        let run = Scratch::default().run(lulesh(ranks, arguments).arg("-p"));
        let last_cycle = format!("cycle = {cycles}, time = {time}, dt={step}\nRun completed:");
        assert!(run.stdout.contains(&last_cycle), "{row}\n{}", run.stdout);
        assert_eq!(value(&run, "MPI tasks"), ranks.to_string());
        assert_eq!(value(&run, "Iteration count"), cycles);
        let expected: f64 = expected.parse().unwrap();
        assert!(
            (energy(&run) / expected - 1.0).abs() < 1e-9,
            "{row}\n{}",
            run.stdout
        );
        let asymmetry: f64 = value(&run, "MaxAbsDiff").parse().unwrap();
        assert!(asymmetry < 1e-12 * expected, "{row}\n{}", run.stdout);
        checked += 1;
    }
    assert!(checked > 0);
}

#[test]
fn one_rank_matches_the_reference() {
    matches_the_reference(1);
}

#[test]
fn eight_ranks_match_the_reference() {
    matches_the_reference(8);
}

#[test]
fn twenty_seven_ranks_match_the_reference() {
    matches_the_reference(27);
}

#[test]
fn sixty_four_ranks_match_the_reference() {
    matches_the_reference(64);
}

#[test]
fn threads_and_instruction_sets_change_no_digit_of_any_field() {
    // 13^3 is several blocks, and no multiple of the lanes. The blast crosses the first block's edge.
    let saved_mesh = |threads: &str, arguments: &str| {
        let scratch = Scratch::default();
        let run = scratch.run(lulesh(1, arguments).env("RAYON_NUM_THREADS", threads));
        assert_eq!(value(&run, "Num threads:"), threads);
        assert!(!arguments.contains("--portable") || value(&run, "SIMD:") == "portable");
        assert!(!arguments.contains("--no-avx512") || value(&run, "SIMD:") != "avx512");
        scratch.read("lulesh_plot_c150_0.vtu")
    };
    let expected = saved_mesh("1", "-s 13 -i 150 -v");
    // Four lanes, and then eight, whatever the processor has.
    assert!(saved_mesh("5", "-s 13 -i 150 -v --no-avx512") == expected);
    assert!(saved_mesh("2", "-s 13 -i 150 -v --portable") == expected);
}

/// The paths in a json-split file, without the MPI calls.
fn region_paths(profile: &Value) -> BTreeSet<String> {
    let mut paths: Vec<String> = Vec::new();
    for node in profile["nodes"].as_array().unwrap() {
        let parent = node["parent"]
            .as_u64()
            .map_or("", |parent| &paths[parent as usize]);
        paths.push(format!("{parent}/{}", node["label"].as_str().unwrap()));
    }
    paths
        .into_iter()
        .filter(|path| !path.contains("/MPI_"))
        .collect()
}

#[test]
fn the_default_profile_has_the_24_paths_of_the_original_with_and_without_threads() {
    let mut stack = Vec::new();
    let expected = BTreeSet::from_iter(REGION_TREE.lines().map(|line| {
        stack.truncate(line.len() - line.trim_start().len());
        stack.push(line.trim_start());
        format!("/{}", stack.join("/"))
    }));
    assert_eq!(expected.len(), 24);
    for (ranks, threads) in [(1, "1"), (8, "2")] {
        let scratch = Scratch::default();
        let run = scratch.run(lulesh(ranks, "-s 16 -i 5 -q").env("RAYON_NUM_THREADS", threads));
        assert_eq!(run.stdout, "");
        assert!(
            run.stderr.contains("CalcPressureForElems"),
            "{}",
            run.stderr
        );
        assert_eq!(run.stderr.contains("MPI_Isend"), ranks > 1);
        let name = format!("lulesh-{ranks}ranks.json");
        assert_eq!(scratch.files(), [name.as_str()]);
        let profile = serde_json::from_str(&scratch.read(&name)).unwrap();
        assert_eq!(region_paths(&profile), expected);
    }
}

#[test]
fn vtk_reads_the_mesh_of_eight_ranks_from_three_files() {
    let scratch = Scratch::default();
    let run = scratch.run(lulesh(8, "-s 3 -i 20 -v -f 3").env("CALI_CONFIG", "off"));
    let names = [".pvtu", "_0.vtu", "_1.vtu", "_2.vtu"].map(|end| format!("lulesh_plot_c20{end}"));
    assert_eq!(scratch.files(), names);
    let cores = std::thread::available_parallelism().unwrap().get();
    assert_eq!(value(&run, "Num threads:"), (cores / 8).max(1).to_string());

    let script = repository("tests/python/read_lulesh_mesh.py");
    let read = scratch.run(python("checks").arg(script).arg(&names[0]));
    assert_eq!(read.stderr, "");
    let mesh: Value = serde_json::from_str(&read.stdout).unwrap();
    let cells =
        |name: &str| -> Vec<f64> { serde_json::from_value(mesh["cells"][name].clone()).unwrap() };
    assert_eq!(cells("e")[0], energy(&run));
    assert_eq!(mesh["points"]["velocity"].as_array().unwrap().len(), 8 * 64);
    for rank in 0..8 {
        assert_eq!(
            cells("rank")
                .iter()
                .filter(|owner| **owner == f64::from(rank))
                .count(),
            27
        );
    }
    // VTK splits a warped element into tetrahedra, so its volumes are only near ours.
    let initial_volume = (1.125_f64 / 6.0).powi(3);
    assert!(cells("v")[0] > 2.0);
    for (measured, relative) in cells("Volume").into_iter().zip(cells("v")) {
        assert!(
            (measured / (relative * initial_volume) - 1.0).abs() < 0.2,
            "{measured} {relative}"
        );
    }
}

/// Runs a job that must fail on every rank, and returns its only error line.
fn only_error(scratch: &Scratch, ranks: usize, arguments: &str) -> String {
    // Each rank reports its own exit code, and lets `mpirun` wait for the others.
    let script = format!("\"$0\" {arguments}; echo \"exit $?\"");
    let run = scratch.run(
        mpirun(ranks)
            .args(["sh", "-c", &script])
            .arg(binary("lulesh")),
    );
    let failures = run
        .stdout
        .lines()
        .filter(|line| ["exit 1", "exit 2"].contains(line));
    assert_eq!(failures.count(), ranks, "{run:#?}");
    let errors = Vec::from_iter(run.stderr.lines().filter(|line| line.contains("error:")));
    assert_eq!(errors.len(), 1, "{}", run.stderr);
    errors[0].to_string()
}

#[test]
fn a_refused_run_gives_one_message_and_writes_no_profile() {
    for (ranks, arguments, message) in [
        (
            2,
            "-s 5",
            "must be a cube, and 2 is not; run on 1 or 8 ranks",
        ),
        (8, "-x", "unexpected argument '-x'"),
        (1, "-s 0", "0 is not in 1..=1000"),
        (8, "-s 1000", "-s 1000 needs about"),
        (1, "-r 100 -b 9", "lower -r or -b"),
    ] {
        let scratch = Scratch::default();
        let error = only_error(&scratch, ranks, arguments);
        assert!(error.contains(message), "{error}");
        assert_eq!(scratch.files(), [""; 0]);
    }
}

#[test]
fn help_prints_once_and_writes_no_profile() {
    let scratch = Scratch::default();
    let run = scratch.run(&mut lulesh(2, "-h"));
    assert_eq!(run.stdout.matches("Usage: lulesh").count(), 1);
    assert_eq!(scratch.files(), [""; 0]);
}

#[test]
fn a_breakdown_on_one_rank_stops_all_and_keeps_the_profile() {
    for (arguments, messages) in [
        (
            "-s 5 --time-step 1e-3",
            ["rank 0, cycle 2:", "volume is zero or negative"],
        ),
        (
            "-s 5 --time-step 1e-3 -i 2",
            ["rank 0, cycle 2:", "volume is zero or negative"],
        ),
        (
            "-s 5 --viscosity-limit 1",
            ["rank 0, cycle 3:", "past its limit of 1e0"],
        ),
    ] {
        let scratch = Scratch::default();
        let error = only_error(&scratch, 8, arguments);
        assert!(
            messages.iter().all(|message| error.contains(message)),
            "{error}"
        );
        assert_eq!(scratch.files(), ["lulesh-8ranks.json"]);
    }
}

#[test]
fn a_mesh_file_that_one_rank_cannot_write_fails_all() {
    let scratch = Scratch::default();
    std::fs::create_dir(scratch.path("lulesh_plot_c1_1.vtu")).unwrap();
    let error = only_error(&scratch, 8, "-s 2 -i 1 -v");
    assert!(
        error.contains("cannot write lulesh_plot_c1_1.vtu"),
        "{error}"
    );
}
