//! Fits time = s + r n in pieces.
//!
//! Times span five decades, so errors are relative: logarithms of ratios, which punish a line that
//! is far too low as much as one far too high. Their absolute values are summed, not their squares,
//! so that one disturbed size moves no line. Neither s nor r may be negative.

use caliper_data::network::Piece;

/// With fewer, a line could follow the noise.
const LEAST_POINTS: usize = 4;
const MOST_PIECES: usize = 5;
/// A mean error below this is not worth another piece.
const GOOD_ENOUGH: f64 = 0.02;
/// A term counts if leaving it out adds this many mean errors to the sum.
const TELLING: f64 = 3.0;

/// Bytes and seconds.
type Sample = (f64, f64);

#[derive(Clone, Copy)]
struct Line {
    start_up: f64,
    per_byte: f64,
    /// The sum of relative errors.
    error: f64,
}

impl Line {
    fn new(start_up: f64, per_byte: f64, samples: &[Sample]) -> Self {
        let error = |&(bytes, time): &Sample| ((start_up + per_byte * bytes) / time).ln().abs();
        Self {
            start_up,
            per_byte,
            error: samples.iter().map(error).sum(),
        }
    }

    /// From start-ups and times per byte.
    fn best(terms: impl Iterator<Item = (f64, f64)>, samples: &[Sample]) -> Option<Self> {
        let possible = terms.filter(|&(start_up, per_byte)| start_up >= 0.0 && per_byte >= 0.0);
        let lines = possible.map(|(start_up, per_byte)| Self::new(start_up, per_byte, samples));
        (lines.filter(|line| line.error.is_finite())).min_by(|a, b| a.error.total_cmp(&b.error))
    }

    /// A least sum of absolute errors is reached, or very nearly, by a line through two samples,
    /// or through one if a term is 0. So only those are tried.
    fn through(samples: &[Sample]) -> Option<Self> {
        let pairs = (0..samples.len()).flat_map(|b| (0..b).map(move |a| (samples[a], samples[b])));
        let sloped = pairs.map(|(a, b)| {
            let per_byte = (b.1 - a.1) / (b.0 - a.0);
            (a.1 - per_byte * a.0, per_byte)
        });
        Self::best(single_terms(samples).chain(sloped), samples)
    }

    /// Drops a term that noise of this size could have made.
    fn without_doubtful_term(self, samples: &[Sample], noise: f64) -> Self {
        let simpler = Self::best(single_terms(samples), samples);
        (simpler.filter(|simpler| simpler.error < self.error + TELLING * noise)).unwrap_or(self)
    }
}

fn single_terms(samples: &[Sample]) -> impl Iterator<Item = (f64, f64)> {
    (samples.iter()).flat_map(|&(bytes, time)| [(time, 0.0), (0.0, time / bytes)])
}

/// The first samples, cut into pieces.
#[derive(Clone, Default)]
struct Cut {
    error: f64,
    /// Each with the position of the sample after it.
    lines: Vec<(usize, Line)>,
}

/// `samples` are bytes, ascending, and seconds. The result is empty only if they are.
pub fn fit(samples: impl Iterator<Item = (u64, f64)>) -> Vec<Piece> {
    // A clock that is too coarse gives zeros, which have no relative error.
    let samples = samples.map(|(bytes, time)| (bytes as f64, time.max(1e-15)));
    let samples: Vec<Sample> = samples.collect();
    let count = samples.len() as f64;
    let mean_error = |cut: &Cut| (cut.error / count).max(GOOD_ENOUGH);
    // The Bayesian information criterion for Laplace errors. A piece brings three parameters; they
    // are charged double, because its break was picked as the best of many.
    let criterion =
        |cut: &Cut| 2.0 * count * mean_error(cut).ln() + 6.0 * cut.lines.len() as f64 * count.ln();
    let cuts = best_cuts(&samples).into_iter();
    let Some(cut) = cuts.min_by(|a, b| criterion(a).total_cmp(&criterion(b))) else {
        return Vec::new();
    };
    let mut start = 0;
    let piece = |&(end, line): &(usize, Line)| {
        let own = &samples[std::mem::replace(&mut start, end)..end];
        let line = line.without_doubtful_term(own, mean_error(&cut));
        Piece {
            from_bytes: own[0].0 as u64,
            to_bytes: own[own.len() - 1].0 as u64,
            latency: (line.start_up > 0.0).then_some(line.start_up),
            bandwidth: (line.per_byte > 0.0).then(|| line.per_byte.recip()),
            error: line.error / own.len() as f64,
        }
    };
    cut.lines.iter().map(piece).collect()
}

/// For each possible number of pieces, the cut with the least error.
fn best_cuts(samples: &[Sample]) -> Vec<Cut> {
    let shortest = LEAST_POINTS.min(samples.len());
    let lines_ending_at = |end: usize| -> Vec<Option<Line>> {
        let starts = 0..(end + 1).saturating_sub(shortest);
        (starts.map(|start| Line::through(&samples[start..end]))).collect()
    };
    let lines: Vec<_> = (0..=samples.len()).map(lines_ending_at).collect();
    // By the number of samples that they cover.
    let mut cuts: Vec<Option<Cut>> = vec![None; samples.len() + 1];
    cuts[0] = Some(Cut::default());
    let mut complete = Vec::new();
    for _ in 0..MOST_PIECES {
        let extended = |end: usize| {
            let joined = cuts.iter().zip(&lines[end]);
            let (cut, line) = joined
                .filter_map(|(cut, line)| cut.as_ref().zip(*line))
                .min_by(|a, b| (a.0.error + a.1.error).total_cmp(&(b.0.error + b.1.error)))?;
            Some(Cut {
                error: cut.error + line.error,
                lines: [&cut.lines[..], &[(end, line)]].concat(),
            })
        };
        cuts = (0..=samples.len()).map(extended).collect();
        complete.extend(cuts[samples.len()].clone());
    }
    complete
}

/// 0, the powers of two, and from 16 bytes the sizes halfway between, which narrow down a break.
pub fn sizes(largest: u64) -> Vec<u64> {
    let powers = (0..63).map(|exponent| 1_u64 << exponent);
    let with_halves = powers.flat_map(|size| [Some(size), (size >= 16).then_some(size / 2 * 3)]);
    let smaller = with_halves.flatten().take_while(|&size| size < largest);
    [0].into_iter().chain(smaller).chain([largest]).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::strategy::ValueTree;
    use proptest::test_runner::TestRunner;

    use super::*;

    /// From how many bytes, the latency and the bandwidth.
    type Planted = (u64, f64, f64);

    /// Fits of seeded data whose noise has the standard deviation `noise`, as a share.
    fn fits(planted: &[Planted], noise: f64, spike_at: Option<u64>) -> Vec<Vec<Piece>> {
        let mut runner = TestRunner::deterministic();
        let mut uniform = || (-1.0..1.0_f64).new_tree(&mut runner).unwrap().current();
        let mut sample = |bytes: u64| {
            let (_, latency, bandwidth) = planted.iter().rfind(|piece| piece.0 <= bytes).unwrap();
            let nearly_normal: f64 = (0..3).map(|_| uniform()).sum();
            let spike = if spike_at == Some(bytes) { 4.0 } else { 1.0 };
            let time = latency + bytes as f64 / bandwidth;
            (bytes, time * (noise * nearly_normal).exp() * spike)
        };
        let once = |_| fit(sizes(4 << 20).into_iter().map(&mut sample));
        (0..8).map(once).collect()
    }

    #[track_caller]
    fn assert_recovers(planted: &[Planted], noise: f64, spike_at: Option<u64>, tolerance: f64) {
        let is_near = |found: Option<f64>, expected: f64| {
            found.is_some_and(|found| (found / expected - 1.0).abs() < tolerance)
        };
        for pieces in fits(planted, noise, spike_at) {
            assert_eq!(pieces.len(), planted.len(), "{pieces:#?}");
            for (piece, &(from, latency, bandwidth)) in pieces.iter().zip(planted) {
                assert_eq!(piece.from_bytes, from, "{pieces:#?}");
                assert!(is_near(piece.latency, latency), "{pieces:#?}");
                assert!(is_near(piece.bandwidth, bandwidth), "{pieces:#?}");
            }
        }
    }

    const EAGER_THEN_RENDEZVOUS: [Planted; 2] = [(0, 1e-6, 2e9), (8192, 9e-6, 10e9)];

    #[test]
    fn planted_latencies_bandwidths_and_breaks_come_back() {
        assert_recovers(&EAGER_THEN_RENDEZVOUS, 0.05, None, 0.15);
        let three = [(0, 2e-7, 1e9), (512, 2e-6, 3e9), (65536, 6e-5, 8e9)];
        assert_recovers(&three, 0.03, None, 0.1);
    }

    #[test]
    fn noise_and_a_disturbed_size_make_no_break() {
        let straight = [(0, 5e-5, 1.1e8)];
        assert_recovers(&straight, 0.15, None, 0.2);
        assert_recovers(&straight, 0.03, Some(4096), 0.05);
    }

    #[test]
    fn the_noise_of_shared_cores_costs_neither_term() {
        assert_recovers(&[(0, 2e-5, 1e9)], 0.6, None, 1.0);
    }

    #[test]
    fn a_line_that_would_start_below_zero_has_no_latency() {
        let cache_runs_out = [(0, 1e-6, 1e10), (1 << 19, -2e-5, 2e9)];
        for pieces in fits(&cache_runs_out, 0.01, None) {
            let last = pieces.last().unwrap();
            assert_eq!((pieces.len(), last.latency), (2, None), "{pieces:#?}");
            assert!((1.9e9..2.2e9).contains(&last.bandwidth.unwrap()));
        }
    }

    #[test]
    fn sizes_too_small_to_show_a_bandwidth_give_none() {
        let samples = [(0, 1.00e-6), (8, 1.01e-6), (16, 1.02e-6), (32, 1.03e-6)];
        for count in 1..=samples.len() {
            let pieces = fit(samples[..count].iter().copied());
            assert_eq!((pieces.len(), pieces[0].bandwidth), (1, None));
            assert!((1e-6..1.03e-6).contains(&pieces[0].latency.unwrap()));
        }
        assert_eq!(fit([(0, 0.0), (8, 0.0)].into_iter()).len(), 1);
    }
}
