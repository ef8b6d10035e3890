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
        let mut depths: Vec<usize> = Vec::with_capacity(tree.len());
        for path in 0..tree.len() {
            depths.push(tree.parent(path).map_or(0, |parent| depths[parent] + 1));
        }
        let mut spans: Vec<Span> = Vec::new();
        let (mut open, mut opening): (Vec<usize>, _) = (Vec::new(), Vec::new());
        for step in &self.steps {
            let is_visit =
                |path: usize| step.kind == StepKind::Enter && step.path == path as PathId;
            let is_open = |path: usize| {
                let span = open.get(depths[path]);
                span.is_some_and(|&span| spans[span].path == path as PathId) && !is_visit(path)
            };
            let paths = step
                .path()
                .into_iter()
                .flat_map(|path| tree.ancestors(path as usize));
            opening.extend(paths.take_while(|&path| !is_open(path)));
            let depth = step.path().map_or(0, |path| depths[path as usize] + 1);
            for span in open.drain(depth - opening.len()..) {
                spans[span].time.end = step.time;
            }
            for path in opening.drain(..).rev() {
                open.push(spans.len());
                spans.push(Span {
                    time: step.time..step.time,
                    path: path as PathId,
                    depth: depths[path] as u32,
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
