mod endings;
mod order;

use super::report::{Kind, WaitReport};
use crate::range::{Amount, TimeRange};
use crate::trace::Selection;
use crate::trace::fixture::*;
use crate::trace::tests::loaded;

fn report(job: &[Script]) -> WaitReport {
    let trace = loaded(job);
    WaitReport::within(&trace, &trace.time, |_| true)
}

fn microseconds(seconds: f64) -> u64 {
    (seconds * 1e6).round() as u64
}

/// Who waited how long, and the rank and region to blame; by rank.
fn waits(report: &WaitReport) -> Vec<(u32, Kind, u64, u32, &str)> {
    let rows = report.waits.iter();
    let rows = rows.map(|row| {
        (
            row.rank,
            row.kind,
            microseconds(row.time),
            row.cause.rank,
            row.cause.region.name.as_str(),
        )
    });
    let mut rows: Vec<_> = rows.collect();
    rows.sort();
    rows
}

#[test]
fn the_cause_is_the_longer_work_and_not_what_ran_during_the_wait() {
    let mut job = Script::job(3);
    for (rank, uneven) in job.iter_mut().zip([100, 100, 300]) {
        rank.work("uneven", uneven).work("even", uneven + 500).call(
            "MPI_Allreduce",
            810,
            &[collective(None)],
        );
    }
    let report = report(&job);
    let kind = Kind::Collective;
    assert_eq!(
        waits(&report),
        [(0, kind, 200, 2, "uneven"), (1, kind, 200, 2, "uneven")]
    );
    let path = report.critical_path.iter();
    let path = path.map(|row| {
        (
            row.region.name.as_str(),
            microseconds(row.time),
            microseconds(row.imbalance),
        )
    });
    assert_eq!(
        path.collect::<Vec<_>>(),
        [
            ("even", 500, 0),
            ("uneven", 300, 133),
            ("MPI_Allreduce", 10, 0)
        ]
    );
}

#[test]
fn the_main_cause_is_the_region_around_several_small_ones() {
    let mut job = Script::job(3);
    for (rank, end) in job.iter_mut().zip([5, 100, 5]) {
        rank.enter("outer")
            .work("a", end)
            .call("MPI_Barrier", 100, &[collective(None)]);
        rank.work("b", 100 + end)
            .call("MPI_Barrier", 200, &[collective(None)]);
    }
    let cause = report(&job).main_cause.unwrap();
    assert_eq!(
        (
            cause.rank,
            cause.region.name.as_str(),
            microseconds(cause.time)
        ),
        (1, "outer", 380)
    );
}

#[test]
fn a_delay_that_is_passed_on_is_blamed_on_its_origin() {
    let mut job = Script::job(3);
    job[0]
        .work("slow", 100)
        .call("MPI_Send", 101, &[send(1, 8, None)]);
    job[1]
        .call("MPI_Recv", 102, &[receive(0, 8)])
        .work("relay", 110)
        .call("MPI_Send", 111, &[send(2, 8, None)]);
    job[2].call("MPI_Recv", 112, &[receive(1, 8)]);
    let kind = Kind::LateSender;
    assert_eq!(
        waits(&report(&job)),
        [(1, kind, 100, 0, "slow"), (2, kind, 110, 0, "slow")]
    );
}

#[test]
fn a_wait_for_many_counts_the_latest_and_a_test_counts_nothing() {
    for (function, expected) in [("MPI_Waitall", 70), ("MPI_Testall", 0)] {
        let mut job = Script::job(3);
        job[0]
            .call("MPI_Irecv", 5, &[post(1)])
            .call("MPI_Irecv", 10, &[post(2)]);
        job[0].call(
            function,
            90,
            &[1, 2].map(|rank| complete(rank.into(), Some(envelope(rank, 8)))),
        );
        job[1]
            .work("a", 80)
            .call("MPI_Send", 81, &[send(0, 8, None)]);
        job[2]
            .work("b", 50)
            .call("MPI_Send", 51, &[send(0, 8, None)]);
        assert_eq!(microseconds(report(&job).waiting), expected);
    }
}

#[test]
fn a_receiver_is_late_only_while_the_send_still_runs() {
    for (send_end, expected) in [
        (105, vec![(0, Kind::LateReceiver, 100, 1, "slow")]),
        (2, vec![]),
    ] {
        let mut job = Script::job(2);
        job[0].call("MPI_Send", send_end, &[send(1, 1 << 20, None)]);
        job[1]
            .work("slow", 100)
            .call("MPI_Recv", 106, &[receive(0, 1 << 20)]);
        assert_eq!(waits(&report(&job)), expected);
    }
}

#[test]
fn a_broadcast_waits_for_its_root_and_a_reduction_for_its_last_rank() {
    let waits_in = |function| {
        let mut job = Script::job(3);
        for (rank, start) in job.iter_mut().zip([10, 40, 90]) {
            rank.work("a", start)
                .call(function, 100, &[collective(Some(1))]);
        }
        waits(&report(&job))
            .iter()
            .map(|row| (row.0, row.2, row.3))
            .collect::<Vec<_>>()
    };
    assert_eq!(waits_in("MPI_Bcast"), [(0, 30, 1)]);
    assert_eq!(waits_in("MPI_Reduce"), [(1, 50, 2)]);
}

#[test]
fn the_efficiencies_split_into_balance_serialisation_and_transfer() {
    let mut job = Script::job(2);
    job[0]
        .call("MPI_Recv", 100, &[receive(1, 8)])
        .work("a", 500);
    job[1]
        .work("a", 50)
        .call("MPI_Send", 60, &[send(0, 8, None)])
        .work("a", 210);
    let pop = report(&job).efficiency.unwrap();
    let found = [
        pop.load_balance,
        pop.communication,
        pop.parallel,
        pop.serialisation,
        pop.transfer,
    ];
    for (found, expected) in found.into_iter().zip([0.75, 0.8, 0.6, 8.0 / 9.0, 0.9]) {
        assert!((found - expected).abs() < 1e-9, "{pop:?}");
    }
}

#[test]
fn a_window_inside_a_wait_keeps_the_wait_and_its_cause() {
    let mut job = Script::job(2);
    for (rank, length) in job.iter_mut().zip([100, 900]) {
        rank.work("uneven", length)
            .call("MPI_Allreduce", 910, &[collective(None)]);
    }
    let trace = loaded(&job);
    let start = trace.calls[0].start + 100_000;
    let report = WaitReport::within(&trace, &(start..start + 200_000), |_| true);
    assert_eq!(waits(&report), [(0, Kind::Collective, 200, 1, "uneven")]);
    let [leg] = &report.critical_path[..] else {
        panic!("the path has one region")
    };
    assert_eq!(
        (
            leg.region.name.as_str(),
            microseconds(leg.time),
            &leg.ranks[..]
        ),
        ("uneven", 200, &[1][..])
    );
}

#[test]
fn a_selection_keeps_a_wait_whose_end_lies_outside_it() {
    let mut job = Script::job(2);
    job[0]
        .call("MPI_Cancel", 1, &[])
        .until(100)
        .call("MPI_Recv", 1000, &[receive(1, 8)]);
    job[1]
        .work("slow", 900)
        .call("MPI_Send", 1000, &[send(0, 8, None)]);
    let (from, to) = (Some(Amount::Share(0.2)), Some(Amount::Share(0.6)));
    let selection = Selection {
        time: TimeRange { from, to },
        ranks: vec![0..=0],
    };
    let (report, part) = WaitReport::of_selection(loaded(&job), &selection).unwrap();
    let [wait] = &report.found.waits[..] else {
        panic!("{:?}", report.found.waits)
    };
    assert_eq!(part.site(wait.call).function, "MPI_Recv");
    assert_eq!((&wait.time, wait.late_rank), (&(200_000..600_000), 1));
    assert_eq!(waits(&report), [(0, Kind::LateSender, 400, 1, "slow")]);
    assert_eq!(report.waiting_share, 1.0);
}

#[test]
fn a_wait_that_a_window_cuts_is_not_taken_for_transfer() {
    let mut job = Script::job(2);
    job[0]
        .call("MPI_Recv", 401, &[receive(1, 8)])
        .work("a", 700);
    job[0].call("MPI_Send", 701, &[send(1, 8, None)]);
    job[1]
        .work("a", 400)
        .call("MPI_Send", 401, &[send(0, 8, None)]);
    job[1].call("MPI_Recv", 701, &[receive(0, 8)]);
    let report = WaitReport::within(&loaded(&job), &(200_000..600_000), |_| true);
    let pop = report.efficiency.unwrap();
    assert!((pop.transfer - 399.0 / 400.0).abs() < 1e-9, "{pop:?}");
    assert!((pop.serialisation - 200.0 / 399.0).abs() < 1e-9, "{pop:?}");
}
