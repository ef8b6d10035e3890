//! The command line. The original's flags have one dash, which clap reads as a run of letters,
//! so they get a second dash on the way in and lose it again in help and error messages.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, CommandFactory, Parser};
use fearless_simd::Level;

use crate::expression::Expression;
use crate::solve::Parallel;

const ONE_DASH: [&str; 8] = ["lambda", "nx", "ny", "nc", "xc", "yc", "checksum", "save"];

/// Scatters a plane wave, travelling along x, off a two-dimensional obstacle.
#[derive(Debug, Parser)]
#[command(
    name = "scatter",
    version,
    args_override_self = true,
    mut_args = accept_minus_sign,
    after_help = "The run's profile is printed and saved as scatter-<N>threads.json. \
        Set CALI_CONFIG to choose other output, or to \"off\" for none."
)]
pub struct Options {
    /// Wavelength
    #[arg(long = "lambda", value_name = "LENGTH", default_value_t = 0.5, value_parser = wavelength)]
    pub wavelength: f64,

    /// Grid cells along x
    #[arg(long, value_name = "N", default_value_t = 128, value_parser = count(1, 10_000))]
    pub nx: usize,

    /// Grid cells along y
    #[arg(long, value_name = "N", default_value_t = 128, value_parser = count(1, 10_000))]
    pub ny: usize,

    /// Straight segments that make up the obstacle's contour
    #[arg(long, value_name = "N", default_value_t = 128, value_parser = count(3, 1_000_000))]
    pub nc: usize,

    /// The contour's x, in Python's syntax. It goes once round, anticlockwise, as t runs from 0 to 1
    #[arg(
        long,
        value_name = "EXPR",
        default_value = "cos(2*pi*t + 0.5*sin(2*pi*t + 0.9))"
    )]
    pub xc: Expression,

    /// The contour's y
    #[arg(long, value_name = "EXPR", default_value = "sin(2*pi*t)")]
    pub yc: Expression,

    /// Print the sum over the grid of the scattered wave's squared amplitude
    #[arg(long)]
    pub checksum: bool,

    /// Write one period of the total wave as scatter_0.vtk to scatter_19.vtk
    #[arg(long)]
    pub save: bool,

    /// Draw the total wave as a PNG image
    #[arg(long, value_name = "FILE")]
    pub png: Option<PathBuf>,

    /// Threads to use [default: RAYON_NUM_THREADS, or one per core]
    #[arg(long, value_name = "N", value_parser = count(1, 1024))]
    pub threads: Option<usize>,

    /// The loop that the threads share
    #[arg(long, value_name = "LOOP", value_enum, default_value_t = Parallel::Rows)]
    pub parallel: Parallel,

    /// Use AVX2 even if the processor has AVX-512
    #[arg(long)]
    pub no_avx512: bool,
}

impl Options {
    /// The widest instructions that the processor has and the flags allow, and their name.
    pub fn simd(&self) -> (Level, &'static str) {
        let level = Level::new();
        #[cfg(target_arch = "x86_64")]
        match level.as_avx2() {
            Some(_) if level.as_avx512().is_some() && !self.no_avx512 => return (level, "avx512"),
            Some(avx2) => return (Level::Avx2(avx2), "avx2"),
            None => {}
        }
        #[cfg(target_arch = "aarch64")]
        if level.as_neon().is_some() {
            return (level, "neon");
        }
        (level, "portable")
    }

    /// The process's options, or its exit code once help or an error has been printed.
    pub fn from_command_line() -> Result<Self, ExitCode> {
        Self::try_parse_from(with_two_dashes(std::env::args_os())).map_err(|error| {
            let text = with_one_dash(error.to_string());
            if error.use_stderr() {
                eprint!("{text}");
                return ExitCode::from(2);
            }
            match std::io::stdout().write_all(text.as_bytes()) {
                Ok(()) => ExitCode::SUCCESS,
                Err(_) => ExitCode::FAILURE,
            }
        })
    }
}

/// Lets `-nx -3` reach the check that explains it, and `-xc -cos(t)` through.
fn accept_minus_sign(flag: Arg) -> Arg {
    let may_be_negative = flag.get_action().takes_values() && flag.get_id() != "png";
    flag.allow_hyphen_values(may_be_negative)
}

fn count(least: usize, most: usize) -> impl Fn(&str) -> Result<usize, String> + Clone {
    move |text| {
        let value = text.parse().ok();
        value
            .filter(|value| (least..=most).contains(value))
            .ok_or_else(|| format!("expected a whole number from {least} to {most}"))
    }
}

fn wavelength(text: &str) -> Result<f64, &'static str> {
    let value = text.parse().ok();
    value
        .filter(|value| (1e-12..=1e12).contains(value))
        .ok_or("expected a number from 1e-12 to 1e12")
}

/// Doubles the dash of every word that is a flag, and not the value of one as in `-xc -cos(t)`.
fn with_two_dashes(words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let command = Options::command();
    let takes_value = |word: &str| {
        command.get_arguments().any(|flag| {
            flag.get_action().takes_values() && flag.get_long() == word.strip_prefix("--")
        })
    };
    let mut is_value = false;
    words
        .map(|word| {
            let was_value = std::mem::take(&mut is_value);
            let Some(text) = word.to_str().filter(|_| !was_value) else {
                return word;
            };
            let one_dash = text.len() > 2 && text.starts_with('-') && !text.starts_with("--");
            let flag = if one_dash {
                format!("-{text}")
            } else {
                text.to_owned()
            };
            is_value = takes_value(&flag);
            flag.into()
        })
        .collect()
}

fn with_one_dash(text: String) -> String {
    ONE_DASH.iter().fold(text, |text, name| {
        // In the list of flags, a space takes the dash's place to keep the columns.
        text.replace(&format!("  --{name}"), &format!("   -{name}"))
            .replace(&format!("--{name}"), &format!("-{name}"))
    })
}
