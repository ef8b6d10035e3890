//! MPI calls in the profile. The programs are in `src/bin/mpi_calls.rs` and `c/`.

use std::process::Command;

use caliper_tests::{Hosts, Rows, Run, Scratch, binary, mpich_program, mpirun, program};

const CONFIG: &str = "hatchet-region-profile(output=p.json),profile.mpi";

fn launch(ranks: usize, name: &str) -> Command {
    let mut command = mpirun(ranks);
    command.arg(binary("mpi_calls")).arg(name);
    command
}

fn profile(mut command: Command, options: &str) -> (Rows, Run) {
    let scratch = Scratch::default();
    let run = scratch.run(command.env("CALI_CONFIG", format!("{CONFIG},{options}")));
    (Rows::parse(&scratch.read("p.json")), run)
}

/// Each line has a path, then visits, bytes sent and bytes received: each for every rank, or one
/// figure for all. `*` is any number of visits above 0. No other path under `parent` has bytes.
#[track_caller]
fn expect(rows: &Rows, parent: &str, table: &str) {
    let mut listed = Vec::new();
    for line in table.trim().lines() {
        let mut fields = line.split_whitespace();
        let path = format!("{parent}/{}", fields.next().unwrap());
        for column in ["count", "bytes sent", "bytes received"] {
            let (found, field) = (rows.values(&path, column), fields.next().unwrap());
            if field == "*" {
                assert!(found.iter().all(|&visits| visits > 0.0), "{path}");
                continue;
            }
            let figures = field.split(',').map(|figure| figure.parse().unwrap());
            let wanted: Vec<f64> = figures.cycle().take(found.len()).collect();
            assert_eq!(found, wanted, "{column} of {path}");
        }
        listed.push(path);
    }
    for path in rows.paths() {
        if path.starts_with(&format!("{parent}/")) && !listed.iter().any(|known| known == path) {
            for column in ["bytes sent", "bytes received"] {
                let bytes: f64 = rows.values(path, column).iter().sum();
                assert_eq!(bytes, 0.0, "{column} of {path}");
            }
        }
    }
}

#[rustfmt::skip]
const MESSAGE_CASES: [(&str, &str); 13] = [
    ("send_modes", "
        MPI_Send 1 1 0
        MPI_Bsend 1 2 0
        MPI_Ssend 1 3 0
        MPI_Rsend 1 4 0
        MPI_Isend 1 5 0
        MPI_Ibsend 1 6 0
        MPI_Issend 1 7 0
        MPI_Irsend 1 8 0
        MPI_Irecv 8 0 36
        MPI_Buffer_detach 1 0 0
        MPI_Sendrecv 1 9,10,11 11,9,10
        MPI_Sendrecv_replace 1 12 12"),
    ("derived_types", "
        MPI_Send 1 96 0
        MPI_Irecv 1 0 96"),
    ("null_process", "
        MPI_Send 1 0 0
        MPI_Imrecv 1 0 0"),
    ("cancelled_receives", "
        MPI_Cancel 2 0 0
        MPI_Send 1 11 0
        MPI_Irecv 2 0 11"),
    ("completions", "
        MPI_Send 32 1616 0
        MPI_Irecv 32 0 1616
        MPI_Wait 4 0 0
        MPI_Waitany 4 0 0
        MPI_Waitall 2 0 0
        MPI_Waitsome * 0 0
        MPI_Test * 0 0
        MPI_Testany * 0 0
        MPI_Testall * 0 0
        MPI_Testsome * 0 0"),
    ("equal_handles", "
        MPI_Isend 4 15 0
        MPI_Request_free 1 0 0
        MPI_Recv 4 0 15"),
    ("probes", "
        MPI_Isend 3 60 0
        MPI_Probe 1 0 0
        MPI_Iprobe 1 0 0
        MPI_Mprobe 1 0 0
        MPI_Improbe * 0 0
        MPI_Mrecv 1 0 10
        MPI_Imrecv 1 0 20
        MPI_Recv 1 0 30"),
    ("persistent", "
        MPI_Startall 3 21 21
        MPI_Start 2 7 7"),
    ("reordered", "
        MPI_Comm_split 2 0 0
        MPI_Ssend 2 717 0
        MPI_Irecv 2 0 717"),
    ("across_groups", "
        MPI_Intercomm_create 1 0 0
        MPI_Send 1,0,0 3000,0,0 0
        MPI_Recv 0,0,1 0 0,0,3000"),
    ("many_communicators", "
        MPI_Comm_dup 1 0 0
        MPI_Comm_idup 1 0 0
        MPI_Comm_create 1 0 0
        MPI_Comm_create_group 2 0 0
        MPI_Cart_create 1 0 0
        MPI_Cart_sub 1 0 0
        MPI_Intercomm_merge 1 0 0
        MPI_Comm_free 10 0 0
        MPI_Sendrecv 8 8 8"),
    ("errors", "
        MPI_Send 4 23 0
        MPI_Irecv 2 0 19"),
    ("callbacks", "
        MPI_Send 2 42 0
        MPI_Irecv 2 0 42
        MPI_Waitall/MPI_Waitall * 0 0
        MPI_Comm_free/MPI_Sendrecv_replace 1 23 23"),
];

const ON_WORLD: &str = "
    Barrier 0 0
    Bcast 0,8,0 8,0,8
    Gather 8 0,24,0
    Gatherv 4,8,12 0,24,0
    Scatter 0,24,0 8
    Scatterv 0,24,0 4,8,12
    Allgather 8 24
    Allgatherv 4,8,12 24
    Alltoall 24 24
    Alltoallv 24,36,48 24,36,48
    Alltoallw 24 24
    Reduce 8 0,8,0
    Allreduce 8 8
    Reduce_scatter_block 24 8
    Reduce_scatter 24 4,8,12
    Scan 8 8
    Exscan 8 0,8,8";

const BETWEEN_GROUPS: &str = "
    Bcast 0,8,0 8,0,0
    Gather 8,0,0 0,8,0
    Scatter 0,8,0 8,0,0
    Reduce 8,0,0 0,8,0
    Allgather 8 16,8,8
    Alltoall 16,8,8 16,8,8";

fn in_both_forms(table: &str) -> String {
    let rows = table.trim().lines().map(|line| {
        let (name, bytes) = line.trim().split_once(' ').unwrap();
        let lower = name.to_lowercase();
        format!("MPI_{name} 1 {bytes}\nMPI_I{lower} 1 {bytes}\n")
    });
    rows.collect()
}

fn check_cases(command: Command) {
    let (rows, run) = profile(command, "");
    assert_eq!(rows.file["mpi.world.size"], 3);
    for (case, table) in MESSAGE_CASES {
        expect(&rows, &format!("main/{case}"), table);
    }
    expect(&rows, "main/collectives", &in_both_forms(ON_WORLD));
    expect(&rows, "main/in_place", &in_both_forms(ON_WORLD));
    expect(&rows, "main/between_groups", &in_both_forms(BETWEEN_GROUPS));
    assert!(run.stdout.contains("equal handles: 1"), "{run:?}");

    let mut matrix = vec![
        [0, 1, 69, 1996],
        [0, 2, 2, 3700],
        [1, 0, 1, 700],
        [1, 2, 69, 1997],
        [2, 0, 69, 1998],
        [2, 1, 1, 700],
    ];
    let to_itself = if run.stdout.contains("send cancelled: 1") {
        "MPI_Issend 1 0 0"
    } else {
        matrix.extend((0..3).map(|rank| [rank, rank, 1, 13]));
        matrix.sort();
        "MPI_Issend 1 13 0\nMPI_Recv 1 0 13"
    };
    expect(&rows, "main/cancelled_send", to_itself);
    assert_eq!(rows.messages(), matrix);
}

#[test]
fn calls_of_a_linked_c_library_have_their_true_bytes_and_world_ranks() {
    check_cases(launch(3, "cases"));
}

#[test]
fn mpich_gives_the_same_figures() {
    let mut command = program("mpiexec.mpich");
    command.args(["-n", "3"]);
    command.args(mpich_program()).arg("cases");
    check_cases(command);
}

const HALO_MATRIX: [[u64; 4]; 2] = [[0, 1, 10, 8000], [1, 0, 10, 16000]];
const HALO: &str = "
    MPI_Init_thread 1 0 0
    step/exchange/MPI_Isend 10 8000,16000 0
    step/exchange/MPI_Mprobe 10 0 0
    step/exchange/MPI_Mrecv 10 0 16000,8000
    step/exchange/MPI_Wait 10 0 0
    step/MPI_Allreduce 10 80 80";

#[test]
fn an_rsmpi_program_shows_its_own_calls_and_none_of_ours() {
    let (rows, run) = profile(launch(2, "halo"), "mpi-report");
    expect(&rows, "main", HALO);
    let calls = rows.paths().into_iter().filter(|path| path.contains("MPI"));
    assert_eq!(calls.count(), HALO.trim().lines().count());
    assert!(rows.values("main/step/MPI_Allreduce", "time")[1] > 0.0);
    assert_eq!(rows.messages(), HALO_MATRIX);
    assert_eq!(run.stderr, "");

    let report: Vec<Vec<_>> = (run.stdout.lines())
        .map(|line| line.split_whitespace().collect())
        .collect();
    let at = report.iter().position(|row| row[0] == "MPI_Isend").unwrap();
    assert_eq!(report[at + 1][0], "main/step/exchange");
    assert_eq!(report[at + 1][5..], ["20", "24000", "0"], "{}", run.stdout);
}

#[test]
fn calls_are_recorded_only_on_request() {
    let (rows, _) = profile(launch(2, "halo"), "profile.mpi=false");
    assert_eq!(rows.paths(), ["main", "main/step", "main/step/exchange"]);
    assert!(rows.messages().is_empty());
}

#[test]
fn filters_remove_rows_and_leave_the_other_figures_whole() {
    let filters = "mpi.include(startswith(MPI_I),MPI_Wait),mpi.exclude(MPI_Wait)";
    let (rows, _) = profile(launch(3, "cases"), filters);
    expect(&rows, "main/completions", "MPI_Irecv 32 0 1616");
    let is_filtered = |path: &&str| path.contains("MPI_") && !path.contains("MPI_I");
    assert_eq!(rows.paths().into_iter().find(is_filtered), None);
    assert!(rows.messages().contains(&[0, 2, 2, 3700]));
}

#[test]
fn an_empty_slice_is_not_taken_for_a_buffer_in_place() {
    let mut command = launch(2, "empty");
    command.env("OMPI_MCA_mpi_param_check", "0");
    expect(&profile(command, "").0, "main", "MPI_Gatherv 1 3,0 3,0");
}

#[test]
fn requests_may_be_completed_by_other_threads() {
    let (rows, _) = profile(launch(2, "threads"), "");
    for tag in 1..=4 {
        let table = format!("MPI_Irecv 200 0 {0}\nMPI_Send 200 {0} 0", 200 * tag);
        expect(&rows, &format!("main/post/tag {tag}"), &table);
    }
    expect(&rows, "main/complete", "MPI_Wait 800 0 0");
    assert_eq!(rows.messages(), [[0, 1, 800, 2000], [1, 0, 800, 2000]]);
}

#[test]
fn uneven_work_shows_as_waiting_on_the_other_ranks() {
    let (rows, run) = profile(launch(4, "uneven"), "snapshot_interval=0.05");
    let work = rows.values("main/work", "time");
    let waiting = rows.values("main/MPI_Allreduce", "time");
    assert_eq!(run.stdout.lines().count(), 4);
    for (rank, measured) in run.stdout.lines().filter_map(|line| line.split_once(' ')) {
        let (rank, measured): (usize, f64) = (rank.parse().unwrap(), measured.parse().unwrap());
        let (work, waiting) = (work[rank], waiting[rank]);
        let planted = if rank == 2 { work } else { waiting };
        assert!(
            planted > 0.099 && work + waiting < 1.01 * measured && (work > 0.0) == (rank == 2),
            "rank {rank}: {work} and {waiting} of {measured}"
        );
    }
}

#[test]
fn a_million_message_sizes_take_no_memory() {
    // A snapshot takes memory of its own, whenever it comes.
    let (rows, run) = profile(launch(1, "sizes"), "snapshot_interval=0");
    expect(&rows, "main", "MPI_Bcast 1000000 500000500000 0");
    let kilobytes: i64 = run.stdout.trim().parse().unwrap();
    assert!(kilobytes < 500, "grew by {kilobytes} kB");
}

#[test]
fn snapshots_hold_the_matrix() {
    let scratch = Scratch::default();
    let config = format!("{CONFIG},snapshot_interval=0.1");
    scratch.fail(launch(2, "killed").env("CALI_CONFIG", config));
    let files = scratch.files();
    let folder = files.iter().find(|name| name.ends_with(".snapshots"));
    for (rank, row) in HALO_MATRIX.into_iter().enumerate() {
        let snapshot = scratch.read(&format!("{}/rank-{rank}.json", folder.unwrap()));
        assert_eq!(Rows::parse(&snapshot).messages(), [row]);
    }
}

#[test]
fn a_job_spans_two_hosts_over_tcp() {
    let hosts = Hosts::new();
    let mut command = hosts.mpirun();
    command.arg(binary("mpi_calls")).arg("hosts");
    let (rows, run) = profile(command, "");
    let is_second: Vec<_> = run.stdout.lines().map(|host| host == "second").collect();
    assert!(is_second[0] != is_second[1], "{run:?}");
    expect(&rows, "main", HALO);
    assert_eq!(rows.messages(), HALO_MATRIX);
}
