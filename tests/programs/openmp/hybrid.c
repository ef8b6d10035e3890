/* Two threads of each rank share a loop unevenly, and the ranks meet inside and outside a region. */
#include <mpi.h>
#include <unistd.h>

int main(int count, char **arguments) {
    int provided;
    MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
#pragma omp parallel num_threads(2)
    {
#pragma omp for
        for (int i = 0; i < 2; i++) usleep(i * 400000);
#pragma omp master
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
