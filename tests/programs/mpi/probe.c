/* Looks for MPI by name and calls what it finds, then loads the plugin that its argument names. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    int (*barrier)(long) = dlsym(RTLD_DEFAULT, "MPI_Barrier");
    printf("MPI %s\n", barrier && barrier(0) == 0 ? "works" : "is absent");
    long (*use_mpi)(void) = dlsym(dlopen(argv[1], RTLD_NOW | RTLD_LOCAL), "use_mpi");
    printf("%ld\n", use_mpi());
    return 0;
}
