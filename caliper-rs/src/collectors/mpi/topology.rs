//! Asks MPI for a rank's neighbours in a grid or a graph.

use crate::os::mpi::pmpi;
use caliper_data::mpi::abi::abi;
use caliper_data::mpi::arguments::{Comm, c_int};

/// Ranks, in the order of the blocks of a neighbourhood collective.
#[derive(Default)]
pub struct Neighbours {
    pub sources: Vec<c_int>,
    pub destinations: Vec<c_int>,
}

impl Neighbours {
    /// None, if the communicator has no topology.
    ///
    /// # Safety
    /// `comm` is valid, and `rank` is ours in it.
    #[cold]
    pub unsafe fn of(comm: Comm, rank: c_int) -> Self {
        let room = |count: c_int| vec![-1; count.max(0) as usize];
        let (mut kind, mut count) = (0, 0);
        // SAFETY: each question suits the kind of topology, and each array has the length passed.
        unsafe {
            pmpi::Topo_test(comm, &raw mut kind);
            if kind == abi().dist_graph {
                let mut out_count = 0;
                pmpi::Dist_graph_neighbors_count(comm, &raw mut count, &raw mut out_count, &mut 0);
                let [mut sources, mut weights] = [count; 2].map(room);
                let [mut destinations, mut out_weights] = [out_count; 2].map(room);
                pmpi::Dist_graph_neighbors(
                    comm,
                    count,
                    sources.as_mut_ptr(),
                    weights.as_mut_ptr(),
                    out_count,
                    destinations.as_mut_ptr(),
                    out_weights.as_mut_ptr(),
                );
                return Self {
                    sources,
                    destinations,
                };
            }
            let mut ranks = Vec::new();
            if kind == abi().cart {
                pmpi::Cartdim_get(comm, &raw mut count);
                for axis in 0..count {
                    let (mut below, mut above) = (-1, -1);
                    pmpi::Cart_shift(comm, axis, 1, &raw mut below, &raw mut above);
                    ranks.extend([below, above]);
                }
            } else if kind == abi().graph {
                pmpi::Graph_neighbors_count(comm, rank, &raw mut count);
                ranks = room(count);
                pmpi::Graph_neighbors(comm, rank, count, ranks.as_mut_ptr());
            }
            Self {
                sources: ranks.clone(),
                destinations: ranks,
            }
        }
    }
}
