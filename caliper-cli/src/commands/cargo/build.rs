//! Builds what is to be recorded, so that no compiler, build script or compiler cache is.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use caliper_data::launch::Program;
use serde_json::Value;

use super::words::Invocation;
use crate::output::tell;

pub enum Outcome {
    Built {
        /// The folder that holds that of our profile.
        target: PathBuf,
    },
    /// Cargo has said why.
    Failed { code: i32 },
}

pub fn build(invocation: &Invocation) -> Result<Outcome> {
    let words = invocation.building();
    let mut cargo = Command::new(&words[0]);
    let built = cargo.args(&words[1..]).stderr(Stdio::inherit()).output();
    let built = built.context(
        "cannot run cargo; for a program that is already built, use cali record -- PROGRAM",
    )?;
    let lines = built.stdout.split(|&byte| byte == b'\n');
    let messages: Vec<Value> = lines.flat_map(serde_json::from_slice).collect();
    // After a good build, the second call of Cargo repeats the warnings.
    if !built.status.success() {
        print_diagnostics(&messages)?;
        let code = built.status.code().unwrap_or(1);
        return Ok(Outcome::Failed { code });
    }

    let programs = messages.iter().filter_map(|message| {
        let file = Path::new(message["executable"].as_str()?);
        Some((file, message["profile"]["opt_level"] == "0"))
    });
    let (files, are_unoptimised): (Vec<_>, Vec<_>) = programs.unzip();
    let Some(first) = files.first() else {
        bail!(
            "Cargo built no program; in a library, choose one with --example, or use cargo cali test"
        );
    };
    let is_closed = |file: &&Path| matches!(Program::at(file), Program::Closed(_));
    if files.iter().all(is_closed) {
        bail!(
            "{} cannot be sampled, since it does not load the GNU C library; build it for a \
             linux-gnu target, without crt-static",
            first.display()
        );
    }
    if are_unoptimised.contains(&true) {
        tell("this build is not optimised, so its times may mislead; add --release");
    }
    let profile = invocation.profile();
    let folder = first.ancestors().find(|it| it.ends_with(&profile));
    let target = folder.unwrap_or(first).with_file_name("");
    Ok(Outcome::Built { target })
}

fn print_diagnostics(messages: &[Value]) -> io::Result<()> {
    let texts = messages.iter().map(|it| &it["message"]["rendered"]);
    let mut out = anstream::stderr().lock();
    (texts.filter_map(Value::as_str)).try_for_each(|text| out.write_all(text.as_bytes()))
}
