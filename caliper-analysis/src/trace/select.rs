//! Cuts a trace down to some ranks and a stretch of time.

use std::ops::{Range, RangeInclusive};

use anyhow::{Result, ensure};
use caliper_data::text::{counted, ranges};
use caliper_data::unit::Unit;

use super::{Call, CallId, Message, Part, Rank, Step, StepKind, Thread, Time, Trace, seconds};
use crate::range::TimeRange;

#[derive(Clone, Default)]
pub struct Selection {
    pub time: TimeRange,
    /// None stands for all.
    pub ranks: Vec<RangeInclusive<u32>>,
}

impl Selection {
    pub fn is_everything(&self) -> bool {
        self.time.is_whole() && self.ranks.is_empty()
    }

    pub fn has_rank(&self, rank: u32) -> bool {
        self.ranks.is_empty() || self.ranks.iter().any(|range| range.contains(&rank))
    }

    /// Fails if no rank of `trace` is selected.
    pub fn check_ranks(&self, trace: &Trace) -> Result<()> {
        let known: Vec<u32> = trace.ranks.iter().map(|rank| rank.rank).collect();
        ensure!(
            known.iter().any(|&rank| self.has_rank(rank)),
            "--ranks names no rank of {}, which has {}",
            trace.label,
            ranges(&known)
        );
        Ok(())
    }

    /// The selected stretch of `trace`.
    pub fn window(&self, trace: &Trace) -> Result<Range<Time>> {
        if self.time.is_whole() {
            return Ok(0..trace.time.end);
        }
        let time = self.time.within(seconds(trace.time.end), &trace.label)?;
        let at = |seconds: f64| (seconds * 1e9).round() as Time;
        Ok(at(time.start)..at(time.end).max(at(time.start) + 1))
    }

    /// Regions and calls are clipped. A message stays if both its ends do. Times keep their origin.
    pub fn apply(&self, trace: Trace) -> Result<Trace> {
        match self.is_everything() {
            true => Ok(trace),
            false => Ok(self.cut(trace)?.0),
        }
    }

    /// As [`apply`](Self::apply), and gives the new number of each call too.
    pub fn cut(&self, mut trace: Trace) -> Result<(Trace, Vec<Option<CallId>>)> {
        self.check_ranks(&trace)?;
        let time = self.window(&trace)?;
        let show = |time| Unit::Seconds.show(seconds(time));
        let all_messages = trace.messages.len();
        let renumbered = self.cut_ranks(&mut trace, &time);
        relink(&mut trace, |call| renumbered[call as usize]);
        trace.notes.push(format!(
            "only {} to {} of {} on {}: {} of {}",
            show(time.start),
            show(time.end),
            show(trace.time.end),
            counted(trace.ranks.len(), "rank"),
            trace.messages.len(),
            counted(all_messages, "message")
        ));
        trace.time = time;
        Ok((trace, renumbered))
    }

    /// Returns the new number of each call.
    fn cut_ranks(&self, trace: &mut Trace, time: &Range<Time>) -> Vec<Option<CallId>> {
        let clip = |range| clip(range, time);
        let (threads, calls) = (
            std::mem::take(&mut trace.threads),
            std::mem::take(&mut trace.calls),
        );
        let mut renumbered = vec![None; calls.len()];
        trace.ranks.retain(|rank| self.has_rank(rank.rank));
        for rank in &mut trace.ranks {
            let first_thread = trace.threads.len();
            for thread in &threads[rank.threads.clone()] {
                let first_call = trace.calls.len();
                for old in thread.calls.clone() {
                    let Range { start, end } = clip(calls[old].start..calls[old].end);
                    if start < end {
                        renumbered[old] = Some(trace.calls.len() as CallId);
                        let thread = trace.threads.len() as u32;
                        trace.calls.push(Call {
                            start,
                            end,
                            thread,
                            ..calls[old]
                        });
                    }
                }
                trace.threads.push(Thread {
                    steps: cut_steps(thread, time),
                    calls: first_call..trace.calls.len(),
                    ..*thread
                });
            }
            let Rank { time, parallel, .. } = rank;
            (*time, *parallel) = (clip(time.clone()), clip(parallel.clone()));
            rank.threads = first_thread..trace.threads.len();
        }
        renumbered
    }
}

/// The part of `range` in `window`; empty if there is none.
pub fn clip(range: Range<Time>, window: &Range<Time>) -> Range<Time> {
    range.start.clamp(window.start, window.end)..range.end.clamp(window.start, window.end)
}

fn cut_steps(thread: &Thread, time: &Range<Time>) -> Vec<Step> {
    let clipped = |(step, _): (Step, Time)| Step {
        time: step.time.max(time.start),
        ..step
    };
    let mut steps: Vec<Step> = thread.stretches(time.clone()).map(clipped).collect();
    if steps.last().is_some_and(|step| step.path().is_some()) {
        steps.push(Step::new(time.end, None, StepKind::Resume));
    }
    steps
}

fn relink(trace: &mut Trace, new: impl Fn(CallId) -> Option<CallId>) {
    let message = |old: &Message| {
        let receive = new(old.receive)?;
        let post = new(old.post);
        Some(Message {
            send: new(old.send)?,
            // Without the real post, nothing can be said about a late receiver.
            send_end: post.and(old.send_end).and_then(&new),
            probe: old.probe.and_then(&new),
            claim: new(old.claim).or(post).unwrap_or(receive),
            post: post.unwrap_or(receive),
            receive,
            ..*old
        })
    };
    trace.messages = trace.messages.iter().filter_map(message).collect();
    trace.loose_ends.clear();
    trace.collectives.retain_mut(|collective| {
        let part = |old: &Part| {
            let (call, end) = (new(old.call)?, old.end.and_then(&new));
            Some(Part { call, end })
        };
        let parts: Vec<Part> = collective.parts.iter().filter_map(part).collect();
        collective.is_whole &= parts.len() == collective.parts.len();
        collective.parts = parts;
        !collective.parts.is_empty()
    });
}
