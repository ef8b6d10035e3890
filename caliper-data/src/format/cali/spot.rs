//! Spot's summary: one row a path, with statistics over ranks. Thicket groups only such files.

use std::io::{self, Write};

use super::stream::{Stream, names as spelled_names};
use super::{REGION_PROFILE, built_in, property};
use crate::format::details::Details;
use crate::format::layout::{Layout, Metric};
use crate::format::{Columns, names};
use crate::profile::spot::{SUMMARIZED, VARIANCE};
use crate::profile::{Header, Spread, Summary, column, key};

type Statistic = fn(&Spread) -> f64;

const STATISTICS: [(&str, Statistic); 4] = [
    ("min", |spread| spread.min),
    ("max", |spread| spread.max),
    ("avg", Spread::mean),
    ("sum", |spread| spread.sum),
];

/// Writes Spot's columns, and then each of the header's own as its mean over ranks.
pub fn write_spot(
    mut out: impl Write,
    header: &Header,
    summary: &Summary,
    with_variance: bool,
) -> io::Result<()> {
    let spelled = spelled_names(&header.tree);
    let mut layout = Layout::new(header, &spelled, Columns::Ours);
    let mut columns = spot_columns(header);
    let variance = Metric {
        name: VARIANCE.to_owned(),
        attribute: Some(format!("variance#{}", SUMMARIZED[0].attribute)),
        seconds: false,
        source: None,
    };
    columns.extend(with_variance.then_some((variance, Spread::mean as Statistic)));
    let spot_metrics: Vec<_> = columns
        .iter()
        .flat_map(|(metric, _)| metric.attribute.clone())
        .collect();
    // A header that was read from a summary has Spot's columns among its own.
    layout
        .metrics
        .retain(|own| columns.iter().all(|(spots, _)| spots.name != own.name));
    columns.extend(
        layout
            .metrics
            .drain(..)
            .map(|metric| (metric, Spread::mean as Statistic)),
    );

    let text = &mut Vec::new();
    let mut stream = Stream::new(text, &layout);
    let channel = stream.attribute(
        text,
        names::SPOT_CHANNEL,
        built_in::STRING,
        property::SKIP_EVENTS,
    );
    let channel = stream.node(text, channel, REGION_PROFILE, None);
    let attributes: Vec<_> = columns
        .iter()
        .map(|(metric, _)| stream.metric(text, metric))
        .collect();
    stream.set_columns(&attributes, Some(channel));
    for (position, node) in layout.nodes.iter().enumerate() {
        stream.start_row(text, &layout, position);
        for (metric, statistic) in &columns {
            let spread = metric
                .source
                .map(|source| summary.spread(node.path, source));
            text.push(b'=');
            let value = match spread {
                None if metric.name == VARIANCE => summary.variance(node.path),
                _ => statistic(&spread.unwrap_or_default()),
            };
            metric.push(text, value);
        }
        text.push(b'\n');
    }

    let mut metadata = header.metadata.clone();
    metadata
        .entry(key::WORLD_SIZE.to_owned())
        .or_insert(summary.ranks().into());
    let spot_metadata = [
        ("spot.metrics", spot_metrics.join(",").into()),
        ("spot.timeseries.metrics", "".into()),
        ("spot.format.version", 2.into()),
        ("spot.options", "region.count,time.exclusive".into()),
        ("spot.channels", REGION_PROFILE.into()),
    ];
    metadata.extend(spot_metadata.map(|(key, value)| (key.to_owned(), value)));
    let mut details = Details::new(&header.tree, &spelled);
    details.add_header(header);
    stream.finish(text, &metadata, &details)?;
    out.write_all(text)?;
    out.flush()
}

fn spot_columns(header: &Header) -> Vec<(Metric, Statistic)> {
    let mut columns = Vec::new();
    for figure in SUMMARIZED
        .iter()
        .filter(|figure| header.column(figure.column).is_some())
    {
        for ((operation, statistic), title) in STATISTICS.into_iter().zip(figure.titles) {
            let metric = Metric {
                name: title.to_owned(),
                attribute: Some(format!("{operation}#{}", figure.attribute)),
                seconds: figure.column != column::COUNT,
                source: header.column(figure.column),
            };
            columns.push((metric, statistic));
        }
    }
    columns
}
