//! Two ranks with one planted cause, as a trace and as a profile. Times are microseconds.

use caliper_analysis::trace::profile_of_rank;
use caliper_data::format::{self, Columns, Format};
use caliper_data::profile::key;
use caliper_data::trace::{Block, Blocks, signature};
use caliper_tests::{Planted, Scratch, cali_json};
use serde_json::Value;

use crate::fixture::{Script, collective, receive, send};
use crate::{assert_near, assert_says, assert_silent_on, first_finding, screen};

const STEP: u64 = 1000;

/// Saves `trace` and `run.json`. `step` gets a rank, its script, and the step's number and start.
/// A barrier ends each step, right after the slowest rank.
fn planted(step: impl Fn(u32, &mut Script, u64, u64)) -> Scratch {
    let scratch = Scratch::default();
    std::fs::create_dir(scratch.path("trace")).unwrap();
    for (rank, mut script) in (0..).zip(Script::job(2)) {
        for number in 0..20 {
            let start = number * (STEP + 1);
            step(rank, &mut script, number, start);
            script.call("MPI_Barrier", start + STEP + 1, &[collective(None)]);
        }
        script.leave().profile = sums_of_events(&script.file());
        let file = scratch.path(&format!("trace/rank-{rank}.trace"));
        std::fs::write(file, script.file()).unwrap();
    }
    screen(&scratch, "convert trace -o run.json");
    scratch
}

/// The profile that the rank would have saved.
fn sums_of_events(file: &[u8]) -> Vec<u8> {
    let mut unended = signature();
    for (block, tail) in Blocks::of(file).unwrap() {
        if !matches!(block, Block::End { .. }) {
            block.write(tail, &mut unended);
        }
    }
    let (mut data, mut profile) = (profile_of_rank(&unended).unwrap(), Vec::new());
    data.header.metadata.remove(key::PARTIAL);
    data.header.notes.clear();
    format::write(&mut profile, &data, Format::JsonSplit, Columns::Ours).unwrap();
    profile
}

#[track_caller]
fn assert_limits(scratch: &Scratch, of_trace: &str, of_profile: &str) -> String {
    for (file, limit) in [("trace", of_trace), ("run.json", of_profile)] {
        let summary = cali_json(scratch, &format!("summary {file}"));
        assert_eq!(summary["limit"], limit, "{file}: {:#}", summary["findings"]);
    }
    let [summary, waits] =
        ["summary", "waits"].map(|command| cali_json(scratch, &format!("{command} trace")));
    for (factor, value) in waits["efficiency"].as_object().unwrap() {
        assert_near(&summary["efficiency"][factor], value.as_f64().unwrap());
    }
    screen(scratch, "summary trace")
}

#[test]
fn even_ranks_have_no_problem() {
    let scratch = planted(|rank, script, _, start| {
        script.work("solve", start + STEP - 5 * u64::from(rank));
    });
    let screen = assert_limits(&scratch, "computation", "computation");
    assert_silent_on(&screen, &["Imbalance", "longest", "lost", "wait"]);
}

#[test]
fn ranks_with_different_work_of_one_length_have_no_imbalance() {
    let scratch = planted(|rank, script, _, start| {
        script.work(["fluid", "solid"][rank as usize], start + STEP);
    });
    let screen = assert_limits(&scratch, "computation", "computation");
    assert_silent_on(&screen, &["would save"]);
}

#[test]
fn a_rank_with_more_work_is_load_imbalance() {
    let scratch = planted(|rank, script, _, start| {
        script.work("solve", start + [STEP / 4, STEP][rank as usize]);
    });
    let screen = assert_limits(&scratch, "load_imbalance", "load_imbalance");
    assert_says(first_finding(&screen), &["37.5%", "rank 1"]);
    assert_says(
        &screen,
        &["100.0% of the waiting is for rank 1 within solve"],
    );
}

#[test]
fn uneven_work_ranks_above_the_late_messages_that_it_causes() {
    let scratch = planted(|rank, script, _, start| match rank {
        0 => {
            script.work("solve", start + STEP - 2);
            script.call("MPI_Send", start + STEP - 1, &[send(1, 8, None)]);
        }
        _ => {
            script.work("solve", start + STEP / 4);
            script.call("MPI_Recv", start + STEP, &[receive(0, 8)]);
        }
    });
    assert_limits(&scratch, "load_imbalance", "load_imbalance");
}

#[test]
fn extra_work_that_rotates_shows_in_a_trace_and_a_profile_says_that_it_cannot_tell() {
    let scratch = planted(|rank, script, step, start| {
        let solved = start + STEP / 4 + u64::from(rank);
        script.work("solve", solved);
        if step % 2 == u64::from(rank) {
            script.work("refine", start + STEP);
        }
    });
    let of_trace = assert_limits(&scratch, "rotating_imbalance", "mpi");
    assert_says(
        &of_trace,
        &["waiting is for refine (in main), on ranks 0-1"],
    );
    assert_says(
        &of_trace,
        &["lost 37.5% = 0.0% uneven work + 37.4% waiting in turn + 0.1% moving data"],
    );
    let of_profile = screen(&scratch, "summary run.json");
    assert_says(&of_profile, &["A profile cannot tell", "--trace"]);
    for screen in [of_trace, of_profile] {
        assert_silent_on(&screen, &["Communication", "Imbalance  ", "longest,"]);
    }
    screen(&scratch, "report trace -o report.html");
    assert_says(&scratch.read("report.html"), &["Rotating imbalance: 37.4%"]);
}

#[test]
fn work_of_one_rank_alone_is_a_serial_part() {
    let scratch = planted(|rank, script, _, start| {
        script.work("solve", start + STEP / 4);
        if rank == 0 {
            script.work("assemble", start + STEP);
        }
    });
    let screen = assert_limits(&scratch, "serial_part", "serial_part");
    assert_says(&screen, &["for rank 0 within assemble"]);
}

#[test]
fn even_ranks_that_wait_for_each_others_messages_have_a_late_sender() {
    let scratch = planted(|rank, script, _, start| {
        let (half, end) = (start + STEP / 2, start + STEP);
        if rank == 0 {
            script.work("pack", half - 2);
            script.call("MPI_Send", half - 1, &[send(1, 8, None)]);
            script.call("MPI_Recv", end, &[receive(1, 8)]);
        } else {
            script.call("MPI_Recv", half, &[receive(0, 8)]);
            script.work("unpack", end - 2);
            script.call("MPI_Send", end - 1, &[send(0, 8, None)]);
        }
    });
    assert_limits(&scratch, "late_sender", "mpi");
}

#[test]
fn transfers_are_told_apart_by_the_size_of_their_messages() {
    for (bytes, limit) in [(8 << 20, "large_messages"), (8, "small_messages")] {
        let scratch = planted(|rank, script, _, start| {
            script.work("solve", start + STEP / 4);
            let both = [send(1 - rank, bytes, None), receive(1 - rank, bytes)];
            script.call("MPI_Sendrecv", start + STEP, &both);
        });
        let screen = assert_limits(&scratch, limit, "mpi");
        assert_says(first_finding(&screen), &["75.0%"]);
    }
}

#[test]
fn polls_that_find_nothing_are_no_small_messages() {
    let scratch = planted(|_, script, _, start| {
        script.work("solve", start + STEP / 4);
        script.call("MPI_Iprobe", start + STEP, &[]);
    });
    let screen = assert_limits(&scratch, "mpi", "mpi");
    assert_says(&screen, &["no message, above all MPI_Iprobe"]);
}

#[test]
fn all_that_runs_inside_an_mpi_call_is_mpi() {
    let scratch = Scratch::default();
    Planted::times(&[
        ("main", &[6.0, 6.0]),
        ("main/MPI_Bcast/MPIR_Bcast_impl/memcpy", &[1.0, 3.0]),
        ("main/PMPI_Reduce/poll", &[3.0, 1.0]),
    ])
    .save(&scratch, "run.json");
    let summary = cali_json(&scratch, "summary run.json");
    assert_near(&summary["mpi_share"], 0.4);
    assert_eq!(summary["imbalance"], Value::Null);
}

#[test]
fn the_mean_of_a_spot_file_is_called_a_mean() {
    let file = caliper_tests::repository("tests/data/caliper/spot-4ranks.cali");
    let scratch = Scratch::default();
    let screen = scratch.run(caliper_tests::cali("summary").arg(file)).stdout;
    assert_says(&screen, &["22.5 ms in the mean, on 4 ranks"]);
}
