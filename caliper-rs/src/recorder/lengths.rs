//! One node's visits by their length in ticks. Only the powers of two that occur take memory.

use caliper_data::profile::histogram::{BUCKETS, Histogram, PRECISION_BITS, bucket};

use super::cell::{Counter, OptionalLink};
use super::while_inside;

const PAGE: usize = 1 << PRECISION_BITS;

pub struct Lengths([OptionalLink<[Counter; PAGE]>; BUCKETS / PAGE]);

impl Lengths {
    pub fn new() -> &'static Self {
        Box::leak(Box::new(Self(std::array::from_fn(|_| {
            OptionalLink::none()
        }))))
    }

    #[inline(always)]
    pub fn add(&self, ticks: u64) {
        let bucket = bucket(ticks);
        match self.0.get(bucket / PAGE).and_then(OptionalLink::get) {
            Some(page) => page[bucket % PAGE].add(1),
            None => self.add_page(bucket),
        }
    }

    #[cold]
    #[inline(never)]
    fn add_page(&self, bucket: usize) {
        let count = |at| Counter::new((at == bucket % PAGE).into());
        let page = while_inside(|| Box::leak(Box::new(std::array::from_fn(count))));
        self.0[bucket / PAGE].set(Some(page));
    }

    pub fn read(&self) -> Histogram {
        let mut histogram = Histogram::default();
        self.buckets()
            .for_each(|(at, visits)| histogram.add(at, visits.get()));
        histogram
    }

    pub fn clear(&self) {
        self.buckets().for_each(|(_, visits)| visits.set(0));
    }

    fn buckets(&self) -> impl Iterator<Item = (usize, &Counter)> {
        let pages = (0..).step_by(PAGE).zip(&self.0);
        pages.flat_map(|(first, page)| (first..).zip(page.get().into_iter().flatten()))
    }
}
