use std::collections::VecDeque;
use std::path::PathBuf;

use anyhow::Result;
use caliper_analysis::profile::Profile;
use caliper_analysis::summary::places;
use caliper_analysis::top;
use caliper_data::profile::{column, key};
use caliper_data::text::{counted, shortened};
use caliper_data::unit::Unit;

use super::job::Job;
use crate::commands::region_cell;
use crate::commands::summary::add_finding;
use crate::options::Limit;
use crate::output::{Cell, Screen, Sheet, Table};

/// `readings` are the last few, and at least one.
pub fn of(job: &Job, readings: &VecDeque<Profile>, rows: usize) -> Result<Screen> {
    let (earlier, now) = (&readings[0], &readings[readings.len() - 1]);
    let elapsed = |profile: &Profile| profile.header().number(key::ELAPSED).unwrap_or(0.0);
    let seconds = elapsed(now) - elapsed(earlier);
    let facts = format!(
        "{} so far, on {}",
        Unit::Seconds.show(elapsed(now)),
        counted(now.world_size(), "rank")
    );
    let command = now
        .header()
        .metadata
        .get(key::COMMAND)
        .map(ToString::to_string);
    let mut screen = Screen::new(
        now.label.trim_start_matches("./"),
        &facts,
        command.as_deref(),
        12,
    );
    let names = |files: &[PathBuf]| {
        let names = files.iter().filter_map(|it| it.file_name()?.to_str());
        shortened(
            &Vec::from_iter(names.map(|it| it.trim_end_matches(".json"))).join(", "),
            60,
        )
    };
    if !job.others.is_empty() {
        screen.line("Other jobs", &names(&job.others));
    }
    if now.ranks() < now.world_size() {
        screen.notes(&[format!(
            "only {} have a snapshot in this folder",
            counted(now.ranks(), "rank")
        )]);
    }
    if !job.silent.is_empty() {
        screen.lines("No answer", true, &[names(&job.silent)]);
    }
    for finding in places::progress(now, Some((earlier, seconds)))
        .into_iter()
        .chain(places::places(now))
    {
        add_finding(&mut screen, &finding);
    }
    let recent =
        (seconds > 0.0).then(|| Profile::new(String::new(), now.data.clone().since(&earlier.data)));
    let heading = format!("Last {seconds:.0} s");
    Ok(screen.above([regions(
        now,
        recent.as_ref().map(|it| (it, &*heading)),
        rows,
    )?]))
}

/// Both profiles have the same tree.
fn regions(whole: &Profile, recent: Option<(&Profile, &str)>, rows: usize) -> Result<Sheet> {
    let ranked = recent.map_or(whole, |it| it.0);
    let mut all = top::by_path(whole, &whole.metric(column::TIME)?);
    all.retain(|entry| entry.mean() > 0.0);
    let time = ranked.metric(column::TIME)?;
    all.sort_by(|a, b| {
        ranked
            .mean(b.paths[0], &time)
            .total_cmp(&ranked.mean(a.paths[0], &time))
    });
    let mut table = Table::of(Limit { rows }.first(&all));
    for (profile, heading) in recent.into_iter().chain([(whole, "Whole run")]) {
        let time = profile.metric(column::TIME)?;
        let (seconds, total) = (profile.means(&time), profile.total(&time));
        let shares = Vec::from_iter(seconds.iter().map(|&it| time.share(it, total)));
        table.display(heading, move |row| {
            Cell::number(seconds[row.paths[0]], Unit::Seconds)
        });
        table.display("Share", move |row| {
            Cell::number(shares[row.paths[0]], Unit::Share)
        });
    }
    table.display(&format!("Largest regions, {}", whole.coverage()), |row| {
        region_cell(whole.tree(), row.paths[0])
    });
    Ok(table.sheet("Largest regions"))
}
