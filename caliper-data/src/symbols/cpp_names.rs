//! C++ names as one would say them: `mesh::Grid::refine`.

use cpp_demangle::{DemangleOptions, ParseOptions};

use super::LAMBDA;

/// Template arguments up to this length stay, since `dot<float>` is not `dot<double>`.
const SHORT_ARGUMENTS: usize = 24;
/// The demangler's own limit is too low for expression templates.
const RECURSION: u32 = 192;

/// With all template arguments, and without a return type.
pub fn demangle(symbol: &str, with_parameters: bool) -> Option<String> {
    // A thunk adjusts `this` by one or two offsets, and goes on in the function.
    let function = match symbol.get(..4)? {
        "_ZTh" => symbol[4..].split_once('_')?.1,
        "_ZTv" => symbol[4..].splitn(3, '_').nth(2)?,
        _ => symbol.strip_prefix("_Z")?,
    };
    let function = format!("_Z{function}");
    let limit = ParseOptions::default().recursion_limit(RECURSION);
    let parsed = cpp_demangle::Symbol::new_with_options(function.as_bytes(), &limit).ok()?;
    let options = DemangleOptions::new()
        .no_return_type()
        .hide_expression_literal_types();
    let options = options.recursion_limit(RECURSION);
    let options = if with_parameters {
        options
    } else {
        options.no_params()
    };
    parsed.demangle_with_options(&options).ok()
}

/// Without parameters, long template arguments and namespaces that nobody writes.
pub fn shorten(name: &str) -> String {
    let (mut short, mut rest) = (String::new(), name);
    while let Some(first) = rest.chars().next() {
        let is_in_word = short.ends_with(is_of_word);
        let length = match operator(rest).filter(|_| !is_in_word) {
            Some(length) => length,
            None if "<([{".contains(first) => bracketed(rest),
            None => first.len_utf8(),
        };
        let (part, after) = rest.split_at(length);
        rest = after;
        match first {
            '<' if is_short(part) => short.push_str(part),
            '{' if part.starts_with("{lambda") => short.push_str(LAMBDA),
            '(' => {
                let qualifiers = [" const", " volatile", " &&", " &"];
                rest = (qualifiers.iter())
                    .fold(rest, |rest, it| rest.strip_prefix(it).unwrap_or(rest));
            }
            '<' | '[' => {}
            _ => short.push_str(part),
        }
    }
    let mut parts: Vec<&str> = Vec::new();
    for part in short.split("::").map(str::trim) {
        match part {
            "" | "__cxx11" | "__1" | "_V2" => {}
            // clang numbers the lambdas that have no linkage.
            _ if part.starts_with("$_") || part.starts_with(LAMBDA) => parts.push(LAMBDA),
            _ if parts.last() == Some(&LAMBDA)
                && (part.starts_with("operator()") || ["_FUN", "__invoke"].contains(&part)) => {}
            _ => parts.push(part),
        }
    }
    parts.join("::")
}

/// `(int, std::vector const&)`, from a name that ends with its parameters.
pub fn parameters(name: &str) -> Option<String> {
    let end = name.rfind(')')?;
    let mut opening = name.match_indices('(').map(|(at, _)| at);
    let start = opening.find(|&at| at + bracketed(&name[at..]) == end + 1)?;
    // Of a container only the type of its elements says much.
    let mut list = name[start + 1..end].to_owned();
    while let Some(at) = list.find(", std::allocator<") {
        let open = at + ", std::allocator".len();
        let end = open + bracketed(&list[open..]);
        list.replace_range(at..end + usize::from(list[end..].starts_with(' ')), "");
    }
    Some(format!("({})", shorten(&list)))
}

fn is_of_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn is_short(arguments: &str) -> bool {
    let inner = arguments[1..].strip_suffix('>').unwrap_or_default();
    (1..=SHORT_ARGUMENTS).contains(&inner.len()) && !inner.contains(['<', '(', '{', '$'])
}

/// The length of the operator's name that `text` begins with, whose brackets enclose nothing.
fn operator(text: &str) -> Option<usize> {
    #[rustfmt::skip]
    const SIGNS: [&str; 15] = [
        "()", "[]", " new[]", " delete[]", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->",
        "<", ">",
    ];
    let rest = text.strip_prefix("operator")?;
    let sign = SIGNS.iter().find(|sign| rest.starts_with(**sign))?;
    Some("operator".len() + sign.len())
}

/// The length of the bracket that `text` begins with, or of all of it if that is never closed.
fn bracketed(text: &str) -> usize {
    let (mut open, mut at) = (Vec::new(), 0);
    while let Some(&byte) = text.as_bytes().get(at) {
        match byte {
            b'o' => at += operator(&text[at..]).map_or(0, |length| length - 1),
            // Within parentheses, these may be comparisons.
            b'<' if open.last().is_none_or(|&it| it == b'<') => open.push(byte),
            b'>' if open.last() == Some(&b'<') => drop(open.pop()),
            b'(' | b'[' | b'{' => open.push(byte),
            b')' | b']' | b'}' => drop(open.pop()),
            _ => {}
        }
        at += 1;
        if open.is_empty() {
            break;
        }
    }
    at
}
