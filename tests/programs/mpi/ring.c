/* The calls that ring.F90 and ring.py make too, on two ranks. It is C, and C++ as well. */
#include <assert.h>
#include <mpi.h>

#ifdef __cplusplus
static void raise_error(MPI_Comm *, int *code, ...) { throw *code; }

/* An exception must get through the wrapper, and leave later calls as they were. */
static void fail_once(void) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(raise_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        MPI_Ssend(&handler, 1, MPI_BYTE, 99, 0, MPI_COMM_WORLD);
        assert(false);
    } catch (int) {
    }
}
#else
static void fail_once(void) {}
#endif

int main(int argc, char **argv) {
    static double out[20], in[20];
    int rank, size, sum = 1;
    MPI_Comm reversed;
    MPI_File file;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    assert(size == 2);
    fail_once();
    /* Here the other rank has the number that this one has in the world. */
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    for (int step = 0; step < 3; step++) {
        MPI_Request requests[2];
        MPI_Irecv(in, 20, MPI_DOUBLE, MPI_ANY_SOURCE, 7, reversed, &requests[0]);
        MPI_Isend(out, 10 * (rank + 1), MPI_DOUBLE, rank, 7, reversed, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    assert(sum == 8);
    MPI_Sendrecv_replace(out, 2, MPI_DOUBLE, rank, 0, rank, 0, reversed, MPI_STATUS_IGNORE);
    int counts[2] = {1, 2}, starts[2] = {0, 1};
    MPI_Allgatherv(out, rank + 1, MPI_DOUBLE, in, counts, starts, MPI_DOUBLE, MPI_COMM_WORLD);
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, 40 * rank, out, 5, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Comm_free(&reversed);
    MPI_Finalize();
    return 0;
}
