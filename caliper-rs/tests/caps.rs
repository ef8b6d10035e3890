//! Full tables of names and paths take much memory for good, so they get a process of their own.

use caliper::{Config, Session, enter, scope};

#[test]
fn the_caps_hold_for_each_session() {
    let nodes = overflow();
    for round in 0..120 {
        let session = Session::start(Config::new()).unwrap();
        for number in 0..100 {
            let _fresh = enter(&format!("fresh {round} {number}"));
            caliper::count(&format!("metric of {round}"), 1);
        }
        let profile = session.finish().unwrap();
        assert_eq!((profile.nodes().count(), profile.notes().count()), (100, 0));
    }
    assert_eq!(overflow(), nodes);
}

/// Unbounded names, paths and metrics keep the totals and are noted once. Returns the nodes.
fn overflow() -> usize {
    let session = Session::start(Config::new()).unwrap();
    {
        scope!("main");
        for number in 0..30_000 {
            let _item = enter(&format!("item {number}"));
            caliper::count("items", 1);
        }
        for (outer, inner) in (0..350).flat_map(|outer| (0..350).map(move |inner| (outer, inner))) {
            let _outer = enter(&format!("item {outer}"));
            let _inner = enter(&format!("item {inner}"));
        }
        (0..200).for_each(|number| caliper::count(&format!("metric {number}"), 1));
    }
    let profile = session.finish().unwrap();
    assert!(profile.nodes().count() < 101_000);
    assert_eq!(
        profile.nodes().map(|node| node.count()).sum::<u64>(),
        1 + 30_000 + 2 * 350 * 350
    );
    assert_eq!(
        profile
            .nodes()
            .map(|node| node.metric("items").unwrap())
            .sum::<f64>(),
        30_000.0
    );
    assert!(profile.find(&["main", "<other regions>"]).unwrap().count() >= 20_000);
    let notes: Vec<_> = profile.notes().collect();
    let [names, paths, metrics] = notes[..] else {
        panic!("{notes:?}")
    };
    assert!(
        names.contains("region names")
            && paths.contains("call paths")
            && metrics.contains("metric names")
    );
    profile.nodes().count()
}
