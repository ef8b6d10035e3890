/* What the preloaded library adds to an MPI call. docs/performance.md has the commands.

   One rank talks to itself, so that no waiting hides the cost. Short batches go by turns through the
   wrappers and straight to the MPI, so that both see the same machine. With the argument `multiple`
   it runs under MPI_THREAD_MULTIPLE. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef ROUNDS
#define ROUNDS 2000
#endif
#define REPEATS 250
#define TARGET 60

#define FUNCTIONS(X) X(MPI_Iprobe) X(MPI_Allreduce) X(MPI_Sendrecv) X(MPI_Irecv) X(MPI_Isend) X(MPI_Waitall)
#define FIELD(name) __typeof__(name) *name;
#define FIND(name) found.name = dlsym(scope, #name);
typedef struct { FUNCTIONS(FIELD) } Functions;

static double one = 1, result;

static Functions functions_in(void *scope) {
    Functions found;
    FUNCTIONS(FIND)
    return found;
}

/* Each case returns how many calls it made. */
typedef int Case(const Functions *mpi, MPI_Comm comm);

static int probe(const Functions *mpi, MPI_Comm comm) {
    int flag;
    mpi->MPI_Iprobe(0, 0, comm, &flag, MPI_STATUS_IGNORE);
    return 1;
}

static int reduce(const Functions *mpi, MPI_Comm comm) {
    mpi->MPI_Allreduce(&one, &result, 1, MPI_DOUBLE, MPI_SUM, comm);
    return 1;
}

static int exchange(const Functions *mpi, MPI_Comm comm) {
    mpi->MPI_Sendrecv(&one, 1, MPI_DOUBLE, 0, 0, &result, 1, MPI_DOUBLE, 0, 0, comm, MPI_STATUS_IGNORE);
    return 1;
}

static int overlap(const Functions *mpi, MPI_Comm comm) {
    MPI_Request requests[2];
    mpi->MPI_Irecv(&result, 1, MPI_DOUBLE, 0, 0, comm, &requests[0]);
    mpi->MPI_Isend(&one, 1, MPI_DOUBLE, 0, 0, comm, &requests[1]);
    mpi->MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    return 3;
}

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * now.tv_sec + now.tv_nsec;
}

static int by_size(const void *a, const void *b) {
    return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

static void compare(const char *name, Case *run, const Functions ways[2], MPI_Comm comm) {
    double times[2][ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        for (int way = 0; way < 2; way++) {
            double start = nanoseconds();
            int calls = 0;
            for (int repeat = 0; repeat < REPEATS; repeat++) calls += run(&ways[way], comm);
            times[way][round] = (nanoseconds() - start) / calls;
        }
    for (int way = 0; way < 2; way++) qsort(times[way], ROUNDS, sizeof(double), by_size);
    double bare = times[0][ROUNDS / 2], added = times[1][ROUNDS / 2] - bare;
    printf("%-22s %-6s %6.1f ns, and %5.1f more; target %d %s\n", name, comm == MPI_COMM_WORLD ? "world" : "split",
           bare, added, TARGET, added <= TARGET ? "met" : "MISSED");
}

int main(int argc, char **argv) {
    int level = argc > 1 && strcmp(argv[1], "multiple") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Comm comms[2] = {MPI_COMM_WORLD};
    Dl_info library;
    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comms[1]);
    dladdr(dlsym(RTLD_NEXT, "PMPI_Comm_rank"), &library);
    Functions ways[2] = {functions_in(dlopen(library.dli_fname, RTLD_LAZY)), functions_in(RTLD_DEFAULT)};
    if (ways[0].MPI_Iprobe == ways[1].MPI_Iprobe) {
        fputs("there are no wrappers to measure; run this under `cali record`\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    compare("Iprobe", probe, ways, comms[0]);
    for (int at = 0; at < 2; at++) {
        compare("Allreduce", reduce, ways, comms[at]);
        compare("Sendrecv", exchange, ways, comms[at]);
        compare("Irecv, Isend, Waitall", overlap, ways, comms[at]);
    }
    MPI_Finalize();
    return 0;
}
