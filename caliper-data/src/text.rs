//! Keeps users' text as text: in a terminal, a spreadsheet, a path, JSON and HTML.

use std::fmt::Write;

/// Characters that move the cursor, start an escape sequence or reorder the line.
fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape_where(text: &str, must_escape: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if must_escape(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// On one line, with control characters spelled out.
pub fn printable(text: &str) -> String {
    escape_where(text, is_unprintable)
}

/// At most `width` characters, the last an ellipsis if some are cut.
pub fn shortened(text: &str, width: usize) -> String {
    match text.chars().nth(width) {
        None => text.to_owned(),
        Some(_) => text.chars().take(width - 1).chain(['…']).collect(),
    }
}

/// Joins names with `/`. A backslash goes before each `/` and `\` of a name.
pub fn join_path(names: &[&str]) -> String {
    let escape = |name: &&str| printable(&name.replace('\\', r"\\").replace('/', r"\/"));
    let path = names.iter().map(escape).collect::<Vec<_>>().join("/");
    if path.trim() == path {
        path
    } else {
        // Readers trim fields, which would change the name.
        let spelled = |character: char| match character.is_whitespace() {
            true => character.escape_unicode().to_string(),
            false => character.to_string(),
        };
        path.chars().map(spelled).collect()
    }
}

/// Undoes [`join_path`].
pub fn split_path(path: &str) -> Vec<String> {
    let mut names = Vec::new();
    let mut name = String::new();
    let mut rest = path;
    while let Some(at) = rest.find(['/', '\\']) {
        name.push_str(&rest[..at]);
        let after = &rest[at + 1..];
        if rest[at..].starts_with('/') {
            names.push(std::mem::take(&mut name));
            rest = after;
        } else {
            let (character, after) = unescape(after).unwrap_or(('\\', after));
            name.push(character);
            rest = after;
        }
    }
    names.push(name + rest);
    names
}

/// The character that `text`, which follows a backslash, stands for, and the rest of `text`.
fn unescape(text: &str) -> Option<(char, &str)> {
    if let Some(code) = text.strip_prefix("u{") {
        let (digits, rest) = code.split_once('}')?;
        return Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, rest));
    }
    let character = match text.chars().next()? {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        plain @ ('/' | '\\') => plain,
        _ => return None,
    };
    Some((character, &text[1..]))
}

fn looks_like_formula(text: &str) -> bool {
    text.trim_start_matches(|first: char| first == '\'' || first.is_whitespace())
        .starts_with(['=', '+', '-', '@'])
}

/// The content of a CSV field. An apostrophe stops a spreadsheet from running it as a formula.
pub fn for_spreadsheet(text: &str) -> String {
    let text = escape_where(text, |character| {
        character != '\n' && is_unprintable(character)
    });
    if looks_like_formula(&text) {
        format!("'{text}")
    } else {
        text
    }
}

/// Drops the apostrophe that [`for_spreadsheet`] added.
pub fn from_spreadsheet(field: &str) -> &str {
    let bare = field.strip_prefix('\'');
    bare.filter(|bare| looks_like_formula(bare))
        .unwrap_or(field)
}

/// The same JSON, safe to print on a terminal and to put in a `<script>` element.
pub fn inert_json(json: &str) -> String {
    let mut inert = String::with_capacity(json.len());
    for character in json.chars() {
        if character == '<' || (character > '~' && is_unprintable(character)) {
            let _ = write!(inert, "\\u{:04x}", u32::from(character));
        } else {
            inert.push(character);
        }
    }
    inert
}

/// Ascending numbers as `0-3,7`.
pub fn ranges(numbers: &[u32]) -> String {
    let runs = numbers.chunk_by(|a, b| a.checked_add(1) == Some(*b));
    let runs = runs.map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(",")
}

/// `1 rank`, `2 ranks`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(5),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_path_survives_a_spreadsheet(
            names in prop::collection::vec(r"([\\/'= nu{}\n\x1b\u{202e}]|.){0,8}", 1..4)
        ) {
            let borrowed: Vec<&str> = names.iter().map(String::as_str).collect();
            let field = for_spreadsheet(&join_path(&borrowed));
            prop_assert!(!field.trim_start().starts_with(['=', '+', '-', '@']));
            prop_assert!(!field.contains(is_unprintable));
            prop_assert_eq!(split_path(from_spreadsheet(field.trim())), names);
        }

        #[test]
        fn inert_json_means_the_same(name in r"(</script>|\u{9b}|\u{2028}|\\|.){0,8}") {
            let json = inert_json(&serde_json::to_string(&name).unwrap());
            prop_assert!(!json.contains('<') && !json.contains(is_unprintable));
            prop_assert_eq!(serde_json::from_str::<String>(&json).unwrap(), name);
        }
    }
}
