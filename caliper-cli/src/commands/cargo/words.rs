//! Takes the command line apart, and makes Cargo's two from it.

use std::ffi::OsString;

use anyhow::{Context, Result, bail};

/// Cargo's flags whose value may be the next word.
#[rustfmt::skip]
const TAKE_VALUES: &[&str] = &[
    "-p", "--package", "--exclude", "--bin", "--example", "--test", "--bench", "-F", "--features",
    "-j", "--jobs", "--profile", "--target", "--target-dir", "--manifest-path", "--lockfile-path",
    "--message-format", "--color", "--config", "-Z",
];
/// What samples need to get their names and lines.
const SETTINGS: [&str; 2] = ["debug='line-tables-only'", "strip='none'"];

/// Returns the flags that `ours` knows, with their values, and all other words.
pub fn separate(words: Vec<OsString>, mut ours: clap::Command) -> (Vec<OsString>, Vec<OsString>) {
    ours.build();
    let (mut own, mut others) = (Vec::new(), Vec::new());
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy().into_owned();
        let is_programs = !text.starts_with('-') && others.first().is_some_and(|it| it == "run");
        if text == "--" || is_programs {
            others.extend([word].into_iter().chain(words));
            break;
        }
        let name = text.split('=').next().unwrap_or_default();
        let flag = ours.get_arguments().find(|flag| {
            let long = flag.get_long().map(|long| format!("--{long}"));
            let short = flag.get_short().map(|short| format!("-{short}"));
            long.is_some_and(|it| it == name) || short.is_some_and(|it| it == name)
        });
        let (list, takes_value) = match flag {
            Some(flag) => (&mut own, flag.get_action().takes_values()),
            None => (&mut others, TAKE_VALUES.contains(&name)),
        };
        list.push(word);
        if takes_value && name == text {
            list.extend(words.next());
        }
    }
    (own, others)
}

/// A call of `cargo run`, `test` or `bench`.
pub struct Invocation {
    pub action: &'static str,
    /// The user's profile, from which ours inherits.
    base: String,
    /// Those that decide what is built.
    flags: Vec<OsString>,
    /// The format of messages, the filter of tests, and the program's arguments.
    for_the_run: Vec<OsString>,
}

impl Invocation {
    pub fn parse(words: &[OsString]) -> Result<Self> {
        let mut words = words.iter().cloned();
        let (action, base) = match words.next().unwrap_or_default().to_string_lossy().as_ref() {
            "run" => ("run", "dev"),
            "test" => ("test", "test"),
            "bench" => ("bench", "bench"),
            other => bail!("expected run, test or bench, not `{other}`; see cargo cali --help"),
        };
        let (mut base, mut flags, mut for_the_run) = (base.to_owned(), Vec::new(), Vec::new());
        while let Some(word) = words.next() {
            let text = word.to_string_lossy().into_owned();
            if text == "--" || (action == "run" && !text.starts_with('-')) {
                for_the_run.extend([word].into_iter().chain(words));
                break;
            }
            let value = (TAKE_VALUES.contains(&&*text).then(|| words.next())).flatten();
            let (name, joined) = text.split_once('=').unzip();
            match name.unwrap_or(&text) {
                "-r" | "--release" => "release".clone_into(&mut base),
                "--profile" => {
                    let name = joined.or(value.as_ref().and_then(|it| it.to_str()));
                    let name = name.filter(|it| is_profile_name(it));
                    let name = name.context("--profile takes a profile's name, such as release")?;
                    name.clone_into(&mut base);
                }
                "--no-run" => bail!("--no-run leaves nothing to record; leave it out"),
                "--doc" => bail!("doctests cannot be recorded; make an example or a test of one"),
                name if name == "--message-format" || !name.starts_with('-') => {
                    for_the_run.extend([word].into_iter().chain(value));
                }
                _ => flags.extend([word].into_iter().chain(value)),
            }
        }
        Ok(Self {
            action,
            base,
            flags,
            for_the_run,
        })
    }

    /// Cargo gives each profile a folder, so the user's own builds stay as they are.
    pub fn profile(&self) -> String {
        format!("cali-{}", self.base)
    }

    /// The command that builds, and prints what it has built as JSON.
    pub fn building(&self) -> Vec<OsString> {
        let json = "--message-format=json-diagnostic-rendered-ansi";
        match self.action {
            "run" => self.cargo(&["build", json]),
            action => self.cargo(&[action, "--no-run", json]),
        }
    }

    pub fn running(&self) -> Vec<OsString> {
        [self.cargo(&[self.action]), self.for_the_run.clone()].concat()
    }

    fn cargo(&self, first: &[&str]) -> Vec<OsString> {
        let profile = self.profile();
        let mut words = vec![std::env::var_os("CARGO").unwrap_or("cargo".into())];
        words.extend(first.iter().map(OsString::from));
        words.push(format!("--profile={profile}").into());
        let inherits = format!("inherits='{}'", self.base);
        for setting in SETTINGS.into_iter().chain([&*inherits]) {
            words.push(format!("--config=profile.{profile}.{setting}").into());
        }
        words.extend_from_slice(&self.flags);
        words
    }
}

fn is_profile_name(name: &str) -> bool {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "-_".contains(it);
    name.starts_with(|it| it != '-') && name.chars().all(is_allowed)
}
