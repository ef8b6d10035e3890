use std::fmt::Debug;
use std::num::ParseIntError;

use caliper::{region, scope};

use crate::{node, record, visits};

struct Mesh<T>(T);
struct Solver;
struct NotDebug;

#[region]
impl<T: Copy> Mesh<T> {
    const CORNERS: usize = 8;

    const fn new(value: T) -> Self {
        Self(value)
    }

    fn run(&self) -> T {
        self.renamed();
        self.skipped();
        self.0
    }

    #[region(name = "own name")]
    fn renamed(&self) {}

    #[region(skip)]
    fn skipped(&self) {}
}

#[region]
impl Solver {
    fn run(self: std::rc::Rc<Self>, _: &[f64], _: NotDebug) {}
}

#[region(name = "Ticks")]
impl Iterator for Solver {
    type Item = ();

    fn next(&mut self) -> Option<()> {
        None
    }
}

trait Stage {
    #[region]
    fn provided(&self) {}
}

impl Stage for Solver {}

#[test]
fn methods_are_named_after_their_type() {
    let profile = record(|| {
        assert_eq!(Mesh::new(Mesh::<u8>::CORNERS).run(), 8);
        std::rc::Rc::new(Solver).run(&vec![0.0; 1_000_000], NotDebug);
        Solver.next();
        Solver.provided();
    });
    assert_eq!(
        visits(&profile),
        [
            "Mesh::run 1",
            "Mesh::run/own name 1",
            "Solver::run 1",
            "Ticks::next 1",
            "provided 1"
        ]
    );
    let line = |path| node(&profile, path).source().unwrap().1;
    assert_eq!(line("Mesh::run/own name") - line("Mesh::run"), 7);
}

#[region]
fn parse_all<'a, I>(words: I) -> Result<impl Iterator<Item = u32> + use<I>, ParseIntError>
where
    I: IntoIterator<Item = &'a str>,
{
    #![allow(unused_mut)]
    let mut numbers = Vec::new();
    for word in words {
        if word == "stop" {
            return Ok(numbers.into_iter());
        }
        numbers.push(word.parse()?);
    }
    Ok(numbers.into_iter())
}

#[region]
extern "C" fn r#match(_caliper_region: u32) -> u32 {
    const SITE: u32 = 1;
    _caliper_region + SITE
}

#[region]
fn first<const N: usize>(
    [head, ..]: &mut [impl Debug; 2],
    (mut extra, _): (usize, u8),
) -> Box<dyn Debug> {
    extra += N;
    Box::new(format!("{head:?} {extra}"))
}

#[test]
fn odd_but_legal_functions_keep_their_meaning() {
    let profile = record(|| {
        assert_eq!(parse_all(["1", "2", "stop", "x"]).unwrap().sum::<u32>(), 3);
        assert!(parse_all(vec!["x"]).is_err());
        assert_eq!(r#match(1), 2);
        assert_eq!(format!("{:?}", first::<2>(&mut [7, 8], (1, 0))), "\"7 3\"");
    });
    assert_eq!(visits(&profile), ["first 1", "match 1", "parse_all 2"]);
}

#[test]
fn names_made_at_run_time_share_nodes_with_literal_ones() {
    let line = line!() + 3;
    let profile = record(|| {
        for level in 0..2 {
            let _level = caliper::enter(&format!("level {level}"));
            scope!("smooth");
            scope!(format!("\"odd\" {level}"));
        }
        scope!("level 0");
    });
    assert_eq!(node(&profile, "level 0").count(), 2);
    assert_eq!(node(&profile, "level 1/smooth/\"odd\" 1").count(), 1);
    assert_eq!(node(&profile, "level 1").source(), Some((file!(), line)));
    assert_eq!(
        node(&profile, "level 1/smooth").source(),
        Some((file!(), line + 1))
    );
}

#[test]
fn metrics_and_metadata_never_replace_our_own() {
    let profile = record(|| {
        caliper::count("bytes", 5_u8);
        caliper::metadata("host", "mine");
        caliper::metadata("limit", caliper::Value::Float(f64::INFINITY));
        scope!("solve");
        for amount in [1.5, f64::NAN, 2.0] {
            caliper::count("time", amount);
        }
        caliper::count("user.time", 1);
    });
    assert_eq!(node(&profile, "solve").metric("user.time"), Some(3.5));
    assert_eq!(node(&profile, "solve").metric("user.user.time"), Some(1.0));
    assert_eq!(
        node(&profile, "<outside regions>").metric("bytes"),
        Some(5.0)
    );
    assert_eq!(profile.metadata("limit"), Some(&"inf".into()));
    assert_eq!(profile.metadata("user.host"), Some(&"mine".into()));
    assert!(profile.notes().any(|note| note.contains("NaN")));
}
