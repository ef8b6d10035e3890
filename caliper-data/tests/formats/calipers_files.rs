use caliper_data::value::Value;

use crate::{assert_close, read, sample, values};

const PROFILE: &str = "caliper/region-profile-4ranks-inclusive-count-mpi";

/// A json-split file with the nodes `main`, `main/a` and `main/a` again.
fn table(columns: &[&str], rows: &str) -> String {
    let described = columns
        .iter()
        .map(|&name| format!(r#"{{"is_value":{}}}"#, name != "path"));
    let described = described.collect::<Vec<_>>().join(",");
    let child = r#"{"label":"a","column":"path","parent":0}"#;
    format!(
        r#"{{"data":[{rows}],"columns":{columns:?},"column_metadata":[{described}],
        "nodes":[{{"label":"main","column":"path"}},{child},{child}]}}"#
    )
}

#[test]
fn both_formats_give_our_columns_and_zeros_for_absent_ranks() {
    for (extension, worker) in [("json", 0.000006), ("cali", 7.264e-6)] {
        let data = read(&sample(&format!("{PROFILE}.{extension}")));
        let mut columns = data.header.columns.clone();
        columns.sort();
        assert_eq!(columns, ["count", "time", "time (inc)"]);
        assert_eq!(data.header.tree.len(), 17);
        assert_eq!(values(&data, "worker", "time")[0], worker);
        assert_eq!(
            values(&data, "main/io_rank0", "count"),
            [1.0, 0.0, 0.0, 0.0]
        );
        assert_eq!(data.header.number("mpi.world.size"), Some(4.0));
        assert_eq!(data.header.metadata["variant"], Value::from("a,b=c"));
        assert!(data.header.notes[0].contains("`time (inc)` exceeds"));
    }
}

#[test]
fn derived_times_equal_calipers_own() {
    let text = sample("caliper/spot-4ranks.cali");
    let whole = read(&text);
    assert_eq!(whole.header.notes.len(), 1);
    for (column, suffix) in [("time", " (exc),"), ("time (inc)", ",")] {
        let without = text.replace(&format!("Total time{suffix}"), "a,");
        let derived = read(&without.replace(&format!("Avg time/rank{suffix}"), "b,"));
        for path in ["main", "main/mainloop/solve", "main/rec/rec"] {
            assert_close(
                &values(&derived, path, column),
                &values(&whole, path, column),
                1e-6,
            );
        }
    }
}

#[test]
fn odd_names_are_unescaped() {
    for extension in ["json", "cali"] {
        let tree = read(&sample(&format!("caliper/odd-names.{extension}")))
            .header
            .tree;
        for name in ["a/b", "a,b", "a=b", "a\\b", "a\nb", "q\"x'", "trail ", ""] {
            assert!(
                tree.find(&["main", name]).is_some(),
                "{name:?} in {extension}"
            );
        }
    }
}

#[test]
fn a_spot_summary_becomes_the_mean_over_all_ranks() {
    let data = read(&sample("caliper/spot-4ranks.cali"));
    assert_eq!(values(&data, "worker", "time (inc)"), [0.0124557 / 4.0]);
    assert_eq!(values(&data, "worker", "Max time/rank"), [0.00320854]);
    assert_eq!(values(&data, "main/io_rank0", "count"), [0.25]);
    assert!(data.header.notes[0].contains("summary"));
}

#[test]
fn an_event_trace_is_summed_by_path() {
    let data = read(&sample("caliper/event-trace-1rank.cali"));
    assert_eq!(data.header.columns, ["time", "count", "time (inc)"]);
    assert_eq!(values(&data, "worker", "time"), [(2004.0 + 2024.0) / 1e9]);
    assert_eq!(values(&data, "worker/kernel", "time"), [0.003072692]);
    assert_eq!(values(&data, "worker/kernel", "count"), [1.0]);
    assert!(data.header.notes[0].contains("event trace"));
}

#[test]
fn duplicate_rows_and_equal_siblings_are_merged() {
    let columns = ["mpi.rank", "time", "max#memory", "path"];
    let data = read(&table(
        &columns,
        "[2,1.0,5,1],[0,0.5,null,0],[2,2.0,7,2],[2,4.0,6,1]",
    ));
    assert_eq!(data.header.tree.len(), 2);
    assert_eq!(values(&data, "main/a", "time"), [0.0, 0.0, 7.0]);
    assert_eq!(values(&data, "main/a", "max#memory"), [0.0, 0.0, 7.0]);
    assert_eq!(values(&data, "main", "time (inc)"), [0.5, 0.0, 7.0]);
}

#[test]
fn a_file_of_one_rank_gives_one_lane() {
    let data = read(&table(
        &["mpi.rank", "time", "path"],
        "[70000,1.0,0],[70000,2.0,1]",
    ));
    assert_eq!(
        data.lanes.iter().map(|lane| lane.rank).collect::<Vec<_>>(),
        [70_000]
    );
}

#[test]
fn early_releases_count_microseconds_and_snapshots() {
    let columns = ["count", "sum#time.duration", "path"];
    let early = read(&table(&columns, "[2,1500.000000,0]"));
    assert_eq!(early.header.columns, ["snapshots", "time", "time (inc)"]);
    assert_eq!(values(&early, "main", "time"), [0.0015]);
    assert!(early.header.notes[0].contains("microseconds"));
    let later = read(&table(&columns, "[2,1500.25,0]"));
    assert_eq!(values(&later, "main", "time"), [1500.25]);
}

#[test]
fn sampled_call_stacks_are_the_hierarchy() {
    let stacks = table(&["time", "path"], "[1.5,1]");
    let stacks = stacks.replace("\"path\"", "\"source.function#callpath.address\"");
    assert_eq!(values(&read(&stacks), "main/a", "time"), [1.5]);
}

#[test]
fn a_byte_order_mark_crlf_and_blank_lines_change_nothing() {
    for name in [
        "caliper/odd-names.json",
        "caliper/odd-names.cali",
        "format-1/profile.cali",
    ] {
        let clean = sample(name);
        let saved = format!("\u{feff}\r\n{}", clean.trim_end().replace('\n', "\r\n\r\n"));
        assert_eq!(read(&saved), read(&clean), "{name}");
    }
}
