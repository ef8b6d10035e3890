//! `cali record --repeat`, and `cali diff` of several runs and as Markdown.

use caliper_tests::{ODD_NAMES, Planted, Scratch, binary, cali, cali_json, repository};
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

/// `noisy` varies by a fifth, and `steady` by a hundredth.
fn plant(scratch: &Scratch, folder: &str, noisy: f64, steady: f64) {
    for (run, step) in [-2.0, 1.0, 0.0, 2.0, -1.0].into_iter().enumerate() {
        Planted::times(&[
            ("main/noisy", &[noisy + step / 10.0]),
            ("main/steady", &[steady + step / 200.0]),
        ])
        .save(scratch, &format!("{folder}/repeat-{}.json", run + 1));
    }
}

#[test]
fn a_change_counts_only_beyond_the_noise_of_the_runs() {
    let scratch = Scratch::default();
    plant(&scratch, "a", 1.0, 1.0);
    plant(&scratch, "lucky", 1.25, 1.0);
    plant(&scratch, "slower", 1.25, 1.2);
    let rows = cali_json(&scratch, "diff a slower");
    assert_eq!(
        (&rows[0]["name"], &rows[0]["change"]),
        (&json!("noisy"), &Value::Null)
    );
    // t is 3.016 at 8 degrees of freedom, for two regions and the total.
    assert!(
        (rows[0]["margin"].as_f64().unwrap() - 0.3016).abs() < 1e-3,
        "{rows}"
    );
    assert!(
        (rows[1]["change"].as_f64().unwrap() - 0.2).abs() < 1e-9,
        "{rows}"
    );
    let files = String::from_iter((1..=5).map(|run| format!(" a/repeat-{run}.json")));
    assert_eq!(
        cali_json(&scratch, &format!("diff {files} --vs slower")),
        rows
    );

    let gate = |sides| scratch.attempt(&mut cali(&format!("diff {sides} --fail-above 5%")));
    for (sides, code, message) in [
        ("a lucky", 0, "could explain 2 rises"),
        ("a slower", 1, "main/steady grew from 1.00 s to 1.20 s"),
        ("a slower/repeat-3.json", 1, "failed: 1 regression"),
        ("a/repeat-3.json lucky/repeat-3.json", 1, "--repeat"),
        ("a lucky slower", 2, "put --vs between"),
        ("a a/repeat-1.json --vs lucky", 2, "named twice"),
    ] {
        let run = gate(sides);
        assert!(
            run.code == Some(code) && run.stderr.contains(message),
            "{sides}: {run:?}"
        );
    }
    let run = scratch.fail(&mut cali("top a"));
    assert!(run.stderr.contains("such as a/repeat-1.json"), "{run:?}");
}

#[test]
fn equal_sampled_runs_keep_the_margin_of_sampling() {
    let scratch = Scratch::default();
    for name in ["1", "2", "3", "4"] {
        let from = repository("tests/data/format-1/sampled.json");
        std::fs::copy(from, scratch.path(name)).unwrap();
    }
    for by in ["activity", "function", "region"] {
        let first = |sides| cali_json(&scratch, &format!("diff {sides} --by {by}"))[0].clone();
        let (one, four) = (first("1 2"), first("1 2 3 4 --vs 1 2 3 4"));
        let margins = [&one, &four].map(|row| row["margin"].as_f64().unwrap());
        assert_eq!(one["a"], four["a"]);
        assert!(
            (margins[0] / margins[1] - 2.0).abs() < 1e-9,
            "{by}: {margins:?}"
        );
    }
}

#[test]
fn repeat_fills_a_new_folder_and_stops_at_a_failure() {
    let scratch = Scratch::default();
    let program = binary("examples/odd_names");
    scratch.run(cali("record --repeat 3 --").arg(&program));
    let table = scratch
        .run(&mut cali("diff cali-runs.1 cali-runs.1"))
        .stdout;
    assert!(table.contains("B = 3 runs in cali-runs.1"), "{table}");
    let again = scratch.fail(cali("record --repeat 3 -o cali-runs.1 --").arg(&program));
    assert!(again.stderr.contains("exists"), "{again:?}");

    let second_fails = [
        "\"$0\" && mkdir once 2>/dev/null || exit 7".as_ref(),
        program.as_os_str(),
    ];
    let run = scratch.fail(cali("record --repeat 3 -o b -- sh -c").args(second_fails));
    assert!(
        run.code == Some(7) && run.stderr.contains("run 2 of 3"),
        "{run:?}"
    );
    let exist =
        ["repeat-1", "repeat-2", "failed"].map(|it| scratch.path(&format!("b/{it}.json")).exists());
    assert_eq!(exist, [true, false, true]);
    let missing = scratch.fail(&mut cali("record --repeat 2 -o c -- ./missing"));
    assert!(
        missing.code == Some(127) && !scratch.path("c").exists(),
        "{missing:?}"
    );
}

#[test]
fn markdown_has_the_verdict_and_keeps_names_in_code_spans() {
    let scratch = Scratch::default();
    let marked = [
        "a|b",
        r"a\|b",
        "`x``",
        " *y* ",
        "@someone #1 :tada: $z$ www.example.org",
    ];
    let names = Vec::from_iter(marked.into_iter().chain(ODD_NAMES));
    for (file, seconds) in [("@a.json", 1.0), ("*b*.json", 2.0)] {
        let mut planted = Planted::new(&["time"]).with_details(json!({"notes": [ODD_NAMES[0]]}));
        for name in &names {
            planted = planted.row(0, &["<b>|", name], &[seconds]);
        }
        planted.save(&scratch, file);
    }
    let run = scratch.fail(&mut cali(
        "diff @a.json *b*.json --format markdown --fail-above 5%",
    ));
    assert!(
        run.code == Some(1) && run.stdout.starts_with("**Failed:** 15 regressions"),
        "{run:?}"
    );
    let (mut spans, mut rows) = (Vec::new(), 0);
    for event in Parser::new_ext(&run.stdout, Options::all()) {
        match event {
            Event::Code(text) => spans.push(text.to_string()),
            Event::Text(text) => assert!(!text.contains(['@', '#', '<', '|', '*', '`']), "{text}"),
            Event::Start(Tag::TableRow) => rows += 1,
            Event::Start(Tag::Emphasis | Tag::Link { .. })
            | Event::Html(_)
            | Event::InlineHtml(_) => {
                panic!("{event:?} in {}", run.stdout)
            }
            _ => {}
        }
    }
    assert_eq!(rows, names.len() + 1);
    for name in names {
        let shown = caliper_data::text::printable(name);
        assert!(
            spans.windows(2).any(|it| it == [&shown, "<b>|"]),
            "{name}: {spans:?}"
        );
    }
}
