//! loom tries every interleaving of a thread that records and one that reads its tree or its
//! ring. The source files are compiled here a second time, on loom's atomics.
#![allow(dead_code)]

#[path = "../src/recorder/cell.rs"]
mod cell;
#[path = "../src/recorder/lengths.rs"]
mod lengths;
#[path = "../src/recorder/live.rs"]
mod live;
#[path = "../src/recorder/ring.rs"]
mod ring;

use caliper_data::trace::{Event, Events};
use live::{Identity, Record};
use loom::sync::atomic;

/// loom reports any two uses of a byte that the ring's positions do not order.
#[allow(unsafe_code)]
mod ring_bytes {
    pub const RING_BYTES: usize = 128;

    pub struct RingBytes(pub [loom::cell::UnsafeCell<u8>; RING_BYTES]);

    impl RingBytes {
        pub unsafe fn write<const N: usize>(&self, position: usize, bytes: [u8; N]) {
            for (cell, byte) in self.0[position % RING_BYTES..][..N].iter().zip(bytes) {
                // SAFETY: loom checks it.
                cell.with_mut(|at| unsafe { at.write(byte) });
            }
        }

        pub unsafe fn append_to(&self, out: &mut Vec<u8>, position: usize, length: usize) {
            for cell in &self.0[position % RING_BYTES..][..length] {
                // SAFETY: loom checks it.
                out.push(cell.with(|at| unsafe { at.read() }));
            }
        }
    }
}

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap()
}

fn while_inside<R>(work: impl FnOnce() -> R) -> R {
    work()
}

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
        owner: 0,
    }
}

fn new_record() -> &'static Record {
    Box::leak(Box::new(Record::new(identity(&ROOT), false, EARLIEST_TICK)))
}

#[test]
fn a_reader_gets_each_nodes_true_time_as_of_some_moment_of_its_read() {
    loom::model(|| {
        let record = new_record();
        let (outer, inner) = (record.add(identity(&OUTER)), record.add(identity(&INNER)));
        record.open_timed(record.root, outer, 2, 100);
        let owner = loom::thread::spawn(move || {
            record.open_timed(outer, inner, 1, 110);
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
            node.metric(INNER.name).update(|sum| sum + 7.0);
            record.open_counted(record.root, node, 1);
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
        assert!(std::ptr::eq(position.charged.get(), record.root));
        assert!(
            record
                .nodes
                .iter()
                .all(|node| node.shortest.get() == u64::MAX)
        );
        owner.join().unwrap();
    });
}

/// The writer may use the first record's bytes again only once they are drained.
#[test]
fn a_ring_that_wraps_gives_each_accepted_event_once_and_whole() {
    loom::model(|| {
        let ring = std::sync::Arc::new(ring::Ring {
            written: Default::default(),
            limit: Default::default(),
            last_ticks: Default::default(),
            drained: Default::default(),
            bytes: ring_bytes::RingBytes(std::array::from_fn(|_| Default::default())),
        });
        let reader = ring.clone();
        let reader = loom::thread::spawn(move || {
            [(); 2].map(|()| {
                let mut bytes = Vec::new();
                reader.drain(&mut bytes);
                bytes
            })
        });
        let events = [
            Event::Record(&[1; 100]),
            Event::Enter(7),
            Event::Record(&[2; 30]),
            Event::Leave,
        ];
        let (mut accepted, mut short) = (Vec::new(), 0);
        for event in events {
            let now = accepted.len() as u64 + 1;
            let is_short = (ring.room()).is_some_and(|room| ring.push_short(room, now, event));
            short += u32::from(is_short);
            if is_short || ring.push(now, event) {
                accepted.push((1, event));
            }
        }
        let (drained, mut rest) = (reader.join().unwrap(), Vec::new());
        ring.drain(&mut rest);
        let found = drained.iter().chain([&rest]).flat_map(|part| Events(part));
        assert_eq!(found.collect::<Vec<_>>(), accepted);
        assert!(accepted.len() >= 3 && short > 0);
    });
}
