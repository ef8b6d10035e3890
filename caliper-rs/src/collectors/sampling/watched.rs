//! One thread: its timer, its answers, and its stack while it is blocked.

use std::collections::VecDeque;
use std::sync::Arc;

use caliper_data::samples::log::{Awaited, Log, Observation, Sample, State};
use caliper_data::samples::regions::RegionId;

use super::python::snapshot::Snapshot;
use super::signal::{self, Capture, Probe, Request};
use super::system::{self, Blocked, Status, ThreadId, processor_time};
use super::system_calls::awaited;
use super::unwind::Unwinder;
use super::unwind::rule::Registers;
use crate::os::threads::read_memory;

const PAGE_BYTES: u64 = 4096;
/// A thread that has had more of a processor than this is taken to be running still.
const BUSY_SHARE: f64 = 0.95;
/// A thread that runs for this many deadlines without an answer may be blocking the signal.
const OVERDUE: u64 = 3;

#[derive(Default)]
pub struct Watched {
    pub number: u32,
    probe: Option<Probe>,
    /// The first tick that waits for an answer, and the thread's processor time then.
    asked: Option<(f64, u64)>,
    /// Ticks that found the thread running, whose deadline has not been looked at.
    unsettled: VecDeque<f64>,
    /// Nanoseconds at the last look, on the monotonic clock and on the thread's own.
    looked_at: u64,
    processor_time: u64,
    has_moved: bool,
    /// It holds as long as the processor time stands still.
    blocked: Option<Arc<Observation>>,
    python: Snapshot,
    status: Status,
    /// Every further signal would interrupt a call.
    unmasks_in_calls: bool,
    /// The main thread, if it was blocked when this one was last asked.
    main: Option<Arc<Observation>>,
}

impl Watched {
    pub fn new(number: u32) -> Self {
        Self {
            number,
            ..Self::default()
        }
    }

    /// The sample has an observation if the thread is blocked. `None` if the thread has ended.
    pub fn look(
        &mut self,
        Request { thread, main, .. }: Request,
        blocked_main: &Option<Arc<Observation>>,
        unwinder: &mut Unwinder,
        log: &mut Log,
    ) -> Option<Sample> {
        let mut sample = Sample::new(self.number, thread.region());
        let time = processor_time(thread.id)?;
        sample.processor_time = time;
        let ran = time.saturating_sub(std::mem::replace(&mut self.processor_time, time));
        let now = system::now();
        let passed = now.saturating_sub(std::mem::replace(&mut self.looked_at, now));
        self.has_moved = ran > 0;
        // Reading `/proc` is most of a look. If it has only just blocked, `settle` finds out.
        if ran as f64 > BUSY_SHARE * passed as f64 {
            self.blocked = None;
        } else if self.has_moved || self.blocked.is_none() {
            let seen = match system::blocked(thread.id) {
                Ok(None) => None,
                // A thread that is ending has no stack left.
                Ok(Some(Blocked { sp: 0, .. })) => return None,
                Ok(Some(at)) => {
                    self.python.prepare();
                    self.python.take(thread.id);
                    let stack = (&mut live_memory() as _, &self.python);
                    let seen = unwind_blocked(unwinder, at, thread.region(), stack);
                    // If it woke meanwhile, what was read of its stack may be torn.
                    let is_sound = seen.stack.is_complete && self.python.frames.is_empty();
                    (is_sound || processor_time(thread.id)? == time).then_some(seen)
                }
                Err(cause) => {
                    processor_time(thread.id)?;
                    if cause.kind() == std::io::ErrorKind::PermissionDenied {
                        log.note(
                            "the program closed /proc to itself, so its waiting has no stacks"
                                .to_owned(),
                        );
                    }
                    let waiting = State::Blocked(Awaited::Thread);
                    (!self.has_moved).then(|| Observation::without_stack(sample.region, waiting))
                }
            };
            self.blocked = seen.map(|seen| {
                log.share(Observation {
                    main_region: main.region(),
                    main: blocked_main.clone(),
                    ..seen
                })
            });
        }
        self.settle(thread.id, log);
        sample.observation.clone_from(&self.blocked);
        Some(sample)
    }

    pub fn blocked_at(&self) -> Option<u64> {
        self.blocked.as_ref().map(|_| self.processor_time)
    }

    /// A thread that was running and missed its deadline had either gone to sleep, or lost its
    /// processor.
    fn settle(&mut self, id: ThreadId, log: &mut Log) {
        let (overdue, mut slept) = (system::now().saturating_sub(log.deadline), None);
        while let Some(&tick) = self.unsettled.front() {
            if let Some(sample) = log.sample_mut(tick, self.number) {
                if sample.asked > overdue {
                    return;
                }
                if (sample.is_late || sample.observation.is_none())
                    && *slept.get_or_insert_with(|| self.has_slept(id))
                {
                    (sample.is_asleep, sample.is_late) = (true, false);
                    sample.observation.clone_from(&self.blocked);
                }
            }
            self.unsettled.pop_front();
        }
    }

    fn has_slept(&mut self, id: ThreadId) -> bool {
        self.blocked.is_some()
            || (self.has_moved && {
                let now = system::status(id).unwrap_or(self.status);
                let before = std::mem::replace(&mut self.status, now);
                now.sleeps.saturating_sub(before.sleeps)
                    > now.preemptions.saturating_sub(before.preemptions)
            })
    }

    /// Returns whether an answer can be expected.
    pub fn ask(
        &mut self,
        request: Request,
        blocked_main: &Option<Arc<Observation>>,
        now: f64,
        log: &mut Log,
    ) -> bool {
        let id = request.thread.id;
        let (_, asked_at) = *self.asked.get_or_insert((now, self.processor_time));
        let is_overdue = self.processor_time.saturating_sub(asked_at) > OVERDUE * log.deadline;
        let is_doubtful = is_overdue || self.probe.is_none();
        if self.unmasks_in_calls
            || (is_doubtful
                && (!self.has_moved && self.blocked.is_some() || signal::is_blocked_by(id)))
        {
            return false;
        }
        if self.probe.is_none() {
            match Probe::new(id) {
                Ok(probe) => self.probe = Some(probe),
                Err(_) if processor_time(id).is_none() => {}
                Err(cause) => log.note(format!("some threads went unsampled: {cause}")),
            }
        }
        if self.probe.as_mut().is_some_and(|probe| probe.ask(request)) {
            self.main.clone_from(blocked_main);
        }
        if self.blocked.is_none() {
            self.unsettled.push_back(now);
        }
        self.probe.is_some()
    }

    /// The answer of a thread that has entered its first region since it was asked lacks the
    /// region, so it is asked again.
    pub fn collect(&mut self, has_regions: bool, unwinder: &mut Unwinder, log: &mut Log) {
        let read = |capture: &Capture| {
            self.unmasks_in_calls |= capture.was_masked;
            let has_region = capture.request.thread.record.is_some() || !has_regions;
            (has_region && !capture.was_masked).then(|| {
                (
                    unwind_running(unwinder, capture, &self.main, log),
                    capture.time,
                )
            })
        };
        if let Some((observation, time)) = self.probe.as_mut().and_then(|probe| probe.take(read)?)
            && let Some((since, _)) = self.asked.take()
        {
            log.answer(self.number, since, &observation, time);
        }
    }
}

fn unwind_running(
    unwinder: &mut Unwinder,
    capture: &Capture,
    known_main: &Option<Arc<Observation>>,
    log: &mut Log,
) -> Arc<Observation> {
    let word = &mut |address| capture.stack.word(address);
    let stack = unwinder.unwind(capture.registers, word, &capture.python);
    let main = capture.main.map(|blocked| {
        let word = &mut |address| capture.main_stack.word(address);
        log.share(unwind_blocked(
            unwinder,
            blocked,
            capture.main_region,
            (word, &capture.main_python),
        ))
    });
    log.share(Observation {
        stack,
        region: capture.region,
        state: match capture.is_at_pause {
            true => State::Spinning,
            false => State::Running,
        },
        main_region: capture.main_region,
        main: main.or_else(|| known_main.clone().filter(|_| capture.main_is_known)),
    })
}

fn unwind_blocked(
    unwinder: &mut Unwinder,
    blocked: Blocked,
    region: RegionId,
    (word, python): (&mut dyn FnMut(u64) -> Option<u64>, &Snapshot),
) -> Observation {
    let stack = unwinder.unwind(Registers::at(blocked.pc, blocked.sp), word, python);
    Observation {
        stack,
        region,
        state: State::Blocked(awaited(blocked.system_call)),
        main_region: region,
        main: None,
    }
}

/// Reads another thread's stack, a page at a time.
fn live_memory() -> impl FnMut(u64) -> Option<u64> {
    let (mut page, mut bytes) = (None, [0; PAGE_BYTES as usize]);
    move |address| {
        let offset = address % PAGE_BYTES;
        if page != Some(address - offset) {
            read_memory(address - offset, &mut bytes).ok()?;
            page = Some(address - offset);
        }
        bytes[offset as usize..]
            .first_chunk()
            .copied()
            .map(u64::from_ne_bytes)
    }
}
