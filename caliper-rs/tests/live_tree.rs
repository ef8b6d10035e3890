//! loom tries every interleaving of a thread that records and one that reads its tree. The two
//! source files are compiled here a second time, on loom's atomics.
#![allow(dead_code)]

#[path = "../src/recorder/cell.rs"]
mod cell;
#[path = "../src/recorder/live.rs"]
mod live;

use live::{Identity, Record};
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

const EARLIEST_TICK: u64 = 100;

fn identity(path: &'static Path) -> Identity {
    Identity {
        path,
        key: 0,
        child_key: 0,
        is_idle: false,
        owner: 0,
    }
}

fn new_record() -> &'static Record {
    Box::leak(Box::new(Record::new(identity(&ROOT), EARLIEST_TICK)))
}

#[test]
fn a_reader_gets_each_nodes_true_time_as_of_some_moment_of_its_read() {
    loom::model(|| {
        let record = new_record();
        let (outer, inner) = (record.add(identity(&OUTER)), record.add(identity(&INNER)));
        record.open_timed(record.root, outer, 100);
        let owner = loom::thread::spawn(move || {
            record.open_timed(outer, inner, 110);
            record.close_timed(inner, 110, 114);
        });
        // With its clock at 114 the reader may see `outer` before it was stopped at 110, but no
        // state loses an interval or counts one twice.
        let seen = [outer, inner].map(|node| node.time.read(|| 114));
        assert!(
            [10, 14].contains(&seen[0]) && [0, 4].contains(&seen[1]),
            "{seen:?}"
        );
        owner.join().unwrap();
        assert_eq!([outer, inner].map(|node| node.time.read(|| 120)), [16, 4]);
    });
}

#[test]
fn a_new_node_and_its_metric_are_whole_when_seen() {
    loom::model(|| {
        let record = new_record();
        let owner = loom::thread::spawn(move || {
            let node = record.add(identity(&OUTER));
            node.update_metric(INNER.name, |sum| sum + 7.0);
            record.open_counted(record.root, node);
        });
        let position = record.position.get();
        let metrics: Vec<_> = position.metrics.iter().map(live::Metric::value).collect();
        assert_eq!(
            metrics,
            if std::ptr::eq(position, record.root) {
                vec![]
            } else {
                vec![7.0]
            }
        );
        assert!(std::ptr::eq(position.payer.get(), record.root));
        assert!(
            record
                .nodes
                .iter()
                .all(|node| node.shortest.get() == u64::MAX)
        );
        owner.join().unwrap();
    });
}
