//! Our own calls into MPI. They go past our wrappers, so no profile shows them.
//!
//! Each is as safe as MPI's own function, once [`recognise`](super::library::recognise) has succeeded.

use std::ffi::c_void;

use super::library::Next;
use caliper_data::mpi::arguments::{
    Comm, Datatype, Group, Handle, Handles, In, Ints, Op, Out, Request, Status, Statuses, Window,
    c_int,
};

pub type Copier = unsafe extern "C" fn(Handle, c_int, Out, Out, Out, *mut c_int) -> c_int;
pub type Deleter = unsafe extern "C" fn(Handle, c_int, Out, Out) -> c_int;

macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[inline]
        pub unsafe fn $name($($argument: $type),*) -> c_int {
            static NEXT: Next = Next::new(concat!("PMPI_", stringify!($name), "\0"));
            type Function = unsafe extern "C-unwind" fn($($type),*) -> c_int;
            // SAFETY: that is the function's type, and the caller vouches for the arguments.
            unsafe { std::mem::transmute::<*const c_void, Function>(NEXT.address())($($argument),*) }
        }
    )*};
}

functions! {
    Initialized(flag: *mut c_int);
    Finalized(flag: *mut c_int);
    Query_thread(level: *mut c_int);
    Error_class(code: c_int, class: *mut c_int);

    Comm_rank(comm: Comm, rank: *mut c_int);
    Comm_size(comm: Comm, size: *mut c_int);
    Comm_test_inter(comm: Comm, flag: *mut c_int);
    Comm_remote_size(comm: Comm, size: *mut c_int);
    Comm_get_parent(parent: Handles);
    Comm_dup(comm: Comm, new: Handles);
    Comm_free(comm: Handles);
    Comm_create_keyval(copy: Copier, delete: Deleter, key: *mut c_int, extra: Out);
    Comm_get_attr(comm: Comm, key: c_int, value: Out, found: *mut c_int);
    Comm_set_attr(comm: Comm, key: c_int, value: Out);
    Comm_group(comm: Comm, group: Handles);
    Comm_remote_group(comm: Comm, group: Handles);
    Group_translate_ranks(from: Group, count: c_int, ranks: Ints, to: Group, translated: *mut c_int);
    Group_free(group: Handles);
    Win_get_group(window: Window, group: Handles);

    Topo_test(comm: Comm, kind: *mut c_int);
    Cartdim_get(comm: Comm, axes: *mut c_int);
    Cart_shift(comm: Comm, axis: c_int, step: c_int, below: *mut c_int, above: *mut c_int);
    Graph_neighbors_count(comm: Comm, rank: c_int, count: *mut c_int);
    Graph_neighbors(comm: Comm, rank: c_int, count: c_int, ranks: *mut c_int);
    Dist_graph_neighbors_count(comm: Comm, sources: *mut c_int, destinations: *mut c_int, is_weighted: *mut c_int);
    Dist_graph_neighbors(comm: Comm, count: c_int, sources: *mut c_int, weights: *mut c_int,
        out_count: c_int, destinations: *mut c_int, out_weights: *mut c_int);

    Type_size_x(datatype: Datatype, size: *mut i64);
    Get_elements_x(status: Status, datatype: Datatype, count: *mut i64);
    Test_cancelled(status: Status, flag: *mut c_int);
    Request_get_status(request: Request, flag: *mut c_int, status: Statuses);

    Send(data: In, count: c_int, datatype: Datatype, to: c_int, tag: c_int, comm: Comm);
    Recv(room: Out, count: c_int, datatype: Datatype, from: c_int, tag: c_int, comm: Comm, status: Statuses);
    Barrier(comm: Comm);
    Allreduce(data: In, room: Out, count: c_int, datatype: Datatype, op: Op, comm: Comm);
}

/// A copy of a communicator does not get our attributes.
pub unsafe extern "C" fn never_copy(
    _: Handle,
    _: c_int,
    _: Out,
    _: Out,
    _: Out,
    is_copied: *mut c_int,
) -> c_int {
    // SAFETY: MPI passes room for the answer.
    unsafe { is_copied.write(0) };
    caliper_data::mpi::abi::SUCCESS
}
