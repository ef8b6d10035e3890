//! Programs with annotations in C, C++, Fortran and Python, built against `cali install`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use caliper_data::value::Value;
use caliper_tests::{Scratch, cali, mpirun, program, repository};

use crate::build::{compile, paths, profile, record, then, values};

const TO_FILE: &str = "hatchet-region-profile(output=run.json)";

/// A scratch folder with an installation in `prefix`.
struct Installed(Scratch);

impl Installed {
    /// Without the Fortran module, which takes a while.
    fn new() -> Self {
        let scratch = Scratch::default();
        let mut install = Command::new(caliper_tests::binary("cali"));
        install.args(["install", "prefix"]);
        scratch.run(install.env("PATH", "").env_remove("FC"));
        Self(scratch)
    }

    fn flags(&self) -> String {
        let mut ask = program("pkg-config");
        ask.env("PKG_CONFIG_PATH", self.0.path("prefix/lib/pkgconfig"));
        self.0
            .run(ask.args(["--cflags", "--libs", "caliper"]))
            .stdout
    }

    fn compile(&self, compiler: &str, source: &str) -> PathBuf {
        let compiler = format!("{compiler} {}", self.flags());
        compile(&self.0, &compiler, &format!("annotated/{source}"))
    }

    /// Runs a case of `cases.c`, and returns what it printed on stderr.
    fn run_case(&self, compiler: &str, case: &str) -> String {
        let cases = self.compile(&format!("{compiler} -O2 -pthread"), "cases.c");
        let run = (self.0).run(alone(cases).arg(case).env("CALI_CONFIG", TO_FILE));
        run.stderr
    }
}

/// Cargo gives tests a search path, which users do not have.
fn alone(path: PathBuf) -> Command {
    let mut command = program(path);
    command.env_remove("LD_LIBRARY_PATH");
    command
}

/// The visits of every path, on the first rank.
#[track_caller]
fn assert_visits(scratch: &Scratch, file: &str, expected: &[(&str, u32)]) {
    let profile = profile(scratch, file);
    let visits = |path: String| (values(&profile, &path, "count")[0] as u32, path);
    let found = paths(&profile).into_iter().map(visits);
    let found: BTreeMap<_, _> = found.map(|(visits, path)| (path, visits)).collect();
    let expected = expected.iter().map(|&(path, n)| (path.to_owned(), n));
    assert_eq!(found, expected.collect(), "in {file}");
}

/// A loop counts its entries and its iterations.
const MIXED: [(&str, u32); 13] = [
    ("main", 1),
    ("main/read", 1),
    ("main/steps", 1 + 5),
    ("main/steps/step", 5),
    ("main/steps/step/level 0", 3),
    ("main/steps/step/level 0/halo", 3),
    ("main/steps/step/level 0/halo/sides", 3 + 6),
    ("main/steps/step/level 0/halo/sides/relax", 6),
    ("main/steps/step/level 1", 2),
    ("main/steps/step/level 1/halo", 2),
    ("main/steps/step/level 1/halo/sides", 2 + 4),
    ("main/steps/step/level 1/halo/sides/relax", 4),
    ("main/late", 1),
];

#[test]
fn a_cmake_project_in_three_languages_gives_one_tree() {
    let Installed(scratch) = Installed::new();
    let build = r#"eval "$("$0" install prefix)" && cmake -S "$1" -B build &&
        cmake --build build && cmake --install build --prefix ."#;
    let mut shell = program("sh");
    shell.args(["-c", build]).arg(caliper_tests::binary("cali"));
    scratch.run(shell.arg(repository("tests/programs/annotated")));
    let mixed = || alone(scratch.path("mixed"));

    let run = scratch.run(&mut mixed());
    assert_eq!(run.stdout + &run.stderr, "");

    let run = scratch.run(mixed().env("CALI_CONFIG", TO_FILE));
    assert_eq!(run.stdout + &run.stderr, "");
    assert_visits(&scratch, "run.json", &MIXED);
    let header = profile(&scratch, "run.json").header;
    assert_eq!(header.metadata["cells"], Value::Integer(27));
    assert_eq!(header.metadata["mesh"], "sedov".into());
    let step = header.tree.find(&["main", "steps", "step"]).unwrap();
    let source = header.tree.source(step).unwrap();
    assert!(source.file.ends_with("mixed.cpp") && source.line == 8);

    // `main` began before the manager started, and `late` after its flush.
    let run = scratch.run(mixed().arg("hatchet-region-profile,loop-report"));
    assert_visits(&scratch, "default.json", &MIXED[..12]);
    assert!(run.stdout.contains("steps") && run.stdout.contains("sides"));
    assert_eq!(run.stderr, "");

    let run = scratch.run(mixed().arg("runtime-reprot"));
    assert!(
        run.stdout.contains("did you mean runtime-report"),
        "{run:?}"
    );

    let mut recorded = then(record("-o recorded.json"), &mixed());
    scratch.run(recorded.arg("hatchet-region-profile(output=own.json)"));
    assert_visits(&scratch, "recorded.json", &MIXED);
    assert_visits(&scratch, "own.json", &MIXED[..12]);
}

#[test]
fn a_fortran_program_builds_with_pkg_config_and_has_a_manager() {
    let installed = Installed::new();
    let scratch = &installed.0;
    scratch.run(cali("install prefix").env("FC", "gfortran -std=f2003 -Wall -Werror"));
    let run = scratch.run(&mut alone(installed.compile("gfortran", "managed.f90")));
    assert!(run.stdout.starts_with("unknown recipe"), "{run:?}");
    let expected = [("main", 1), ("main/steps", 1 + 3), ("main/steps/solve", 3)];
    assert_visits(scratch, "run.json", &expected);
    let header = profile(scratch, "run.json").header;
    assert_eq!(header.metadata["mesh"], "sedov".into());
    let blocks = header.loops[0].blocks.iter().map(|block| block.first);
    assert_eq!(blocks.collect::<Vec<_>>(), [1, 2, 3]);
}

#[test]
fn a_mismatched_end_is_reported_once_and_recording_goes_on() {
    let installed = Installed::new();
    let told = installed.run_case("gcc", "mismatches");
    assert_eq!(told.lines().count(), 1, "{told}");
    assert!(told.contains(r#""outer" ended while "forgotten" was open"#));
    let expected = [
        ("main", 1),
        ("main/outer", 3),
        ("main/outer/forgotten", 3),
        ("main/later", 3),
    ];
    assert_visits(&installed.0, "run.json", &expected);
}

#[test]
fn names_that_share_a_site_or_an_address_stay_apart() {
    for compiler in ["gcc", "clang"] {
        let installed = Installed::new();
        assert_eq!(installed.run_case(compiler, "names"), "");
        let expected = [
            ("main", 1),
            ("main/a", 2),
            ("main/ab", 2),
            ("main/abc", 2),
            ("main/first", 1),
            ("main/second", 2),
            ("main/caf\u{fffd}", 1),
            ("main/<unnamed>", 1),
        ];
        assert_visits(&installed.0, "run.json", &expected);
    }
}

#[test]
fn the_regions_of_other_threads_are_roots() {
    let installed = Installed::new();
    assert_eq!(installed.run_case("gcc", "threads"), "");
    assert_visits(&installed.0, "run.json", &[("main", 1), ("work", 30)]);
}

#[test]
fn each_manager_covers_its_own_stretches_with_or_without_cali_config() {
    for config in ["", TO_FILE] {
        let installed = Installed::new();
        let scratch = &installed.0;
        let mut cases = alone(installed.compile("gcc -pthread", "cases.c"));
        scratch.run(cases.arg("managers").env("CALI_CONFIG", config));
        assert_visits(scratch, "paused.json", &[("main", 1), ("main/work", 6)]);
        assert_visits(scratch, "paused.2.json", &[("main", 1), ("main/work", 7)]);
        assert_visits(scratch, "rest.json", &[("main", 1), ("main/work", 1)]);
        let is_ours = |name: &&String| name.starts_with("paused");
        assert_eq!(scratch.files().iter().filter(is_ours).count(), 2);
        if !config.is_empty() {
            let whole = profile(scratch, "run.json");
            assert_eq!(values(&whole, "main/work", "count"), [207.0]);
        }
    }
}

#[test]
fn a_flush_before_mpi_ends_gives_one_profile_for_all_ranks() {
    let installed = Installed::new();
    let (scratch, ranks) = (&installed.0, installed.compile("mpicc", "ranks.c"));
    let check = |file| {
        let profile = profile(scratch, file);
        assert_eq!(values(&profile, "main/step", "count"), [1.0, 2.0]);
        assert_eq!(values(&profile, "main/MPI_Barrier", "count"), [1.0, 1.0]);
        std::fs::remove_file(scratch.path(file)).unwrap();
    };
    assert_eq!(scratch.run(mpirun(2).arg(&ranks)).stderr, "");
    check("own.json");
    scratch.run(then(record("-o recorded.json"), &mpirun(2)).arg(&ranks));
    check("own.json");
    check("recorded.json");
}

#[test]
fn a_program_may_have_its_annotations_only_in_a_library() {
    let installed = Installed::new();
    let scratch = &installed.0;
    let library = installed.compile("gcc -shared -fPIC", "cases.c");
    scratch.run(program("gcc").arg(library).args(["-o", "thin"]));
    let thin = || alone(scratch.path("thin"));
    scratch.run(thin().arg("names").env("CALI_CONFIG", TO_FILE));
    let profile = profile(scratch, "run.json");
    assert_eq!(values(&profile, "main/second", "count"), [2.0]);
}

#[test]
fn python_and_c_give_one_tree() {
    let installed = Installed::new();
    let scratch = &installed.0;
    let library = installed.compile("gcc -shared -fPIC", "cases.c");
    let mut script = caliper_tests::python("checks");
    script.arg(repository("tests/programs/annotated/script.py"));
    script.arg(library);
    let package = scratch.path("prefix/python");
    let run = scratch.run(
        script
            .env("PYTHONPATH", &package)
            .env("CALI_CONFIG", TO_FILE),
    );
    assert_eq!(run.stderr, "");
    let expected = [
        ("main", 1),
        ("main/steps", 1 + 2),
        ("main/steps/numbers", 3),
        ("main/steps/call_back", 2),
        ("main/steps/call_back/called_back", 2),
        ("main/failing", 1),
        ("main/task", 4),
    ];
    assert_visits(scratch, "run.json", &expected);
    assert_visits(scratch, "own.json", &expected);
    let cells = &profile(scratch, "run.json").header.metadata["cells"];
    assert_eq!(*cells, Value::Integer(1 << 40));

    scratch.run(then(record("-o recorded.json"), &script).env("PYTHONPATH", &package));
    let recorded = profile(scratch, "recorded.json");
    for (path, visits) in expected {
        assert_eq!(values(&recorded, path, "count"), [f64::from(visits)]);
    }
}

#[test]
#[allow(unsafe_code)]
fn regions_of_a_c_library_go_to_the_session_of_a_rust_program() {
    unsafe extern "C" fn in_rust() {
        caliper::scope!("rust again");
    }
    let installed = Installed::new();
    let library = installed.compile("gcc -shared -fPIC", "cases.c");
    let library = std::ffi::CString::new(library.to_str().unwrap()).unwrap();
    let session = caliper::Session::start(caliper::Config::new()).unwrap();
    // SAFETY: `cases.c` defines the function with this type.
    let call_back: extern "C" fn(unsafe extern "C" fn()) = unsafe {
        let library = libc::dlopen(library.as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null());
        std::mem::transmute(libc::dlsym(library, c"call_back".as_ptr()))
    };
    for _ in 0..2 {
        caliper::scope!("rust");
        call_back(in_rust);
    }
    let profile = session.finish().unwrap();
    let inner = profile.find(&["rust", "call_back", "rust again"]);
    assert_eq!(inner.map(|node| node.count()), Some(2), "{profile}");
}

#[test]
fn kokkos_gets_our_tool_unless_the_user_has_named_one() {
    let scratch = Scratch::default();
    let kokkos = program(compile(&scratch, "gcc -g -O2", "annotated/kokkos.c"));
    scratch.run(&mut then(record("-o run.json"), &kokkos));
    let profile = profile(&scratch, "run.json");
    for (path, visits) in [
        ("solve", 1.0),
        ("solve/axpy", 2.0),
        ("solve/dot", 1.0),
        ("offsets", 1.0),
    ] {
        assert_eq!(values(&profile, path, "count"), [visits]);
    }
    let is_below = |path: &String| path.contains("axpy/") && path.ends_with("/body");
    assert!(paths(&profile).iter().any(is_below));
    let mut script = record("-o script.json");
    script.args(["env", "KOKKOS_TOOLS_LIBS=/mine.so"]);
    let run = scratch.run(&mut then(script, &kokkos));
    assert_eq!(run.stdout, "no tool in /mine.so\n");
    let mut own = then(record("-o own.json"), &kokkos);
    let run = scratch.run(own.env("KOKKOS_TOOLS_LIBS", "/mine.so"));
    assert_eq!(run.stdout, "no tool in /mine.so\n");
}

#[test]
fn what_we_lack_of_calipers_interface_does_not_compile() {
    let installed = Installed::new();
    let flags = installed.flags();
    let flags = flags.split_whitespace().filter(|it| it.starts_with("-I"));
    let flags: Vec<_> = flags.collect();
    let compiles = |file: &str, statement: &str| {
        let code = format!(
            "#include <caliper/cali.h>\n#include <caliper/cali-manager.h>\nvoid f(void) {{ {statement}; }}"
        );
        std::fs::write(installed.0.path(file), code).unwrap();
        let mut check = program("gcc");
        let run = (installed.0).attempt(check.args(["-fsyntax-only", file]).args(&flags));
        run.code == Some(0)
    };
    assert!(compiles("a.c", "cali_init()"));
    assert!(!compiles("a.c", "cali_flush(0)"));
    assert!(!compiles("a.c", "cali_push_snapshot(0, 0, 0, 0)"));
    assert!(compiles("a.cpp", "cali::ConfigManager().flush()"));
    assert!(!compiles(
        "a.cpp",
        "cali::ConfigManager().get_all_channels()"
    ));
}

#[test]
fn another_caliper_is_not_overwritten() {
    let Installed(scratch) = Installed::new();
    let header = scratch.path("prefix/include/caliper/cali.h");
    std::fs::write(&header, "/* theirs */").unwrap();
    let run = scratch.fail(&mut cali("install prefix"));
    assert!(run.stderr.contains("holds another Caliper"), "{run:?}");
    assert_eq!(std::fs::read_to_string(header).unwrap(), "/* theirs */");
}
