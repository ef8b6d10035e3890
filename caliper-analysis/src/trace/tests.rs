use anyhow::Result;
use caliper_data::trace::{Block, Blocks, Offset, Operation, signature};
use proptest::prelude::*;

use super::fixture::*;
use super::load::Loader;
use super::*;
use crate::range::{Amount, TimeRange};
use crate::replay::{self, Speedups};
use crate::waits::report::WaitReport;

pub fn load_files(files: impl IntoIterator<Item = Vec<u8>>) -> Result<Trace> {
    let mut loader = Loader::default();
    for (rank, file) in files.into_iter().enumerate() {
        loader.add(format!("rank-{rank}.trace").as_ref(), &file)?;
    }
    loader.finish("planted".to_owned(), &())
}

pub fn loaded(job: &[Script]) -> Trace {
    load_files(job.iter().map(Script::file)).unwrap()
}

/// For each message: its bytes, and the microseconds at which it left and arrived.
fn flights(trace: &Trace) -> Vec<(u64, Time, Time)> {
    let flight = |message: &Message| {
        let (send, receive) = (trace.call(message.send), trace.call(message.receive));
        (message.bytes, send.start / 1000, receive.end / 1000)
    };
    trace.messages.iter().map(flight).collect()
}

#[test]
fn receives_match_in_the_order_of_posting_not_of_completion() {
    let mut job = Script::job(2);
    job[0]
        .call("MPI_Isend", 1, &[send(1, 10, Some(7))])
        .call("MPI_Isend", 2, &[send(1, 20, Some(7))])
        .call("MPI_Waitall", 3, &[complete(7, None), complete(7, None)]);
    job[1]
        .call("MPI_Irecv", 1, &[post(9)])
        .call("MPI_Cancel", 2, &[])
        .call("MPI_Wait", 3, &[Operation::Cancelled { request: 9 }])
        .call("MPI_Irecv", 4, &[post(9)])
        .call("MPI_Recv", 5, &[receive(0, 20)])
        .call("MPI_Wait", 6, &[complete(9, Some(envelope(0, 10)))]);
    let trace = loaded(&job);
    assert_eq!(flights(&trace), [(10, 0, 6), (20, 1, 5)]);
    assert_eq!(trace.notes, [""; 0]);
}

#[test]
fn a_matched_probe_takes_its_message_at_once() {
    let mut job = Script::job(2);
    job[0]
        .call("MPI_Send", 1, &[send(1, 10, None)])
        .call("MPI_Send", 2, &[send(1, 20, None)]);
    let probe = Operation::Probe {
        communicator: WORLD,
        from: envelope(0, 10),
        message: Some(4),
    };
    job[1]
        .call("MPI_Mprobe", 1, &[probe])
        .call("MPI_Recv", 3, &[receive(0, 20)])
        .call(
            "MPI_Mrecv",
            4,
            &[Operation::Fetch {
                message: 4,
                request: None,
            }],
        );
    let trace = loaded(&job);
    assert_eq!(flights(&trace), [(10, 0, 4), (20, 1, 3)]);
    assert_eq!(
        trace.site(trace.messages[0].probe.unwrap()).function,
        "MPI_Mprobe"
    );
}

#[test]
fn communicators_keep_their_messages_apart_when_handles_differ_or_return() {
    let send_on = |communicator, peer, bytes| Operation::Send {
        communicator,
        to: envelope(peer, bytes),
        request: None,
    };
    let receive_on = |communicator, peer| Operation::Receive {
        communicator,
        from: envelope(peer, 0),
    };
    let mut job = Script::job(3);
    job[0]
        .communicator(5, &[2, 0], 0)
        .call("MPI_Send", 1, &[send_on(5, 0, 10)])
        .communicator(5, &[2, 0], 1)
        .call("MPI_Send", 2, &[send_on(5, 0, 20)])
        .call("MPI_Send", 3, &[send(1, 30, None)]);
    job[2]
        .communicator(6, &[2, 0], 0)
        .communicator(7, &[2, 0], 1)
        .call("MPI_Recv", 4, &[receive_on(7, 1)])
        .call("MPI_Recv", 5, &[receive_on(6, 1)]);
    let trace = loaded(&job);
    assert_eq!(flights(&trace), [(10, 0, 5), (20, 1, 4)]);
    assert_eq!((trace.messages[0].from, trace.messages[0].to), (0, 2));
    assert_eq!(
        trace.notes,
        ["unmatched: 1 send, 0 receives and 0 collective calls"]
    );
}

#[test]
fn a_receive_that_a_wrong_offset_puts_too_early_is_moved_with_what_follows() {
    let mut job = Script::job(2);
    job[0]
        .until(100)
        .call("MPI_Send", 101, &[send(1, 8, None)])
        .call("MPI_Recv", 112, &[receive(1, 8)]);
    job[1]
        .call("MPI_Recv", 105, &[receive(0, 8)])
        .work("reply", 109)
        .call("MPI_Send", 110, &[send(0, 8, None)]);
    job[1].skew = 5_000_000;
    let offset = Offset {
        monotonic: 0,
        ahead: -5_000_020_000,
        round_trip: 50_000,
    };
    job[1].blocks.push(Block::Offset(offset));
    let trace = loaded(&job);
    // Rank 1 seems to start 20 µs before rank 0, and so sets the origin.
    assert_eq!(flights(&trace), [(8, 120, 120), (8, 124, 132)]);
    let Alignment {
        corrected,
        largest_correction,
        residual_error,
        ..
    } = trace.alignment;
    assert_eq!(
        (corrected, largest_correction, residual_error),
        (1, 15e-6, Some(25.1e-6))
    );
}

fn ping_pong() -> Vec<Script> {
    let mut job = Script::job(2);
    job[0]
        .work("a", 10)
        .call("MPI_Send", 11, &[send(1, 8, None)]);
    job[0].call("MPI_Irecv", 12, &[post(3)]).call(
        "MPI_Wait",
        32,
        &[complete(3, Some(envelope(1, 900)))],
    );
    job[1]
        .call("MPI_Recv", 12, &[receive(0, 8)])
        .work("b", 30)
        .call("MPI_Send", 31, &[send(0, 900, None)]);
    for rank in &mut job {
        rank.call("MPI_Allreduce", 40, &[collective(None)]);
        let offset = |monotonic| {
            Block::Offset(Offset {
                monotonic,
                ahead: 0,
                round_trip: 9,
            })
        };
        rank.blocks
            .extend([offset(0), offset(9), Block::MpiStarted { ticks: 0 }]);
    }
    job
}

#[test]
fn a_selection_clips_regions_and_keeps_whole_messages() {
    let later = Selection {
        time: TimeRange {
            from: Some(Amount::Share(0.5)),
            to: None,
        },
        ..Selection::default()
    };
    let trace = later.apply(loaded(&ping_pong())).unwrap();
    assert_eq!(flights(&trace), [(900, 30, 32)]);
    let spans = trace.threads[1].spans(&trace.tree);
    let spans = spans.iter().map(|span| {
        (
            trace.tree.name(span.path as usize),
            span.depth,
            span.time.clone(),
        )
    });
    assert_eq!(
        spans.take(3).collect::<Vec<_>>(),
        [
            ("main", 0, 20_000..40_000),
            ("b", 1, 20_000..30_000),
            ("MPI_Send", 1, 30_000..31_000)
        ]
    );
    let one_rank = Selection {
        ranks: vec![1..=5],
        ..Selection::default()
    };
    let trace = one_rank.apply(trace).unwrap();
    assert_eq!(
        (trace.ranks.len(), trace.calls.len(), trace.messages.len()),
        (1, 2, 0)
    );
    assert!(!trace.collectives[0].is_whole);
}

fn use_fully(files: Vec<Vec<u8>>) {
    files.iter().for_each(|file| drop(profile_of_rank(file)));
    let Ok(trace) = load_files(files) else { return };
    let mut speedups = Speedups::none(&trace);
    let _ = speedups.add(&trace, "b", 2.0);
    replay::run(&trace, &causality::Needs::observed(&trace), &speedups);
    let share = WaitReport::within(&trace, &trace.time, |_| true).waiting_share;
    assert!((0.0..=1.0).contains(&share), "{share}");
    let later = Selection {
        time: TimeRange {
            from: Some(Amount::Share(0.3)),
            to: None,
        },
        ..Selection::default()
    };
    if let Ok(trace) = later.apply(trace) {
        WaitReport::within(&trace, &trace.time, |_| true);
        for thread in &trace.threads {
            assert!(
                thread
                    .spans(&trace.tree)
                    .iter()
                    .all(|span| span.time.start <= span.time.end)
            );
        }
    }
}

#[test]
fn a_file_cut_anywhere_is_read_or_refused() {
    let files: Vec<_> = ping_pong().iter().map(Script::file).collect();
    for length in 0..files[1].len() {
        let files = vec![files[0].clone(), files[1][..length].to_vec()];
        assert!(!load_files(files.clone()).unwrap().notes.is_empty());
        use_fully(files);
    }
}

/// Makes the checksums fit, so that the damage gets past them.
fn mutated(file: &[u8], changes: &[(usize, u8, usize)]) -> Vec<u8> {
    let mut out = signature();
    for (block, tail) in Blocks::of(file).unwrap() {
        let mut framed = Vec::new();
        block.write(tail, &mut framed);
        let mut body = framed.split_off(8);
        for &(position, byte, repeats) in changes {
            if let Some(at) = (position % file.len())
                .checked_sub(out.len() + 8)
                .filter(|&at| at < body.len())
            {
                body[at] = byte;
                body.splice(at..at, vec![0xff; repeats]);
            }
        }
        let mut checksum = flate2::Crc::new();
        checksum.update(&body);
        out.extend(
            [body.len() as u32, checksum.sum()]
                .map(u32::to_le_bytes)
                .concat(),
        );
        out.extend(body);
    }
    out
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damage_under_a_valid_checksum_causes_no_panic(
        rank in 0..2_usize,
        changes in prop::collection::vec(
            (any::<usize>(), prop_oneof![0..8_u8, any::<u8>()], prop_oneof![Just(0), 0..10_usize]),
            1..4,
        ),
    ) {
        let mut files: Vec<_> = ping_pong().iter().map(Script::file).collect();
        files[rank] = mutated(&files[rank], &changes);
        use_fully(files);
    }
}
