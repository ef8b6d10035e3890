//! OpenMP's regions, waits and verdicts, on GCC's runtime and on LLVM's.

use caliper_data::profile::Data;
use caliper_tests::{Scratch, cali, cali_json, mpirun, program};

use crate::build::{compile, paths, profile, record, then, values};

pub const COMPILERS: [&str; 2] = ["gcc -g -O2 -fopenmp", "clang -g -O2 -fopenmp"];

/// The one path that is `wanted` if lines are left out. The compilers differ in them.
#[track_caller]
fn find(profile: &Data, wanted: &str) -> String {
    let without_lines = |path: &str| {
        let names = path.split('/').map(|name| match name.rsplit_once(':') {
            Some((name, line)) if line.parse::<u32>().is_ok() => name,
            _ => name,
        });
        Vec::from_iter(names).join("/")
    };
    let all = paths(profile);
    let mut found = all.iter().filter(|path| without_lines(path) == wanted);
    let last = found.next_back();
    last.unwrap_or_else(|| panic!("no {wanted} in {all:#?}"))
        .clone()
}

#[track_caller]
pub fn value(profile: &Data, path: &str, column: &str) -> f64 {
    values(profile, &find(profile, path), column)[0]
}

/// `callers` gives what stands before a function's parallel region, and before `orphan`'s loop.
#[track_caller]
fn check_constructs(profile: &Data, callers: impl Fn(&str) -> String, orphan: &str) {
    let region = |function: &str| format!("{}omp parallel {function}", callers(function));
    let of = |function, inner: &str, column| value(profile, &(region(function) + inner), column);
    for (function, inner, count, threads) in [
        ("uneven", "", 4.0, 3.0),
        ("shared", "", 1.0, 3.0),
        ("shared", &format!("{orphan}/omp loop orphan"), 3.0, 3.0),
        ("shared", "/omp barrier shared", 3.0, 0.0),
        ("shared", "/omp critical shared", 3.0, 3.0),
        ("combined", "", 1.0, 3.0),
        ("locked", "/omp lock locked", 1.0, 0.0),
        ("nested", "/omp parallel nested", 2.0, 4.0),
        (
            "nested",
            "/omp parallel nested/omp critical nested",
            4.0,
            4.0,
        ),
        ("alone", "", 1.0, 1.0),
    ] {
        let found = ["count", "threads (inc)"].map(|column| of(function, inner, column));
        assert_eq!(found, [count, threads], "{function}{inner}");
    }
    // One thread sleeps, and the other two wait meanwhile.
    let [wall, busy, wait] = ["wall (inc)", "time (inc)", "wait"].map(|it| of("uneven", "", it));
    assert!(
        wait > 0.0 && busy + wait <= 3.0 * wall * 1.001,
        "{wall} {busy} {wait}"
    );
    assert!(of("locked", "/omp lock locked", "wait") > 0.0);
    assert_eq!(of("locked", "/omp lock locked", "time"), 0.0);
}

#[test]
fn constructs_and_workers_stand_under_their_callers() {
    for compiler in COMPILERS {
        let scratch = Scratch::default();
        let constructs = compile(&scratch, compiler, "openmp/constructs.c");
        let run = scratch.run(record("--frequency 250 -o run.json").arg(constructs));
        assert_eq!(run.stdout, "38\n");
        let profile = profile(&scratch, "run.json");
        check_constructs(&profile, |function| format!("main/{function}/"), "/orphan");
        let work = "main/shared/omp parallel shared/orphan/omp loop orphan/compute";
        assert!(value(&profile, work, "time (inc)") > 0.0);
        assert!(paths(&profile).contains(&"main/uneven/omp parallel uneven:18".to_owned()));
        let roots = paths(&profile)
            .into_iter()
            .filter(|it| !it.starts_with("main"));
        let is_ours = |path: &String| path.contains("omp ") || path.contains("compute");
        assert_eq!(Vec::from_iter(roots.filter(is_ours)), [""; 0], "{compiler}");

        let activity = cali_json(&scratch, "activity run.json");
        assert!(activity["shares"]["parallel"].as_f64() > Some(0.0));
        let rows = cali_json(&scratch, "imbalance run.json --over threads -n 100");
        let mut rows = rows.as_array().unwrap().iter();
        let uneven = rows.find(|row| row["name"] == "omp parallel uneven:18");
        assert!(uneven.unwrap()["busiest_thread"].is_number());
    }
}

#[test]
fn a_trace_has_the_same_constructs_and_nothing_counts_twice_on_llvms_runtime() {
    for (compiler, runtime) in [
        (COMPILERS[0], ""),
        (COMPILERS[1], ""),
        (COMPILERS[0], "libomp.so.5"),
    ] {
        let scratch = Scratch::default();
        let constructs = compile(&scratch, compiler, "openmp/constructs.c");
        let mut command = record("--trace -o trace");
        let run = scratch.run(command.arg(constructs).env("LD_PRELOAD", runtime));
        assert_eq!(run.stdout, "38\n");
        let profile = profile(&scratch, "trace");
        if runtime.is_empty() {
            check_constructs(&profile, |_| "main/".to_owned(), "");
        }
        assert_eq!(value(&profile, "main/omp parallel uneven", "count"), 4.0);
        // Sleeping never takes less than it was asked to. In a sampled profile it is an estimate.
        assert!(value(&profile, "main/omp parallel uneven", "busy max (inc)") >= 0.4);
        let critical = "main/omp parallel shared/omp critical shared";
        assert_eq!(value(&profile, critical, "count"), 3.0);
        scratch.run(&mut cali("report trace"));
    }
}

#[test]
fn a_forked_child_has_its_own_regions() {
    for compiler in COMPILERS {
        let scratch = Scratch::default();
        let constructs = compile(&scratch, compiler, "openmp/constructs.c");
        scratch.run(record("-o run.json").arg(constructs).arg("fork"));
        let profile = profile(&scratch, "run.json");
        let counts = |path| values(&profile, &find(&profile, path), "count");
        assert_eq!(counts("main/combined/omp parallel combined"), [1.0, 1.0]);
        assert_eq!(counts("main/uneven/omp parallel uneven"), [4.0, 0.0]);
    }
}

#[test]
fn fortran_is_recorded_and_threads_sets_the_size_of_a_team() {
    let scratch = Scratch::default();
    let heat = compile(
        &scratch,
        "gfortran -g -O1 -fno-inline -fopenmp",
        "openmp/heat.f90",
    );
    let run = scratch.run(record("--threads 5 -o run.json").arg(heat));
    assert_eq!(run.stdout, "55\n");
    let (profile, region) = (
        profile(&scratch, "run.json"),
        "main/heat::step/omp parallel heat::step",
    );
    assert_eq!(value(&profile, region, "threads (inc)"), 5.0);
    let critical = format!("{region}/omp critical heat::step");
    assert_eq!(value(&profile, &critical, "count"), 10.0);
}

#[test]
fn each_library_keeps_its_own_copy_of_the_runtime() {
    let scratch = Scratch::default();
    let found = scratch.run(program("gcc").arg("-print-file-name=libgomp.so.1"));
    let runtime = std::fs::read(found.stdout.trim()).unwrap();
    let flags = "-g -O2 -fopenmp -shared -fPIC -Wl,-rpath,$ORIGIN";
    let plugin = std::fs::read(compile(
        &scratch,
        &format!("gcc {flags}"),
        "openmp/plugin.c",
    ))
    .unwrap();
    // As a wheel renames it.
    let renamed = |bytes: &[u8], name: &str| {
        let (mut bytes, old) = (bytes.to_vec(), b"libgomp.so.1\0");
        let at = bytes.windows(old.len()).position(|it| it == old).unwrap();
        bytes[at..at + name.len()].copy_from_slice(name.as_bytes());
        bytes
    };
    for (library, name) in [("a.so", "libgomp-a.so"), ("b.so", "libgomp-b.so")] {
        std::fs::write(scratch.path(name), renamed(&runtime, name)).unwrap();
        std::fs::write(scratch.path(library), renamed(&plugin, name)).unwrap();
    }
    compile(&scratch, &format!("clang {flags}"), "openmp/plugin.c");
    let host = compile(&scratch, "gcc -g", "openmp/host.c");
    let run = scratch.run(
        record("-o run.json")
            .arg(host)
            .args(["./a.so", "./plugin", "./b.so"]),
    );
    assert_eq!(run.stdout, "7\n7\n7\n");
    let profile = profile(&scratch, "run.json");
    let regions = paths(&profile).into_iter().filter(|path| {
        (path.strip_prefix("main/threads_seen/omp parallel threads_seen:"))
            .is_some_and(|it| !it.contains('/'))
    });
    let counts = regions.map(|path| values(&profile, &path, "count")[0]);
    assert_eq!(counts.sum::<f64>(), 3.0);
}

#[test]
fn another_tool_keeps_the_runtime_and_the_profile_says_so() {
    let scratch = Scratch::default();
    let tool = compile(&scratch, "gcc -shared -fPIC", "openmp/tool.c");
    let tasks = compile(&scratch, COMPILERS[1], "openmp/tasks.c");
    for (variable, file) in [
        ("OMP_TOOL_LIBRARIES", "named.json"),
        ("LD_PRELOAD", "loaded.json"),
    ] {
        let run = scratch.run(
            record(&format!("-o {file}"))
                .arg(&tasks)
                .env(variable, &tool),
        );
        assert_eq!(run.stdout, "the other tool runs\n10863\n");
        let profile = profile(&scratch, file);
        assert!(
            profile
                .header
                .notes
                .concat()
                .contains("another was there first")
        );
        assert!(!paths(&profile).concat().contains("omp parallel"));
    }
}

#[test]
fn a_hybrid_run_has_factors_for_mpi_and_for_openmp() {
    let scratch = Scratch::default();
    let hybrid = compile(&scratch, "mpicc -g -O2 -fopenmp", "openmp/hybrid.c");
    scratch.run(then(record("-o run.json"), &mpirun(2)).arg(hybrid));
    let profile = profile(&scratch, "run.json");
    for path in ["main/MPI_Barrier", "main/omp parallel main/MPI_Barrier"] {
        assert_eq!(values(&profile, &find(&profile, path), "count"), [1.0; 2]);
    }
    let factors = &cali_json(&scratch, "summary run.json")["openmp"];
    let [all, serial, regions] =
        ["efficiency", "serial", "regions"].map(|it| factors[it].as_f64().unwrap());
    assert!(
        all > 0.0 && all < 1.0 && (all - serial * regions).abs() < 1e-9,
        "{factors}"
    );
    let summary = scratch.run(&mut cali("summary run.json")).stdout;
    assert!(
        summary.contains("hybrid ") && summary.contains("× OpenMP "),
        "{summary}"
    );
}
