/* Rank 1 waits for rank 0. It is C++ too. */
#include <mpi.h>

#include "busy.h"

__attribute__((noinline)) void exchange(int rank) {
    if (rank == 0) BUSY(0.1);
    MPI_Barrier(MPI_COMM_WORLD); /* waits here */
    BUSY(0);
}

int main(int count, char **arguments) {
    int rank;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    exchange(rank);
    MPI_Finalize();
    return 0;
}
