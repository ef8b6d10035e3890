//! The summary's words for a sampled run.

use caliper_data::profile::activity::Class;
use caliper_data::profile::code::{Code, Row};
use caliper_data::text::shortened;
use caliper_data::unit::Unit::Share;

use super::finding::{About, Finding, finding};
use super::loss::{Limit, Loss};
use crate::sampled::Sampled;
use crate::sampled::shares::Shares;

const NAMED_LINES: usize = 3;
const NAME_WIDTH: usize = 48;

/// Why the samples cannot show that computation is the limit.
pub fn doubt(split: &Shares, run: &Sampled) -> Option<Vec<String>> {
    if split.is_guess() {
        return Some(vec!["Unknown: there are too few samples.".to_owned()]);
    }
    let running = Share.show(split.shares[Class::Serial] + split.shares[Class::Parallel]);
    run.is_stripped().then(|| {
        vec![
            format!(
                "Unknown: the program has no symbols, so {running} of the run may be work, or \
                 threads that spin without any."
            ),
            "Build it with strip = false and debug = \"line-tables-only\".".to_owned(),
        ]
    })
}

/// Each share of the run that could limit it.
pub fn losses(split: &Shares, run: &Sampled) -> Vec<Loss> {
    let loss = |limit, class, effect| Loss::new(limit, split.shares[class], effect);
    let idle = "of the run goes into waiting, sleeping and threading overhead";
    let mut losses = vec![
        loss(Limit::Io, Class::Io, "of the run is spent in it"),
        loss(Limit::IdleTime, Class::Idle, idle),
        loss(
            Limit::Python,
            Class::Python,
            "of the run is spent in the interpreter, outside compiled extensions",
        ),
    ];
    if run.profile.threads() > 1 && !run.is_stripped() {
        let effect = "of the run computes on one thread alone";
        losses.push(loss(Limit::SerialPart, Class::Serial, effect));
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
    let hottest = (rows.first()).and_then(|row| {
        Some(About::Line(format!(
            "{}:{}",
            row.place.file?, row.place.line?
        )))
    });
    let mut findings = vec![
        finding("Activity", false, vec![split.seconds.phrase(whole)]),
        finding("Threads", false, split.thread_verdict(run)),
        finding("Lines", false, lines.collect()).about(hottest),
    ];
    findings.retain(|finding| finding.lines.iter().any(|line| !line.is_empty()));
    findings
}
