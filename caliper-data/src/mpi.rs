//! What each MPI function is, by the MPI standard. Every analysis asks this table.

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
    MakeCommunicator,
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
    /// No data of the program's, as in making a communicator.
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
];

impl Function {
    /// By its name, such as `MPI_Send`, or by the standard's second name for it, `PMPI_Send`.
    pub fn named(name: &str) -> Option<Self> {
        let wanted = name.strip_prefix("MPI_").or(name.strip_prefix("PMPI_"))?;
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
            MakeCommunicator => Pattern::Other,
        }
    }

    /// Whether a rank may get data from some ranks and none from others.
    pub fn may_skip_ranks(self) -> bool {
        matches!(self, Gatherv | Allgatherv | Alltoallv | Alltoallw)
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
