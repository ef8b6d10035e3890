use serde::Serialize;

/// What a row or a finding is about. The report leads from it to the timeline and the source.
#[derive(Clone, Default, Serialize)]
pub struct Link {
    /// A call path as in CSV and JSON, or the end of one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The MPI function that is called there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// `FILE:LINE`, if it is not that of the path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Empty for all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ranks: Vec<u32>,
    /// Seconds since the run began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<[f64; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<u32>,
}

impl Link {
    pub fn region(path: impl Into<String>) -> Self {
        Self {
            path: Some(path.into()),
            ..Self::default()
        }
    }

    pub fn on(self, ranks: &[u32]) -> Self {
        let ranks = ranks.to_vec();
        Self { ranks, ..self }
    }
}
