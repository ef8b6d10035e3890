// Preloaded: flips one bit in the messages of 48 bytes that one rank receives.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>

int PMPI_Recv(void *room, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
              MPI_Status *status) {
    __typeof__(PMPI_Recv) *real = dlsym(RTLD_NEXT, "PMPI_Recv");
    int rank, code = real(room, count, type, from, tag, comm, status);
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (count == 48 && rank == atoi(getenv("FAULTY_RANK"))) ((char *)room)[47] ^= 4;
    return code;
}
