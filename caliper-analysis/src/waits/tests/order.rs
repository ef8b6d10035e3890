//! MPI's rules of matching and order. One rank is 500 µs late.

use caliper_data::trace::{Intent, Operation, Wanted};

use super::*;

const LARGE: u64 = 1 << 20;
const OTHER: u64 = 5;

fn wants(request: u64, peer: Option<u32>, tag: Option<i32>) -> Operation {
    let from = Wanted { peer, tag };
    Operation::Wants { request, from }
}

/// On `OTHER`.
fn part(root: Option<u32>, received: u64) -> Operation {
    Operation::Collective {
        communicator: OTHER,
        root,
        sent: 8,
        received,
        request: None,
    }
}

/// Rank 0 sends once at the start and once late. `first` takes the first message.
fn late_second_message(first: impl Fn(&mut Script)) -> WaitReport {
    let mut job = Script::job(2);
    job[0]
        .call("MPI_Send", 1, &[send(1, 8, None)])
        .work("slow", 510);
    job[0].call("MPI_Send", 511, &[send(1, 8, None)]);
    first(&mut job[1]);
    job[1].until(10).call("MPI_Recv", 512, &[receive(0, 8)]);
    let report = report(&job);
    assert_eq!(waits(&report), [(1, Kind::LateSender, 500, 0, "slow")]);
    assert_eq!(report.notes, [""; 0]);
    report
}

#[test]
fn a_freed_receive_keeps_its_place() {
    for (peer, tag) in [
        (Some(0), Some(0)),
        (None, Some(0)),
        (Some(0), None),
        (None, None),
    ] {
        let report = late_second_message(|rank| {
            rank.call("MPI_Irecv", 2, &[post(1), wants(1, peer, tag)]);
            rank.call("MPI_Request_free", 3, &[Operation::Freed { request: 1 }]);
        });
        assert_eq!(report.messages, 1);
    }
    // The first release recorded neither what it asked for nor that it was freed.
    late_second_message(|rank| {
        rank.call("MPI_Irecv", 2, &[post(1)])
            .call("MPI_Request_free", 3, &[]);
    });
}

#[test]
fn a_truncated_receive_keeps_its_place_and_another_failed_one_has_none() {
    let (communicator, from) = (WORLD, Wanted::default());
    let intent = Operation::Intent(Intent::Receive { communicator, from });
    late_second_message(|rank| {
        rank.call("MPI_Recv", 2, &[intent]);
        rank.call("MPI_Recv", 3, &[intent, Operation::Truncated]);
    });
    late_second_message(|rank| {
        rank.call("MPI_Irecv", 2, &[post(1), wants(1, Some(0), Some(0))]);
        rank.call("MPI_Wait", 3, &[complete(1, None)]);
    });
}

#[test]
fn a_synchronous_send_waits_for_a_receive_that_is_freed() {
    let mut job = Script::job(2);
    job[0].call("MPI_Ssend", 502, &[send(1, 8, None)]);
    job[1]
        .work("slow", 500)
        .call("MPI_Irecv", 501, &[post(1), wants(1, Some(0), Some(0))]);
    job[1].call("MPI_Request_free", 502, &[Operation::Freed { request: 1 }]);
    assert_eq!(
        waits(&report(&job)),
        [(0, Kind::LateReceiver, 500, 1, "slow")]
    );
}

#[test]
fn a_probe_belongs_to_the_receive_that_is_posted_next_and_not_to_the_first_to_end() {
    let mut job = Script::job(2);
    job[0]
        .work("slow", 500)
        .call("MPI_Send", 501, &[send(1, 8, None)]);
    job[0].until(600).call("MPI_Send", 601, &[send(1, 8, None)]);
    let probe = Operation::Probe {
        communicator: WORLD,
        from: envelope(0, 8),
        message: None,
    };
    job[1]
        .call("MPI_Probe", 502, &[probe])
        .call("MPI_Irecv", 503, &[post(1)])
        .until(700);
    job[1].call("MPI_Recv", 701, &[receive(0, 8)]);
    job[1].call("MPI_Wait", 702, &[complete(1, Some(envelope(0, 8)))]);
    let report = report(&job);
    assert_eq!(waits(&report), [(1, Kind::LateSender, 500, 0, "slow")]);
    assert_eq!(report.clock.corrected, 0);
}

#[test]
fn a_scan_goes_by_the_order_of_its_communicator() {
    let mut job = Script::job(3);
    for (rank, start) in job.iter_mut().zip([0, 500, 10]) {
        let end = if start == 10 { 11 } else { 510 };
        rank.communicator(OTHER, &[2, 1, 0], 0)
            .work("uneven", start);
        rank.call("MPI_Scan", end, &[part(None, 8)]);
    }
    assert_eq!(
        waits(&report(&job)),
        [(0, Kind::Collective, 500, 1, "uneven")]
    );
}

#[test]
fn a_persistent_send_has_the_mode_that_it_was_made_with() {
    for (function, bytes, expected) in [
        ("MPI_Ssend_init", 4, 500),
        ("MPI_Send_init", 4, 0),
        ("MPI_Bsend_init", LARGE, 0),
    ] {
        let mut job = Script::job(2);
        job[0].call(function, 1, &[Operation::Prepared { request: 1 }]);
        job[0].call("MPI_Start", 2, &[send(1, bytes, Some(1))]);
        job[0].call("MPI_Wait", 510, &[complete(1, None)]);
        job[1]
            .work("slow", 502)
            .call("MPI_Recv", 509, &[receive(0, bytes)]);
        assert_eq!(microseconds(report(&job).waiting), expected, "{function}");
    }
}

/// Rank 0 faces ranks 1 and 2. Each has its start, its end and its part.
fn between_groups(
    function: &'static str,
    ranks: [(u64, u64, Operation); 3],
) -> Vec<(u32, u64, u32)> {
    let mut job = Script::job(3);
    let sides: [[&[u32]; 2]; 3] = [[&[0], &[1, 2]], [&[1, 2], &[0]], [&[1, 2], &[0]]];
    for ((rank, groups), (start, end, part)) in job.iter_mut().zip(sides).zip(ranks) {
        rank.between(OTHER, groups, 0)
            .work("uneven", start)
            .call(function, end, &[part]);
    }
    waits(&report(&job))
        .iter()
        .map(|row| (row.0, row.2, row.3))
        .collect()
}

#[test]
fn joining_two_groups_waits_for_the_last_rank() {
    for function in ["MPI_Intercomm_merge", "MPI_Intercomm_create"] {
        let ranks = [0, 0, 500].map(|start| (start, 510, part(None, 0)));
        assert_eq!(between_groups(function, ranks), [(0, 500, 2), (1, 500, 2)]);
    }
}

#[test]
fn a_collective_between_groups_waits_for_the_other_group() {
    // Rank 1 is the root, and rank 2 stands by.
    let [facing, beside] = [part(Some(0), 8), part(None, 0)];
    let ranks = [(0, 510, facing), (500, 510, beside), (900, 901, beside)];
    assert_eq!(between_groups("MPI_Bcast", ranks), [(0, 500, 1)]);
    let ranks = [(500, 510, facing), (0, 510, beside), (900, 901, beside)];
    assert_eq!(between_groups("MPI_Reduce", ranks), [(1, 500, 0)]);
    let ranks = [(500, 910, beside), (0, 510, beside), (900, 910, beside)];
    assert_eq!(
        between_groups("MPI_Barrier", ranks),
        [(0, 400, 2), (1, 500, 0)]
    );
}

#[test]
fn a_rank_that_needs_only_some_others_waits_for_the_last_of_those() {
    let mut job = Script::job(3);
    for (rank, (start, end)) in job.iter_mut().zip([(0, 510), (500, 510), (900, 901)]) {
        rank.work("uneven", start)
            .call("MPI_Alltoallv", end, &[collective(None)]);
    }
    assert_eq!(
        waits(&report(&job)),
        [(0, Kind::Collective, 500, 1, "uneven")]
    );
}

#[test]
fn sends_of_two_threads_pair_with_receives_of_their_sizes() {
    for sizes in [[LARGE, 4], [4, LARGE]] {
        let mut job = Script::job(2);
        job[0].call("MPI_Send", 505, &[send(1, LARGE, None)]).thread = 1;
        job[0].until(100).call("MPI_Send", 101, &[send(1, 4, None)]);
        job[1].work("slow", if sizes[0] == LARGE { 500 } else { 499 });
        for bytes in sizes {
            let end = if bytes == LARGE {
                510
            } else if sizes[0] == 4 {
                500
            } else {
                511
            };
            job[1].call("MPI_Recv", end, &[receive(0, bytes)]);
        }
        let trace = loaded(&job);
        assert!(
            trace
                .messages
                .iter()
                .all(|it| trace.call(it.receive).received == it.bytes)
        );
        let waited = waits(&report(&job))[..]
            .iter()
            .map(|row| (row.0, row.1, row.2))
            .collect::<Vec<_>>();
        assert_eq!(waited, [(0, Kind::LateReceiver, 500)]);
    }
}

#[test]
fn threads_that_receive_at_once_pair_by_their_ends_and_share_the_waiting() {
    let mut job = Script::job(2);
    for (thread, end) in [(0, 301), (1, 101), (2, 201)] {
        job[0].thread = thread;
        job[0]
            .enter("serve")
            .until(thread.into())
            .call("MPI_Recv", end, &[receive(1, 8)]);
        job[0].until(400).leave();
    }
    for time in [100, 200, 300] {
        job[1]
            .work("slow", time)
            .call("MPI_Send", time + 1, &[send(0, 8, None)]);
    }
    let report = report(&job);
    assert_eq!(
        (microseconds(report.waiting), report.clock.corrected),
        (597, 0)
    );
    assert_eq!((report.threads, report.waiting_share), (4, 597.0 / 1600.0));
}
