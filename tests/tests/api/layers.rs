//! Imports run one way: among the files and folders of one folder, none leads back to itself.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use caliper_tests::repository;
use syn::visit::{self, Visit};
use syn::{Item, UseTree, Visibility};

type Names = Vec<String>;
/// For each folder, which of its modules uses which.
type Uses = BTreeMap<Names, BTreeSet<(String, String)>>;

const CRATES: [&str; 7] = [
    "caliper-c",
    "caliper-hooks",
    "caliper-macros",
    "caliper-data",
    "caliper-rs",
    "caliper-analysis",
    "caliper-cli",
];
/// Those of `docs/architecture.md`, lowest first.
const LAYERS: [&str; 10] = [
    "operands",
    "bare",
    "os",
    "config",
    "recorder",
    "collectors",
    "annotate",
    "session",
    "adapters",
    "__private",
];

#[test]
fn no_modules_import_each_other() {
    let found = CRATES.map(|name| circles(&Crate::read(name).uses()));
    assert!(found.iter().all(Vec::is_empty), "{found:#?}");
}

#[test]
fn the_library_keeps_its_layers() {
    let library = Crate::read("caliper-rs");
    let tops = library.0.keys().filter_map(|module| module.first());
    let tops: BTreeSet<_> = tops.map(String::as_str).collect();
    assert_eq!(tops, LAYERS.into());
    let uses = library.uses();
    let level = |name: &str| LAYERS.iter().position(|layer| *layer == name);
    for (user, used) in &uses[&Vec::new()] {
        assert!(level(used) < level(user), "{user} uses {used}");
    }
    assert_eq!(uses.get(&vec!["adapters".to_owned()]), None);
}

#[test]
fn nothing_is_imported_through_the_root_of_its_crate() {
    for name in CRATES {
        let all = Crate::read(name);
        for (module, file) in &all.0 {
            for path in &file.paths {
                let is_relayed =
                    path.len() == 1 && all.0[&Vec::new()].imports.contains_key(&path[0]);
                assert!(
                    module.is_empty() || !is_relayed,
                    "{name}: {module:?} uses {path:?}"
                );
            }
        }
    }
}

#[test]
fn a_circle_is_found_behind_a_re_export() {
    let mut planted = Crate::default();
    planted.add(&["f"], "mod a; mod b; mod c; pub use a::A;");
    planted.add(&["f", "a"], "use super::{b::B};");
    planted.add(&["f", "b"], "fn b() { crate::f::c::c() }");
    planted.add(&["f", "c"], "#[cfg(test)] mod tests { use crate::f::A; }");
    assert!(circles(&planted.uses()).is_empty());
    planted.add(&["f", "c"], "use super::A;");
    assert_eq!(circles(&planted.uses()), ["f: a-b b-c c-a"]);
}

/// What is left once the modules that use none, or that none uses, are peeled off.
fn circles(uses: &Uses) -> Vec<String> {
    let within = |(folder, uses): (&Names, &BTreeSet<(String, String)>)| {
        let mut left = uses.clone();
        for _ in 0..uses.len() {
            let before = left.clone();
            left.retain(|(user, used)| {
                before.iter().any(|it| it.0 == *used) && before.iter().any(|it| it.1 == *user)
            });
        }
        let pairs: Vec<_> = left.iter().map(|(a, b)| format!("{a}-{b}")).collect();
        (!pairs.is_empty()).then(|| format!("{}: {}", folder.join("/"), pairs.join(" ")))
    };
    uses.iter().filter_map(within).collect()
}

#[derive(Default)]
struct Crate(BTreeMap<Names, File>);

/// All paths start at the root of the crate.
#[derive(Default)]
struct File {
    module: Names,
    children: Names,
    imports: BTreeMap<String, Names>,
    paths: Vec<Names>,
}

impl Crate {
    fn read(name: &str) -> Self {
        let mut all = Self::default();
        all.add_folder(&repository(name).join("src"), &[]);
        all
    }

    fn add_folder(&mut self, folder: &Path, module: &[&str]) {
        for path in folder.read_dir().unwrap().map(|it| it.unwrap().path()) {
            let name = path.file_stem().unwrap().to_str().unwrap();
            let text = || std::fs::read_to_string(&path).unwrap();
            match name {
                _ if path.is_dir() => self.add_folder(&path, &[module, &[name]].concat()),
                _ if name.ends_with("tests") => {}
                "mod" | "lib" | "main" => self.add(module, &text()),
                _ => self.add(&[module, &[name]].concat(), &text()),
            }
        }
    }

    fn add(&mut self, module: &[&str], text: &str) {
        let mut file = File {
            module: module.iter().map(ToString::to_string).collect(),
            ..File::default()
        };
        let syntax = syn::parse_file(text).unwrap();
        for item in &syntax.items {
            if let Item::Mod(child) = item {
                file.children.push(child.ident.to_string());
            }
        }
        file.visit_file(&syntax);
        self.0.insert(file.module.clone(), file);
    }

    /// The module that defines what `path` names, behind any re-exports.
    fn home(&self, path: &[String]) -> Names {
        let known = (0..=path.len()).rfind(|&length| self.0.contains_key(&path[..length]));
        let (module, rest) = path.split_at(known.unwrap());
        match rest.first().and_then(|it| self.0[module].imports.get(it)) {
            Some(source) => self.home(&[source, &rest[1..]].concat()),
            None => module.to_vec(),
        }
    }

    fn uses(&self) -> Uses {
        let mut uses = Uses::new();
        for (user, file) in &self.0 {
            for used in file.paths.iter().map(|path| self.home(path)) {
                if let Some(fork) = user.iter().zip(&used).position(|(a, b)| a != b) {
                    let pair = (user[fork].clone(), used[fork].clone());
                    uses.entry(user[..fork].to_vec()).or_default().insert(pair);
                }
            }
        }
        uses
    }
}

impl File {
    /// `None` for what lies outside the crate.
    fn absolute(&self, path: &[String]) -> Option<Names> {
        let up = path.iter().take_while(|name| *name == "super").count();
        match path[0].as_str() {
            "crate" => Some(path[1..].to_vec()),
            "super" => Some([&self.module[..self.module.len() - up], &path[up..]].concat()),
            _ if self.children.contains(&path[0]) => Some([&self.module, path].concat()),
            _ => None,
        }
    }

    fn add_use(&mut self, before: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [before, &[name.to_string()]].concat();
        let (path, name) = match tree {
            UseTree::Path(step) => return self.add_use(&with(&step.ident), &step.tree),
            UseTree::Group(all) => return all.items.iter().for_each(|it| self.add_use(before, it)),
            UseTree::Name(leaf) => (with(&leaf.ident), leaf.ident.to_string()),
            UseTree::Rename(leaf) => (with(&leaf.ident), leaf.rename.to_string()),
            UseTree::Glob(_) => (before.to_vec(), "*".to_owned()),
        };
        if let Some(path) = self.absolute(&path) {
            if name != "self" {
                self.imports.insert(name, path.clone());
            }
            self.paths.push(path);
        }
    }
}

impl Visit<'_> for File {
    /// Modules within a file are its tests, or leaves.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    /// `pub(super)` is no use of the parent.
    fn visit_visibility(&mut self, _: &Visibility) {}

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let names = path.segments.iter().map(|it| it.ident.to_string());
        self.paths.extend(self.absolute(&names.collect::<Names>()));
        visit::visit_path(self, path);
    }
}
