use caliper_data::format::{self, Columns, Format};
use caliper_data::profile::*;
use serde_json::json;

use crate::{FORMATS, read, sample, values, written};

/// Two ranks, with paths visited in an order that is not sorted.
fn profile() -> Data {
    let mut header = Header::default();
    let main = header.tree.insert(None, "main");
    let solve = header.tree.insert(Some(main), "solve");
    let io = header.tree.insert(Some(main), "i/o, é");
    header.tree.set_source(
        solve,
        Source {
            file: "src/main.rs".into(),
            line: 7,
        },
    );
    header.columns = ["time", "time (inc)", "count", "residual"]
        .map(String::from)
        .to_vec();
    header.set(key::WORLD_SIZE, 2);
    header.set("nodes", 16);
    header.note("a note");
    header.loops.push(Loop {
        name: "cycle".into(),
        stride: 2,
        blocks: vec![Block {
            first: 0,
            iterations: 2,
            seconds: Spread::of(1, 0.75),
        }],
    });
    let mut lanes = vec![Lane::zeroed(0, &header), Lane::zeroed(1, &header)];
    lanes[0]
        .row_mut(main)
        .copy_from_slice(&[0.5, 2.000000001, 1.0, 0.0]);
    lanes[0]
        .row_mut(solve)
        .copy_from_slice(&[1.5, 1.5, 4.0, 1e-30]);
    lanes[0]
        .row_mut(io)
        .copy_from_slice(&[1e-9, 1e-9, 1.0, 0.0]);
    lanes[1]
        .row_mut(main)
        .copy_from_slice(&[0.7, 0.7, 1.0, 0.0]);
    lanes[1].sent.push(Traffic {
        to: 0,
        messages: 3,
        bytes: 24,
    });
    Data { header, lanes }
}

#[test]
fn saved_files_of_version_1_are_read() {
    assert_eq!(read(&sample("format-1/profile.json")), profile());
    assert_eq!(read(&sample("format-1/profile.cali")), profile());
}

#[test]
fn files_rewritten_by_cali_query_keep_their_figures_and_notes() {
    for name in ["format-1/cali-query.json", "format-1/cali-query.cali"] {
        let data = read(&sample(name));
        assert_eq!(values(&data, "main/solve", "time"), [1.5, 0.0]);
        assert_eq!(data.header.notes, ["a note"]);
        assert_eq!(data.header.number("nodes"), Some(16.0));
    }
}

#[test]
fn json_is_ascii_with_sorted_nodes_dense_rows_and_plain_metadata() {
    let text = written(&profile(), Format::JsonSplit, Columns::Ours);
    assert!(text.is_ascii());
    let file: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert_eq!(
        file["nodes"][1],
        json!({"label": "i/o, é", "column": "path", "parent": 0})
    );
    assert_eq!(file["data"][2], json!([2, 0, 1.5, 1.5, 4, 1e-30, 2]));
    assert_eq!(file["data"][5], json!([2, 1, 0.0, 0.0, 0, 0, 2]));
    assert_eq!(file["column_metadata"][0], json!({"is_value": false}));
    assert_eq!(
        (&file["mpi.world.size"], &file["metadata.nodes"]),
        (&json!(2), &json!(16))
    );
    assert_eq!(file["caliper-rs.notes"], "a note");
}

#[test]
fn calipers_columns_are_read_back_as_ours() {
    for format in FORMATS {
        let columns = Columns::Caliper {
            inclusive: false,
            calls: true,
        };
        let data = read(&written(&profile(), format, columns));
        assert_eq!(data.header.columns, ["time", "count", "time (inc)"]);
        assert_eq!(values(&data, "main/solve", "count"), [4.0, 0.0]);
    }
}

#[test]
fn a_spot_summary_counts_absent_ranks_as_zero() {
    let (data, mut bytes) = (profile(), Vec::new());
    format::write_spot(&mut bytes, &data.header, &data.summary(), false).unwrap();
    let spot = format::read(&bytes).unwrap();
    let expected = [
        ("Min time/rank", 0.0),
        ("Max time/rank", 1.5),
        ("Avg time/rank (exc)", 0.75),
        ("Calls (total)", 4.0),
        ("time", 0.75),
        ("residual", 5e-31),
    ];
    for (column, value) in expected {
        assert_eq!(values(&spot, "main/solve", column), [value], "{column}");
    }
    assert_eq!(spot.header.tree, data.header.tree);
}

#[test]
fn a_snapshot_gives_its_own_rank_even_without_regions() {
    for mut header in [profile().header, Header::default()] {
        header.set(key::RANK, 99_999);
        let lanes = vec![Lane::zeroed(99_999, &header)];
        let data = Data { header, lanes };
        for format in FORMATS {
            assert_eq!(read(&written(&data, format, Columns::Ours)), data);
        }
    }
}

#[test]
fn values_that_json_lacks_become_zero_with_a_note() {
    let mut data = profile();
    data.lanes[0].row_mut(1)[3] = f64::NAN;
    data.lanes[1].row_mut(1)[3] = f64::INFINITY;
    for format in FORMATS {
        let data = read(&written(&data, format, Columns::Ours));
        assert_eq!(values(&data, "main/solve", "residual"), [0.0, 0.0]);
        assert!(data.header.notes[1].contains("infinite"));
    }
}

#[test]
fn a_carriage_return_is_made_visible_in_cali_files() {
    let mut data = profile();
    data.header.tree.insert(None, "a\rb");
    data.lanes = vec![Lane::zeroed(0, &data.header)];
    let tree = read(&written(&data, Format::Cali, Columns::Ours))
        .header
        .tree;
    assert_eq!(tree.name(3), "a␍b");
}

#[test]
fn the_error_of_time_is_read_with_it() {
    let mut data = profile();
    data.header.columns[3] = column::TIME_ERROR.into();
    for format in FORMATS {
        let text = written(&data, format, Columns::Ours);
        let columns = |wanted| {
            format::read_columns(text.as_bytes(), &[wanted])
                .unwrap()
                .header
                .columns
        };
        assert_eq!(columns("time"), ["time", "time error"]);
        assert_eq!(columns("count"), ["count"]);
    }
}

#[test]
fn kinds_of_lanes_do_not_mix() {
    let mut data = profile();
    data.lanes[1].part = Part::Thread(0);
    let error = format::write(Vec::new(), &data, Format::Cali, Columns::Ours).unwrap_err();
    assert!(error.to_string().contains("not a mix"));
}
