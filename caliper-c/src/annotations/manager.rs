//! Caliper's `ConfigManager`, in its C form. The other languages wrap that.

use std::ffi::{CString, c_char, c_int, c_long};
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

use caliper::__private::marks::{Channel, RECIPES, tell, warnings};
use caliper::{Config, Error};
use caliper_data::config_syntax::{call, quote, split};

use super::regions::HOST;
use super::text::{CText, Text};

/// `cali_ConfigManager`.
#[repr(C)]
struct Handle {
    manager: Option<Box<Mutex<Manager>>>,
}

/// `cali_SHROUD_capsule_data`.
#[repr(C)]
struct Capsule {
    text: *mut c_char,
    unused: c_int,
}

/// `cali_SHROUD_array`: a string that the program frees.
#[repr(C)]
struct Answer {
    capsule: Capsule,
    text: *const c_char,
    kind: c_int,
    length: usize,
    size: usize,
    rank: c_int,
    shape: [c_long; 7],
}

#[derive(Default)]
struct Manager {
    /// Configurations that have been added since the last start.
    added: Vec<String>,
    defaults: Vec<DefaultOption>,
    channels: Vec<Channel>,
    error: Option<String>,
}

struct DefaultOption {
    /// `None` for all recipes.
    recipe: Option<String>,
    /// As `key=value`.
    option: String,
}

impl Manager {
    fn add(&mut self, text: &str) {
        match check(text) {
            Ok(()) if ["", "off"].contains(&text.trim()) => {}
            Ok(()) => self.added.push(text.to_owned()),
            Err(cause) => self.error = Some(cause.to_string()),
        }
    }

    fn set_default(&mut self, recipe: Option<CText>, key: CText, value: CText) {
        self.defaults.push(DefaultOption {
            recipe: recipe.map(|name| name.read().into_owned()),
            option: format!("{}={}", quote(&key.read()), quote(&value.read())),
        });
    }

    fn start(&mut self) {
        self.on_each_channel(Channel::resume);
        let added = std::mem::take(&mut self.added).join(",");
        if added.is_empty() {
            return;
        }
        if HOST.get().is_some() {
            return tell(
                "a ConfigManager has no effect in a Rust program; its regions go to that program's session",
            );
        }
        match self.with_defaults(&added).and_then(Channel::start) {
            Ok(channel) => self.channels.extend(channel),
            Err(cause) => self.fail(cause),
        }
    }

    /// As in Caliper, a default that no recipe knows is passed over. A later one wins.
    fn with_defaults(&self, text: &str) -> Result<Config, Error> {
        let mut config = Config::new().with(text)?;
        for default in self.defaults.iter().rev() {
            let wider = Config::new().with(&default.put_into(&config.to_string()));
            let is_known = |wider: &Config| warnings(wider) == warnings(&config);
            config = wider.ok().filter(is_known).unwrap_or(config);
        }
        Ok(config)
    }

    fn on_each_channel(&mut self, action: impl Fn(&mut Channel) -> Result<(), Error>) {
        let failures: Vec<_> = self.channels.iter_mut().map(action).collect();
        (failures.into_iter().filter_map(Result::err)).for_each(|cause| self.fail(cause));
    }

    /// Programs ask for errors only after `add`, so a later one is printed too.
    fn fail(&mut self, cause: Error) {
        tell(format!("the program's ConfigManager: {cause}"));
        self.error = Some(cause.to_string());
    }
}

impl DefaultOption {
    /// It goes before the options that are there, which thus replace it.
    fn put_into(&self, config: &str) -> String {
        let option = &self.option;
        let Some(recipe) = &self.recipe else {
            return format!("{option},{config}");
        };
        let items = split(config).unwrap_or_default().into_iter();
        let items = items.map(|item| match call(item).unwrap_or((item, "")) {
            (name, inside) if name == recipe => format!("{name}({option},{inside})"),
            _ => item.to_owned(),
        });
        items.collect::<Vec<_>>().join(",")
    }
}

/// Options need no recipe beside them, since another `add` may bring it.
fn check(text: &str) -> Result<(), Error> {
    let parsed = text.parse::<Config>();
    (parsed.or_else(|cause| Config::new().with(text).map_err(|_| cause))).map(drop)
}

impl Handle {
    /// A deleted manager does nothing.
    fn with<R: Default>(&self, work: impl FnOnce(&mut Manager) -> R) -> R {
        let lock = self.manager.as_ref().map(|manager| manager.lock());
        lock.map_or_else(R::default, |lock| {
            work(&mut lock.unwrap_or_else(PoisonError::into_inner))
        })
    }
}

/// # Safety
/// `answer` may be written.
unsafe fn give(answer: *mut Answer, words: String) {
    let length = words.len();
    let text = CString::new(words).unwrap_or_default().into_raw();
    let filled = Answer {
        capsule: Capsule { text, unused: 0 },
        text,
        kind: 0,
        length,
        size: 1,
        rank: 0,
        shape: [0; 7],
    };
    // SAFETY: by the contract.
    unsafe { answer.write(filled) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cali_SHROUD_memory_destructor(capsule: &mut Capsule) {
    let text = std::mem::replace(&mut capsule.text, null_mut());
    if !text.is_null() {
        // SAFETY: `give` made it.
        drop(unsafe { CString::from_raw(text) });
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cali_ConfigManager_new(handle: *mut Handle) -> *mut Handle {
    let manager = Some(Box::default());
    // SAFETY: the caller gives room for it.
    unsafe { handle.write(Handle { manager }) };
    handle
}

#[unsafe(no_mangle)]
extern "C" fn cali_ConfigManager_delete(handle: &mut Handle) {
    handle.manager = None;
}

#[unsafe(no_mangle)]
extern "C" fn cali_ConfigManager_add(handle: &Handle, config: CText) {
    handle.with(|manager| manager.add(&config.read()));
}

#[unsafe(no_mangle)]
extern "C" fn cali_ConfigManager_set_default_parameter(handle: &Handle, key: CText, value: CText) {
    handle.with(|manager| manager.set_default(None, key, value));
}

#[unsafe(no_mangle)]
extern "C" fn cali_ConfigManager_set_default_parameter_for_config(
    handle: &Handle,
    recipe: CText,
    key: CText,
    value: CText,
) {
    handle.with(|manager| manager.set_default(Some(recipe), key, value));
}

#[unsafe(no_mangle)]
extern "C" fn cali_ConfigManager_error(handle: &Handle) -> bool {
    handle.with(|manager| manager.error.is_some())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cali_ConfigManager_error_msg_bufferify(handle: &Handle, answer: *mut Answer) {
    let message = handle.with(|manager| manager.error.clone());
    // SAFETY: the caller gives room for it.
    unsafe { give(answer, message.unwrap_or_default()) };
}

#[unsafe(no_mangle)]
extern "C" fn cali_ConfigManager_start(handle: &Handle) {
    handle.with(Manager::start);
}

#[unsafe(no_mangle)]
extern "C" fn cali_ConfigManager_stop(handle: &Handle) {
    handle.with(|manager| manager.channels.iter_mut().for_each(Channel::stop));
}

#[unsafe(no_mangle)]
extern "C" fn cali_ConfigManager_flush(handle: &Handle) {
    handle.with(|manager| manager.on_each_channel(Channel::flush));
}

/// The mistake in a configuration, or nothing.
#[unsafe(no_mangle)]
unsafe extern "C" fn cali_rs_check_config(config: CText, answer: *mut Answer) {
    let mistake = check(&config.read()).err().map(|cause| cause.to_string());
    // SAFETY: the caller gives room for it.
    unsafe { give(answer, mistake.unwrap_or_default()) };
}

/// A line for each recipe: its name, a tab, and what it writes.
#[unsafe(no_mangle)]
unsafe extern "C" fn cali_rs_list_recipes(answer: *mut Answer) {
    let lines = (RECIPES.iter()).map(|(name, _, help)| format!("{name}\t{help}\n"));
    // SAFETY: the caller gives room for it.
    unsafe { give(answer, lines.collect()) };
}
