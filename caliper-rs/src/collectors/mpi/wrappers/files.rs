//! MPI-IO. What is written counts as sent, and what is read as received.

use crate::collectors::mpi::call::Call;
use crate::collectors::mpi::generate::wrappers;
use crate::collectors::mpi::{entry, raw};
use caliper_data::mpi::abi::SUCCESS;
use caliper_data::mpi::arguments::*;

wrappers! {
    files, __pmpi_files: if entry::is_recorded(), in FileCall => |call, code|

    // Writing

    [MPI_File_write, MPI_File_write_shared] + c
    (file: File, data: In, count: Count, datatype: Datatype, status: Statuses) {
        after { call.accessed(raw::bytes(count, datatype), 0) }
    }
    [MPI_File_write_at] + c
    (file: File, at: Offset, data: In, count: Count, datatype: Datatype, status: Statuses) {
        after { call.accessed(raw::bytes(count, datatype), 0) }
    }
    [MPI_File_write_all, MPI_File_write_ordered] + c
    (file: File, data: In, count: Count, datatype: Datatype, status: Statuses) {
        before { call.will_join(file.number()); }
        after { call.joined(file.number(), raw::bytes(count, datatype), 0) }
    }
    [MPI_File_write_at_all] + c
    (file: File, at: Offset, data: In, count: Count, datatype: Datatype, status: Statuses) {
        before { call.will_join(file.number()); }
        after { call.joined(file.number(), raw::bytes(count, datatype), 0) }
    }
    [MPI_File_iwrite, MPI_File_iwrite_shared, MPI_File_iwrite_all] + c
    (file: File, data: In, count: Count, datatype: Datatype, request: Handles) {
        after { call.accessed(raw::bytes(count, datatype), 0) }
    }
    [MPI_File_iwrite_at, MPI_File_iwrite_at_all] + c
    (file: File, at: Offset, data: In, count: Count, datatype: Datatype, request: Handles) {
        after { call.accessed(raw::bytes(count, datatype), 0) }
    }
    [MPI_File_write_all_begin, MPI_File_write_ordered_begin] + c
    (file: File, data: In, count: Count, datatype: Datatype) {
        after { call.accessed(raw::bytes(count, datatype), 0) }
    }
    [MPI_File_write_at_all_begin] + c
    (file: File, at: Offset, data: In, count: Count, datatype: Datatype) {
        after { call.accessed(raw::bytes(count, datatype), 0) }
    }
    [MPI_File_write_all_end, MPI_File_write_ordered_end, MPI_File_write_at_all_end]
    (file: File, data: In, status: Statuses) {}

    // Reading

    [MPI_File_read, MPI_File_read_shared] + c
    (file: File, room: Out, count: Count, datatype: Datatype, status: Statuses) {
        before { let mut spare = SpareStatus::default(); let status = spare.unless_given(status); }
        after { call.accessed(0, raw::received_bytes(status.get())) }
    }
    [MPI_File_read_at] + c
    (file: File, at: Offset, room: Out, count: Count, datatype: Datatype, status: Statuses) {
        before { let mut spare = SpareStatus::default(); let status = spare.unless_given(status); }
        after { call.accessed(0, raw::received_bytes(status.get())) }
    }
    [MPI_File_read_all, MPI_File_read_ordered] + c
    (file: File, room: Out, count: Count, datatype: Datatype, status: Statuses) {
        before {
            let mut spare = SpareStatus::default(); let status = spare.unless_given(status);
            call.will_join(file.number());
        }
        after { call.joined(file.number(), 0, raw::received_bytes(status.get())) }
    }
    [MPI_File_read_at_all] + c
    (file: File, at: Offset, room: Out, count: Count, datatype: Datatype, status: Statuses) {
        before {
            let mut spare = SpareStatus::default(); let status = spare.unless_given(status);
            call.will_join(file.number());
        }
        after { call.joined(file.number(), 0, raw::received_bytes(status.get())) }
    }
    [MPI_File_iread, MPI_File_iread_shared, MPI_File_iread_all] + c
    (file: File, room: Out, count: Count, datatype: Datatype, request: Handles) {
        after { call.started_reading(request.get()) }
    }
    [MPI_File_iread_at, MPI_File_iread_at_all] + c
    (file: File, at: Offset, room: Out, count: Count, datatype: Datatype, request: Handles) {
        after { call.started_reading(request.get()) }
    }
    [MPI_File_read_all_begin, MPI_File_read_ordered_begin] + c (file: File, room: Out, count: Count, datatype: Datatype) {}
    [MPI_File_read_at_all_begin] + c (file: File, at: Offset, room: Out, count: Count, datatype: Datatype) {}
    [MPI_File_read_all_end, MPI_File_read_ordered_end, MPI_File_read_at_all_end]
    (file: File, room: Out, status: Statuses) {
        before { let mut spare = SpareStatus::default(); let status = spare.unless_given(status); }
        after { call.accessed(0, raw::received_bytes(status.get())) }
    }

    // The others that may communicate or wait for the disk

    [MPI_File_sync] (file: File) {
        before { call.will_join(file.number()); }
        after { call.joined(file.number(), 0, 0) }
    }
    [MPI_File_set_size, MPI_File_preallocate] (file: File, size: Offset) {
        before { call.will_join(file.number()); }
        after { call.joined(file.number(), 0, 0) }
    }
    [MPI_File_set_info] (file: File, info: Info) {
        before { call.will_join(file.number()); }
        after { call.joined(file.number(), 0, 0) }
    }
    [MPI_File_set_atomicity] (file: File, flag: c_int) {
        before { call.will_join(file.number()); }
        after { call.joined(file.number(), 0, 0) }
    }
    [MPI_File_seek_shared] (file: File, at: Offset, whence: c_int) {
        before { call.will_join(file.number()); }
        after { call.joined(file.number(), 0, 0) }
    }
    [MPI_File_set_view] (file: File, start: Offset, item: Datatype, layout: Datatype, encoding: Text, info: Info) {
        before { call.will_join(file.number()); }
        after { call.joined(file.number(), 0, 0) }
    }
    [MPI_File_seek] (file: File, at: Offset, whence: c_int) {}
    [MPI_File_get_size, MPI_File_get_position_shared] (file: File, answer: Out) {}
    [MPI_File_delete] (name: Text, info: Info) {}
    ;
}
