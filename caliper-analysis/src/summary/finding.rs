use serde::Serialize;

use crate::paths::Region;

/// One topic of the summary.
#[derive(Serialize)]
pub struct Finding {
    pub topic: &'static str,
    pub needs_attention: bool,
    pub lines: Vec<String>,
    #[serde(skip)]
    pub about: Option<About>,
}

/// The place in the program that a finding names.
pub enum About {
    /// A call path or its end, on these ranks or else on all.
    Region(String, Vec<u32>),
    /// `FILE:LINE`.
    Line(String),
}

impl About {
    pub fn region(region: &Region, ranks: &[u32]) -> Self {
        Self::Region(region.path.clone(), ranks.to_vec())
    }
}

impl Finding {
    pub fn about(self, about: impl Into<Option<About>>) -> Self {
        let about = about.into();
        Self { about, ..self }
    }
}

pub fn finding(topic: &'static str, needs_attention: bool, lines: Vec<String>) -> Finding {
    Finding {
        topic,
        needs_attention,
        lines,
        about: None,
    }
}
