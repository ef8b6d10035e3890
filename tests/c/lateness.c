/* On two ranks. In each case rank 0 waits for rank 1. */
#include "cases.h"
#include <unistd.h>

#define NO_STATUS MPI_STATUS_IGNORE

/* Rank 1 starts to sleep once rank 0 is about to wait. The trace does not see their meeting. */
static void delay_rank_1(void) {
    PMPI_Barrier(WORLD);
    if (rank == 1)
        usleep(300 * 1000);
}

/* Rank 0 has dealt with a first message, or has none. */
static void late_message(int tag) {
    delay_rank_1();
    if (rank == 0)
        MPI_Recv(in, 8, MPI_BYTE, 1, tag, WORLD, NO_STATUS);
    else
        MPI_Send(out, 8, MPI_BYTE, 0, tag, WORLD);
}

static void freed_receive(void) {
    MPI_Request request;
    if (rank == 0) {
        MPI_Irecv(in + 8, 8, MPI_BYTE, MPI_ANY_SOURCE, 1, WORLD, &request);
        MPI_Request_free(&request);
    } else {
        MPI_Send(out, 8, MPI_BYTE, 0, 1, WORLD);
    }
    late_message(1);
}

static void cancelled_and_freed(void) {
    MPI_Request request;
    if (rank == 0) {
        MPI_Irecv(in + 8, 8, MPI_BYTE, 1, 2, WORLD, &request);
        MPI_Cancel(&request);
        MPI_Request_free(&request);
    }
    late_message(2);
}

static void truncated_receive(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank == 0)
        assert(MPI_Recv(in, 1, MPI_BYTE, 1, 3, WORLD, NO_STATUS) != MPI_SUCCESS);
    else
        MPI_Send(out, 8, MPI_BYTE, 0, 3, WORLD);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    late_message(3);
}

static void persistent_synchronous(void) {
    MPI_Request request;
    if (rank == 0) {
        MPI_Ssend_init(out, 4, MPI_BYTE, 1, 4, WORLD, &request);
        MPI_Start(&request);
    }
    delay_rank_1();
    if (rank == 0) {
        MPI_Wait(&request, NO_STATUS);
        MPI_Request_free(&request);
    } else {
        MPI_Recv(in, 4, MPI_BYTE, 0, 4, WORLD, NO_STATUS);
    }
}

static void reversed_scan(void) {
    MPI_Comm reversed;
    PMPI_Barrier(WORLD);
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    delay_rank_1();
    MPI_Scan(out, in, 1, MPI_INT, MPI_SUM, reversed);
    MPI_Comm_free(&reversed);
}

static void joined_groups(void) {
    MPI_Comm across, merged, chosen;
    MPI_Group all;
    delay_rank_1();
    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, 1 - rank, 5, &across);
    delay_rank_1();
    MPI_Intercomm_merge(across, rank, &merged);
    MPI_Comm_group(WORLD, &all);
    delay_rank_1();
    MPI_Comm_create_group(WORLD, all, 6, &chosen);
}

/* The ranks begin two copies in opposite orders, as their threads might. */
static void crossed_communicators(void) {
    MPI_Comm parents[2], copies[2];
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++)
        MPI_Comm_dup(WORLD, &parents[i]);
    for (int i = 0; i < 2; i++)
        MPI_Comm_idup(parents[i ^ rank], &copies[i ^ rank], &requests[i]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    delay_rank_1();
    if (rank == 0)
        MPI_Recv(in, 8, MPI_BYTE, 1, 7, copies[0], NO_STATUS);
    else
        MPI_Send(out, 8, MPI_BYTE, 0, 7, copies[0]);
}

void run_lateness(InRegion in_region) {
    MPI_Comm_rank(WORLD, &rank);
    CASE(freed_receive);
    CASE(cancelled_and_freed);
    CASE(truncated_receive);
    CASE(persistent_synchronous);
    CASE(reversed_scan);
    CASE(joined_groups);
    CASE(crossed_communicators);
}
