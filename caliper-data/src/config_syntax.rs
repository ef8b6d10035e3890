//! Caliper's configuration syntax: `word`, `word=word` or `word(text)`, separated by commas.

pub const VARIABLE: &str = "CALI_CONFIG";
/// `cali record` sets both, since Open MPI passes on to other hosts only names that start so.
pub const CONFIG_VARIABLES: [&str; 2] = [VARIABLE, "OMPI_CALI_CONFIG"];
/// These take their place in a program that is preloaded and has no annotations.
pub const PRELOAD_VARIABLES: [&str; 2] = ["CALI_PRELOAD", "OMPI_CALI_PRELOAD"];
/// They name the library that Kokkos tells of its kernels. Older releases know only the second.
pub const KOKKOS_VARIABLES: [&str; 2] = ["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"];

#[derive(Debug, PartialEq)]
pub struct Item {
    pub key: String,
    pub value: Argument,
}

#[derive(Debug, PartialEq)]
pub enum Argument {
    None,
    /// After `=`, unquoted.
    Word(String),
    /// Between parentheses, as written.
    Text(String),
}

pub fn items(text: &str) -> Result<Vec<Item>, String> {
    split(text)?.into_iter().map(item).collect()
}

/// The non-empty pieces between commas that are outside quotes and parentheses.
pub fn split(text: &str) -> Result<Vec<&str>, String> {
    let commas = structure(text)?
        .into_iter()
        .filter(|&(_, mark)| mark == ',');
    let mut start = 0;
    let ends = commas.map(|(at, _)| at).chain([text.len()]);
    let pieces = ends.map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim());
    Ok(pieces.filter(|piece| !piece.is_empty()).collect())
}

/// `(name, inside)` if `piece` has the form `name(inside)`.
pub fn call(piece: &str) -> Option<(&str, &str)> {
    let marks = structure(piece).ok()?;
    match marks
        .into_iter()
        .filter(|(_, mark)| !mark.is_whitespace())
        .collect::<Vec<_>>()[..]
    {
        [(open, '('), (close, ')')] if close + 1 == piece.len() => {
            Some((piece[..open].trim(), &piece[open + 1..close]))
        }
        _ => None,
    }
}

/// Removes quotes and backslashes.
pub fn unquote(word: &str) -> String {
    let mut characters = word.chars();
    let mut plain = String::new();
    while let Some(character) = characters.next() {
        match character {
            '"' => {}
            '\\' => plain.extend(characters.next()),
            _ => plain.push(character),
        }
    }
    plain
}

/// A word that reads back as `text`.
pub fn quote(text: &str) -> String {
    if !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || ",=()\"\\".contains(c)) {
        return text.to_owned();
    }
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

fn item(piece: &str) -> Result<Item, String> {
    let equals = structure(piece)?.into_iter().find(|&(_, mark)| mark == '=');
    let (key, value) = match (equals, call(piece)) {
        (Some((at, _)), _) => {
            let value = piece[at + 1..].trim();
            let value = match call(value) {
                Some(_) => Argument::Text(value.to_owned()),
                None => Argument::Word(word(value)?),
            };
            (piece[..at].trim(), value)
        }
        (None, Some((key, inside))) => (key, Argument::Text(inside.to_owned())),
        (None, None) => (piece, Argument::None),
    };
    match word(key)? {
        key if key.is_empty() => Err(format!("{piece:?} has no name")),
        key => Ok(Item { key, value }),
    }
}

fn word(text: &str) -> Result<String, String> {
    match structure(text)?.first() {
        None => Ok(unquote(text)),
        Some((_, mark)) => Err(format!(
            "unexpected {mark:?} in {text:?}; separate items with commas, and put double quotes \
             around a value that has spaces or any of ,=()"
        )),
    }
}

/// Positions of commas, equals signs, spaces and parentheses that nothing encloses or escapes.
fn structure(text: &str) -> Result<Vec<(usize, char)>, String> {
    let (mut marks, mut depth, mut quoted) = (Vec::new(), 0_usize, false);
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        let outermost = match character {
            '\\' => {
                characters.next();
                false
            }
            '"' => {
                quoted = !quoted;
                false
            }
            _ if quoted => false,
            '(' => {
                depth += 1;
                depth == 1
            }
            ')' => {
                depth = depth
                    .checked_sub(1)
                    .ok_or_else(|| format!("a ')' has no '(' in {text:?}"))?;
                depth == 0
            }
            _ => depth == 0 && (character == ',' || character == '=' || character.is_whitespace()),
        };
        if outermost {
            marks.push((at, character));
        }
    }
    match (quoted, depth) {
        (true, _) => Err(format!("a closing '\"' is missing in {text:?}")),
        (_, 1..) => Err(format!("a closing ')' is missing in {text:?}")),
        _ => Ok(marks),
    }
}
