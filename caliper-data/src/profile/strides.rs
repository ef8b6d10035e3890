//! Ranks that ran different numbers of iterations have blocks of different lengths.

use std::collections::BTreeMap;

use super::{Header, Lane, Part};

/// The longest stride that any rank has for each loop.
#[derive(Default)]
pub struct Strides(BTreeMap<String, u64>);

impl Strides {
    /// Returns whether that lengthened the stride of a loop that was known.
    pub fn include(&mut self, header: &Header) -> bool {
        let mut has_grown = false;
        for each in &header.loops {
            let known = (self.0.entry(each.name.clone())).or_insert(each.stride.max(1));
            has_grown |= each.stride > *known;
            *known = each.stride.max(*known);
        }
        has_grown
    }

    /// Gives a rank's loops, and its lanes of their blocks, these strides.
    pub fn widen(&self, header: &mut Header, lanes: &mut Vec<Lane>) {
        for each in &mut header.loops {
            let Some(&stride) = self.0.get(&each.name).filter(|&&it| it > each.stride) else {
                continue;
            };
            each.widen(stride);
            for lane in lanes.iter_mut() {
                if let Part::Iterations { name, first } = &mut lane.part
                    && *name == each.name
                {
                    *first = *first / stride * stride;
                }
            }
            // Files of iterations have only columns that add up.
            lanes.dedup_by(|later, kept| {
                let is_same_block = (later.rank, &later.part) == (kept.rank, &kept.part);
                for path in later.paths().take_while(|_| is_same_block) {
                    let values = kept.row_mut(path).iter_mut().zip(later.row(path));
                    values.for_each(|(sum, value)| *sum += value);
                }
                is_same_block
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Block, Loop, Spread};
    use super::*;

    fn block(first: u64, iterations: u64, seconds: f64) -> Block {
        let seconds = Spread::of(3, seconds);
        Block {
            first,
            iterations,
            seconds,
        }
    }

    fn header(stride: u64, blocks: Vec<Block>) -> Header {
        let name = "step".to_owned();
        Header {
            loops: vec![Loop {
                name,
                stride,
                blocks,
            }],
            ..Header::default()
        }
    }

    #[test]
    fn short_blocks_add_up_to_long_ones() {
        let mut short = header(
            1,
            vec![block(0, 1, 1.0), block(1, 1, 2.0), block(2, 1, 4.0)],
        );
        let mut strides = Strides::default();
        assert!(!strides.include(&short));
        assert!(strides.include(&header(2, Vec::new())));
        strides.widen(&mut short, &mut Vec::new());
        assert_eq!(short.loops[0].blocks, [block(0, 2, 3.0), block(2, 1, 4.0)]);
    }
}
