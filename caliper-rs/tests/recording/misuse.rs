use caliper::{enter, region, scope};

use crate::{node, record, visits};

#[test]
fn recording_goes_on_after_guards_drop_out_of_order() {
    let profile = record(|| {
        scope!("main");
        for _ in 0..3 {
            let (outer, inner) = (enter("outer"), enter("inner"));
            drop(outer);
            scope!("between");
            drop(inner);
            scope!("still inside");
        }
        (0..100).for_each(|_| drop(enter("good")));
    });
    let expected = [
        "main 1",
        "main/between 3",
        "main/between/still inside 3",
        "main/good 100",
        "main/outer 3",
        "main/outer/inner 3",
    ];
    assert_eq!(visits(&profile), expected);
    let notes: Vec<_> = profile.notes().collect();
    assert!(
        matches!(notes[..], [note] if note.contains("\"outer\"") && note.contains("\"inner\"")),
        "{notes:?}"
    );
}

#[test]
fn leaked_guards_end_with_their_parent() {
    let profile = record(|| {
        {
            scope!("leaky");
            (0..100_000).for_each(|_| std::mem::forget(enter("leaked")));
        }
        scope!("after");
    });
    assert_eq!(node(&profile, "after").count(), 1);
    assert_eq!(
        profile.nodes().map(|node| node.count()).sum::<u64>(),
        100_002
    );
    assert!(profile.nodes().count() < 500 && profile.notes().any(|note| note.contains("deeper")));
}

#[region]
fn fails() {
    scope!("deep");
    std::panic::resume_unwind(Box::new(()));
}

#[test]
fn a_caught_panic_closes_its_regions_in_order() {
    let profile = record(|| {
        assert!(std::panic::catch_unwind(fails).is_err());
        scope!("after");
    });
    assert_eq!(visits(&profile), ["after 1", "fails 1", "fails/deep 1"]);
    assert_eq!(profile.notes().count(), 0);
}

#[test]
fn a_guard_from_an_earlier_session_closes_nothing() {
    let mut old = None;
    record(|| old = Some(enter("old")));
    let profile = record(|| {
        scope!("new");
        drop(old);
        scope!("inside");
    });
    assert_eq!(visits(&profile), ["new 1", "new/inside 1"]);
}

#[test]
fn empty_and_huge_names_are_kept_in_a_usable_form() {
    let profile = record(|| {
        ["".to_owned(), "é".repeat(100_000)]
            .iter()
            .for_each(|name| drop(enter(name)))
    });
    assert_eq!(
        visits(&profile),
        ["<unnamed> 1".to_owned(), "é".repeat(500) + " 1"]
    );
    assert_eq!(profile.notes().count(), 1);
}
