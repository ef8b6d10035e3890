//! What a configuration's text asks for.

use std::path::PathBuf;

use caliper_data::config_syntax::{Argument, Item, items};
use caliper_data::profile::Metadata;
use caliper_data::value::Value;
use serde::{Deserialize, Serialize};

use super::patterns::RegionName;
use super::table::{self, ALWAYS_ON, Kind, RECIPES, Recipe, SETTINGS, Setting};
use super::{Options, Patterns};

const MAX_CONFIG_BYTES: usize = 1 << 16;

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub outputs: Vec<Output>,
    /// The options of the recorder.
    pub options: Options,
    /// Whether visits are counted by their length.
    pub keeps_lengths: bool,
    pub metadata: Metadata,
    pub warnings: Vec<String>,
    /// The working folder when the session started. The program may change its own.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Output {
    pub recipe: Recipe,
    pub options: Options,
}

impl Plan {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_CONFIG_BYTES {
            return Err(format!(
                "it is longer than {MAX_CONFIG_BYTES} bytes; shorten lists with startswith(..)"
            ));
        }
        let mut plan = Self::default();
        let mut shared = Options::default();
        for item in items(text)? {
            match RECIPES.iter().find(|(name, ..)| *name == item.key) {
                Some(&(_, recipe, _)) => plan.add_output(recipe, &item)?,
                None => plan.add_option(&item, None, &mut shared)?,
            }
        }
        let is_alone = plan.outputs.len() == 1;
        for output in &mut plan.outputs {
            // The file that other recipes are to write cannot be a folder too.
            match output.recipe.fills_folder() && !is_alone {
                true => output.options.fill_from(&shared.without(table::OUTPUT)),
                false => output.options.fill_from(&shared),
            }
        }
        plan.keeps_lengths = plan.any_output(table::REGION_STATS)
            || (plan.outputs.is_empty() && shared.is_on(table::REGION_STATS));
        if plan.options.is_on(table::LOOP_STATS) && !plan.has(Recipe::LoopReport) {
            let mut options = shared.clone();
            options.set(table::OUTPUT, &Argument::Word("stderr".to_owned()))?;
            let recipe = Recipe::LoopReport;
            plan.outputs.push(Output { recipe, options });
        }
        for setting in SETTINGS
            .iter()
            .filter(|setting| shared.text(setting).is_some())
        {
            if !plan.outputs.is_empty() && !setting.recipes.iter().any(|&recipe| plan.has(recipe)) {
                plan.warn_unused(setting);
            }
        }
        Ok(plan)
    }

    pub fn folder(&self) -> PathBuf {
        let current = || std::env::current_dir().unwrap_or_default();
        self.folder.clone().unwrap_or_else(current)
    }

    pub fn has(&self, recipe: Recipe) -> bool {
        self.outputs.iter().any(|output| output.recipe == recipe)
    }

    pub fn samples(&self) -> bool {
        self.outputs.iter().any(|output| output.recipe.is_sampled())
    }

    /// Whether an output that knows the flag has it on.
    pub fn any_output(&self, flag: &Setting) -> bool {
        let is_on =
            |output: &Output| flag.recipes.contains(&output.recipe) && output.options.is_on(flag);
        self.outputs.iter().any(is_on)
    }

    pub fn records_mpi(&self) -> bool {
        self.options.is_on(table::PROFILE_MPI)
            || self.has(Recipe::MpiReport)
            || ((self.has(Recipe::Trace) || self.samples())
                && !self.options.is_off(table::PROFILE_MPI))
    }

    /// Tells from a path's names, innermost first, and whether it is an MPI call, if the filters keep it.
    pub fn filter(
        &self,
    ) -> impl Fn(&mut dyn Iterator<Item = RegionName>, bool) -> bool + Send + Sync + use<> {
        let [include, exclude, branches, mpi_include, mpi_exclude] = [
            table::INCLUDE_REGIONS,
            table::EXCLUDE_REGIONS,
            table::INCLUDE_BRANCHES,
            table::MPI_INCLUDE,
            table::MPI_EXCLUDE,
        ]
        .map(|setting| self.options.patterns(setting));
        move |names, is_mpi_call| {
            let Some(name) = names.next() else {
                return true;
            };
            let passes = |include: &Option<Patterns>, exclude: &Option<Patterns>| {
                include
                    .as_ref()
                    .is_none_or(|list| list.matches_region(name))
                    && !exclude
                        .as_ref()
                        .is_some_and(|list| list.matches_region(name))
            };
            let mut branch = std::iter::once(name).chain(names);
            passes(&include, &exclude)
                && (!is_mpi_call || passes(&mpi_include, &mpi_exclude))
                && branches
                    .as_ref()
                    .is_none_or(|list| branch.any(|name| list.matches_region(name)))
        }
    }

    fn add_output(&mut self, recipe: Recipe, item: &Item) -> Result<(), String> {
        let mut options = Options::default();
        match &item.value {
            Argument::None => {}
            Argument::Text(inside) => {
                for item in items(inside)? {
                    self.add_option(&item, Some(recipe), &mut options)?;
                }
            }
            Argument::Word(word) => {
                return Err(format!(
                    "{0} takes no value; write {0}(output={word})",
                    item.key
                ));
            }
        }
        self.outputs.push(Output { recipe, options });
        Ok(())
    }

    fn add_option(
        &mut self,
        item: &Item,
        within: Option<Recipe>,
        options: &mut Options,
    ) -> Result<(), String> {
        let key = item.key.as_str();
        let renamed = table::OTHER_NAMES.iter().find(|(name, _)| *name == key);
        if let Some((_, setting)) = renamed {
            // `mpi.message.size=false` must not take back a `profile.mpi` beside it.
            let mut given = Options::default();
            given.set(setting, &item.value)?;
            return match setting.kind == Kind::Flag && given.is_off(setting) {
                true => Ok(()),
                false => self.options.set(setting, &item.value),
            };
        }
        match SETTINGS.iter().find(|setting| setting.key == key) {
            Some(setting) if setting.recipes.is_empty() => {
                self.options.set(setting, &item.value)?
            }
            Some(setting) if within.is_some_and(|recipe| !setting.recipes.contains(&recipe)) => {
                self.warn_unused(setting);
            }
            Some(setting)
                if setting.key == table::FORMAT.key && is_other_caliper_format(&item.value) =>
            {
                self.warnings.push(format!(
                    "only {} can be written; using the default",
                    setting.usage()
                ));
            }
            Some(setting) => options.set(setting, &item.value)?,
            None if key == "metadata" => self.add_metadata(&item.value)?,
            None if ALWAYS_ON.contains(&key) => {}
            None if is_only_in_caliper(key) => {
                self.warnings.push(format!("{key} is a feature of LLNL's Caliper that caliper-rs lacks; going on without it"));
            }
            None => return Err(unknown(key, within)),
        }
        Ok(())
    }

    fn add_metadata(&mut self, argument: &Argument) -> Result<(), String> {
        const USAGE: &str = "write metadata(key=value,other=\"two words\")";
        let Argument::Text(pairs) = argument else {
            return Err(USAGE.to_owned());
        };
        for Item { key, value } in items(pairs)? {
            let (Argument::Word(text) | Argument::Text(text)) = value else {
                return Err(format!("metadata {key:?} has no value; {USAGE}"));
            };
            // Only where nothing is lost: `007` and `1.10` stay text.
            let numbers = [
                text.parse::<i64>().ok().map(Value::from),
                text.parse::<f64>().ok().map(Value::from),
            ];
            let number = numbers
                .into_iter()
                .flatten()
                .find(|number| number.to_string() == text);
            self.metadata
                .insert(key, number.unwrap_or(Value::Text(text)));
        }
        Ok(())
    }

    fn warn_unused(&mut self, setting: &Setting) {
        let recipes: Vec<_> = setting.recipes.iter().map(|recipe| recipe.name()).collect();
        self.warnings.push(format!(
            "{} has no effect here; it is an option of {}",
            setting.key,
            recipes.join(", ")
        ));
    }
}

fn is_other_caliper_format(argument: &Argument) -> bool {
    matches!(argument, Argument::Word(format) if format == "json")
}

fn is_only_in_caliper(key: &str) -> bool {
    table::ONLY_IN_CALIPER.contains(&key)
        || table::ONLY_IN_CALIPER_PREFIXES
            .iter()
            .any(|prefix| key.starts_with(prefix))
}

fn unknown(key: &str, within: Option<Recipe>) -> String {
    let recipes = RECIPES.iter().map(|entry| entry.0);
    if within.is_some() && recipes.clone().any(|recipe| recipe == key) {
        return format!("the recipe {key} cannot be inside another; put it after the ')'");
    }
    if key == "off" || key == "help" {
        return format!("{key} must stand alone");
    }
    let known = recipes
        .chain(SETTINGS.iter().map(|setting| setting.key))
        .chain(["metadata", "off", "help"]);
    let nearest = known
        .min_by_key(|known| strsim::osa_distance(key, known))
        .unwrap_or_default();
    format!(
        "unknown recipe or option {key:?}; did you mean {nearest}? CALI_CONFIG=help lists them all"
    )
}
