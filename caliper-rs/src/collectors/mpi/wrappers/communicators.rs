//! The making and freeing of communicators and windows, which is watched even while nothing records.

use crate::collectors::mpi::call::Call;
use crate::collectors::mpi::collectives::Collective;
use crate::collectors::mpi::creation;
use crate::collectors::mpi::entry;
use crate::collectors::mpi::generate::wrappers;
use caliper_data::mpi::abi::SUCCESS;
use caliper_data::mpi::arguments::*;

wrappers! {
    communicators, __pmpi_communicators: if entry::is_watched(), in Call => |call, code|

    [MPI_Comm_dup] (comm: Comm, new: Handles) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.duplicated(new.get(), comm, None) }
    }
    [MPI_Comm_dup_with_info] (comm: Comm, info: Info, new: Handles) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.duplicated(new.get(), comm, None) }
    }
    [MPI_Comm_idup] (comm: Comm, new: Handles, request: Handles) {
        after { call.duplicated(new.get(), comm, Some(request.get())) }
    }
    [MPI_Comm_create] (comm: Comm, group: Group, new: Handles) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(new.get(), comm) }
    }
    [MPI_Comm_create_group] (comm: Comm, group: Group, tag: c_int, new: Handles) {
        after { call.created_among_members(new.get(), Some(comm), tag) }
    }
    [MPI_Comm_split] (comm: Comm, colour: c_int, key: c_int, new: Handles) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(new.get(), comm) }
    }
    [MPI_Comm_split_type] (comm: Comm, kind: c_int, key: c_int, info: Info, new: Handles) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(new.get(), comm) }
    }
    [MPI_Cart_create] (comm: Comm, axes: c_int, lengths: Ints, periods: Ints, reorder: c_int, new: Handles) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(new.get(), comm) }
    }
    [MPI_Cart_sub] (comm: Comm, kept: Ints, new: Handles) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(new.get(), comm) }
    }
    [MPI_Graph_create] (comm: Comm, nodes: c_int, index: Ints, edges: Ints, reorder: c_int, new: Handles) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(new.get(), comm) }
    }
    [MPI_Dist_graph_create]
    (comm: Comm, count: c_int, nodes: Ints, degrees: Ints, targets: Ints, weights: Ints, info: Info, reorder: c_int, new: Handles) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(new.get(), comm) }
    }
    [MPI_Dist_graph_create_adjacent]
    (comm: Comm, in_degree: c_int, sources: Ints, in_weights: Ints, out_degree: c_int, targets: Ints, out_weights: Ints,
     info: Info, reorder: c_int, new: Handles) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(new.get(), comm) }
    }
    [MPI_Intercomm_create]
    (comm: Comm, leader: c_int, bridge: Comm, remote_leader: c_int, tag: c_int, new: Handles) {
        after { call.created_among_members(new.get(), None, tag) }
    }
    [MPI_Intercomm_merge] (comm: Comm, high: c_int, new: Handles) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(new.get(), comm) }
    }
    [MPI_Comm_spawn]
    (command: Text, arguments: In, processes: c_int, info: Info, root: c_int, comm: Comm,
     new: Handles, codes: *mut c_int) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(new.get(), comm) }
    }
    [MPI_Comm_spawn_multiple]
    (count: c_int, commands: In, arguments: In, processes: Ints, infos: Handles,
     root: c_int, comm: Comm, new: Handles, codes: *mut c_int) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(new.get(), comm) }
    }
    [MPI_Comm_free, MPI_Comm_disconnect] (comm: Handles) {
        before { if let Some(comm) = comm.each(1).next() { creation::will_free(comm) } }
    }

    [MPI_Win_create] + c (memory: Out, size: Address, unit: Start, info: Info, comm: Comm, new: Handles) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.opened(new.get().number(), comm) }
    }
    [MPI_Win_allocate, MPI_Win_allocate_shared] + c (size: Address, unit: Start, info: Info, comm: Comm, memory: Out, new: Handles) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.opened(new.get().number(), comm) }
    }
    [MPI_Win_create_dynamic] (info: Info, comm: Comm, new: Handles) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.opened(new.get().number(), comm) }
    }
    [MPI_Win_free] (window: Handles) {
        before {
            let freed = window.each(1).next().map(Handle::number);
            if let Some(freed) = freed { call.will_close(freed) }
        }
        after { if let Some(freed) = freed { call.joined(freed, 0, 0) } }
    }
    ;
}
