//! Traces that were capped, cut or killed.

use caliper_data::trace::{Intent, Operation, Wanted};

use super::*;
use crate::replay::{self, Speedups};
use crate::trace::Trace;
use crate::trace::causality::Needs;
use crate::trace::tests::load_files;

/// In each step of 100 µs, rank 0 works for 20 and rank 1 for all. Each rank gets so far.
fn steps(until: [u64; 2], is_collective: bool) -> Vec<Script> {
    let mut job = Script::job(2);
    for (rank, script) in job.iter_mut().enumerate() {
        for start in (0..until[rank]).step_by(100) {
            if start + 100 > until[rank] {
                script.enter("solve").until(until[rank]);
                break;
            }
            script.work("solve", start + [20, 99][rank]);
            match (is_collective, rank) {
                (true, _) => script.call("MPI_Allreduce", start + 100, &[collective(None)]),
                (false, 0) => script.call("MPI_Recv", start + 100, &[receive(1, 8)]),
                (false, _) => script.call("MPI_Send", start + 100, &[send(0, 8, None)]),
            };
        }
    }
    job
}

/// Microseconds.
fn predicted(trace: &Trace, region: &str, factor: f64) -> u64 {
    let mut speedups = Speedups::none(trace);
    speedups.add(trace, region, factor).unwrap();
    microseconds(replay::run(trace, &Needs::observed(trace), &speedups).elapsed)
}

#[track_caller]
fn assert_notes(report: &WaitReport, words: &str) {
    assert!(report.notes.concat().contains(words), "{:#?}", report.notes);
}

#[test]
fn a_capped_trace_is_analysed_as_far_as_all_ranks_go() {
    for is_collective in [false, true] {
        let mut job = steps([10_000, 1060], is_collective);
        job[1].ending = Ending::Capped(10_000);
        let report = report(&job);
        // Ten whole steps, and a wait that is under way when rank 1's events end.
        assert_eq!(
            [report.elapsed, report.waiting].map(microseconds),
            [1060, 790 + 40]
        );
        assert_eq!(report.waiting_share, 830.0 / 2120.0);
        assert_eq!(
            (report.causes.len(), report.causes[0].region.name.as_str()),
            (1, "solve")
        );
        let on_path: f64 = report.critical_path.iter().map(|row| row.time).sum();
        assert_eq!(microseconds(on_path), 1060);
        assert_notes(&report, "cover the first 1.06 ms");
        let balance = report.efficiency.unwrap().load_balance;
        assert!(
            (balance - (220.0 + 1050.0) / 2100.0).abs() < 1e-9,
            "{balance}"
        );
        assert_eq!(predicted(&loaded(&job), "solve", 1.0), 1060);
        assert_eq!(predicted(&loaded(&job), "solve", 2.0), 535);
    }
}

#[test]
fn a_cut_file_counts_up_to_the_last_write_of_all_its_threads() {
    let early = &mut steps([0, 1000], true)[1];
    early.ending = Ending::Killed;
    let whole = steps([10_000, 10_000], true);
    let mut file = early.file();
    // The next write has begun with the time, and breaks off in its events.
    let moment = caliper_data::trace::Moment {
        ticks: 9_000_000,
        monotonic: 9_000_000,
        calendar: 9_000_000,
    };
    caliper_data::trace::Block::Moment(moment).write(&[], &mut file);
    file.extend([200, 0, 0, 0, 1, 2, 3]);
    let trace = load_files([whole[0].file(), file]).unwrap();
    let report = WaitReport::within(&trace, &trace.time, |_| true);
    assert_eq!(
        [report.elapsed, report.waiting].map(microseconds),
        [1000, 790]
    );
    assert_notes(&report, "rank 1: the file is cut short");
}

#[test]
fn ranks_that_hang_wait_for_the_one_that_never_came() {
    let (communicator, root) = (WORLD, None);
    for intent in [
        &[Operation::Intent(Intent::Collective { communicator, root })][..],
        &[],
    ] {
        let mut job = Script::job(4);
        for (rank, script) in job.iter_mut().enumerate() {
            script.ending = Ending::Killed;
            match rank {
                2 => script.enter("spin").until(2500),
                _ => script.until(100).begin("MPI_Barrier", 2600, intent),
            };
        }
        let report = report(&job);
        assert_eq!(
            waits(&report),
            [0, 1, 3].map(|rank| (rank, Kind::Collective, 2400, 2, "spin"))
        );
        assert!(report.waits.iter().all(|row| !row.returned));
        assert_eq!((report.waiting_share, report.collectives), (0.72, 0));
        assert_notes(
            &report,
            "ranks 0-1,3: the trace ends inside MPI_Barrier, which did not return in 2.50 ms and waited for rank 2",
        );
    }
}

fn receives_from(peer: u32) -> Operation {
    let (peer, tag) = (Some(peer), Some(0));
    let (communicator, from) = (WORLD, Wanted { peer, tag });
    Operation::Intent(Intent::Receive { communicator, from })
}

#[test]
fn a_chain_of_stuck_calls_leads_to_the_rank_at_its_end() {
    let mut job = Script::job(5);
    let from = Wanted {
        peer: Some(1),
        tag: None,
    };
    job[0].call(
        "MPI_Irecv",
        10,
        &[post(1), Operation::Wants { request: 1, from }],
    );
    job[0].begin("MPI_Wait", 1000, &[]);
    job[1]
        .until(10)
        .begin("MPI_Recv", 1000, &[receives_from(2)]);
    let sends = Operation::Intent(Intent::Send {
        communicator: WORLD,
        peer: 4,
        tag: 0,
    });
    job[2].until(10).begin("MPI_Ssend", 1000, &[sends]);
    job[3].enter("harmless").until(1000);
    job[4].enter("spin").until(1000);
    job.iter_mut().for_each(|rank| rank.ending = Ending::Killed);
    let kinds = [
        (0, Kind::LateSender),
        (1, Kind::LateSender),
        (2, Kind::LateReceiver),
    ];
    assert_eq!(
        waits(&report(&job)),
        kinds.map(|(rank, kind)| (rank, kind, 990, 4, "spin"))
    );
}

#[test]
fn no_speed_up_shortens_a_deadlock() {
    let mut job = Script::job(2);
    for (rank, script) in (0..).zip(&mut job) {
        script
            .work("solve", 100)
            .begin("MPI_Recv", 1000, &[receives_from(1 - rank)]);
        script.ending = Ending::Killed;
    }
    assert_eq!(report(&job).waiting_share, 0.9);
    assert_eq!(predicted(&loaded(&job), "solve", 1.0), 1000);
    assert_eq!(predicted(&loaded(&job), "solve", 2.0), 950);
}
