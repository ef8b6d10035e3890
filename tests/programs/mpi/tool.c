/* Another tool that uses MPI's profiling interface. */
#include <mpi.h>
#include <stdio.h>

static int calls;

int MPI_Allreduce(const void *data, void *room, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    calls++;
    return PMPI_Allreduce(data, room, count, type, op, comm);
}

int MPI_Finalize(void) {
    printf("the tool saw %d\n", calls);
    return PMPI_Finalize();
}
