use unicode_width::UnicodeWidthStr;

use crate::text::printable;

/// Aligned columns: names on the left, then figures.
pub struct Table {
    columns: Vec<Vec<String>>,
}

impl Table {
    /// Each name comes with its depth in a tree.
    pub fn new<'a>(
        title: &str,
        names: impl Iterator<Item = (&'a str, usize)>,
        width: usize,
    ) -> Self {
        // Deep recursion would push the figures off the screen.
        let indented = |(name, depth): (&str, usize)| {
            "  ".repeat(depth.min(width / 2)) + &shortened(name, width)
        };
        Self {
            columns: vec![
                std::iter::once(title.to_owned())
                    .chain(names.map(indented))
                    .collect(),
            ],
        }
    }

    pub fn column(&mut self, title: &str, cells: impl Iterator<Item = String>) {
        self.columns
            .push(std::iter::once(printable(title)).chain(cells).collect());
    }
}

impl std::fmt::Display for Table {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let width =
            |column: &Vec<String>| column.iter().map(|cell| cell.width()).max().unwrap_or(0);
        let widths: Vec<_> = self.columns.iter().map(width).collect();
        for row in 0..self.columns[0].len() {
            let mut line = String::new();
            for (position, (column, width)) in self.columns.iter().zip(&widths).enumerate() {
                let cell = column.get(row).map_or("", String::as_str);
                let padding = " ".repeat(width - cell.width());
                line += &if position == 0 {
                    format!("{cell}{padding}")
                } else {
                    format!("  {padding}{cell}")
                };
            }
            writeln!(formatter, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

/// Keeps both ends, which is where long names differ.
fn shortened(name: &str, width: usize) -> String {
    let characters: Vec<char> = printable(name).chars().collect();
    if characters.len() <= width {
        return characters.into_iter().collect();
    }
    let (head, tail) = (width / 2, width.saturating_sub(1) / 2);
    characters[..head]
        .iter()
        .chain(&['…'])
        .chain(&characters[characters.len() - tail..])
        .collect()
}
