//! Reads Chrome JSON by Perfetto's rules, and fails on what Perfetto would drop or reverse.

use std::collections::BTreeMap;

use caliper_tests::Scratch;
use serde_json::Value;

use crate::{Listing, Message, Slice};

fn nanoseconds(microseconds: &Value) -> u64 {
    (microseconds.as_f64().unwrap() * 1000.0).round() as u64
}

pub fn read(scratch: &Scratch) -> Listing {
    let file: Value = serde_json::from_str(&scratch.read("out.json")).unwrap();
    let mut listing = Listing::default();
    let (mut processes, mut threads) = (BTreeMap::new(), BTreeMap::new());
    let mut open: BTreeMap<u64, Vec<Slice>> = BTreeMap::new();
    let mut arrows = [BTreeMap::new(), BTreeMap::new()];
    let mut details = BTreeMap::new();
    let mut events: Vec<&Value> = file["traceEvents"].as_array().unwrap().iter().collect();
    events.sort_by_key(|event| event.get("ts").map(nanoseconds));
    for event in events {
        let [pid, tid] = ["pid", "tid"].map(|key| event[key].as_u64().unwrap());
        let [phase, name] = ["ph", "name"].map(|key| event[key].as_str().unwrap());
        assert!(pid > 0 && tid > 0, "0 is the kernel's idle task");
        if phase == "M" {
            let title = event["args"]["name"].as_str().unwrap_or_default();
            if name == "process_name" {
                processes.insert(pid, title.split(" on ").next().unwrap());
            } else if name == "thread_name" {
                let thread = format!("{} {title}", processes[&pid]);
                assert_eq!(threads.insert(tid, thread), None);
            }
            continue;
        }
        let (start, stack) = (nanoseconds(&event["ts"]), open.entry(tid).or_default());
        while stack.pop_if(|slice| slice.end <= start).is_some() {}
        if phase != "X" {
            assert!(phase == "s" || event["bp"] == "e", "{event}");
            let slice = stack.last().expect("an arrow needs a slice").clone();
            let ends = &mut arrows[usize::from(phase == "f")];
            assert!(ends.insert(event["id"].as_u64(), slice).is_none());
            continue;
        }
        let (thread, name) = (threads[&tid].clone(), name.to_owned());
        let end = start + nanoseconds(&event["dur"]);
        let slice = Slice {
            thread,
            start,
            end,
            name,
        };
        assert!(
            stack.last().is_none_or(|outer| end <= outer.end),
            "{slice:?} overlaps {stack:?}"
        );
        stack.push(slice.clone());
        listing.collective_parts += usize::from(event["args"].get("collective").is_some());
        if let Some(messages) = event["args"]["messages"].as_array() {
            details.extend(messages.iter().map(|it| (it["id"].as_u64(), it)));
        } else {
            listing.slices.push(slice);
        }
    }
    let [starts, mut ends] = arrows;
    for (id, send) in starts {
        let arrival = ends.remove(&id).unwrap();
        assert!(
            send.start <= arrival.start,
            "the arrow from {send:?} to {arrival:?} is reversed"
        );
        listing.messages.push(Message {
            from: send.thread,
            to: arrival.thread,
            left: send.start,
            arrived: arrival.end,
            tag: details[&id]["tag"].as_u64().unwrap(),
            bytes: details[&id]["bytes"].as_u64().unwrap(),
        });
    }
    assert!(ends.is_empty());
    listing
}
