/* Four regions of fixed work. The argument is the work of the first, in percent of the usual. */
#include <caliper/cali.h>
#include <stdlib.h>

static void work(const char *region, int percent) {
    cali_begin_region(region);
    /* Each step needs the last, so that the speed depends little on the core's other thread. */
    unsigned long state = 1;
    for (long step = 0; step < 40000L * percent; step++)
        state = state * state + 3;
    volatile unsigned long result = state;
    (void)result;
    cali_end_region(region);
}

int main(int count, char **arguments) {
    work("assemble", count > 1 ? atoi(arguments[1]) : 100);
    work("factor", 100);
    work("solve", 100);
    work("write", 100);
}
