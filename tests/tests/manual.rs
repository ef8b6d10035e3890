//! The manual hangs together, and its tutorial works. Its Rust examples are this package's doctests.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use caliper_tests::{Scratch, binary, cali_json, program, repository};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

fn read(file: impl AsRef<Path>) -> String {
    fs::read_to_string(repository("").join(file)).unwrap()
}

fn markdown_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_string_lossy();
        if name.ends_with(".md") {
            files.push(path);
        } else if path.is_dir() && !name.starts_with('.') && !is_generated(&path) {
            files.extend(markdown_files(&path));
        }
    }
    files
}

fn is_generated(folder: &Path) -> bool {
    folder.ends_with("target") || folder.ends_with("node_modules")
}

/// The files under `docs`, as the README names them.
fn pages() -> Vec<String> {
    let files = markdown_files(&repository("docs"));
    assert!(!files.is_empty());
    let root = repository("");
    let name = |file: &PathBuf| file.strip_prefix(&root).unwrap().display().to_string();
    files.iter().map(name).collect()
}

fn code_blocks(text: &str, language: &str) -> Vec<String> {
    let mut blocks = Vec::new();
    let mut is_inside = false;
    for event in Parser::new(text) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) if *name == *language => {
                is_inside = true;
                blocks.push(String::new());
            }
            Event::Text(code) if is_inside => blocks.last_mut().unwrap().push_str(&code),
            Event::End(TagEnd::CodeBlock) => is_inside = false,
            _ => {}
        }
    }
    blocks
}

fn relative_links(text: &str) -> Vec<String> {
    let target = |event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            Some(dest_url.to_string())
        }
        _ => None,
    };
    let links = Parser::new(text).filter_map(target);
    links.filter(|link| !link.contains("://")).collect()
}

/// The anchors that GitHub gives to headings.
fn anchors(text: &str) -> HashSet<String> {
    let mut anchors = HashSet::new();
    let mut heading = String::new();
    for event in Parser::new(text) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(words) | Event::Code(words) => heading.push_str(&words),
            Event::End(TagEnd::Heading(_)) => {
                let mut anchor = heading.to_lowercase().replace(' ', "-");
                anchor.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
                anchors.insert(anchor);
            }
            _ => {}
        }
    }
    anchors
}

fn resolves(link: &str, from: &Path) -> bool {
    let (name, anchor) = link.split_once('#').unwrap_or((link, ""));
    let file = match name {
        "" => from.to_owned(),
        _ => from.parent().unwrap().join(name),
    };
    file.exists() && (anchor.is_empty() || anchors(&read(file)).contains(anchor))
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let mut broken = Vec::new();
    for file in markdown_files(&repository("")) {
        let links = relative_links(&read(&file));
        let dead = links.iter().filter(|link| !resolves(link, &file));
        broken.extend(dead.map(|link| format!("{}: {link}", file.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn a_missing_file_or_heading_is_a_broken_link() {
    let readme = repository("README.md");
    let links = relative_links("[a](#limits) [b](#no-such) ![c](no.png) [d](CHANGELOG.md#no)");
    let results: Vec<_> = links.iter().map(|link| resolves(link, &readme)).collect();
    assert_eq!(results, [true, false, false, false]);
}

#[test]
fn the_readme_has_a_table_of_all_pages() {
    let readme = read("README.md");
    let rows = readme.lines().filter(|line| line.starts_with('|'));
    let listed: Vec<_> = rows.flat_map(relative_links).collect();
    for page in pages() {
        assert!(listed.contains(&page), "the README's table lacks {page}");
    }
}

#[test]
fn the_examples_of_every_page_are_doctests() {
    let list = read("tests/src/lib.rs");
    for page in pages() {
        let is_listed = list.contains(&format!("\"{page}\""));
        assert!(is_listed, "tests/src/lib.rs lacks {page}");
    }
}

#[test]
fn the_readme_shows_the_example_heat() {
    let example = read("caliper-rs/examples/heat.rs");
    let (_comment, code) = example.split_once("\n\n").unwrap();
    assert!(read("README.md").contains(&format!("```rust\n{code}```")));
}

/// It checks what the samples found and that `pow` is gone. Times would depend on the machine.
#[test]
fn the_tutorials_commands_find_the_slow_line_and_prove_the_fix() {
    let tutorial = read("docs/tutorial.md");
    let scratch = Scratch::default();
    let source = code_blocks(&tutorial, "c").concat();
    fs::write(scratch.path("stars.c"), &source).unwrap();
    let folders = [binary("cali").with_file_name("")].into_iter();
    let others = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths(folders.chain(std::env::split_paths(&others))).unwrap();
    let script = code_blocks(&tutorial, "sh").concat();
    let run = scratch.run(program("sh").args(["-ec", &script]).env("PATH", path));

    let slow = source.lines().position(|it| it.contains("pow(")).unwrap() + 1;
    let finding = format!("stars.c:{slow} in attract");
    assert!(tutorial.contains(&finding) && run.stdout.contains(&finding));
    assert_eq!(cali_json(&scratch, "lines run.json")[0]["line"], slow);
    assert!(scratch.read("report.html").contains("attract"));

    let results = run.stdout.lines().filter(|it| it.parse::<f64>().is_ok());
    assert_eq!(results.collect::<HashSet<_>>().len(), 1, "{run:?}");
    assert!(run.stdout.contains("B = 6 runs in after"), "{run:?}");
    let changes = cali_json(&scratch, "diff before after");
    let mut rows = changes.as_array().unwrap().iter();
    let pow = rows.find(|row| row["name"] == "pow").unwrap();
    assert!(pow["a"].as_f64() > Some(0.0) && pow["b"].is_null(), "{pow}");
}
