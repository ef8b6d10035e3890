//! Joins the ranks' parts: the k-th collective of one member of a communicator is that of all.

use caliper_data::mpi::Pattern;
use foldhash::HashMap;

use super::halves::Gathering;
use super::loose_ends::LooseEnds;
use crate::trace::{Collective, Part, Reason, Trace};

pub fn join(all: HashMap<u32, Vec<Gathering>>, trace: &mut Trace, loose_ends: &mut LooseEnds) {
    for (communicator, gatherings) in all {
        for Gathering { root, parts } in gatherings {
            // Ranks that began to record at different points may not be in the same operation.
            let site = trace.site(parts[0].call);
            let agree = (parts.iter()).all(|part| trace.site(part.call).function == site.function);
            let pattern = site
                .meaning
                .collective()
                .map_or(Pattern::Other, |it| it.pattern());
            let size = trace.communicators[communicator as usize].size;
            let is_whole = agree && parts.len() as u64 == size;
            if !is_whole {
                let ended = parts
                    .iter()
                    .filter(|part| trace.call(part.call).has_returned());
                trace.unmatched.collectives += ended.count() as u64;
            }
            if agree {
                let collective = Collective {
                    communicator,
                    pattern,
                    root,
                    parts,
                    is_whole,
                };
                note_absences(&collective, trace, loose_ends);
                trace.collectives.push(collective);
            }
        }
    }
    trace
        .collectives
        .sort_by_key(|collective| collective.parts[0].call);
}

fn note_absences(collective: &Collective, trace: &Trace, loose_ends: &mut LooseEnds) {
    let Collective {
        pattern,
        root,
        parts,
        ..
    } = collective;
    let ends = || parts.iter().filter_map(|part| part.end);
    if collective.is_whole {
        return ends().for_each(|end| loose_ends.explain(Some(end)));
    }
    if !ends().any(|end| loose_ends.may_lack_partner(trace, end)) {
        return;
    }
    let rank_of = |part: &Part| trace.rank_of(part.call);
    let is_absent = |rank: &u32| parts.binary_search_by_key(rank, rank_of).is_err();
    let communicator = &trace.communicators[collective.communicator as usize];
    let groups = 0..communicator.groups.len();
    let members = groups.flat_map(|group| communicator.members(group, trace.world_size));
    let absent_root = root.filter(|root| *pattern == Pattern::OneToAll && is_absent(root));
    let Some(absent) =
        absent_root.or_else(|| loose_ends.suspects(trace, members.filter(is_absent))[0])
    else {
        return;
    };
    for part in parts {
        let (reason, is_needed) = match pattern {
            Pattern::OneToAll => (Reason::Root, absent_root.is_some()),
            Pattern::AllToOne => (Reason::Contributors, Some(rank_of(part)) == *root),
            Pattern::Scan => (
                Reason::Contributors,
                communicator.place(absent) < communicator.place(rank_of(part)),
            ),
            _ => (Reason::Everyone, true),
        };
        // An MPI may hold up any member, and one that never returned was held up.
        if let Some(end) = part
            .end
            .filter(|&end| is_needed || !trace.call(end).has_returned())
        {
            loose_ends.add_absent(trace, end, reason, Some(absent));
        }
    }
}
