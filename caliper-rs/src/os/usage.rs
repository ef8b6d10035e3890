//! The kernel's running totals for a process or a thread.
#![allow(unsafe_code)]

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub page_faults: u64,
    pub context_switches: u64,
    /// Of the whole process, even in a thread's totals.
    #[cfg(target_os = "linux")]
    pub peak_resident_bytes: u64,
}

/// Of the process, now. 0 where the system does not tell.
pub fn resident_bytes() -> u64 {
    let text = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
    let pages = text.split(' ').nth(1).and_then(|it| it.parse::<u64>().ok());
    // SAFETY: the call only returns a number.
    pages.unwrap_or(0) * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64
}

impl Usage {
    pub fn of_process() -> Option<Self> {
        Self::of(libc::RUSAGE_SELF)
    }

    #[cfg(target_os = "linux")]
    pub fn of_this_thread() -> Option<Self> {
        Self::of(libc::RUSAGE_THREAD)
    }

    fn of(who: libc::c_int) -> Option<Self> {
        let mut usage = std::mem::MaybeUninit::uninit();
        // SAFETY: the pointer is to room for an `rusage`, which is read only if the call filled it.
        let usage = unsafe {
            (libc::getrusage(who, usage.as_mut_ptr()) == 0).then(|| usage.assume_init_ref())?
        };
        Some(Self {
            page_faults: (usage.ru_minflt + usage.ru_majflt) as u64,
            context_switches: (usage.ru_nvcsw + usage.ru_nivcsw) as u64,
            #[cfg(target_os = "linux")]
            peak_resident_bytes: usage.ru_maxrss as u64 * 1024,
        })
    }
}
