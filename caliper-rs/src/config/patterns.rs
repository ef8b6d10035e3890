//! The lists of names that filters take.

use caliper_data::config_syntax::{call, split, unquote};
use caliper_data::profile::Function;
use regex_lite::Regex;

/// A region's name, and the function that it is the short name of.
pub type RegionName = (&'static str, Option<&'static Function>);

/// Names, `match(..)`, `startswith(..)` and `regex(..)`.
#[derive(Clone, Debug, Default)]
pub struct Patterns {
    names: Vec<String>,
    prefixes: Vec<String>,
    expressions: Vec<Regex>,
}

impl Patterns {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut patterns = Self::default();
        for piece in split(text)? {
            match call(piece) {
                Some(("match", names)) => patterns
                    .names
                    .extend(split(names)?.into_iter().map(unquote)),
                Some(("startswith", names)) => patterns
                    .prefixes
                    .extend(split(names)?.into_iter().map(unquote)),
                Some(("regex", expression)) => {
                    // Backslashes belong to the expression. As in Caliper, it covers the whole name.
                    let whole = format!("^(?:{})$", expression.trim().trim_matches('"'));
                    let compiled =
                        Regex::new(&whole).map_err(|cause| format!("{piece}: {cause}"))?;
                    patterns.expressions.push(compiled);
                }
                _ => patterns.names.push(unquote(piece)),
            }
        }
        Ok(patterns)
    }

    /// A list may also spell a function as a profile does that tells it from its namesakes.
    pub fn matches_region(&self, (name, function): RegionName) -> bool {
        let mut longer = self.names.iter().filter(|known| known.contains(':'));
        self.matches(name) || function.is_some_and(|it| longer.any(|known| it.is_called(known)))
    }

    pub fn matches(&self, name: &str) -> bool {
        self.names.iter().any(|known| known == name)
            || self.prefixes.iter().any(|prefix| name.starts_with(prefix))
            || self
                .expressions
                .iter()
                .any(|expression| expression.is_match(name))
    }
}
