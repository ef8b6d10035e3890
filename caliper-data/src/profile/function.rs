//! Regions that are named after a function, and names that tell such functions apart.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

/// What makes a function the same one on every rank, whatever name a tree shows for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Function {
    /// Its name while no other function has the same: `parse` or `Mesh::run`.
    pub name: String,
    /// As the compiler writes it: `app::json::parse` or `<app::Mesh as app::Stage>::run`.
    pub path: String,
    /// Two blocks may each define a function with one path. 0 stands for any of them.
    pub line: u32,
}

impl Function {
    /// `item` is the path of an item that lies directly in the function, or in a closure of it.
    pub fn around(item: &str, name: &str, line: u32) -> Self {
        let mut segments = split_outside_brackets(item, "::");
        segments.pop();
        segments.retain(|segment| !segment.starts_with('{'));
        Self {
            name: name.to_owned(),
            path: segments.join("::"),
            line,
        }
    }

    /// Whether a tree may show the function as `name`.
    pub fn is_called(&self, name: &str) -> bool {
        let without_line = name.strip_suffix(&format!(":{}", self.line));
        let name = without_line.unwrap_or(name);
        let mut longer = self.plain_names().into_iter().chain(self.exact_names());
        self.name == name || longer.any(|longer| longer == name)
    }

    /// `Mesh::run`, `app::Mesh::run`: ever more of the path, without traits and type arguments.
    fn plain_names(&self) -> Vec<String> {
        let segments = plain_segments(&self.path);
        let fewest = self.name.split("::").count().min(segments.len());
        (fewest..=segments.len())
            .map(|count| segments[segments.len() - count..].join("::"))
            .collect()
    }

    /// `<Mesh as Stage>::run`, `<app::Mesh as app::Stage>::run`: ever more of each path in it.
    fn exact_names(&self) -> Vec<String> {
        let mut names: Vec<_> = (1..=self.path.split("::").count())
            .map(|count| last_segments_of_each(&self.path, count))
            .collect();
        names.dedup();
        names
    }
}

/// A name for each function: its own, or the shortest that no other answers to. The result does
/// not depend on the order. No function gets one of the `taken` names.
pub fn tell_apart<'a>(
    functions: impl IntoIterator<Item = &'a Function>,
    taken: &HashSet<String>,
) -> HashMap<&'a Function, String> {
    let functions: HashSet<&Function> = functions.into_iter().collect();
    let mut last_lines = HashMap::<&str, u32>::default();
    for function in &functions {
        let last = last_lines.entry(&function.path).or_default();
        *last = function.line.max(*last);
    }
    let identity = |function: &'a Function| match function.line {
        0 => (&function.path, last_lines[function.path.as_str()]),
        line => (&function.path, line),
    };
    let own = claims(&functions, |it| vec![it.name.clone()], identity);
    let keeps = |name: &String| is_sole(&own, name) && !taken.contains(name);
    if own.keys().all(keeps) {
        return (functions.iter().map(|&it| (it, it.name.clone()))).collect();
    }
    let plain_path = |function: &Function| plain_segments(&function.path).join("::");
    let plain = claims(&functions, Function::plain_names, plain_path);
    let twins = claims(&functions, |it| vec![plain_path(it)], identity);
    let exact = claims(&functions, Function::exact_names, identity);
    let is_free = |name: &String| !taken.contains(name) && !keeps(name);
    let longer_name = |function: &Function| {
        let mut names = function.plain_names().into_iter();
        let base = names.find(|name| is_sole(&plain, name) && is_free(name));
        let base = base.unwrap_or_else(|| plain_path(function));
        if is_sole(&twins, &plain_path(function)) && is_free(&base) {
            return base;
        }
        let mut names = function.exact_names().into_iter();
        names
            .find(|name| name.len() >= base.len() && is_sole(&exact, name) && is_free(name))
            .unwrap_or_else(|| format!("{base}:{}", function.line))
    };
    let name = |function: &Function| match keeps(&function.name) {
        true => function.name.clone(),
        false => longer_name(function),
    };
    functions.iter().map(|&it| (it, name(it))).collect()
}

/// For each name, the one owner that answers to it, or `None` if several do.
fn claims<'a, Owner: PartialEq>(
    functions: &HashSet<&'a Function>,
    names: impl Fn(&Function) -> Vec<String>,
    owner: impl Fn(&'a Function) -> Owner,
) -> HashMap<String, Option<Owner>> {
    let mut claims = HashMap::<String, Option<Owner>>::default();
    for &function in functions {
        for name in names(function) {
            let claim = claims.entry(name).or_insert_with(|| Some(owner(function)));
            claim.take_if(|known| *known != owner(function));
        }
    }
    claims
}

fn is_sole<Owner>(claims: &HashMap<String, Option<Owner>>, name: &str) -> bool {
    claims.get(name).is_some_and(Option::is_some)
}

/// `app`, `Mesh` and `run`, for `<app::Mesh<T> as Stage>::run` or `io::<impl app::Mesh>::run`.
fn plain_segments(path: &str) -> Vec<&str> {
    let mut plain = Vec::new();
    for segment in split_outside_brackets(path, "::") {
        let Some(block) = segment
            .strip_prefix('<')
            .and_then(|it| it.strip_suffix('>'))
        else {
            plain.extend(segment.split('<').next());
            continue;
        };
        let own_type = match block.strip_prefix("impl ") {
            Some(block) => split_outside_brackets(block, " for ").pop(),
            None => split_outside_brackets(block, " as ").first().copied(),
        };
        let segments = split_outside_brackets(own_type.unwrap_or(block), "::").into_iter();
        plain = segments.filter_map(|it| it.split('<').next()).collect();
    }
    plain
}

fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut pieces, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, character) in text.char_indices() {
        match character {
            '<' | '(' | '[' => depth += 1,
            '>' if text[..at].ends_with('-') => {}
            '>' | ')' | ']' => depth = depth.saturating_sub(1),
            _ if depth == 0 && at >= start && text[at..].starts_with(separator) => {
                pieces.push(&text[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    pieces.push(&text[start..]);
    pieces
}

/// Cuts every path in `text` down to its last `count` segments.
fn last_segments_of_each(text: &str, count: usize) -> String {
    let ends_path = |character: char| !character.is_alphanumeric() && !"_:".contains(character);
    let shorten = |piece: &'_ str| match piece.rmatch_indices("::").nth(count - 1) {
        // What follows a closing bracket continues the path before it.
        Some((at, _)) if !piece.starts_with("::") => piece[at + "::".len()..].to_owned(),
        _ => piece.to_owned(),
    };
    text.split_inclusive(ends_path).map(shorten).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each case is a short name, a path and the name that is shown.
    #[track_caller]
    fn assert_names(cases: &[(&str, &str, &str)]) {
        let function = |(line, &(name, path, _)): (u32, &(&str, &str, &str))| {
            Function::around(&format!("{path}::{{{{closure}}}}::item"), name, line)
        };
        let functions: Vec<_> = (1..).zip(cases).map(function).collect();
        let names = tell_apart(&functions, &HashSet::default());
        for (function, (.., shown)) in functions.iter().zip(cases) {
            assert_eq!(names[function], *shown);
            assert!(function.is_called(shown) && function.is_called(&function.name));
        }
    }

    #[test]
    fn namesakes_get_as_much_of_their_paths_as_it_takes() {
        assert_names(&[
            ("parse", "app::json::parse", "json::parse"),
            ("parse", "app::old::xml::parse", "old::xml::parse"),
            ("parse", "app::new::xml::parse", "new::xml::parse"),
            ("solve", "app::solve", "solve"),
            ("Mesh::run", "app::a::Mesh<_>::run", "a::Mesh::run"),
            (
                "Mesh::run",
                "app::io::<impl app::b::Mesh>::run",
                "b::Mesh::run",
            ),
            ("step", "<app::Sea as app::Model>::step", "Sea::step"),
            (
                "step",
                "app::<impl dyn_::Model for app::Air>::step",
                "Air::step",
            ),
        ]);
    }

    #[test]
    fn methods_of_one_type_get_their_traits_or_type_arguments_and_at_last_their_lines() {
        assert_names(&[
            ("Mesh::run", "app::Mesh::run", "Mesh::run"),
            (
                "Mesh::run",
                "<app::Mesh as app::Stage>::run",
                "<Mesh as Stage>::run",
            ),
            (
                "Id::from",
                "<app::Id as core::From<u8>>::from",
                "<Id as From<u8>>::from",
            ),
            (
                "Id::from",
                "<app::Id as core::From<fn() -> u8>>::from",
                "<Id as From<fn() -> u8>>::from",
            ),
            ("Grid::sum", "app::Grid<f32>::sum", "Grid<f32>::sum"),
            ("Grid::sum", "app::Grid<f64>::sum", "Grid<f64>::sum"),
            ("helper", "app::main::helper", "helper:7"),
            ("helper", "app::main::helper", "helper:8"),
        ]);
    }
}
