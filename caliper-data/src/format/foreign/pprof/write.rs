use std::io::{self, Write};

use prost::Message;

use super::messages::{Function, Label, Line, Location, Mapping, Profile, Sample, ValueType};
use super::{METADATA, NANOSECONDS, NOTE, RANK};
use crate::format::foreign::frames::{self, Frames};
use crate::format::foreign::strings::Strings;
use crate::profile::{Data, column, key};
use crate::unit::Unit;

const MAPPING: u64 = 1;

/// Each of the exclusive `columns` is a sample type, and the first is the default.
pub fn write(out: &mut dyn Write, data: &Data, columns: &[(usize, Unit)]) -> io::Result<()> {
    let (header, tree) = (&data.header, &data.header.tree);
    let frames = Frames::new(tree);
    let mut strings = Strings::default();
    let mut text = |text: &str| strings.number(text) as i64;
    text("");
    let mut profile = Profile::default();
    for &(column, unit) in columns {
        profile.sample_types.push(ValueType {
            name: text(&column::without_unit(&header.columns[column])),
            unit: text(match unit {
                Unit::Seconds => "nanoseconds",
                Unit::Bytes => "bytes",
                _ => "count",
            }),
        });
    }
    profile.default_sample_type = profile.sample_types.first().map_or(0, |it| it.name);
    profile.mappings.push(Mapping {
        id: MAPPING,
        file: text(&frames::program(header).unwrap_or_default()),
        // Or pprof would look for the program.
        has_functions: true,
    });
    for (&path, id) in frames.paths.iter().zip(1..) {
        let source = tree.source(path);
        let line = source.map_or(0, |at| at.line.into());
        profile.functions.push(Function {
            id,
            name: text(tree.name(path)),
            // Were it the same, pprof would take the name for C++ and cut out what is in brackets.
            system_name: 0,
            file: text(source.map_or("", |at| &at.file)),
            start_line: line,
        });
        let function_id = id;
        profile.locations.push(Location {
            id,
            mapping_id: MAPPING,
            lines: vec![Line { function_id, line }],
        });
    }
    let nanoseconds = |key| (header.number(key).unwrap_or(0.0) * NANOSECONDS) as i64;
    profile.start_nanoseconds = nanoseconds(key::START_TIME);
    profile.duration_nanoseconds = nanoseconds(key::ELAPSED);
    let notes = header.notes.iter().map(|note| format!("{NOTE}{note}"));
    // pprof prints the comments above each report, so these are only what changes a figure's meaning.
    let kept = [key::PARTIAL, key::MISSING_RANKS].into_iter();
    let facts =
        kept.filter_map(|key| Some(format!("{METADATA}{key}={}", header.metadata.get(key)?)));
    profile.comments = notes.chain(facts).map(|it| text(&it)).collect();
    let rank = text(RANK);
    profile.strings = strings.list.into_iter().map(String::into_bytes).collect();
    out.write_all(&profile.encode_to_vec())?;

    // Messages that follow one another read as one, so no more than a rank is held at once.
    for lane in data.ranks() {
        let sample = |path| {
            let value = |&(column, unit): &(usize, Unit)| {
                let scale = if unit == Unit::Seconds {
                    NANOSECONDS
                } else {
                    1.0
                };
                (lane.row(path)[column] * scale).round() as i64
            };
            let values: Vec<_> = columns.iter().map(value).collect();
            // A rank with nothing but zeros still counts in the means.
            (path == 0 || values.iter().any(|&value| value != 0)).then(|| Sample {
                location_ids: (frames.stack(tree, path).map(|frame| frame as u64 + 1)).collect(),
                values,
                // pprof drops a label of 0 that has no unit.
                labels: vec![Label {
                    key: rank,
                    text: 0,
                    number: lane.rank.into(),
                    unit: rank,
                }],
            })
        };
        let part = Profile {
            samples: (0..tree.len()).filter_map(sample).collect(),
            ..Profile::default()
        };
        out.write_all(&part.encode_to_vec())?;
    }
    Ok(())
}
