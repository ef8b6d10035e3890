//! The wrapped functions. Each also needs a row in `caliper_data::mpi`, which says what it is.

use std::ffi::{c_char, c_int, c_void};

use mpi_sys::{self as ffi, MPI_Group as Group, MPI_Info as Info, MPI_Op as Op};

use super::call::{Call, Function};
use super::collectives::Blocks::{Counted, Equal, Typed};
use super::collectives::Collective;
use super::completion::{Completion, Done};
use super::generate::{wrapper, wrappers};
use super::messages;
use super::raw::{self, Comm, Datatype, Message, Request, SUCCESS, SpareStatus, Status};
use super::transfer::Order;
use super::{creation, ledger};
use crate::collectors::traffic;

type In = *const c_void;
type Out = *mut c_void;
type Ints = *const c_int;

wrappers! {
    if traffic::is_recorded() => |call, code|

    // Point to point

    [MPI_Send PMPI_Send, MPI_Bsend PMPI_Bsend, MPI_Ssend PMPI_Ssend, MPI_Rsend PMPI_Rsend]
    (data: In, count: c_int, datatype: Datatype, to: c_int, tag: c_int, comm: Comm) {
        before { call.will_send(to, tag, comm); }
        after { call.started(Order::send(count, datatype, to, tag, comm), None) }
    }
    [MPI_Isend PMPI_Isend, MPI_Ibsend PMPI_Ibsend, MPI_Issend PMPI_Issend, MPI_Irsend PMPI_Irsend]
    (data: In, count: c_int, datatype: Datatype, to: c_int, tag: c_int, comm: Comm, request: *mut Request) {
        after { call.started(Order::send(count, datatype, to, tag, comm), Some(*request)) }
    }
    [MPI_Recv PMPI_Recv]
    (room: Out, count: c_int, datatype: Datatype, from: c_int, tag: c_int, comm: Comm, status: *mut Status) {
        before {
            let mut spare = SpareStatus::new(); let status = spare.unless_given(status);
            call.will_receive(from, tag, comm);
        }
        after { call.received(&*status, comm) }
        finally { call.note_if_truncated(code) }
    }
    [MPI_Irecv PMPI_Irecv]
    (room: Out, count: c_int, datatype: Datatype, from: c_int, tag: c_int, comm: Comm, request: *mut Request) {
        after { call.started(Order::receive(from, tag, comm), Some(*request)) }
    }
    [MPI_Sendrecv PMPI_Sendrecv]
    (data: In, count: c_int, datatype: Datatype, to: c_int, tag: c_int,
     room: Out, room_count: c_int, room_type: Datatype, from: c_int, from_tag: c_int, comm: Comm, status: *mut Status) {
        before {
            let mut spare = SpareStatus::new(); let status = spare.unless_given(status);
            call.will_send(to, tag, comm); call.will_receive(from, from_tag, comm);
        }
        after {{ call.started(Order::send(count, datatype, to, tag, comm), None); call.received(&*status, comm) }}
        finally { call.note_if_truncated(code) }
    }
    [MPI_Sendrecv_replace PMPI_Sendrecv_replace]
    (data: Out, count: c_int, datatype: Datatype, to: c_int, tag: c_int, from: c_int, from_tag: c_int, comm: Comm, status: *mut Status) {
        before {
            let mut spare = SpareStatus::new(); let status = spare.unless_given(status);
            call.will_send(to, tag, comm); call.will_receive(from, from_tag, comm);
        }
        after {{ call.started(Order::send(count, datatype, to, tag, comm), None); call.received(&*status, comm) }}
        finally { call.note_if_truncated(code) }
    }
    [MPI_Buffer_detach PMPI_Buffer_detach] (buffer: Out, size: *mut c_int) {}

    // Probes and matched receives

    [MPI_Probe PMPI_Probe] (from: c_int, tag: c_int, comm: Comm, status: *mut Status) {
        before {
            let mut spare = SpareStatus::new(); let status = spare.unless_given(status);
            call.will_receive(from, tag, comm);
        }
        after { call.probed(&*status, comm, None) }
    }
    [MPI_Iprobe PMPI_Iprobe] (from: c_int, tag: c_int, comm: Comm, flag: *mut c_int, status: *mut Status) {
        before { let mut spare = SpareStatus::new(); let status = spare.unless_given(status); }
        after { if *flag != 0 { call.probed(&*status, comm, None) } }
    }
    [MPI_Mprobe PMPI_Mprobe] (from: c_int, tag: c_int, comm: Comm, message: *mut Message, status: *mut Status) {
        before {
            let mut spare = SpareStatus::new(); let status = spare.unless_given(status);
            call.will_receive(from, tag, comm);
        }
        after { call.probed(&*status, comm, Some(*message)) }
    }
    [MPI_Improbe PMPI_Improbe]
    (from: c_int, tag: c_int, comm: Comm, flag: *mut c_int, message: *mut Message, status: *mut Status) {
        before { let mut spare = SpareStatus::new(); let status = spare.unless_given(status); }
        after { if *flag != 0 { call.probed(&*status, comm, Some(*message)) } }
    }
    [MPI_Mrecv PMPI_Mrecv] (room: Out, count: c_int, datatype: Datatype, message: *mut Message, status: *mut Status) {
        before {
            let matched = message.as_ref().copied();
            let mut spare = SpareStatus::new(); let status = spare.unless_given(status);
        }
        after { if let Some(matched) = matched { call.fetched(matched, &*status) } }
    }
    [MPI_Imrecv PMPI_Imrecv] (room: Out, count: c_int, datatype: Datatype, message: *mut Message, request: *mut Request) {
        before { let matched = message.as_ref().copied(); }
        after { if let Some(matched) = matched { call.started_fetch(matched, *request) } }
    }

    // Persistent requests

    [MPI_Send_init PMPI_Send_init, MPI_Bsend_init PMPI_Bsend_init, MPI_Ssend_init PMPI_Ssend_init, MPI_Rsend_init PMPI_Rsend_init]
    (data: In, count: c_int, datatype: Datatype, to: c_int, tag: c_int, comm: Comm, request: *mut Request) {
        after { call.made_persistent(Order::send(count, datatype, to, tag, comm), *request) }
    }
    [MPI_Recv_init PMPI_Recv_init]
    (room: Out, count: c_int, datatype: Datatype, from: c_int, tag: c_int, comm: Comm, request: *mut Request) {
        after { call.made_persistent(Order::receive(from, tag, comm), *request) }
    }
    [MPI_Start PMPI_Start] (request: *mut Request) {
        after { call.started_persistent(*request) }
    }
    [MPI_Startall PMPI_Startall] (count: c_int, requests: *mut Request) {
        after { raw::array(requests, count).iter().for_each(|&request| call.started_persistent(request)) }
    }

    // Completion

    [MPI_Wait PMPI_Wait] (request: *mut Request, status: *mut Status) {
        before { let wait = Completion::of_any(1, request, status); let status = wait.statuses; }
        finally { wait.finish(&call, code, || Done::One(0)) }
    }
    [MPI_Test PMPI_Test] (request: *mut Request, flag: *mut c_int, status: *mut Status) {
        before { let test = Completion::of_any(1, request, status); let status = test.statuses; }
        finally { test.finish(&call, code, || Done::if_set(*flag, || Done::One(0))) }
    }
    [MPI_Waitany PMPI_Waitany] (count: c_int, requests: *mut Request, index: *mut c_int, status: *mut Status) {
        before { let wait = Completion::of_any(count, requests, status); let status = wait.statuses; }
        finally { wait.finish(&call, code, || Done::One(*index)) }
    }
    [MPI_Testany PMPI_Testany] (count: c_int, requests: *mut Request, index: *mut c_int, flag: *mut c_int, status: *mut Status) {
        before { let test = Completion::of_any(count, requests, status); let status = test.statuses; }
        finally { test.finish(&call, code, || Done::if_set(*flag, || Done::One(*index))) }
    }
    [MPI_Waitall PMPI_Waitall] (count: c_int, requests: *mut Request, statuses: *mut Status) {
        before { let wait = Completion::of_many(count, requests, statuses); let statuses = wait.statuses; }
        finally { wait.finish(&call, code, || Done::All) }
    }
    [MPI_Testall PMPI_Testall] (count: c_int, requests: *mut Request, flag: *mut c_int, statuses: *mut Status) {
        before { let test = Completion::of_many(count, requests, statuses); let statuses = test.statuses; }
        finally { test.finish(&call, code, || Done::if_set(*flag | code, || Done::All)) }
    }
    [MPI_Waitsome PMPI_Waitsome, MPI_Testsome PMPI_Testsome]
    (count: c_int, requests: *mut Request, done: *mut c_int, indices: *mut c_int, statuses: *mut Status) {
        before { let wait = Completion::of_many(count, requests, statuses); let statuses = wait.statuses; }
        finally { wait.finish(&call, code, || Done::Some(raw::array(indices, *done))) }
    }
    [MPI_Request_get_status PMPI_Request_get_status] (request: Request, flag: *mut c_int, status: *mut Status) {}
    [MPI_Cancel PMPI_Cancel] (request: *mut Request) {
        before { if let Some(&request) = request.as_ref() { messages::will_cancel(request) } }
    }
    [MPI_Request_free PMPI_Request_free] (request: *mut Request) {
        before {
            let (freed, cutoff) = (request.as_ref().copied(), ledger::cutoff());
            if let Some(freed) = freed { call.settle_cancellation(freed, cutoff) }
        }
        after { if let Some(freed) = freed { call.freed(freed, cutoff) } }
    }

    ; // Collectives, up to the communicator

    [MPI_Barrier PMPI_Barrier, MPI_Ibarrier PMPI_Ibarrier] () => Collective::Barrier;
    [MPI_Bcast PMPI_Bcast, MPI_Ibcast PMPI_Ibcast]
    (data: Out, count: c_int, datatype: Datatype, root: c_int)
        => Collective::Broadcast(Equal(count, datatype), root);
    [MPI_Gather PMPI_Gather, MPI_Igather PMPI_Igather]
    (data: In, count: c_int, datatype: Datatype, room: Out, room_count: c_int, room_type: Datatype, root: c_int)
        => Collective::Gather(Equal(count, datatype).at(data), Equal(room_count, room_type), root);
    [MPI_Gatherv PMPI_Gatherv, MPI_Igatherv PMPI_Igatherv]
    (data: In, count: c_int, datatype: Datatype, room: Out, room_counts: Ints, room_starts: Ints, room_type: Datatype, root: c_int)
        => Collective::Gather(Equal(count, datatype).at(data), Counted(room_counts, room_type), root);
    [MPI_Scatter PMPI_Scatter, MPI_Iscatter PMPI_Iscatter]
    (data: In, count: c_int, datatype: Datatype, room: Out, room_count: c_int, room_type: Datatype, root: c_int)
        => Collective::Scatter(Equal(count, datatype), Equal(room_count, room_type).at(room), root);
    [MPI_Scatterv PMPI_Scatterv, MPI_Iscatterv PMPI_Iscatterv]
    (data: In, counts: Ints, starts: Ints, datatype: Datatype, room: Out, room_count: c_int, room_type: Datatype, root: c_int)
        => Collective::Scatter(Counted(counts, datatype), Equal(room_count, room_type).at(room), root);
    [MPI_Allgather PMPI_Allgather, MPI_Iallgather PMPI_Iallgather]
    (data: In, count: c_int, datatype: Datatype, room: Out, room_count: c_int, room_type: Datatype)
        => Collective::AllGather(Equal(count, datatype).at(data), Equal(room_count, room_type));
    [MPI_Allgatherv PMPI_Allgatherv, MPI_Iallgatherv PMPI_Iallgatherv]
    (data: In, count: c_int, datatype: Datatype, room: Out, room_counts: Ints, room_starts: Ints, room_type: Datatype)
        => Collective::AllGather(Equal(count, datatype).at(data), Counted(room_counts, room_type));
    [MPI_Alltoall PMPI_Alltoall, MPI_Ialltoall PMPI_Ialltoall]
    (data: In, count: c_int, datatype: Datatype, room: Out, room_count: c_int, room_type: Datatype)
        => Collective::AllToAll(Equal(count, datatype).at(data), Equal(room_count, room_type));
    [MPI_Alltoallv PMPI_Alltoallv, MPI_Ialltoallv PMPI_Ialltoallv]
    (data: In, counts: Ints, starts: Ints, datatype: Datatype, room: Out, room_counts: Ints, room_starts: Ints, room_type: Datatype)
        => Collective::AllToAll(Counted(counts, datatype).at(data), Counted(room_counts, room_type));
    [MPI_Alltoallw PMPI_Alltoallw, MPI_Ialltoallw PMPI_Ialltoallw]
    (data: In, counts: Ints, starts: Ints, datatypes: *const Datatype,
     room: Out, room_counts: Ints, room_starts: Ints, room_types: *const Datatype)
        => Collective::AllToAll(Typed(counts, datatypes).at(data), Typed(room_counts, room_types));
    [MPI_Reduce PMPI_Reduce, MPI_Ireduce PMPI_Ireduce]
    (data: In, room: Out, count: c_int, datatype: Datatype, op: Op, root: c_int)
        => Collective::Reduce(Equal(count, datatype), root);
    [MPI_Allreduce PMPI_Allreduce, MPI_Iallreduce PMPI_Iallreduce]
    (data: In, room: Out, count: c_int, datatype: Datatype, op: Op)
        => Collective::AllReduce(Equal(count, datatype));
    [MPI_Reduce_scatter_block PMPI_Reduce_scatter_block, MPI_Ireduce_scatter_block PMPI_Ireduce_scatter_block]
    (data: In, room: Out, count: c_int, datatype: Datatype, op: Op)
        => Collective::ReduceScatter(Equal(count, datatype));
    [MPI_Reduce_scatter PMPI_Reduce_scatter, MPI_Ireduce_scatter PMPI_Ireduce_scatter]
    (data: In, room: Out, counts: Ints, datatype: Datatype, op: Op)
        => Collective::ReduceScatter(Counted(counts, datatype));
    [MPI_Scan PMPI_Scan, MPI_Iscan PMPI_Iscan]
    (data: In, room: Out, count: c_int, datatype: Datatype, op: Op)
        => Collective::Scan(Equal(count, datatype));
    [MPI_Exscan PMPI_Exscan, MPI_Iexscan PMPI_Iexscan]
    (data: In, room: Out, count: c_int, datatype: Datatype, op: Op)
        => Collective::ExclusiveScan(Equal(count, datatype));
}

// Communicators, which are watched even while nothing records.
wrappers! {
    if true => |call, code|

    [MPI_Comm_dup PMPI_Comm_dup] (comm: Comm, new: *mut Comm) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.duplicated(*new, comm, None) }
    }
    [MPI_Comm_dup_with_info PMPI_Comm_dup_with_info] (comm: Comm, info: Info, new: *mut Comm) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.duplicated(*new, comm, None) }
    }
    [MPI_Comm_idup PMPI_Comm_idup] (comm: Comm, new: *mut Comm, request: *mut Request) {
        after { call.duplicated(*new, comm, Some(*request)) }
    }
    [MPI_Comm_create PMPI_Comm_create] (comm: Comm, group: Group, new: *mut Comm) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(*new, comm) }
    }
    [MPI_Comm_create_group PMPI_Comm_create_group] (comm: Comm, group: Group, tag: c_int, new: *mut Comm) {
        after { call.created_among_members(*new, Some(comm), tag) }
    }
    [MPI_Comm_split PMPI_Comm_split] (comm: Comm, colour: c_int, key: c_int, new: *mut Comm) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(*new, comm) }
    }
    [MPI_Comm_split_type PMPI_Comm_split_type] (comm: Comm, kind: c_int, key: c_int, info: Info, new: *mut Comm) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(*new, comm) }
    }
    [MPI_Cart_create PMPI_Cart_create] (comm: Comm, axes: c_int, lengths: Ints, periods: Ints, reorder: c_int, new: *mut Comm) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(*new, comm) }
    }
    [MPI_Cart_sub PMPI_Cart_sub] (comm: Comm, kept: Ints, new: *mut Comm) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(*new, comm) }
    }
    [MPI_Graph_create PMPI_Graph_create] (comm: Comm, nodes: c_int, index: Ints, edges: Ints, reorder: c_int, new: *mut Comm) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(*new, comm) }
    }
    [MPI_Dist_graph_create PMPI_Dist_graph_create]
    (comm: Comm, count: c_int, nodes: Ints, degrees: Ints, targets: Ints, weights: Ints, info: Info, reorder: c_int, new: *mut Comm) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(*new, comm) }
    }
    [MPI_Dist_graph_create_adjacent PMPI_Dist_graph_create_adjacent]
    (comm: Comm, in_degree: c_int, sources: Ints, in_weights: Ints, out_degree: c_int, targets: Ints, out_weights: Ints,
     info: Info, reorder: c_int, new: *mut Comm) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(*new, comm) }
    }
    [MPI_Intercomm_create PMPI_Intercomm_create]
    (comm: Comm, leader: c_int, bridge: Comm, remote_leader: c_int, tag: c_int, new: *mut Comm) {
        after { call.created_among_members(*new, None, tag) }
    }
    [MPI_Intercomm_merge PMPI_Intercomm_merge] (comm: Comm, high: c_int, new: *mut Comm) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(*new, comm) }
    }
    [MPI_Comm_spawn PMPI_Comm_spawn]
    (command: *const c_char, arguments: *mut *mut c_char, processes: c_int, info: Info, root: c_int, comm: Comm,
     new: *mut Comm, codes: *mut c_int) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(*new, comm) }
    }
    [MPI_Comm_spawn_multiple PMPI_Comm_spawn_multiple]
    (count: c_int, commands: *mut *mut c_char, arguments: *mut *mut *mut c_char, processes: Ints, infos: *const Info,
     root: c_int, comm: Comm, new: *mut Comm, codes: *mut c_int) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.created(*new, comm) }
    }
    [MPI_Comm_free PMPI_Comm_free, MPI_Comm_disconnect PMPI_Comm_disconnect] (comm: *mut Comm) {
        before { if let Some(&comm) = comm.as_ref() { creation::will_free(comm) } }
    }
    ;
}
