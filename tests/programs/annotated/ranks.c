#include <caliper/cali-manager.h>
#include <caliper/cali-mpi.h>
#include <caliper/cali.h>

int main(int count, char **arguments) {
    int rank;
    cali_ConfigManager manager;
    cali_mpi_init();
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    cali_ConfigManager_new(&manager);
    cali_ConfigManager_add(&manager, "hatchet-region-profile(output=own.json),profile.mpi");
    cali_ConfigManager_start(&manager);
    CALI_MARK_FUNCTION_BEGIN;
    for (int step = 0; step <= rank; step++) {
        CALI_WRAP_STATEMENT("step", (void)0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    CALI_MARK_FUNCTION_END;
    cali_ConfigManager_flush(&manager);
    cali_ConfigManager_delete(&manager);
    return MPI_Finalize();
}
