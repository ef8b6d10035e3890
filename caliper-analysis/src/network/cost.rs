//! What MPI calls should take on a measured network, if no rank were ever late.

use std::ops::{Add, Mul};

use anyhow::{Context, Result};
use caliper_data::mpi::{self, Action, Collective, Form, Mode, Pattern};
use caliper_data::network::{ALLREDUCE, BROADCAST, EXCHANGE, Network, PING_PONG, SSEND, Series};

/// Seconds.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub latency: f64,
    pub bandwidth: f64,
}

impl Cost {
    pub fn total(self) -> f64 {
        self.latency + self.bandwidth
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            latency: self.latency + other.latency,
            bandwidth: self.bandwidth + other.bandwidth,
        }
    }
}

impl Mul<f64> for Cost {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self {
            latency: self.latency * factor,
            bandwidth: self.bandwidth * factor,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A blocking send or receive.
    OneWay,
    Synchronous,
    /// A non-blocking send or receive.
    HalfExchange,
    Exchange,
    Broadcast,
    /// With `MPI_Barrier`, which is one of no bytes.
    Allreduce,
    /// No such collective is measured. It is taken for a broadcast of its bytes.
    OtherCollective,
    /// A wait or a test: where non-blocking calls spend their time.
    Completion,
    /// Probes, communicators and the rest, for which the network predicts nothing.
    Other,
}

#[derive(Clone, Copy)]
pub struct Function {
    pub kind: Kind,
    /// Whether a later wait or test may do its work.
    pub is_deferred: bool,
}

impl Function {
    pub fn named(name: &str) -> Self {
        let mpi::Function { form, action } = mpi::Function::named(name).unwrap_or_default();
        let is_deferred = form == Form::NonBlocking;
        let kind = match action {
            _ if form == Form::Persistent => Kind::Other,
            Action::Send(_) | Action::Receive if is_deferred => Kind::HalfExchange,
            Action::Send(Mode::Synchronous) => Kind::Synchronous,
            Action::Send(_) | Action::Receive => Kind::OneWay,
            Action::Start => Kind::HalfExchange,
            Action::SendReceive | Action::StartAll => Kind::Exchange,
            Action::Collective(Collective::Bcast) => Kind::Broadcast,
            Action::Collective(Collective::Allreduce | Collective::Barrier) => Kind::Allreduce,
            Action::Collective(other) if other.pattern() != Pattern::Other => Kind::OtherCollective,
            Action::Complete => Kind::Completion,
            _ => Kind::Other,
        };
        Self { kind, is_deferred }
    }
}

/// The calls of one function from one place on one rank.
pub struct Calls {
    pub count: f64,
    pub sent: f64,
    pub received: f64,
}

pub struct Model<'a> {
    network: &'a Network,
    ping_pong: &'a Series,
    ranks: u32,
}

impl<'a> Model<'a> {
    /// For a job of `ranks`.
    pub fn new(network: &'a Network, ranks: u32) -> Result<Self> {
        let ping_pong = nearest(network, PING_PONG, ranks).context(
            "the network file has no ping-pong; run cali-mpibench on at least 2 ranks, and keep \
             ping-pong among its --operations",
        )?;
        Ok(Self {
            network,
            ping_pong,
            ranks,
        })
    }

    /// The operation that stands for `kind`.
    pub fn operation(kind: Kind) -> Option<&'static str> {
        match kind {
            Kind::OneWay => Some(PING_PONG),
            Kind::Synchronous => Some(SSEND),
            Kind::HalfExchange | Kind::Exchange => Some(EXCHANGE),
            Kind::Broadcast | Kind::OtherCollective => Some(BROADCAST),
            Kind::Allreduce => Some(ALLREDUCE),
            Kind::Completion | Kind::Other => None,
        }
    }

    pub fn cost(&self, kind: Kind, calls: &Calls) -> Cost {
        let Some(operation) = Self::operation(kind).filter(|_| calls.count > 0.0) else {
            return Cost::default();
        };
        let series = nearest(self.network, operation, self.ranks).unwrap_or(self.ping_pong);
        let (share, bytes) = match kind {
            Kind::HalfExchange => (0.5, calls.sent + calls.received),
            // A rank is the root of some, and receives the others.
            Kind::Broadcast => (1.0, calls.sent + calls.received),
            _ => (1.0, calls.sent.max(calls.received)),
        };
        let bytes = bytes.max(0.0);
        let piece = series.piece(bytes / calls.count);
        let steps = match kind {
            Kind::Broadcast | Kind::Allreduce | Kind::OtherCollective => {
                let measured = if series.operation == operation {
                    series.ranks
                } else {
                    2
                };
                tree_depth(self.ranks) / tree_depth(measured).max(1.0)
            }
            _ => 1.0,
        };
        let cost = Cost {
            latency: steps * calls.count * piece.latency.unwrap_or(0.0),
            bandwidth: piece.bandwidth.map_or(0.0, |rate| bytes / rate),
        };
        cost * share
    }

    /// Whether the mean message is larger than any that was measured.
    pub fn is_beyond(&self, calls: &Calls) -> bool {
        let largest = self.ping_pong.piece(f64::MAX).to_bytes;
        calls.sent.max(calls.received) > calls.count * largest as f64
    }
}

/// The series of `operation` whose number of ranks is nearest, by ratio.
fn nearest<'a>(network: &'a Network, operation: &str, ranks: u32) -> Option<&'a Series> {
    let distance = |series: &Series| (f64::from(series.ranks) / f64::from(ranks)).ln().abs();
    let of_operation = (network.series.iter()).filter(|series| series.operation == operation);
    of_operation.min_by(|a, b| distance(a).total_cmp(&distance(b)))
}

fn tree_depth(ranks: u32) -> f64 {
    f64::from(ranks).log2().ceil()
}
