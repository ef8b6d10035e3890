/* Prints the nanoseconds that each thread spends on an empty construct, in the quickest of many batches. */
#include <omp.h>
#include <stdio.h>

enum { BATCHES = 100, ROUNDS = 50, TASKS = 32, EACH = ROUNDS * TASKS };
static _Thread_local volatile int sink;

static void task(void) {
#pragma omp parallel
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < TASKS; i++) {
#pragma omp task
            sink = 1;
        }
#pragma omp taskwait
    }
}

static void task_with_two_dependences(void) {
#pragma omp parallel
    for (int round = 0; round < ROUNDS; round++) {
        char cells[TASKS + 1];
        for (int i = 0; i < TASKS; i++) {
#pragma omp task depend(in : cells[i]) depend(out : cells[i + 1])
            sink = 1;
        }
#pragma omp taskwait
        (void)cells;
    }
}

static void parallel_loop(void) {
    for (int round = 0; round < EACH; round++) {
#pragma omp parallel for
        for (int i = 0; i < 2; i++) sink = 1;
    }
}

static void lock(void) {
    omp_lock_t lock;
    omp_init_lock(&lock);
    for (int round = 0; round < EACH; round++) omp_set_lock(&lock), omp_unset_lock(&lock);
    omp_destroy_lock(&lock);
}

static void critical_section(void) {
    for (int round = 0; round < EACH; round++) {
#pragma omp critical
        sink = 1;
    }
}

static void measure(const char *name, void (*batch)(void)) {
    double least = 1e9;
    for (int i = 0; i < BATCHES; i++) {
        double start = omp_get_wtime();
        batch();
        double seconds = omp_get_wtime() - start;
        least = seconds < least ? seconds : least;
    }
    printf("%s: %.1f\n", name, least / EACH * 1e9);
}

int main(void) {
    measure("task", task);
    measure("task with two dependences", task_with_two_dependences);
    measure("parallel loop", parallel_loop);
    measure("free lock", lock);
    measure("critical section", critical_section);
    return 0;
}
