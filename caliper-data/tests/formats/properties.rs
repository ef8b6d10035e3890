use caliper_data::format::{self, Columns};
use caliper_data::profile::*;
use caliper_data::value::Value;
use proptest::collection::{btree_map, btree_set, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::{FORMATS, read, sample, written};

/// Names that a format or Hatchet uses for itself, and text that needs escapes.
fn name() -> impl Strategy<Value = String> {
    let taken = "data|nodes|columns|path|region|rank|mpi.world.size|thread|loop|iteration|Calls|\
        Node order|metric.path|metadata.data|caliper-rs.format|caliper-rs.details|\
        caliper-rs.notes|attribute.alias|spot.channel|Avg time/rank|sum#time.duration|time.unit";
    prop_oneof![
        select(taken.split('|').map(String::from).collect::<Vec<_>>()),
        "[abn ,=\\\\\"\n\t/\\[\\]é😀\u{1}\u{2028}]{0,5}",
    ]
}

fn finite() -> impl Strategy<Value = f64> {
    use proptest::num::f64::*;
    prop_oneof![
        POSITIVE | NEGATIVE | NORMAL | SUBNORMAL,
        (-9_i64..1 << 60).prop_map(|whole| whole as f64),
        0.0..1e3,
        Just(0.0),
    ]
}

fn header() -> impl Strategy<Value = Header> {
    let value = prop_oneof![
        any::<i64>().prop_map(Value::Integer),
        finite().prop_map(Value::Float),
        any::<bool>().prop_map(Value::Bool),
        name().prop_map(Value::Text),
    ];
    let nodes = vec(any::<(Option<Index>, Option<u32>)>(), 1..12);
    let nodes = (nodes, vec(name(), 12));
    let metadata = btree_map(name(), value, 0..5);
    (
        nodes,
        btree_set(name(), 0..4),
        metadata,
        vec(name(), 0..3),
        finite(),
    )
        .prop_map(|((nodes, names), metrics, metadata, notes, seconds)| {
            let mut tree = Tree::default();
            for ((parent, line), name) in nodes.into_iter().zip(names) {
                let parent = parent.filter(|_| !tree.is_empty());
                let path = tree.insert(parent.map(|parent| parent.index(tree.len())), &name);
                if let Some(line) = line {
                    tree.set_source(path, Source { file: name, line });
                }
            }
            let times = [column::TIME, column::INCLUSIVE].map(String::from);
            let marked_loop = |name: &String| Loop {
                name: name.clone(),
                stride: 4,
                blocks: vec![Block {
                    first: 8,
                    iterations: 3,
                    seconds: Spread::of(2, seconds),
                }],
            };
            Header {
                tree,
                columns: times.into_iter().chain(metrics).collect(),
                metadata,
                loops: notes.iter().map(marked_loop).collect(),
                notes,
                ..Header::default()
            }
        })
}

fn profile() -> impl Strategy<Value = Data> {
    let cells = vec((0..1_u64 << 46, finite()), 1..40);
    let ranks = btree_set(0..100_000_u32, 1..4);
    (header(), ranks, 0..3, name(), cells).prop_map(|(header, ranks, kind, name, cells)| {
        let parts = match kind {
            0 => vec![Part::Whole],
            1 => vec![Part::Thread(0), Part::Thread(1)],
            _ => [(&*name, 0), (&*name, 64), ("other", 0)]
                .map(|(name, first)| Part::Iterations {
                    name: name.to_owned(),
                    first,
                })
                .to_vec(),
        };
        let mut cells = cells.into_iter().cycle();
        let mut lanes = Vec::new();
        for rank in ranks {
            for part in &parts {
                let mut lane = Lane::zeroed(rank, &header);
                lane.part = part.clone();
                for path in 0..header.tree.len() {
                    for (column, cell) in lane.row_mut(path).iter_mut().enumerate() {
                        let (nanoseconds, metric) = cells.next().unwrap();
                        *cell = if column < 2 {
                            nanoseconds as f64 / 1e9
                        } else {
                            metric
                        };
                    }
                }
                if *part == parts[0] {
                    let traffic = |to| Traffic {
                        to,
                        messages: 3,
                        bytes: u64::MAX,
                    };
                    lane.sent = (0..rank % 3).map(traffic).collect();
                }
                lanes.push(lane);
            }
        }
        Data { header, lanes }
    })
}

/// Ways to damage a file: where, how many bytes to remove, and what to put there.
fn mutations() -> impl Strategy<Value = Vec<(Index, usize, &'static str)>> {
    let pieces = "|0|7|12|-1|0.5|1e999|nan|null|4294967295|99999999999999999999|,|=|\\|\"|[|]|{|}|\n|\
        ,parent=20|,\"parent\":3|é";
    let pieces = select(pieces.split('|').collect::<Vec<_>>());
    vec(
        (any::<Index>(), prop_oneof![0..3_usize, 0..80_usize], pieces),
        1..4,
    )
}

/// A damaged file is refused with a fix, or gives a profile that can be analysed.
fn check_mutated(text: String, mutations: &[(Index, usize, &str)]) {
    let mut bytes = text.into_bytes();
    for (at, removed, inserted) in mutations {
        let at = at.index(bytes.len() + 1);
        bytes.splice(at..bytes.len().min(at + removed), inserted.bytes());
    }
    let wanted = [column::TIME];
    match format::read_columns(&bytes, &wanted[..bytes.len() % 2]) {
        Err(error) => assert!(error.to_string().contains("; "), "no fix in: {error}"),
        Ok(data) => {
            assert!(data.lanes.is_sorted_by_key(|lane| lane.rank));
            assert_eq!(data.summary().ranks() as usize, data.ranks().count());
        }
    }
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn what_is_written_is_read_back(data in profile()) {
        for format in FORMATS {
            prop_assert_eq!(&read(&written(&data, format, Columns::Ours)), &data);
        }
    }

    #[test]
    fn one_column_is_read_as_it_is_with_the_others(data in profile(), column: Index) {
        let column = column.index(data.header.columns.len());
        let name = data.header.columns[column].clone();
        let header = Header { columns: vec![name.clone()], ..data.header.clone() };
        let expected = Data { lanes: data.clone().lanes_for(&header), header };
        for format in FORMATS {
            let text = written(&data, format, Columns::Ours);
            prop_assert_eq!(&format::read_columns(text.as_bytes(), &[&name]).unwrap(), &expected);
        }
    }

    #[test]
    fn a_file_that_is_cut_anywhere_is_refused(data in profile(), at: Index) {
        for format in FORMATS {
            let text = written(&data, format, Columns::Ours);
            let cut = &text.as_bytes()[..at.index(text.trim_end().len())];
            prop_assert!(format::read(cut).is_err());
        }
    }

    #[test]
    fn our_files_survive_mutation(data in profile(), mutations in mutations()) {
        for format in FORMATS {
            check_mutated(written(&data, format, Columns::Ours), &mutations);
        }
    }

    #[test]
    fn calipers_files_survive_mutation(mutations in mutations()) {
        for name in ["odd-names.json", "odd-names.cali", "spot-4ranks.cali", "event-trace-1rank.cali"] {
            check_mutated(sample(&format!("caliper/{name}")), &mutations);
        }
    }
}
