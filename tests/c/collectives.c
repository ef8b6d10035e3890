/* Every collective in both forms. Arguments that a rank need not give are null. */
#include "cases.h"
#include <stddef.h>

#define BOTH(blocking, immediate, ...)                                                             \
    do {                                                                                           \
        MPI_Request request;                                                                       \
        MPI_##blocking(__VA_ARGS__);                                                               \
        MPI_##immediate(__VA_ARGS__, &request);                                                    \
        MPI_Wait(&request, MPI_STATUS_IGNORE);                                                     \
    } while (0)

#define INT MPI_INT
#define NO_TYPE MPI_DATATYPE_NULL

static const int counts[3] = {1, 2, 3}, starts[3] = {0, 64, 128};

/* The root is rank 1. */
static void on_world(int is_in_place) {
    int is_root = rank == 1, root_is_in_place = is_root && is_in_place;
    const int *root_counts = is_root ? counts : NULL, *root_starts = is_root ? starts : NULL;
    MPI_Datatype root_type = is_root ? INT : NO_TYPE;
    const void *data = is_in_place ? MPI_IN_PLACE : out, *to_root = root_is_in_place ? MPI_IN_PLACE : out;
    void *from_root = root_is_in_place ? MPI_IN_PLACE : in;
    MPI_Datatype type = is_in_place ? NO_TYPE : INT, leaf_type = root_is_in_place ? NO_TYPE : INT;
    int pairs[3] = {rank + 1, rank + 2, rank + 3};
    MPI_Datatype types[3] = {INT, INT, INT};
    int items[3] = {2, 2, 2};
    /* MPICH 4.0 fails on mixed types in place. */
    if (!is_in_place) {
        types[rank] = MPI_DOUBLE;
        items[rank] = 1;
    }

    BOTH(Barrier, Ibarrier, WORLD);
    BOTH(Bcast, Ibcast, in, 2, INT, 1, WORLD);
    BOTH(Gather, Igather, to_root, 2, leaf_type, in, 2, root_type, 1, WORLD);
    BOTH(Gatherv, Igatherv, to_root, rank + 1, leaf_type, in, root_counts, root_starts, root_type, 1, WORLD);
    BOTH(Scatter, Iscatter, out, 2, root_type, from_root, 2, leaf_type, 1, WORLD);
    BOTH(Scatterv, Iscatterv, out, root_counts, root_starts, root_type, from_root, rank + 1, leaf_type, 1, WORLD);
    BOTH(Allgather, Iallgather, data, 2, type, in, 2, INT, WORLD);
    BOTH(Allgatherv, Iallgatherv, data, rank + 1, type, in, counts, starts, INT, WORLD);
    BOTH(Alltoall, Ialltoall, data, 2, type, in, 2, INT, WORLD);
    BOTH(Alltoallv, Ialltoallv, data, is_in_place ? NULL : pairs, starts, type, in, pairs, starts, INT, WORLD);
    BOTH(Alltoallw, Ialltoallw, data, is_in_place ? NULL : items, starts, types, in, items, starts, types, WORLD);
    BOTH(Reduce, Ireduce, to_root, in, 2, INT, MPI_SUM, 1, WORLD);
    BOTH(Allreduce, Iallreduce, data, in, 2, INT, MPI_SUM, WORLD);
    BOTH(Reduce_scatter_block, Ireduce_scatter_block, data, in, 2, INT, MPI_SUM, WORLD);
    BOTH(Reduce_scatter, Ireduce_scatter, data, in, counts, INT, MPI_SUM, WORLD);
    BOTH(Scan, Iscan, data, in, 2, INT, MPI_SUM, WORLD);
    BOTH(Exscan, Iexscan, data, in, 2, INT, MPI_SUM, WORLD);
}

static void collectives(void) { on_world(0); }

static void in_place(void) { on_world(1); }

/* The root is world rank 1, so world rank 2 stands by. */
static void between_groups(void) {
    MPI_Comm across = one_against_two();
    int root = rank == 0 ? 1 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL;
    BOTH(Bcast, Ibcast, in, 2, INT, root, across);
    BOTH(Gather, Igather, out, 2, INT, in, 2, INT, root, across);
    BOTH(Scatter, Iscatter, out, 2, INT, in, 2, INT, root, across);
    BOTH(Reduce, Ireduce, out, in, 2, INT, MPI_SUM, root, across);
    BOTH(Allgather, Iallgather, out, 2, INT, in, 2, INT, across);
    BOTH(Alltoall, Ialltoall, out, 2, INT, in, 2, INT, across);
    MPI_Comm_free(&across);
}

void collective_cases(InRegion in_region) {
    CASE(collectives);
    CASE(in_place);
    CASE(between_groups);
}
