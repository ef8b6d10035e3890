/* Work that takes processor time, so that it is sampled however crowded the machine is. */
#include <time.h>

static inline double seconds_of(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static inline double thread_seconds(void) { return seconds_of(CLOCK_THREAD_CPUTIME_ID); }

/* A macro, so that the time is the caller's own. A thread that reads its own clock may lose its core
   there, before the kernel's tick that would sample it, so that is done less often than ticks come. */
#define BUSY(seconds)                                                                              \
    for (double end_ = thread_seconds() + (seconds); thread_seconds() < end_;)                     \
        for (double look_ = seconds_of(CLOCK_MONOTONIC) + 0.005; seconds_of(CLOCK_MONOTONIC) < look_;) \
            for (volatile int step_ = 0; step_ < 100000; step_ = step_ + 1)
