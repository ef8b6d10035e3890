/* A rank that does not link the library. It does what the program `mpi_calls sum` does. */
#include <mpi.h>

int main(int argc, char **argv) {
    int one = 1, sum, size, has_message;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &has_message, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return sum != size || has_message;
}
