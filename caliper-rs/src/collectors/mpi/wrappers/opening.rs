//! The opening and closing of files, which is watched even while nothing records.

use crate::collectors::mpi::call::Call;
use crate::collectors::mpi::collectives::Collective;
use crate::collectors::mpi::entry;
use crate::collectors::mpi::generate::wrappers;
use caliper_data::mpi::abi::SUCCESS;
use caliper_data::mpi::arguments::*;

wrappers! {
    opening, __pmpi_opening: if entry::is_watched(), in FileCall => |call, code|

    [MPI_File_open] (comm: Comm, name: Text, mode: c_int, info: Info, new: *mut File) {
        before { call.will_take_part(Collective::Barrier, comm); }
        after { call.opened((*new).number(), comm) }
    }
    [MPI_File_close] (file: *mut File) {
        before {
            let closed = file.as_ref().map(|file| file.number());
            if let Some(closed) = closed { call.will_close(closed) }
        }
        after { if let Some(closed) = closed { call.joined(closed, 0, 0) } }
    }
    ;
}
