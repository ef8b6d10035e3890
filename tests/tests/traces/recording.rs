use caliper_tests::cali_json;

use super::*;

#[test]
fn each_job_gets_the_next_folder_for_all_its_ranks() {
    let scratch = Scratch::default();
    for number in [1, 2] {
        let run = scratch.run(job(3, "examples/ring", "").env("CALI_CONFIG", "event-trace"));
        assert_eq!(run.stderr.lines().count(), 1, "{run:?}");
        assert_eq!(
            cali_json(&scratch, &format!("waits cali-trace.{number}"))["messages"],
            33
        );
    }
    // These sessions start when MPI already runs.
    scratch.run(job(3, "mpi_calls", "late").env("CALI_CONFIG", "event-trace"));
    assert_eq!(cali_json(&scratch, "waits cali-trace.3")["messages"], 30);
    assert_eq!(
        scratch.files(),
        ["cali-trace.1", "cali-trace.2", "cali-trace.3"]
    );
}

#[test]
fn ranks_of_an_unknown_launcher_end_up_in_one_folder() {
    let mut command = mpirun(4);
    command.args(["env", "-u", "OMPI_COMM_WORLD_RANK"]);
    let (scratch, _) = record(command.arg(binary("examples/ring")));
    assert_eq!(scratch.files(), ["t"]);
    assert_eq!(cali_json(&scratch, "waits t")["messages"], 44);
}

#[test]
fn an_output_for_all_recipes_does_not_name_the_folder() {
    let scratch = Scratch::default();
    scratch.run(traced("hot 1").env("CALI_CONFIG", "event-trace,runtime-profile,output=p.json"));
    assert_eq!(scratch.files(), ["cali-trace.1", "p.json"]);
}

#[test]
fn a_named_folder_is_never_overwritten() {
    let scratch = Scratch::default();
    let run = |visits| scratch.run(traced(visits).env("CALI_CONFIG", "event-trace(output=t)"));
    assert_eq!(run("hot 1").stderr, "");
    assert_says(&run("hot 2").stderr, "t.2");
    assert_eq!(
        row(&cali_json(&scratch, "tree t"), "name", "tiny")["count"],
        1.0
    );
    assert_says(
        &scratch
            .fail(&mut recording("--trace -o t", &traced("hot 3")))
            .stderr,
        "t exists",
    );
    let unwritable =
        scratch.fail(traced("hot 1").env("CALI_CONFIG", "event-trace(output=t/rank-0.trace/x)"));
    assert_says(&unwritable.stderr, "cannot write a trace");
}

/// Without its last block, a file has no saved profile, and `cali` must add up its events.
fn cut_off_the_end(scratch: &Scratch) {
    let file = std::fs::File::options()
        .write(true)
        .open(scratch.path("t/rank-0.trace"))
        .unwrap();
    file.set_len(file.metadata().unwrap().len() - 1).unwrap();
}

#[test]
fn the_events_of_all_threads_add_up_to_the_profile() {
    let (scratch, _) = record(&traced("threads"));
    let saved = cali_json(&scratch, "tree t");
    assert_eq!(cali_json(&scratch, "top t -m cells")[0]["value"], 7.0);
    cut_off_the_end(&scratch);
    let summed = cali_json(&scratch, "tree t");
    for (path, visits) in [
        ("main/apart", 1.0),
        ("main/solve", 1.0),
        ("main/solve/exact", 40.0),
        ("main/solve/adopted", 60.0),
        ("main/solve/adopted/nap", 60.0),
    ] {
        let (saved, summed) = (row(&saved, "path", path), row(&summed, "path", path));
        assert_eq!(summed["count"], visits, "{path}");
        let time = saved["value"].as_f64().unwrap();
        assert_within(&summed["value"], 0.98 * time, 1.02 * time);
    }
    assert_says(&scratch.run(&mut cali("top t")).stderr, "cut short");
}

#[test]
fn a_thread_that_outruns_the_writer_loses_nothing() {
    let (scratch, _) = record(&traced("hot 200000"));
    cut_off_the_end(&scratch);
    assert_eq!(
        row(&cali_json(&scratch, "tree t"), "name", "tiny")["count"],
        200_000.0
    );
}

/// The program prints how often it has called `tiny` under `interrupted`. Before that, each of
/// `threads` threads has called it once.
fn assert_unharmed_by_signals(arguments: &str, threads: f64) {
    for (config, file) in [
        ("runtime-profile(output=p.json)", "p.json"),
        ("event-trace(output=t)", "t"),
    ] {
        let scratch = Scratch::default();
        let run = scratch.run(traced(arguments).env("CALI_CONFIG", config));
        let calls: f64 = run.stdout.trim().parse().unwrap();
        let tree = || cali_json(&scratch, &format!("tree {file}"));
        let assert_counts = |tree: &Value| {
            let (mut visits, mut handled) = (0.0, 0.0);
            for row in tree.as_array().unwrap() {
                let count = row["count"].as_f64().unwrap();
                match row["path"].as_str().unwrap() {
                    "main" | "main/interrupted" => assert_eq!(count, 1.0),
                    "main/interrupted/tiny" => assert_eq!(count, calls),
                    "main/tiny" => visits = count,
                    "main/interrupted/handler" | "main/interrupted/tiny/handler" => {
                        handled += count
                    }
                    "main/handler" | "main/tiny/handler" => {}
                    other => panic!("the events of {file} do not balance: {other}"),
                }
            }
            assert!(visits == threads && handled > 0.0, "{tree:#}");
        };
        assert_counts(&tree());
        // Its one visit lasts as long as the times in it add up to, unless a tick is charged twice.
        let longest =
            scratch.run(cali(&format!("tree {file} --format json -m")).arg("visit max (inc)"));
        let [visit, sum] = [serde_json::from_str(&longest.stdout).unwrap(), tree()]
            .map(|tree| row(&tree, "name", "interrupted")["value"].as_f64().unwrap());
        assert!((visit - sum).abs() < 1e-8, "{visit} and {sum} in {file}");
        if file == "t" {
            cut_off_the_end(&scratch);
            assert_counts(&tree());
        }
    }
}

#[test]
fn a_timers_handler_may_enter_regions() {
    assert_unharmed_by_signals("timer 10000", 0.0);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_handler_may_enter_a_region_after_any_instruction() {
    assert_unharmed_by_signals("stepped 500", 500.0);
}

#[test]
fn the_cap_bounds_the_file_and_counts_what_it_drops() {
    let scratch = Scratch::default();
    let run = scratch.run(&mut recording(
        "--trace -o t --config trace.limit=600kB",
        &traced("hot 200000"),
    ));
    assert!(scratch.path("t/rank-0.trace").metadata().unwrap().len() < 605_000);
    assert_eq!(
        row(&cali_json(&scratch, "tree t"), "name", "tiny")["count"],
        200_000.0
    );
    let before = run.stderr.split(" later events").next().unwrap();
    let dropped: u32 = before.rsplit(' ').next().unwrap().parse().unwrap();
    assert_says(
        &scratch.run(&mut cali("waits t")).stdout,
        &format!("{dropped} events dropped"),
    );
    cut_off_the_end(&scratch);
    let kept = &row(&cali_json(&scratch, "tree t"), "name", "tiny")["count"].clone();
    let expected = 200_000.0 - f64::from(dropped) / 2.0;
    assert_within(kept, expected, expected + 2.0);
}

#[test]
fn record_leaves_output_and_exit_code_alone_and_says_if_nothing_was_recorded() {
    let scratch = Scratch::default();
    let shell = |script| {
        scratch.attempt(&mut recording(
            "--trace",
            Command::new("sh").args(["-c", script]),
        ))
    };
    let run = shell("echo out; echo err >&2");
    assert_eq!((run.code, run.stdout.as_str()), (Some(0), "out\n"));
    assert_says(&run.stderr, "err\ncali: nothing was recorded");
    assert_eq!(shell("exit 7").code, Some(7));
    // The mask is that of SIGTERM among the signals which cali catches.
    let terminate = r#"trap 'exit 9' TERM
        until [ $((0x$(sed -n 's/^SigCgt:\t//p' /proc/$PPID/status) & 0x4000)) != 0 ]; do sleep 0.01; done
        kill $PPID; while kill -0 $PPID; do sleep 0.01; done"#;
    assert_eq!(shell(terminate).code, Some(9));
    assert_eq!(
        scratch.attempt(&mut cali("record -- ./absent")).code,
        Some(127)
    );
    assert_says(
        &scratch
            .fail(&mut cali("record --config sopt -- true"))
            .stderr,
        "did you mean spot?",
    );
    assert_eq!(scratch.files(), [""; 0]);

    assert_eq!(
        scratch
            .attempt(&mut recording("--trace", &traced("exit 3")))
            .code,
        Some(3)
    );
    for _ in 0..2 {
        scratch.run(&mut recording("", &traced("hot 1")));
    }
    assert_eq!(
        scratch.files(),
        ["cali-profile.1.json", "cali-profile.2.json", "cali-trace.1"]
    );
    assert_eq!(
        cali_json(&scratch, "waits cali-trace.1")["notes"],
        serde_json::json!([])
    );
    assert_says(
        &scratch.fail(&mut cali("waits cali-profile.2.json")).stderr,
        "is not a trace",
    );
}

#[test]
fn each_program_of_a_script_keeps_its_profile() {
    let scratch = Scratch::default();
    std::fs::write(scratch.path("run.2.json"), "earlier").unwrap();
    let mut script = Command::new("sh");
    script
        .args(["-c", "$0 hot 1 && $0 hot 2"])
        .arg(binary("traced"));
    let run = scratch.run(&mut recording("-o run.json", &script));
    assert_says(&run.stderr, "recorded run.json, run.3.json;");
    assert_eq!(scratch.files(), ["run.2.json", "run.3.json", "run.json"]);
    assert_eq!(scratch.read("run.2.json"), "earlier");
    for (file, visits) in [("run.json", 1.0), ("run.3.json", 2.0)] {
        let tree = cali_json(&scratch, &format!("tree {file}"));
        assert_eq!(row(&tree, "name", "tiny")["count"], visits);
    }
}

#[test]
fn record_finds_the_files_of_single_ranks_and_threads() {
    let scratch = Scratch::default();
    let ring = job(2, "examples/ring", "");
    let run = scratch.run(&mut recording("-o run --config use.mpi=false", &ring));
    assert_says(&run.stderr, "recorded run.rank-0.json, run.rank-1.json;");
    let run = scratch.run(&mut recording(
        "-o one --config per_thread",
        &traced("hot 1"),
    ));
    assert_says(&run.stderr, "recorded one.json, one.threads.json;");
    assert_eq!(scratch.files().len(), 4);
}

#[test]
fn a_job_without_a_gather_is_merged_and_not_said_to_end_early() {
    let scratch = Scratch::default();
    let run = scratch.run(&mut recording("-o run", &job(2, "traced", "hot 1")));
    assert_says(
        &run.stderr,
        "snapshots of 2 ranks\ncali: recorded run.json;",
    );
    assert_eq!(scratch.files(), ["run.json"]);
}

#[test]
fn namesakes_that_run_on_different_ranks_are_told_apart_in_every_file() {
    let scratch = Scratch::default();
    let config = "event-trace(output=t),hatchet-region-profile(output=p.json),spot(output=p.cali)";
    scratch.run(job(3, "traced", "namesakes").env("CALI_CONFIG", config));
    for file in ["p.json", "p.cali", "t"] {
        let flat = scratch
            .run(&mut cali(&format!("top --flat -n 99 {file}")))
            .stdout;
        assert_says(&flat, "json::parse");
        assert_says(&flat, "xml::parse");
    }
    let profile = caliper_tests::Rows::parse(&scratch.read("p.json"));
    assert_eq!(profile.values("main/json::parse", "count"), [1.0, 0.0, 1.0]);
    assert_eq!(profile.values("main/xml::parse", "count"), [0.0, 1.0, 0.0]);
    for name in ["parse", "xml::parse"] {
        scratch.run(&mut cali(&format!("whatif t --speedup {name}=2")));
    }
}
