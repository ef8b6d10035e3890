//! Rank 0's gather of simulated ranks: `cargo bench -p caliper-rs --bench gather`.
//!
//! This one process also does every other rank's part, with the same code, when rank 0 asks for
//! a message. The times therefore overstate a real job's.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Instant;

use caliper::__private::gather::{Network, Outline, children, decode, encode, gather, targets};
use caliper_data::profile::{Data, Header, Lane, Traffic, column};

const PATHS: usize = 100;
const NEIGHBOURS: u32 = 26;

struct Simulated {
    size: u32,
    /// What rank 0 sent down the tree.
    merged: RefCell<Option<Header>>,
    asked: RefCell<BTreeSet<u32>>,
}

/// One path in ten differs between odd and even ranks.
fn profile_of(rank: u32, size: u32) -> Data {
    let mut header = Header {
        columns: column::ALWAYS.map(String::from).into(),
        ..Header::default()
    };
    for path in 0..PATHS {
        let variant = if path >= PATHS - 10 { rank % 2 } else { 0 };
        header.tree.insert(
            path.checked_sub(1).map(|above| above / 4),
            &format!("region {path} of kind {variant}"),
        );
    }
    let mut lane = Lane::zeroed(rank, &header);
    for path in 0..PATHS {
        for (column, value) in lane.row_mut(path).iter_mut().enumerate() {
            *value =
                ((rank as usize + 1) * (path + 3) * (column + 7) % 99_991) as f64 * 1.234_567e-4;
        }
    }
    lane.sent = (1..=NEIGHBOURS)
        .map(|step| Traffic {
            to: (rank + step) % size,
            messages: 1_000,
            bytes: 1 << 24,
        })
        .collect();
    Data {
        header,
        lanes: vec![lane],
    }
}

impl Simulated {
    fn outline_of_subtree(&self, rank: u32) -> Vec<u8> {
        let mut outline = Outline {
            header: profile_of(rank, self.size).header,
            ..Outline::default()
        };
        children(rank, self.size)
            .for_each(|child| outline.merge(decode(&self.outline_of_subtree(child))));
        encode(&outline)
    }
}

impl Network for Simulated {
    fn rank(&self) -> u32 {
        0
    }

    fn size(&self) -> u32 {
        self.size
    }

    fn send(&self, to: u32, bytes: &[u8]) {
        if bytes.is_empty() {
            self.asked.borrow_mut().insert(to);
        } else {
            self.merged
                .borrow_mut()
                .get_or_insert_with(|| decode::<Outline>(bytes).header);
        }
    }

    fn receive(&self, from: u32) -> Vec<u8> {
        match &*self.merged.borrow() {
            Some(merged) if self.asked.borrow_mut().remove(&from) => {
                encode(&profile_of(from, self.size).lanes_for(merged))
            }
            _ => self.outline_of_subtree(from),
        }
    }
}

fn peak_megabytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status
        .lines()
        .find(|line| line.starts_with("VmHWM"))
        .unwrap();
    line.split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<f64>()
        .unwrap()
        / 1024.0
}

fn main() {
    println!("{PATHS} paths a rank. Target: 100,000 ranks in 30 s and 1,000 MB, growing linearly.");
    // Peak memory only grows, so the cases go from small to large.
    for (recipe, size) in [
        ("spot", 10_000),
        ("spot", 100_000),
        ("runtime-profile", 10_000),
        ("runtime-profile", 100_000),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let config = caliper::Config::new()
            .with(recipe)
            .unwrap()
            .with_option("outdir", folder.path().display())
            .unwrap();
        let network = Simulated {
            size,
            merged: RefCell::default(),
            asked: RefCell::default(),
        };
        let start = Instant::now();
        gather(
            &network,
            Some((profile_of(0, size), targets(&config).unwrap())),
        )
        .unwrap();
        let seconds = start.elapsed().as_secs_f64();
        let file = std::fs::read_dir(folder.path())
            .unwrap()
            .next()
            .unwrap()
            .unwrap();
        let written = file.metadata().unwrap().len() as f64 / 1e6;
        println!(
            "  {recipe:<16} {size:>7} ranks {seconds:>6.2} s, peak {:>4.0} MB, file {written:>7.1} MB",
            peak_megabytes()
        );
    }
}
