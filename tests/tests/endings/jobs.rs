//! The ranks of a job give one profile, or files that merge into one.

use super::*;

#[test]
fn ranks_are_gathered_whichever_of_universe_and_session_ends_first() {
    for scenario in ["mpi-plain", "session-first"] {
        let scratch = Scratch::default();
        assert_eq!(scratch.run(&mut job(4, PROFILE, scenario)).stderr, "");
        let profile = rows(&scratch, FILE);
        assert_eq!(profile.values("main/open", "count"), [1.0; 4]);
        assert!(
            profile
                .values("main", "time (inc)")
                .iter()
                .all(|&seconds| seconds >= 0.005)
        );
        assert_eq!(scratch.files(), [FILE]);
    }
    let scratch = Scratch::default();
    scratch.run(&mut job(3, "", "two-sessions"));
    assert_eq!(
        rows(&scratch, "first.json").values("first", "count"),
        [1.0; 3]
    );
    assert_eq!(rows(&scratch, "second.json").paths(), ["second"]);
}

#[test]
fn regions_after_the_end_of_mpi_are_kept_and_the_last_rank_merges() {
    let scratch = Scratch::default();
    let config = "runtime-profile,event-trace(output=t)";
    assert_eq!(
        scratch.run(&mut job(3, config, "mpi-late-regions")).stderr,
        ""
    );
    let late = rows(&scratch, FILE).values("main/open/late", "count");
    assert_eq!(late, [1.0, 1.0, 0.0]);
    scratch.run(&mut cali("export t -o t.json"));
    assert!(scratch.read("t.json").contains(r#""late""#));
    assert_eq!(scratch.files(), [FILE, "t", "t.json"]);
}

#[test]
fn a_region_of_some_ranks_shows_both_means() {
    let scratch = Scratch::default();
    let run = scratch.run(&mut job(8, "runtime-report,runtime-profile", "mpi-uneven"));
    let times = rows(&scratch, FILE).values("main/open/rank 1/io", "time");
    assert!(times[1] >= 0.2 && times.iter().filter(|&&seconds| seconds == 0.0).count() == 7);
    let line = run
        .stderr
        .lines()
        .skip_while(|line| !line.contains("rank 1"))
        .nth(1)
        .unwrap();
    let figures: Vec<f64> = line
        .split_whitespace()
        .filter_map(|word| word.parse().ok())
        .collect();
    let [
        min,
        mean,
        max,
        _share,
        visits,
        entered,
        ranks,
        mean_if_entered,
    ] = figures[..]
    else {
        panic!("{line}")
    };
    assert_eq!(
        [min, visits, entered, ranks, mean_if_entered],
        [0.0, 1.0, 1.0, 8.0, max]
    );
    assert!((max - times[1]).abs() < 1e-6 && (mean - times[1] / 8.0).abs() < 1e-6);
}

#[test]
fn each_rank_can_write_its_own_file() {
    let scratch = Scratch::default();
    scratch.run(&mut job(
        2,
        "runtime-profile(output=r%mpi.rank%.json),runtime-profile(use.mpi=false)",
        "mpi-plain",
    ));
    assert_eq!(
        scratch.files(),
        [
            "r0.json",
            "r1.json",
            "region_profile.rank-0.json",
            "region_profile.rank-1.json"
        ]
    );
    assert_eq!(rows(&scratch, "r1.json").values("main", "mpi.rank"), [1.0]);
}

#[test]
fn a_rank_that_panics_or_returns_early_is_still_gathered() {
    let scratch = Scratch::default();
    scratch.run(&mut job(4, PROFILE, "mpi-early-return"));
    assert_eq!(
        rows(&scratch, FILE).values("main/open/last", "count"),
        [1.0, 1.0, 0.0, 1.0]
    );
    assert_eq!(
        scratch.fail(&mut job(4, PROFILE, "mpi-panic")).code,
        Some(101)
    );
    let profile = rows(&scratch, FILE);
    assert!(notes(&profile).contains("rank 2 panicked") && profile.file["partial"] == true);
    assert_eq!(scratch.files(), [FILE]);
}

#[test]
fn ranks_with_other_configurations_never_hang_the_job() {
    let scratch = Scratch::default();
    let mut command = mpirun(1);
    let configs = [
        "off",
        "runtime-profile,profile.mpi",
        "runtime-report(use.mpi=false)",
        "",
    ];
    for (rank, config) in configs.into_iter().enumerate() {
        command.args(if rank == 0 {
            &[][..]
        } else {
            &[":", "-np", "1"]
        });
        command
            .args(["env", &format!("CALI_CONFIG={config}")])
            .arg(binary("endings"))
            .arg("mpi-plain");
    }
    assert!(
        scratch
            .run(&mut command)
            .stderr
            .contains("no data from ranks 0,3")
    );
    let profile = rows(&scratch, FILE);
    assert_eq!(profile.values("main/work", "mpi.rank"), [1.0, 2.0]);
    assert_eq!(profile.file["missing.ranks"], "0,3");
}

#[test]
fn ranks_that_cannot_be_gathered_leave_files_to_merge() {
    let scratch = Scratch::default();
    let run = scratch.run(&mut job(3, PROFILE, "return"));
    assert_eq!(run.stderr.matches("cali merge").count(), 1, "{run:?}");
    scratch.run(&mut cali(&format!(
        "merge {} -o all.json",
        snapshot_folder(&scratch).unwrap()
    )));
    assert_eq!(
        rows(&scratch, "all.json").values("main/work", "count"),
        [1.0; 3]
    );

    let scratch = Scratch::default();
    let run = scratch.fail(job(4, PROFILE, "mpi-exit").env(KILL_DELAY, "5"));
    assert!(
        run.stderr.contains("rank 2 ended without finalizing"),
        "{run:?}"
    );
    scratch.run(&mut cali(&format!(
        "merge {} -o all.json",
        snapshot_folder(&scratch).unwrap()
    )));
    assert_eq!(
        rows(&scratch, "all.json").values("main/open", "count"),
        [1.0; 4]
    );
}

#[test]
fn a_killed_job_leaves_snapshots_with_its_open_regions() {
    let scratch = Scratch::default();
    let mut command = job(3, "runtime-profile,snapshot_interval=0.2", "mpi-wait");
    let mut launcher = command
        .current_dir(scratch.path(""))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let is_well_into_the_region = |file: String| {
        scratch.path(&file).exists() && {
            let saved = rows(&scratch, &file);
            saved.paths().contains(&"main/open/stuck")
                && saved.values("main/open/stuck", "time")[0] > 0.1
        }
    };
    let has_all = |folder: &String| {
        (0..3).all(|rank| is_well_into_the_region(format!("{folder}/rank-{rank}.json")))
    };
    let find = || scratch.files().into_iter().find(has_all);
    wait_until(|| find().is_some());
    let folder = find().unwrap();
    let pid = rows(&scratch, &format!("{folder}/rank-1.json")).file["pid"].to_string();
    scratch.run(program("sh").args(["-c", &format!("kill -9 {pid}")]));
    assert!(!launcher.wait().unwrap().success());

    // A later run in the same folder keeps what the killed one left.
    scratch.run(&mut job(
        3,
        "runtime-profile,snapshot_interval=0.01",
        "mpi-plain",
    ));
    let mut files = scratch.files();
    files.retain(|name| !name.starts_with('.'));
    assert_eq!(files, [folder.clone(), FILE.to_owned()]);
    scratch.run(&mut cali(&format!("merge {folder} -o all.json")));
    let profile = rows(&scratch, "all.json");
    assert!(
        profile.file["partial"] == true
            && profile
                .values("main/open/stuck", "time")
                .iter()
                .all(|&seconds| seconds > 0.1)
    );
}

#[test]
fn a_slow_step_stands_out_and_the_steps_sum_to_the_total() {
    let scratch = Scratch::default();
    let run = scratch.run(&mut job(
        4,
        "loop-report,runtime-profile(per_iteration)",
        "mpi-steps",
    ));
    assert!(
        run.stdout.contains("Slowest: iteration 99,") && run.stdout.contains("on rank 3"),
        "{}",
        run.stdout
    );
    let (whole, steps) = (
        rows(&scratch, FILE),
        rows(&scratch, "region_profile.iterations.json"),
    );
    let path = "main/open/advance";
    assert_eq!(
        steps.values(path, "elements"),
        [[10.0; 100], [11.0; 100], [12.0; 100], [13.0; 100]].concat()
    );
    assert!(
        steps.values(path, "time")[399] >= 0.05 && steps.values(path, "iteration")[399] == 99.0
    );
    for (steps, total) in steps
        .values(path, "time")
        .chunks(100)
        .zip(whole.values(path, "time"))
    {
        assert!((steps.iter().sum::<f64>() - total).abs() < 1e-6);
    }
}

#[test]
fn a_long_loop_is_kept_in_blocks_on_which_the_ranks_agree() {
    let scratch = Scratch::default();
    scratch.run(&mut job(
        2,
        "runtime-profile(per_iteration)",
        "mpi-many-steps",
    ));
    let counts =
        rows(&scratch, "region_profile.iterations.json").values("main/open/advance", "count");
    let (short, long) = counts.split_at(13);
    assert_eq!(
        (short[0], short.iter().sum::<f64>(), long),
        (8.0, 100.0, &[8.0; 625][..])
    );
}
