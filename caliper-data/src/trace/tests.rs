use super::{Block, Blocks, Event, Events, Record, signature};

#[test]
fn kinds_from_a_later_version_are_skipped() {
    let mut events = Vec::new();
    Event::Record(&[99, 1, 2, 3]).write(5, |byte| events.push(byte));
    Event::Leave.write(u64::MAX >> 2, |byte| events.push(byte));
    let mut file = signature();
    file.extend([1, 0, 0, 0]);
    file.extend(crc32fast::hash(&[99]).to_le_bytes());
    file.push(99);
    Block::Events { thread: 7 }.write(&events, &mut file);

    let mut blocks = Blocks::of(&file).unwrap();
    let (block, tail) = blocks.next().unwrap();
    assert_eq!((block, blocks.skipped), (Block::Events { thread: 7 }, 1));
    let [(5, Event::Record(unknown)), last] = Events(tail).collect::<Vec<_>>()[..] else {
        panic!("expected a record and one more event");
    };
    assert_eq!(Record::decode(unknown), None);
    assert_eq!(last, (u64::MAX >> 2, Event::Leave));
}

#[test]
fn a_cut_or_changed_file_yields_only_its_whole_blocks() {
    let (mut file, mut ends) = (signature(), Vec::new());
    for ticks in 0..4 {
        Block::End { ticks }.write(b"tail", &mut file);
        ends.push(file.len());
    }
    for position in 0..file.len() {
        let whole = ends.iter().filter(|&&end| end <= position).count();
        assert_eq!(Blocks::of(&file[..position]).unwrap().count(), whole);
        let mut changed = file.clone();
        changed[position] ^= 0x10;
        match Blocks::of(&changed) {
            Ok(blocks) => assert_eq!(blocks.count(), whole),
            Err(_) => assert!(position < signature().len()),
        }
    }
}
