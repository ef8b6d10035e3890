//! Outputs that a program starts, stops and flushes by itself, as with Caliper's `ConfigManager`.
//!
//! A process has one recorder, which `CALI_CONFIG` or the first channel starts, and which runs until
//! the process ends. A channel is a run that only reads it, through a [`Window`].

use std::sync::{Arc, Mutex};

use caliper_data::error::Error;

use super::collect::Window;
use super::ending::Ending;
use super::run::{Role, Run};
use super::{exits, fork};
use crate::config::table::Recipe;
use crate::config::{Config, Plan};
use crate::os::reentry::lock;
use crate::os::{fork_gate, stderr};
use crate::recorder::marks::Marks;
use crate::recorder::{is_recording, registry};

/// Dropping it writes what has not been flushed.
pub struct Channel {
    plan: Plan,
    config: String,
    window: Arc<Window>,
    /// `None` after a flush.
    unwritten: Option<Arc<Run>>,
    /// A forked child leaves the channel to its parent.
    generation: u32,
}

impl Channel {
    /// `None` if the configuration has no output.
    pub fn start(config: Config) -> Result<Option<Self>, Error> {
        static STARTING: Mutex<()> = Mutex::new(());
        let text = config.to_string();
        let Some(plan) = config.plan.filter(|_| !registry::is_abandoned()) else {
            return Ok(None);
        };
        if plan.outputs.is_empty() {
            plan.warnings.iter().for_each(stderr::tell);
            return Ok(None);
        }
        Marks::of_this_thread().catch_up();
        let window = {
            let _turn = lock(&STARTING);
            if is_recording() {
                tell_what_is_left_out(&plan);
                Window::from_now()
            } else {
                let recorder = Run::start_as(Role::Recorder, plan.clone(), text.clone())?;
                exits::watch(&recorder);
                fork::watch();
                Window::from_start()
            }
        };
        let mut channel = Self {
            plan,
            config: text,
            window: Arc::new(window),
            unwritten: None,
            generation: fork_gate::generation(),
        };
        channel.prepare_outputs()?;
        Marks::of_this_thread().catch_up();
        Ok(Some(channel))
    }

    pub fn resume(&mut self) -> Result<(), Error> {
        if self.is_inherited() {
            return Ok(());
        }
        self.prepare_outputs()?;
        self.window.open();
        Ok(())
    }

    pub fn stop(&mut self) {
        if !self.is_inherited() {
            self.window.close();
        }
    }

    /// Writes the figures so far; in an MPI job, that happens when MPI is finalized.
    pub fn flush(&mut self) -> Result<(), Error> {
        if !self.is_inherited() {
            self.prepare_outputs()?;
            self.write();
        }
        Ok(())
    }

    fn prepare_outputs(&mut self) -> Result<(), Error> {
        if self.unwritten.is_none() {
            let role = Role::Reader(self.window.clone());
            let run = Run::start_as(role, self.plan.clone(), self.config.clone())?;
            exits::watch(&run);
            self.unwritten = Some(run);
        }
        Ok(())
    }

    fn write(&mut self) {
        if let Some(run) = self.unwritten.take() {
            run.finish_and_tell(Ending::Normal);
        }
    }

    fn is_inherited(&self) -> bool {
        self.generation != fork_gate::generation()
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        match self.is_inherited() {
            // Dropping it would wait for threads that the child does not have.
            true => std::mem::forget(self.unwritten.take()),
            false => self.write(),
        }
    }
}

/// The recorder has been set up for another configuration.
fn tell_what_is_left_out(plan: &Plan) {
    let runs = Run::unwritten();
    let running = runs.iter().rfind(|run| run.owns_recorder());
    let Some(running) = running.map(|run| &run.plan) else {
        return;
    };
    let recipes = plan.outputs.iter().map(|output| output.recipe);
    let recipes = recipes.filter(|&recipe| recipe == Recipe::Trace || recipe.is_sampled());
    let recipes = recipes.map(Recipe::name);
    let lacks_mpi = plan.records_mpi() && !running.records_mpi();
    let mut left_out: Vec<_> = recipes.chain(lacks_mpi.then_some("profile.mpi")).collect();
    let options = plan.options.keys_not_in(&running.options);
    left_out.extend(options.filter(|&key| key != "profile.mpi"));
    if crate::os::job::Job::current().rank == 0 {
        plan.warnings.iter().for_each(stderr::tell);
        if !left_out.is_empty() {
            stderr::tell(format!(
                "recording was on before the program's ConfigManager started, so it goes without {}; \
                 put that into CALI_CONFIG, or into --config of cali record",
                left_out.join(", ")
            ));
        }
    }
}
