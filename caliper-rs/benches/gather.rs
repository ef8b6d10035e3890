//! The merge of simulated ranks: `cargo bench -p caliper-rs --bench gather`.
//!
//! The ranks of a real job encode their parts at the same time, so a thousand are made beforehand
//! and serve in turn. Copying one stands in for reading its file, whose cost depends on the file
//! system; one case reads real files.

use std::time::Instant;

use caliper::__private::gather::{Job, Merge, encode_part, targets};
use caliper_data::profile::{Data, Header, Lane, Traffic, column};

const PATHS: usize = 100;
const DIFFERENT_PARTS: u32 = 1000;
const NEIGHBOURS: u32 = 26;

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
    println!("{PATHS} paths a rank. Target: a million ranks in 30 s and 1,000 MB.");
    // Peak memory only grows, so the cases go from small to large.
    for (recipe, size, from_files) in [
        ("spot", 100_000, false),
        ("spot", 1_000_000, false),
        ("runtime-profile", 10_000, false),
        ("runtime-profile", 10_000, true),
        ("runtime-profile", 100_000, false),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let config = caliper::Config::new()
            .with(recipe)
            .unwrap()
            .with_option("outdir", folder.path().display())
            .unwrap();
        let (targets, parts) = (targets(&config).unwrap(), tempfile::tempdir().unwrap());
        let ranks: Vec<u32> = (0..size).collect();
        let ready = Vec::from_iter(
            (0..DIFFERENT_PARTS).map(|rank| encode_part(profile_of(rank, size), &targets)),
        );
        let part = |rank| ready[(rank % DIFFERENT_PARTS) as usize].clone();
        let path = |rank: u32| parts.path().join(rank.to_string());
        for &rank in ranks.iter().filter(|_| from_files) {
            std::fs::write(path(rank), part(rank)).unwrap();
        }
        let read = |rank| match from_files {
            true => std::fs::read(path(rank)),
            false => Ok(part(rank)),
        };
        let start = Instant::now();
        let merge = Merge::new(&ranks, &read);
        merge.write(&Job::new(0, size), parts.path()).unwrap();
        let seconds = start.elapsed().as_secs_f64();
        let file = std::fs::read_dir(folder.path())
            .unwrap()
            .next()
            .unwrap()
            .unwrap();
        let written = file.metadata().unwrap().len() as f64 / 1e6;
        println!(
            "  {recipe:<16} {size:>7} ranks {seconds:>6.2} s, peak {:>4.0} MB, file {written:>7.1} MB{}",
            peak_megabytes(),
            if from_files {
                ", parts read from files"
            } else {
                ""
            }
        );
    }
}
