//! What the MPI wrappers write to a trace. The programs are in `src/bin/mpi_calls.rs` and `c/`.

mod ends;
mod rank;

use std::collections::BTreeSet;
use std::process::Command;

use caliper_data::mpi::Function;
use caliper_data::trace::{Envelope, Operation};
use caliper_tests::{Scratch, binary, mpich_program, mpirun, program};

use ends::Ends;
use rank::{Call, Rank};

const CONFIG: &str = "event-trace(output=t)";

fn record(command: &mut Command, options: &str, ranks: usize) -> Vec<Rank> {
    let scratch = Scratch::default();
    scratch.run(command.env("CALI_CONFIG", format!("{CONFIG},{options}")));
    (0..ranks).map(|rank| Rank::read(&scratch, rank)).collect()
}

fn trace(ranks: usize, name: &str, options: &str) -> Vec<Rank> {
    record(
        mpirun(ranks).arg(binary("mpi_calls")).arg(name),
        options,
        ranks,
    )
}

fn call<'a>(rank: &'a Rank, path: &str) -> &'a Call {
    let found = rank.calls.iter().find(|call| call.path == path);
    found.unwrap_or_else(|| panic!("no call at {path}"))
}

fn check_cases(ranks: &[Rank]) {
    let mut ends = Ends::of(ranks);
    let truncated = ends.sent.extract_if(.., |channel, _| channel.3 == 101);
    assert_eq!(truncated.count(), 3);
    assert_eq!(ends.sent, ends.received);
    let between_ranks = ends
        .sent
        .iter()
        .filter(|(channel, _)| channel.1 != channel.2);
    let sizes: Vec<_> = between_ranks.flat_map(|(_, sizes)| sizes).collect();
    // The profile's matrix, less the truncated messages.
    assert_eq!(sizes.len(), 211 - 3);
    assert_eq!(sizes.into_iter().sum::<u64>(), 11_091 - 12);

    let with_tag = |tag| {
        ends.sent
            .iter()
            .filter(move |(channel, _)| channel.3 == tag)
    };
    let communicators: BTreeSet<_> = with_tag(90).map(|(channel, _)| &channel.0).collect();
    assert_eq!(communicators.len(), 8);
    let across: Vec<_> = with_tag(80)
        .map(|(channel, _)| (channel.1, channel.2))
        .collect();
    assert_eq!(across, [(0, 2)]);

    // One send of each rank is freed.
    assert_eq!(ends.left_open.len(), 3, "{:?}", ends.left_open);
    let is_expected = |path: &String| path.contains("/equal_handles");
    assert!(ends.left_open.iter().all(is_expected));

    for ((groups, _), members) in &ends.collectives {
        let everyone: BTreeSet<_> = groups.iter().flat_map(|group| group.ranks()).collect();
        assert!(members.keys().eq(&everyone), "{members:?}");
        assert_eq!(
            members.values().collect::<BTreeSet<_>>().len(),
            1,
            "{members:?}"
        );
    }
}

#[test]
fn every_message_and_collective_is_the_same_from_all_sides() {
    let ranks = trace(3, "cases", "");
    check_cases(&ranks);
    let gather = call(&ranks[1], "/main/in_place/MPI_Igatherv");
    let [
        Operation::Collective {
            root,
            sent,
            received,
            request,
            ..
        },
    ] = gather.operations[..]
    else {
        panic!("{gather:?}");
    };
    assert_eq!(
        (root, sent, received, request.is_some()),
        (Some(1), 8, 24, true)
    );

    let operations = |path: &str| &call(&ranks[0], &format!("/main/{path}")).operations[..];
    let [
        Operation::Probe {
            from,
            message: Some(matched),
            ..
        },
    ] = *operations("probes/MPI_Mprobe")
    else {
        panic!("the wildcard probe matched nothing");
    };
    assert_eq!(
        from,
        Envelope {
            peer: 2,
            tag: 50,
            bytes: 10
        }
    );
    let fetch = Operation::Fetch {
        message: matched,
        request: None,
    };
    assert_eq!(operations("probes/MPI_Mrecv"), [fetch]);
    assert!(matches!(
        operations("cancelled_receives/MPI_Wait"),
        [Operation::Cancelled { .. }]
    ));
    let mut with_nobody = ranks[0]
        .calls
        .iter()
        .filter(|call| call.path.contains("null_process"));
    assert!(with_nobody.clone().count() == 9 && with_nobody.all(|call| call.operations.is_empty()));

    let line = ranks[0].source_line(
        call(&ranks[0], "/main/derived_types/MPI_Send"),
        "c/messages.c",
    );
    assert!(line.contains("MPI_Send(out, 2, strided"), "{line}");
}

#[test]
fn the_table_of_functions_has_every_wrapper() {
    let mut nm = program("nm");
    nm.arg("--defined-only").arg(binary("mpi_calls"));
    let symbols = Scratch::default().run(&mut nm).stdout;
    let names = symbols
        .lines()
        .filter_map(|line| Some(line.split_once(" T ")?.1));
    let wrappers: Vec<_> = names.filter(|name| name.starts_with("MPI_")).collect();
    assert!(wrappers.len() > 90, "{wrappers:?}");
    let unknown = wrappers
        .iter()
        .filter(|name| Function::named(name).is_none());
    assert_eq!(unknown.collect::<Vec<_>>(), [&""; 0]);
}

#[test]
fn mpich_gives_the_same_events() {
    let mut command = program("mpiexec.mpich");
    command.args(["-n", "3"]).args(mpich_program());
    check_cases(&record(command.arg("cases"), "", 3));
}

#[test]
fn a_filter_removes_regions_and_no_events() {
    let ranks = trace(3, "cases", "mpi.exclude(MPI_Send,MPI_Waitall)");
    assert!(
        !ranks[0]
            .calls
            .iter()
            .any(|call| call.path.ends_with("MPI_Send"))
    );
    check_cases(&ranks);
}

#[test]
fn a_call_site_leads_through_rsmpi_to_the_programs_line() {
    let ranks = trace(2, "halo", "");
    for (path, text) in [
        ("exchange/MPI_Isend", "immediate_send"),
        ("exchange/MPI_Mrecv", "receive_vec"),
    ] {
        let call = call(&ranks[1], &format!("/main/step/{path}"));
        let line = ranks[1].source_line(call, "src/bin/mpi_calls.rs");
        assert!(line.contains(text), "{line}");
    }
}

#[test]
fn requests_completed_by_other_threads_keep_their_events() {
    let ranks = trace(2, "threads", "");
    let operations = ranks[0].calls.iter().flat_map(|call| &call.operations);
    let sizes = operations.filter_map(|operation| match operation {
        Operation::Complete { status, .. } => *status,
        _ => None,
    });
    let sizes: Vec<_> = sizes.collect();
    assert_eq!(sizes.len(), 800);
    assert!(
        sizes
            .iter()
            .all(|from| from.peer == 1 && from.bytes == from.tag as u64)
    );
}

#[test]
fn a_communicator_from_before_the_session_is_known() {
    let ends = Ends::of(&trace(2, "late", ""));
    assert_eq!(ends.sent, ends.received);
    let messages: Vec<_> = ends
        .sent
        .iter()
        .map(|(channel, sizes)| (channel.1, channel.2, sizes[0]))
        .collect();
    assert_eq!(messages, [(0, 1, 1600), (1, 0, 800)]);
}

/// Rank 1 has a clock that is 5 s ahead. Only rank 0 also writes a profile.
#[test]
fn clock_offsets_are_measured_twice_even_if_configurations_differ() {
    let (scratch, program) = (Scratch::default(), binary("traced"));
    let mut command = mpirun(1);
    command.args(["env", &format!("CALI_CONFIG={CONFIG},spot")]);
    command.arg(&program).args(["steps", ":", "-np", "1"]);
    command.args(["env", "SKEW_THE_CLOCK=0"]);
    command.arg(format!("CALI_CONFIG={CONFIG}"));
    scratch.run(command.arg(&program).arg("steps"));
    let offsets = Rank::read(&scratch, 1).offsets;
    assert_eq!(offsets.len(), 2);
    for offset in offsets {
        let error = (offset.ahead + 5_000_000_000).abs();
        assert!(error <= offset.round_trip / 2 + 1, "{offset:?}");
    }
}
