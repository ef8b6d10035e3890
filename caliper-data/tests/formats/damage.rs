use caliper_data::format;

use crate::{read, sample};

#[track_caller]
fn assert_refused(text: impl AsRef<[u8]>, expected: &str) {
    let error = format::read(text.as_ref()).unwrap_err().to_string();
    assert!(error.contains(expected), "{error:?} lacks {expected:?}");
}

/// Each case replaces a piece of the sample and names a piece of the error.
fn assert_edits_refused(name: &str, cases: &[(&str, &str, &str)]) {
    let text = sample(name);
    for (piece, replacement, expected) in cases {
        assert!(text.contains(piece), "{piece}");
        assert_refused(text.replacen(piece, replacement, 1), expected);
    }
}

#[test]
fn other_kinds_of_file_are_named() {
    assert_refused(" \n", "empty");
    assert_refused(b"\x1f\x8b\x08", "gunzip");
    assert_refused(
        "Path  Min time/rank\nmain  0.1\n",
        "neither a json-split nor a .cali",
    );
    assert_refused(r#"[{"path":"main"}]"#, "output.format=json-split");
    assert_refused(r#"{"traceEvents":[]}"#, "no list `data`");
}

#[test]
fn damaged_json_is_refused_with_its_place() {
    let row = "[ 2, 0, 0.003072, 1 ]";
    assert_edits_refused(
        "caliper/odd-names.json",
        &[
            (
                row,
                "[2,0,0.1,99]",
                "line 5: in row 3 of `data`, \"path\" points to node 99",
            ),
            (row, "[2,0,0.1]", "3 values for 4 columns"),
            (row, "[2,-1,0.1,1]", "-1.0 is no rank number"),
            (
                row,
                "[2,0,\"fast\",1]",
                "line 5: \"fast\" in column \"time\"",
            ),
            (row, "[2,4000000000,0.1,1]", "check the rank numbers"),
            (
                "\"parent\": 0",
                "\"parent\": 1",
                "node 1 (\"kernel\") has the parent 1",
            ),
            (
                "\"label\": \"main\"",
                "\"label\": 3",
                "line 32: invalid type",
            ),
            ("\"time\", \"path\"", "\"time\", \"where\"", "no `path`"),
            ("profile\"\n}", "profile\"\n}{", "a file of its own"),
        ],
    );
}

#[test]
fn damaged_cali_is_refused_with_its_line() {
    assert_edits_refused(
        "caliper/region-profile-4ranks-inclusive-count-mpi.cali",
        &[
            (
                "data=worker",
                "data=worker,parent=58",
                "line 21: node 58 is used before",
            ),
            ("ref=47,", "ref=999,", "line 26: node 999"),
            ("ref=47,attr=26", "ref=47,attr=47", "line 26: attribute 47"),
            (
                "=7.264e-06",
                "=fast",
                "line 26: \"fast\" in column \"time\"",
            ),
            ("=7.264e-06", "", "one value for each of its 6 attributes"),
            ("id=58,", "id=47,", "defined twice"),
            (
                "__rec=node,id=58",
                "node,id=58",
                "line 27: a record must start",
            ),
        ],
    );
}

#[test]
fn truncation_is_called_so() {
    for name in ["caliper/scaling-8ranks.json", "caliper/odd-names.cali"] {
        let text = sample(name);
        assert_refused(&text[..text.len() / 2], "cut short");
    }
    let calipers = sample("caliper/odd-names.cali");
    let without_globals = read(calipers.split_once("__rec=globals").unwrap().0);
    assert!(without_globals.header.notes[0].contains("cut short"));
}

#[test]
fn a_newer_version_asks_for_an_update() {
    let expected = "format version 2, and this release reads up to 1";
    assert_edits_refused(
        "format-1/profile.json",
        &[("format\": 1", "format\": 2", expected)],
    );
    assert_edits_refused(
        "format-1/profile.cali",
        &[("attr=13,data=1", "attr=13,data=2", expected)],
    );
}
