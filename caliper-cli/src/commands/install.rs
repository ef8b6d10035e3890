use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use caliper_data::format::WholeFile;

use crate::{library, output};

/// The headers and bindings of caliper-c, by their paths in a prefix.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
const HEADER: &str = "include/caliper/cali.h";
const FORTRAN: &str = "include/caliper/fortran";
const FORTRAN_UNITS: [&str; 2] = ["caliper_rs_c", "caliper_mod"];
const FORTRAN_ARCHIVE: &str = "lib/libcaliper_mod.a";
const EMPTY_ARCHIVE: &[u8] = b"!<arch>\n";

/// Install the library and headers for annotated C, C++, Fortran and Python
///
/// A program that is annotated for LLNL's Caliper builds against them with no change to its source.
/// The command prints the variables that tell CMake, pkg-config and Python where to look. The
/// Fortran module is compiled with $FC, or else with gfortran if there is one.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali install ~/caliper-rs
  eval \"$(cali install ~/caliper-rs)\" && cmake -B build
  FC=ifx cali install ~/caliper-rs-intel")]
pub struct Args {
    /// The folder for include, lib, python and share; an earlier installation there is updated
    prefix: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<()> {
        ensure!(
            !library::RECORDER.bytes().is_empty(),
            "the library for other languages needs Linux with glibc"
        );
        let prefix = std::path::absolute(&self.prefix)?;
        let name = prefix
            .to_str()
            .filter(|it| !it.contains([',', ':', ';', '$']));
        let name = name.context(
            "linkers and search paths take no , : ; or $ in a folder's name; choose another",
        )?;
        let header = fs::read_to_string(prefix.join(HEADER));
        ensure!(
            header.map_or(true, |text| text.contains("caliper-rs")),
            "{name} holds another Caliper, which would be overwritten; choose another folder"
        );
        write(
            &prefix.join("lib").join(library::RECORDER.name),
            library::RECORDER.bytes(),
        )?;
        for (file, text) in FILES {
            write(&prefix.join(file), text.as_bytes())?;
        }
        compile_fortran(&prefix)?;
        output::tell(&format!(
            "installed in {name}; for a build, set these variables"
        ));
        Ok(output::print(&variables(&prefix))?)
    }
}

/// A running program keeps the file that it has loaded, and make rebuilds nothing needlessly.
fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let replace = || -> io::Result<()> {
        let mut file = WholeFile::create(path)?;
        file.write_all(bytes)?;
        file.commit()
    };
    if fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// Every build links the archive, so it is there even if it stays empty.
fn compile_fortran(prefix: &Path) -> Result<()> {
    let (folder, archive) = (prefix.join(FORTRAN), prefix.join(FORTRAN_ARCHIVE));
    if !archive.exists() {
        write(&archive, EMPTY_ARCHIVE)?;
    }
    let chosen = std::env::var("FC").ok().filter(|it| !it.trim().is_empty());
    let compiler = chosen.as_deref().unwrap_or("gfortran");
    let mut words = compiler.split_whitespace();
    let mut compile = Command::new(words.next().unwrap_or_default());
    compile.args(words).args(["-O2", "-fPIC", "-c"]);
    compile.args(FORTRAN_UNITS.map(|unit| format!("{unit}.f90")));
    match run(compile.current_dir(&folder)) {
        Err(cause) if chosen.is_none() && cause.kind() == ErrorKind::NotFound => {
            output::tell(
                "there is no gfortran; for Fortran without CMake, run this again with FC set",
            );
            return Ok(());
        }
        outcome => outcome.with_context(|| {
            format!("cannot compile the Fortran module with {compiler}; name a compiler in FC")
        })?,
    }
    let objects = FORTRAN_UNITS.map(|unit| folder.join(format!("{unit}.o")));
    run(Command::new("ar").arg("rcs").arg(&archive).args(&objects))
        .with_context(|| format!("cannot make {} with ar", archive.display()))?;
    Ok(objects.iter().try_for_each(fs::remove_file)?)
}

/// The command's output is kept out of ours, which a shell may evaluate.
fn run(command: &mut Command) -> io::Result<()> {
    let output = command.output()?;
    match output.status.success() {
        true => Ok(()),
        false => Err(io::Error::other(format!(
            "{}\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr).trim_end()
        ))),
    }
}

fn variables(prefix: &Path) -> String {
    let line = |(variable, folder): (&str, PathBuf)| {
        let folder = folder.to_string_lossy().replace('\'', r"'\''");
        format!("export {variable}='{folder}'\"${{{variable}:+:${variable}}}\"\n")
    };
    let searched = [
        ("CMAKE_PREFIX_PATH", prefix.to_owned()),
        ("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig")),
        ("PYTHONPATH", prefix.join("python")),
    ];
    searched.map(line).concat()
}
