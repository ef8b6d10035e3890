//! `caliper::timing` on several ranks, `cali-mpibench`, and what `cali` does with its file.

mod benchmark;
mod estimate;
mod files;

use caliper_tests::{Rows, Scratch, binary, mpirun};
use serde_json::Value;

#[test]
fn ranks_agree_in_the_harness_and_it_stays_out_of_their_messages_and_profile() {
    let scratch = Scratch::default();
    let mut job = mpirun(3);
    job.env("CALI_CONFIG", "hatchet-region-profile,profile.mpi");
    scratch.run(job.arg(binary("timed")).arg("harness"));
    let results = [0, 1, 2].map(|rank| scratch.read(&format!("result-{rank}")));
    assert!(results.iter().all(|result| *result == results[0]));
    let result: Value = serde_json::from_str(&results[0]).unwrap();
    assert_eq!(result["trials"].as_array().unwrap().len(), 5);
    assert!(result["uneven"].as_f64().unwrap() >= 2e-3, "{result}");

    let profile = Rows::parse(&scratch.read("region_profile.json"));
    let calls = ["Barrier", "Init_thread", "Irecv", "Send", "Wait"];
    assert_eq!(
        profile.paths()[1..],
        calls.map(|name| format!("main/MPI_{name}"))
    );
    let runs = result["runs"].as_f64().unwrap();
    assert_eq!(profile.values("main/MPI_Barrier", "count"), [runs; 3]);
}
