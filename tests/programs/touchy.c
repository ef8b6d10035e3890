/* Does what profilers are known to disturb, and prints what it saw. The argument names the case. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "busy.h"

static volatile sig_atomic_t calls;
static struct sigaction earlier;
static sigjmp_buf recovery;

static void count_call(int signal) { calls += signal > 0; }

static void pass_on(int signal) {
    sigaction(signal, &earlier, NULL);
    raise(signal);
}

static void recover(int signal) {
    BUSY(0.002);
    siglongjmp(recovery, signal);
}

static void poll_between_work(void) {
    int interrupted = 0, changed = 0;
    for (int round = 0; round < 500; round++) {
        errno = EDOM;
        BUSY(0.001);
        changed += errno != EDOM;
        interrupted += poll(NULL, 0, 1) < 0;
    }
    printf("interrupted %d, errno changed %d\n", interrupted, changed);
}

static void use_timers(void) {
    signal(SIGPROF, count_call);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    while (calls < 10) BUSY(0.001);
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    calls = 0;
    printf("SIGURG had the default %d\n", signal(SIGURG, count_call) == SIG_DFL);
    BUSY(0.2);
    raise(SIGURG);
    printf("SIGURG came %d time\n", calls);
}

static void chain(void) {
    sigaction(SIGINT, &(struct sigaction){.sa_handler = pass_on}, &earlier);
    printf("the default %d\n", earlier.sa_handler == SIG_DFL);
    fflush(stdout);
    BUSY(0.1);
    raise(SIGINT);
    puts("survived");
}

static void recover_on_a_small_stack(void) {
    const size_t page = 4096, size = 3 * page;
    char *guard = mmap(NULL, page + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(guard + page, size, PROT_READ | PROT_WRITE);
    stack_t stack = {.ss_sp = guard + page, .ss_size = size};
    sigaltstack(&stack, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = recover, .sa_flags = SA_ONSTACK}, NULL);
    volatile int recovered = 0;
    while (recovered < 100)
        if (sigsetjmp(recovery, 1)) recovered++;
        else *(volatile char *)guard = 1;
    sigaltstack(NULL, &stack);
    printf("recovered %d, same stack %d\n", recovered, stack.ss_sp == guard + page);
}

static void count_on_descriptors(void) {
    int first = open("/dev/null", O_RDONLY), others = 0;
    closefrom(first);
    for (double end = thread_seconds() + 0.8; thread_seconds() < end;) {
        int next = open("/dev/null", O_RDONLY);
        others += next != first;
        close(next);
    }
    printf("first %d, others %d\n", first, others);
}

int main(int count, char **words) {
    printf("errno %d\n", errno);
    const char *name = words[count - 1];
    if (!strcmp(name, "poll")) poll_between_work();
    if (!strcmp(name, "timers")) use_timers();
    if (!strcmp(name, "chain")) chain();
    if (!strcmp(name, "recover")) recover_on_a_small_stack();
    if (!strcmp(name, "descriptors")) count_on_descriptors();
    if (!strcmp(name, "heap")) {
        BUSY(0.05);
        struct mallinfo2 heap = mallinfo2();
        printf("nearly empty %d\n", heap.uordblks + heap.hblkhd < 32 * 1024);
    }
    if (!strcmp(name, "allocate"))
        for (double end = thread_seconds() + 0.2; thread_seconds() < end;) {
            void *volatile block = malloc(rand() % 100000);
            free(block);
        }
    return 0;
}
