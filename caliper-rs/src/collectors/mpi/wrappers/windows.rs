//! One-sided communication.

use crate::collectors::mpi::access::unless_no_op;
use crate::collectors::mpi::call::Call;
use crate::collectors::mpi::entry;
use crate::collectors::mpi::generate::wrappers;
use caliper_data::mpi::abi::SUCCESS;
use caliper_data::mpi::arguments::*;

const NOTHING: (c_int, Datatype) = (0, Handle(0));

wrappers! {
    windows, __pmpi_windows: if entry::is_recorded(), in Call => |call, code|

    [MPI_Put] + c
    (data: In, count: Count, datatype: Datatype, target: c_int, at: Address, far_count: Count, far_type: Datatype, window: Window) {
        after { call.accessed_window(window, target, (count, datatype), NOTHING) }
    }
    [MPI_Rput] + c
    (data: In, count: Count, datatype: Datatype, target: c_int, at: Address, far_count: Count, far_type: Datatype, window: Window,
     request: Handles) {
        after { call.accessed_window(window, target, (count, datatype), NOTHING) }
    }
    [MPI_Get] + c
    (room: Out, count: Count, datatype: Datatype, target: c_int, at: Address, far_count: Count, far_type: Datatype, window: Window) {
        after { call.accessed_window(window, target, NOTHING, (count, datatype)) }
    }
    [MPI_Rget] + c
    (room: Out, count: Count, datatype: Datatype, target: c_int, at: Address, far_count: Count, far_type: Datatype, window: Window,
     request: Handles) {
        after { call.accessed_window(window, target, NOTHING, (count, datatype)) }
    }
    [MPI_Accumulate] + c
    (data: In, count: Count, datatype: Datatype, target: c_int, at: Address, far_count: Count, far_type: Datatype, op: Op,
     window: Window) {
        after { call.accessed_window(window, target, (count, datatype), NOTHING) }
    }
    [MPI_Raccumulate] + c
    (data: In, count: Count, datatype: Datatype, target: c_int, at: Address, far_count: Count, far_type: Datatype, op: Op,
     window: Window, request: Handles) {
        after { call.accessed_window(window, target, (count, datatype), NOTHING) }
    }
    [MPI_Get_accumulate] + c
    (data: In, count: Count, datatype: Datatype, room: Out, room_count: Count, room_type: Datatype,
     target: c_int, at: Address, far_count: Count, far_type: Datatype, op: Op, window: Window) {
        after { call.accessed_window(window, target, (unless_no_op(op, count), datatype), (room_count, room_type)) }
    }
    [MPI_Rget_accumulate] + c
    (data: In, count: Count, datatype: Datatype, room: Out, room_count: Count, room_type: Datatype,
     target: c_int, at: Address, far_count: Count, far_type: Datatype, op: Op, window: Window, request: Handles) {
        after { call.accessed_window(window, target, (unless_no_op(op, count), datatype), (room_count, room_type)) }
    }
    [MPI_Fetch_and_op] (data: In, room: Out, datatype: Datatype, target: c_int, at: Address, op: Op, window: Window) {
        after { call.accessed_window(window, target, (unless_no_op(op, 1), datatype), (1, datatype)) }
    }
    [MPI_Compare_and_swap] (data: In, expected: In, room: Out, datatype: Datatype, target: c_int, at: Address, window: Window) {
        after { call.accessed_window(window, target, (2, datatype), (1, datatype)) }
    }

    [MPI_Win_fence] (promises: c_int, window: Window) {
        before { call.will_join(window.number()); }
        after { call.joined(window.number(), 0, 0) }
    }
    [MPI_Win_post, MPI_Win_start] (group: Group, promises: c_int, window: Window) {}
    [MPI_Win_test] (window: Window, flag: Out) {}
    [MPI_Win_lock] (kind: c_int, target: c_int, promises: c_int, window: Window) {}
    [MPI_Win_lock_all] (promises: c_int, window: Window) {}
    [MPI_Win_unlock, MPI_Win_flush, MPI_Win_flush_local] (target: c_int, window: Window) {}
    [MPI_Win_complete, MPI_Win_wait, MPI_Win_unlock_all, MPI_Win_flush_all, MPI_Win_flush_local_all, MPI_Win_sync]
    (window: Window) {}
    ;
}
