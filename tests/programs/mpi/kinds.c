/* Files, windows, neighbours, large counts and a callback, on three ranks. Rank 2 comes late to a
   neighbourhood collective and to a fence. */
#include <assert.h>
#include <mpi.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

/* Only an MPI 4 declares these. Under any other, the calls go to those of the preloaded library. */
#if MPI_VERSION < 4
int MPI_Bcast_c(void *, MPI_Count, MPI_Datatype, int, MPI_Comm) __attribute__((weak));
int MPI_Igatherv_c(const void *, MPI_Count, MPI_Datatype, void *, const MPI_Count *,
                   const MPI_Aint *, MPI_Datatype, int, MPI_Comm, MPI_Request *) __attribute__((weak));
#endif

static int rank, out[64], in[64];

/* The others tell through files that they are about to make the call. */
static void rank_2_comes_late(char round) {
    char mark[] = {round, '0' + rank, 0};
    if (rank < 2) {
        assert(symlink(".", mark) == 0);
        return;
    }
    for (mark[1] = '0'; mark[1] < '2'; mark[1]++)
        while (access(mark, F_OK) != 0) usleep(1000);
    usleep(300000);
}

static void files(void) {
    MPI_File file;
    MPI_Request request;
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_atomicity(file, 0);
    MPI_File_write_ordered(file, out, 2, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_write_at(file, 24 + 4 * rank, out, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iwrite_at(file, 36 + 12 * rank, out, 3, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_sync(file);
    /* The file has 72 bytes, so this falls short. */
    MPI_File_read_at(file, 60 + 4 * rank, in, 10, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_all(file, in, 4, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iread_at(file, 0, in, 5, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_read_at_all_begin(file, 0, in, 6, MPI_INT);
    MPI_File_read_at_all_end(file, in, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void windows(void) {
    MPI_Comm reversed;
    MPI_Win window;
    int *memory, next = 2 - (rank + 1) % 3;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Win_allocate(256, 4, MPI_INFO_NULL, reversed, &memory, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 2, MPI_INT, next, 0, 2, MPI_INT, window);
    MPI_Put(out, 2, MPI_INT, MPI_PROC_NULL, 0, 2, MPI_INT, window);
    MPI_Get(in, 3, MPI_INT, next, 8, 3, MPI_INT, window);
    MPI_Accumulate(out, 4, MPI_INT, next, 16, 4, MPI_INT, MPI_SUM, window);
    rank_2_comes_late('f');
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window);
    MPI_Fetch_and_op(out, in, MPI_INT, next, 0, MPI_NO_OP, window);
    MPI_Get_accumulate(out, 5, MPI_INT, in + 1, 5, MPI_INT, next, 24, 5, MPI_INT, MPI_SUM, window);
    MPI_Win_unlock(next, window);
    MPI_Win_free(&window);
}

static void neighbours(void) {
    MPI_Comm line, ring;
    MPI_Request request;
    int three = 3, no = 0, zero = 0, next = (rank + 1) % 3, previous = (rank + 2) % 3;
    int sent = rank + 1, received = previous + 1;
    MPI_Cart_create(WORLD, 1, &three, &no, 0, &line);
    rank_2_comes_late('n');
    MPI_Neighbor_alltoall(out, 25, MPI_BYTE, in, 25, MPI_BYTE, line);
    MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, &three, 1, &next, &three, MPI_INFO_NULL, 0, &ring);
    MPI_Ineighbor_alltoallv(out, &sent, &zero, MPI_BYTE, in, &received, &zero, MPI_BYTE, ring, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void large_counts(void) {
    MPI_Request request;
    MPI_Count counts[3] = {1, 1, 2};
    MPI_Aint starts[3] = {3, 2, 0};
    int own[2] = {rank + 5, rank + 5};
    MPI_Bcast_c(out, 7, MPI_INT, 1, WORLD);
    /* Only the root's arrays may be read. */
    MPI_Igatherv_c(own, counts[rank], MPI_INT, in, rank ? (void *)8 : counts, rank ? (void *)8 : starts,
                   MPI_INT, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert(rank != 0 || (in[0] == 7 && in[1] == 7 && in[2] == 6 && in[3] == 5));
}

static int on_delete(MPI_Comm comm, int key, void *value, void *extra) {
    return MPI_Scan(out, in, 9, MPI_INT, MPI_SUM, WORLD);
}

static void callback(void) {
    MPI_Comm copy;
    int key;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, 0);
    MPI_Comm_set_attr(copy, key, 0);
    MPI_Comm_free(&copy);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    files();
    windows();
    neighbours();
    large_counts();
    callback();
    MPI_Finalize();
    return 0;
}
