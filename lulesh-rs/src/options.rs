//! The command line.

use clap::{Parser, value_parser};

use crate::simd::Isa;

/// Solves the Sedov blast with the Lagrangian hydrodynamics of LULESH 2.0.
///
/// Each MPI rank holds one cube of elements, so the number of ranks must be 1, 8, 27, 64, ...
#[derive(Parser)]
#[command(
    name = "lulesh",
    version,
    // `mpirun` lends its ranks a terminal even when its own output goes to a file.
    color = clap::ColorChoice::Never,
    args_override_self = true,
    allow_negative_numbers = true,
    after_help = "Environment:\n  \
        RAYON_NUM_THREADS  Threads in each rank [default: the rank's share of its host's cores]\n  \
        CALI_CONFIG        What to profile, or `off` [default: a report and lulesh-<N>ranks.json]"
)]
pub struct Options {
    /// Elements along an edge of each rank's cube
    // Past 1,000 the indices of the velocity gradients would outgrow 32 bits.
    #[arg(short, long, default_value_t = 30, value_parser = value_parser!(u16).range(1..=1000))]
    pub size: u16,

    /// Stop after this many cycles [default: run until time 0.01]
    #[arg(short, long, value_name = "CYCLES")]
    pub iterations: Option<u64>,

    /// Material regions in each rank
    #[arg(short, long, default_value_t = 11, value_parser = value_parser!(u16).range(1..))]
    pub regions: u16,

    /// Skew of the regions' sizes: region n has the weight n^BALANCE
    #[arg(short, long, default_value_t = 1, value_parser = value_parser!(u32).range(..=16))]
    pub balance: u32,

    /// Extra evaluations of the equation of state in the dearer regions
    #[arg(short, long, default_value_t = 1, value_parser = value_parser!(u32).range(..=1_000_000))]
    pub cost: u32,

    /// Print the time and time step of every cycle
    #[arg(short, long)]
    pub progress: bool,

    /// Print nothing to standard output
    #[arg(short, long)]
    pub quiet: bool,

    /// Save the final mesh for ParaView or VisIt, as lulesh_plot_c<CYCLE>.pvtu
    #[arg(short, long)]
    pub visualize: bool,

    /// Data files that -v writes, at most one for each rank [default: (ranks + 10) / 9]
    #[arg(short, long, value_parser = value_parser!(u32).range(1..))]
    pub files: Option<u32>,

    /// Use this time step in place of the largest stable one
    #[arg(long, value_name = "DT", value_parser = positive)]
    pub time_step: Option<f64>,

    /// Stop with an error if the artificial viscosity passes this
    #[arg(long, value_name = "Q", default_value = "1e12", value_parser = positive)]
    pub viscosity_limit: f64,

    /// Run the portable kernels even if the processor has AVX-512, AVX2 or NEON
    #[arg(long)]
    pub portable: bool,

    /// Use AVX2 even if the processor has AVX-512
    #[arg(long)]
    pub no_avx512: bool,
}

impl Options {
    /// The widest instructions that the processor has and the flags allow.
    pub fn isa(&self) -> Isa {
        let is_allowed = |isa: &Isa| !(self.portable || self.no_avx512 && isa.name() == "avx512");
        Isa::available().find(is_allowed).unwrap_or(Isa::Portable)
    }
}

fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number| *number > 0.0);
    number.ok_or("expected a number above zero, such as 1e-6")
}
