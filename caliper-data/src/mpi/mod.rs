//! What each MPI function is, by the MPI standard. Every analysis asks this table.

pub mod abi;
pub mod arguments;
pub mod loaded;

use Action::{Complete, Other, Probe, Receive, Send, SendReceive, Start, StartAll, Startup};
use Collective::*;
use Form::{Blocking, Local, NonBlocking, Persistent, Polling};
use Mode::{Buffered, Standard, Synchronous};

/// The default is for a function that the table lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Function {
    pub form: Form,
    pub action: Action,
}

/// When a call returns.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Form {
    /// Once its work is done, which may take other ranks. No other form waits.
    #[default]
    Blocking,
    /// At once. A later call completes its work.
    NonBlocking,
    /// At once. It only describes work, which each start of its request then begins.
    Persistent,
    /// At once, whether or not what it asks about has happened.
    Polling,
    /// At once, with nothing left to do.
    Local,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Action {
    Send(Mode),
    Receive,
    /// Also a neighbourhood collective.
    SendReceive,
    Probe,
    /// Of one persistent request.
    Start,
    StartAll,
    /// A wait or a test.
    Complete,
    Collective(Collective),
    /// Starting or ending MPI, which is not communication.
    Startup,
    #[default]
    Other,
}

/// Whether a send can end before its receive is posted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    /// If the MPI chooses so, which it does for small messages.
    #[default]
    Standard,
    /// Never.
    Synchronous,
    /// Always.
    Buffered,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Collective {
    Barrier,
    Bcast,
    Gather,
    Gatherv,
    Scatter,
    Scatterv,
    Allgather,
    Allgatherv,
    Alltoall,
    Alltoallv,
    Alltoallw,
    Allreduce,
    Reduce,
    ReduceScatter,
    ReduceScatterBlock,
    Scan,
    Exscan,
    /// Also a window or an open file, which a trace knows as communicators.
    MakeCommunicator,
    /// All ranks of a window or file make the call. MPI need not hold any of them up.
    OnWindowOrFile,
}

/// Who hears from whom in a collective.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    Barrier,
    AllToAll,
    OneToAll,
    AllToOne,
    /// Each rank from those before it in the communicator.
    Scan,
    /// No data from rank to rank, as in making a communicator.
    Other,
}

const fn all(collective: Collective) -> Action {
    Action::Collective(collective)
}

/// Names lack `MPI_`, and spaces part those that share a row.
#[rustfmt::skip]
const TABLE: &[(Form, Action, &str)] = &[
    (Blocking,    Startup,                 "Init Init_thread Finalize Abort"),

    (Blocking,    Send(Standard),          "Send Rsend"),
    (Blocking,    Send(Synchronous),       "Ssend"),
    (Blocking,    Send(Buffered),          "Bsend"),
    (NonBlocking, Send(Standard),          "Isend Irsend"),
    (NonBlocking, Send(Synchronous),       "Issend"),
    (NonBlocking, Send(Buffered),          "Ibsend"),
    (Persistent,  Send(Standard),          "Send_init Rsend_init"),
    (Persistent,  Send(Synchronous),       "Ssend_init"),
    (Persistent,  Send(Buffered),          "Bsend_init"),
    (Blocking,    Receive,                 "Recv Mrecv"),
    (NonBlocking, Receive,                 "Irecv Imrecv"),
    (Persistent,  Receive,                 "Recv_init"),
    (Blocking,    SendReceive,             "Sendrecv Sendrecv_replace"),
    (Blocking,    Probe,                   "Probe Mprobe"),
    (Polling,     Probe,                   "Iprobe Improbe"),
    (NonBlocking, Start,                   "Start"),
    (NonBlocking, StartAll,                "Startall"),
    (Blocking,    Complete,                "Wait Waitany Waitsome Waitall"),
    (Polling,     Complete,                "Test Testany Testsome Testall Request_get_status"),
    (Local,       Other,                   "Cancel Request_free Comm_free"),
    (Blocking,    Other,                   "Buffer_detach Comm_disconnect"),

    (Blocking,    all(Barrier),            "Barrier"),
    (NonBlocking, all(Barrier),            "Ibarrier"),
    (Blocking,    all(Bcast),              "Bcast"),
    (NonBlocking, all(Bcast),              "Ibcast"),
    (Blocking,    all(Gather),             "Gather"),
    (NonBlocking, all(Gather),             "Igather"),
    (Blocking,    all(Gatherv),            "Gatherv"),
    (NonBlocking, all(Gatherv),            "Igatherv"),
    (Blocking,    all(Scatter),            "Scatter"),
    (NonBlocking, all(Scatter),            "Iscatter"),
    (Blocking,    all(Scatterv),           "Scatterv"),
    (NonBlocking, all(Scatterv),           "Iscatterv"),
    (Blocking,    all(Allgather),          "Allgather"),
    (NonBlocking, all(Allgather),          "Iallgather"),
    (Blocking,    all(Allgatherv),         "Allgatherv"),
    (NonBlocking, all(Allgatherv),         "Iallgatherv"),
    (Blocking,    all(Alltoall),           "Alltoall"),
    (NonBlocking, all(Alltoall),           "Ialltoall"),
    (Blocking,    all(Alltoallv),          "Alltoallv"),
    (NonBlocking, all(Alltoallv),          "Ialltoallv"),
    (Blocking,    all(Alltoallw),          "Alltoallw"),
    (NonBlocking, all(Alltoallw),          "Ialltoallw"),
    (Blocking,    all(Allreduce),          "Allreduce"),
    (NonBlocking, all(Allreduce),          "Iallreduce"),
    (Blocking,    all(Reduce),             "Reduce"),
    (NonBlocking, all(Reduce),             "Ireduce"),
    (Blocking,    all(ReduceScatter),      "Reduce_scatter"),
    (NonBlocking, all(ReduceScatter),      "Ireduce_scatter"),
    (Blocking,    all(ReduceScatterBlock), "Reduce_scatter_block"),
    (NonBlocking, all(ReduceScatterBlock), "Ireduce_scatter_block"),
    (Blocking,    all(Scan),               "Scan"),
    (NonBlocking, all(Scan),               "Iscan"),
    (Blocking,    all(Exscan),             "Exscan"),
    (NonBlocking, all(Exscan),             "Iexscan"),

    (Blocking,    all(MakeCommunicator),   "Comm_dup Comm_dup_with_info Comm_create Comm_create_group"),
    (Blocking,    all(MakeCommunicator),   "Comm_split Comm_split_type Cart_create Cart_sub"),
    (Blocking,    all(MakeCommunicator),   "Graph_create Dist_graph_create Dist_graph_create_adjacent"),
    (Blocking,    all(MakeCommunicator),   "Intercomm_create Intercomm_merge Comm_spawn Comm_spawn_multiple"),
    (NonBlocking, all(MakeCommunicator),   "Comm_idup"),

    (Blocking,    SendReceive,             "Neighbor_allgather Neighbor_allgatherv"),
    (Blocking,    SendReceive,             "Neighbor_alltoall Neighbor_alltoallv Neighbor_alltoallw"),
    (NonBlocking, SendReceive,             "Ineighbor_allgather Ineighbor_allgatherv"),
    (NonBlocking, SendReceive,             "Ineighbor_alltoall Ineighbor_alltoallv Ineighbor_alltoallw"),

    (Blocking,    all(MakeCommunicator),   "Win_create Win_allocate Win_allocate_shared Win_create_dynamic"),
    (Blocking,    all(OnWindowOrFile),     "Win_fence Win_free"),
    (NonBlocking, Other,                   "Put Get Accumulate Get_accumulate Fetch_and_op Compare_and_swap"),
    (NonBlocking, Other,                   "Rput Rget Raccumulate Rget_accumulate Win_post"),
    (Blocking,    Other,                   "Win_start Win_complete Win_wait Win_lock Win_unlock"),
    (Blocking,    Other,                   "Win_lock_all Win_unlock_all Win_flush Win_flush_all"),
    (Blocking,    Other,                   "Win_flush_local Win_flush_local_all"),
    (Polling,     Other,                   "Win_test"),
    (Local,       Other,                   "Win_sync"),

    (Blocking,    all(MakeCommunicator),   "File_open"),
    (Blocking,    all(OnWindowOrFile),     "File_close File_sync File_set_size File_preallocate"),
    (Blocking,    all(OnWindowOrFile),     "File_set_info File_set_atomicity File_set_view File_seek_shared"),
    (Blocking,    all(OnWindowOrFile),     "File_write_all File_write_at_all File_write_ordered"),
    (Blocking,    all(OnWindowOrFile),     "File_read_all File_read_at_all File_read_ordered"),
    (Blocking,    Other,                   "File_write File_write_at File_write_shared"),
    (Blocking,    Other,                   "File_read File_read_at File_read_shared"),
    (NonBlocking, Other,                   "File_iwrite File_iwrite_at File_iwrite_shared"),
    (NonBlocking, Other,                   "File_iread File_iread_at File_iread_shared"),
    (NonBlocking, Other,                   "File_iwrite_all File_iwrite_at_all File_iread_all File_iread_at_all"),
    (Blocking,    Other,                   "File_write_all_begin File_write_at_all_begin File_write_ordered_begin"),
    (Blocking,    Other,                   "File_write_all_end File_write_at_all_end File_write_ordered_end"),
    (Blocking,    Other,                   "File_read_all_begin File_read_at_all_begin File_read_ordered_begin"),
    (Blocking,    Other,                   "File_read_all_end File_read_at_all_end File_read_ordered_end"),
    (Blocking,    Other,                   "File_seek File_get_size File_get_position_shared File_delete"),
];

impl Function {
    /// By its name, such as `MPI_Send`, or by another: `PMPI_Send`, or `MPI_Send_c` for large counts.
    pub fn named(name: &str) -> Option<Self> {
        let wanted = name.strip_prefix("MPI_").or(name.strip_prefix("PMPI_"))?;
        let wanted = wanted.strip_suffix("_c").unwrap_or(wanted);
        let mut rows = TABLE.iter();
        let &(form, action, _) = rows.find(|row| row.2.split(' ').any(|name| name == wanted))?;
        Some(Self { form, action })
    }

    pub fn collective(self) -> Option<Collective> {
        match self.action {
            Action::Collective(collective) => Some(collective),
            _ => None,
        }
    }
}

impl Collective {
    pub fn pattern(self) -> Pattern {
        match self {
            Barrier => Pattern::Barrier,
            Bcast | Scatter | Scatterv => Pattern::OneToAll,
            Gather | Gatherv | Reduce => Pattern::AllToOne,
            Allgather | Allgatherv | Alltoall | Alltoallv | Alltoallw => Pattern::AllToAll,
            Allreduce | ReduceScatter | ReduceScatterBlock => Pattern::AllToAll,
            Scan | Exscan => Pattern::Scan,
            MakeCommunicator | OnWindowOrFile => Pattern::Other,
        }
    }

    /// Whether a rank may get data from some ranks and none from others.
    pub fn may_skip_ranks(self) -> bool {
        matches!(
            self,
            Gatherv | Allgatherv | Alltoallv | Alltoallw | OnWindowOrFile
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_has_one_row() {
        for &(form, action, names) in TABLE {
            for name in names.split(' ') {
                let found = Function::named(&format!("MPI_{name}"));
                assert_eq!(found, Some(Function { form, action }), "{name}");
            }
        }
        assert_eq!(Function::named("PMPI_Ssend"), Function::named("MPI_Ssend"));
        assert_eq!(Function::named("MPI_Ssend_twice"), None);
    }
}
