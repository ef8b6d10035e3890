/* An MPI of no known family, as serial builds of some libraries bring along, and a use of it. */
int MPI_Init(int *argc, char ***argv) { return 0; }
int MPI_Comm_rank(long comm, int *rank) { return *rank = 0; }
int MPI_Bcast(long *data, int count, long type, int root, long comm) {
    *data = count + type + root + comm;
    return 0;
}
int MPI_Finalize(void) { return 0; }

long use_mpi(void) {
    long sum = 0;
    int failed = MPI_Init(0, 0) || MPI_Bcast(&sum, 1, 20000000000, 300, 4000) || MPI_Finalize();
    return failed ? -1 : sum;
}
