/* Stacks whose innermost return address is not on the stack. */
#include <sys/syscall.h>
#include <unistd.h>

#include "../programs/busy.h"

#define APART __attribute__((noipa))

APART void leaf(void) {
    for (volatile int step = 0; step < 1000000; step = step + 1) {}
}

APART void computes(void) {
    for (double end = thread_seconds() + 0.5; thread_seconds() < end;) leaf();
}

/* The C library's `syscall` has no frame, and the kernel does not tell the link register. */
APART void sleeps(void) {
    struct timespec time = {1, 0};
    syscall(SYS_nanosleep, &time, NULL);
    BUSY(0);
}

int main(void) {
    computes();
    sleeps();
    return 0;
}
