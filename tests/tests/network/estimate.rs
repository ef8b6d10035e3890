//! `cali summary --network` on planted profiles and a planted network.

use caliper_tests::{Planted, Scratch, cali, cali_json};
use serde_json::{Value, json};

/// Ping-pong takes 1 µs + n / (1 GB/s), and from 8 KiB 10 µs + n / (2 GB/s). An exchange takes
/// 4 µs + n / (1 GB/s), and an allreduce 3 µs + n / (0.5 GB/s).
pub fn network() -> Value {
    let point = |bytes: u64| {
        json!({"bytes": bytes, "min": 1e-6, "median": 2e-6, "spread": 0.1, "first": 1e-5,
               "trials": 5, "repeats": 9, "first_page_faults": 0, "page_faults": 0,
               "context_switches": 0, "too_short": false})
    };
    let piece = |from: u64, to: u64, latency: f64, bandwidth: f64| json!({"from_bytes": from, "to_bytes": to, "latency": latency, "bandwidth": bandwidth, "error": 0.01});
    let series = |operation: &str, pieces: &[Value]| json!({"operation": operation, "ranks": 2, "pieces": pieces, "points": [point(0), point(1 << 22)]});
    json!({
        "format": "caliper-rs.network", "format_version": 1, "library": "Some MPI", "ranks": 2,
        "hosts": [{"name": "node", "ranks": 2, "cores": 4}], "notes": ["planted"], "multiply": 1e-9,
        "clock": {"resolution": 1e-9, "cost": 2e-8, "wtick": 1e-9, "is_global": false},
        "series": [
            series("ping-pong", &[piece(0, 4096, 1e-6, 1e9), piece(8192, 1 << 22, 1e-5, 2e9)]),
            series("exchange", &[piece(0, 1 << 22, 4e-6, 1e9)]),
            series("allreduce", &[piece(8, 1 << 22, 3e-6, 5e8)]),
        ],
    })
}

/// Each call has its path, seconds, count, bytes sent and bytes received, the same on all ranks.
fn plant(ranks: usize, calls: &[(&str, [f64; 4])]) -> Scratch {
    let scratch = Scratch::default();
    let mut planted = Planted::new(&["time", "count", "bytes sent", "bytes received"]);
    for rank in 0..ranks {
        for (path, values) in calls {
            planted = planted.row(rank, &path.split('/').collect::<Vec<_>>(), values);
        }
    }
    planted.with("host", "node").save(&scratch, "run.json");
    std::fs::write(scratch.path("network.json"), network().to_string()).unwrap();
    scratch
}

const SUMMARY: &str = "summary run.json --network network.json";

/// `expected` are latency, bandwidth and waiting.
#[track_caller]
fn assert_parts(summary: &Value, path: &str, expected: [f64; 3], capped: bool) {
    let regions = summary["network"]["regions"].as_array().unwrap();
    let region = regions
        .iter()
        .find(|region| region["path"] == path)
        .unwrap();
    let names = ["latency", "bandwidth", "waiting", "mpi"];
    let all = expected.into_iter().chain([expected.iter().sum()]);
    for (name, expected) in names.into_iter().zip(all) {
        let found = region[name].as_f64().unwrap();
        assert!((found - expected).abs() < 1e-9, "{name} of {region}");
    }
    assert_eq!(region["capped"], capped, "{region}");
}

#[test]
fn latency_bandwidth_and_waiting_are_told_apart() {
    let scratch = plant(
        2,
        &[
            // The eager sends return at once, and their time is in the receives.
            ("main/small/MPI_Send", [0.05, 1e6, 1e7, 0.0]),
            ("main/small/MPI_Recv", [2.0, 1e6, 0.0, 1e7]),
            ("main/large/MPI_Send", [0.6, 1e3, 1e9, 0.0]),
            ("main/late/MPI_Allreduce", [7.0, 1e3, 8e3, 8e3]),
            ("main/both/MPI_Sendrecv", [1.0, 1e5, 1e8, 1e8]),
            ("MPI_Mprobe", [0.5, 1.0, 0.0, 0.0]),
            ("main/MPI_Init", [9.0, 1.0, 0.0, 0.0]),
        ],
    );
    let summary = cali_json(&scratch, SUMMARY);
    assert_parts(&summary, "main/small", [2.0, 0.02, 0.03], false);
    assert_parts(&summary, "main/large", [0.01, 0.5, 0.09], false);
    assert_parts(&summary, "main/late", [0.003, 16e-6, 6.996_984], false);
    assert_parts(&summary, "main/both", [0.4, 0.1, 0.5], false);
    assert_parts(&summary, "", [0.0, 0.0, 0.5], false);
    assert_eq!(summary["network"]["regions"].as_array().unwrap().len(), 5);
    assert_eq!(summary["network"]["excess"], 0.0);

    let screen = scratch.run(&mut cali(SUMMARY)).stdout;
    for text in [
        "latency 2.41 s (21.6%)",
        "Most MPI time is probably waiting",
        "network file: planted",
    ] {
        assert!(screen.contains(text), "{screen}");
    }
    let csv = scratch.run(cali(SUMMARY).args(["--format", "csv"])).stdout;
    assert!(csv.contains("\nnetwork.regions.0.name,late\n"), "{csv}");
}

#[test]
fn a_non_blocking_call_is_paid_for_in_the_nearest_waits() {
    let scratch = plant(
        2,
        &[
            ("main/step/post/MPI_Irecv", [0.0, 1e5, 0.0, 6e8]),
            ("main/step/post/MPI_Isend", [0.1, 1e5, 6e8, 0.0]),
            ("main/step/finish/MPI_Waitall", [0.5, 1e5, 0.0, 0.0]),
            ("main/step/finish/MPI_Comm_dup", [0.25, 1.0, 0.0, 0.0]),
            ("main/far/MPI_Wait", [1.0, 1.0, 0.0, 0.0]),
        ],
    );
    let summary = cali_json(&scratch, SUMMARY);
    assert_parts(&summary, "main/step/post", [0.04, 0.06, 0.0], false);
    assert_parts(&summary, "main/step/finish", [0.2, 0.3, 0.25], false);
    assert_parts(&summary, "main/far", [0.16, 0.24, 0.6], false);
    assert_eq!(summary["network"]["excess"], 0.0);
}

#[test]
fn a_blocking_send_beside_a_posted_receive_is_half_an_exchange() {
    let scratch = plant(
        2,
        &[
            ("halo/MPI_Irecv", [0.0, 1e5, 0.0, 6e8]),
            ("halo/MPI_Send", [0.25, 1e5, 6e8, 0.0]),
            ("halo/MPI_Wait", [1.0, 1e5, 0.0, 0.0]),
        ],
    );
    assert_parts(
        &cali_json(&scratch, SUMMARY),
        "halo",
        [0.4, 0.6, 0.25],
        false,
    );
}

#[test]
fn a_prediction_above_the_measured_time_is_cut_and_said_to_be() {
    let scratch = plant(
        2,
        &[
            ("main/stream/MPI_Send", [0.5, 1e6, 1e9, 0.0]),
            ("main/hidden/MPI_Isend", [0.1, 1e5, 6e8, 0.0]),
            ("main/hidden/MPI_Wait", [0.1, 1e5, 0.0, 0.0]),
        ],
    );
    let summary = cali_json(&scratch, SUMMARY);
    assert_parts(&summary, "main/stream", [0.25, 0.25, 0.0], true);
    assert_parts(&summary, "main/hidden", [0.08, 0.12, 0.0], true);
    let screen = scratch.run(&mut cali(SUMMARY)).stdout;
    assert!(
        screen.contains("predicts 1.80 s more") && screen.contains("*  stream"),
        "{screen}"
    );
}

#[test]
fn what_was_not_measured_is_named() {
    let scratch = plant(
        8,
        &[
            ("main/sum/MPI_Barrier", [1.0, 1e5, 0.0, 0.0]),
            ("main/MPI_Alltoall", [1.0, 1.0, 8e7, 8e7]),
        ],
    );
    let summary = cali_json(&scratch, SUMMARY);
    assert_parts(&summary, "main/sum", [0.9, 0.0, 0.1], false);
    let notes = summary["network"]["notes"].to_string();
    for note in [
        "mean size",
        "span all ranks",
        "MPI_Alltoall: not measured",
        "MPI_Alltoall: not in the network file",
        "MPI_Alltoall: larger than any",
        "measured on 2 ranks and the run had 8",
        "4 cores of node",
    ] {
        assert!(notes.contains(note), "{notes}");
    }
}

#[test]
fn a_profile_without_mpi_calls_is_refused() {
    let scratch = plant(2, &[("main", [1.0, 1.0, 0.0, 0.0])]);
    assert!(
        scratch
            .fail(&mut cali(SUMMARY))
            .stderr
            .contains("add profile.mpi")
    );
}
