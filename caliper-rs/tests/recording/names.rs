//! Functions whose short names agree.

use caliper::{region, scope};

use crate::{node, record, record_with, visits};

mod json {
    pub struct Mesh;

    #[caliper::region]
    pub fn parse() {}

    #[caliper::region]
    impl Mesh {
        pub fn run() {}
    }

    #[caliper::region(name = "io")]
    pub fn load() {}
}

mod xml {
    pub struct Mesh;

    #[caliper::region]
    pub fn parse() {}

    #[caliper::region]
    impl Mesh {
        pub fn run() {}
    }

    #[caliper::region(name = "io")]
    pub fn load() {}
}

#[test]
fn functions_of_two_modules_are_told_apart_and_given_names_merge() {
    let profile = record(|| {
        json::parse();
        (0..2).for_each(|_| xml::parse());
        json::Mesh::run();
        xml::Mesh::run();
        json::load();
        xml::load();
        scope!("parse");
    });
    let expected = [
        "io 2",
        "json::Mesh::run 1",
        "json::parse 1",
        "parse 1",
        "xml::Mesh::run 1",
        "xml::parse 2",
    ];
    assert_eq!(visits(&profile), expected);
    let line = |path| node(&profile, path).source().unwrap().1;
    assert_eq!(line("xml::parse") - line("json::parse"), 15);
}

#[test]
fn a_function_without_a_namesake_keeps_its_name_and_shares_it_with_a_given_one() {
    let profile = record(|| {
        xml::parse();
        scope!("parse");
    });
    assert_eq!(visits(&profile), ["parse 2"]);
}

#[test]
fn filters_take_the_short_name_or_the_one_that_is_shown() {
    let program = || {
        json::parse();
        xml::parse();
        json::load();
    };
    let both = record_with("exclude_regions=parse", program);
    assert_eq!(visits(&both), ["io 1"]);
    let one = record_with("exclude_regions=xml::parse", program);
    assert_eq!(visits(&one), ["io 1", "parse 1"]);
}

struct Sea;
struct Air<T>(T);

trait Read {
    fn open(&self);
}

trait Write {
    fn open(&self);
}

#[region]
impl Read for Sea {
    fn open(&self) {}
}

#[region]
impl Write for Sea {
    fn open(&self) {}
}

impl Sea {
    #[region]
    fn step(&self) {}
}

impl<T> Air<T> {
    #[region]
    fn step(&self) {}
}

#[test]
fn methods_are_told_apart_by_their_types_and_traits() {
    let profile = record(|| {
        Read::open(&Sea);
        Write::open(&Sea);
        Sea.step();
        Air(1).step();
        Air("").step();
    });
    let expected = [
        "<Sea as Read>::open 1",
        "<Sea as Write>::open 1",
        "Air::step 2",
        "Sea::step 1",
    ];
    assert_eq!(visits(&profile), expected);
}
