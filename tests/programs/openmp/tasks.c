/* Tasks of every form whose block the runtime copies, reads or writes. It prints what they add up to. */
#include <omp.h>
#include <stdint.h>
#include <stdio.h>

static long total;

static void add(long amount) {
#pragma omp atomic
    total += amount;
}

static long fibonacci(int n) {
    long a, b;
    if (n < 2) return n;
#pragma omp task shared(a)
    a = fibonacci(n - 1);
#pragma omp task shared(b) untied
    b = fibonacci(n - 2);
#pragma omp taskwait
    return a + b;
}

static void blocks(int length) {
    _Alignas(128) long aligned[2] = {1, 2};
    long large[100] = {[99] = 4};
#ifdef __clang__
    long variable[8];
#else
    long variable[length];
#endif
    variable[length - 1] = 8;
    for (int is_deferred = 0; is_deferred < 2; is_deferred++) {
#pragma omp task firstprivate(aligned) if (is_deferred)
        add(aligned[1]);
#pragma omp task firstprivate(large) if (is_deferred) priority(3)
        add(large[99]);
#pragma omp task firstprivate(variable) if (is_deferred)
        add(variable[length - 1]);
    }
#pragma omp taskloop num_tasks(5) firstprivate(variable)
    for (int i = 0; i < 100; i++) add(i + variable[length - 1]);
    long sum = 0;
#pragma omp taskloop num_tasks(4) reduction(+ : sum)
    for (int i = 0; i < 100; i++) sum += i;
    add(sum);
    omp_event_handle_t event = {0};
#pragma omp task detach(event)
    add(16);
    omp_fulfill_event(event);
}

int main(int count, char **arguments) {
    (void)arguments;
    long reduced = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    blocks(count + 7);
#pragma omp parallel num_threads(2) reduction(task, + : reduced)
#pragma omp task in_reduction(+ : reduced)
    reduced += 32;
#pragma omp parallel num_threads(2)
#pragma omp single
    add(fibonacci(10));
    printf("%ld\n", total + reduced);
    return 0;
}
