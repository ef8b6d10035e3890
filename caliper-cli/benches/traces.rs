//! What `cali` takes for large traces: `cargo bench -p caliper-cli --bench traces`. After `--`, the
//! words `events`, `threads` and `tasks` choose parts.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../caliper-analysis/src/trace/fixture.rs"]
mod fixture;

use std::path::Path;
use std::process::{Command, Stdio};

use caliper::task::{self, Task};
use caliper::{Config, Session};
use fixture::{Script, collective, complete, envelope, post, send};

const RANKS: u32 = 64;
/// An entry and an exit for each of four regions and four MPI calls.
const EVENTS_PER_STEP: u64 = 16;
const SIZES: [u64; 2] = [1_000_000, 10_000_000];
const TARGET_SECONDS: f64 = 10.0;
const THREADS: [usize; 2] = [20_000, 100_000];
/// Of the cost per event or thread, from the small trace to the large one.
const TARGET_GROWTH: f64 = 1.5;
const TASKS: usize = 1_000_000;
/// Of `cali tasks`, in sizes of the trace.
const TARGET_MEMORY: f64 = 10.0;
const MEASURE: &str = "measure";
/// A report wants a profile beside the events. Its figures do not matter here.
const PROFILE: &str = r#"{"data": [[1, 0]], "columns": ["time", "path"],
    "column_metadata": [{"is_value": true}, {"is_value": false}],
    "nodes": [{"label": "main", "column": "path"}]}"#;

/// A halo exchange and a reduction in each step, after work that differs by rank and step.
fn write_trace(folder: &Path, events: u64) {
    for (rank, mut script) in (0..).zip(Script::job(RANKS)) {
        let (next, previous) = ((rank + 1) % RANKS, (rank + RANKS - 1) % RANKS);
        for step in 0..events / EVENTS_PER_STEP / u64::from(RANKS) {
            let (start, uneven) = (step * 1000, (step * 7 + u64::from(rank) * 13) % 200);
            let ends = [
                complete(1, Some(envelope(previous, 4096))),
                complete(2, None),
            ];
            script
                .enter("step")
                .call("MPI_Irecv", start + 1, &[post(1)])
                .work("forces", start + 200 + uneven)
                .work("pack", start + 210 + uneven)
                .call(
                    "MPI_Isend",
                    start + 211 + uneven,
                    &[send(next, 4096, Some(2))],
                )
                .call("MPI_Waitall", start + 420, &ends)
                .work("update", start + 900 - uneven)
                .call("MPI_Allreduce", start + 1000, &[collective(None)])
                .leave();
        }
        if rank == 0 {
            script.profile = PROFILE.into();
        }
        std::fs::write(folder.join(format!("rank-{rank}.trace")), script.file()).unwrap();
    }
}

#[derive(Clone, Copy)]
struct Cost {
    /// Of the processor.
    seconds: f64,
    peak_bytes: f64,
}

/// The median of three runs. A child's peak memory starts at its parent's, so a fresh copy of this
/// program stands between.
fn cost(arguments: &str, trace: &Path) -> Cost {
    let mut costs = [(); 3].map(|()| {
        let outputs = tempfile::tempdir().unwrap();
        let mut middle = Command::new(std::env::current_exe().unwrap());
        middle.arg(MEASURE).args(arguments.split(' ')).arg(trace);
        let run = middle.current_dir(&outputs).output().unwrap();
        assert!(run.status.success(), "{run:?}");
        let [seconds, peak_bytes] = serde_json::from_slice(&run.stdout).unwrap();
        Cost {
            seconds,
            peak_bytes,
        }
    });
    costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    costs[1]
}

#[allow(unsafe_code)]
fn measure(arguments: &[String]) {
    let mut cali = Command::new(env!("CARGO_BIN_EXE_cali"));
    assert!(
        cali.args(arguments)
            .stdout(Stdio::null())
            .status()
            .unwrap()
            .success()
    );
    // SAFETY: the structure is plain numbers, which the call only writes.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
        usage
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let time = seconds(usage.ru_utime) + seconds(usage.ru_stime);
    println!("[{time}, {}]", usage.ru_maxrss * 1024);
}

fn record(run: impl FnOnce()) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let output = caliper_data::config_syntax::quote(&folder.path().join("t").to_string_lossy());
    let config: Config = format!("event-trace(output={output})").parse().unwrap();
    let session = Session::start(config).unwrap();
    run();
    session.finish().unwrap();
    folder
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

/// Needs Chromium, Node.js and `npm ci`.
fn time_viewer(folder: &Path) {
    let report = folder.join("report.html");
    let mut cali = Command::new(env!("CARGO_BIN_EXE_cali"));
    cali.arg("report").arg(folder).arg("-o").arg(&report);
    assert!(cali.status().unwrap().success());
    println!("the viewer, on 10^6 events");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/bench/viewer.js");
    let mut node = Command::new("node");
    node.arg(script).arg(report).status().expect("node runs");
}

fn events() {
    let folders = SIZES.map(|events| {
        let folder = tempfile::tempdir().unwrap();
        write_trace(folder.path(), events);
        folder
    });
    println!("{RANKS} ranks; half of the events are those of MPI calls");
    for arguments in ["waits", "whatif -s forces=2"] {
        let [small, large] = folders
            .each_ref()
            .map(|folder| cost(arguments, folder.path()).seconds);
        let growth = large / small * SIZES[0] as f64 / SIZES[1] as f64;
        println!(
            "  cali {arguments:<18} 10^6 events {small:.2} s, 10^7 events {large:.2} s (target {TARGET_SECONDS} {}), \
             {growth:.2} x the time per event (target {TARGET_GROWTH} {})",
            verdict(large <= TARGET_SECONDS),
            verdict(growth <= TARGET_GROWTH)
        );
    }
    time_viewer(folders[0].path());
}

/// Threads follow one another, and each runs one task in a region.
fn threads() {
    let job = || {
        caliper::scope!("job");
        Task::new("short").submit([]).run(|| ());
    };
    let folders = THREADS.map(|threads| {
        record(|| (0..threads).for_each(|_| std::thread::spawn(job).join().unwrap()))
    });
    println!(
        "{THREADS:?} short threads; growth is of the cost per thread (target {TARGET_GROWTH})"
    );
    for arguments in [
        "report -o out.html",
        "waits",
        "whatif -s job=2",
        "tasks",
        "export -o out.json",
        "export -o out.paje",
        "export -o out.otf2",
    ] {
        let [few, many] = folders
            .each_ref()
            .map(|it| cost(arguments, &it.path().join("t")));
        let more = THREADS[1] as f64 / THREADS[0] as f64;
        let time = many.seconds / few.seconds / more;
        let memory = many.peak_bytes / few.peak_bytes / more;
        println!(
            "  cali {arguments:<18} {:.2} and {:.2} s, growth {time:.2}; {:.0} and {:.0} MB, growth {memory:.2}: {}",
            few.seconds,
            many.seconds,
            few.peak_bytes / 1e6,
            many.peak_bytes / 1e6,
            verdict(time.max(memory) <= TARGET_GROWTH)
        );
    }
}

fn split(tasks: usize) {
    if let Some(rest) = (tasks / 2).checked_sub(1) {
        caliper::rayon::join(|| split(rest / 2 * 2), || split((rest - rest / 2) * 2));
    }
}

fn independent(tasks: usize) {
    task::scope(|scope| (0..tasks).for_each(|_| scope.spawn(Task::new("empty"), (), |()| ())));
}

fn chain(tasks: usize) {
    let mut value = 0;
    task::scope(|scope| {
        let value = scope.data(&mut value);
        (0..tasks).for_each(|_| scope.spawn(Task::new("empty"), value.inout(), |_| ()));
    });
}

fn tasks() {
    println!(
        "{TASKS} empty tasks; the peak memory is in sizes of the trace (target {TARGET_MEMORY})"
    );
    let shapes = [
        ("independent", independent as fn(usize)),
        ("chain", chain),
        ("join", split),
    ];
    for (shape, run) in shapes {
        let folder = record(|| run(TASKS));
        let trace = folder.path().join("t");
        let size = trace.join("rank-0.trace").metadata().unwrap().len() as f64;
        for format in ["table", "json", "csv"] {
            let Cost {
                seconds,
                peak_bytes,
            } = cost(&format!("tasks --format {format}"), &trace);
            println!(
                "  {shape:<11} {:.0} MB, as {format:<5} {seconds:.2} s, memory {:.1}: {}",
                size / 1e6,
                peak_bytes / size,
                verdict(peak_bytes / size <= TARGET_MEMORY)
            );
        }
    }
}

fn main() {
    let mut words: Vec<String> = std::env::args().skip(1).collect();
    if words.first().is_some_and(|word| word == MEASURE) {
        return measure(&words[1..]);
    }
    words.retain(|word| word != "--bench");
    for (name, part) in [
        ("events", events as fn()),
        ("threads", threads),
        ("tasks", tasks),
    ] {
        if words.is_empty() || words.iter().any(|word| word == name) {
            part();
        }
    }
}
