//! A thread's steps as intervals.

use std::ops::Range;

use caliper_data::profile::Tree;

use super::{PathId, Step, StepKind, Thread, Time};

/// One box of a timeline. A thread's spans nest, and never partly overlap.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub time: Range<Time>,
    pub path: PathId,
    /// 0 for a root.
    pub depth: u32,
    /// False if the region was entered elsewhere, and this thread only works on its behalf.
    pub is_visit: bool,
}

impl Thread {
    /// In order of their starts, outer ones first.
    pub fn spans(&self, tree: &Tree) -> Vec<Span> {
        let mut spans: Vec<Span> = Vec::new();
        let (mut open, mut opening): (Vec<usize>, _) = (Vec::new(), Vec::new());
        for step in &self.steps {
            let is_visit =
                |path: usize| step.kind == StepKind::Enter && step.path == path as PathId;
            // Paths are numbered after their parents, so the higher of two is no common ancestor.
            let mut path = step.path().map(|path| path as usize);
            loop {
                let innermost = open.last().map(|&span| spans[span].path as usize);
                if innermost == path && !path.is_some_and(is_visit) {
                    break;
                }
                if let Some(span) = open.pop_if(|_| innermost >= path) {
                    spans[span].time.end = step.time;
                } else if let Some(new) = path {
                    opening.push(new);
                    path = tree.parent(new);
                }
            }
            for path in opening.drain(..).rev() {
                open.push(spans.len());
                spans.push(Span {
                    time: step.time..step.time,
                    path: path as PathId,
                    depth: open.len() as u32 - 1,
                    is_visit: is_visit(path),
                });
            }
        }
        spans
    }

    /// The step that is in force at `time`.
    pub fn step_at(&self, time: Time) -> Step {
        let after = self.steps.partition_point(|step| step.time <= time);
        match after.checked_sub(1) {
            Some(step) => self.steps[step],
            None => Step::new(time, None, StepKind::Resume),
        }
    }

    /// The steps in force `during` a time, each with its nanoseconds in that time.
    pub fn stretches(&self, during: Range<Time>) -> impl Iterator<Item = (Step, Time)> {
        let first = self.steps.partition_point(|step| step.time <= during.start);
        let later = self.steps[first..].iter().copied();
        let mut later = later.take_while(move |step| step.time < during.end);
        let mut current = (!during.is_empty()).then(|| self.step_at(during.start));
        std::iter::from_fn(move || {
            let step = current?;
            current = later.next();
            let end = current.map_or(during.end, |next| next.time);
            Some((step, end - step.time.max(during.start)))
        })
    }
}
