//! Material regions: random runs of elements, whose equation of state is repeated to unbalance the
//! load. They are drawn as the C++ code draws them on Linux, so that both do the same work.

use crate::error::Error;

/// Out of 1,000 runs, those below the first number have one of the lengths in the range.
const RUN_LENGTHS: [(u32, std::ops::Range<u32>); 7] = [
    (773, 1..16),
    (937, 16..32),
    (970, 32..64),
    (974, 64..128),
    (978, 128..256),
    (981, 256..512),
    (1000, 512..2049),
];

/// The regions of a run and their odds.
pub struct Regions {
    /// Running totals of the regions' weights.
    thresholds: Vec<u32>,
    cost: u32,
}

impl Regions {
    pub fn new(count: u16, balance: u32, cost: u32) -> Result<Self, Error> {
        let mut total = 0_i32;
        let thresholds = (1..=i32::from(count)).map(|number| {
            total = total.checked_add(number.checked_pow(balance)?)?;
            Some(total as u32)
        });
        let thresholds = thresholds.collect::<Option<_>>();
        let thresholds = thresholds.ok_or(Error::RegionWeights { count, balance })?;
        Ok(Self { thresholds, cost })
    }

    pub fn count(&self) -> usize {
        self.thresholds.len()
    }

    /// How often a region's equation of state is evaluated in each cycle.
    pub fn repeats(&self, region: usize) -> u32 {
        let count = self.count();
        if region < count / 2 {
            1
        } else if region < count - (count + 15) / 20 {
            1 + self.cost
        } else {
            10 * (1 + self.cost)
        }
    }

    /// The region of each of a rank's elements.
    pub fn assign(&self, elements: usize, rank: usize) -> Vec<u16> {
        let count = self.count();
        if count == 1 {
            return vec![0; elements];
        }
        let mut random = GlibcRandom::new(rank as u32);
        let mut assigned = Vec::with_capacity(elements);
        while assigned.len() < elements {
            let draw = random.below(self.thresholds[count - 1]);
            let drawn = self.thresholds.partition_point(|end| *end <= draw);
            // The rotation gives each rank a different favourite.
            let region = ((drawn + rank) % count) as u16;
            if assigned.last() == Some(&region) {
                continue;
            }
            let draw = random.below(1000);
            let (_, lengths) = &RUN_LENGTHS[RUN_LENGTHS.partition_point(|(end, _)| *end <= draw)];
            let length = lengths.start + random.below(lengths.end - lengths.start);
            assigned.resize(elements.min(assigned.len() + length as usize), region);
        }
        assigned
    }
}

/// The sequence of glibc's `rand`: each word is the sum of those 3 and 31 places before it.
struct GlibcRandom {
    words: [u32; 31],
    oldest: usize,
}

impl GlibcRandom {
    fn new(seed: u32) -> Self {
        let mut words = [seed.max(1); 31];
        for index in 1..words.len() {
            words[index] = (u64::from(words[index - 1]) * 16_807 % 0x7fff_ffff) as u32;
        }
        let mut random = Self { words, oldest: 3 };
        for _ in 0..310 {
            random.next_word();
        }
        random
    }

    fn next_word(&mut self) -> u32 {
        let word = self.words[self.oldest].wrapping_add(self.words[(self.oldest + 28) % 31]);
        self.words[self.oldest] = word;
        self.oldest = (self.oldest + 1) % 31;
        word
    }

    fn below(&mut self, limit: u32) -> u32 {
        (self.next_word() >> 1) % limit
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(elements: usize, count: u16, balance: u32, rank: usize) -> Vec<usize> {
        let assigned = Regions::new(count, balance, 1)
            .unwrap()
            .assign(elements, rank);
        let size = |region| assigned.iter().filter(|other| **other == region).count();
        (0..count).map(size).collect()
    }

    #[test]
    fn sizes_equal_those_of_the_original() {
        assert_eq!(
            sizes(27_000, 11, 1, 0),
            [123, 457, 493, 2733, 1004, 896, 3236, 2435, 1198, 5980, 8445]
        );
        assert_eq!(sizes(1000, 7, 2, 0), [0, 27, 100, 131, 176, 225, 341]);
        assert_eq!(sizes(1000, 7, 2, 1), [341, 0, 27, 100, 131, 176, 225]);
    }

    #[test]
    fn later_regions_cost_more() {
        let repeats = |count, cost| -> Vec<u32> {
            let regions = Regions::new(count, 1, cost).unwrap();
            (0..count.into())
                .map(|region| regions.repeats(region))
                .collect()
        };
        assert_eq!(repeats(11, 1), [1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 20]);
        assert_eq!(repeats(4, 3), [1, 1, 4, 4]);
    }
}
