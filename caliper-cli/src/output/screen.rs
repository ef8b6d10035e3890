use std::fmt::Write;

use anstyle::Style;
use caliper_data::text::printable;

use super::{FAINT, STRONG, WARNING};

/// The top of a result for people: what it is about, and then lines by topic.
pub struct Screen {
    text: String,
    topic_width: usize,
}

impl Screen {
    pub fn new(file: &str, facts: &str, command: Option<&str>, topic_width: usize) -> Self {
        let (file, facts) = (printable(file), printable(facts));
        let command = command.map(|command| format!("{FAINT}{}{FAINT:#}\n", printable(command)));
        let command = command.unwrap_or_default();
        let text = format!("{STRONG}{file}{STRONG:#}: {facts}\n{command}\n");
        Self { text, topic_width }
    }

    pub fn line(&mut self, topic: &str, line: &str) {
        self.add(STRONG, topic, line);
    }

    pub fn lines(&mut self, topic: &str, needs_attention: bool, lines: &[String]) {
        let style = if needs_attention {
            WARNING.bold()
        } else {
            STRONG
        };
        for (index, line) in lines.iter().enumerate() {
            self.add(style, if index == 0 { topic } else { "" }, line);
        }
    }

    pub fn notes(&mut self, notes: &[String]) {
        self.lines("Note", true, notes);
    }

    /// The styled text, with a blank line before each table.
    pub fn above(self, tables: impl IntoIterator<Item = String>) -> String {
        (tables.into_iter()).fold(self.text, |text, table| text + "\n" + &table)
    }

    fn add(&mut self, style: Style, topic: &str, line: &str) {
        let (width, line) = (self.topic_width, printable(line));
        let _ = writeln!(self.text, "{style}{topic:width$}{style:#}{line}");
    }
}
