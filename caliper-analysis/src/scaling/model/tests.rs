use super::*;
use crate::profile::fixture::profile;

type Cost<'a> = (&'a str, &'a dyn Fn(f64, f64) -> f64);

const SIZES: [f64; 5] = [4.0, 8.0, 16.0, 32.0, 64.0];

/// A run with the metadata `p` and `n`.
fn run([p, n]: Place, costs: &[Cost]) -> Profile {
    let values: Vec<[f64; 1]> = costs.iter().map(|(_, cost)| [cost(p, n)]).collect();
    let rows: Vec<_> = (costs.iter().zip(&values))
        .map(|(cost, value)| (cost.0, &value[..]))
        .collect();
    let mut run = profile(&rows);
    run.data.header.set("p", p);
    run.data.header.set("n", n);
    run
}

fn line(costs: &[Cost]) -> Vec<Profile> {
    SIZES.iter().map(|&p| run([p, 1.0], costs)).collect()
}

fn predicting(runs: &[Profile], target: &[(&str, f64)]) -> Result<Models> {
    let request = Request {
        parameters: Vec::new(),
        target: target
            .iter()
            .map(|&(name, value)| (name.to_owned(), value))
            .collect(),
    };
    Models::new(runs, None, &request, 0.01)
}

fn formula(models: &Models, name: &str) -> String {
    let subject = models
        .subjects()
        .into_iter()
        .find(|&it| models.name(it) == name);
    let rounded = |number: f64| ((number * 1e6).round() / 1e6).to_string();
    models
        .formula(subject.unwrap())
        .text(&models.design.names, rounded)
}

/// Evenly spread from -1 to 1, by a linear congruential generator.
fn noise() -> impl Fn() -> f64 {
    let state = std::cell::Cell::new(1_u64);
    move || {
        state.set(
            state
                .get()
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1),
        );
        (state.get() >> 11) as f64 / (1_u64 << 52) as f64 - 1.0
    }
}

#[test]
fn exact_costs_give_their_formulas() {
    let costs: [Cost; 7] = [
        ("main", &|_, _| 30.0),
        ("main/amdahl", &|p, _| 2.0 + 640.0 / p),
        ("main/sort", &|p, _| 0.5 * p * p.log2()),
        ("main/halo", &|p, _| 3.0 + 4.0 * p.powf(2.0 / 3.0)),
        ("main/turn", &|p, _| 100.0 / p + 2.0 * p.log2()),
        ("main/peers", &|p, _| p - 1.0),
        ("main/reduce", &|p, _| 5.0 * p.log2()),
    ];
    let runs = [1.0, 2.0, 4.0, 8.0, 16.0].map(|p| run([p, 1.0], &costs));
    let models = predicting(&runs, &[("p", 1024.0)]).unwrap();
    for (name, expected) in [
        ("main", "30"),
        ("amdahl", "2 + 640 / p"),
        ("sort", "0.5 * p * log2(p)"),
        ("halo", "3 + 4 * p^(2/3)"),
        ("turn", "100 / p + 2 * log2(p)"),
        ("peers", "-1 + 1 * p"),
        ("reduce", "5 * log2(p)"),
    ] {
        assert_eq!(formula(&models, name), expected);
    }
    let truth: f64 = costs.iter().map(|(_, cost)| cost(1024.0, 1.0)).sum();
    let Prediction { value, low, high } = models.predict(Subject::Run, models.design.target);
    assert!(
        (value / truth - 1.0).abs() < 1e-9 && high / low < 1.001,
        "{low} {value} {high}"
    );
}

#[test]
fn two_parameters_are_added_or_multiplied() {
    let costs: [Cost; 3] = [
        ("sum", &|p, n| 3.0 * p.sqrt() + 0.25 * n * n),
        ("product", &|p, n| 7.0 + p.log2() * n),
        ("strong", &|p, n| 0.125 * n.powi(3) / p + 9.0 * p.log2()),
    ];
    let grid = SIZES.iter().flat_map(|&p| SIZES.map(|n| [p, n]));
    let runs: Vec<_> = grid.map(|place| run(place, &costs)).collect();
    let models = predicting(&runs, &[("p", 512.0), ("n", 100.0)]).unwrap();
    assert_eq!(formula(&models, "sum"), "0.25 * n^2 + 3 * p^(1/2)");
    assert_eq!(formula(&models, "product"), "7 + 1 * log2(p) * n");
    assert_eq!(formula(&models, "strong"), "0.125 * n^3 / p + 9 * log2(p)");
}

#[test]
fn a_region_that_is_tiny_in_every_run_is_found_to_dominate() {
    let runs = line(&[
        ("work", &|_, _| 100.0),
        ("table", &|p, _| 1e-4 * p * p),
        ("log", &|_, _| 0.25),
    ]);
    let models = predicting(&runs, &[("p", 4096.0)]).unwrap();
    let names: Vec<_> = models
        .subjects()
        .into_iter()
        .map(|it| models.name(it))
        .collect();
    assert_eq!(names, ["(whole run)", "table", "work", "(all else)"]);
    assert_eq!(
        (models.parts[0].dominance, models.parts[1].dominance),
        (Some(1.0), Some(0.0))
    );
    assert_eq!(formula(&models, "(whole run)"), "100.25 + 0.0001 * p^2");
}

#[test]
fn one_disturbed_repeat_does_not_bend_the_formula() {
    let noise = noise();
    let cost: Cost = ("work", &|p, _| p * (1.0 + 0.01 * noise()));
    let mut runs: Vec<_> = (0..3).flat_map(|_| line(&[cost])).collect();
    runs[14] = run([64.0, 1.0], &[("work", &|p, _| 5.0 * p)]);
    let models = predicting(&runs, &[("p", 256.0)]).unwrap();
    let predicted = models.predict(Subject::Run, models.design.target).value;
    assert!((predicted / 256.0 - 1.0).abs() < 0.02, "{predicted}");
}

#[test]
fn close_repeats_do_not_vouch_for_a_formula_that_misses_them() {
    let noise = noise();
    let zigzag = |p: f64| if p == 8.0 || p == 32.0 { 1.1 } else { 0.9 };
    let cost: Cost = ("work", &|p, _| p * zigzag(p) * (1.0 + 0.001 * noise()));
    let runs: Vec<_> = (0..20).flat_map(|_| line(&[cost])).collect();
    let models = predicting(&runs, &[("p", 128.0)]).unwrap();
    let Prediction { low, high, .. } = models.predict(Subject::Run, models.design.target);
    assert!(low < 0.9 * 128.0 && high > 1.1 * 128.0, "{low} to {high}");
}

/// The powers lie between those that are tried, so no single formula's interval would do.
#[test]
fn intervals_hold_their_share_of_runs_and_narrow_with_repeats() {
    const CASES: usize = 100;
    let noise = noise();
    let candidates = Candidates::new(&SIZES.map(|p| [p, 1.0]));
    let widths = [1, 5].map(|repeats| {
        let (mut held, mut widths) = (0, Vec::new());
        for _ in 0..CASES {
            let power = 1.5 + noise();
            let cost = |p: f64| (10.0 + p.powf(power)) * (1.0 + 0.05 * noise());
            let runs = SIZES.map(|p| (0..repeats).map(|_| cost(p)).collect());
            let [low, high] = Ensemble::new(&candidates, &runs)
                .outcomes([256.0, 1.0])
                .interval();
            held += usize::from((low..high).contains(&cost(256.0)));
            widths.push(high / low);
        }
        assert!(held >= 90, "{held} of {CASES} with {repeats} repeats");
        widths.sort_by(f64::total_cmp);
        widths[CASES / 2]
    });
    assert!(widths[1] < 2.0 && widths[1] < widths[0], "{widths:?}");
}

#[test]
fn too_few_runs_are_refused_with_what_to_record() {
    let refusal = |places: &[Place], target: &[(&str, f64)]| {
        let runs: Vec<_> = places
            .iter()
            .map(|&it| run(it, &[("main", &|p, _| p)]))
            .collect();
        predicting(&runs, target).err().unwrap().to_string()
    };
    let (one, both) = ([("p", 99.0)], [("p", 99.0), ("n", 99.0)]);
    let cross: Vec<Place> = SIZES
        .iter()
        .flat_map(|&it| [[it, 4.0], [4.0, it]])
        .collect();
    for (refusal, expected) in [
        (
            refusal(&[[1.0; 2], [2.0; 2], [2.0; 2], [4.0; 2]], &one),
            "2 more, such as p=8, 16",
        ),
        (
            refusal(&[[10.0; 2], [20.0; 2], [30.0; 2]], &one),
            "such as p=40, 50",
        ),
        (
            refusal(&cross, &both),
            "record 1 more, such as (p=64, n=64)",
        ),
        (
            refusal(&SIZES.map(|p| [p, 2.0 * p]), &both),
            "change together",
        ),
        (
            refusal(&SIZES.map(|n| [2.0, n]), &one),
            "every run has p=2; the runs differ in n",
        ),
        (refusal(&[[0.0; 2]], &one), "must be above 0"),
        (
            refusal(&cross, &[("size", 9.0)]),
            "no number \"size\"; the runs differ in n, p",
        ),
        (
            refusal(&cross, &[("p", 1.0), ("p", 2.0)]),
            "one run at a time",
        ),
    ] {
        assert!(refusal.contains(expected), "{refusal}");
    }
}
