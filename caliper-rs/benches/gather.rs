//! The merge of simulated ranks: `cargo bench -p caliper-rs --bench gather`.
//!
//! This process also makes each rank's part, whenever the root asks for it. In a real job the ranks do
//! that all at once, so its time is told apart. One case reads real files. With `-- all`, it also
//! writes the rows of a million ranks, which take 18 GB in the folder for temporary files.

use std::cell::Cell;
use std::time::{Duration, Instant};

use caliper::__private::gather::{Job, Merge, encode_part, targets};
use caliper_data::profile::{Data, Header, Lane, Traffic, column};

const PATHS: usize = 100;
const NEIGHBOURS: u32 = 26;

/// One path in ten differs between odd and even ranks.
fn header_of(rank: u32) -> Header {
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
    header
}

fn profile_of(rank: u32, size: u32, header: Header) -> Data {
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
    let (headers, wants_all) = (
        [0, 1].map(header_of),
        std::env::args().any(|it| it == "all"),
    );
    // Peak memory only grows, so the cases go from small to large.
    for (recipe, size, from_files) in [
        ("spot", 100_000, false),
        ("spot", 1_000_000, false),
        ("runtime-profile", 10_000, false),
        ("runtime-profile", 10_000, true),
        ("runtime-profile", 100_000, false),
        ("runtime-profile", 1_000_000, false),
    ]
    .into_iter()
    .take(if wants_all { 6 } else { 5 })
    {
        let folder = tempfile::tempdir().unwrap();
        let config = caliper::Config::new()
            .with(recipe)
            .unwrap()
            .with_option("outdir", folder.path().display())
            .unwrap();
        let (targets, parts) = (targets(&config).unwrap(), tempfile::tempdir().unwrap());
        let ranks: Vec<u32> = (0..size).collect();
        let simulating = Cell::new(Duration::ZERO);
        let part = |rank: u32| {
            let (began, header) = (Instant::now(), headers[rank as usize % 2].clone());
            let part = encode_part(profile_of(rank, size, header), &targets);
            simulating.update(|sum| sum + began.elapsed());
            part
        };
        let path = |rank: u32| parts.path().join(rank.to_string());
        for &rank in ranks.iter().filter(|_| from_files) {
            std::fs::write(path(rank), part(rank)).unwrap();
        }
        let read = |rank| match from_files {
            true => std::fs::read(path(rank)),
            false => Ok(part(rank)),
        };
        simulating.take();
        let start = Instant::now();
        let merge = Merge::new(&ranks, &read);
        merge.write(&Job::new(0, size), parts.path()).unwrap();
        let others = simulating.get().as_secs_f64();
        let seconds = start.elapsed().as_secs_f64() - others;
        let file = std::fs::read_dir(folder.path())
            .unwrap()
            .next()
            .unwrap()
            .unwrap();
        let written = file.metadata().unwrap().len() as f64 / 1e6;
        println!(
            "  {recipe:<16} {size:>7} ranks {seconds:>6.2} s on the root and {others:>6.2} s for the others, peak {:>4.0} MB, file {written:>7.1} MB{}",
            peak_megabytes(),
            if from_files {
                ", parts read from files"
            } else {
                ""
            }
        );
    }
}
