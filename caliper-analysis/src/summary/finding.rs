use serde::Serialize;

/// One topic of the summary.
#[derive(Serialize)]
pub struct Finding {
    pub topic: &'static str,
    pub needs_attention: bool,
    pub lines: Vec<String>,
}

pub fn finding(topic: &'static str, needs_attention: bool, lines: Vec<String>) -> Finding {
    Finding {
        topic,
        needs_attention,
        lines,
    }
}
