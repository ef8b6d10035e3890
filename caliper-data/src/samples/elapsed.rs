//! Shares out one tick of elapsed time among the threads that were seen at it.

use super::meaning::{Doing, Place};
use crate::profile::activity::Class;

#[derive(Clone, Copy)]
pub struct Seen {
    pub doing: Doing,
    pub place: Place,
    /// The main thread or one of rayon's, and not one that the program started itself.
    pub is_in_team: bool,
    pub is_caller: bool,
    pub is_blocked: bool,
    /// It was waiting for a processor, so its sample is of a later moment.
    pub is_late: bool,
    /// It never answered, and is only taken to compute.
    pub is_guess: bool,
}

/// A thread's position in the list, and its fraction of the tick. Without a thread, it is the
/// time of processors that had no work.
pub type Share = (Option<usize>, Class, f64);

/// `lanes` is how many of rayon's workers can run at once.
pub fn share_out(threads: &[Seen], lanes: usize) -> Vec<Share> {
    let those = |among: &[usize], test: &dyn Fn(&Seen) -> bool| -> Vec<usize> {
        among
            .iter()
            .copied()
            .filter(|&at| test(&threads[at]))
            .collect()
    };
    let goes_on = |seen: &Seen| {
        seen.doing == Doing::Compute || (seen.is_in_team && seen.doing != Doing::Waiting)
    };
    let all_wait = !threads.iter().any(goes_on);
    let all: Vec<_> = (0..threads.len()).collect();
    let active = those(&all, &|seen| match seen.doing {
        Doing::Waiting | Doing::Sleeping => false,
        // A helper that waits for input counts only if it may be holding the others up.
        Doing::Io | Doing::Mpi => !seen.is_blocked || seen.is_in_team || all_wait,
        Doing::Compute | Doing::Scheduling => true,
    });
    let or_all = |chosen: Vec<usize>, all: &[usize]| {
        if chosen.is_empty() {
            all.to_vec()
        } else {
            chosen
        }
    };
    let known = or_all(those(&active, &|seen| !seen.is_guess), &active);
    let busy = those(&known, &|seen| seen.doing != Doing::Scheduling);
    let is_other_caller = |seen: &Seen| seen.is_caller && !seen.is_in_team;
    // Late samples are of other moments, so parts of a loop may be seen beside the
    // serial code that calls it.
    if let [only] = those(&busy, &|seen| seen.place != Place::Joined)[..]
        && threads[only].place == Place::Alone
        && (busy.len() == 1 || (threads[only].is_in_team && !threads.iter().any(is_other_caller)))
    {
        return vec![(Some(only), class(&threads[only], Class::Serial), 1.0)];
    }
    let uses_pool = busy.iter().any(|&at| threads[at].place != Place::Alone);
    let occupied = match uses_pool {
        true => (active.len() as f64 / lanes as f64).min(1.0),
        false => active.len().min(1) as f64,
    };
    let witnesses = or_all(those(&known, &|seen| !seen.is_late), &known);
    let each = occupied / witnesses.len() as f64;
    let share = |&at: &usize| (Some(at), class(&threads[at], Class::Parallel), each);
    let idle = (occupied < 1.0).then_some((None, Class::Idle, 1.0 - occupied));
    witnesses.iter().map(share).chain(idle).collect()
}

fn class(seen: &Seen, compute: Class) -> Class {
    match seen.doing {
        Doing::Compute => compute,
        Doing::Mpi => Class::Mpi,
        Doing::Io => Class::Io,
        Doing::Scheduling | Doing::Waiting | Doing::Sleeping => Class::Idle,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Class::{Idle, Parallel, Serial};
    use Doing::{Compute, Io, Scheduling, Waiting};
    use Place::{Alone, Joined, Spawned};

    fn team(doing: Doing, place: Place) -> Seen {
        Seen {
            doing,
            place,
            is_in_team: true,
            is_caller: false,
            is_blocked: matches!(doing, Waiting | Io),
            is_late: false,
            is_guess: false,
        }
    }

    fn helper(doing: Doing) -> Seen {
        Seen {
            is_in_team: false,
            ..team(doing, Alone)
        }
    }

    #[test]
    fn a_worker_that_only_spins_is_not_computing() {
        let beside_serial_code = [team(Compute, Alone), team(Scheduling, Alone)];
        assert_eq!(share_out(&beside_serial_code, 4), [(Some(0), Serial, 1.0)]);
        let in_a_loop = [team(Compute, Joined), team(Scheduling, Joined)];
        assert_eq!(
            share_out(&in_a_loop, 4),
            [
                (Some(0), Parallel, 0.25),
                (Some(1), Idle, 0.25),
                (None, Idle, 0.5)
            ]
        );
    }

    #[test]
    fn a_pool_of_one_still_runs_parallel_code() {
        let threads = [team(Waiting, Alone), team(Compute, Spawned)];
        assert_eq!(share_out(&threads, 1), [(Some(1), Parallel, 1.0)]);
    }

    #[test]
    fn plain_threads_are_parallel_when_several_compute() {
        let mut threads = vec![team(Waiting, Alone), helper(Io), helper(Compute)];
        assert_eq!(share_out(&threads, 1), [(Some(2), Serial, 1.0)]);
        threads.push(helper(Compute));
        assert_eq!(
            share_out(&threads, 1),
            [(Some(2), Parallel, 0.5), (Some(3), Parallel, 0.5)]
        );
    }

    #[test]
    fn threads_without_a_processor_do_not_speak_for_the_tick() {
        let late = Seen {
            is_late: true,
            ..team(Compute, Joined)
        };
        let threads = [team(Scheduling, Joined), late, late];
        assert_eq!(share_out(&threads, 2), [(Some(0), Idle, 1.0)]);
    }

    #[test]
    fn a_helper_that_waits_for_input_counts_only_if_all_wait() {
        let beside = |main| share_out(&[team(main, Alone), helper(Io)], 1);
        assert_eq!(beside(Doing::Sleeping), [(None, Idle, 1.0)]);
        assert_eq!(beside(Waiting), [(Some(1), Class::Io, 1.0)]);
    }

    #[test]
    fn another_threads_loop_runs_beside_the_main_one() {
        let caller = Seen {
            is_caller: true,
            ..helper(Waiting)
        };
        let threads = [team(Compute, Alone), caller, team(Compute, Joined)];
        assert_eq!(
            share_out(&threads, 2),
            [(Some(0), Parallel, 0.5), (Some(2), Parallel, 0.5)]
        );
    }

    #[test]
    fn a_tick_at_which_all_wait_is_idle() {
        assert_eq!(share_out(&[team(Waiting, Alone)], 2), [(None, Idle, 1.0)]);
    }
}
