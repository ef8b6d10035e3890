//! The network file, which `cali-mpibench` writes and `cali` reads.
//! The field names are public interface, described in docs/reference/formats.md.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const FORMAT: &str = "caliper-rs.network";
const VERSION: u64 = 1;
/// A real file has some hundred kilobytes.
const MAX_MIB: usize = 16;
const REMAKE: &str = "make one with `mpirun -np 2 cali-mpibench --format json`";

pub const PING_PONG: &str = "ping-pong";
pub const EXCHANGE: &str = "exchange";
pub const SSEND: &str = "ssend";
pub const BROADCAST: &str = "broadcast";
pub const ALLREDUCE: &str = "allreduce";

#[derive(Debug, Serialize, Deserialize)]
pub struct Network {
    /// MPI's description of itself.
    pub library: String,
    pub ranks: u32,
    pub hosts: Vec<Host>,
    pub notes: Vec<String>,
    pub clock: Clock,
    /// Seconds of one floating-point multiply that needs the result of the last.
    pub multiply: f64,
    pub series: Vec<Series>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    pub ranks: u32,
    pub cores: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Clock {
    pub resolution: f64,
    pub cost: f64,
    pub wtick: f64,
    pub is_global: bool,
}

/// One operation at every size.
#[derive(Debug, Serialize, Deserialize)]
pub struct Series {
    /// Text, so that a file with an operation of a later release still reads.
    pub operation: String,
    /// How many took part at once.
    pub ranks: u32,
    pub pieces: Vec<Piece>,
    pub points: Vec<Point>,
}

/// time = latency + bytes / bandwidth. A term that is too small to tell from noise is `None`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Piece {
    pub from_bytes: u64,
    pub to_bytes: u64,
    pub latency: Option<f64>,
    pub bandwidth: Option<f64>,
    /// The mean of |ln(line / median)|: nearly a share, when small.
    pub error: f64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Point {
    pub bytes: u64,
    pub min: f64,
    pub median: f64,
    pub spread: f64,
    pub first: f64,
    pub trials: u64,
    pub repeats: u64,
    pub first_page_faults: u64,
    pub page_faults: u64,
    pub context_switches: u64,
    pub too_short: bool,
}

impl Network {
    /// What to serialise as the file.
    pub fn as_file(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct File<'a> {
            format: &'static str,
            format_version: u64,
            #[serde(flatten)]
            network: &'a Network,
        }
        File {
            format: FORMAT,
            format_version: VERSION,
            network: self,
        }
    }

    /// Whether `bytes` are a network file or a part of one.
    pub fn is_meant(bytes: &[u8]) -> bool {
        memchr::memmem::find(bytes, FORMAT.as_bytes()).is_some()
    }

    pub fn read(bytes: &[u8]) -> Result<Self> {
        ensure!(
            !bytes.starts_with(b"\xff\xfe") && !bytes.starts_with(b"\xfe\xff"),
            "the file is UTF-16 text; save it as UTF-8"
        );
        ensure!(Self::is_meant(bytes), "not a network file; {REMAKE}");
        ensure!(
            bytes.len() <= MAX_MIB << 20,
            "a network file may have {MAX_MIB} MiB; {REMAKE}"
        );
        let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
        let damaged = || {
            format!("the network file is damaged, or has other output in it; {REMAKE}. The cause")
        };
        // The version comes first, since a newer file may have any shape.
        let file: Value = serde_json::from_slice(bytes).with_context(damaged)?;
        ensure!(file["format"] == FORMAT, "not a network file; {REMAKE}");
        match file["format_version"].as_u64() {
            Some(1..=VERSION) => {}
            Some(newer @ 1..) => bail!(
                "the network file has format version {newer}, and this cali reads up to \
                 {VERSION}; update cali"
            ),
            _ => bail!("the network file has no valid format_version; {REMAKE}"),
        }
        let network: Self = serde_json::from_slice(bytes).with_context(damaged)?;
        for series in &network.series {
            let check = series.check();
            let check = check.with_context(|| format!("in the series {:?}", series.operation));
            check.with_context(damaged)?;
        }
        Ok(network)
    }
}

impl Series {
    /// The piece for a size. Between two pieces and past the last, the lower one goes on.
    pub fn piece(&self, bytes: f64) -> &Piece {
        let after = (self.pieces).partition_point(|piece| piece.from_bytes as f64 <= bytes);
        &self.pieces[after.saturating_sub(1)]
    }

    fn check(&self) -> Result<()> {
        // Wide enough for any machine, and narrow enough that no estimate overflows.
        let is_time = |seconds: f64| (0.0..1e9).contains(&seconds);
        let (pieces, points) = (&self.pieces, &self.points);
        ensure!(
            self.ranks > 0 && !pieces.is_empty() && !points.is_empty(),
            "ranks, pieces or points are missing"
        );
        ensure!(
            points.is_sorted_by(|a, b| a.bytes < b.bytes)
                && pieces.is_sorted_by(|a, b| a.to_bytes < b.from_bytes)
                && pieces
                    .iter()
                    .all(|piece| piece.from_bytes <= piece.to_bytes),
            "the sizes do not ascend"
        );
        let latencies = pieces.iter().filter_map(|piece| piece.latency);
        let times = points.iter().flat_map(|point| [point.min, point.median]);
        ensure!(
            latencies.chain(times).all(is_time),
            "a time is negative or absurdly long"
        );
        let mut bandwidths = pieces.iter().filter_map(|piece| piece.bandwidth);
        ensure!(
            bandwidths.all(|bandwidth| bandwidth >= 1e-3),
            "a bandwidth is not positive"
        );
        Ok(())
    }
}
