//! Point-to-point calls.

use crate::collectors::mpi::call::Call;
use crate::collectors::mpi::completion::{Completion, Done};
use crate::collectors::mpi::entry;
use crate::collectors::mpi::generate::wrappers;
use crate::collectors::mpi::transfer::Order;
use crate::collectors::mpi::{ledger, messages, raw};
use caliper_data::mpi::abi::SUCCESS;
use caliper_data::mpi::arguments::*;

wrappers! {
    messages, __pmpi_messages: if entry::is_recorded(), in Call => |call, code|

    // Sends and receives

    [MPI_Send, MPI_Bsend, MPI_Ssend, MPI_Rsend] + c
    (data: In, count: Count, datatype: Datatype, to: c_int, tag: c_int, comm: Comm) {
        before { call.will_send(to, tag, comm); }
        after { call.started(Order::send(count, datatype, to, tag, comm), None) }
    }
    [MPI_Isend, MPI_Ibsend, MPI_Issend, MPI_Irsend] + c
    (data: In, count: Count, datatype: Datatype, to: c_int, tag: c_int, comm: Comm, request: Handles) {
        after { call.started(Order::send(count, datatype, to, tag, comm), Some(request.get())) }
    }
    [MPI_Recv] + c
    (room: Out, count: Count, datatype: Datatype, from: c_int, tag: c_int, comm: Comm, status: Statuses) {
        before {
            let mut spare = SpareStatus::default(); let status = spare.unless_given(status);
            call.will_receive(from, tag, comm);
        }
        after { call.received(status.get(), comm) }
        finally { call.note_if_truncated(code) }
    }
    [MPI_Irecv] + c
    (room: Out, count: Count, datatype: Datatype, from: c_int, tag: c_int, comm: Comm, request: Handles) {
        after { call.started(Order::receive(from, tag, comm), Some(request.get())) }
    }
    [MPI_Sendrecv] + c
    (data: In, count: Count, datatype: Datatype, to: c_int, tag: c_int,
     room: Out, room_count: Count, room_type: Datatype, from: c_int, from_tag: c_int, comm: Comm, status: Statuses) {
        before {
            let mut spare = SpareStatus::default(); let status = spare.unless_given(status);
            call.will_send(to, tag, comm); call.will_receive(from, from_tag, comm);
        }
        after {{ call.started(Order::send(count, datatype, to, tag, comm), None); call.received(status.get(), comm) }}
        finally { call.note_if_truncated(code) }
    }
    [MPI_Sendrecv_replace] + c
    (data: Out, count: Count, datatype: Datatype, to: c_int, tag: c_int, from: c_int, from_tag: c_int, comm: Comm, status: Statuses) {
        before {
            let mut spare = SpareStatus::default(); let status = spare.unless_given(status);
            call.will_send(to, tag, comm); call.will_receive(from, from_tag, comm);
        }
        after {{ call.started(Order::send(count, datatype, to, tag, comm), None); call.received(status.get(), comm) }}
        finally { call.note_if_truncated(code) }
    }
    [MPI_Buffer_detach] (buffer: Out, size: *mut c_int) {}

    // Probes and matched receives

    [MPI_Probe] (from: c_int, tag: c_int, comm: Comm, status: Statuses) {
        before {
            let mut spare = SpareStatus::default(); let status = spare.unless_given(status);
            call.will_receive(from, tag, comm);
        }
        after { call.probed(status.get(), comm, None) }
    }
    [MPI_Iprobe] (from: c_int, tag: c_int, comm: Comm, flag: *mut c_int, status: Statuses) {
        before { let mut spare = SpareStatus::default(); let status = spare.unless_given(status); }
        after { if *flag != 0 { call.probed(status.get(), comm, None) } }
    }
    [MPI_Mprobe] (from: c_int, tag: c_int, comm: Comm, message: Handles, status: Statuses) {
        before {
            let mut spare = SpareStatus::default(); let status = spare.unless_given(status);
            call.will_receive(from, tag, comm);
        }
        after { call.probed(status.get(), comm, Some(message.get())) }
    }
    [MPI_Improbe]
    (from: c_int, tag: c_int, comm: Comm, flag: *mut c_int, message: Handles, status: Statuses) {
        before { let mut spare = SpareStatus::default(); let status = spare.unless_given(status); }
        after { if *flag != 0 { call.probed(status.get(), comm, Some(message.get())) } }
    }
    [MPI_Mrecv] + c (room: Out, count: Count, datatype: Datatype, message: Handles, status: Statuses) {
        before {
            let matched = message.each(1).next();
            let mut spare = SpareStatus::default(); let status = spare.unless_given(status);
        }
        after { if let Some(matched) = matched { call.fetched(matched, status.get()) } }
    }
    [MPI_Imrecv] + c (room: Out, count: Count, datatype: Datatype, message: Handles, request: Handles) {
        before { let matched = message.each(1).next(); }
        after { if let Some(matched) = matched { call.started_fetch(matched, request.get()) } }
    }

    // Persistent requests

    [MPI_Send_init, MPI_Bsend_init, MPI_Ssend_init, MPI_Rsend_init] + c
    (data: In, count: Count, datatype: Datatype, to: c_int, tag: c_int, comm: Comm, request: Handles) {
        after { call.made_persistent(Order::send(count, datatype, to, tag, comm), request.get()) }
    }
    [MPI_Recv_init] + c
    (room: Out, count: Count, datatype: Datatype, from: c_int, tag: c_int, comm: Comm, request: Handles) {
        after { call.made_persistent(Order::receive(from, tag, comm), request.get()) }
    }
    [MPI_Start] (request: Handles) {
        after { call.started_persistent(request.get()) }
    }
    [MPI_Startall] (count: c_int, requests: Handles) {
        after { requests.each(count).for_each(|request| call.started_persistent(request)) }
    }

    // Completion

    [MPI_Wait] (request: Handles, status: Statuses) {
        before { let wait = Completion::of_any(1, request, status); let status = wait.statuses; }
        finally { wait.finish(&call, code, || Done::One(0)) }
    }
    [MPI_Test] (request: Handles, flag: *mut c_int, status: Statuses) {
        before { let test = Completion::of_any(1, request, status); let status = test.statuses; }
        finally { test.finish(&call, code, || Done::if_set(*flag, || Done::One(0))) }
    }
    [MPI_Waitany] (count: c_int, requests: Handles, index: *mut c_int, status: Statuses) {
        before { let wait = Completion::of_any(count, requests, status); let status = wait.statuses; }
        finally { wait.finish(&call, code, || Done::One(*index)) }
    }
    [MPI_Testany] (count: c_int, requests: Handles, index: *mut c_int, flag: *mut c_int, status: Statuses) {
        before { let test = Completion::of_any(count, requests, status); let status = test.statuses; }
        finally { test.finish(&call, code, || Done::if_set(*flag, || Done::One(*index))) }
    }
    [MPI_Waitall] (count: c_int, requests: Handles, statuses: Statuses) {
        before { let wait = Completion::of_many(count, requests, statuses); let statuses = wait.statuses; }
        finally { wait.finish(&call, code, || Done::All) }
    }
    [MPI_Testall] (count: c_int, requests: Handles, flag: *mut c_int, statuses: Statuses) {
        before { let test = Completion::of_many(count, requests, statuses); let statuses = test.statuses; }
        finally { test.finish(&call, code, || Done::if_set(*flag | code, || Done::All)) }
    }
    [MPI_Waitsome, MPI_Testsome]
    (count: c_int, requests: Handles, done: *mut c_int, indices: *mut c_int, statuses: Statuses) {
        before { let wait = Completion::of_many(count, requests, statuses); let statuses = wait.statuses; }
        finally { wait.finish(&call, code, || Done::Some(raw::array(indices, *done))) }
    }
    [MPI_Request_get_status] (request: Request, flag: *mut c_int, status: Statuses) {}
    [MPI_Cancel] (request: Handles) {
        before { if let Some(request) = request.each(1).next() { messages::will_cancel(request) } }
    }
    [MPI_Request_free] (request: Handles) {
        before {
            let (freed, cutoff) = (request.each(1).next(), ledger::cutoff());
            if let Some(freed) = freed { call.settle_cancellation(freed, cutoff) }
        }
        after { if let Some(freed) = freed { call.freed(freed, cutoff) } }
    }
    ;
}
