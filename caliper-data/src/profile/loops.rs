use serde::{Deserialize, Serialize};

use super::Spread;

/// The elapsed time of a marked loop, by blocks of iterations and over ranks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loop {
    pub name: String,
    /// Iteration numbers per block.
    pub stride: u64,
    /// Ascending.
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    /// A multiple of the stride.
    pub first: u64,
    /// Iterations run, on the rank that ran most.
    pub iterations: u64,
    pub seconds: Spread,
}

impl Loop {
    /// Joins the blocks of one rank into those of a longer `stride`.
    pub(super) fn widen(&mut self, stride: u64) {
        let joined = |blocks: &[Block]| {
            let seconds = blocks.iter().map(|block| block.seconds.mean()).sum();
            let iterations = blocks.iter().map(|block| block.iterations);
            Block {
                first: blocks[0].first / stride * stride,
                iterations: iterations.fold(0, u64::saturating_add),
                seconds: Spread::of(blocks[0].seconds.max_rank, seconds),
            }
        };
        let groups = (self.blocks).chunk_by(|a, b| a.first / stride == b.first / stride);
        self.blocks = groups.map(joined).collect();
        self.stride = stride;
    }

    /// Adds other ranks' blocks. The ranks have agreed on the stride.
    pub(super) fn merge(&mut self, other: &Loop) {
        for theirs in &other.blocks {
            match self
                .blocks
                .binary_search_by_key(&theirs.first, |block| block.first)
            {
                Ok(at) => {
                    let ours = &mut self.blocks[at];
                    ours.iterations = ours.iterations.max(theirs.iterations);
                    ours.seconds.merge(theirs.seconds);
                }
                Err(at) => self.blocks.insert(at, theirs.clone()),
            }
        }
    }
}
