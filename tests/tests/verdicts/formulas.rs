//! What `cali scaling --fit` and `--predict` say.

use caliper_tests::{ODD_NAMES, Planted, Scratch, cali, cali_json};

use crate::{assert_near, assert_says, assert_silent_on, screen};

const RUNS: &str = "1.json 2.json 4.json 8.json 16.json";

/// The solver's work is shared out, and the exchange grows with the ranks.
fn run(ranks: usize) -> Planted {
    let each = |time: f64| vec![time; ranks];
    Planted::times(&[
        ("main", &each(0.5)),
        ("main/solve", &each(64.0 / ranks as f64)),
        ("main/solve/exchange", &each(ranks as f64 / 32.0)),
    ])
}

fn study() -> Scratch {
    let scratch = Scratch::default();
    for ranks in [1, 2, 4, 8, 16] {
        run(ranks)
            .with("steps", 10)
            .save(&scratch, &format!("{ranks}.json"));
    }
    scratch
}

#[test]
fn the_region_that_will_be_largest_is_named_and_not_its_caller() {
    let scratch = study();
    let command = format!("scaling {RUNS} --predict ranks=256");
    let text = screen(&scratch, &command);
    assert_says(
        &text,
        &[
            "At ranks=256, it comes to 8.75 s",
            "exchange (in solve) will have 91.4% of it",
            "At ranks=16, it has only 10.0%, and solve (in main) has 80.0%",
            "64 / ranks",
        ],
    );
    assert_silent_on(&text, &["Note", "To narrow"]);
    let rows = cali_json(&scratch, &command);
    assert_eq!(rows[1]["path"], "main/solve/exchange");
    assert_eq!(rows[1]["leading_term"], "ranks");
    assert_near(&rows[1]["value"], 8.0);
    assert_near(&rows[1]["chance_largest"], 1.0);
    let rows = cali_json(&scratch, &format!("scaling {RUNS} --fit ranks"));
    assert_eq!(rows[0]["at"], "ranks=32");
}

#[test]
fn runs_that_are_no_repeats_are_refused_or_noted() {
    let scratch = study();
    run(4).with("steps", 20).save(&scratch, "longer.json");
    assert_says(
        &screen(&scratch, &format!("scaling {RUNS} longer.json --fit ranks")),
        &["also differ in steps"],
    );
    run(4).with("threads", 2).save(&scratch, "threaded.json");
    for (arguments, expected) in [
        (
            "threaded.json --fit ranks",
            "both have ranks=4, but differ in threads",
        ),
        ("--fit ranks,steps,threads", "one or two parameters"),
        (
            "--fit steps",
            "every run has steps=10; the runs differ in ranks",
        ),
        ("--predict ranks=0", "a number above 0"),
        ("--predict ranks=1e308", "too far"),
    ] {
        let refusal = scratch.fail(&mut cali(&format!("scaling {RUNS} {arguments}")));
        assert_says(&refusal.stderr, &[expected]);
    }
    for command in ["scaling", "report"] {
        let refusal = scratch.fail(&mut cali(&format!(
            "{command} 1.json 2.json 4.json --fit ranks"
        )));
        assert_says(&refusal.stderr, &["record 2 more, such as ranks=8, 16"]);
    }
}

#[test]
fn odd_names_of_regions_and_keys_stay_text() {
    let (scratch, key) = (Scratch::default(), ODD_NAMES[6]);
    for size in [1, 2, 4, 8, 16] {
        // Caliper writes numbers as text.
        let run = Planted::odd_names().with(key, size.to_string());
        run.save(&scratch, &format!("{size}.json"));
    }
    let text = scratch
        .run(cali(&format!("scaling {RUNS} --fit")).arg(key))
        .stdout;
    assert_says(&text, &["[31mred", "from 1 to 16", "two\\nlines"]);
    assert_silent_on(&text, &["\u{1b}", "\u{9b}"]);
}
