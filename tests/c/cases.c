#include "cases.h"

int rank, next, previous;
char out[4096], in[4096];

MPI_Comm one_against_two(void) {
    MPI_Comm side, across;
    MPI_Comm_split(WORLD, rank > 0, -rank, &side);
    MPI_Intercomm_create(side, 0, WORLD, rank == 0 ? 2 : 0, 99, &across);
    MPI_Comm_free(&side);
    return across;
}

void run_cases(InRegion in_region) {
    int size;
    MPI_Comm_size(WORLD, &size);
    assert(size == 3);
    MPI_Comm_rank(WORLD, &rank);
    next = (rank + 1) % 3;
    previous = (rank + 2) % 3;
    message_cases(in_region);
    collective_cases(in_region);
}
