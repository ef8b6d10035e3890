//! Writes a profile one lane at a time.

use std::io::{self, BufWriter, Write};

use super::details::Details;
use super::layout::{Layout, lane_columns};
use super::syntax::Syntax;
use super::{Columns, Format, cali, json};
use crate::profile::{Data, Header, Lane, Part};

/// Text is handed on in pieces of about this size, so the output needs no buffer of its own.
const PIECE_BYTES: usize = 1 << 16;

/// Of the lanes it keeps only their messages. The first lane fixes the kind of [`Part`].
pub struct Writer<W: Write> {
    out: W,
    text: Vec<u8>,
    syntax: Box<dyn Syntax>,
    layout: Layout,
    details: Details,
    lane_columns: Option<&'static [&'static str]>,
    all_finite: bool,
}

impl<W: Write> Writer<W> {
    /// Fixes the paths and columns.
    pub fn new(out: W, header: &Header, format: Format, columns: Columns) -> io::Result<Self> {
        let (syntax, names): (Box<dyn Syntax>, Vec<String>) = match format {
            Format::JsonSplit => (Box::<json::Writer>::default(), json::names(&header.tree)),
            Format::Cali => (Box::<cali::Writer>::default(), cali::names(&header.tree)),
        };
        Ok(Self {
            out,
            text: Vec::new(),
            syntax,
            layout: Layout::new(header, &names, columns),
            details: Details::new(&header.tree, &names),
            lane_columns: None,
            all_finite: true,
        })
    }

    /// Lanes come in order of rank, in the layout of the header given to [`new`](Self::new).
    pub fn lane(&mut self, lane: &Lane) -> io::Result<()> {
        if self.start(&lane.part) != lane_columns(&lane.part) {
            let cause = "a file holds whole ranks, threads or iterations, but not a mix";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        }
        self.details.add_lane(lane);
        self.syntax.start_lane(&self.layout, lane);
        let nodes = self.layout.nodes.iter().enumerate();
        for (position, node) in nodes.filter(|(_, node)| lane.has_row(node.path)) {
            let row = lane.row(node.path);
            self.all_finite &= row.iter().all(|value| value.is_finite());
            self.syntax.row(&mut self.text, &self.layout, position, row);
            if self.text.len() >= PIECE_BYTES {
                self.out.write_all(&self.text)?;
                self.text.clear();
            }
        }
        Ok(())
    }

    /// Takes the metadata, notes and loops from `header`, and flushes the output.
    pub fn finish(mut self, header: &Header) -> io::Result<W> {
        self.start(&Part::Whole);
        if !self.all_finite {
            let note = "values that were infinite or not a number are written as 0";
            self.details.notes.push(note.to_owned());
        }
        self.details.add_header(header);
        self.out.write_all(&self.text)?;
        let mut rest = BufWriter::with_capacity(PIECE_BYTES, &mut self.out);
        self.syntax
            .finish(&mut rest, &self.layout, header, &self.details)?;
        rest.flush()?;
        drop(rest);
        Ok(self.out)
    }

    /// Starts the file for lanes like `part` unless it is started, and returns its lane columns.
    fn start(&mut self, part: &Part) -> &'static [&'static str] {
        self.lane_columns.get_or_insert_with(|| {
            let columns = lane_columns(part);
            self.syntax.start(&mut self.text, &self.layout, columns);
            columns
        })
    }
}

/// Writes a profile that is in memory.
pub fn write(out: impl Write, data: &Data, format: Format, columns: Columns) -> io::Result<()> {
    let mut writer = Writer::new(out, &data.header, format, columns)?;
    data.lanes.iter().try_for_each(|lane| writer.lane(lane))?;
    writer.finish(&data.header).map(drop)
}
