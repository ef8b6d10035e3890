mod job;
mod screen;

use std::collections::VecDeque;
use std::ffi::c_int;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use caliper_analysis::input;
use caliper_analysis::profile::Profile;
use caliper_analysis::range::Amount;
use caliper_data::profile::column;

use crate::formats::FileFormat;
use crate::options::amount;
use crate::output::tell;
use job::Job;

const INTERVAL: Duration = Duration::from_secs(1);
/// The last seconds are the time between the first and the last of so many.
const RECENT_READINGS: usize = 6;
const CLEAR_SCREEN: &str = "\x1b[H\x1b[J";

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Show what a running job is doing
///
/// Shows the largest regions of the last seconds and of the whole run, where each rank stands, and
/// the progress of a marked loop. It asks the job through the folder of its outputs, so it works
/// from any host that shares that folder. Ctrl-C ends it, and leaves the job alone. Outside a
/// terminal it prints one screen.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali watch
  cali watch /scratch/run7
  cali watch --for 30s -o window.json")]
pub struct Args {
    /// The folder into which the job writes its profile, or its NAME.snapshots or NAME.samples
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Stop after this time, such as 30s
    #[arg(long = "for", value_name = "TIME", value_parser = length)]
    length: Option<Duration>,
    /// Save a profile of the time that was watched
    #[arg(long, short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// How many regions to show
    #[arg(short = 'n', long = "limit", value_name = "N", default_value_t = 10)]
    rows: usize,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let place = self.folder.display();
        ensure!(
            self.folder.is_dir(),
            "{place} is not a folder; name the one into which the job writes its profile"
        );
        if let Some(file) = self.output.as_ref().filter(|it| it.exists()) {
            bail!(
                "{} exists; remove it, or name another with -o",
                file.display()
            );
        }
        stop_on_interrupt();
        let mut job = Job::at(&self.folder);
        let Some(first) = read_all_ranks(&mut job)? else {
            bail!(
                "no job in {place} answers. Name the folder of its profile, and check that it runs \
                 without snapshot_interval=0. cali summary reads what a killed job has left"
            );
        };
        let is_terminal = std::io::stdout().is_terminal();
        let length = self.length.or((!is_terminal).then_some(INTERVAL));
        let (start, beginning) = (Instant::now(), first.data.clone());
        let (mut readings, mut asked) = (VecDeque::from([first]), start);
        let has_ended = loop {
            if is_terminal {
                write!(std::io::stdout(), "{CLEAR_SCREEN}")?;
                screen::of(&job, &readings, self.rows)?.print()?;
            }
            if IS_INTERRUPTED.load(Relaxed) || length.is_some_and(|it| asked - start >= it) {
                break false;
            }
            std::thread::sleep(INTERVAL.saturating_sub(asked.elapsed()));
            asked = Instant::now();
            match read(&mut job)? {
                Some(reading) => readings.push_back(reading),
                None => break !IS_INTERRUPTED.load(Relaxed),
            }
            readings.drain(..readings.len().saturating_sub(RECENT_READINGS));
        };
        if !is_terminal {
            screen::of(&job, &readings, self.rows)?.print()?;
        }
        if has_ended {
            tell("the job has ended, or no longer answers");
        }
        if let Some((file, last)) = self.output.zip(readings.pop_back()) {
            let window = Profile::new(file.display().to_string(), last.data.since(&beginning));
            FileFormat::choose(None, &file)
                .unwrap_or(FileFormat::JsonSplit)
                .save(&window, column::TIME, &file)?;
            tell(&format!("saved {0}; next: cali summary {0}", window.label));
        }
        Ok(())
    }
}

/// Ranks answer the first request at different times, and later ones at nearly the same. The time of
/// one that joined the readings later would all count as recent.
fn read_all_ranks(job: &mut Job) -> Result<Option<Profile>> {
    const TRIES: usize = 5;
    let mut reading = job
        .ask(|| IS_INTERRUPTED.load(Relaxed))?
        .then(|| read(job))
        .transpose()?
        .flatten();
    for _ in 1..TRIES {
        if reading
            .as_ref()
            .is_some_and(|it| it.ranks() < it.world_size())
        {
            std::thread::sleep(INTERVAL);
            reading = read(job)?;
        }
    }
    Ok(reading)
}

/// `None` if the job does not answer.
fn read(job: &mut Job) -> Result<Option<Profile>> {
    let has_answered = job.ask(|| IS_INTERRUPTED.load(Relaxed))?;
    let Some(folder) = job.folder.as_ref().filter(|_| has_answered) else {
        return Ok(None);
    };
    input::open(folder, None).map(Some).or_else(|cause| {
        // A job that ends takes its files away, one after the other.
        std::thread::sleep(INTERVAL);
        if folder.exists() {
            input::open(folder, None).map(Some).or(Err(cause))
        } else {
            Ok(None)
        }
    })
}

fn length(text: &str) -> Result<Duration, &'static str> {
    match amount(text) {
        Ok(Amount::Absolute(seconds)) => Duration::try_from_secs_f64(seconds).ok(),
        _ => None,
    }
    .ok_or("expected a time, such as 30s")
}

/// So that the profile is saved, and the request taken back.
#[allow(unsafe_code)]
fn stop_on_interrupt() {
    extern "C" fn note(_: c_int) {
        IS_INTERRUPTED.store(true, Relaxed);
    }
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: the handler only sets a flag.
        unsafe { libc::signal(signal, note as *const () as libc::sighandler_t) };
    }
}
