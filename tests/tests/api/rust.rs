//! The library's items, read from rustdoc's HTML, since its JSON needs a nightly toolchain.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use caliper::task::{self, Task};
use caliper_tests::{Scratch, assert_listed, repository};
use rayon::prelude::*;
use regex_lite::Regex;
use serde_json::Value;

use crate::captures;

/// Others come and go with the toolchain, and stable code cannot name them.
const AUTO_TRAITS: [&str; 5] = ["Send", "Sync", "Unpin", "UnwindSafe", "RefUnwindSafe"];

#[test]
fn features_only_add_items_and_all_are_listed() {
    let metadata = cargo(&["metadata"], "--format-version=1").remove(0);
    let library = find(&metadata["packages"], "name", &"caliper-rs".into());
    let features = library["features"].as_object().unwrap();
    let defaults = features["default"].as_array().unwrap().iter();
    let defaults = defaults.map(|name| format!("default {}", name.as_str().unwrap()));
    let names = || features.keys().filter(|name| *name != "default");
    assert_listed("cargo-features", names().cloned().chain(defaults));

    let dependencies = dependencies(&metadata, library);
    let all: Vec<_> = names().map(String::as_str).collect();
    let all_on = all.iter().copied().filter(|name| *name != "off").collect();
    let sets = [vec![], vec!["record"], all_on, all.clone()].into_iter();
    let sets: Vec<_> = sets
        .chain(all.iter().map(|name| vec!["record", *name]))
        .collect();
    let found: Vec<_> = sets
        .par_iter()
        .map(|set| items(&dependencies, set))
        .collect();
    let ([bare, core, all_on, all_off], each_alone) = found.split_first_chunk().unwrap();
    let is_of_unwinding = |line: &&String| line.contains("UnwindSafe");
    let bare = BTreeSet::from_iter(bare.iter().filter(|it| !is_of_unwinding(it)).cloned());
    assert_same(
        &(&bare & core),
        &bare,
        "a library may not build once `record` is on",
    );

    let mut lines: Vec<String> = core.iter().cloned().collect();
    let mut union = core.clone();
    for (feature, with) in all.iter().zip(each_alone) {
        assert_same(&(core & with), core, &format!("`{feature}` removes items"));
        let added = with.difference(core);
        lines.extend(added.map(|line| format!("{line} [feature {feature}]")));
        union.extend(with.clone());
    }
    assert_same(all_on, &union, "features interfere");
    assert_same(all_off, all_on, "`off` changes items");
    assert_listed("rust", lines);
}

/// rustdoc does not show the impls of sealed traits, so the compiler checks them.
#[test]
fn sealed_traits_keep_their_types() {
    macro_rules! count {
        ($($number:ty)*) => { $(caliper::count("any", 1 as $number);)* };
    }
    count!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64);
    let mut value = 0;
    task::scope(|scope| {
        let value = scope.data(&mut value);
        let eight = (vec![value.inout()], ((),), ((), ()), (), (), (), (), ());
        scope.spawn(Task::new("any"), eight, |mut all| *all.0[0] = 1);
    });
    assert_eq!(value, 1);
}

#[track_caller]
fn assert_same(found: &BTreeSet<String>, expected: &BTreeSet<String>, failure: &str) {
    assert!(found == expected, "{failure}: {:#?}", found ^ expected);
}

/// With the features that the tests were built with, so that nothing is built again.
fn cargo(arguments: &[&str], format: &str) -> Vec<Value> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(arguments).arg(format);
    cargo.args(["--features", "caliper-cli/mpi"]);
    let output = cargo.current_dir(repository("")).output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    messages.map(Result::unwrap).collect()
}

fn find<'a>(list: &'a Value, field: &str, value: &Value) -> &'a Value {
    let mut items = list.as_array().unwrap().iter();
    items.find(|item| item[field] == *value).unwrap()
}

/// rustdoc's arguments for the built dependencies. `cargo doc` would build them anew for each set of
/// features, which takes minutes.
fn dependencies(metadata: &Value, library: &Value) -> Vec<String> {
    let build = ["test", "--no-run", "--workspace", "--test", "api"];
    let mut files = BTreeMap::new();
    for message in cargo(&build, "--message-format=json") {
        if message["reason"] == "compiler-artifact"
            && message["target"]["kind"][0] != "custom-build"
        {
            let file = message["filenames"][0].as_str().unwrap().to_owned();
            // Build scripts may have a copy of their own, with other features.
            let features = message["features"].as_array().unwrap().len();
            let known = files.entry(message["package_id"].to_string()).or_default();
            *known = std::cmp::max((features, file), std::mem::take(known));
        }
    }
    let folder = std::env::current_exe().unwrap().with_file_name("");
    let mut arguments = vec![format!("-Ldependency={}", folder.display())];
    let node = find(&metadata["resolve"]["nodes"], "id", &library["id"]);
    for dependency in node["deps"].as_array().unwrap() {
        if let Some((_, file)) = files.get(&dependency["pkg"].to_string()) {
            let name = dependency["name"].as_str().unwrap();
            arguments.push(format!("--extern={name}={file}"));
        }
    }
    arguments
}

fn items(dependencies: &[String], features: &[&str]) -> BTreeSet<String> {
    let scratch = Scratch::default();
    let mut rustdoc = Command::new(std::path::Path::new(env!("CARGO")).with_file_name("rustdoc"));
    rustdoc.args([
        "--edition=2024",
        "--crate-name=caliper",
        "--cap-lints=allow",
    ]);
    rustdoc.args(
        features
            .iter()
            .map(|name| format!("--cfg=feature=\"{name}\"")),
    );
    scratch.run(
        rustdoc
            .args(dependencies)
            .arg(repository("caliper-rs/src/lib.rs")),
    );
    let index = scratch.read("doc/caliper/all.html");
    let pages = captures(r#"<li><a href="([\w/]+\.\w+)\.html""#, &index);
    let lines = pages.iter().flat_map(|page| {
        let path = Regex::new(r"\w+\.")
            .unwrap()
            .replace(page, "")
            .replace('/', "::");
        let html = scratch.read(&format!("doc/caliper/{page}.html"));
        signatures(&html)
            .into_iter()
            .map(move |line| format!("{path}: {line}"))
    });
    lines.collect()
}

/// The declaration, methods and trait impls on one page, without what other crates' traits bring.
fn signatures(html: &str) -> Vec<String> {
    let html = html.split("id=\"blanket-implementations\"").next().unwrap();
    let (own, rest) = html
        .split_once("id=\"trait-implementations\"")
        .unwrap_or((html, ""));
    let (traits, auto) = rest
        .split_once("id=\"synthetic-implementations\"")
        .unwrap_or((rest, ""));
    let headers = |html, level| {
        captures(
            &format!(r#"(?s)<h{level} class="code-header">(.*?)</h\d>"#),
            html,
        )
    };
    let mut lines = captures(r#"(?s)<pre class="rust item-decl">(.*?)</pre>"#, own);
    // Variants and methods have lines of their own, so that a new one changes none.
    for declaration in lines
        .iter_mut()
        .filter(|html| !html.contains("macro_rules"))
    {
        declaration.truncate(declaration.find(" {").unwrap_or(declaration.len()));
    }
    lines.extend(headers(own, "[34]"));
    lines.extend(headers(traits, "3"));
    let mut lines: Vec<_> = lines.iter().map(|html| plain(html)).collect();
    let types = headers(traits, "4").into_iter().map(|html| plain(&html));
    lines.extend(types.filter(|line| line.starts_with("type ")));
    // Gaining an auto trait is an addition, so those that are absent get no line.
    let is_kept = |line: &String| {
        AUTO_TRAITS
            .iter()
            .any(|name| line.contains(&format!(" {name} for ")))
    };
    lines.extend(
        headers(auto, "3")
            .iter()
            .map(|html| plain(html))
            .filter(is_kept),
    );
    lines.retain(|line| !line.contains(" StructuralPartialEq "));
    lines
}

fn plain(html: &str) -> String {
    let text = Regex::new("<[^>]*>")
        .unwrap()
        .replace_all(&html.replace("<div", " <div"), "")
        .into_owned();
    let entities = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&#39;", "'"),
        ("&nbsp;", " "),
        ("&amp;", "&"),
        ("ⓘ", ""),
    ];
    let text = (entities.iter()).fold(text, |text, (entity, letter)| text.replace(entity, letter));
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    // What is left of rustdoc's line breaks.
    text.replace("( ", "(")
        .replace(", )", ")")
        .trim_end_matches(',')
        .to_owned()
}
