//! The summary's words for a sampled run.

use caliper_data::profile::activity::Class;
use caliper_data::profile::code::{Code, Row};
use caliper_data::text::shortened;
use caliper_data::unit::Unit::Share;

use super::finding::{Finding, finding};
use crate::sampled::Sampled;
use crate::sampled::shares::Shares;

const NAMED_LINES: usize = 3;
const NAME_WIDTH: usize = 48;

/// Each share of the run that could limit it, with its cause and effect.
pub fn losses(split: &Shares, threads: u32) -> Vec<(f64, &'static str, &'static str)> {
    let share = |class| split.shares[class];
    let idle = "of the run goes into waiting, sleeping and threading overhead";
    let mut losses = vec![
        (share(Class::Io), "I/O", "of the run is spent in it"),
        (share(Class::Idle), "Idle time", idle),
    ];
    if threads > 1 {
        let effect = "of the run computes on one thread alone";
        losses.push((share(Class::Serial), "Serial code", effect));
    }
    losses
}

pub fn findings(split: &Shares, run: &Sampled) -> Vec<Finding> {
    let code = Code::new(run.activity);
    let whole = split.seconds.total();
    let describe = |row: &Row| {
        Some(format!(
            "{} {} in {} ({})",
            Share.show(row.own.total() / whole),
            code.location(&row.place)?,
            shortened(row.place.function, NAME_WIDTH),
            row.own.phrase(whole)
        ))
    };
    let mut rows = code.lines.rows(&run.slices);
    rows.retain(|row| row.place.line.is_some() && row.own.total() > 0.0);
    let lines = rows.iter().filter_map(describe).take(NAMED_LINES);
    let mut findings = vec![
        finding("Activity", false, vec![split.seconds.phrase(whole)]),
        finding("Threads", false, split.thread_verdict(run)),
        finding("Lines", false, lines.collect()),
    ];
    findings.retain(|finding| finding.lines.iter().any(|line| !line.is_empty()));
    findings
}
