//! `cali record --sample` around real programs.

use std::process::Command;

use caliper_tests::{Hosts, Scratch, binary, cali, cali_json, mpirun, program};

fn recording(flags: &str, inner: &Command) -> Command {
    let mut command = cali(&format!("record --sample {flags} --"));
    command.arg(inner.get_program()).args(inner.get_args());
    command
}

/// With each digit of the date as `0`.
fn pattern(name: &str) -> String {
    let (run, date) = name.split_once("t_").unwrap();
    format!("{run}t_{}", date.replace(char::is_numeric, "0"))
}

#[test]
fn each_run_gets_one_result_named_by_what_ran() {
    let scratch = Scratch::default();
    let mut scatter = program(binary("scatter"));
    scatter.args(["-nx", "16", "-ny", "16"]);
    let flags = "--threads 3 --frequency 500";
    let run = scratch.run(&mut recording(flags, &scatter));
    let [first] = &scratch.files()[..] else {
        panic!("{:?}", scratch.files())
    };
    assert_eq!(pattern(first), "scatter_1p_1n_3t_0000-00-00_00-00.json");
    assert!(run.stderr.contains(&format!("next: cali activity {first}")));
    let earlier = scratch.read(first);
    assert!(earlier.contains("sample.frequency=500"));

    // Two of the three start within one minute.
    scratch.run(&mut recording(flags, &scatter));
    scratch.run(&mut recording(flags, &scatter));
    assert_eq!(scratch.files().len(), 3);
    assert!(scratch.files().iter().any(|name| name.ends_with("_2.json")));
    assert_eq!(scratch.read(first), earlier);

    scratch.run(&mut recording("-o mine", &scatter));
    assert!(scratch.path("mine.json").is_file());
    let again = scratch.fail(&mut recording("-o mine", &scatter));
    assert!(again.stderr.contains("mine.json exists"));
}

#[test]
fn a_job_is_named_by_its_program_and_not_its_launcher() {
    let scratch = Scratch::default();
    let mut job = mpirun(2);
    scratch.run(&mut recording("", job.arg(binary("sampled")).arg("ranks")));
    let [name] = &scratch.files()[..] else {
        panic!("{:?}", scratch.files())
    };
    assert!(name.starts_with("sampled_2p_1n_"), "{name}");
    let report = cali_json(&scratch, &format!("activity {name}"));
    assert!(report["shares"]["mpi"].as_f64() > Some(0.0), "{report}");
}

#[test]
fn the_thread_count_reaches_a_second_host() {
    let (hosts, scratch) = (Hosts::new(), Scratch::default());
    let launcher = hosts.mpirun();
    let mut job = Command::new(launcher.get_program());
    job.args(launcher.get_args().take_while(|&word| word != "-x"));
    let print = ["printenv", "RAYON_NUM_THREADS"];
    let run = scratch.run(&mut recording("--threads 5", job.args(print)));
    assert_eq!(run.stdout, "5\n5\n");

    // Open MPI would refuse to start if cali's list met the user's.
    let mut job = hosts.mpirun();
    job.args(["-x", "RAYON_NUM_THREADS"]).args(print);
    let run = scratch.run(&mut recording("--threads 6", &job));
    assert_eq!(run.stdout, "6\n6\n");
}

#[test]
fn a_killed_job_gets_the_profile_of_its_last_snapshot() {
    let scratch = Scratch::default();
    let script = "\"$0\" forever & \
                  until grep -qs sampled::compute *.snapshots/rank-0.json; do sleep 0.1; done; \
                  kill -9 $!; wait $!";
    let mut job = Command::new("sh");
    job.args(["-c", script]).arg(binary("sampled"));
    let run = scratch.attempt(&mut recording("--config snapshot_interval=0.3", &job));
    assert_eq!(run.code, Some(137));
    let [file] = &scratch.files()[..] else {
        panic!("{:?}", scratch.files())
    };
    assert!(
        run.stderr.contains(&format!("partial; recorded {file}")),
        "{run:?}"
    );
    let report = cali_json(&scratch, &format!("activity {file}"));
    assert!(report["shares"]["serial"].as_f64() > Some(0.0), "{report}");
}
