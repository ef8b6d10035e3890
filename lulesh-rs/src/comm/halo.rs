//! What a rank trades with its neighbours in each cycle. Each exchange takes the computation that
//! produces its data, so that the receives are already posted while that runs.

use super::World;
use crate::grid::{self, Grid};
use crate::mesh::GradientSlots;
use crate::simd::{Pack, Row};

#[cfg_attr(
    not(feature = "mpi"),
    expect(dead_code, reason = "one rank sends nothing")
)]
pub(super) struct Message {
    pub peer: usize,
    /// Where in this rank's arrays the values come from or go to.
    indices: Vec<usize>,
    pub values: Vec<f64>,
}

impl Message {
    fn new(peer: usize, indices: impl Iterator<Item = usize>, width: usize) -> Self {
        let indices = Vec::from_iter(indices);
        let values = vec![0.0; indices.len() * width];
        Self {
            peer,
            indices,
            values,
        }
    }

    fn pack<const WIDTH: usize>(&mut self, row_at: impl Fn(usize) -> [f64; WIDTH]) {
        for (row, index) in self.values.as_chunks_mut().0.iter_mut().zip(&self.indices) {
            *row = row_at(*index);
        }
    }
}

#[cfg_attr(
    not(feature = "mpi"),
    expect(dead_code, reason = "one rank sends nothing")
)]
pub(super) struct Channel {
    pub tag: i32,
    pub sent: Vec<Message>,
    pub received: Vec<Message>,
}

impl Channel {
    fn new(tag: i32) -> Self {
        Self {
            tag,
            sent: Vec::new(),
            received: Vec::new(),
        }
    }

    fn unpack<const WIDTH: usize>(&self, mut store: impl FnMut(usize, [f64; WIDTH])) {
        for message in &self.received {
            for (row, index) in message.values.as_chunks().0.iter().zip(&message.indices) {
                store(*index, *row);
            }
        }
    }
}

pub struct Halo<'a> {
    world: &'a World,
    sums: Channel,
    motion: Channel,
    gradients: Channel,
}

impl<'a> Halo<'a> {
    pub fn new(world: &'a World, grid: Grid) -> Self {
        let [mut sums, mut motion, mut gradients] = [1, 2, 3].map(Channel::new);
        for (direction, peer) in grid.neighbors() {
            let nodes = |width| Message::new(peer, grid::boundary(direction, grid.size + 1), width);
            sums.sent.push(nodes(3));
            sums.received.push(nodes(3));
            if peer < grid.rank {
                motion.sent.push(nodes(6));
            } else {
                motion.received.push(nodes(6));
            }
        }
        let slots = GradientSlots(grid);
        for (axis, side) in (0..3).flat_map(|axis| [(axis, 0), (axis, 1)]) {
            let direction = grid::face(axis, side);
            if let Some(peer) = grid.neighbor(direction) {
                let layer =
                    grid::boundary(direction, grid.size).map(|element| slots.own(element, axis));
                gradients.sent.push(Message::new(peer, layer, 1));
                gradients
                    .received
                    .push(Message::new(peer, slots.ghosts(axis, side), 1));
            }
        }
        Self {
            world,
            sums,
            motion,
            gradients,
        }
    }

    /// Runs `compute`, then adds to each shared node what the other ranks computed for it.
    pub fn sum_nodes<T>(&mut self, nodes: &mut [Row], compute: impl FnOnce(&mut [Row]) -> T) -> T {
        let outcome = self.world.exchange(&mut self.sums, |messages| {
            let outcome = compute(nodes);
            for message in messages {
                message.pack(|node| [nodes[node][0], nodes[node][1], nodes[node][2]]);
            }
            outcome
        });
        self.sums.unpack(|node, theirs: [f64; 3]| {
            for (total, part) in nodes[node].iter_mut().zip(theirs) {
                *total += part;
            }
        });
        outcome
    }

    /// Runs `compute`, then gives each shared node the motion that its highest rank found. Ranks add
    /// forces in different orders, so their copies of a node would otherwise drift apart.
    pub fn share_motion(
        &mut self,
        positions: &mut [Row],
        velocities: &mut [Row],
        compute: impl FnOnce(&mut [Row], &mut [Row]),
    ) {
        self.world.exchange(&mut self.motion, |messages| {
            compute(positions, velocities);
            for message in messages {
                message.pack(|node| {
                    let ([x, y, z, _], [u, v, w, _]) = (positions[node], velocities[node]);
                    [x, y, z, u, v, w]
                });
            }
        });
        self.motion.unpack(|node, [x, y, z, u, v, w]| {
            positions[node] = [x, y, z, 0.0];
            velocities[node] = [u, v, w, 0.0];
        });
    }

    /// Runs `compute`, then fills the ghosts with the gradients across each shared face.
    pub fn share_gradients(&mut self, gradients: &mut [Pack], compute: impl FnOnce(&mut [Pack])) {
        self.world.exchange(&mut self.gradients, |messages| {
            compute(gradients);
            for message in messages {
                message.pack(|slot| [gradients.as_flattened()[slot]]);
            }
        });
        self.gradients
            .unpack(|slot, [gradient]| gradients.as_flattened_mut()[slot] = gradient);
    }
}
