use std::io;

use super::stream::{LABEL, Stream, escape};
use super::{built_in, property};
use crate::format::details::Details;
use crate::format::layout::{Layout, Metric};
use crate::format::number::push_integer;
use crate::format::syntax::Syntax;
use crate::format::{Columns, names};
use crate::profile::{Header, Lane, Part};

#[derive(Default)]
pub struct Writer {
    stream: Stream,
    /// The current lane's values of the lane columns, each after a `=`.
    lane: String,
}

impl Syntax for Writer {
    fn start(&mut self, text: &mut Vec<u8>, layout: &Layout, lane_columns: &'static [&str]) {
        let mut stream = Stream::new(text, layout);
        let mut attributes = Vec::new();
        for &name in lane_columns {
            let kind = match name {
                names::LOOP => built_in::STRING,
                _ => built_in::INT,
            };
            attributes.push(stream.attribute(text, name, kind, LABEL | property::PROCESS_SCOPE));
        }
        attributes.extend(
            layout
                .metrics
                .iter()
                .map(|metric| stream.metric(text, metric)),
        );
        if layout.columns != Columns::Ours {
            let order = Metric {
                name: names::NODE_ORDER.to_owned(),
                attribute: Some("min#aggregate.slot".to_owned()),
                seconds: false,
                source: None,
            };
            attributes.push(stream.metric(text, &order));
        }
        stream.set_columns(&attributes, None);
        self.stream = stream;
    }

    fn start_lane(&mut self, _: &Layout, lane: &Lane) {
        let rank = lane.rank;
        self.lane = match &lane.part {
            Part::Whole => format!("={rank}"),
            Part::Thread(thread) => format!("={rank}={thread}"),
            Part::Iterations { name, first } => format!("={rank}={}={first}", escape(name)),
        };
    }

    fn row(&mut self, text: &mut Vec<u8>, layout: &Layout, node: usize, row: &[f64]) {
        self.stream.start_row(text, layout, node);
        text.extend_from_slice(self.lane.as_bytes());
        layout.push_row(text, b'=', row);
        if layout.columns != Columns::Ours {
            text.push(b'=');
            push_integer(text, node);
        }
        text.push(b'\n');
    }

    fn finish(
        &mut self,
        out: &mut dyn io::Write,
        _: &Layout,
        header: &Header,
        details: &Details,
    ) -> io::Result<()> {
        let mut text = Vec::new();
        self.stream.finish(&mut text, &header.metadata, details)?;
        out.write_all(&text)
    }
}
