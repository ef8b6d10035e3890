//! What the name of an OpenMP construct stands for.

use std::sync::OnceLock;

use caliper_data::openmp::{self, Construct, Label};

/// Reading symbols is slow, so its label waits until a profile or a trace is written.
#[derive(Debug)]
pub struct Labelled {
    pub construct: Construct,
    label: OnceLock<Label>,
}

impl Labelled {
    pub(super) fn new(construct: Construct) -> Self {
        let label = OnceLock::new();
        Self { construct, label }
    }

    /// Finds the labels that are missing, all at once.
    pub fn resolve(all: impl Iterator<Item = &'static Self>) {
        let missing: Vec<_> = all.filter(|it| it.label.get().is_none()).collect();
        let constructs: Vec<_> = missing.iter().map(|it| &it.construct).collect();
        for (known, label) in missing.iter().zip(openmp::labels(&constructs)) {
            known.label.get_or_init(|| label);
        }
    }

    /// `None` before [`resolve`](Self::resolve).
    pub fn label(&self) -> Option<&Label> {
        self.label.get()
    }
}
