//! The session of `#[caliper::main]`, and the one that the tests of a process share.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use super::Session;
use crate::annotate::region::Site;
use crate::config::{self, Config, table};
use crate::os::job::Job;
use crate::os::stderr;
use crate::recorder::{is_recording, registry};

/// Long enough for a launcher to end the job once rank 0 has failed.
const FIRST_RANK_HEAD_START: Duration = Duration::from_secs(3);

/// No test knows that it is the last, so their session stays open until the process exits.
static TESTS: Mutex<Tests> = Mutex::new(Tests {
    session: None,
    config: String::new(),
    running: 0,
});

thread_local! {
    static IS_IN_TEST: Cell<bool> = const { Cell::new(false) };
}

struct Tests {
    session: Option<Session>,
    config: String,
    running: usize,
}

/// Lives as long as the annotated function runs.
pub struct Main {
    /// That of the region `main`, or of one with the test's name.
    pub site: &'static Site,
    /// Under the feature `off` not even a destructor is linked.
    #[cfg(not(feature = "off"))]
    _recording: (Option<Session>, Option<RunningTest>),
}

struct RunningTest;

/// `path` is the function's own if it was built for tests, and otherwise empty.
#[inline(always)]
pub fn start_main(default: &str, site: &'static Site, path: &str) -> Main {
    if cfg!(feature = "off") {
        return Main {
            site,
            #[cfg(not(feature = "off"))]
            _recording: (None, None),
        };
    }
    let (site, _recording) = match test_name(path) {
        Some(name) => (site.renamed(name), (None, Some(RunningTest::new(default)))),
        None => {
            if !default.is_empty() {
                finish_idle_tests();
            }
            (site, (start_from_environment(default), None))
        }
    };
    Main {
        site,
        #[cfg(not(feature = "off"))]
        _recording,
    }
}

/// The harness gives each test a thread of its name. Where the environment names the output for
/// all tests, a test also counts that only calls an annotated function.
fn test_name(path: &str) -> Option<String> {
    let thread = std::thread::current();
    let name = (thread.name()).filter(|&name| name != "main" && !IS_IN_TEST.get())?;
    let is_the_test = path.split_once("::").is_some_and(|(_, it)| it == name);
    let is_called_by_test = || {
        let program = std::env::current_exe().unwrap_or_default();
        !environments_config().is_empty() && program.parent().is_some_and(|it| it.ends_with("deps"))
    };
    (is_the_test || is_called_by_test()).then(|| name.to_owned())
}

fn environments_config() -> String {
    config::from_environment().unwrap_or_default()
}

impl RunningTest {
    fn new(default: &str) -> Self {
        static AT_EXIT: Once = Once::new();
        let config = Some(environments_config()).filter(|text| !text.is_empty());
        let config = config.unwrap_or_else(|| default.to_owned());
        IS_IN_TEST.set(true);
        let mut tests = tests();
        if tests.running == 0 && tests.config != config {
            tests.session = None;
        }
        if !is_recording() {
            (tests.session, tests.config) = (start_from_environment(default), config);
        }
        if is_recording() {
            // SAFETY: the handler is a plain function that does not unwind. It runs before that of
            // the session, which would take the harness's exit for an early one.
            AT_EXIT.call_once(|| _ = unsafe { libc::atexit(at_exit) });
        }
        tests.running += 1;
        Self
    }
}

impl Drop for RunningTest {
    fn drop(&mut self) {
        IS_IN_TEST.set(false);
        if !registry::is_abandoned() {
            tests().running -= 1;
        }
    }
}

fn tests() -> MutexGuard<'static, Tests> {
    TESTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes the profile of the tests so far, unless one is running or starting.
pub(super) fn finish_idle_tests() {
    if let Ok(mut tests) = TESTS.try_lock()
        && tests.running == 0
    {
        tests.session = None;
    }
}

extern "C" fn at_exit() {
    finish_idle_tests();
}

/// A mistake in the configuration stops the program here, not after its run.
pub(super) fn start_from_environment(default: &str) -> Option<Session> {
    if is_recording() {
        return None;
    }
    let wants_help = config::from_environment().is_ok_and(|text| text == "help");
    let cause = match Config::from_env(default).and_then(Session::start) {
        Ok(session) => return Some(session),
        // Another thread has started the session meanwhile.
        Err(_) if is_recording() => return None,
        Err(cause) => cause,
    };
    if Job::current().rank > 0 {
        std::thread::sleep(FIRST_RANK_HEAD_START);
    }
    if wants_help {
        let _ = std::io::Write::write_all(&mut std::io::stdout(), table::help().as_bytes());
        std::process::exit(0);
    }
    stderr::tell(cause);
    std::process::exit(2)
}
