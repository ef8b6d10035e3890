//! What `pj_dump` lists.

use caliper_tests::{Scratch, program};

use crate::{Listing, Message, Slice};

fn nanoseconds(seconds: &str) -> u64 {
    seconds.replace('.', "").parse().unwrap()
}

pub fn read(scratch: &Scratch) -> Listing {
    let run = scratch.run(program("pj_dump").args(["-u", "-l", "9", "out.paje"]));
    assert_eq!(run.stderr, "");
    let mut listing = Listing::default();
    for line in run.stdout.lines() {
        match line.split(", ").collect::<Vec<_>>()[..] {
            ["Container", ..] => {}
            [
                "State",
                thread,
                "Region",
                start,
                end,
                _,
                _,
                name,
                ref ours @ ..,
            ] => {
                listing.collective_parts += usize::from(ours.len() == 6);
                listing.slices.push(Slice {
                    thread: thread.to_owned(),
                    start: nanoseconds(start),
                    end: nanoseconds(end),
                    name: name.to_owned(),
                });
            }
            [
                "Link",
                _,
                "Message",
                left,
                arrived,
                _,
                _,
                from,
                to,
                ..,
                bytes,
                tag,
            ] => {
                listing.messages.push(Message {
                    from: from.to_owned(),
                    to: to.to_owned(),
                    left: nanoseconds(left),
                    arrived: nanoseconds(arrived),
                    tag: tag.parse().unwrap(),
                    bytes: bytes.parse().unwrap(),
                });
            }
            _ => panic!("{line}"),
        }
    }
    listing
}
