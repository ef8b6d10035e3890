/* Odd but legal uses of MPI on three ranks. Each case runs in a region of its name. */
#include <assert.h>
#include <mpi.h>

#define WORLD MPI_COMM_WORLD
#define CASE(name) in_region(#name, name)

typedef void (*InRegion)(const char *name, void (*body)(void));

extern int rank, next, previous;
extern char out[4096], in[4096];

/* Between world rank 0 and world ranks 2 and 1, in that order. */
MPI_Comm one_against_two(void);

void message_cases(InRegion in_region);
void collective_cases(InRegion in_region);
