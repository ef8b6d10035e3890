//! Writes reports of traces, and has the tests in `tests/browser` drive them.

#[allow(dead_code, reason = "the unit tests of cali use the rest")]
#[path = "../../caliper-analysis/src/trace/fixture.rs"]
mod fixture;

use std::fs;

use caliper_data::trace::{Envelope, Operation};
use caliper_tests::{ODD_NAMES, Planted, Scratch, binary, browse, cali, mpirun, retime_slow_ring};

use fixture::{Script, WORLD, complete, envelope, post, receive, send};

fn save(scratch: &Scratch, name: &str, mut scripts: Vec<Script>) {
    Planted::times(&[("main", &vec![1.0; scripts.len()])]).save(scratch, "profile.json");
    scripts[0].profile = scratch.read("profile.json").into();
    fs::create_dir(scratch.path(name)).unwrap();
    for (rank, script) in scripts.iter().enumerate() {
        let file = scratch.path(&format!("{name}/rank-{rank}.trace"));
        fs::write(file, script.file()).unwrap();
    }
}

/// Each even rank sends to the next once a millisecond. Every tenth message is late, large and
/// has tag 1.
fn pairs() -> Vec<Script> {
    let mut scripts = Script::job(4);
    for (rank, script) in (0..).zip(&mut scripts) {
        for step in 0..1000 {
            let start = step * 1000;
            let (tag, bytes, sent, arrived) = match step % 10 {
                9 => (1, 4096, start + 800, start + 1000),
                _ => (0, 8, start + 500, start + 600),
            };
            let (communicator, peer, request) = (WORLD, rank ^ 1, None);
            let envelope = Envelope { peer, tag, bytes };
            if rank % 2 == 0 {
                let to = envelope;
                let send = Operation::Send {
                    communicator,
                    to,
                    request,
                };
                script
                    .work("produce", sent)
                    .call("MPI_Send", arrived, &[send]);
            } else {
                let from = envelope;
                let receive = Operation::Receive { communicator, from };
                script
                    .work("consume", start + 100)
                    .call("MPI_Recv", arrived, &[receive]);
            }
        }
        script.leave();
    }
    scripts
}

/// The second thread works for the first half of the run.
fn threads() -> Vec<Script> {
    let mut scripts = Script::job(1);
    scripts[0].work(ODD_NAMES[0], 1000).leave().thread = 1;
    scripts[0].work(ODD_NAMES[1], 500);
    scripts
}

/// For 10 ms of each round, rank 0 reads and then packs, while the others wait for it. They all
/// answer, and it completes the three answers with one call.
fn fan() -> Vec<Script> {
    let mut scripts = Script::job(4);
    for round in 0..5 {
        let at = |time| round * 20_000 + time;
        scripts[0].work("read", at(2_000)).work("pack", at(10_000));
        for rank in 1..4 {
            let sent = at(10_000 + 100 * u64::from(rank));
            scripts[0].call("MPI_Send", sent, &[send(rank, 8, None)]);
            scripts[rank as usize]
                .call("MPI_Recv", sent, &[receive(0, 8)])
                .work("answer", at(15_000))
                .call("MPI_Send", at(15_100), &[send(0, 100, None)])
                .until(at(20_000));
        }
        for request in 1..4 {
            scripts[0].call("MPI_Irecv", at(11_000 + request), &[post(request)]);
        }
        let answers = [1, 2, 3].map(|rank| complete(rank.into(), Some(envelope(rank, 100))));
        scripts[0]
            .work("rest", at(19_000))
            .call("MPI_Waitall", at(20_000), &answers);
    }
    for script in &mut scripts {
        script.leave();
    }
    scripts
}

/// The main threads only ask for the time, more often than the second ones send and receive.
fn helpers() -> Vec<Script> {
    let mut scripts = Script::job(2);
    for (rank, script) in scripts.iter_mut().enumerate() {
        for time in 1..=10 {
            script.call("MPI_Wtime", time, &[]);
        }
        script.until(1000).leave().thread = 1;
        for start in [100, 400, 700] {
            match rank {
                0 => script
                    .until(start)
                    .call("MPI_Send", start + 50, &[send(1, 8, None)]),
                _ => script
                    .until(start)
                    .call("MPI_Recv", start + 200, &[receive(0, 8)]),
            };
        }
    }
    scripts
}

fn too_large() -> Vec<Script> {
    let mut scripts = Script::job(1);
    for time in 1..=1_000_000 {
        scripts[0].work("tiny", time);
    }
    scripts[0].leave();
    scripts
}

#[test]
fn planted_traces_show_their_figures() {
    let scratch = Scratch::default();
    save(&scratch, "pairs", pairs());
    save(&scratch, "threads", threads());
    save(&scratch, "fan", fan());
    save(&scratch, "helpers", helpers());
    save(&scratch, "large", too_large());
    scratch.run(&mut cali("report pairs -o pairs.html"));
    scratch.run(&mut cali("report pairs --to 10ms --ranks 0-1 -o part.html"));
    scratch.run(&mut cali("report pairs threads -o two.html"));
    scratch.run(&mut cali("report fan -o fan.html"));
    scratch.run(&mut cali("report fan --from 22ms --to 28ms -o window.html"));
    scratch.run(&mut cali("report helpers -o helpers.html"));
    let told = scratch.run(&mut cali("report large -o large.html")).stderr;
    assert!(
        told.contains("--from, --to and --ranks, such as --from 50% --to 99%"),
        "{told}"
    );
    browse(&scratch, "timeline.test.js");
}

#[test]
fn a_part_of_a_profile_is_refused() {
    let scratch = Scratch::default();
    Planted::times(&[("main", &[1.0])]).save(&scratch, "run.json");
    let told = scratch.fail(&mut cali("report run.json --from 1s")).stderr;
    assert!(told.contains("cali record --trace"), "{told}");
}

#[test]
fn the_walk_through_works_on_the_ring() {
    let scratch = Scratch::default();
    let mut ring = mpirun(25);
    ring.arg(binary("examples/ring")).arg("--slow");
    let mut record = cali("record --trace -o ring --");
    scratch.run(record.arg(ring.get_program()).args(ring.get_args()));
    // A busy machine has slow messages of its own. The manual's pictures show the true times.
    if std::env::var_os("PICTURES").is_none() {
        retime_slow_ring(&scratch, "ring", 25);
    }
    let source = format!("\u{feff}{}", format!("{}\r\n", ODD_NAMES[0]).repeat(100));
    fs::create_dir_all(scratch.path("moved/examples")).unwrap();
    fs::write(scratch.path("moved/examples/ring.rs"), source).unwrap();
    scratch.run(&mut cali("report ring -o ring.html"));
    scratch.run(&mut cali(
        "report ring --whole-source --source-dir moved -o moved.html",
    ));
    scratch.run(&mut cali("report ring --no-source -o bare.html"));
    assert!(!scratch.read("bare.html").contains("FIRST_TOKEN"));
    assert!(!scratch.read("ring.html").contains("const FIRST_TOKEN"));
    browse(&scratch, "ring.test.js");
}
