//! Raw ticks, and their length in seconds.
#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

/// Ticks stay between these, which leaves the recorder the sign and the top bits. Clocks that
/// differ between cores never do so by as much as the first.
pub const EARLIEST_TICK: u64 = 1 << 30;
#[cfg(target_arch = "x86_64")]
const LATEST_START: u64 = 1 << 59;

static USES_TSC: AtomicBool = AtomicBool::new(false);

/// Chooses the clock, once per process. Recording starts only after this.
pub fn choose() {
    static CHOSEN: OnceLock<()> = OnceLock::new();
    CHOSEN.get_or_init(|| USES_TSC.store(tsc_is_trustworthy(), Relaxed));
}

pub fn name() -> &'static str {
    if USES_TSC.load(Relaxed) { "tsc" } else { "os" }
}

#[inline(always)]
pub fn now() -> u64 {
    #[cfg(test)]
    if let Some(ticks) = FAKE.get() {
        return ticks;
    }
    #[cfg(target_arch = "x86_64")]
    if USES_TSC.load(Relaxed) {
        return tsc();
    }
    os_ticks()
}

/// Whether [`quick`] may stand in for [`now`].
pub fn is_quick() -> bool {
    cfg!(test) || !cfg!(target_arch = "x86_64") || USES_TSC.load(Relaxed)
}

/// Without the choice of clock, which would put a call into the hot path.
#[inline(always)]
pub fn quick() -> u64 {
    #[cfg(all(target_arch = "x86_64", not(test)))]
    return tsc();
    #[cfg(not(all(target_arch = "x86_64", not(test))))]
    now()
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn tsc() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}

#[cfg(test)]
thread_local! {
    pub static FAKE: std::cell::Cell<Option<u64>> = const { std::cell::Cell::new(None) };
}

#[cfg_attr(target_arch = "x86_64", cold)]
#[inline(never)]
fn os_ticks() -> u64 {
    static ORIGIN: OnceLock<Instant> = OnceLock::new();
    ORIGIN.get_or_init(Instant::now).elapsed().as_nanos() as u64 + EARLIEST_TICK
}

/// Linux checks that the counters of all cores agree, and leaves the TSC if they do not.
#[cfg(target_arch = "x86_64")]
fn tsc_is_trustworthy() -> bool {
    use std::arch::x86_64::__cpuid;
    const POWER_LEAF: u32 = 0x8000_0007;
    const INVARIANT_TSC: u32 = 1 << 8;
    const SOURCE: &str = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    __cpuid(0x8000_0000).eax >= POWER_LEAF
        && __cpuid(POWER_LEAF).edx & INVARIANT_TSC != 0
        && (EARLIEST_TICK..LATEST_START).contains(&tsc())
        && std::fs::read_to_string(SOURCE).is_ok_and(|source| source.trim() == "tsc")
}

#[cfg(not(target_arch = "x86_64"))]
fn tsc_is_trustworthy() -> bool {
    false
}

/// One moment on both clocks. Two of them calibrate the ticks, with no sleep at start-up.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub ticks: u64,
    pub instant: Instant,
}

impl Moment {
    pub fn now() -> Self {
        let bracketed = || {
            let (before, instant, after) = (now(), Instant::now(), now());
            let width = after.saturating_sub(before);
            (
                width,
                Self {
                    ticks: before + width / 2,
                    instant,
                },
            )
        };
        // The thread may be preempted between the reads, so take the tightest try.
        let tries = [bracketed(), bracketed(), bracketed()];
        tries
            .into_iter()
            .fold(
                tries[0],
                |best, next| if next.0 < best.0 { next } else { best },
            )
            .1
    }

    /// Measured from this moment until now.
    pub fn seconds_per_tick(&self) -> f64 {
        if !USES_TSC.load(Relaxed) {
            return 1e-9;
        }
        let end = Self::now();
        (end.instant - self.instant).as_secs_f64()
            / end.ticks.saturating_sub(self.ticks).max(1) as f64
    }
}
