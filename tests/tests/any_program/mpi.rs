//! The MPI calls of unchanged programs. `scripts/check-other-mpis` runs these tests with other MPIs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use caliper_data::profile::{Data, column};
use caliper_tests::{Run, Scratch, binary, cali, cali_json, mpirun, program, python, repository};

use crate::build::{compile, profile, record, then};

#[derive(Clone, Copy, PartialEq)]
enum Mpi {
    Open,
    Mpich,
}

impl Mpi {
    /// `wrapper` is Open MPI's name for it, such as `mpicc`.
    fn compiler(self, wrapper: &str, flags: &str) -> String {
        let suffix = if self == Self::Mpich { ".mpich" } else { "" };
        format!("{wrapper}{suffix} -g {flags}")
    }

    fn launcher(self, ranks: usize) -> Command {
        if self == Self::Open {
            return mpirun(ranks);
        }
        let mut command = program("mpiexec.mpich");
        command.args(["-n", &ranks.to_string()]);
        command
    }

    fn record(self, flags: &str, ranks: usize, file: impl AsRef<Path>) -> Command {
        let mut command = then(record(flags), &self.launcher(ranks));
        command.arg(file.as_ref());
        command
    }
}

const PROFILE: &str = "-o run.json";

/// Each MPI call's visits, bytes sent and bytes received, wherever it was made. A figure that
/// differs between ranks is a list. A call from a callback follows the name of the outer call.
fn calls(profile: &Data) -> BTreeMap<String, String> {
    let tree = &profile.header.tree;
    let columns = [column::COUNT, column::BYTES_SENT, column::BYTES_RECEIVED];
    let columns = columns.map(|name| profile.header.column(name).unwrap());
    let mut sums: BTreeMap<String, [Vec<f64>; 3]> = BTreeMap::new();
    for path in (0..tree.len()).filter(|&path| tree.is_mpi_call(path)) {
        let mut names = tree.names(path);
        names.retain(|name| name.starts_with("MPI_"));
        let sums = sums.entry(names.join("/")).or_default();
        for (sums, column) in sums.iter_mut().zip(columns) {
            sums.resize(profile.ranks().count(), 0.0);
            (sums.iter_mut().zip(profile.ranks()))
                .for_each(|(sum, it)| *sum += it.row(path)[column]);
        }
    }
    // A sample may fall in a function that has no wrapper.
    sums.retain(|_, [visits, ..]| visits.iter().any(|&visits| visits > 0.0));
    let text = |mut figures: Vec<f64>| {
        if figures.iter().all(|&figure| figure == figures[0]) {
            figures.truncate(1);
        }
        Vec::from_iter(figures.iter().map(f64::to_string)).join(",")
    };
    let row = |(name, sums): (String, [Vec<f64>; 3])| (name, sums.map(text).join(" "));
    sums.into_iter().map(row).collect()
}

fn table(text: &str) -> BTreeMap<String, String> {
    let rows = text.lines().filter_map(|line| line.trim().split_once(' '));
    rows.map(|(name, figures)| (format!("MPI_{name}"), figures.to_owned()))
        .collect()
}

/// From, to, messages and bytes.
fn matrix(profile: &Data) -> Vec<[u64; 4]> {
    let rows = (0..).zip(profile.ranks()).flat_map(|(from, rank)| {
        (rank.sent.iter()).map(move |sent| [from, sent.to.into(), sent.messages, sent.bytes])
    });
    rows.collect()
}

const RING: &str = "
    Comm_split 1 0 0
    Irecv 3 0 480,240
    Isend 3 240,480 0
    Waitall 3 0 0
    Allreduce 3 12 12
    Sendrecv_replace 1 16 16
    Allgatherv 1 8,16 24
    File_open 1 0 0
    File_write_at_all 1 40 0
    File_close 1 0 0
    Comm_free 1 0 0";

#[track_caller]
fn check_ring(scratch: &Scratch, command: &mut Command, other_calls: &str) -> Run {
    let run = scratch.run(command);
    let profile = profile(scratch, "run.json");
    assert!(!profile.header.is_partial(), "{run:?}");
    assert_eq!(profile.ranks().count(), 2);
    let mut calls = calls(&profile);
    // It is in a profile only if something is recorded after it.
    let finalize = calls.remove("MPI_Finalize");
    assert!(finalize.is_none_or(|figures| figures == "1 0 0"));
    assert_eq!(calls, table(&format!("{RING}\n{other_calls}")));
    assert_eq!(matrix(&profile), [[0, 1, 4, 256], [1, 0, 4, 496]]);
    run
}

fn c_and_cpp(mpi: Mpi) {
    // The C++ program makes a call that throws.
    for (wrapper, other_calls) in [("mpicc", ""), ("mpicxx", "Ssend 1 0 0")] {
        let scratch = Scratch::default();
        let ring = compile(&scratch, &mpi.compiler(wrapper, "-w"), "mpi/ring.c");
        let other_calls = format!("Init 1 0 0\n{other_calls}");
        check_ring(&scratch, &mut mpi.record(PROFILE, 2, ring), &other_calls);
    }
}

fn fortran(mpi: Mpi) {
    for binding in [77, 90, 2008] {
        let scratch = Scratch::default();
        let flags = format!("-DBINDING={binding} -fallow-argument-mismatch -w");
        let ring = compile(&scratch, &mpi.compiler("mpifort", &flags), "mpi/ring.F90");
        check_ring(&scratch, &mut mpi.record(PROFILE, 2, ring), "Init 1 0 0");
    }
}

/// The wheel has a build for each family, and chooses by the library that a variable names.
fn mpi4py(mpi: Mpi, package: &str, library: &str) {
    let scratch = Scratch::default();
    let folder = scratch.run(program("pkg-config").args(["--variable=libdir", package]));
    let library = Path::new(folder.stdout.trim()).join(library);
    // Debian gives MPICH's library another name than the one that the wheel needs.
    std::os::unix::fs::symlink(&library, scratch.path("libmpi.so.12")).unwrap();
    let mut command = then(then(record(PROFILE), &mpi.launcher(2)), &python("checks"));
    command.arg(repository("tests/programs/mpi/ring.py"));
    command.env("LD_LIBRARY_PATH", scratch.path(""));
    command.env("MPI4PY_LIBMPI", library);
    check_ring(&scratch, &mut command, "Init_thread 1 0 0");
}

const KINDS: &str = "
    Init 1 0 0
    Wait 4 0 0
    Barrier 1 0 0
    File_open 1 0 0
    File_set_atomicity 1 0 0
    File_write_ordered 1 8 0
    File_write_at 1 4 0
    File_iwrite_at 1 12 0
    File_sync 2 0 0
    File_read_at 1 0 12,8,4
    File_read_all 1 0 16
    File_iread_at 1 0 20
    File_read_at_all_begin 1 0 0
    File_read_at_all_end 1 0 24
    File_close 1 0 0
    Comm_split 1 0 0
    Win_allocate 1 0 0
    Win_fence 2 0 0
    Put 2 8 0
    Get 1 0 12
    Accumulate 1 16 0
    Win_lock 1 0 0
    Fetch_and_op 1 0 4
    Get_accumulate 1 20 20
    Win_unlock 1 0 0
    Win_free 1 0 0
    Cart_create 1 0 0
    Neighbor_alltoall 1 25,50,25 25,50,25
    Dist_graph_create_adjacent 1 0 0
    Ineighbor_alltoallv 1 1,2,3 3,1,2
    Bcast 1 0,28,0 28,0,28
    Igatherv 1 4,4,8 16,0,0
    Comm_dup 1 0 0
    Comm_free 1 0 0
    Comm_free/MPI_Scan 1 36 36";

fn check_kinds(mpi: Mpi, variables: &[(&str, &str)]) {
    let scratch = Scratch::default();
    let kinds = compile(&scratch, &mpi.compiler("mpicc", "-w"), "mpi/kinds.c");
    scratch.run(
        mpi.record(PROFILE, 3, kinds)
            .envs(variables.iter().copied()),
    );
    let profile = profile(&scratch, "run.json");
    let mut calls = calls(&profile);
    calls.remove("MPI_Finalize");
    assert_eq!(calls, table(KINDS));
    let pairs = [
        [0, 1, 5, 70],
        [1, 0, 1, 25],
        [1, 2, 5, 71],
        [2, 0, 4, 47],
        [2, 1, 1, 25],
    ];
    assert_eq!(matrix(&profile), pairs);
}

#[test]
fn c_and_cpp_under_open_mpi() {
    c_and_cpp(Mpi::Open);
}

#[test]
fn c_and_cpp_under_mpich() {
    c_and_cpp(Mpi::Mpich);
}

#[test]
fn all_fortran_bindings_under_open_mpi() {
    fortran(Mpi::Open);
}

#[test]
fn all_fortran_bindings_under_mpich() {
    fortran(Mpi::Mpich);
}

#[test]
fn mpi4py_under_open_mpi() {
    mpi4py(Mpi::Open, "ompi", "libmpi.so");
}

#[test]
fn mpi4py_under_mpich() {
    mpi4py(Mpi::Mpich, "mpich", "libmpich.so");
}

#[test]
fn files_windows_and_neighbours_under_open_mpi() {
    check_kinds(Mpi::Open, &[]);
    // Its other implementation of files, ROMIO, calls MPI's functions by both names.
    check_kinds(Mpi::Open, &[("OMPI_MCA_io", "^ompio")]);
}

#[test]
fn files_windows_and_neighbours_under_mpich() {
    check_kinds(Mpi::Mpich, &[]);
}

#[test]
fn a_trace_tells_who_was_late_for_neighbours_and_for_a_fence_under_open_mpi() {
    let scratch = Scratch::default();
    let kinds = compile(&scratch, "mpicc -g -w", "mpi/kinds.c");
    scratch.run(&mut Mpi::Open.record("--trace -o trace", 3, kinds));
    let waits = cali_json(&scratch, "waits trace -n 0");
    assert_eq!([&waits["messages"], &waits["collectives"]], [7, 19]);
    let unmatched = waits["unmatched"].as_object().unwrap();
    assert!(unmatched.values().all(|count| count == 0), "{unmatched:?}");
    let held_up_by_rank_2 = |function: &str, kind: &str| {
        let mut ranks = Vec::from_iter(waits["waits"].as_array().unwrap());
        ranks.retain(|it| {
            it["function"] == function && it["kind"] == kind && it["cause"]["rank"] == 2
        });
        BTreeSet::from_iter(ranks.iter().map(|it| it["rank"].as_u64().unwrap()))
    };
    assert_eq!(
        held_up_by_rank_2("MPI_Win_fence", "collective"),
        [0, 1].into()
    );
    // Rank 0 is no neighbour of rank 2.
    assert_eq!(
        held_up_by_rank_2("MPI_Neighbor_alltoall", "late_sender"),
        [1].into()
    );

    for command in [
        "report trace -o t.html",
        "export trace -o t.otf2",
        "export trace -o t.paje",
    ] {
        scratch.run(&mut cali(command));
    }
    scratch.run(program("pj_dump").arg("t.paje"));
    let events = scratch.run(program("otf2-print").arg("t.otf2"));
    assert_eq!(events.stderr, "");
    let count = |event: &str| {
        events
            .stdout
            .lines()
            .filter(|line| line.starts_with(event))
            .count()
    };
    assert_eq!(
        [
            count("MPI_SEND "),
            count("MPI_ISEND "),
            count("MPI_RECV "),
            count("MPI_IRECV ")
        ],
        [4, 3, 4, 3]
    );
}

#[test]
fn another_tool_sees_the_calls_too_under_open_mpi() {
    let scratch = Scratch::default();
    let tool = compile(&scratch, "mpicc -shared -fPIC", "mpi/tool.c");
    let source = repository("tests/programs/mpi/tool.c");
    // As a library it comes after our wrappers, and as part of the program before them.
    for tool in [tool, source] {
        let ring = compile(&scratch, &format!("mpicc {}", tool.display()), "mpi/ring.c");
        let run = check_ring(
            &scratch,
            &mut Mpi::Open.record(PROFILE, 2, ring),
            "Init 1 0 0",
        );
        assert_eq!(run.stdout, "the tool saw 3\n".repeat(2));
        std::fs::remove_file(scratch.path("run.json")).unwrap();
    }
}

#[test]
fn a_rust_program_with_wrappers_of_its_own_counts_each_call_once() {
    let scratch = Scratch::default();
    scratch.run(Mpi::Open.record(PROFILE, 2, binary("mpi_calls")).arg("sum"));
    let expected = table("Init_thread 1 0 0\nAllreduce 1 4 4\nIprobe 1 0 0");
    assert_eq!(calls(&profile(&scratch, "run.json")), expected);
    assert_eq!(scratch.files(), ["run.json"]);
}

#[test]
fn a_probe_finds_no_working_mpi_and_an_unknown_one_is_left_alone() {
    let scratch = Scratch::default();
    let plugin = compile(&scratch, "gcc -shared -fPIC", "mpi/stand_in.c");
    let probe = compile(&scratch, "gcc", "mpi/probe.c");
    let run = scratch.run(record(PROFILE).args([&probe, &plugin]));
    assert_eq!(run.stdout, "MPI is absent\n20000004301\n");
    let header = profile(&scratch, "run.json").header;
    let note = format!("MPI calls were not recorded, since {}", plugin.display());
    assert!(
        header.notes.iter().any(|it| it.contains(&note)),
        "{:?}",
        header.notes
    );
    // A sample may fall in one of the plugin's functions, but no wrapper may count a call.
    assert_eq!(header.column(column::COUNT), None);
}

#[test]
fn cali_and_its_library_need_no_mpi_and_each_wrapper_has_both_names() {
    let symbols = |flag: &str, file: &str| {
        let run = Scratch::default().run(program("nm").args(["-D", "-j", flag]).arg(binary(file)));
        let names = run
            .stdout
            .lines()
            .filter(|name| name.contains("MPI_") || name.contains("ompi_"));
        Vec::from_iter(names.map(str::to_owned))
    };
    let library = "deps/libcaliper_c.so";
    assert_eq!(
        [symbols("-u", "cali"), symbols("-u", library)],
        [[""; 0]; 2]
    );
    let (second, first): (Vec<_>, Vec<_>) =
        (symbols("--defined-only", library).into_iter()).partition(|name| name.starts_with('P'));
    assert!(first.len() > 250);
    assert_eq!(
        Vec::from_iter(first.iter().map(|name| format!("P{name}"))),
        second
    );
}
