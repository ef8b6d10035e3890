/* Computes and reduces. With an argument it then says so, and sleeps until it is killed. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#include "../busy.h"

__attribute__((noinline)) static void compute(void) { BUSY(0.15); }

int main(int argc, char **argv) {
    int sum = 1;
    MPI_Init(&argc, &argv);
    compute();
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (argc > 1) {
        puts("ready");
        fflush(stdout);
        for (;;) pause();
    }
    return MPI_Finalize();
}
