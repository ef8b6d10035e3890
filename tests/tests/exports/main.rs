//! `cali export` on real MPI runs, read back by `otf2-print`, `pj_dump` and Perfetto's rules.

mod chrome;
mod otf2;
mod paje;

use std::collections::BTreeMap;

use caliper_tests::{Scratch, binary, cali, cali_json, mpirun, retime_slow_ring};

/// Times are nanoseconds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Slice {
    /// `rank 0 thread 1`.
    thread: String,
    start: u64,
    end: u64,
    name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Message {
    from: String,
    to: String,
    left: u64,
    arrived: u64,
    tag: u64,
    bytes: u64,
}

/// What a reader finds in an export.
#[derive(Default)]
struct Listing {
    slices: Vec<Slice>,
    messages: Vec<Message>,
    /// Calls that take part in a collective.
    collective_parts: usize,
}

impl Listing {
    fn count(&self, name: &str) -> usize {
        let slices = self.slices.iter();
        slices.filter(|slice| slice.name == name).count()
    }

    /// In a fixed order, with names as Paje must spell them.
    fn comparable(mut self) -> Self {
        for slice in &mut self.slices {
            slice.name = slice.name.replace('\n', r"\n").replace('"', r"\u{22}");
        }
        self.slices.sort();
        self.messages.sort();
        self
    }
}

fn record(ranks: usize, program: &str, arguments: &[&str]) -> Scratch {
    let (scratch, mut job) = (Scratch::default(), mpirun(ranks));
    job.env("CALI_CONFIG", "event-trace,output=run");
    scratch.run(job.arg(binary(program)).args(arguments));
    scratch
}

fn slow_ring() -> Scratch {
    let scratch = record(4, "examples/ring", &["--slow"]);
    retime_slow_ring(&scratch, "run", 4);
    scratch
}

#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(format: &str, found: &[T], expected: &[T]) {
    let difference = found.iter().zip(expected).find(|(one, other)| one != other);
    assert_eq!(difference, None, "{format}");
    assert_eq!(found.len(), expected.len(), "{format}");
}

/// Exports in every format, and checks that all readers find the same, to the nanosecond.
fn export(scratch: &Scratch, flags: &str) -> Listing {
    for (format, name) in [
        ("chrome", "out.json"),
        ("otf2", "archive"),
        ("paje", "out.paje"),
    ] {
        scratch.run(&mut cali(&format!(
            "export run --to {format} -o {name} {flags}"
        )));
    }
    let chrome = chrome::read(scratch).comparable();
    for (format, listing) in [("OTF2", otf2::read(scratch)), ("Paje", paje::read(scratch))] {
        let listing = listing.comparable();
        assert_same(format, &listing.slices, &chrome.slices);
        assert_same(format, &listing.messages, &chrome.messages);
        assert_eq!(
            listing.collective_parts, chrome.collective_parts,
            "{format}"
        );
    }
    chrome
}

/// The profile is counted apart from the trace's events. It ends as `MPI_Finalize` begins.
fn assert_visits_as_in_profile(scratch: &Scratch, listing: &Listing, ranks: f64) {
    let mut visits: BTreeMap<String, f64> = BTreeMap::new();
    for row in cali_json(scratch, "tree run").as_array().unwrap() {
        let name = row["name"].as_str().unwrap().to_owned();
        *visits.entry(name).or_default() += row["count"].as_f64().unwrap() * ranks;
    }
    assert!(visits.len() > 3, "{visits:?}");
    for (name, count) in visits {
        assert_eq!(listing.count(&name), count.round() as usize, "{name}");
    }
}

#[test]
fn the_ring_has_its_messages_and_the_slow_one_points_forward() {
    let scratch = slow_ring();
    let listing = export(&scratch, "");
    assert_visits_as_in_profile(&scratch, &listing, 4.0);
    assert_eq!(listing.messages.len(), 44);
    for (rank, messages) in listing.messages.chunks(11).enumerate() {
        for message in messages {
            assert_eq!(message.from, format!("rank {rank} thread 0"));
            assert_eq!(message.to, format!("rank {} thread 0", (rank + 1) % 4));
            assert_eq!((message.tag, message.bytes), (201, 4));
        }
    }
    let dawdle = listing.slices.iter().find(|slice| slice.name == "dawdle");
    let dawdle = dawdle.unwrap();
    assert_eq!(dawdle.thread, "rank 2 thread 0");
    assert!(dawdle.end - dawdle.start >= 199_000_000, "{dawdle:?}");
    // Rank 3 is in its receive long before rank 2 sends: the case that Perfetto would reverse.
    let is_late = |message: &&Message| message.from == dawdle.thread && message.left > dawdle.end;
    let late = listing.messages.iter().find(is_late).unwrap();
    let is_receive = |slice: &&Slice| slice.thread == late.to && slice.end == late.arrived;
    assert!(listing.slices.iter().find(is_receive).unwrap().start < late.left);

    let source = "examples/ring.rs";
    assert!(scratch.read("out.json").contains(source));
    assert!(scratch.read("out.paje").contains(source));
    assert!(otf2::print(&scratch, "-G").contains(source));
}

#[test]
fn every_kind_of_message_and_collective_is_exported() {
    let scratch = record(3, "mpi_calls", &["cases"]);
    let listing = export(&scratch, "");
    let waits = cali_json(&scratch, "waits run");
    assert_eq!(waits["messages"], listing.messages.len());

    let events = otf2::print(&scratch, "-A");
    let count = |words: &[&str]| {
        let has_all = |line: &&str| words.iter().all(|word| line.contains(word));
        events.lines().filter(has_all).count()
    };
    for kind in ["MPI_ISEND ", "MPI_IRECV ", "INTER_COMM"] {
        assert!(count(&[kind]) > 0, "{kind}");
    }
    // Three ranks call each twice in each form. The root is rank 1, and gathers 8 bytes from each.
    let world = "Communicator: \"MPI_COMM_WORLD\"";
    for form in ["MPI_COLLECTIVE_END", "NON_BLOCKING_COLLECTIVE_COMPLETE"] {
        for operation in [
            "GATHERV",
            "SCATTERV",
            "ALLTOALLW",
            "REDUCE_SCATTER_BLOCK",
            "EXSCAN",
        ] {
            let operation = format!("Operation: {operation},");
            assert_eq!(count(&[form, &operation, world]), 6, "{form} {operation}");
        }
        let gather = [form, "Operation: GATHER,", world, "Root: 1 (\"rank 1 "];
        assert_eq!(count(&gather), 6, "{form}");
        assert!(count(&[&gather[..], &["Sent: 8, Received: 24"]].concat()) > 0);
        // Between groups, the root is rank 1, rank 2 is beside it, and rank 0 faces them.
        for root in ["Root: SELF", "Root: THIS_GROUP", "Root: 1 (\"rank 1 "] {
            let bcast = [
                form,
                "Operation: BCAST,",
                "Communicator: \"communicator ",
                root,
            ];
            assert_eq!(count(&bcast), 1, "{form} {root}");
        }
    }
}

#[test]
fn odd_names_stay_text_on_every_thread() {
    let scratch = record(2, "examples/odd_names", &[]);
    let listing = export(&scratch, "");
    for name in [
        r"say \u{22}a/b\u{22}",
        "a,b=c",
        r"back\slash\n",
        r"two\nlines",
        "größe 😀",
        "trailing ",
    ] {
        assert_eq!(listing.count(name), 8, "{name}");
    }
    let jobs = listing.slices.iter().filter(|slice| slice.name == "job");
    let threads: std::collections::BTreeSet<_> = jobs.map(|slice| &slice.thread).collect();
    assert_eq!(threads.len(), 8);
    assert!(scratch.read("out.json").contains(r#""say \"a/b\"""#));
    assert!(scratch.read("out.json").contains("Vec<T>::push"));
    assert!(otf2::print(&scratch, "-G").contains("\"two\nlines\""));
}

#[test]
fn long_names_and_many_events_fill_several_chunks() {
    let scratch = Scratch::default();
    let mut program = caliper_tests::program(binary("examples/many_regions"));
    scratch.run(program.env("CALI_CONFIG", "event-trace,output=run"));
    let listing = export(&scratch, "");
    assert_eq!(listing.count("short"), 15_000);
    assert_eq!(listing.slices.len(), 20_001);
    let size = |name| scratch.path(name).metadata().unwrap().len();
    assert!(size("archive/traces/0.evt") > 256 << 10);
    assert!(size("archive/traces.def") > 4 << 20);
}

#[test]
fn a_part_of_a_trace_is_a_sound_trace() {
    let scratch = slow_ring();
    let whole = export(&scratch, "");
    let dawdle = whole.slices.iter().find(|slice| slice.name == "dawdle");
    let middle = dawdle.unwrap().start + 100_000_000;
    let flags = format!("--ranks 2-3 --until {}s", middle as f64 / 1e9);
    std::fs::remove_dir_all(scratch.path("archive")).unwrap();
    let part = export(&scratch, &flags);
    let is_kept = |message: &Message| message.from == "rank 2 thread 0" && message.arrived < middle;
    let kept: Vec<_> = whole.messages.into_iter().filter(is_kept).collect();
    assert_eq!((part.messages.len(), &part.messages), (5, &kept));
    assert_eq!(
        part.slices.iter().map(|slice| slice.end).max(),
        Some(middle)
    );
}

#[test]
fn the_name_chooses_the_format_and_nothing_is_lost() {
    let scratch = record(2, "examples/ring", &[]);
    scratch.run(&mut cali("export run -o ring.otf2"));
    scratch.run(caliper_tests::program("otf2-print").args(["--silent", "-Werror", "ring.otf2"]));
    let piped = scratch.run(&mut cali("export run --to paje -o -")).stdout;
    scratch.run(&mut cali("export run -o ring.trace"));
    assert_eq!(scratch.read("ring.trace"), piped);

    let files = scratch.files();
    let rank_file = std::fs::read_dir(scratch.path("run")).unwrap().next();
    let rank_file = rank_file.unwrap().unwrap().file_name();
    for (arguments, complaint) in [
        ("run -o ring.otf2", "ring.otf2 is in the way"),
        ("run -o run.otf2", "run is in the way"),
        ("run --to otf2 -o -", "several files"),
        ("run -o ring.txt", "use --to"),
        ("run -o part.json --ranks 7", "names no rank"),
        ("ring -o ring.json", "is not a trace"),
        (
            &format!("run --to paje -o run/{}", rank_file.display()),
            "is part of a trace",
        ),
    ] {
        let run = scratch.fail(&mut cali(&format!("export {arguments}")));
        assert!(run.stderr.contains(complaint), "{run:?}");
    }
    assert_eq!(scratch.files(), files);
}
