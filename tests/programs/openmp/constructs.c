/* One function for each kind of construct, on three threads. Waiting is planted by sleeping, which
 * takes as long on a busy machine. */
#include <omp.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../busy.h"

#define APART __attribute__((noinline))
static int total;

APART static void rest(int milliseconds) { usleep(1000 * milliseconds); }

APART static void compute(double seconds) { BUSY(seconds); }

APART static void uneven(int count) {
#pragma omp parallel for num_threads(3) schedule(static)
    for (int i = 0; i < count; i++) rest(i == 2 ? 100 : 1);
}

APART static void orphan(int count) {
#pragma omp for schedule(dynamic)
    for (int i = 0; i < count; i++) compute(0.02);
}

APART static void shared(int count) {
#pragma omp parallel num_threads(3)
    {
        orphan(count);
#pragma omp barrier
#pragma omp critical
        total++, rest(10);
    }
}

APART static void combined(int count) {
#pragma omp parallel for num_threads(3) schedule(dynamic)
    for (int i = 0; i < 30; i++)
#pragma omp atomic
        total += count;
}

APART static void locked(void) {
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0) omp_set_lock(&lock);
#pragma omp barrier
        if (omp_get_thread_num() == 0) rest(200);
        else omp_set_lock(&lock);
        omp_unset_lock(&lock);
    }
}

APART static void nested(int count) {
    _Atomic int arrived = 0;
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    {
#pragma omp parallel num_threads(2)
        {
#pragma omp critical(inner)
            total += count;
            /* Or the second team might get the worker of the first. */
            for (arrived++; arrived < 4;) rest(1);
        }
        rest(1);
    }
}

APART static void alone(int count) {
#pragma omp parallel if (count < 0)
    total += count;
}

int main(int count, char **arguments) {
    (void)arguments;
    /* Before any region, since libgomp's threads do not survive it. */
    pid_t child = count > 1 ? fork() : -1;
    if (child == 0) {
        combined(count);
        return 0;
    }
    if (child > 0) waitpid(child, NULL, 0);
    for (volatile int step = 0; step < 4; step++) uneven(count + 2);
    compute(0.1);
    shared(count + 11);
    combined(count);
    locked();
    nested(count);
    alone(count);
    printf("%d\n", total);
    return 0;
}
