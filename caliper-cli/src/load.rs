//! Opens the profiles that a command names, and tells the user their notes.

use std::path::Path;

use anyhow::Result;
use caliper_analysis::input;
use caliper_analysis::profile::{Metric, Profile};
use caliper_data::unit::Unit;

use crate::output;

pub fn profile(path: &Path) -> Result<Profile> {
    input::open(path, None).inspect(tell_notes)
}

/// Faster: the profile may lack columns that `metric` does not need.
pub fn for_metric(path: &Path, metric: &str) -> Result<Profile> {
    input::open(path, Some(metric)).inspect(tell_notes)
}

pub fn tell_notes(profile: &Profile) {
    output::tell_notes(&profile.label, profile.notes());
}

/// A lack of cores stretches times, not counts.
pub fn tell_cores(profile: &Profile, metric: &Metric) {
    if metric.unit == Unit::Seconds {
        output::tell_cores(&profile.shared_cores());
    }
}
