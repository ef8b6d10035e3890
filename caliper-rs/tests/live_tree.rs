//! loom tries every interleaving of a thread that records and one that reads its tree. The two
//! source files are compiled here a second time, on loom's atomics.
#![allow(dead_code)]

#[path = "../src/recorder/cell.rs"]
mod cell;
#[path = "../src/recorder/live.rs"]
mod live;

use live::{Node, Record};
use loom::sync::atomic;

pub struct Name(&'static str);

pub struct Path {
    parent: &'static Path,
    name: &'static Name,
}

static ROOT: Path = Path {
    parent: &ROOT,
    name: &Name(""),
};
static OUTER: Path = Path {
    parent: &ROOT,
    name: &Name("outer"),
};
static INNER: Path = Path {
    parent: &OUTER,
    name: &Name("inner"),
};

fn ticks(record: &Record, now: u64) -> [u64; 2] {
    let nodes: Vec<_> = record.read(|| now).collect();
    ["outer", "inner"].map(|name| {
        nodes
            .iter()
            .find(|(node, _)| node.name.0 == name)
            .map_or(0, |found| found.1)
    })
}

#[test]
fn a_reader_sees_only_states_that_the_owner_was_in() {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.check(|| {
        let record: &'static Record = Box::leak(Box::new(Record::new(&ROOT)));
        record.transition(100, record.nodes.push(Node::new(&OUTER, false)));
        let owner = loom::thread::spawn(move || {
            record.transition(110, record.nodes.push(Node::new(&INNER, false)));
        });
        // At tick 110 either state gives `outer` 10 ticks; a torn one would give 20, or some to
        // `inner`. If the owner is stuck inside the transition, the interval may be missing.
        let during = ticks(record, 110);
        assert!(during == [10, 0] || during == [0, 0], "{during:?}");
        owner.join().unwrap();
        assert_eq!(ticks(record, 115), [10, 5]);
    });
}

#[test]
fn a_new_node_and_its_metric_are_whole_when_seen() {
    loom::model(|| {
        let record: &'static Record = Box::leak(Box::new(Record::new(&ROOT)));
        let owner = loom::thread::spawn(move || {
            let node = record.nodes.push(Node::new(&OUTER, false));
            node.update_metric(INNER.name, |sum| sum + 7.0);
            record.position.set(node);
        });
        let position = record.position.get();
        let metrics: Vec<_> = position.metrics.iter().map(live::Metric::value).collect();
        assert_eq!(metrics, if position.is_idle { vec![] } else { vec![7.0] });
        assert!(
            record
                .nodes
                .iter()
                .all(|node| node.shortest.get() == u64::MAX)
        );
        owner.join().unwrap();
    });
}
