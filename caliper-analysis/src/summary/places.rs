//! Where the ranks of a job stand that runs, hangs or was killed.

use std::collections::BTreeMap;

use caliper_data::profile::status::{Place, Status};
use caliper_data::text::{counted, ranges, shortened};
use caliper_data::unit::Unit::{Count, Seconds};

use super::finding::{Finding, finding};
use crate::profile::Profile;

/// No usual MPI call takes so many seconds.
const STUCK: f64 = 3.0;
const NAMED_GROUPS: usize = 6;
const NAMED_CALLERS: usize = 4;
const WIDTH_OF_RANKS: usize = 40;

/// Ranks whose main threads have the same path open.
struct Group<'a> {
    place: &'a Place,
    ranks: Vec<u32>,
    /// Of the rank that came last.
    seconds: f64,
}

fn statuses(profile: &Profile) -> impl Iterator<Item = (u32, &Status)> {
    (profile.data.ranks()).filter_map(|lane| Some((lane.rank, lane.status.as_deref()?)))
}

pub fn places(profile: &Profile) -> Option<Finding> {
    static OUTSIDE: Place = Place {
        names: Vec::new(),
        is_mpi_call: false,
        seconds: 0.0,
    };
    let mut by_path = BTreeMap::<&[String], Group>::new();
    statuses(profile).find(|(_, status)| status.place.is_some())?;
    for lane in profile.data.ranks() {
        let place = lane
            .status
            .as_ref()
            .and_then(|it| it.place.as_ref())
            .unwrap_or(&OUTSIDE);
        let new = Group {
            place,
            ranks: Vec::new(),
            seconds: place.seconds,
        };
        let group = by_path.entry(&place.names).or_insert(new);
        group.ranks.push(lane.rank);
        group.seconds = group.seconds.min(place.seconds);
    }
    let mut groups = Vec::from_iter(by_path.into_values());
    // Those that matter in a hang come first: the few, and those outside MPI.
    groups.sort_by_key(|it| (it.is_stuck(), it.ranks.len(), it.ranks[0]));

    let verdict = verdict(&groups).filter(|_| profile.ranks() > 1);
    let mut lines = Vec::from_iter(verdict.clone());
    lines.extend(
        groups
            .iter()
            .take(NAMED_GROUPS)
            .map(|it| it.line(profile.world_size() > 1)),
    );
    if let Some(rest) = groups.get(NAMED_GROUPS..).filter(|it| !it.is_empty()) {
        let ranks = counted(rest.iter().map(|it| it.ranks.len()).sum::<usize>(), "rank");
        lines.push(format!("{ranks} in {}", counted(rest.len(), "other place")));
    }
    Some(finding("Stands in", verdict.is_some(), lines))
}

/// If at least half of the ranks are stuck in MPI, who keeps them there.
fn verdict(groups: &[Group]) -> Option<String> {
    let ranks_of = |is_stuck| {
        let chosen = groups.iter().filter(move |it| it.is_stuck() == is_stuck);
        let mut ranks = Vec::from_iter(chosen.flat_map(|it| it.ranks.iter().copied()));
        ranks.sort_unstable();
        ranks
    };
    let (stuck, others) = (ranks_of(true), ranks_of(false));
    let odd = |ranks: &[u32]| match ranks {
        [rank] => format!("Rank {rank} is the odd one out"),
        ranks => format!("Ranks {} are the odd ones out", short(ranks)),
    };
    (stuck.len() >= others.len()).then(|| match groups {
        _ if !others.is_empty() => format!("{}: the others wait in MPI.", odd(&others)),
        [few, next, ..] if few.ranks.len() < next.ranks.len() => {
            format!(
                "{}. All wait in MPI, which may be a deadlock.",
                odd(&few.ranks)
            )
        }
        _ => "All ranks wait in MPI, which may be a deadlock.".to_owned(),
    })
}

fn short(ranks: &[u32]) -> String {
    shortened(&ranges(ranks), WIDTH_OF_RANKS)
}

impl Group<'_> {
    fn is_stuck(&self) -> bool {
        self.place.is_mpi_call && self.seconds >= STUCK
    }

    fn line(&self, names_ranks: bool) -> String {
        let names = &self.place.names;
        let hidden = names.len().saturating_sub(NAMED_CALLERS);
        let mut line = match hidden {
            _ if names.is_empty() => "no region".to_owned(),
            0 => names.join("/"),
            _ => format!("…/{}", names[hidden..].join("/")),
        };
        if self.seconds >= 1.0 {
            line += &format!(", for {}", Seconds.show(self.seconds));
        }
        match self.ranks[..] {
            _ if !names_ranks => line,
            [rank] => format!("rank {rank}: {line}"),
            _ => format!("ranks {}: {line}", short(&self.ranks)),
        }
    }
}

/// `earlier` is a reading of the same job from so many seconds before.
pub fn progress(profile: &Profile, earlier: Option<(&Profile, f64)>) -> Option<Finding> {
    let (name, _) = statuses(profile).find_map(|(_, status)| status.iteration.as_ref())?;
    let indices = |profile| {
        let iterations =
            statuses(profile).filter_map(|(rank, status)| Some((rank, status.iteration.as_ref()?)));
        iterations
            .filter(|(_, it)| it.0 == *name)
            .map(|(rank, it)| (it.1, rank))
    };
    let ((least, rank), (most, _)) = indices(profile).min().zip(indices(profile).max())?;
    let mut line = format!("{name} is at iteration {most}");
    if least + 1 < most {
        line += &format!(", but at {least} on rank {rank}");
    }
    let rate =
        |(earlier, seconds)| Some(most.checked_sub(indices(earlier).max()?.0)? as f64 / seconds);
    if let Some(rate) = earlier.and_then(rate).filter(|it| it.is_finite()) {
        line += &format!(", and makes {} a second", Count.show(rate));
    }
    Some(finding("Progress", false, vec![line + "."]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::fixture::profile;

    fn lines(ranks: &[(&str, f64)]) -> Vec<String> {
        let mut run = profile(&[("main", &vec![1.0; ranks.len()])]);
        for (lane, &(name, seconds)) in run.data.lanes.iter_mut().zip(ranks) {
            let (names, is_mpi_call) = (
                vec!["main".to_owned(), name.to_owned()],
                name.starts_with("MPI_"),
            );
            lane.status.get_or_insert_default().place = Some(Place {
                names,
                is_mpi_call,
                seconds,
            });
        }
        places(&run).unwrap().lines
    }

    #[test]
    fn the_odd_one_out_is_named_only_when_the_others_are_stuck() {
        let (barrier, receive) = (("MPI_Barrier", 9.0), ("MPI_Recv", 9.0));
        assert_eq!(
            lines(&[barrier, ("load", 0.1), barrier, ("MPI_Barrier", 5.0)]),
            [
                "Rank 1 is the odd one out: the others wait in MPI.",
                "rank 1: main/load",
                "ranks 0,2-3: main/MPI_Barrier, for 5.00 s"
            ]
        );
        assert!(
            lines(&[barrier, barrier, receive])[0]
                .starts_with("Rank 2 is the odd one out. All wait")
        );
        assert!(lines(&[barrier, receive])[0].starts_with("All ranks wait"));
        assert!(lines(&[("MPI_Barrier", 0.2), ("load", 9.0)])[0].starts_with("rank 0:"));
        assert!(lines(&[barrier, ("load", 9.0), ("load", 9.0)])[0].starts_with("ranks 1-2:"));
    }
}
