//! The heap, I/O, locks and slow visits, in C and in Rust.

use caliper_data::format::{self, Columns, Format};
use caliper_data::profile::column::{self, HEAP};
use caliper_data::profile::histogram::{Histogram, bucket};
use caliper_data::profile::{Data, Header, Lane};
use caliper_tests::{Scratch, binary, cali, cali_json, program, repository, wait_until};

use crate::build::{compile, paths, profile, record, values};

fn recorded_c(scratch: &Scratch, libraries: &str, flag: &str) -> Data {
    let program = compile(
        scratch,
        &format!("gcc -g -pthread {libraries}"),
        "resources.c",
    );
    scratch.run(
        record(&format!("--{flag} -o run.json"))
            .arg(program)
            .arg(flag),
    );
    profile(scratch, "run.json")
}

/// Of the only path that ends like this.
#[track_caller]
fn figures<const N: usize>(run: &Data, end: &str, columns: [&str; N]) -> [f64; N] {
    let all = paths(run);
    let found = Vec::from_iter(all.iter().filter(|path| path.ends_with(end)));
    assert_eq!(found.len(), 1, "{end} in {all:#?}");
    columns.map(|name| values(run, found[0], name)[0])
}

#[track_caller]
fn assert_summary_has(scratch: &Scratch, phrases: &[&str]) {
    let summary = scratch.run(&mut cali("summary run.json")).stdout;
    phrases
        .iter()
        .for_each(|it| assert!(summary.contains(it), "no {it} in\n{summary}"));
}

#[test]
fn each_function_gets_its_blocks_whatever_the_allocator() {
    for libraries in ["", "-l:libjemalloc.so.2", "-l:libtcmalloc_minimal.so.4"] {
        let scratch = Scratch::default();
        let run = recorded_c(&scratch, libraries, "heap");
        assert_eq!(
            figures(&run, "heap/keep", HEAP),
            [10.0, 1e7, 1e7, 1e7],
            "{libraries}"
        );
        assert_eq!(figures(&run, "heap/spike", HEAP), [1.0, 5e7, 5e7, 0.0]);
        assert_eq!(figures(&run, "produce", HEAP), [1.0, 5e6, 5e6, 0.0]);
        assert_eq!(figures(&run, "heap/grow", HEAP), [5.0, 1.07e6, 0.0, 0.0]);
        let [blocks, bytes, _, left] = figures(&run, "heap/churn", HEAP);
        assert!(
            (blocks / 1e6 - 1.0).abs() < 0.02 && (bytes / 48e6 - 1.0).abs() < 0.02 && left == 0.0,
            "{blocks} {bytes}"
        );
        assert_summary_has(
            &scratch,
            &[
                "The heap peaked at 65.",
                "spike (in heap) held 50.0 MB",
                "small blocks of the heap were sampled",
            ],
        );
    }
}

#[test]
fn each_region_gets_its_blocks_exactly_on_any_thread() {
    let scratch = Scratch::default();
    scratch.run(record("-o run.json").arg(binary("resources")).arg("heap"));
    let run = profile(&scratch, "run.json");
    assert_eq!(figures(&run, "keep/block", HEAP), [1.0, 1e6, 1e6, 1e6]);
    assert_eq!(figures(&run, "produce/block", HEAP), [1.0, 5e6, 5e6, 0.0]);
    assert_eq!(figures(&run, "spike/block", HEAP), [1.0, 5e7, 5e7, 0.0]);
    assert_eq!(figures(&run, "main/grow", HEAP), [2.0, 1010.0, 0.0, 0.0]);
    assert_eq!(figures(&run, "jobs/block", HEAP), [1000.0, 24e3, 0.0, 0.0]);
    let top = cali_json(&scratch, "top run.json --metric allocations");
    assert_eq!(top[0]["path"], "main/jobs/block");
    let memory = run.lanes[0]
        .status
        .as_ref()
        .unwrap()
        .memory
        .as_ref()
        .unwrap();
    assert!((56e6..56.1e6).contains(&memory.peaks()[0]), "{memory:?}");
}

#[test]
fn a_process_that_is_killed_leaves_who_held_its_memory() {
    let scratch = Scratch::default();
    let program = compile(&scratch, "gcc -g -pthread", "resources.c");
    let has_snapshot = || {
        let folder = scratch
            .files()
            .into_iter()
            .find(|it| it.ends_with(".samples"));
        folder.is_some_and(|it| {
            scratch
                .attempt(&mut cali(&format!("summary {it}")))
                .stdout
                .contains("40.0 MB")
        })
    };
    std::thread::scope(|threads| {
        let run = threads
            .spawn(|| scratch.attempt(record("--heap -o run.json").arg(program).arg("hoard")));
        wait_until(|| run.is_finished() || has_snapshot());
        std::fs::write(scratch.path("stop"), "").unwrap();
    });
    assert_summary_has(
        &scratch,
        &[
            "partial profile",
            "hoard (in main) held 40.0 MB",
            "still at its peak",
        ],
    );
}

#[test]
fn reads_and_writes_are_counted_by_function_and_by_file() {
    let scratch = Scratch::default();
    let run = recorded_c(&scratch, "", "io");
    let sizes = [column::BYTES_READ, column::BYTES_WRITTEN];
    assert_eq!(
        figures(
            &run,
            "main/dribble",
            [column::WRITES, column::BYTES_WRITTEN]
        ),
        [5000.0, 4e4]
    );
    assert_eq!(figures(&run, "main/save", sizes), [0.0, 1e6]);
    assert_eq!(figures(&run, "main/load", sizes), [1e6, 0.0]);
    let files = &cali_json(&scratch, "summary run.json")["files"];
    let mesh = files
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"].as_str().unwrap().ends_with("/mesh.txt"));
    assert_eq!(
        ["bytes_read", "bytes_written"].map(|it| mesh.unwrap()[it].as_f64()),
        [Some(1e6); 2]
    );
    assert_summary_has(
        &scratch,
        &[
            "dribble (in main) makes 5000 tiny writes, of 8 B each",
            "/log.txt",
        ],
    );
}

#[test]
fn a_contended_lock_is_named_by_its_line_and_told_from_sleep() {
    let scratch = Scratch::default();
    let run = recorded_c(&scratch, "", "locks");
    let source = std::fs::read_to_string(repository("tests/programs/resources.c")).unwrap();
    let line = source
        .lines()
        .position(|it| it.ends_with("/* contended */"))
        .unwrap()
        + 1;
    let site = format!("lock at resources.c:{line}");
    let [blocked, on_lock, waits] = figures(&run, &format!("contend/{site}"), column::LOCKS);
    assert!(
        blocked >= 0.3 && on_lock == blocked && waits == 1.0,
        "{blocked} {on_lock} {waits}"
    );
    let [blocked, on_lock, _] = figures(&run, "locks/nap", column::LOCKS);
    assert!(blocked >= 0.3 && on_lock == 0.0);
    assert_summary_has(&scratch, &[&format!("{site} (in contend): ")]);
}

#[test]
fn rusts_locks_channels_and_files_go_to_their_regions() {
    let scratch = Scratch::default();
    scratch.run(
        record("--locks --io -o run.json")
            .arg(binary("resources"))
            .arg("locks"),
    );
    let run = profile(&scratch, "run.json");
    let [blocked, on_lock, waits] = figures(&run, "main/contend", column::LOCKS);
    assert!(
        on_lock > 0.0 && on_lock == blocked && waits == 1.0,
        "{blocked} {on_lock} {waits}"
    );
    for region in ["contend/nap", "main/receive"] {
        let [blocked, on_lock, _] = figures(&run, region, column::LOCKS);
        assert!(
            blocked > 0.0 && on_lock == 0.0,
            "{region}: {blocked} {on_lock}"
        );
    }
    assert_eq!(
        figures(&run, "main/log", [column::WRITES, column::BYTES_WRITTEN]),
        [2000.0, 1e4]
    );

    let alone = scratch.run(
        program(binary("resources"))
            .arg("heap")
            .env("CALI_CONFIG", "runtime-report,io"),
    );
    assert!(
        alone
            .stderr
            .contains("io went unrecorded; run the program under cali record --io"),
        "{alone:?}"
    );
}

#[test]
fn a_server_tells_which_kind_of_request_is_slow_and_why() {
    let scratch = Scratch::default();
    scratch.run(record("--config region.stats -o run.json").arg(binary("examples/server")));
    let run = profile(&scratch, "run.json");
    let columns = [
        column::COUNT,
        "visit p50 (inc)",
        column::LONGEST_POLL,
        column::RUNNING,
        column::AWAITING,
    ];
    let [visits, median, _, running, awaiting] =
        figures(&run, "serve/request{kind=report}", columns);
    assert!(
        visits == 40.0 && median > 0.039 && running + awaiting >= 1.6 && awaiting > running,
        "{median} {running} {awaiting}"
    );
    let [visits, median, longest, running, awaiting] =
        figures(&run, "serve/request{kind=upload}", columns);
    assert!(visits == 20.0 && median > 0.0147 && longest >= 0.015 && running > awaiting.max(0.3));
    assert_summary_has(
        &scratch,
        &["compress (in request{kind=upload}) ran for", "Slow visits"],
    );
}

#[test]
fn the_executors_frames_are_folded_out_of_samples() {
    let scratch = Scratch::default();
    scratch.run(record("--sample --frequency 250 -o run.json").arg(binary("examples/server")));
    let all = paths(&profile(&scratch, "run.json"));
    assert!(
        all.iter()
            .any(|path| path.ends_with("request{kind=upload}/compress")),
        "{all:#?}"
    );
    // A path may end in the call by which the program entered them.
    let is_wrapper = |path: &&String| {
        let (callers, _) = path.rsplit_once('/').unwrap_or_default();
        callers.contains("tokio::") || callers.contains("tracing::")
    };
    assert_eq!(all.iter().find(is_wrapper), None);
}

#[test]
fn a_slower_tail_fails_the_comparison_where_the_median_passes() {
    let scratch = Scratch::default();
    for (file, slow) in [("before.json", 0), ("after.json", 2)] {
        let columns = [column::TIME, "visit p50 (inc)", "visit p99 (inc)"]
            .map(String::from)
            .into();
        let mut header = Header {
            columns,
            ..Header::default()
        };
        let path = header.tree.insert(None, "request");
        let mut ticks = Histogram::default();
        for (length, visits) in [(1, 100 - slow), (9, slow)] {
            ticks.add(bucket(length), visits);
        }
        header.visits.insert(path, ticks.in_seconds(1e-3));
        // Only rank 1 has slow visits, so the mean of the ranks' figures would be another.
        let lanes = [1e-3, if slow > 0 { 9e-3 } else { 1e-3 }]
            .into_iter()
            .zip(0..)
            .map(|(p99, rank)| {
                let mut lane = Lane::zeroed(rank, &header);
                lane.row_mut(path).copy_from_slice(&[0.05, 1e-3, p99]);
                lane
            });
        let data = Data {
            lanes: lanes.collect(),
            header: header.clone(),
        };
        let out = std::fs::File::create(scratch.path(file)).unwrap();
        format::write(out, &data, Format::JsonSplit, Columns::Ours).unwrap();
    }
    let diff = |metric| {
        scratch.attempt(cali("diff before.json after.json --fail-above 10% --metric").arg(metric))
    };
    assert_eq!(
        [diff("visit p50").code, diff("visit p99").code],
        [Some(0), Some(1)],
        "{:?}",
        diff("visit p99")
    );
    let top = scratch
        .run(cali("top after.json --format json --metric").arg("visit p99"))
        .stdout;
    let value = serde_json::from_str::<serde_json::Value>(&top).unwrap()[0]["value"]
        .as_f64()
        .unwrap();
    assert!((value / 9e-3 - 1.0).abs() < 0.02, "{top}");
}

#[test]
fn the_report_draws_memory_and_visits() {
    let scratch = Scratch::default();
    scratch.run(
        record("--config region.stats -o run.json")
            .arg(binary("resources"))
            .arg("heap"),
    );
    scratch.run(&mut cali("report run.json -o run.html"));
    caliper_tests::browse(&scratch, "resources.test.js");
}
