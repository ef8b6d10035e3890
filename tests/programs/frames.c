/* Stacks that are hard to unwind. */
#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>

#include "busy.h"

#define APART __attribute__((noinline))

APART void handler(int number) { BUSY(0.08); }

APART void signalled(void) {
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    BUSY(0);
}

/* The kernel's own library answers, and a stub leads to it. */
APART void asks_the_time(void) {
    struct timespec now;
    for (double end = thread_seconds() + 0.08; thread_seconds() < end;)
        for (int round = 0; round < 10000; round++) clock_gettime(CLOCK_MONOTONIC, &now);
}

APART void inner(volatile char *a, volatile char *b) {
    BUSY(0.08);
    usleep(80000);
    BUSY(0);
}

/* GCC finds the caller of such a frame through a word on the stack. */
APART void realigned(int length) {
    _Alignas(64) volatile char aligned[64];
    volatile char variable[length];
    inner(aligned, variable);
}

APART void loads(const char *file, const char *name) {
    void *library = dlopen(file, RTLD_NOW);
    void (*work)(double) = (void (*)(double))dlsym(library, name);
    work(0.1);
    /* A sample is unwound at the next tick. */
    usleep(50000);
    dlclose(library);
}

int main(int count, char **arguments) {
    signalled();
    asks_the_time();
    realigned(count * 100);
    loads("./libfirst.so", "first");
    loads("./libsecond.so", "second");
    return 0;
}
