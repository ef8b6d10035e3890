use std::process::Command;

use caliper_tests::{Hosts, Scratch, binary, cali_json, mpirun, program, repository};
use serde_json::Value;

use crate::estimate::network;

fn benchmark(mut launcher: Command, arguments: &str) -> Command {
    launcher
        .arg(binary("cali-mpibench"))
        .args(["--sweeps", "1"]);
    launcher.args(arguments.split(' '));
    launcher
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

#[test]
fn five_ranks_on_one_core_measure_one_pair_and_all_pairs() {
    let scratch = Scratch::default();
    let mut launcher = mpirun(5);
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let allowed = status.split("Cpus_allowed_list:").nth(1).unwrap().trim();
    launcher.args([
        "taskset",
        "-c",
        allowed.split(['-', ',', '\n']).next().unwrap(),
    ]);
    let run = scratch.run(&mut benchmark(launcher, "--max-bytes 8 --format json"));
    let file: Value = serde_json::from_str(&run.stdout).unwrap();
    let name = |series: &Value| {
        format!(
            "{} {}",
            series["operation"].as_str().unwrap(),
            series["ranks"]
        )
    };
    assert_eq!(
        items(&file["series"])
            .map(name)
            .collect::<Vec<_>>()
            .join(", "),
        "ping-pong 2, ping-pong 4, exchange 2, exchange 4, ssend 2, ssend 4, \
         broadcast 2, broadcast 5, allreduce 2, allreduce 5, memcpy 1"
    );
    for point in items(&file["series"]).flat_map(|series| items(&series["points"])) {
        let (min, median) = (point["min"].as_f64(), point["median"].as_f64());
        assert!(
            Some(0.0) < min && min <= median && point["trials"] == 5,
            "{point}"
        );
    }
    assert!(file["series"][0]["points"][0]["context_switches"].as_u64() > Some(0));
    assert!(file["clock"]["wtick"].as_f64() > Some(0.0) && file["clock"]["is_global"] == false);
    for note in ["rank 4 has no partner", "5 ranks share 1 core", "one host"] {
        assert!(run.stderr.contains(note) && file["notes"].to_string().contains(note));
    }
}

#[test]
fn a_pair_on_two_hosts_crosses_the_network() {
    let hosts = Hosts::new();
    let arguments = "--max-bytes 8 --operations exchange --format json";
    let run = Scratch::default().run(&mut benchmark(hosts.mpirun(), arguments));
    let file: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(file["hosts"][1]["name"], "second");
    let notes = file["notes"].to_string();
    assert!(
        !notes.contains("cross") && !notes.contains("oversubscribed"),
        "{notes}"
    );
}

#[test]
fn one_rank_gets_a_note_and_the_baselines() {
    let scratch = Scratch::default();
    let table = scratch
        .run(&mut benchmark(mpirun(1), "--max-bytes 1KiB"))
        .stdout;
    for text in [
        "nobody to talk to",
        "MPI_Wtick",
        "not global",
        "multiply",
        "memcpy",
    ] {
        assert!(table.contains(text), "{table}");
    }
    assert!(
        !table.contains("ping-pong") && !table.contains('\u{1b}'),
        "{table}"
    );
}

#[test]
fn csv_has_a_row_for_each_size() {
    let arguments = "--max-bytes 40 --operations ssend --format csv";
    let run = Scratch::default().run(&mut benchmark(mpirun(2), arguments));
    assert!(run.stdout.starts_with(
        "operation,ranks,bytes,min,median,spread,first,trials,repeats,first_page_faults,\
         page_faults,context_switches,too_short,latency,bandwidth\nssend,2,0,"
    ));
    let rows = run
        .stdout
        .lines()
        .filter_map(|row| row.strip_prefix("ssend,2,"));
    let sizes: Vec<_> = rows.map(|row| row.split(',').next().unwrap()).collect();
    assert_eq!(sizes, ["0", "1", "2", "4", "8", "16", "24", "32", "40"]);
}

#[test]
fn a_wrong_flag_is_told_once() {
    let run = Scratch::default().fail(&mut benchmark(mpirun(3), "--max-bytes 2GiB"));
    assert_eq!(run.stderr.matches("from 8 to 1GiB").count(), 1, "{run:?}");
}

#[test]
fn one_flipped_bit_in_either_direction_ends_the_run() {
    let scratch = Scratch::default();
    let mut compile = program("mpicc");
    compile.args(["-shared", "-fPIC", "-o", "faulty.so"]);
    scratch.run(compile.arg(repository("tests/c/faulty_network.c")));
    for rank in [0, 1] {
        let mut launcher = mpirun(2);
        launcher.args([
            "-x",
            "LD_PRELOAD=./faulty.so",
            "-x",
            &format!("FAULTY_RANK={rank}"),
        ]);
        let run = scratch.fail(&mut benchmark(launcher, "--max-bytes 64"));
        let complaint = "got wrong data in a ping-pong of 48 bytes on 2 ranks";
        assert!(
            run.stdout.is_empty() && run.stderr.contains(complaint),
            "{run:?}"
        );
    }
}

#[test]
fn a_measured_network_explains_a_recorded_run() {
    let scratch = Scratch::default();
    let arguments = "--operations ping-pong --max-bytes 1MiB --format json";
    let run = scratch.run(&mut benchmark(mpirun(2), arguments));
    std::fs::write(scratch.path("network.json"), run.stdout).unwrap();
    let mut job = mpirun(2);
    job.env("CALI_CONFIG", "hatchet-region-profile,profile.mpi");
    scratch.run(job.arg(binary("timed")).arg("limits"));

    // Seconds of latency, bandwidth and waiting.
    let parts = |file: &str, name: &str| {
        let summary = cali_json(
            &scratch,
            &format!("summary region_profile.json --network {file}"),
        );
        let region = items(&summary["network"]["regions"]).find(|region| region["name"] == name);
        ["latency", "bandwidth", "waiting"].map(|part| region.unwrap()[part].as_f64().unwrap())
    };
    for name in ["small", "large"] {
        let [latency, bandwidth, _] = parts("network.json", name);
        assert!(latency + bandwidth > 0.0, "{name}");
    }

    // A busy machine measures any network, so the limits are told by a planted one.
    std::fs::write(scratch.path("planted.json"), network().to_string()).unwrap();
    let [small, large, late] = ["small", "large", "late"].map(|name| parts("planted.json", name));
    assert!(small[0] > 10.0 * small[1], "{small:?}");
    assert!(large[1] > 10.0 * large[0], "{large:?}");
    assert!(late[2] > 10.0 * (late[0] + late[1]), "{late:?}");
}

fn mpich(ranks: &str) -> Command {
    let mut launcher = program("mpiexec.mpich");
    launcher.args(["-np", ranks]);
    launcher
}

fn check_library(mut launcher: Command, name: &str) {
    // UCX then prints to standard output, as it does when it warns.
    launcher.env("UCX_LOG_LEVEL", "info");
    let run = Scratch::default().run(&mut benchmark(launcher, "--max-bytes 8 --format json"));
    let file: Value = serde_json::from_str(&run.stdout).expect(&run.stdout);
    assert!(file["library"].as_str().unwrap().contains(name), "{file}");
    assert!(file["ranks"] == 2 && file["clock"]["is_global"] == false);
    assert!(file["clock"]["wtick"].as_f64() > Some(0.0));
    assert_eq!(items(&file["series"]).count(), 6);
}

#[test]
fn it_loads_the_launchers_library_under_open_mpi() {
    check_library(mpirun(2), "Open MPI");
}

#[test]
fn it_loads_the_launchers_library_under_mpich() {
    check_library(mpich("2"), "MPICH");
}

#[test]
fn a_library_that_does_not_suit_is_refused() {
    let scratch = Scratch::default();
    let landmarks = "void PMPI_Comm_rank(void) {} void MPIR_Dup_fn(void) {}";
    std::fs::write(scratch.path("stub.c"), landmarks).unwrap();
    scratch.run(program("gcc").args(["-shared", "stub.c", "-o", "stub.so"]));
    for (launcher, library, complaint) in [
        (mpich("1"), "missing.so", "cannot open shared object"),
        (mpich("1"), "libm.so.6", "is not Open MPI"),
        (mpich("1"), "./stub.so", "the MPI lacks PMPI_Init;"),
        (mpirun(2), "libmpich.so.12", "does not suit the launcher"),
    ] {
        let arguments = format!("--library {library}");
        let run = scratch.fail(&mut benchmark(launcher, &arguments));
        assert!(run.stderr.contains(complaint), "{run:?}");
    }
}
