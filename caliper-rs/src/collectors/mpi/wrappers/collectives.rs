//! Collective calls.

use crate::collectors::mpi::blocks::{counted, equal, typed};
use crate::collectors::mpi::call::Call;
use crate::collectors::mpi::collectives::Collective;
use crate::collectors::mpi::entry;
use crate::collectors::mpi::generate::wrappers;
use caliper_data::mpi::abi::SUCCESS;
use caliper_data::mpi::arguments::*;

wrappers! {
    collectives, __pmpi_collectives: if entry::is_recorded(), in Call => |call, code|
    ;

    [MPI_Barrier, MPI_Ibarrier] () => Collective::Barrier;
    [MPI_Bcast, MPI_Ibcast] + c
    (data: Out, count: Count, datatype: Datatype, root: c_int)
        => Collective::Broadcast(equal(count, datatype), root);
    [MPI_Gather, MPI_Igather] + c
    (data: In, count: Count, datatype: Datatype, room: Out, room_count: Count, room_type: Datatype, root: c_int)
        => Collective::Gather(equal(count, datatype).at(data), equal(room_count, room_type), root);
    [MPI_Gatherv, MPI_Igatherv] + c
    (data: In, count: Count, datatype: Datatype, room: Out, room_counts: *const Count, room_starts: *const Start, room_type: Datatype, root: c_int)
        => Collective::Gather(equal(count, datatype).at(data), counted(room_counts, room_type), root);
    [MPI_Scatter, MPI_Iscatter] + c
    (data: In, count: Count, datatype: Datatype, room: Out, room_count: Count, room_type: Datatype, root: c_int)
        => Collective::Scatter(equal(count, datatype), equal(room_count, room_type).at(room), root);
    [MPI_Scatterv, MPI_Iscatterv] + c
    (data: In, counts: *const Count, starts: *const Start, datatype: Datatype, room: Out, room_count: Count, room_type: Datatype, root: c_int)
        => Collective::Scatter(counted(counts, datatype), equal(room_count, room_type).at(room), root);
    [MPI_Allgather, MPI_Iallgather] + c
    (data: In, count: Count, datatype: Datatype, room: Out, room_count: Count, room_type: Datatype)
        => Collective::AllGather(equal(count, datatype).at(data), equal(room_count, room_type));
    [MPI_Allgatherv, MPI_Iallgatherv] + c
    (data: In, count: Count, datatype: Datatype, room: Out, room_counts: *const Count, room_starts: *const Start, room_type: Datatype)
        => Collective::AllGather(equal(count, datatype).at(data), counted(room_counts, room_type));
    [MPI_Alltoall, MPI_Ialltoall] + c
    (data: In, count: Count, datatype: Datatype, room: Out, room_count: Count, room_type: Datatype)
        => Collective::AllToAll(equal(count, datatype).at(data), equal(room_count, room_type));
    [MPI_Alltoallv, MPI_Ialltoallv] + c
    (data: In, counts: *const Count, starts: *const Start, datatype: Datatype, room: Out, room_counts: *const Count, room_starts: *const Start, room_type: Datatype)
        => Collective::AllToAll(counted(counts, datatype).at(data), counted(room_counts, room_type));
    [MPI_Alltoallw, MPI_Ialltoallw] + c
    (data: In, counts: *const Count, starts: *const Start, datatypes: Handles,
     room: Out, room_counts: *const Count, room_starts: *const Start, room_types: Handles)
        => Collective::AllToAll(typed(counts, datatypes).at(data), typed(room_counts, room_types));
    [MPI_Reduce, MPI_Ireduce] + c
    (data: In, room: Out, count: Count, datatype: Datatype, op: Op, root: c_int)
        => Collective::Reduce(equal(count, datatype), root);
    [MPI_Allreduce, MPI_Iallreduce] + c
    (data: In, room: Out, count: Count, datatype: Datatype, op: Op)
        => Collective::AllReduce(equal(count, datatype));
    [MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block] + c
    (data: In, room: Out, count: Count, datatype: Datatype, op: Op)
        => Collective::ReduceScatter(equal(count, datatype));
    [MPI_Reduce_scatter, MPI_Ireduce_scatter] + c
    (data: In, room: Out, counts: *const Count, datatype: Datatype, op: Op)
        => Collective::ReduceScatter(counted(counts, datatype));
    [MPI_Scan, MPI_Iscan] + c
    (data: In, room: Out, count: Count, datatype: Datatype, op: Op)
        => Collective::Scan(equal(count, datatype));
    [MPI_Exscan, MPI_Iexscan] + c
    (data: In, room: Out, count: Count, datatype: Datatype, op: Op)
        => Collective::ExclusiveScan(equal(count, datatype));

    [MPI_Neighbor_allgather, MPI_Ineighbor_allgather] + c
    (data: In, count: Count, datatype: Datatype, room: Out, room_count: Count, room_type: Datatype)
        => Collective::Neighbours(equal(count, datatype), equal(room_count, room_type));
    [MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv] + c
    (data: In, count: Count, datatype: Datatype, room: Out, room_counts: *const Count, room_starts: *const Start, room_type: Datatype)
        => Collective::Neighbours(equal(count, datatype), counted(room_counts, room_type));
    [MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall] + c
    (data: In, count: Count, datatype: Datatype, room: Out, room_count: Count, room_type: Datatype)
        => Collective::Neighbours(equal(count, datatype), equal(room_count, room_type));
    [MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv] + c
    (data: In, counts: *const Count, starts: *const Start, datatype: Datatype,
     room: Out, room_counts: *const Count, room_starts: *const Start, room_type: Datatype)
        => Collective::Neighbours(counted(counts, datatype), counted(room_counts, room_type));
    [MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw] + c
    (data: In, counts: *const Count, starts: *const Address, datatypes: Handles,
     room: Out, room_counts: *const Count, room_starts: *const Address, room_types: Handles)
        => Collective::Neighbours(typed(counts, datatypes), typed(room_counts, room_types));
}
