//! The metadata of a run.

use std::sync::Mutex;
use std::time::SystemTime;

use caliper_data::profile::{Header, Metadata, key};
use caliper_data::secrets;
use caliper_data::value::Value;

use crate::os::clock;
use crate::os::reentry::{is_inside, lock};
use crate::recorder::notes::{self, Kind};
use crate::recorder::registry;

const MAX_KEYS: usize = 10_000;

static FROM_PROGRAM: Mutex<Metadata> = Mutex::new(Metadata::new());

/// Records a fact about the run, such as a problem size, for every profile of this process.
///
/// A later value replaces an earlier one. It may be called before the session starts. It takes a
/// lock, so keep it out of hot loops.
///
/// ```
/// let session = caliper::Session::start(caliper::Config::new())?;
/// caliper::metadata("problem_size", 30);
/// assert_eq!(session.finish()?.metadata("problem_size"), Some(&30.into()));
/// # Ok::<(), caliper::Error>(())
/// ```
#[inline]
pub fn metadata(key: &str, value: impl Into<Value>) {
    if !cfg!(feature = "off") {
        set(key, value.into());
    }
}

fn set(key: &str, value: Value) {
    if is_inside() || registry::is_abandoned() {
        return;
    }
    let value = match value {
        // The variant can be made by hand, and JSON has no NaN or infinity.
        Value::Float(number) => number.into(),
        other => other,
    };
    let mut metadata = lock(&FROM_PROGRAM);
    if metadata.len() < MAX_KEYS || metadata.contains_key(key) {
        metadata.insert(key.to_owned(), value);
    } else {
        notes::once(Kind::Metadata, || {
            format!("more than {MAX_KEYS} metadata keys; {key:?} and later ones were left out")
        });
    }
}

/// What is known when a run starts.
pub fn at_start(config: String) -> Metadata {
    let now = SystemTime::now().max(SystemTime::UNIX_EPOCH);
    let arguments: Vec<_> = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let mut header = Header::default();
    header.set(key::COMMAND, secrets::command_line(&arguments));
    header.set(
        key::HOST,
        gethostname::gethostname().to_string_lossy().as_ref(),
    );
    header.set(key::PID, std::process::id());
    header.set(
        key::START_TIME,
        now.duration_since(SystemTime::UNIX_EPOCH)
            .map_or(0, |since| since.as_secs()),
    );
    header.set(
        key::START_DATE,
        humantime::format_rfc3339_seconds(now).to_string(),
    );
    // A library that was loaded into the program knows only its own build.
    if !crate::os::process::is_guest() {
        header.set(
            key::BUILD_PROFILE,
            if cfg!(debug_assertions) {
                "debug"
            } else {
                "release"
            },
        );
    }
    header.set(key::CLOCK, clock::name());
    header.set(key::VERSION, env!("CARGO_PKG_VERSION"));
    header.set(key::CONFIG, config);
    header.metadata
}

/// Adds the program's keys, then the configuration's. Only `threads` may replace one of ours.
pub fn add_users_keys(header: &mut Header, from_config: &Metadata) {
    let mut users = lock(&FROM_PROGRAM).clone();
    users.extend(from_config.clone());
    secrets::hide_in_metadata(&mut users);
    for (name, value) in users {
        let is_ours = header.metadata.contains_key(&name)
            || [
                key::RANK,
                key::PARTIAL,
                key::MISSING_RANKS,
                key::THREAD_ROWS,
            ]
            .contains(&name.as_str());
        let name = if is_ours && name != key::THREADS {
            format!("user.{name}")
        } else {
            name
        };
        header.metadata.insert(name, value);
    }
}
