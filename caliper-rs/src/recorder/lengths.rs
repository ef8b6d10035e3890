//! One node's visits by their length in ticks. Only the powers of two that occur take memory.

use caliper_data::profile::histogram::{BUCKETS, Histogram, PRECISION_BITS, bucket};

use super::cell::{Counter, OptionalLink};
use super::while_inside;

const PAGE: usize = 1 << PRECISION_BITS;

const NO_VISIT: u64 = u64::MAX;

pub struct Lengths {
    pages: [OptionalLink<[Counter; PAGE]>; BUCKETS / PAGE],
    /// It is counted with the next, since an address that depends on the clock would stall later loads.
    latest: Counter,
}

impl Lengths {
    pub fn new() -> &'static Self {
        Box::leak(Box::new(Self {
            pages: std::array::from_fn(|_| OptionalLink::none()),
            latest: Counter::new(NO_VISIT),
        }))
    }

    #[inline(always)]
    pub fn add(&self, ticks: u64) {
        let earlier = self.latest.get();
        self.latest.set(ticks);
        let bucket = bucket(earlier);
        match self.pages.get(bucket / PAGE).and_then(OptionalLink::get) {
            Some(page) => page[bucket % PAGE].add(1),
            None if earlier == NO_VISIT => {}
            None => self.add_page(bucket),
        }
    }

    #[cold]
    #[inline(never)]
    fn add_page(&self, bucket: usize) {
        let count = |at| Counter::new((at == bucket % PAGE).into());
        let page = while_inside(|| Box::leak(Box::new(std::array::from_fn(count))));
        self.pages[bucket / PAGE].set(Some(page));
    }

    pub fn read(&self) -> Histogram {
        let mut histogram = Histogram::default();
        self.buckets()
            .for_each(|(at, visits)| histogram.add(at, visits.get()));
        let latest = self.latest.get();
        histogram.add(bucket(latest), (latest != NO_VISIT).into());
        histogram
    }

    pub fn clear(&self) {
        self.latest.set(NO_VISIT);
        self.buckets().for_each(|(_, visits)| visits.set(0));
    }

    fn buckets(&self) -> impl Iterator<Item = (usize, &Counter)> {
        let pages = (0..).step_by(PAGE).zip(&self.pages);
        pages.flat_map(|(first, page)| (first..).zip(page.get().into_iter().flatten()))
    }
}
