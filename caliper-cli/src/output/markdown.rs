//! GitHub's Markdown.

use caliper_data::text::printable;

use super::{BAD, Cell, GOOD, Sheet};

/// Users' text. A backslash would not keep `@name`, `#12` or an address from becoming a link, but
/// nothing happens inside a code span.
pub fn code(text: &str) -> String {
    let text = printable(text);
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest + 1);
    // One space at each end is dropped, unless there is nothing else.
    let is_padded =
        (text.starts_with(['`', ' ']) || text.ends_with(['`', ' '])) && !text.trim().is_empty();
    let padding = if is_padded { " " } else { "" };
    match text.as_str() {
        "" => text,
        _ => format!("{fence}{padding}{text}{padding}{fence}"),
    }
}

impl Sheet {
    /// Without the title. Headings, footers and numbers are our own text.
    pub fn markdown(&self) -> String {
        // A bar ends a cell even inside a code span.
        let line = |cells: Vec<String>| {
            let cells: Vec<_> = cells.iter().map(|cell| cell.replace('|', r"\|")).collect();
            format!("| {} |\n", cells.join(" | "))
        };
        let rule = |heading: &Cell| if heading.aligns_right { "--:" } else { ":--" }.to_owned();
        let mut text = line(self.headings.iter().map(plain).collect());
        text += &line(self.headings.iter().map(rule).collect());
        for row in &self.rows {
            text += &line(row.cells.iter().map(marked).collect());
        }
        let (shown, all) = (self.rows.len(), self.all);
        let rest = (all > shown).then(|| format!("{shown} of {all} rows."));
        for footer in self.footers.iter().chain(&rest) {
            text += &format!("\n{footer}\n");
        }
        text
    }
}

fn plain(cell: &Cell) -> String {
    let text: String = cell.shown.iter().map(|piece| piece.1.as_str()).collect();
    text.trim().to_owned()
}

fn marked(cell: &Cell) -> String {
    let stands_out = cell
        .shown
        .iter()
        .any(|piece| [BAD, GOOD].contains(&piece.0));
    match (cell.aligns_right, stands_out) {
        (true, true) => format!("**{}**", plain(cell)),
        (true, false) => plain(cell),
        (false, _) => {
            let span = |text: &String| match text.strip_prefix("  in ") {
                Some(caller) => format!("in {}", code(caller)),
                None => code(text),
            };
            let mut pieces = cell
                .shown
                .iter()
                .map(|piece| &piece.1)
                .filter(|it| !it.is_empty());
            let name = pieces.next().map(|name| code(name));
            Vec::from_iter(name.into_iter().chain(pieces.map(span))).join(" ")
        }
    }
}
