use std::io;

use super::details::Details;
use super::layout::Layout;
use crate::profile::{Header, Lane};

/// What differs between the formats. Methods append to `text`.
pub(super) trait Syntax: Send {
    /// `lane_columns` are those of all lanes to come.
    fn start(&mut self, text: &mut Vec<u8>, layout: &Layout, lane_columns: &'static [&str]);
    fn start_lane(&mut self, layout: &Layout, lane: &Lane);
    /// `node` is a position in `layout.nodes`.
    fn row(&mut self, text: &mut Vec<u8>, layout: &Layout, node: usize, row: &[f64]);
    /// The messages of a large job make this part long too.
    fn finish(
        &mut self,
        out: &mut dyn io::Write,
        layout: &Layout,
        header: &Header,
        details: &Details,
    ) -> io::Result<()>;
}
