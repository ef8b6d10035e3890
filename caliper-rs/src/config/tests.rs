use caliper_data::value::Value;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::table::{self, Kind, Recipe};
use super::{Config, Plan};

fn plan(text: &str) -> Plan {
    text.parse::<Config>().unwrap().plan.unwrap()
}

fn refusal(text: &str) -> String {
    text.parse::<Config>().unwrap_err().to_string()
}

#[test]
fn a_recipes_own_option_beats_a_shared_one() {
    let plan = plan(
        " runtime-report ( output = \"a (1), b.txt\" ) ,\r\n spot,, output=x\\,y, region.stats = T ",
    );
    let outputs: Vec<_> = plan
        .outputs
        .iter()
        .map(|output| (output.recipe, output.options.text(table::OUTPUT)))
        .collect();
    assert_eq!(
        outputs,
        [
            (Recipe::Report, Some("a (1), b.txt")),
            (Recipe::Spot, Some("x,y"))
        ]
    );
    assert!(plan.any_output(table::REGION_STATS) && plan.warnings.is_empty());
}

#[test]
fn mistakes_name_the_cause_and_the_fix() {
    for (text, expected) in [
        ("runtime-reprot", "did you mean runtime-report?"),
        ("hatchet-region-profile(ouptut=x)", "did you mean output?"),
        ("runtime-report profile.mpi", "separate items with commas"),
        ("runtime-report(output=x", "closing ')' is missing"),
        ("runtime-report,output=\"x", "closing '\"' is missing"),
        ("runtime-report)", "has no '('"),
        ("runtime-report=x.txt", "runtime-report(output=x.txt)"),
        ("runtime-report(spot)", "cannot be inside another"),
        ("runtime-report,profile.mpi=maybe", "expected true or false"),
        ("runtime-report,overhead=0.01", "such as 1%"),
        ("runtime-report,snapshot_interval=-1", "a number of seconds"),
        ("runtime-report,output", "needs a value"),
        ("runtime-report,exclude_regions=regex(a[)", "regex(a[)"),
        ("runtime-profile(output.format=xml)", "json-split|cali"),
        ("profile.mpi", "no recipe"),
        (&"spot,".repeat(20_000), "longer than"),
    ] {
        assert!(refusal(text).contains(expected), "{}", refusal(text));
    }
}

#[test]
fn calipers_other_features_only_warn() {
    let plan = plan("runtime-report(profile.cuda,calc.inclusive,per_thread),nvtx,topdown.all");
    assert_eq!(
        (plan.outputs.len(), plan.warnings.len()),
        (1, 4),
        "{:?}",
        plan.warnings
    );
}

#[test]
fn calipers_options_whose_data_we_have_take_effect() {
    let quiet = |text: &str| {
        Some(plan(text))
            .filter(|plan| plan.warnings.is_empty())
            .unwrap()
    };
    for option in [
        "mpi.message.size",
        "mpi.message.count",
        "comm.stats",
        "trace.mpi",
    ] {
        assert!(quiet(&format!("runtime-report({option})")).records_mpi());
        assert!(!quiet(&format!("runtime-report,{option}=false")).records_mpi());
        assert!(quiet(&format!("spot,profile.mpi,{option}=false")).records_mpi());
    }
    let loops = quiet("spot,timeseries,timeseries.iteration_interval=5,timeseries.maxrows=0");
    assert_eq!(loops.options.number(table::ITERATION_INTERVAL), Some(5.0));
    assert_eq!(loops.outputs[1].options.report_style().most_rows, Some(0));
    assert!(quiet("runtime-report,loop.stats").has(Recipe::LoopReport));
    assert_eq!(quiet("loop-report(summary,timeseries)").outputs.len(), 1);
    assert!(quiet("callpath-sample-report(show_regions)").has(Recipe::SampleReport));
    assert!(quiet("event-trace(event.timestamps)").has(Recipe::Trace));
}

#[test]
fn metadata_is_a_number_only_where_nothing_is_lost() {
    let metadata =
        plan("spot,metadata(size=30,cfl=0.5,id=007,version=1.10,case=\"a, b\")").metadata;
    let values = ["size", "cfl", "id", "version", "case"].map(|key| metadata[key].clone());
    assert_eq!(
        values,
        [
            Value::from(30),
            0.5.into(),
            "007".into(),
            "1.10".into(),
            "a, b".into()
        ]
    );
}

#[test]
fn filters_take_names_prefixes_and_expressions() {
    let keeps = plan(r#"spot,exclude_regions="a,level 1",exclude_regions(startswith(io_),regex(k\d+),"x,y"),mpi.include=MPI_Send"#).filter();
    let names = [
        "a", "level 1", "io_read", "k12", "x,y", "MPI_Recv", "ab", "k12b", "MPI_Send",
    ];
    let kept: Vec<_> = names
        .into_iter()
        .filter(|&name| keeps(&mut [(name, None)].into_iter(), name.starts_with("MPI_")))
        .collect();
    assert_eq!(kept, ["ab", "k12b", "MPI_Send"]);
}

#[test]
fn the_help_and_the_manual_list_every_option_and_each_parses() {
    let manual = std::fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../docs/reference/configuration.md"
    ))
    .unwrap();
    for setting in table::SETTINGS {
        let value = match setting.kind {
            Kind::Choice(choices) => choices[0],
            Kind::Percent => "1%",
            Kind::Size => "1GB",
            _ => "1",
        };
        let recipe = setting.recipes.first().unwrap_or(&Recipe::Report).name();
        assert!(
            plan(&format!("{recipe}({}={value})", setting.key))
                .warnings
                .is_empty()
        );
        assert!(refusal("help").contains(&setting.usage()));
        assert!(
            manual.contains(&format!("`{}", setting.key)),
            "{}",
            setting.key
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_mutated_configuration_parses_or_is_refused_with_a_reason(
        edits in prop::collection::vec((any::<prop::sample::Index>(), "[(),=\"\\\\ %é\u{0}a]?"), 1..6),
    ) {
        let valid = r#"spot(output="a b"),exclude_regions(regex(x.*),é),overhead=1%,metadata(k=v)"#;
        let mut pieces: Vec<String> = valid.chars().map(String::from).collect();
        edits.into_iter().for_each(|(index, piece)| *index.get_mut(&mut pieces) = piece);
        match pieces.concat().parse::<Config>() {
            Ok(config) => prop_assert!(config.to_string().parse::<Config>().is_ok()),
            Err(cause) => prop_assert!(cause.to_string().len() > 10),
        }
    }

    #[test]
    fn any_value_survives_quoting(value in "\\PC*[^\\s]\\PC*") {
        let config = Config::new().with("spot").unwrap().with_option("output", &value).unwrap();
        prop_assert_eq!(config.plan.as_ref().unwrap().outputs[0].options.text(table::OUTPUT), Some(&*value));
    }
}
