/* Messages go to the next world rank, unless a case says otherwise. */
#include "cases.h"
#include <stdio.h>

#define NO_STATUS MPI_STATUS_IGNORE
#define NO_STATUSES MPI_STATUSES_IGNORE

static void send_modes(void) {
    static char attached[4096];
    MPI_Request requests[12];
    void *detached;
    int size;
    MPI_Buffer_attach(attached, sizeof attached);
    for (int tag = 0; tag < 8; tag++)
        MPI_Irecv(in + 100 * tag, 100, MPI_BYTE, previous, tag, WORLD, &requests[tag]);
    MPI_Barrier(WORLD);
    MPI_Send(out, 1, MPI_BYTE, next, 0, WORLD);
    MPI_Bsend(out, 2, MPI_BYTE, next, 1, WORLD);
    MPI_Ssend(out, 3, MPI_BYTE, next, 2, WORLD);
    MPI_Rsend(out, 4, MPI_BYTE, next, 3, WORLD);
    MPI_Isend(out, 5, MPI_BYTE, next, 4, WORLD, &requests[8]);
    MPI_Ibsend(out, 6, MPI_BYTE, next, 5, WORLD, &requests[9]);
    MPI_Issend(out, 7, MPI_BYTE, next, 6, WORLD, &requests[10]);
    MPI_Irsend(out, 8, MPI_BYTE, next, 7, WORLD, &requests[11]);
    MPI_Waitall(12, requests, NO_STATUSES);
    MPI_Buffer_detach(&detached, &size);
    MPI_Sendrecv(out, 9 + rank, MPI_BYTE, next, 8, in, 100, MPI_BYTE, previous, 8, WORLD, NO_STATUS);
    MPI_Sendrecv_replace(in, 3, MPI_INT, next, 9, previous, 9, WORLD, NO_STATUS);
}

/* Twelve doubles with gaps between them fill 2.4 items of a type that is freed before the wait. */
static void derived_types(void) {
    MPI_Datatype strided, five;
    MPI_Request request;
    MPI_Type_vector(3, 2, 5, MPI_DOUBLE, &strided);
    MPI_Type_contiguous(5, MPI_DOUBLE, &five);
    MPI_Type_commit(&strided);
    MPI_Type_commit(&five);
    MPI_Irecv(in, 10, five, previous, 10, WORLD, &request);
    MPI_Type_free(&five);
    MPI_Send(out, 2, strided, next, 10, WORLD);
    MPI_Type_free(&strided);
    MPI_Wait(&request, NO_STATUS);
}

static void null_process(void) {
    MPI_Request requests[4] = {MPI_REQUEST_NULL};
    MPI_Message message;
    int index;
    MPI_Send(out, 10, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(in, 10, MPI_INT, MPI_PROC_NULL, 0, WORLD, NO_STATUS);
    MPI_Isend(out, 10, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    MPI_Irecv(in, 10, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[2]);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, NO_STATUS);
    MPI_Imrecv(in, 10, MPI_INT, &message, &requests[3]);
    MPI_Waitall(4, requests, NO_STATUSES);
    MPI_Waitany(4, requests, &index, NO_STATUS);
    MPI_Waitall(0, NULL, NO_STATUSES);
}

static int cancel(MPI_Request *request) {
    MPI_Status status;
    int was_cancelled;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &was_cancelled);
    return was_cancelled;
}

/* The second receive has its message already, so its cancellation fails. */
static void cancelled_receives(void) {
    MPI_Request request;
    MPI_Irecv(in, 100, MPI_BYTE, previous, 20, WORLD, &request);
    assert(cancel(&request));
    MPI_Irecv(in, 100, MPI_BYTE, previous, 21, WORLD, &request);
    MPI_Send(out, 11, MPI_BYTE, next, 21, WORLD);
    for (int has_arrived = 0; !has_arrived;)
        MPI_Request_get_status(request, &has_arrived, NO_STATUS);
    assert(!cancel(&request));
}

/* To the rank itself. Whether a send can be cancelled depends on the MPI. */
static void cancelled_send(void) {
    MPI_Request request;
    MPI_Status status;
    int is_done, was_cancelled;
    MPI_Issend(out, 13, MPI_BYTE, 0, 22, MPI_COMM_SELF, &request);
    MPI_Cancel(&request);
    MPI_Test(&request, &is_done, &status);
    if (!is_done) {
        MPI_Recv(in, 13, MPI_BYTE, 0, 22, MPI_COMM_SELF, NO_STATUS);
        MPI_Wait(&request, &status);
    }
    MPI_Test_cancelled(&status, &was_cancelled);
    if (rank == 0)
        printf("send cancelled: %d\n", was_cancelled);
}

/* Completes some of three requests, and returns how many. */
static int complete(int way, MPI_Request *requests, MPI_Status *status, MPI_Status *statuses) {
    int flag = 1, count, indices[3];
    MPI_Request *first = &requests[requests[0] == MPI_REQUEST_NULL ? 2 : 0];
    switch (way) {
    case 0: MPI_Wait(first, status); return 1;
    case 1: MPI_Test(first, &flag, status); return flag;
    case 2: MPI_Waitany(3, requests, indices, status); return 1;
    case 3: MPI_Testany(3, requests, indices, &flag, status); return flag;
    case 4: MPI_Waitall(3, requests, statuses); return 2;
    case 5: MPI_Testall(3, requests, &flag, statuses); return 2 * flag;
    case 6: MPI_Waitsome(3, requests, &count, indices, statuses); return count;
    default: MPI_Testsome(3, requests, &count, indices, statuses); return count;
    }
}

/* Each of the eight ways, with and without statuses, receives 1 + 100 bytes. */
static void completions(void) {
    for (int round = 0; round < 16; round++) {
        MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        MPI_Status given[3];
        MPI_Irecv(in, 500, MPI_BYTE, previous, 30, WORLD, &requests[0]);
        MPI_Irecv(in + 500, 500, MPI_BYTE, previous, 31, WORLD, &requests[2]);
        MPI_Send(out, 100, MPI_BYTE, next, 31, WORLD);
        MPI_Send(out, 1, MPI_BYTE, next, 30, WORLD);
        for (int left = 2; left > 0;)
            left -= complete(round / 2, requests, round % 2 ? given : NO_STATUS, round % 2 ? given : NO_STATUSES);
        assert(round % 2 == 0 || given[0].MPI_SOURCE == previous);
    }
}

/* Small sends get one handle between them. The last is freed, not waited for. */
static void equal_handles(void) {
    MPI_Request requests[4];
    for (int i = 0; i < 4; i++)
        MPI_Isend(out, 1 << i, MPI_BYTE, next, 40, WORLD, &requests[i]);
    if (rank == 0)
        printf("equal handles: %d\n", requests[0] == requests[1]);
    MPI_Request_free(&requests[3]);
    for (int i = 0; i < 4; i++)
        MPI_Recv(in, 100, MPI_BYTE, previous, 40, WORLD, NO_STATUS);
    MPI_Waitall(3, requests, NO_STATUSES);
}

/* Three messages with one tag are matched in one order, and received in the other. */
static void probes(void) {
    MPI_Request requests[4];
    MPI_Message first, second;
    int flag = 0;
    for (int i = 0; i < 3; i++)
        MPI_Isend(out, 10 * (i + 1), MPI_BYTE, next, 50, WORLD, &requests[i]);
    MPI_Probe(previous, 50, WORLD, NO_STATUS);
    MPI_Iprobe(previous, 50, WORLD, &flag, NO_STATUS);
    MPI_Mprobe(MPI_ANY_SOURCE, 50, WORLD, &first, NO_STATUS);
    for (flag = 0; !flag;)
        MPI_Improbe(previous, 50, WORLD, &flag, &second, NO_STATUS);
    MPI_Recv(in, 100, MPI_BYTE, previous, 50, WORLD, NO_STATUS);
    MPI_Imrecv(in + 100, 100, MPI_BYTE, &second, &requests[3]);
    MPI_Mrecv(in, 100, MPI_BYTE, &first, NO_STATUS);
    MPI_Waitall(4, requests, NO_STATUSES);
}

static void persistent(void) {
    MPI_Request requests[2];
    MPI_Recv_init(in, 100, MPI_BYTE, previous, 60, WORLD, &requests[0]);
    MPI_Send_init(out, 7, MPI_BYTE, next, 60, WORLD, &requests[1]);
    for (int i = 0; i < 3; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, NO_STATUSES);
    }
    MPI_Start(&requests[0]);
    MPI_Start(&requests[1]);
    /* The second wait finds them inactive. */
    for (int i = 0; i < 2; i++)
        MPI_Waitall(2, requests, NO_STATUSES);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* The second communicator is likely to get the handle of the first. Its order is the reverse, so
   its message goes to the previous world rank. Each is freed before its wildcard completes. */
static void reordered(void) {
    for (int sign = 1; sign >= -1; sign -= 2) {
        MPI_Comm comm;
        MPI_Request request;
        int own;
        MPI_Comm_split(WORLD, 0, sign * rank, &comm);
        MPI_Comm_rank(comm, &own);
        MPI_Irecv(in, 1000, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
        MPI_Ssend(out, sign > 0 ? 17 : 700, MPI_BYTE, (own + 1) % 3, 70, comm);
        MPI_Comm_free(&comm);
        MPI_Wait(&request, NO_STATUS);
    }
}

/* From world rank 0 to world rank 2. */
static void across_groups(void) {
    MPI_Comm across = one_against_two();
    if (rank == 0)
        MPI_Send(out, 3000, MPI_BYTE, 0, 80, across);
    if (rank == 2)
        MPI_Recv(in, 4000, MPI_BYTE, MPI_ANY_SOURCE, 80, across, NO_STATUS);
    MPI_Comm_free(&across);
}

/* One message on each of eight communicators with the same members. */
static void many_communicators(void) {
    MPI_Comm comms[8], across = one_against_two();
    MPI_Group all;
    MPI_Request request;
    int three = 3, yes = 1;
    MPI_Comm_group(WORLD, &all);
    MPI_Comm_dup(WORLD, &comms[0]);
    MPI_Comm_idup(comms[0], &comms[1], &request);
    MPI_Wait(&request, NO_STATUS);
    MPI_Comm_create(WORLD, all, &comms[2]);
    MPI_Comm_create_group(WORLD, all, 5, &comms[3]);
    MPI_Comm_create_group(WORLD, all, 5, &comms[4]);
    MPI_Cart_create(WORLD, 1, &three, &yes, 0, &comms[5]);
    MPI_Cart_sub(comms[5], &yes, &comms[6]);
    MPI_Intercomm_merge(across, rank > 0, &comms[7]);
    for (int i = 0; i < 8; i++) {
        /* The merged order is 0, 2, 1. */
        int to = i < 7 ? next : (3 - next) % 3;
        MPI_Sendrecv(out, 1, MPI_BYTE, to, 90, in, 1, MPI_BYTE, MPI_ANY_SOURCE, 90, comms[i], NO_STATUS);
        MPI_Comm_free(&comms[i]);
    }
    MPI_Comm_free(&across);
    MPI_Group_free(&all);
}

/* Failures reach the program as they would without us. A truncated receive has no bytes. */
static void errors(void) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    assert(MPI_Send(out, 1, MPI_DATATYPE_NULL, next, 0, WORLD) != MPI_SUCCESS);
    assert(MPI_Send(out, 1, MPI_BYTE, 17, 0, WORLD) != MPI_SUCCESS);
    assert(MPI_Barrier(MPI_COMM_NULL) != MPI_SUCCESS);
    assert(MPI_Wait(NULL, NO_STATUS) != MPI_SUCCESS);
    MPI_Irecv(in, 100, MPI_BYTE, previous, 100, WORLD, &requests[0]);
    MPI_Irecv(in + 100, 1, MPI_BYTE, previous, 101, WORLD, &requests[1]);
    MPI_Send(out, 19, MPI_BYTE, next, 100, WORLD);
    MPI_Send(out, 4, MPI_BYTE, next, 101, WORLD);
    assert(MPI_Waitall(2, requests, statuses) == MPI_ERR_IN_STATUS);
    assert(statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[1].MPI_ERROR != MPI_SUCCESS);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

static int wait_inside_query(void *inner, MPI_Status *status) {
    MPI_Status_set_elements(status, MPI_BYTE, 0);
    MPI_Status_set_cancelled(status, 0);
    return MPI_Waitall(1, inner, NO_STATUSES);
}

static int free_nothing(void *state) { return MPI_SUCCESS; }

static int cancel_nothing(void *state, int is_complete) { return MPI_SUCCESS; }

static int exchange_on_delete(MPI_Comm comm, int key, void *value, void *state) {
    return MPI_Sendrecv_replace(in, 23, MPI_BYTE, next, 112, previous, 112, WORLD, NO_STATUS);
}

/* MPI calls inside MPI calls. */
static void callbacks(void) {
    MPI_Request inner, outer[2];
    MPI_Comm comm;
    int key;
    MPI_Irecv(in, 100, MPI_BYTE, previous, 110, WORLD, &inner);
    MPI_Irecv(in + 100, 100, MPI_BYTE, previous, 111, WORLD, &outer[0]);
    MPI_Grequest_start(wait_inside_query, free_nothing, cancel_nothing, &inner, &outer[1]);
    MPI_Grequest_complete(outer[1]);
    MPI_Send(out, 2, MPI_BYTE, next, 110, WORLD);
    MPI_Send(out, 40, MPI_BYTE, next, 111, WORLD);
    MPI_Waitall(2, outer, NO_STATUSES);

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, exchange_on_delete, &key, NULL);
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_attr(comm, key, NULL);
    MPI_Comm_free(&comm);
}

void message_cases(InRegion in_region) {
    CASE(send_modes);
    CASE(derived_types);
    CASE(null_process);
    CASE(cancelled_receives);
    CASE(cancelled_send);
    CASE(completions);
    CASE(equal_handles);
    CASE(probes);
    CASE(persistent);
    CASE(reordered);
    CASE(across_groups);
    CASE(many_communicators);
    CASE(errors);
    CASE(callbacks);
}
