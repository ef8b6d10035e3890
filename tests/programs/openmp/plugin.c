/* A library whose threads each set their bit, so a body that asks another runtime for its number shows. */
#include <omp.h>

int threads_seen(void) {
    int bits = 0;
#pragma omp parallel num_threads(3)
    {
        int bit = 1 << omp_get_thread_num();
#pragma omp critical
        bits |= bit;
    }
    return bits;
}
