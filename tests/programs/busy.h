/* Work that takes processor time, so that it is sampled however crowded the machine is. */
#include <time.h>

static inline double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

/* A macro, so that the time is the caller's own. */
#define BUSY(seconds)                                                                              \
    for (double end_ = thread_seconds() + (seconds); thread_seconds() < end_;)                     \
        for (volatile int step_ = 0; step_ < 100000; step_ = step_ + 1)
