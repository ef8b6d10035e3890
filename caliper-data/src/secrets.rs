//! Keeps passwords, tokens and keys out of the command lines that files record.

use crate::profile::Metadata;
use crate::value::Value;

const HIDDEN: &str = "<hidden>";

/// Wherever these stand in a name, its value is a secret.
#[rustfmt::skip]
const SURE: &[&str] = &[
    "password", "passwd", "passphrase", "passcode", "secret", "credential", "authorization",
    "apikey", "accesskey", "privatekey", "authtoken", "accesstoken", "apitoken",
];
/// These mean a secret as a name's last word, unless the value is a count or a switch.
#[rustfmt::skip]
const LIKELY: &[&str] = &[
    "token", "key", "pass", "pwd", "pw", "auth", "bearer", "cookie", "jwt", "pat", "sig", "signature",
];
/// A name that ends in one of these tells about a secret, as `--password-file` does.
#[rustfmt::skip]
const ABOUT: &[&str] = &[
    "file", "path", "dir", "env", "stdin", "prompt", "name", "type", "mode", "size", "length", "len",
    "bits", "count",
];
/// After one of these, a key, a token or a pass is no secret, as in `--sort-key`.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "no", "use", "ask", "max", "min", "num", "per", "sort", "group", "join", "primary", "foreign",
    "partition", "cache", "public", "pub", "eos", "bos", "pad", "unk", "stop", "start", "end",
    "first", "second", "last", "low", "high", "band", "single", "multi", "two",
];
/// How the tokens of well-known services begin, which need no name to be known.
#[rustfmt::skip]
const TOKEN_STARTS: &[&str] = &[
    "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "sk-", "sk_live_", "hf_", "xoxb-", "xoxp-",
    "AKIA", "AIza", "eyJ",
];
const SHORTEST_TOKEN: usize = 20;

/// The arguments, joined by spaces.
pub fn command_line(arguments: &[impl AsRef<str>]) -> String {
    hide_in_arguments(arguments.iter().map(AsRef::as_ref)).join(" ")
}

/// For a line that may have been recorded with its secrets. Caliper writes `[program,argument]`.
pub fn hide_in_line(line: &str) -> String {
    match line
        .strip_prefix('[')
        .and_then(|list| list.strip_suffix(']'))
    {
        Some(list) => format!("[{}]", hide_in_arguments(list.split(',')).join(",")),
        None => hide_in_arguments(line.split(' ')).join(" "),
    }
}

/// In every value whose key says that it is a command line.
pub fn hide_in_metadata(metadata: &mut Metadata) {
    for (key, value) in metadata {
        let is_command = ["command", "cmd", "args", "argv", "arguments"];
        if let Value::Text(line) = value
            && is_command
                .iter()
                .any(|word| key.to_lowercase().contains(word))
        {
            *line = hide_in_line(line);
        }
    }
}

fn hide_in_arguments<'a>(arguments: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut before = "";
    let hide = |argument: &'a str| {
        let name = std::mem::replace(&mut before, argument).trim_matches(['"', '\'']);
        let is_flag =
            argument.starts_with("--") || (argument.starts_with('-') && argument.len() == 2);
        let is_named = (name.starts_with('-') || name.ends_with(':')) && !name.contains(['=', ' ']);
        let is_scheme = |word: &str| ["Bearer", "Basic"].contains(&word);
        if is_flag || is_scheme(argument) {
            hide_within(argument)
        } else if is_scheme(name) || (is_named && is_secret(name, argument)) {
            HIDDEN.to_owned()
        } else if let ("-u" | "--user", Some((user, _))) = (name, argument.split_once(':')) {
            format!("{user}:{HIDDEN}")
        } else {
            hide_within(argument)
        }
    };
    arguments.map(hide).collect()
}

/// An argument may be `NAME=VALUE`, a URL, a list of settings, or a command of its own.
fn hide_within(argument: &str) -> String {
    match argument.split_once('=') {
        Some((name, value)) if name.chars().all(is_in_name) && is_secret(name, value) => {
            format!("{name}={HIDDEN}")
        }
        _ if argument.contains(' ') => hide_in_arguments(argument.split(' ')).join(" "),
        _ => hide_tokens(&hide_settings(&hide_login(argument))),
    }
}

/// `?token=x&y=1`, `Host=a;Password=x` and `{"password":"x"}`.
fn hide_settings(word: &str) -> String {
    let (mut kept, mut rest) = (String::new(), word);
    while let Some(at) = rest.find(['=', ':']) {
        let before = rest[..at].trim_end_matches(['"', '\'']);
        let name = before
            .rsplit(|it| !is_in_name(it))
            .next()
            .unwrap_or_default();
        let quote = rest[at + 1..]
            .chars()
            .next()
            .filter(|it| "\"'".contains(*it));
        let (head, tail) = rest.split_at(at + 1 + usize::from(quote.is_some()));
        let ends_value = |it| quote.map_or("&;,)}".contains(it), |quote| quote == it);
        let (value, after) = tail.split_at(tail.find(ends_value).unwrap_or(tail.len()));
        kept += head;
        rest = tail;
        // In `auth:8080/x` and `token:<hidden>@host`, the name is a host's or a user's.
        let is_address = head.ends_with(':') && value.contains(['/', '@']);
        if !is_address && is_secret(name, value) {
            kept += HIDDEN;
            rest = after;
        }
    }
    kept + rest
}

/// `user:password@host`, with or without a scheme, and `scheme://token@host`.
fn hide_login(word: &str) -> String {
    let start = word.find("://").map_or(0, |scheme| scheme + "://".len());
    let Some((login, host)) = word[start..].rsplit_once('@') else {
        return word.to_owned();
    };
    let scheme = &word[..start];
    // What looks like a password is then a port and a path.
    let is_path = |rest: &str| {
        rest.trim_start_matches(|it: char| it.is_ascii_digit())
            .starts_with('/')
    };
    match login.split_once(':') {
        Some((user, password))
            if !user.contains('/') && !is_path(password) && !host.starts_with("sha256:") =>
        {
            format!("{scheme}{user}:{HIDDEN}@{host}")
        }
        None if start > 0 && login.len() >= SHORTEST_TOKEN && !login.contains('/') => {
            format!("{scheme}{HIDDEN}@{host}")
        }
        _ => word.to_owned(),
    }
}

fn hide_tokens(word: &str) -> String {
    let hide = |piece: &str| {
        let text = piece.trim_end_matches(|it| !is_in_name(it));
        // A token is random, and a file's name seldom has capitals, digits and no extension.
        let is_random = text.contains(|it: char| it.is_ascii_uppercase())
            && (!text.contains('.') || text.starts_with("eyJ"));
        let has_start = TOKEN_STARTS.iter().any(|start| text.starts_with(start));
        match has_start && is_random && text.len() >= SHORTEST_TOKEN {
            true => format!("{HIDDEN}{}", &piece[text.len()..]),
            false => piece.to_owned(),
        }
    };
    word.split_inclusive(|it| !is_in_name(it))
        .map(hide)
        .collect()
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.".contains(character)
}

fn is_secret(name: &str, value: &str) -> bool {
    let words = words_of(name);
    let [.., qualifier, last] = &words[..] else {
        return false;
    };
    let is_among = |list: &[&str], word: &String| list.contains(&word.as_str());
    if value.is_empty() || is_among(ABOUT, last) || is_among(&["no", "use", "ask"], &words[1]) {
        return false;
    }
    let is_count = value.len() <= 3 && value.parse::<u32>().is_ok();
    let is_switch = ["true", "false", "on", "off", "none"].contains(&value);
    SURE.iter().any(|sure| words.concat().contains(sure))
        || (is_among(LIKELY, last) && !is_among(HARMLESS, qualifier) && !is_count && !is_switch)
}

/// In lower case and after an empty one: `--db-passWord2` gives `db`, `pass` and `word`.
fn words_of(name: &str) -> Vec<String> {
    let (mut words, mut before) = (vec![String::new()], ' ');
    for character in name.chars() {
        if character.is_alphabetic() {
            if !before.is_alphabetic() || (before.is_lowercase() && character.is_uppercase()) {
                words.push(String::new());
            }
            words
                .last_mut()
                .into_iter()
                .for_each(|word| word.extend(character.to_lowercase()));
        }
        before = character;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_what_is_around_them_stays() {
        for pattern in [
            "--password=@ in.dat",
            "--token @ in.dat -n 3",
            "-password @",
            "API_KEY=@ ./solver",
            "PGPASSWORD=@",
            "DB_PASSWORD_PROD=@",
            "AWS_SECRET_ACCESS_KEY=@",
            "--apiKey @",
            "--key=@",
            "-Ddb.pass=@",
            "--set=db.password=@",
            "--db=postgres://me:@§db:5432/runs",
            "me:@§host",
            "-u me:@",
            "https://host:8080/x?access_token=@&page=2",
            "Host=a;Pwd=@;Port=1",
            r#"{"user":"me","password":"@"}"#,
            "-H Authorization: Bearer @ -v",
            "-H X-Api-Key: @",
            "[./solver,--token,@,in.dat]",
        ] {
            let with = |value| pattern.replace('@', value).replace('§', "@");
            assert_eq!(hide_in_line(&with("hunter2")), with(HIDDEN));
            assert_eq!(hide_in_line(&with(HIDDEN)), with(HIDDEN));
        }
    }

    #[test]
    fn a_secret_goes_whole_whatever_it_holds() {
        let token = format!("ghp_{}", "aB3".repeat(12));
        for (arguments, expected) in [
            (
                &["--password", "two words", "x"][..],
                "--password <hidden> x",
            ),
            (&["--password=a&b;c d=é", "x"], "--password=<hidden> x"),
            (&["--password", "-123"], "--password <hidden>"),
            (&["-c", "run --token x y"], "-c run --token <hidden> y"),
            (&["ftp://me:a@b/c@host/d"], "ftp://me:<hidden>@host/d"),
            (&["login", &token], "login <hidden>"),
        ] {
            assert_eq!(command_line(arguments), expected);
        }
    }

    #[test]
    fn ordinary_arguments_stay() {
        let line = "./tokenize --max-tokens=100 --key-size 8 --password-file p.txt --no-password in.dat \
                    --sort-key name --pass 2 --passes=3 --eos-token </s> --keyframes 9 --monkey=x --author me \
                    --bypass cache --auth=none --token --verbose https://host:8080/a@b git@host:repo.git \
                    12:30 key.pem  hf_transformer_weights_2024.bin é=ü: password secret";
        assert_eq!(hide_in_line(line), line);
    }
}
