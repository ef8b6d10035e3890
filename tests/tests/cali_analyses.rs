//! The analyses of `cali`, on profiles whose right answers are known.

use caliper_tests::{Planted, Scratch, cali, cali_json};
use serde_json::{Value, json};

fn field(rows: &Value, name: &str) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row[name].clone())
        .collect()
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    assert!(
        (value.as_f64().unwrap() - expected).abs() < 1e-9,
        "{value} is not {expected}"
    );
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no \"{phrase}\" in:\n{text}");
    }
}

fn solver() -> Scratch {
    let scratch = Scratch::default();
    Planted::times(&[
        ("main", &[0.25, 0.25]),
        ("main/io", &[1.0, 0.0]),
        ("main/solve", &[1.0, 1.0]),
        ("main/solve/kernel", &[6.0, 2.0]),
        ("main/solve/kernel/kernel", &[2.0, 2.0]),
    ])
    .save(&scratch, "run.json");
    scratch
}

#[test]
fn top_ranks_paths_or_names() {
    let scratch = solver();
    let top = cali_json(&scratch, "top run.json -n 2");
    assert_eq!(
        field(&top, "path"),
        json!(["main/solve/kernel", "main/solve/kernel/kernel"])
    );
    assert_eq!(field(&top, "value"), json!([4.0, 2.0]));
    let flat = cali_json(&scratch, "top run.json --flat --metric inclusive");
    assert_eq!(
        field(&flat, "name"),
        json!(["main", "solve", "kernel", "io"])
    );
    assert_eq!(field(&flat, "value"), json!([7.75, 7.0, 6.0, 0.5]));
    assert_eq!(
        cali_json(&scratch, "top run.json --rank 0")[0]["value"],
        6.0
    );
    let csv = scratch.run(&mut cali("top run.json --format csv")).stdout;
    assert!(csv.starts_with("name,path,value,"), "{csv}");
}

#[test]
fn twenty_rows_are_the_default() {
    let scratch = Scratch::default();
    let add =
        |planted: Planted, index: u32| planted.row(0, &[&format!("r{index}")], &[index.into()]);
    (1..=30)
        .fold(Planted::new(&["time"]), add)
        .save(&scratch, "run.json");
    for command in [
        "top run.json",
        "imbalance run.json",
        "diff run.json run.json",
    ] {
        let rows = |limit| {
            cali_json(&scratch, &format!("{command} {limit}"))
                .as_array()
                .unwrap()
                .len()
        };
        assert_eq!((rows(""), rows("-n 0")), (20, 30), "{command}");
    }
}

#[test]
fn tree_filters_keep_the_callers() {
    let scratch = solver();
    let names = |flags: &str| {
        field(
            &cali_json(&scratch, &format!("tree run.json {flags}")),
            "name",
        )
    };
    assert_eq!(
        names(""),
        json!(["main", "solve", "kernel", "kernel", "io"])
    );
    assert_eq!(names("--depth 2"), json!(["main", "solve", "io"]));
    assert_eq!(names("--threshold 50%"), json!(["main", "solve", "kernel"]));
    assert_eq!(names("--name IO"), json!(["main", "io"]));
    assert_eq!(names("--hot-path"), json!(["main", "solve", "kernel"]));
    assert_eq!(names("--rank 1 --depth 2"), json!(["main", "solve"]));
}

#[test]
fn a_region_of_few_ranks_has_both_means() {
    let scratch = Scratch::default();
    Planted::times(&[
        ("main", &[0.5; 8]),
        ("main/io", &[0.0, 0.0, 0.0, 4.0, 0.0, 4.0]),
    ])
    .save(&scratch, "run.json");
    let worst = &cali_json(&scratch, "imbalance run.json")[0];
    let expected = json!({
        "name": "io", "path": "main/io", "value": 4.0, "mean": 1.0, "max": 4.0, "saving": 3.0,
        "entered": 2, "mean_entered": 4.0, "ranks": [3, 5, 0, 1, 2],
    });
    assert_eq!(*worst, expected);
    for command in ["top run.json", "tree run.json", "imbalance run.json"] {
        let table = scratch.run(&mut cali(command)).stdout;
        assert_says(&table, &["2 of 8", "1.00 s", "4.00 s", "Their mean"]);
    }
}

#[test]
fn uneven_compute_is_blamed_and_not_the_mpi_call() {
    let scratch = Scratch::default();
    Planted::times(&[
        ("main/MPI_Init", &[0.25; 4]),
        ("main/work", &[0.1, 0.1, 0.3, 0.1]),
        ("main/MPI_Allreduce", &[0.2, 0.2, 0.0, 0.2]),
    ])
    .save(&scratch, "run.json");
    let summary = cali_json(&scratch, "summary run.json");
    assert_eq!(summary["imbalance"]["path"], "main/work");
    assert_near(&summary["imbalance"]["value"], 2.0);
    assert_near(&summary["efficiency"]["load_balance"], 0.5);
    assert_near(&summary["efficiency"]["communication"], 1.0);
    let screen = scratch.run(&mut cali("summary run.json")).stdout;
    assert_says(
        &screen,
        &[
            "Load imbalance",
            "Rank 2 computes longest",
            "about 200 ms",
            "2.00 times",
        ],
    );
    assert!(screen.lines().count() <= 24, "{screen}");
    let csv = scratch
        .run(&mut cali("summary run.json --format csv"))
        .stdout;
    assert_says(&csv, &["\nefficiency.slowest_rank,2\n"]);
}

#[test]
fn uneven_work_is_blamed_and_not_the_threads_that_spin_meanwhile() {
    let scratch = Scratch::default();
    Planted::times(&[
        ("main/work", &[0.1, 0.3]),
        ("main/<scheduling>", &[0.4, 0.0]),
    ])
    .save(&scratch, "run.json");
    let summary = cali_json(&scratch, "summary run.json");
    assert_eq!(summary["imbalance"]["path"], "main/work");
}

#[test]
fn without_mpi_calls_an_uneven_subtree_is_the_limit() {
    let scratch = Scratch::default();
    Planted::times(&[
        ("main/eos/energy", &[3.0, 0.0, 0.0, 0.0]),
        ("main/eos/pressure", &[3.0, 0.0, 0.0, 0.0]),
        ("main/reduce", &[9.0, 15.0, 15.0, 15.0]),
    ])
    .save(&scratch, "run.json");
    let screen = scratch.run(&mut cali("summary run.json")).stdout;
    assert_says(
        &screen,
        &[
            "30.0% of the run is what rank 0 spends in eos",
            "cannot tell",
            "profile.mpi",
        ],
    );
}

#[test]
fn idle_threads_are_traced_to_their_region() {
    let scratch = Scratch::default();
    Planted::new(&["time", "wall (inc)", "threads (inc)", "busy mean (inc)"])
        .row(0, &["main"], &[0.0, 0.4, 4.0, 0.175])
        .row(0, &["main", "tasks"], &[0.7, 0.4, 4.0, 0.175])
        .save(&scratch, "run.json");
    let summary = cali_json(&scratch, "summary run.json");
    assert_near(&summary["elapsed"], 0.4);
    assert_near(&summary["thread_use"]["utilisation"], 0.4375);
    assert_eq!(
        field(&summary["thread_use"]["causes"], "path"),
        json!(["main/tasks"])
    );
    assert_says(&summary["findings"][0].to_string(), &["Idle threads"]);
}

#[test]
fn tiny_regions_get_a_config_line_unless_they_were_sampled() {
    let scratch = Scratch::default();
    Planted::new(&["time", "count", "time error"])
        .row(0, &["main"], &[1.0, 1.0, 0.0])
        .row(0, &["main", "tiny"], &[3.5, 1e8, 0.0])
        .row(0, &["main", "sampled"], &[0.5, 1e8, 0.01])
        .row(0, &["main", "rare"], &[1e-7, 3.0, 0.0])
        .with("overhead.region", 30e-9)
        .save(&scratch, "run.json");
    let screen = scratch.run(&mut cali("summary run.json")).stdout;
    assert_says(
        &screen,
        &[
            "tiny is mostly measurement cost",
            "exclude_regions=tiny\n",
            "~500 ms",
        ],
    );
    assert_says(&scratch.run(&mut cali("top run.json")).stdout, &["~500 ms"]);
}

#[test]
fn diff_is_signed_on_trees_that_differ() {
    let scratch = Scratch::default();
    Planted::times(&[("main/old", &[3.0]), ("main/both", &[1.0])]).save(&scratch, "a.json");
    Planted::times(&[("main/both", &[1.0, 2.0]), ("main/new", &[2.0, 2.0])])
        .save(&scratch, "b.json");
    scratch.run(&mut cali("convert b.json -o b.cali"));
    let diff = cali_json(&scratch, "diff a.json b.cali");
    assert_eq!(field(&diff, "name"), json!(["new", "both", "main", "old"]));
    assert_eq!(field(&diff, "value"), json!([2.0, 0.5, 0.0, -3.0]));
    assert_eq!(field(&diff, "a"), json!([null, 1.0, 0.0, 3.0]));
    assert_eq!(
        cali_json(&scratch, "diff a.json b.cali --abs")[0]["name"],
        "old"
    );
}

#[test]
fn the_gate_fails_on_growth_above_the_noise() {
    let scratch = Scratch::default();
    let run = |[big, small, other]: [f64; 3]| {
        Planted::times(&[("big", &[big]), ("small", &[small]), ("other", &[other])])
    };
    run([10.0, 0.01, 10.0]).save(&scratch, "a.json");
    let code = |planted: Planted, flags: &str| {
        planted.save(&scratch, "b.json");
        let command = format!("diff a.json b.json -n 1 --fail-above 5% {flags}");
        scratch.attempt(&mut cali(&command)).code.unwrap()
    };
    assert_eq!(code(run([10.5, 0.02, 10.0]), ""), 0);
    assert_eq!(code(run([10.0, 0.02, 10.0]), "--noise-floor 1ms"), 1);
    // A gain elsewhere hides nothing, and small losses add up.
    assert_eq!(code(run([11.0, 0.01, 2.0]), "--abs"), 1);
    assert_eq!(code(run([10.9, 0.01, 10.9]), "--noise-floor 1s"), 1);
    assert_eq!(code(run([1.0, 0.01, 1.0]).with("partial", true), ""), 2);
}

#[test]
fn scaling_over_threads_uses_elapsed_time() {
    let scratch = Scratch::default();
    for threads in [1.0, 2.0, 8.0] {
        Planted::new(&["time", "wall (inc)"])
            .row(0, &["main"], &[0.0, 1.0 + 8.0 / threads])
            .row(0, &["main", "parallel"], &[8.0, 8.0 / threads])
            .row(0, &["main", "serial"], &[1.0, 1.0])
            .with("threads", threads)
            .save(&scratch, &format!("{threads}.json"));
    }
    let rows = cali_json(&scratch, "scaling 8.json 1.json 2.json");
    let at_eight = |path: &str| {
        let mut rows = rows.as_array().unwrap().iter();
        let row = rows
            .find(|row| row["path"] == path && row["threads"] == 8)
            .unwrap();
        json!([row["speedup"], row["efficiency"], row["stopped"]])
    };
    assert_eq!(at_eight(""), json!([4.5, 0.5625, true]));
    assert_eq!(at_eight("main/parallel"), json!([8.0, 1.0, false]));
    let table = scratch
        .run(&mut cali("scaling 8.json 1.json 2.json"))
        .stdout;
    assert_says(&table, &["Strong scaling over threads", "875 ms  serial"]);
    assert_says(
        &scratch.fail(&mut cali("scaling 2.json 2.json")).stderr,
        &["different sizes"],
    );
}

#[test]
fn scaling_takes_the_slowest_rank_of_a_summary_or_says_that_it_cannot() {
    let scratch = Scratch::default();
    for (ranks, mean, max) in [(2, 6.0, 8.0), (4, 3.0, 7.0)] {
        let columns = ["time", "time (inc)", "wall (inc)", "Max time/rank"];
        Planted::new(&columns)
            .row(0, &["main"], &[0.0, mean, mean, max])
            .row(0, &["main", "solve"], &[mean, mean, mean, max])
            .with("mpi.world.size", ranks)
            .save(&scratch, &format!("{ranks}.json"));
    }
    let values = |flags: &[&str]| {
        let run = |format| {
            scratch.run(
                cali("scaling 2.json 4.json --format")
                    .arg(format)
                    .args(flags),
            )
        };
        let rows: Value = serde_json::from_str(&run("json").stdout).unwrap();
        let title = run("table").stdout.lines().next().unwrap().to_owned();
        (
            json!([rows[0]["value"], rows[1]["value"], rows[5]["value"]]),
            title,
        )
    };
    for (flags, expected, words) in [
        (&[][..], [8.0, 7.0, 7.0], "time (inc) of the slowest rank"),
        (&["-m", "Max time/rank"], [8.0, 7.0, 7.0], ": Max time/rank"),
        (
            &["-m", "wall"],
            [6.0, 3.0, 3.0],
            "wall (inc), mean over ranks",
        ),
        (
            &["-m", "exclusive"],
            [6.0, 3.0, 3.0],
            "time, mean over ranks",
        ),
    ] {
        let (found, title) = values(flags);
        assert_eq!(found, json!(expected), "{flags:?}");
        assert!(title.ends_with(words), "{title}");
    }
}

#[test]
fn threads_that_idle_while_mpi_starts_are_not_the_limit() {
    let scratch = Scratch::default();
    Planted::new(&["time", "wall (inc)", "threads (inc)", "busy mean (inc)"])
        .row(0, &["main"], &[0.0, 10.0, 8.0, 1.375])
        .row(0, &["main", "MPI_Init"], &[8.0, 8.0, 1.0, 8.0])
        .row(0, &["main", "solve"], &[3.0, 2.0, 8.0, 0.375])
        .save(&scratch, "idle.json");
    let screen = scratch.run(&mut cali("summary idle.json")).stdout;
    assert_says(&screen, &["Limit       MPI start-up: 80.0%"]);
}
