mod child;
mod drafts;
mod environment;
mod names;
mod ranks;
mod repeat;
mod traces;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use caliper::Config;
use caliper_analysis::input;
use caliper_data::config_syntax::{CONFIG_VARIABLES, quote};
use caliper_data::launch::Topic;
use caliper_data::profile::column;

use crate::output::tell;
use child::Ended;
use drafts::Drafts;
use ranks::Rank;
use traces::Traces;

/// Run a program and record it
///
/// A program with annotations gives a profile of its regions. Any other, in any language, gives
/// sampled call paths and its MPI calls, with no rebuild.
///
/// The command may be an MPI launcher or a script. Its output and exit code are left alone. The
/// result goes to cali-profile.N.json or cali-trace.N, or with --sample to a file named by program,
/// processes, nodes, threads and date. It never replaces an earlier one. If a script runs several
/// programs, each gets a result of its own.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali record -- ./solver input.dat
  cali record -o run.json -- python simulate.py
  mpirun -np 8 cali record -o run.json -- ./solver
  cali record --heap --io --locks -- ./solver
  cali record --sample --threads 8 -- mpirun -np 4 ./solver
  cali record --trace -- mpirun -np 25 --hostfile hosts ./ring
  cali record --trace -o run --config 'exclude_regions(tiny),trace.limit=5GB' -- srun ./solver")]
pub struct Args {
    #[command(flatten)]
    pub manner: Manner,
    /// Record who allocates memory, and who holds it at the peak and at the end
    #[arg(long, conflicts_with = "trace")]
    heap: bool,
    /// Record the bytes, calls and time of reading and writing, by region and by file
    #[arg(long, conflicts_with = "trace")]
    io: bool,
    /// Record the time that threads sleep, and the locks that they wait for
    #[arg(long, conflicts_with = "trace")]
    locks: bool,
    /// Run the command N times, into a folder that cali diff takes as one side
    #[arg(long, value_name = "N", conflicts_with = "trace", value_parser = clap::value_parser!(u32).range(1..))]
    repeat: Option<u32>,
    /// The profile's file, or the folder of a trace or of repeated runs
    #[arg(long, short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// More recipes and options, in place of those in CALI_CONFIG
    #[arg(long, value_name = "TEXT")]
    config: Option<String>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

// `cargo cali` has these flags too.
#[derive(Clone, Copy, clap::Args)]
pub struct Manner {
    /// Record every region and MPI call with its time, not only their totals
    #[arg(long)]
    pub trace: bool,
    /// Sample a program with annotations too; in Rust it needs the feature `sampling`
    #[arg(long, conflicts_with = "trace")]
    sample: bool,
    /// Samples a second, as the option sample.frequency
    #[arg(long, value_name = "HZ", conflicts_with = "trace")]
    frequency: Option<u32>,
    /// Threads of each process, as RAYON_NUM_THREADS and OMP_NUM_THREADS
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    threads: Option<u32>,
}

/// How the command ended, and whether every process that recorded has.
type Outcome = io::Result<(Ended, bool)>;
/// `None` on a rank that leaves them to another.
type Results = Option<Vec<PathBuf>>;

impl Args {
    pub fn run(self) -> Result<()> {
        if let Some(count) = self.repeat {
            return repeat::record(self, count);
        }
        let (code, results) = self.record()?;
        self.exit_with(code, results)
    }

    fn exit_with(&self, code: i32, results: Vec<PathBuf>) -> ! {
        self.tell_results(results, code);
        std::process::exit(code)
    }

    /// The command's exit code, and its profiles or traces.
    pub fn record(&self) -> Result<(i32, Vec<PathBuf>)> {
        let rank = Rank::current();
        let (outcome, results) = match self.manner.trace {
            true => self.record_trace(rank.as_ref())?,
            false => self.record_profile(rank.as_ref())?,
        };
        Ok(self.conclude(outcome, results))
    }

    fn conclude(&self, outcome: Outcome, results: Results) -> (i32, Vec<PathBuf>) {
        let code = match outcome {
            Ok((Ended { code, .. }, is_over)) => {
                if !is_over {
                    tell(
                        "a process of the command still runs, and will write its result under a working name",
                    );
                } else if results.as_ref().is_some_and(Vec::is_empty) {
                    self.tell_failure(code);
                }
                code
            }
            Err(cause) => {
                tell(&format!(
                    "cannot run {}: {cause}",
                    self.command[0].display()
                ));
                // As a shell does.
                if cause.kind() == ErrorKind::NotFound {
                    127
                } else {
                    126
                }
            }
        };
        (code, results.unwrap_or_default())
    }

    fn record_trace(&self, rank: Option<&Rank>) -> Result<(Outcome, Results)> {
        if let Some(rank) = rank {
            // The ranks agree on a folder by themselves, and name any but the chosen one.
            let folder = self.output.as_deref();
            let recipe = recipe("event-trace", folder)?;
            let outcome = self.run_command([&recipe; 2], &Vec::from_iter(folder))?;
            let chosen = folder.filter(|it| rank.number == 0 && it.exists());
            return Ok((outcome, chosen.map(|it| vec![it.to_owned()])));
        }
        let traces = Traces::reserve(self.output.as_deref())?;
        let recipe = recipe("event-trace", Some(&traces.folder));
        let outcome = recipe.and_then(|it| self.run_command([&it; 2], &[&traces.folder]));
        let results = traces.settle();
        Ok((outcome?, Some(results)))
    }

    fn record_profile(&self, rank: Option<&Rank>) -> Result<(Outcome, Results)> {
        let mut drafts = match rank {
            Some(rank) => Drafts::of(self.file_of_ranks(rank)?, &rank.job),
            None => Drafts::of(self.reserve_file()?, &std::process::id().to_string()),
        };
        let roll = rank
            .map(|rank| rank.sign_beside(&drafts.output))
            .transpose();
        let roll = roll.with_context(|| cannot_write(&drafts.output))?;
        let run = || {
            let annotated = match self.manner.sample {
                true => "hatchet-sample-profile",
                false => "profile.mpi,hatchet-region-profile",
            };
            let annotated = recipe(annotated, Some(&drafts.pattern()))?;
            let unchanged = recipe("raw-samples", Some(&drafts.samples))?;
            self.run_command(
                [&annotated, &unchanged],
                &[&drafts.pattern(), &drafts.samples],
            )
        };
        let outcome = run();
        let ended = outcome.as_ref().ok().and_then(|it| it.as_ref().ok());
        let has_failed = ended.is_none_or(|(ended, _)| ended.code != 0);
        let _turn = match roll.map(|roll| roll.leave(has_failed)) {
            Some(None) => {
                if has_failed && drafts.samples.exists() {
                    tell(&format!(
                        "if the job is killed before it has a profile, {}",
                        drafts.advice()
                    ));
                }
                return Ok((outcome?, None));
            }
            turn => turn,
        };
        if ended.is_some_and(|&(_, is_over)| is_over) {
            drafts.merge_snapshots();
        }
        if let Err(cause) = drafts.name_samples() {
            tell(&format!(
                "{cause:#}. The samples are kept; {}",
                drafts.advice()
            ));
        }
        if rank.is_some() && self.output.is_none() {
            drafts.output = self.reserve_file()?;
        }
        let results = drafts.settle(ended.map(|(ended, _)| ended.process));
        Ok((outcome?, Some(results)))
    }

    /// The recipes are for programs with annotations and without. They write to `outputs`.
    fn run_command(&self, recipes: [&str; 2], outputs: &[&Path]) -> Result<Outcome> {
        let [annotated, unchanged] = recipes.map(|recipe| self.config(recipe));
        let (annotated, words) = (annotated?, &self.command);
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        command.envs(CONFIG_VARIABLES.map(|variable| (variable, &annotated)));
        environment::preload(&mut command, words, &unchanged?)?;
        if let Some(count) = self.manner.threads {
            environment::set_threads(&mut command, words, count);
        }
        let outputs = outputs.iter().map(std::path::absolute);
        let outputs = outputs.collect::<io::Result<Vec<_>>>()?;
        // Under a launcher, the other ranks' programs write there too, and may take hours more.
        let is_alone = Rank::current().is_none();
        let is_recorded = || is_alone && outputs.iter().any(|it| Topic::of(it).is_marked());
        Ok(child::run(&mut command).map(|ended| (ended, child::wait_for_stragglers(is_recorded))))
    }

    /// The same on every rank. Without `-o` it gets its number when the job has ended.
    fn file_of_ranks(&self, rank: &Rank) -> Result<PathBuf> {
        let file = self.file(1)?;
        // Another rank may be so late that the file is this job's.
        if self.output.is_some() && rank.number == 0 && file.exists() {
            bail!(exists(&file));
        }
        Ok(file)
    }

    /// Makes the file, so that a job that starts meanwhile takes another.
    fn reserve_file(&self) -> Result<PathBuf> {
        for number in 1_u64.. {
            let path = self.file(number)?;
            let parent = path.parent().map_or(Ok(()), fs::create_dir_all);
            parent.with_context(|| cannot_write(&path))?;
            match File::create_new(&path) {
                Ok(_) => return Ok(path),
                Err(cause) if cause.kind() != ErrorKind::AlreadyExists => {
                    bail!(
                        "cannot write {}: {cause}; name another place with -o",
                        path.display()
                    )
                }
                Err(_) if self.output.is_none() => {}
                Err(_) => bail!(exists(&path)),
            }
        }
        bail!("every number is taken; name a place with -o")
    }

    /// The chosen one, or else that with this number.
    fn file(&self, number: u64) -> Result<PathBuf> {
        let kind = if self.manner.sample {
            "sample"
        } else {
            "profile"
        };
        let numbered = || format!("cali-{kind}.{number}.json").into();
        let mut path = self.output.clone().unwrap_or_else(numbered);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        ensure!(
            name.matches('%').count() < 2,
            "-o takes a plain name; for %KEY% placeholders, set output= in CALI_CONFIG and run the program itself"
        );
        if path.extension().is_none() {
            path.set_extension("json");
        }
        Ok(path)
    }

    /// `ours` with the user's recipes and options.
    fn config(&self, ours: &str) -> Result<String> {
        let users = self
            .config
            .clone()
            .or_else(|| std::env::var(CONFIG_VARIABLES[0]).ok());
        let users = users
            .as_deref()
            .map(str::trim)
            .filter(|text| !["", "off"].contains(text));
        // The last trace counts, and snapshots lie beside the first file.
        let mut items = Vec::from_iter(users);
        items.insert(if self.manner.trace { items.len() } else { 0 }, ours);
        let flags = [("heap", self.heap), ("io", self.io), ("locks", self.locks)];
        items.extend(
            flags
                .iter()
                .filter(|(_, is_on)| *is_on)
                .map(|(option, _)| option),
        );
        let config = users.map_or(Ok(Config::new()), |text| Config::new().with(text));
        let config = config.and_then(|_| Config::new().with(&items.join(",")));
        let config = config.context("--config or CALI_CONFIG")?;
        let config = match self.manner.frequency {
            Some(hertz) => config.with_option("sample.frequency", hertz),
            None => Ok(config),
        };
        Ok(config.context("--frequency")?.to_string())
    }

    fn tell_results(&self, mut results: Vec<PathBuf>, code: i32) {
        if self.manner.sample && self.output.is_none() {
            for result in &mut results {
                match names::name_by_run(result) {
                    Ok(named) => *result = named,
                    Err(cause) => tell(&format!("the result keeps its working name: {cause:#}")),
                }
            }
        }
        let names: Vec<_> = (results.iter())
            .map(|path| path.display().to_string())
            .collect();
        let Some(output) = names.first() else { return };
        let next = if self.manner.trace {
            format!("cali report {output}, or for MPI cali waits {output}")
        } else if self.manner.sample {
            format!("cali activity {output}, then cali lines or cali report")
        } else {
            format!("cali summary {output}")
        };
        // After a good run, reading the result would only take time.
        let is_partial = code != 0
            && !self.manner.trace
            && input::open(&results[0], Some(column::TIME))
                .is_ok_and(|it| it.header().is_partial());
        let ending = match (code, is_partial) {
            (0, _) => String::new(),
            (_, false) => format!("the command ended with code {code}; "),
            (_, true) => format!("the command ended with code {code}, so its profile is partial; "),
        };
        tell(&format!(
            "{ending}recorded {}; next: {next}",
            names.join(", ")
        ));
    }

    fn tell_failure(&self, code: i32) {
        tell(&match code {
            0 if self.manner.trace => {
                "nothing was recorded. A trace holds regions, MPI calls and OpenMP, and the \
                 program had none; leave out --trace to sample it"
                    .to_owned()
            }
            0 => {
                "nothing was recorded. Shells, launchers and statically linked programs never are, \
                 and a Rust program that has a Session must start it from Config::from_env"
                    .to_owned()
            }
            _ => format!("the program failed with code {code}, and recorded nothing"),
        });
    }
}

fn recipe(name: &str, output: Option<&Path>) -> Result<String> {
    let Some(output) = output else {
        return Ok(name.to_owned());
    };
    // Ranks may start in another folder.
    let output = std::path::absolute(output)?;
    let output = output
        .to_str()
        .context("the output's path is not UTF-8; name another with -o")?;
    Ok(format!("{name}(output={})", quote(output)))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn exists(path: &Path) -> String {
    format!(
        "{} exists; remove it, or name another with -o",
        path.display()
    )
}
