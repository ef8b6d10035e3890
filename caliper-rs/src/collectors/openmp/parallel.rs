//! Parallel regions, and the loops and sections that their threads share.

use caliper_data::openmp::Directive;
use caliper_data::trace::TaskRecord;

use super::team::Team;
use super::thread::{Body, Role, Thread, first_phase, orders_tasks, trace, with_thread};
use crate::collectors::trace::tasks::next_number;
use crate::collectors::trace::tracer::Tracer;
use crate::os::clock;
use crate::recorder::Recorder;

/// This thread starts a parallel region. With a team, it has to call [`finish`].
///
/// Until it joins, it wakes the workers, which is none of the region's work.
pub fn fork(place: usize) -> Option<&'static Team> {
    with_thread(|thread, recorder| {
        let own = thread.path_of(recorder, Directive::Parallel, place);
        let path = own.unwrap_or_else(|| recorder.path());
        let team = thread.spare_teams.pop().unwrap_or_else(Team::take);
        let is_traced = recorder.observer::<Tracer>().is_some();
        let phase = is_traced.then(|| first_phase(next_number()));
        team.path.set(path);
        team.place.set(place as u64);
        team.session.set(recorder.record.session.get());
        team.number.set(phase.unwrap_or(0));
        let now = clock::now();
        if let Some(group) = phase.filter(|_| orders_tasks()) {
            trace(recorder, now, TaskRecord::Release { group });
        }
        thread.push(Body {
            role: Role::Master { team, size: 1 },
            place,
            frame: own.and_then(|own| recorder.visit_at(own, now)),
            phase: phase.unwrap_or(0),
            ..Body::default()
        });
        thread.body.begin_wait(recorder, None, path, now);
        Some(team)
    })
}

/// This thread begins its part, as thread `number` of so many.
pub fn join(team: &'static Team, number: u32, size: u32) {
    with_thread(|thread, recorder| {
        (team.session.get() == recorder.record.session.get()).then_some(())?;
        let now = clock::now();
        if number == 0 {
            let Role::Master { size: known, .. } = &mut thread.body.role else {
                return None;
            };
            *known = size;
            thread.body.end_wait(recorder, now);
        } else {
            let path = team.path.get();
            recorder.unpark(now);
            recorder.become_worker();
            recorder.record.team_number.set(number.into());
            thread.body = Body {
                role: Role::Worker {
                    path,
                    is_seated: team.seat(number, recorder.record),
                },
                place: team.place.get() as usize,
                frame: recorder.switch_at(path, now),
                phase: team.number.get(),
                ..Body::default()
            };
        }
        if let Some(tracer) = recorder.observer::<Tracer>() {
            tracer.untold_pool = tracer.untold_pool.max(Some(size as usize));
        }
        thread.body.pass_phase(recorder);
        Some(())
    });
}

/// This thread has done its part, and waits for the others. It may run tasks meanwhile.
pub fn arrive() {
    with_thread(|thread, recorder| {
        thread.arrive(recorder, clock::now());
        Some(())
    });
}

/// The region that this thread started has ended.
pub fn finish() {
    with_thread(|thread, recorder| {
        let Role::Master { team, size } = thread.body.role else {
            return None;
        };
        let (body, now) = (&mut thread.body, clock::now());
        team.release(size, now);
        let now = body.end_wait(recorder, now);
        let now = body.end_share(recorder, now);
        recorder.leave_at(body.frame, now);
        body.pass_phase(recorder);
        thread.pop();
        thread.spare_teams.push(team);
        Some(())
    });
}

/// `None` is a construct that is no region, such as `single`.
pub fn begin_share(directive: Option<Directive>, place: usize) {
    with_thread(|thread, recorder| {
        if thread.body.share.is_some() {
            thread.body.end_share(recorder, clock::now());
        }
        thread.body.last_share = None;
        let path = thread.path_of(recorder, directive?, place)?;
        thread.body.share = recorder.visit_at(path, clock::now());
        thread.body.last_share = Some(path);
        Some(())
    });
}

pub fn end_share() {
    with_thread(|thread, recorder| {
        thread.body.share?;
        Some(thread.body.end_share(recorder, clock::now()))
    });
}

impl Thread {
    #[inline(always)]
    pub(super) fn arrive(&mut self, recorder: &mut Recorder, now: u64) {
        let body = &mut self.body;
        let now = body.end_share(recorder, now);
        match body.role {
            Role::Master { team, .. } => body.begin_wait(recorder, None, team.path.get(), now),
            Role::Worker { path, is_seated } => {
                let now = recorder.leave_at(body.frame.take(), now);
                let path = is_seated.then_some(path);
                path.inspect(|path| recorder.park(path, now));
                body.role = Role::Parked { path };
            }
            Role::Initial | Role::Parked { .. } | Role::Task(_) => {}
        }
    }
}
