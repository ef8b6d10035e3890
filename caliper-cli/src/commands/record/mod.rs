mod child;
mod drafts;
mod names;
mod threads;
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
use caliper_data::profile::column;

use crate::output::tell;
use child::Ended;
use drafts::Drafts;
use traces::Traces;

/// Run a program that links caliper-rs, and record it
///
/// The command may be an MPI launcher or a script. Its output and exit code are left alone. The
/// result goes to cali-profile.N.json or cali-trace.N, or with --sample to a file named by program,
/// processes, nodes, threads and date. It never replaces an earlier one. If a script runs several
/// programs, each gets a result of its own.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali record -- ./solver input.dat
  cali record --sample --threads 8 -- mpirun -np 4 ./solver
  cali record --trace -- mpirun -np 25 --hostfile hosts ./ring
  cali record --trace -o run --config 'exclude_regions(tiny),trace.limit=5GB' -- srun ./solver")]
pub struct Args {
    /// Record every region and MPI call with its time, not only their totals
    #[arg(long)]
    trace: bool,
    /// Sample the call stacks of all threads; the program needs the feature `sampling`
    #[arg(long, conflicts_with = "trace")]
    sample: bool,
    /// Samples a second, as the option sample.frequency
    #[arg(long, value_name = "HZ", requires = "sample", conflicts_with = "trace")]
    frequency: Option<u32>,
    /// Threads of each process, as RAYON_NUM_THREADS
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    threads: Option<u32>,
    /// The profile's file, or the trace's folder
    #[arg(long, short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// More recipes and options, in place of those in CALI_CONFIG
    #[arg(long, value_name = "TEXT")]
    config: Option<String>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let (outcome, results);
        if self.trace {
            let traces = Traces::reserve(self.output.as_deref())?;
            outcome = self.run_command(&traces.folder);
            results = traces.settle();
        } else {
            let drafts = Drafts::of(self.reserve_file()?);
            outcome = self.run_command(&drafts.pattern());
            let ended = outcome.as_ref().ok().and_then(|it| it.as_ref().ok());
            if ended.is_some_and(|&(_, is_over)| is_over) {
                drafts.merge_snapshots();
            }
            results = drafts.settle(ended.map(|(ended, _)| ended.process));
        }
        let code = match outcome? {
            Ok((Ended { code, .. }, is_over)) => {
                if !is_over {
                    tell(
                        "a process of the command still runs, and will write its result under a working name",
                    );
                } else if results.is_empty() {
                    tell_failure(code);
                }
                self.tell_results(results, code);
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
        std::process::exit(code)
    }

    /// Also tells whether every process that recorded to `output` has ended.
    fn run_command(&self, output: &Path) -> Result<io::Result<(Ended, bool)>> {
        // Ranks may start in another folder.
        let output = std::path::absolute(output)?;
        let config = self.config(&output)?;
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        command.envs(CONFIG_VARIABLES.map(|variable| (variable, &config)));
        command.env("LD_PRELOAD", crate::library::unpack()?);
        if let Some(count) = self.threads {
            threads::set(&mut command, count);
        }
        let is_recorded = || caliper::__private::is_being_recorded(&output);
        Ok(child::run(&mut command).map(|ended| (ended, child::wait_for_stragglers(is_recorded))))
    }

    /// Makes the file, so that a job that starts meanwhile takes another.
    fn reserve_file(&self) -> Result<PathBuf> {
        let numbered = |number| match self.sample {
            true => PathBuf::from(format!("cali-sample.{number}.json")),
            false => PathBuf::from(format!("cali-profile.{number}.json")),
        };
        let name = self.output.as_deref().and_then(Path::file_name);
        ensure!(
            name.unwrap_or_default()
                .to_string_lossy()
                .matches('%')
                .count()
                < 2,
            "-o takes a plain name; for %KEY% placeholders, set output= in CALI_CONFIG and run the program itself"
        );
        for number in 1_u64.. {
            let mut path = self.output.clone().unwrap_or_else(|| numbered(number));
            if path.extension().is_none() {
                path.set_extension("json");
            }
            let parent = path.parent().map_or(Ok(()), fs::create_dir_all);
            match parent
                .map(|()| File::create_new(&path).map(drop))
                .with_context(|| format!("cannot write {}", path.display()))?
            {
                Ok(()) => return Ok(path),
                Err(cause) if cause.kind() != ErrorKind::AlreadyExists => {
                    bail!(
                        "cannot write {}: {cause}; name another place with -o",
                        path.display()
                    )
                }
                Err(_) if self.output.is_none() => {}
                Err(_) => bail!(
                    "{} exists; remove it, or name another with -o",
                    path.display()
                ),
            }
        }
        bail!("every number is taken; name a place with -o")
    }

    fn config(&self, output: &Path) -> Result<String> {
        let output = quote(
            output
                .to_str()
                .context("the output's path is not UTF-8; name another with -o")?,
        );
        let recipe = if self.trace {
            "event-trace"
        } else if self.sample {
            "hatchet-sample-profile"
        } else {
            "profile.mpi,hatchet-region-profile"
        };
        let users = self
            .config
            .clone()
            .or_else(|| std::env::var(CONFIG_VARIABLES[0]).ok());
        let users = users
            .as_deref()
            .map(str::trim)
            .filter(|text| !["", "off"].contains(text));
        let ours = format!("{recipe}(output={output})");
        // The last trace counts, and snapshots lie beside the first file.
        let mut items = Vec::from_iter(users);
        items.insert(if self.trace { items.len() } else { 0 }, &ours);
        let config = users.map_or(Ok(Config::new()), |text| Config::new().with(text));
        let config = config.and_then(|_| Config::new().with(&items.join(",")));
        let config = config.context("--config or CALI_CONFIG")?;
        let config = match self.frequency {
            Some(hertz) => config.with_option("sample.frequency", hertz),
            None => Ok(config),
        };
        Ok(config.context("--frequency")?.to_string())
    }

    fn tell_results(&self, mut results: Vec<PathBuf>, code: i32) {
        if self.sample && self.output.is_none() {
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
        let next = if self.trace {
            format!("cali report {output}, or for MPI cali waits {output}")
        } else if self.sample {
            format!("cali activity {output}, then cali lines or cali report")
        } else {
            format!("cali summary {output}")
        };
        // After a good run, reading the result would only take time.
        let is_partial = code != 0
            && !self.trace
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
}

fn tell_failure(code: i32) {
    match code {
        0 => tell(
            "the program recorded nothing; it needs #[caliper::main], or a Session from \
             Config::from_env, and a build without the feature `off`",
        ),
        _ => tell(&format!(
            "the program failed with code {code}, and recorded nothing"
        )),
    }
}
