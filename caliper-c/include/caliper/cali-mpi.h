/* caliper-rs: the library finds MPI by itself, so no program needs this call. */
#ifndef CALI_RS_MPI_H
#define CALI_RS_MPI_H

#include <mpi.h>

#ifdef __cplusplus
extern "C"
#endif
void cali_mpi_init(void);

#endif
