/* Rank 2 never reaches the barrier, until there is a file named `stop`. Rank 0 does all the I/O. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

void await_input(void) {
    while (access("stop", F_OK))
        usleep(10000);
}

int main(int count, char **words) {
    int rank;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 2)
        await_input();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        FILE *file = fopen("result.txt", "w");
        fprintf(file, "%1000000s", "done");
        fclose(file);
    }
    MPI_Finalize();
}
