//! The text that `perf script` prints.

mod event;
mod line;
mod recording;

use std::borrow::Cow;

use anyhow::{Context, Result, bail};

use crate::format::BYTE_ORDER_MARK;
use crate::profile::Data;
use line::{Frame, Sample};
use recording::Recording;

const EXPECTED: &str = "expected a sample or a frame as perf script prints them; \
                        keep perf's warnings out of the file";

fn lines(bytes: &[u8]) -> impl Iterator<Item = Cow<'_, str>> {
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    let lines = bytes.split(|&byte| byte == b'\n');
    let lines = lines.flat_map(|line| line.trim_ascii_end().split(|&byte| byte == b'\r'));
    lines.map(|line| String::from_utf8_lossy(line.trim_ascii_end()))
}

/// Whether the first line that is no comment starts a sample.
pub fn is_meant(start: &[u8]) -> bool {
    let mut lines = lines(start).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let is_frame = |line: &str| line.starts_with('\t') && Frame::parse(line).is_some();
    match lines.next() {
        Some(first) if is_frame(&first) || !Sample::parse(&first).is_bare() => true,
        Some(_) => lines.next().is_some_and(|second| is_frame(&second)),
        None => start.starts_with(b"# ========"),
    }
}

pub fn read(bytes: &[u8]) -> Result<Data> {
    let mut recording = Recording::default();
    // With `-F ip,sym`, only blank lines part the call graphs.
    let (mut has_headings, mut follows_blank) = (false, true);
    // An editor may have turned the tab before each frame into spaces.
    let mut expects_frames = false;
    let mut bare_line = None;
    for (line, number) in lines(bytes).zip(1_u64..) {
        let starts_graph = std::mem::replace(&mut follows_blank, line.is_empty()) && !has_headings;
        if line.is_empty() || line::is_source_line(&line) {
            continue;
        }
        if let Some(comment) = line.strip_prefix('#') {
            recording.add_comment(comment);
            continue;
        }
        let is_indented = line.starts_with('\t') || (expects_frames && line.starts_with("    "));
        if let Some(frame) = is_indented.then(|| Frame::parse(&line)).flatten() {
            if starts_graph {
                recording.start(&Sample::default())?;
            }
            recording.add_caller(&frame);
            bare_line = None;
        } else if line.contains("PERF_RECORD_") {
            recording.has_lost |= line.contains("PERF_RECORD_LOST");
        } else {
            if let Some(number) = bare_line.or(line.starts_with('\t').then_some(number)) {
                bail!("line {number}: {EXPECTED}");
            }
            let sample = Sample::parse(&line);
            (recording.start(&sample)).with_context(|| format!("line {number}"))?;
            has_headings = true;
            expects_frames = sample.frame.is_none() && !line.starts_with(' ');
            bare_line = sample.is_bare().then_some(number);
        }
    }
    if let Some(number) = bare_line {
        bail!("line {number}: {EXPECTED}");
    }
    recording.finish()
}
