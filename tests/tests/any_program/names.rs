//! What the functions of C, C++ and Fortran are called, and whose they are.

use caliper_data::profile::Data;
use caliper_data::profile::activity::Class;
use caliper_tests::{Scratch, cali, mpirun, program, repository};

use crate::build::{compile, paths, profile, record, then};

/// Records a program of the scratch folder densely.
#[track_caller]
pub fn sampled(scratch: &Scratch, name: &str) -> Data {
    let output = format!("run-{}.json", scratch.files().len());
    let mut command = record(&format!("--sample --frequency 500 -o {output}"));
    scratch.run(command.arg(scratch.path(name)));
    profile(scratch, &output)
}

#[track_caller]
pub fn assert_paths(profile: &Data, expected: &[&str]) {
    let found = paths(profile);
    for path in expected {
        assert!(found.iter().any(|it| it == path), "no {path} in {found:#?}");
    }
}

/// The class that has most of the time in which `function` is the innermost frame.
fn class_of(profile: &Data, function: &str) -> Option<Class> {
    let activity = profile.header.activity.as_ref().unwrap();
    let seconds = |class| {
        let cells = activity.cells.iter().filter(|cell| {
            let frame = activity.stacks[cell.stack as usize].frame;
            cell.class == class
                && activity.frames[frame as usize]
                    .function
                    .starts_with(function)
        });
        cells.map(|cell| cell.seconds).sum::<f32>()
    };
    let classes = Class::ALL.into_iter().filter(|&class| seconds(class) > 0.0);
    classes.max_by(|&a, &b| seconds(a).total_cmp(&seconds(b)))
}

fn has_note(profile: &Data, words: &str) -> bool {
    profile.header.notes.iter().any(|note| note.contains(words))
}

fn has_lines(profile: &Data, function: &str) -> bool {
    let frames = &profile.header.activity.as_ref().unwrap().frames;
    (frames.iter()).any(|frame| frame.function == function && frame.own_line().is_some())
}

#[test]
fn cpp_functions_have_their_plain_names_from_both_compilers() {
    for compiler in ["g++", "clang++"] {
        let scratch = Scratch::default();
        compile(
            &scratch,
            &format!("{compiler} -g -O2 -fopenmp"),
            "shapes.cpp",
        );
        let profile = sampled(&scratch, "shapes");
        let expected = [
            "main/geo::solve/geo::Cell::area",
            "main/geo::solve/geo::each/geo::solve::{lambda}",
            "main/geo::solve/geo::scale(int)",
            "main/geo::solve/geo::scale(double)",
            "main/sorts/std::sort",
            "main/prints/fprintf",
            "main/formats/snprintf",
        ];
        assert_paths(&profile, &expected);
        for path in paths(&profile) {
            let is_plumbing = ["omp_fn", "outlined", "_start", "std::sort/", "printf/"];
            assert!(!is_plumbing.iter().any(|it| path.contains(it)), "{path}");
        }
        assert_eq!(class_of(&profile, "fprintf"), Some(Class::Io));
        assert_eq!(
            class_of(&profile, "std::ostream::operator<<"),
            Some(Class::Io)
        );
        assert_eq!(class_of(&profile, "snprintf"), Some(Class::Serial));
    }
}

#[test]
fn fortran_procedures_have_their_module_and_the_program_its_name() {
    let scratch = Scratch::default();
    compile(&scratch, "gfortran -g -O2", "heat.f90");
    let profile = sampled(&scratch, "heat");
    assert_paths(
        &profile,
        &["demo/heat::step/heat::step::relax", "demo/dump"],
    );
    assert_eq!(class_of(&profile, "_gfortran_transfer"), Some(Class::Io));

    compile(&scratch, "gfortran -O0", "heat.f90");
    let profile = sampled(&scratch, "heat");
    assert_paths(&profile, &["main/heat::step/relax", "main/dump"]);
    assert!(has_note(&profile, "compile with -g"));
}

#[test]
fn debug_information_is_found_outside_the_binary() {
    let separate = "objcopy --only-keep-debug --compress-debug-sections plain plain.debug && \
                    strip plain && objcopy --add-gnu-debuglink=plain.debug plain";
    let shared = "cp plain twin && dwz -m common.debug plain twin";
    for (flags, afterwards) in [
        ("", separate),
        ("-Wl,--build-id=none", separate),
        ("", shared),
        ("-gsplit-dwarf", "true"),
        ("-gsplit-dwarf -gdwarf-4", "dwp -e plain && rm *.dwo"),
        ("-flto", "true"),
    ] {
        let scratch = Scratch::default();
        std::fs::write(scratch.path("plain.c"), INLINED).unwrap();
        let headers = repository("tests/programs");
        let build = format!("gcc -g -O2 {flags} -I \"$0\" plain.c -o plain && {afterwards}");
        scratch.run(program("sh").args(["-c", &build]).arg(headers));
        let profile = sampled(&scratch, "plain");
        assert_paths(&profile, &["main/inlined"]);
        assert!(has_lines(&profile, "inlined"), "{build}");
    }
}

const INLINED: &str = "#include \"busy.h\"
static inline __attribute__((always_inline)) void inlined(void) { BUSY(0.06); }
int main(void) { inlined(); }
";

#[test]
fn a_relative_source_path_is_found_from_the_binary() {
    let (scratch, elsewhere) = (Scratch::default(), Scratch::default());
    std::fs::write(scratch.path("plain.c"), INLINED).unwrap();
    let build =
        "mkdir bin && gcc -g -O2 -ffile-prefix-map=\"$PWD\"=. -I \"$0\" plain.c -o bin/plain";
    scratch.run(
        program("sh")
            .args(["-c", build])
            .arg(repository("tests/programs")),
    );
    elsewhere.run(record("--sample --frequency 500 -o run.json").arg(scratch.path("bin/plain")));
    let lines = elsewhere.run(&mut cali("lines run.json --by line")).stdout;
    assert!(
        lines.contains("plain.c:2") && lines.contains("static inline"),
        "{lines}"
    );
}

#[test]
fn stripped_functions_stay_apart_and_a_note_gives_the_cost() {
    let scratch = Scratch::default();
    compile(&scratch, "g++ -O2 -s", "shapes.cpp");
    let profile = sampled(&scratch, "shapes");
    let found = paths(&profile);
    let caller_of = |function: &str| {
        let caller = found.iter().find_map(|path| path.strip_suffix(function));
        caller.filter(|it| it.starts_with("main/[shapes+0x"))
    };
    let callers = [caller_of("/fprintf"), caller_of("/snprintf")];
    assert!(
        !callers.contains(&None) && callers[0] != callers[1],
        "{found:#?}"
    );
    assert!(has_note(&profile, "the program is stripped"));
    assert!(!has_note(&profile, "Cargo"));
}

#[test]
fn an_mpi_call_names_its_function_and_line_and_helper_threads_stay_out() {
    for (compiler, source, function) in [
        ("mpicc -g -O2", "late.c", "exchange"),
        ("mpicxx -g -O2", "late.c", "exchange"),
        ("mpif90 -g", "late.f90", "halo::exchange"),
    ] {
        let scratch = Scratch::default();
        let built = compile(&scratch, compiler, source);
        scratch.run(then(record("--trace -o trace"), &mpirun(2)).arg(&built));
        let waits = scratch.run(&mut cali("waits trace")).stdout;
        let call = format!("MPI_Barrier  in {function} at {source}:8");
        assert!(waits.contains(&call), "{waits}");
        if source == "late.f90" {
            scratch.run(then(record("--sample -o run.json"), &mpirun(2)).arg(&built));
            let profile = profile(&scratch, "run.json");
            assert_paths(&profile, &["late/halo::exchange/MPI_Barrier"]);
            let frames = paths(&profile);
            let sleeper = frames.iter().find(|it| it.contains("poll"));
            assert_eq!(sleeper, None);
        }
    }
}
