//! One thread: its timer, its answers, and its stack while it is blocked.

use std::sync::Arc;

use super::log::{Log, Sample, Sighting, State};
use super::signal::{Capture, Probe, Request};
use super::system::{self, Blocked, Switches, ThreadId, processor_time};
use super::unwind::Unwinder;
use crate::intern::Path;

const PAGE_BYTES: u64 = 4096;
/// A thread that has had more of a processor than this has not slept to speak of.
const BUSY_SHARE: f64 = 0.95;

pub struct Watched {
    pub number: u32,
    probe: Option<Probe>,
    /// The time of the first tick that waits for an answer.
    asked_since: Option<f64>,
    /// The time of the last look, and the thread's processor time then.
    last_look: (u64, u64),
    /// It holds as long as the processor time stands still.
    blocked: Option<Arc<Sighting>>,
    switches: Switches,
    /// The main thread, if it was blocked when this one was last asked.
    main: Option<Arc<Sighting>>,
}

impl Watched {
    pub fn new(number: u32) -> Self {
        Self {
            number,
            probe: None,
            asked_since: None,
            last_look: (0, 0),
            blocked: None,
            switches: Switches::default(),
            main: None,
        }
    }

    /// The sample has a sighting if the thread is blocked. `None` if the thread has ended.
    pub fn look(
        &mut self,
        Request { thread, main, .. }: Request,
        blocked_main: &Option<Arc<Sighting>>,
        unwinder: &mut Unwinder,
        log: &mut Log,
    ) -> Option<Sample> {
        let mut sample = Sample::new(self.number, thread.region());
        let (now, time) = (system::now(), processor_time(thread.id)?);
        let (then, before) = std::mem::replace(&mut self.last_look, (now, time));
        let share = time.saturating_sub(before) as f64 / now.saturating_sub(then) as f64;
        if time != before || self.blocked.is_none() {
            self.blocked = None;
            match system::blocked(thread.id).ok()? {
                // A thread that is ending has no stack left.
                Some(Blocked { sp: 0, .. }) => return None,
                Some(blocked) => {
                    let seen =
                        unwind_blocked(unwinder, blocked, thread.region(), &mut live_memory());
                    // If it woke meanwhile, what was read of its stack may be torn.
                    let is_sound = seen.stack.is_complete || processor_time(thread.id)? == time;
                    self.blocked = is_sound.then(|| {
                        log.share(Sighting {
                            main_region: main.region(),
                            main: blocked_main.clone(),
                            ..seen
                        })
                    });
                }
                None => sample.naps = time != before && share < BUSY_SHARE && self.naps(thread.id),
            }
        }
        sample.sighting.clone_from(&self.blocked);
        Some(sample)
    }

    pub fn blocked_at(&self) -> Option<u64> {
        self.blocked.as_ref().map(|_| self.last_look.1)
    }

    /// Whether the thread has lately left its processor by choice more often than by force.
    fn naps(&mut self, id: ThreadId) -> bool {
        let now = system::switches(id).unwrap_or(self.switches);
        let before = std::mem::replace(&mut self.switches, now);
        now.chosen.saturating_sub(before.chosen) > now.forced.saturating_sub(before.forced).max(1)
    }

    /// Returns whether the thread can be asked.
    pub fn ask(
        &mut self,
        request: Request,
        blocked_main: &Option<Arc<Sighting>>,
        now: f64,
        log: &mut Log,
    ) -> bool {
        self.asked_since.get_or_insert(now);
        if self.probe.is_none() {
            match Probe::new(request.thread.id) {
                Ok(probe) => self.probe = Some(probe),
                Err(_) if processor_time(request.thread.id).is_none() => {}
                Err(cause) => log.note(format!("some threads went unsampled: {cause}")),
            }
        }
        if self.probe.as_mut().is_some_and(|probe| probe.ask(request)) {
            self.main.clone_from(blocked_main);
        }
        self.probe.is_some()
    }

    /// The answer of a thread that has entered its first region since it was asked lacks the
    /// region, so it is asked again.
    pub fn collect(&mut self, has_regions: bool, unwinder: &mut Unwinder, log: &mut Log) {
        let read = |capture: &Capture| {
            (capture.request.thread.record.is_some() || !has_regions).then(|| {
                (
                    unwind_running(unwinder, capture, &self.main, log),
                    capture.time,
                )
            })
        };
        if let Some((sighting, time)) = self.probe.as_mut().and_then(|probe| probe.take(read)?)
            && let Some(since) = self.asked_since.take()
        {
            log.answer(self.number, since, &sighting, time);
        }
    }
}

fn unwind_running(
    unwinder: &mut Unwinder,
    capture: &Capture,
    known_main: &Option<Arc<Sighting>>,
    log: &mut Log,
) -> Arc<Sighting> {
    let registers = (capture.pc, capture.sp, Some(capture.bp));
    let stack = unwinder.unwind(registers, &mut |address| capture.stack.word(address));
    let main = capture.main.map(|blocked| {
        let word = &mut |address| capture.main_stack.word(address);
        log.share(unwind_blocked(unwinder, blocked, capture.main_region, word))
    });
    log.share(Sighting {
        stack,
        region: capture.region,
        state: state_at(capture.pc),
        main_region: capture.main_region,
        main: main.or_else(|| known_main.clone().filter(|_| capture.main_is_known)),
    })
}

/// An interrupt lands after the slow instruction of a loop, or on it.
fn state_at(pc: u64) -> State {
    let mut code = [0; 4];
    let _ = system::read_memory(pc.wrapping_sub(2), &mut code);
    match code {
        [0xf3, 0x90, _, _] | [_, _, 0xf3, 0x90] => State::Spinning,
        _ => State::Running,
    }
}

fn unwind_blocked(
    unwinder: &mut Unwinder,
    blocked: Blocked,
    region: &'static Path,
    word: &mut dyn FnMut(u64) -> Option<u64>,
) -> Sighting {
    let stack = unwinder.unwind((blocked.pc, blocked.sp, None), word);
    Sighting {
        stack,
        region,
        state: State::Blocked(blocked.system_call),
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
            system::read_memory(address - offset, &mut bytes).ok()?;
            page = Some(address - offset);
        }
        bytes[offset as usize..]
            .first_chunk()
            .copied()
            .map(u64::from_ne_bytes)
    }
}
