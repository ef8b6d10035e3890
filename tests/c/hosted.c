/* For the program `mpi_host`: the scenarios of `mpi_calls` that are run under more than one MPI. */
#include <string.h>

#include "cases.h"

void run_cases(InRegion in_region);

static void sum(void) {
    int one = 1, sum, size, has_message;
    MPI_Comm_size(WORLD, &size);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &has_message, MPI_STATUS_IGNORE);
    assert(sum == size && !has_message);
}

static int send_on_delete(MPI_Comm comm, int key, void *value, void *extra) {
    return MPI_Ssend(out, 1, MPI_BYTE, 1, 0, WORLD);
}

/* Rank 1 waits for a message that rank 0 sends only from within MPI_Finalize. */
static void callback(void) {
    int key;
    MPI_Comm_rank(WORLD, &rank);
    if (rank == 1) {
        MPI_Recv(in, 1, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        return;
    }
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send_on_delete, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

void run(const char *scenario, InRegion in_region) {
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SINGLE, &level);
    if (strcmp(scenario, "cases") == 0) run_cases(in_region);
    if (strcmp(scenario, "sum") == 0) sum();
    if (strcmp(scenario, "callback") == 0) callback();
    MPI_Finalize();
}
