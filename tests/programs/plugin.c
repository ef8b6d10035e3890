/* A library, built several times with different names for WORK. */
#include "busy.h"

/* Frames of another size, so that one library's unwind table does not fit the other. */
static __attribute__((noinline)) void hidden(double seconds) {
    volatile char room[ROOM];
    room[0] = 0;
    BUSY(seconds + room[0]);
}

void WORK(double seconds) {
    hidden(seconds);
    BUSY(0);
}
