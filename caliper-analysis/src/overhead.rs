//! Regions so small that measuring distorts them.

use caliper_data::config_syntax::quote;
use caliper_data::profile::{column, key, small_regions};
use caliper_data::unit::ratio;
use serde::Serialize;

use crate::profile::Profile;

#[derive(Serialize)]
pub struct Overhead {
    /// Estimated share of all recorded time that went into recording.
    pub share: f64,
    /// Seconds that recording one visit costs.
    pub visit_cost: f64,
    /// Costliest first.
    pub too_small: Vec<SmallRegion>,
    /// What to add to `CALI_CONFIG`.
    pub config: Option<String>,
}

/// All timed paths of one name, since that is what a filter excludes.
#[derive(Serialize)]
pub struct SmallRegion {
    pub name: String,
    /// Visits, as the mean over ranks.
    pub count: f64,
    pub seconds_per_visit: f64,
}

impl Overhead {
    pub fn new(profile: &Profile) -> Option<Self> {
        let visit_cost = profile.header().number(key::REGION_COST)?;
        let total = profile.total(&profile.column(column::INCLUSIVE)?);
        let count = profile.column(column::COUNT)?;
        let timed = profile.paths().filter(|&path| !profile.is_estimated(path));
        let timed_visits: f64 = timed.map(|path| profile.mean(path, &count)).sum();
        let too_small: Vec<_> = small_regions(profile.header(), profile.summary())
            .into_iter()
            .map(|region| SmallRegion {
                name: region.name.to_owned(),
                count: region.visits,
                seconds_per_visit: region.seconds / region.visits,
            })
            .collect();
        let names: Vec<&str> = too_small
            .iter()
            .map(|region| region.name.as_str())
            .collect();
        Some(Self {
            // The library's own figure also covers contexts, counted regions and loop markers.
            share: profile
                .header()
                .number(key::OVERHEAD)
                .or(ratio(timed_visits * visit_cost, total))?
                .min(1.0),
            visit_cost,
            config: exclusion(&names),
            too_small,
        })
    }
}

fn exclusion(names: &[&str]) -> Option<String> {
    let words: Vec<String> = names.iter().map(|name| quote(name)).collect();
    match &words[..] {
        [] => None,
        [word] => Some(format!("exclude_regions={word}")),
        _ => Some(format!("exclude_regions({})", words.join(","))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_quoted_only_where_needed() {
        assert_eq!(exclusion(&[]), None);
        assert_eq!(
            exclusion(&["Mesh::at"]).unwrap(),
            "exclude_regions=Mesh::at"
        );
        assert_eq!(
            exclusion(&["a", "b, \"c\""]).unwrap(),
            r#"exclude_regions(a,"b, \"c\"")"#
        );
    }
}
