//! What `otf2-print` lists. It accepts open regions and unmatched messages, so this pairs them, by
//! MPI's rules of order as other readers do.

use std::collections::BTreeMap;

use caliper_tests::{Scratch, program};

use crate::{Listing, Message, Slice};

pub fn print(scratch: &Scratch, flag: &str) -> String {
    let run = scratch.run(program("otf2-print").args(["-Werror", flag, "archive/traces.otf2"]));
    assert_eq!(run.stderr, "");
    run.stdout
}

/// The first quoted text after `key`.
fn name<'a>(line: &'a str, key: &str) -> &'a str {
    let (_, quoted) = line.split_once(key).unwrap().1.split_once('"').unwrap();
    quoted.split_once("\" <").unwrap().0
}

fn number(line: &str, key: &str) -> u64 {
    let (_, rest) = line.split_once(key).unwrap();
    rest.split(',').next().unwrap().trim().parse().unwrap()
}

pub fn read(scratch: &Scratch) -> Listing {
    let text = print(scratch, "-A").replace("two\nlines", r"two\nlines");
    let (definitions, events) = text.split_once("=== Events").unwrap();
    let locations = definitions
        .lines()
        .filter(|line| line.starts_with("LOCATION "));
    let mut threads: Vec<_> = locations
        .map(|line| (name(line, "Name: "), number(line, "# Events: "), Vec::new()))
        .collect();
    let mut listing = Listing::default();
    let mut requests = BTreeMap::new();
    let (mut sends, mut receives) = (Vec::new(), Vec::new());
    for (order, line) in events.lines().skip(3).enumerate() {
        let words: Vec<&str> = line.split_whitespace().take(3).collect();
        let (thread, unseen, open) = &mut threads[words[1].parse::<usize>().unwrap()];
        let (thread, time): (&str, u64) = (thread, words[2].parse().unwrap());
        *unseen -= 1;
        let request = || (thread, number(line, "Request: "));
        let channel = |from, to| {
            (
                from,
                to,
                name(line, "Communicator: "),
                number(line, "Tag: "),
            )
        };
        let posted = match words[0] {
            "MPI_ISEND" | "MPI_IRECV_REQUEST" | "NON_BLOCKING_COLLECTIVE_REQUEST" => {
                assert_eq!(requests.insert(request(), order), None);
                order
            }
            "MPI_ISEND_COMPLETE" | "MPI_IRECV" | "NON_BLOCKING_COLLECTIVE_COMPLETE" => {
                requests.remove(&request()).unwrap()
            }
            _ => order,
        };
        match words[0] {
            "ENTER" => open.push((name(line, "Region: "), time)),
            "LEAVE" => {
                let (entered, start) = open.pop().unwrap();
                assert_eq!(entered, name(line, "Region: "));
                let (thread, name) = (thread.to_owned(), entered.to_owned());
                listing.slices.push(Slice {
                    thread,
                    start,
                    end: time,
                    name,
                });
            }
            "MPI_SEND" | "MPI_ISEND" => {
                let channel = channel(thread, name(line, "Receiver: "));
                sends.push((channel, posted, time, number(line, "Length: ")));
            }
            "MPI_RECV" | "MPI_IRECV" => {
                let channel = channel(name(line, "Sender: "), thread);
                receives.push((channel, posted, time, number(line, "Length: ")));
            }
            "MPI_COLLECTIVE_BEGIN" => open.push(("", time)),
            "MPI_COLLECTIVE_END" => {
                assert_eq!(open.pop().unwrap().0, "");
                listing.collective_parts += 1;
            }
            "NON_BLOCKING_COLLECTIVE_COMPLETE" => listing.collective_parts += 1,
            _ => {}
        }
    }
    assert!(requests.is_empty(), "{requests:?}");
    for (thread, unseen, open) in threads {
        assert_eq!((unseen, open), (0, Vec::new()), "{thread}");
    }
    sends.sort();
    receives.sort();
    assert_eq!(sends.len(), receives.len());
    for ((channel, _, left, bytes), (other, _, arrived, received)) in
        sends.into_iter().zip(receives)
    {
        assert_eq!((channel, bytes), (other, received));
        let (from, to, tag) = (channel.0.to_owned(), channel.1.to_owned(), channel.3);
        listing.messages.push(Message {
            from,
            to,
            left,
            arrived,
            tag,
            bytes,
        });
    }
    listing
}
