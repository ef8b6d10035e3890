use unicode_width::UnicodeWidthStr;

use crate::text::printable;

const GAP: usize = 2;
/// Names are not shortened to less than this for the sake of the figures.
const NARROWEST: usize = 34;

/// Aligned columns: names on the left, then figures.
pub struct Table {
    title: String,
    /// Each with its depth in a tree.
    names: Vec<(String, usize)>,
    name_width: usize,
    /// Each with its title first.
    columns: Vec<Vec<String>>,
}

impl Table {
    pub fn new<'a>(
        title: &str,
        names: impl Iterator<Item = (&'a str, usize)>,
        name_width: usize,
    ) -> Self {
        Self {
            title: title.to_owned(),
            names: names
                .map(|(name, depth)| (name.to_owned(), depth))
                .collect(),
            name_width,
            columns: Vec::new(),
        }
    }

    pub fn column(&mut self, title: &str, cells: impl Iterator<Item = String>) {
        self.columns
            .push(std::iter::once(printable(title)).chain(cells).collect());
    }

    /// Columns that do not fit follow in further tables, which have only the rows that they need.
    /// Names are shortened only to make room for the first `kept` columns.
    pub fn fitted(&self, width: usize, kept: usize) -> String {
        let needed = |columns: &[Vec<String>]| columns.iter().map(|it| GAP + widest(it)).sum();
        let room = width.saturating_sub(needed(&self.columns[..kept.min(self.columns.len())]));
        let names = self.first_column(room.max(NARROWEST));
        let (mut blocks, mut rest) = (Vec::new(), &self.columns[..]);
        while !rest.is_empty() {
            let fits = |&count: &usize| widest(&names) + needed(&rest[..count]) <= width;
            let block;
            (block, rest) = rest.split_at((1..=rest.len()).take_while(fits).count().max(1));
            blocks.push(lines(&names, block, &self.rows_for(block)));
        }
        blocks.join("\n")
    }

    fn first_column(&self, room: usize) -> Vec<String> {
        let indented = |(name, depth): &(String, usize)| {
            // Deep recursion would push the figures off the screen.
            let indentation = 2 * (*depth).min(self.name_width / 2).min(room / 4);
            " ".repeat(indentation) + &shortened(name, self.name_width.min(room - indentation))
        };
        let names = self.names.iter().map(indented);
        std::iter::once(self.title.clone()).chain(names).collect()
    }

    /// The titles, the rows that have a figure, and those above them in the tree.
    fn rows_for(&self, columns: &[Vec<String>]) -> Vec<usize> {
        let (mut rows, mut depth_below) = (Vec::new(), 0);
        for (row, &(_, depth)) in self.names.iter().enumerate().rev() {
            let has_figure =
                |column: &Vec<String>| column.get(row + 1).is_some_and(|it| !it.is_empty());
            if depth < depth_below || columns.iter().any(has_figure) {
                rows.push(row + 1);
                depth_below = depth;
            }
        }
        std::iter::once(0).chain(rows.into_iter().rev()).collect()
    }
}

impl std::fmt::Display for Table {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let rows = Vec::from_iter(0..=self.names.len());
        formatter.write_str(&lines(&self.first_column(usize::MAX), &self.columns, &rows))
    }
}

fn widest(column: &[String]) -> usize {
    column.iter().map(|cell| cell.width()).max().unwrap_or(0)
}

fn lines(names: &[String], columns: &[Vec<String>], rows: &[usize]) -> String {
    let name_width = rows
        .iter()
        .map(|&row| names[row].width())
        .max()
        .unwrap_or(0);
    let widths = Vec::from_iter(columns.iter().map(|column| widest(column)));
    let line = |&row: &usize| {
        let mut line = names[row].clone() + &" ".repeat(name_width - names[row].width());
        for (column, width) in columns.iter().zip(&widths) {
            let cell = column.get(row).map_or("", String::as_str);
            line += &(" ".repeat(GAP + width - cell.width()) + cell);
        }
        format!("{}\n", line.trim_end())
    };
    rows.iter().map(line).collect()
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
