//! Task graphs from the run to `cali tasks`: closed forms, random graphs, and other schedulers.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, Mutex, mpsc};
use std::time::Duration;

use caliper::task::{self, Task, Ticket};
use caliper::{Profile, Session};
use caliper_data::trace::{Event, Record, TaskRecord};
use caliper_tests::{ODD_NAMES, Scratch, binary, browse, cali, cali_json, program, retime};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// Runs an example, which checks its own residual, and leaves its trace in the folder `name`.
fn trace_example(scratch: &Scratch, name: &str, workers: usize, command: &str) {
    let mut words = command.split(' ');
    let mut example = program(binary(&format!("examples/{}", words.next().unwrap())));
    example.env("CALI_CONFIG", format!("event-trace(output={name})"));
    example.env("RAYON_NUM_THREADS", workers.to_string());
    let run = scratch.run(example.args(words).args(["--tile-size", "3"]));
    assert!(run.stdout.contains("residual"), "{run:?}");
}

/// Traces `work` in this process, into the folder `name`.
fn trace_here(
    scratch: &Scratch,
    name: &str,
    workers: usize,
    work: impl FnOnce() + Send,
) -> Profile {
    static ONE_SESSION: Mutex<()> = Mutex::new(());
    let _turn = ONE_SESSION.lock();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(workers);
    let config = format!("event-trace(output={})", scratch.path(name).display());
    let session = Session::start(config.parse().unwrap()).unwrap();
    pool.build().unwrap().install(work);
    session.finish().unwrap()
}

/// The report, which must have no notes and must respect both bounds.
#[track_caller]
fn analyse(scratch: &Scratch, name: &str) -> Value {
    let report = cali_json(scratch, &format!("tasks {name} --workers 1,3,1000"));
    assert_eq!(report["notes"], json!([]));
    let time = |value: &Value| value.as_f64().unwrap();
    let path = time(&report["critical_path_bound"]);
    let is_bounded = |makespan, area: f64| time(makespan) >= path.max(area) * (1.0 - 1e-12);
    let area = time(&report["area_bound"]);
    assert!(is_bounded(&report["makespan"], area), "{report}");
    for predicted in report["predictions"].as_array().unwrap() {
        let area = time(&report["work"]) / time(&predicted["workers"]);
        assert!(is_bounded(&predicted["makespan"], area), "{report}");
    }
    report
}

/// Tasks, edges, depth and waits.
fn shape(report: &Value) -> [u64; 4] {
    ["tasks", "edges", "depth", "waits"].map(|field| report[field].as_u64().unwrap())
}

fn count_of(report: &Value, kind: &str) -> u64 {
    let mut types = report["types"].as_array().unwrap().iter();
    let found = types.find(|row| row["type"] == kind);
    found.map_or(0, |row| row["tasks"].as_u64().unwrap())
}

/// Checks both forms. Neither priorities nor the number of workers may change the graph.
#[track_caller]
fn check_forms(command: &str, depend: [u64; 4], taskwait: [u64; 4], types: &[(&str, u64)]) {
    for (sync, expected) in [("depend", depend), ("taskwait", taskwait)] {
        for (workers, flag) in [(1, ""), (3, " --priorities")] {
            let (scratch, command) = (Scratch::default(), format!("{command} --sync {sync}{flag}"));
            trace_example(&scratch, "trace", workers, &command);
            let listed = &cali_json(&scratch, "tasks trace")["workers"];
            assert_eq!(listed.as_array().unwrap().len(), workers);
            let report = analyse(&scratch, "trace");
            assert_eq!(shape(&report), expected, "{command}");
            for &(kind, count) in types {
                assert_eq!(count_of(&report, kind), count, "{kind} of {command}");
            }
        }
    }
}

#[test]
fn cholesky_has_its_closed_forms() {
    for n in [1, 4, 8, 13] {
        let (tasks, depth, pairs) = (n * (n + 1) * (n + 2) / 6, 3 * n - 2, n * (n - 1) / 2);
        check_forms(
            &format!("cholesky --tiles {n}"),
            [tasks, pairs * (n + 1), depth, 1],
            [tasks, 0, depth, depth],
            &[("potrf", n), ("trsm", pairs), ("syrk", pairs)],
        );
    }
}

#[test]
fn sparselu_has_its_closed_forms() {
    for (n, tasks, edges) in [(8, 84, 164), (16, 488, 1160), (50, 11_725, 32_525)] {
        let m = n / 2;
        check_forms(
            &format!("sparselu --tiles {n}"),
            [tasks, edges, 3 * n - 2, 1],
            // lu0 runs inline.
            [tasks - n, 0, 2 * n - 2, 2 * n],
            &[
                ("fwd", m * m),
                ("bdiv", m * m),
                ("bmod", m * (2 * m * m + 1) / 3),
            ],
        );
    }
}

#[test]
fn strassen_has_its_closed_forms() {
    for d in 1..=3 {
        let products = 7_u64.pow(d as u32);
        let splits = (products - 1) / 6;
        check_forms(
            &format!("strassen --levels {d}"),
            [19 * splits, 27 * splits, 5 * d + 1, splits],
            [19 * splits, 0, 7 * d + 1, 8 * splits],
            &[("product", products), ("operand", 8 * splits)],
        );
    }
}

#[test]
fn nested_tasks_are_regions_of_the_profile() {
    let mut strassen = program(binary("examples/strassen"));
    strassen.env("CALI_CONFIG", "runtime-report");
    let run = Scratch::default().run(strassen.args(["--tile-size", "3"]));
    let is_leaf = |line: &str| line.starts_with("      product ") && line.ends_with(" 49");
    assert!(run.stderr.lines().any(is_leaf), "{run:?}");
    assert!(!run.stderr.contains("wrong depth"), "{run:?}");
}

#[test]
fn a_task_goes_on_in_the_pool_that_it_installs() {
    let scratch = Scratch::default();
    let other = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap();
    trace_here(&scratch, "trace", 1, || {
        let join = || caliper::rayon::join(|| (), || ());
        let outer = Task::new("outer").submit([]);
        outer.run(|| caliper::rayon::install(&other, join));
    });
    assert_eq!(shape(&analyse(&scratch, "trace")), [3, 0, 1, 1]);
    let csv = scratch.run(&mut cali("tasks trace --format csv")).stdout;
    assert_eq!(csv.lines().filter(|row| row.ends_with(",0,")).count(), 2);
}

/// For each handle, whether a task writes it, reads it or neither; and the task's priority.
type Planned = (Vec<Option<bool>>, i64);
const HANDLES: usize = 5;

fn plans() -> impl Strategy<Value = Vec<Planned>> {
    let usage = prop::option::weighted(0.35, prop::bool::weighted(0.4));
    prop::collection::vec((prop::collection::vec(usage, HANDLES), -2..3_i64), 1..80)
}

fn conflict(one: &Planned, other: &Planned) -> bool {
    let mut shared = one.0.iter().zip(&other.0).filter_map(|(a, b)| a.zip(*b));
    shared.any(|(a, b)| a || b)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn random_graphs_keep_their_order_and_their_bounds(plan in plans(), workers in 1..5_usize) {
        let (scratch, clock) = (Scratch::default(), AtomicUsize::new(0));
        let (mut spans, mut writes) = (vec![0..0; plan.len()], [0; HANDLES]);
        trace_here(&scratch, "trace", workers, || task::scope(|scope| {
            let (handles, clock) = (writes.each_mut().map(|count| scope.data(count)), &clock);
            for ((uses, priority), span) in plan.iter().zip(&mut spans) {
                let used = |writes| handles.iter().zip(uses).filter(move |it| *it.1 == Some(writes));
                let inputs: Vec<_> = used(false).map(|it| it.0.input()).collect();
                let outputs: Vec<_> = used(true).map(|it| it.0.inout()).collect();
                let task = Task::new("random").priority(*priority);
                scope.spawn(task, (inputs, outputs), move |(_, outputs)| {
                    let start = clock.fetch_add(1, SeqCst);
                    outputs.into_iter().for_each(|count| *count += 1);
                    // Gives other workers the chance to go wrong.
                    std::thread::sleep(Duration::from_micros(30));
                    *span = start..clock.fetch_add(1, SeqCst);
                });
            }
        }));
        let mut depths: Vec<u64> = Vec::new();
        for later in 0..plan.len() {
            let earlier = || (0..later).filter(|&earlier| conflict(&plan[earlier], &plan[later]));
            prop_assert!(earlier().all(|earlier| spans[earlier].end < spans[later].start));
            depths.push(1 + earlier().map(|earlier| depths[earlier]).max().unwrap_or(0));
        }
        for (handle, count) in writes.into_iter().enumerate() {
            prop_assert_eq!(count, plan.iter().filter(|it| it.0[handle] == Some(true)).count());
        }
        let [tasks, _, depth, _] = shape(&analyse(&scratch, "trace"));
        prop_assert_eq!((tasks, Some(depth)), (plan.len() as u64, depths.into_iter().max()));
    }
}

#[test]
fn rayon_jobs_are_tasks_and_add_no_path() {
    fn split(levels: u32) {
        if levels > 0 {
            caliper::rayon::join(|| split(levels - 1), || split(levels - 1));
        }
    }
    let scratch = Scratch::default();
    let profile = trace_here(&scratch, "trace", 3, || {
        caliper::scope!("sort");
        split(5);
        caliper::rayon::scope(|scope| {
            (0..4).for_each(|_| scope.spawn(|scope| scope.spawn(|_| ())));
        });
        let (done, finished) = mpsc::channel();
        caliper::rayon::spawn(move || done.send(()).unwrap());
        finished.recv().unwrap();
        // The job sends before it ends, and a worker takes this only between jobs.
        rayon::broadcast(|_| ());
    });
    assert_eq!(profile.nodes().count(), 1);
    let report = analyse(&scratch, "trace");
    // One leaf of the joins, a job with the one it spawns, and the last job.
    assert_eq!(shape(&report), [62 + 9, 0, 4, 31 + 1]);
    assert_eq!(count_of(&report, "<join> in sort"), 62);
    assert_eq!(count_of(&report, "<spawn> in sort"), 9);
}

#[test]
fn another_scheduler_reports_its_tasks_and_edges() {
    let scratch = Scratch::default();
    let profile = trace_here(&scratch, "trace", 1, || {
        caliper::scope!("pipeline");
        let loads = [0, 1].map(|step| Task::new("load").iteration(step).submit([]));
        let merge = Task::new("merge").priority(-4).submit(loads);
        let start = |ticket: Ticket| std::thread::spawn(move || ticket.run(|| ()));
        let threads = loads.map(start);
        task::wait_for(loads, || threads.map(|thread| thread.join().unwrap()));
        merge.run(|| ());
        merge.run(|| ());
    });
    assert_eq!(profile.find(&["pipeline", "load"]).unwrap().count(), 2);
    assert_eq!(shape(&analyse(&scratch, "trace")), [3, 2, 2, 1]);
    let csv = scratch.run(&mut cali("tasks trace --format csv")).stdout;
    let rows: Vec<&str> = csv.lines().collect();
    let header =
        "task,type,thread,created,ready,start,end,time,priority,iteration,parent,predecessors";
    assert_eq!((rows[0], rows.len()), (header, 4));
    assert!(
        rows[2].starts_with("1,load,") && rows[2].ends_with(",0,1,,"),
        "{csv}"
    );
    assert!(
        rows[3].starts_with("2,merge,") && rows[3].ends_with(",-4,,,0 1"),
        "{csv}"
    );
}

fn odd_chain() {
    let mut previous = None;
    for name in ODD_NAMES {
        let ticket = Task::new(name).iteration(0).submit(previous);
        ticket.run(|| ());
        previous = Some(ticket);
    }
}

#[test]
fn graphviz_reads_the_graph() {
    let scratch = Scratch::default();
    trace_example(&scratch, "depend", 2, "cholesky --tiles 4");
    trace_example(
        &scratch,
        "taskwait",
        2,
        "cholesky --tiles 4 --sync taskwait",
    );
    trace_here(&scratch, "odd", 1, odd_chain);
    // With waits, 9 nodes stand between the 10 phases, and 19 tasks lead to one and 19 from one.
    for (name, nodes, edges) in [("depend", 20, 30), ("taskwait", 29, 38), ("odd", 9, 8)] {
        scratch.run(&mut cali(&format!("tasks {name} --dot graph.dot")));
        let svg = scratch.run(program("dot").args(["-Tsvg", "graph.dot"]));
        let count = |class| svg.stdout.matches(&format!("class=\"{class}\"")).count();
        assert_eq!((count("node"), count("edge")), (nodes, edges), "{name}");
        assert!(!svg.stdout.contains("<script"));
    }
    let screen = scratch.run(&mut cali("tasks odd -n 0")).stdout;
    assert!(screen.starts_with("odd: 9 tasks on 1 worker, 8 edges, 0 waits, depth 9"));
    assert!(screen.contains("求解") && !screen.contains('\u{1b}'));
}

#[test]
fn mistakes_name_their_fix() {
    let scratch = Scratch::default();
    trace_here(&scratch, "plain", 1, || drop(caliper::enter("solve")));
    trace_example(&scratch, "tasks", 1, "strassen --levels 1");
    for (arguments, advice) in [
        ("tasks plain", "they come from caliper::task"),
        ("tasks tasks --rank 3", "has them on 0"),
        ("tasks tasks --workers 0", "--workers"),
    ] {
        let run = scratch.fail(&mut cali(arguments));
        assert!(run.stderr.contains(advice), "{run:?}");
    }
    let huge = ["--tiles", "256", "--tile-size", "8192"];
    let run = scratch.fail(program(binary("examples/cholesky")).args(huge));
    assert!(run.stderr.contains("use fewer or smaller tiles"), "{run:?}");
}

/// Ten tasks in a chain, on two threads in turn.
fn chain_on_two_threads() {
    let mut tickets: Vec<Ticket> = Vec::new();
    for index in 0..10 {
        let task = Task::new(if index == 0 { "first" } else { "step" });
        let task = task.priority(7).iteration(index / 2 * 10);
        tickets.push(task.submit(tickets.last().copied()));
    }
    let turn = Barrier::new(2);
    let work = |own| {
        for (index, ticket) in tickets.iter().enumerate() {
            if index % 2 == own {
                ticket.run(|| ());
            }
            turn.wait();
        }
    };
    std::thread::scope(|scope| _ = [0, 1].map(|own| scope.spawn(move || work(own))));
}

/// Makes each task of the chain take 20 ms, and the seventh 200 ms.
fn retime_chain(scratch: &Scratch) {
    let mut lengths = (0..).map(|index| if index == 6 { 200_000_000 } else { 20_000_000 });
    retime(
        &scratch.path("chain/rank-0.trace"),
        |now, event, _| match event {
            Event::Record(bytes)
                if Record::decode(bytes) == Some(Record::Task(TaskRecord::End)) =>
            {
                now + lengths.next().unwrap()
            }
            _ => now,
        },
    );
}

/// Half a second into the trace, tasks of 100 ms take turns with tasks of 10 µs, of which the
/// thirteenth takes 200 µs.
fn trace_thin_outlier(scratch: &Scratch) {
    trace_here(scratch, "thin", 1, || {
        for name in ["big", "tiny"].repeat(24) {
            Task::new(name).submit(None).run(|| ());
        }
    });
    let mut lengths =
        (0..).flat_map(|turn| [100_000_000, if turn == 12 { 200_000 } else { 10_000 }]);
    retime(&scratch.path("thin/rank-0.trace"), |now, event, _| {
        let Event::Record(bytes) = event else {
            return now;
        };
        match Record::decode(bytes) {
            Some(Record::Task(TaskRecord::End)) => now + lengths.next().unwrap(),
            _ => now.max(500_000_000),
        }
    });
}

fn a_task_on_each_of_48_threads() {
    let all = Barrier::new(48);
    std::thread::scope(|scope| {
        for _ in 0..48 {
            scope.spawn(|| Task::new("meet").submit(None).run(|| all.wait()));
        }
    });
}

#[test]
fn the_views_work_in_browsers() {
    let scratch = Scratch::default();
    trace_here(&scratch, "chain", 1, chain_on_two_threads);
    retime_chain(&scratch);
    trace_thin_outlier(&scratch);
    trace_here(&scratch, "crowd", 1, a_task_on_each_of_48_threads);
    trace_here(&scratch, "odd", 1, odd_chain);
    for sync in ["depend", "taskwait"] {
        trace_example(&scratch, sync, 2, &format!("cholesky --sync {sync}"));
    }
    for name in ["chain", "thin", "depend", "taskwait"] {
        let report = analyse(&scratch, name).to_string();
        std::fs::write(scratch.path(&format!("{name}.json")), report).unwrap();
    }
    for name in ["chain", "thin", "crowd", "odd"] {
        scratch.run(&mut cali(&format!("report {name} -o {name}.html")));
    }
    scratch.run(&mut cali("report depend taskwait -o both.html"));
    browse(&scratch, "tasks.test.js");
}

#[test]
fn exports_carry_tasks_and_their_edges() {
    let scratch = Scratch::default();
    trace_example(&scratch, "trace", 2, "cholesky --tiles 4 --priorities");
    let csv = scratch.run(&mut cali("tasks trace --format csv")).stdout;
    let mut expected = Vec::new();
    for (later, row) in (0..).zip(csv.lines().skip(1)) {
        let earlier = row.rsplit(',').next().unwrap().split_whitespace();
        expected.extend(earlier.map(|earlier| (earlier.parse::<u64>().unwrap(), later)));
    }
    expected.sort_unstable();
    assert_eq!(expected.len(), 30);
    for name in ["out.json", "out.paje", "out.otf2"] {
        scratch.run(&mut cali(&format!("export trace -o {name}")));
    }
    for (tasks, mut edges) in [chrome_tasks, paje_tasks, otf2_tasks].map(|read| read(&scratch)) {
        edges.sort_unstable();
        assert_eq!((tasks, edges), (20, expected.clone()));
    }
}

/// How many pieces of tasks there are, and the edges.
type Exported = (usize, Vec<(u64, u64)>);

fn chrome_tasks(scratch: &Scratch) -> Exported {
    let file: Value = serde_json::from_str(&scratch.read("out.json")).unwrap();
    let events = file["traceEvents"].as_array().unwrap();
    let all = |field: &'static str, value: &'static str| {
        events.iter().filter(move |it| it[field] == value)
    };
    let nanoseconds = |time: &Value| (time.as_f64().unwrap() * 1e3).round() as u64;
    let task_under = |arrow: &Value| {
        let mut on_track = all("cat", "task").filter(|task| task["tid"] == arrow["tid"]);
        let task = on_track.find(|task| {
            let start = nanoseconds(&task["ts"]);
            (start..start + nanoseconds(&task["dur"])).contains(&nanoseconds(&arrow["ts"]))
        });
        task.unwrap()["args"]["task"].as_u64().unwrap()
    };
    let head = |tail: &Value| all("ph", "f").find(|it| it["id"] == tail["id"]).unwrap();
    let edges = all("ph", "s").map(|tail| (task_under(tail), task_under(head(tail))));
    (all("cat", "task").count(), edges.collect())
}

fn paje_tasks(scratch: &Scratch) -> Exported {
    let dump = scratch.run(program("pj_dump").args(["-u", "-l", "9", "out.paje"]));
    let rows: Vec<Vec<&str>> = dump
        .stdout
        .lines()
        .map(|it| it.split(", ").collect())
        .collect();
    let all = |kind: &'static str| rows.iter().filter(move |row| row[2] == kind);
    let task_at = |thread: &str, column: usize, time: &str| {
        let task = all("Task").find(|task| (task[1], task[column]) == (thread, time));
        task.unwrap()[8].parse().unwrap()
    };
    let edge = |link: &Vec<&str>| (task_at(link[7], 4, link[3]), task_at(link[8], 3, link[4]));
    (all("Task").count(), all("Dependency").map(edge).collect())
}

fn otf2_tasks(scratch: &Scratch) -> Exported {
    let listing = scratch.run(program("otf2-print").args(["-Werror", "out.otf2"]));
    let (mut running, mut pieces, mut edges) = (std::collections::HashMap::new(), 0, Vec::new());
    for line in listing
        .stdout
        .lines()
        .filter(|it| it.starts_with("PARAMETER"))
    {
        let location = line.split_whitespace().nth(1).unwrap();
        let value: u64 = line.rsplit(' ').next().unwrap().parse().unwrap();
        match line.split('"').nth(1).unwrap() {
            "task runs" => assert_eq!(running.insert(location, value), None),
            "task predecessor" => edges.push((value, running[location])),
            "task stops" => pieces += usize::from(running.remove(location) == Some(value)),
            _ => {}
        }
    }
    (pieces, edges)
}
