//! Regions so small that measuring distorts them.

use caliper::__private::data::{column, key};
use caliper::__private::quote;
use serde::Serialize;

use super::efficiency::{Activity, activities};
use super::largest_first;
use super::top::paths_by_name;
use crate::profile::{Profile, ratio};

/// A region is distorted if recording costs this share of a visit...
const OF_A_VISIT: f64 = 0.1;
/// ...and all its visits together cost this share of the run.
const OF_THE_RUN: f64 = 0.005;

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
    /// Mean over ranks.
    pub visits: f64,
    pub seconds_per_visit: f64,
}

impl Overhead {
    pub fn new(profile: &Profile) -> Option<Self> {
        let visit_cost = profile.header().number(key::REGION_COST)?;
        let inclusive = profile.column(column::INCLUSIVE)?;
        let (visits, seconds) = (
            profile.means(&profile.column(column::COUNT)?),
            profile.means(&inclusive),
        );
        let total = profile.total(&inclusive);
        let tree = profile.tree();
        let activities = activities(tree);

        let mut timed_visits = 0.0;
        let mut too_small = Vec::new();
        for mut paths in paths_by_name(tree) {
            paths.retain(|&path| !profile.is_estimated(path));
            let sum = |values: &[f64]| paths.iter().map(|&path| values[path]).sum::<f64>();
            let cost = sum(&visits) * visit_cost;
            timed_visits += sum(&visits);
            let distorted = cost > OF_A_VISIT * sum(&seconds) && cost > OF_THE_RUN * total;
            if let Some(&path) = paths
                .first()
                .filter(|&&path| distorted && activities[path] == Activity::Compute)
            {
                too_small.push(SmallRegion {
                    name: tree.name(path).to_owned(),
                    visits: sum(&visits),
                    seconds_per_visit: sum(&seconds) / sum(&visits),
                });
            }
        }
        largest_first(&mut too_small, |region| region.visits);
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
