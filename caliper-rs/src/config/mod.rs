//! What to record and where to write it.

mod options;
mod patterns;
mod plan;
pub mod table;

#[cfg(test)]
mod tests;

use std::str::FromStr;

use caliper_data::config_syntax::{CONFIG_VARIABLES, VARIABLE, quote};
use caliper_data::error::{Error, error};

pub use options::Options;
pub use patterns::Patterns;
pub use plan::{Output, Plan};

/// What a [`Session`](crate::Session) records and writes, in the grammar of `CALI_CONFIG`.
///
/// ```
/// let parsed: caliper::Config = "runtime-report,exclude_regions=tiny".parse()?;
/// let built = caliper::Config::new().with("runtime-report")?.with_option("exclude_regions", "tiny")?;
/// assert_eq!(parsed.to_string(), built.to_string());
/// # Ok::<(), caliper::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Config {
    text: String,
    /// `None` if recording is off.
    pub(crate) plan: Option<Plan>,
}

impl Config {
    /// Records, but writes nothing: the profile comes back from
    /// [`Session::finish`](crate::Session::finish).
    ///
    /// ```
    /// assert!(caliper::Config::new().is_enabled());
    /// ```
    pub fn new() -> Self {
        Self {
            text: String::new(),
            plan: Some(Plan::default()),
        }
    }

    /// Reads `CALI_CONFIG`, or `default` if that is unset or empty.
    ///
    /// ```
    /// let config = caliper::Config::from_env("runtime-report")?;
    /// # Ok::<(), caliper::Error>(())
    /// ```
    pub fn from_env(default: &str) -> Result<Self, Error> {
        let (source, parsed) = match from_environment() {
            Ok(text) if text.is_empty() => ("the program's default configuration", default.parse()),
            text => (VARIABLE, text.and_then(|text| text.parse())),
        };
        parsed.map_err(|cause: Error| error(format!("{source}: {cause}")))
    }

    /// Adds recipes or options. A configuration that is off stays off.
    ///
    /// ```
    /// let config = caliper::Config::new().with("runtime-report(region.stats)")?;
    /// assert!(config.with("regoin.stats").is_err());
    /// # Ok::<(), caliper::Error>(())
    /// ```
    pub fn with(self, items: &str) -> Result<Self, Error> {
        let text = if self.text.is_empty() {
            items.to_owned()
        } else {
            format!("{},{items}", self.text)
        };
        let plan = Plan::parse(&text).map_err(error)?;
        let plan = self.is_enabled().then_some(plan);
        Ok(Self { text, plan })
    }

    /// Adds one option, whose value may hold any character.
    ///
    /// ```
    /// let config = caliper::Config::new().with("spot")?.with_option("output", "runs (new)/a.cali")?;
    /// assert_eq!(config.to_string(), r#"spot,output="runs (new)/a.cali""#);
    /// # Ok::<(), caliper::Error>(())
    /// ```
    pub fn with_option(self, key: &str, value: impl ToString) -> Result<Self, Error> {
        self.with(&format!("{}={}", quote(key), quote(&value.to_string())))
    }

    /// False if it was parsed from `off` or from nothing.
    ///
    /// ```
    /// assert!(!"off".parse::<caliper::Config>()?.is_enabled());
    /// # Ok::<(), caliper::Error>(())
    /// ```
    pub fn is_enabled(&self) -> bool {
        self.plan.is_some()
    }

    /// Whether an option of the recorder is turned on, by this name or by one of Caliper's for it.
    ///
    /// ```
    /// let config: caliper::Config = "runtime-report,alloc.stats".parse()?;
    /// assert!(config.has_flag("heap") && !config.has_flag("io"));
    /// # Ok::<(), caliper::Error>(())
    /// ```
    pub fn has_flag(&self, key: &str) -> bool {
        let setting = table::SETTINGS.iter().find(|setting| setting.key == key);
        (self.plan.as_ref().zip(setting)).is_some_and(|(plan, it)| plan.options.is_on(it))
    }
}

/// The variable's text; empty if it is unset.
pub fn from_environment() -> Result<String, Error> {
    from_variables(&CONFIG_VARIABLES)
}

/// The text of the first that is set.
pub fn from_variables(names: &[&str]) -> Result<String, Error> {
    let value = names.iter().find_map(std::env::var_os).unwrap_or_default();
    Ok(trimmed(value.to_str().ok_or_else(|| error("it is not UTF-8"))?).to_owned())
}

/// Text that comes from a file may start with a byte-order mark.
fn trimmed(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

impl Default for Config {
    fn default() -> Self {
        Self::new()
    }
}

/// `help` gives an error whose message lists all recipes and options.
impl FromStr for Config {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let config = match trimmed(text) {
            "" | "off" => {
                return Ok(Self {
                    text: String::new(),
                    plan: None,
                });
            }
            "help" => return Err(error(table::help())),
            text => Self::new().with(text)?,
        };
        match &config.plan {
            Some(plan) if plan.outputs.is_empty() && plan.warnings.is_empty() => {
                Err(error(format!(
                    "{text:?} has options but no recipe, so nothing would be written; \
                 add runtime-report or hatchet-region-profile"
                )))
            }
            _ => Ok(config),
        }
    }
}

impl std::fmt::Display for Config {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(if self.is_enabled() { &self.text } else { "off" })
    }
}
