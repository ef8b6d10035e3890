use std::fmt;

use caliper_analysis::cores::{self, SharedCores};
use caliper_data::text::printable;
use serde::Serialize;

use super::{FAINT, Link, STRONG, Sheet, WARNING};

/// A result for people: what it is about, lines by topic, and tables. A command prints it, and the
/// report's page of that command shows it.
#[derive(Default, Serialize)]
pub struct Screen {
    /// The file, and facts about it.
    subject: Option<(String, String)>,
    command: Option<String>,
    findings: Vec<Finding>,
    sheets: Vec<Sheet>,
    #[serde(skip)]
    topic_width: usize,
}

#[derive(Serialize)]
struct Finding {
    topic: String,
    needs_attention: bool,
    lines: Vec<String>,
    link: Option<Link>,
}

impl Screen {
    pub fn new(file: &str, facts: &str, command: Option<&str>, topic_width: usize) -> Self {
        Self {
            subject: Some((printable(file), printable(facts))),
            command: command.map(printable),
            topic_width,
            ..Self::default()
        }
    }

    /// For a command whose tables have titles of their own.
    pub fn untitled() -> Self {
        Self {
            topic_width: 12,
            ..Self::default()
        }
    }

    pub fn line(&mut self, topic: &str, line: &str) {
        self.lines(topic, false, &[line.to_owned()]);
    }

    pub fn lines(&mut self, topic: &str, needs_attention: bool, lines: &[String]) {
        self.linked_lines(topic, needs_attention, lines, None);
    }

    pub fn linked_lines(
        &mut self,
        topic: &str,
        needs_attention: bool,
        lines: &[String],
        link: Option<Link>,
    ) {
        if !lines.is_empty() {
            self.findings.push(Finding {
                topic: topic.to_owned(),
                needs_attention,
                lines: lines.iter().map(|line| printable(line)).collect(),
                link,
            });
        }
    }

    /// Comes before all else. `figures` names what a lack of cores may explain.
    pub fn cores<'a>(&mut self, runs: impl IntoIterator<Item = &'a SharedCores>, figures: &str) {
        self.lines("Cores", true, &cores::warning(runs, figures));
    }

    pub fn notes(&mut self, notes: &[String]) {
        self.lines("Note", true, notes);
    }

    pub fn above(mut self, sheets: impl IntoIterator<Item = Sheet>) -> Self {
        self.sheets.extend(sheets);
        self
    }

    /// Leaves out the middle of each table that has more than `rows`.
    pub fn keep_ends(mut self, rows: usize) -> Self {
        for sheet in self.sheets.iter_mut().filter(|it| it.rows.len() > rows) {
            sheet.rows.drain(rows / 2..sheet.rows.len() - rows / 2);
        }
        self
    }

    pub fn print(&self) -> anyhow::Result<()> {
        Ok(super::print(&self.to_string())?)
    }
}

/// The styled text, with a blank line before each table.
impl fmt::Display for Screen {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((file, facts)) = &self.subject {
            writeln!(out, "{STRONG}{file}{STRONG:#}: {facts}")?;
            if let Some(command) = &self.command {
                writeln!(out, "{FAINT}{command}{FAINT:#}")?;
            }
            writeln!(out)?;
        }
        let width = self.topic_width;
        for finding in &self.findings {
            let style = match finding.needs_attention {
                true => WARNING.bold(),
                false => STRONG,
            };
            let mut topic = finding.topic.as_str();
            for line in &finding.lines {
                writeln!(out, "{style}{topic:width$}{style:#}{line}")?;
                topic = "";
            }
        }
        let mut is_first = self.subject.is_none() && self.findings.is_empty();
        for sheet in &self.sheets {
            let gap = if is_first { "" } else { "\n" };
            write!(out, "{gap}{sheet}")?;
            is_first = false;
        }
        Ok(())
    }
}
