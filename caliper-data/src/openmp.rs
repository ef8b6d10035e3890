//! OpenMP's constructs, which are regions that are known by their place in a binary.

use serde::{Deserialize, Serialize};

use crate::profile::Source;
use crate::profile::activity::Binary;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Directive {
    Parallel,
    Loop,
    Sections,
    Barrier,
    Critical,
    Ordered,
    Lock,
    Task,
    TaskWait,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Construct {
    pub directive: Directive,
    pub binary: Binary,
    /// Within the call of the runtime, or the start of the function that holds the body.
    pub offset: u64,
}

/// How a construct is shown.
#[derive(Clone, Debug)]
pub struct Label {
    pub name: String,
    /// The one around it, or empty.
    pub function: String,
    pub source: Option<Source>,
}

const PREFIX: &str = "omp ";

impl Directive {
    /// How the names of such constructs begin. Filters see only this.
    pub fn text(self) -> &'static str {
        match self {
            Self::Parallel => "omp parallel",
            Self::Loop => "omp loop",
            Self::Sections => "omp sections",
            Self::Barrier => "omp barrier",
            Self::Critical => "omp critical",
            Self::Ordered => "omp ordered",
            Self::Lock => "omp lock",
            Self::Task => "omp task",
            Self::TaskWait => "omp taskwait",
        }
    }

    /// For advice only: a program may give a region such a name too.
    pub fn of_name(name: &str) -> Option<Self> {
        use Directive::*;
        let (word, _) = name.strip_prefix(PREFIX)?.split_once(' ')?;
        let all = [
            Parallel, Loop, Sections, Barrier, Critical, Ordered, Lock, Task, TaskWait,
        ];
        all.into_iter()
            .find(|it| it.text()[PREFIX.len()..] == *word)
    }
}

impl Construct {
    /// For a binary without names.
    pub fn label_by_offset(&self) -> Label {
        let file = self.binary.file.rsplit('/').next().unwrap_or_default();
        Label {
            name: format!("{} {file}+{:#x}", self.directive.text(), self.offset),
            function: String::new(),
            source: None,
        }
    }

    #[cfg(feature = "symbols")]
    pub fn label(&self, symbols: Option<&crate::symbols::Symbols>) -> Label {
        let by_function = |symbols: &crate::symbols::Symbols| {
            let (mut found, start) = (
                symbols.at(self.offset),
                symbols.function_start(self.offset)?,
            );
            // A body may begin with code that was inlined into it.
            let symbol = match start == self.offset {
                true => found.pop(),
                false => found.into_iter().next(),
            };
            let symbol = symbol.filter(|it| !it.function.is_empty())?;
            let source = symbol.source.filter(|it| it.line > 0);
            let place = match &source {
                Some(source) => format!(":{}", source.line),
                None => format!(" at {:#x}", self.offset),
            };
            let name = format!("{} {}{place}", self.directive.text(), symbol.function);
            Some(Label {
                name,
                function: symbol.function,
                source,
            })
        };
        (symbols.and_then(by_function)).unwrap_or_else(|| self.label_by_offset())
    }
}

/// Reads each binary once.
#[cfg(feature = "symbols")]
pub fn labels(constructs: &[&Construct]) -> Vec<Label> {
    let mut binaries = foldhash::HashMap::default();
    let label = |construct: &&Construct| {
        let binary = &construct.binary;
        let symbols = (binaries.entry((binary.file.clone(), binary.build_id.clone())))
            .or_insert_with(|| crate::symbols::Symbols::open(binary, &binary.file).ok());
        construct.label(symbols.as_ref())
    };
    constructs.iter().map(label).collect()
}

#[cfg(not(feature = "symbols"))]
pub fn labels(constructs: &[&Construct]) -> Vec<Label> {
    constructs.iter().map(|it| it.label_by_offset()).collect()
}
