//! Names and paths are process-wide, so filling their tables needs a process of its own.

use caliper::{Config, Session, enter, scope};

#[test]
fn unbounded_names_paths_and_metrics_keep_the_totals_and_are_noted_once() {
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
}
