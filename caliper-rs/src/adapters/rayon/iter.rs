//! The `in_context` adaptor.

use rayon::iter::plumbing::{Consumer, Producer, ProducerCallback, UnindexedConsumer};
use rayon::iter::{IndexedParallelIterator, ParallelIterator};

use super::plumbing::Carried;
use crate::annotate::context::Context;

/// Adds [`in_context`](InContext::in_context) to every parallel iterator.
///
/// ```
/// use caliper::rayon::InContext;
/// use rayon::prelude::*;
///
/// assert_eq!([1, 2, 3].par_iter().in_context().sum::<i32>(), 6);
/// ```
pub trait InContext: ParallelIterator {
    /// Runs the rest of the chain under the path of the thread that consumes it.
    ///
    /// Put it before the adaptors whose closures do the work. It costs about one region for each
    /// piece that rayon splits off, and nothing for each item.
    ///
    /// ```
    /// use caliper::rayon::InContext;
    /// use rayon::prelude::*;
    ///
    /// let mut rows = vec![0; 12];
    /// rows.par_chunks_mut(4).in_context().enumerate().for_each(|(y, row)| row.fill(y));
    /// assert_eq!(rows[11], 2);
    /// ```
    fn in_context(self) -> InContextIter<Self> {
        InContextIter {
            items: self,
            made_in: Context::current(),
        }
    }
}

impl<I: ParallelIterator> InContext for I {}

#[cfg(not(feature = "off"))]
impl<I: ParallelIterator> crate::operands::items::Items<I> {
    #[inline(always)]
    pub fn caliper_in_context(self) -> InContextIter<I> {
        self.0.in_context()
    }
}

/// The iterator that [`InContext::in_context`] returns.
///
/// ```
/// use caliper::rayon::{InContext, InContextIter};
/// use rayon::prelude::*;
///
/// let numbers: InContextIter<_> = (0..4).into_par_iter().in_context();
/// assert_eq!(numbers.collect::<Vec<_>>(), [0, 1, 2, 3]);
/// ```
#[must_use = "iterator adaptors are lazy and do nothing unless consumed"]
#[derive(Clone, Debug)]
pub struct InContextIter<I> {
    items: I,
    made_in: Context,
}

/// The consuming thread only waits, except for the pieces that it runs itself.
fn while_waiting<R>(made_in: Context, drive: impl FnOnce(Context) -> R) -> R {
    // In `ThreadPool::install`, or behind another zipped iterator, the thread has no path of its own.
    let context = made_in.unless_in_a_region();
    let _waiting = context.wait();
    drive(context)
}

impl<I: ParallelIterator> ParallelIterator for InContextIter<I> {
    type Item = I::Item;

    fn drive_unindexed<C: UnindexedConsumer<I::Item>>(self, inner: C) -> C::Result {
        while_waiting(self.made_in, |context| {
            self.items.drive_unindexed(Carried { inner, context })
        })
    }

    fn opt_len(&self) -> Option<usize> {
        self.items.opt_len()
    }
}

impl<I: IndexedParallelIterator> IndexedParallelIterator for InContextIter<I> {
    fn len(&self) -> usize {
        self.items.len()
    }

    fn drive<C: Consumer<I::Item>>(self, inner: C) -> C::Result {
        while_waiting(self.made_in, |context| {
            self.items.drive(Carried { inner, context })
        })
    }

    fn with_producer<C: ProducerCallback<I::Item>>(self, inner: C) -> C::Output {
        while_waiting(self.made_in, |context| {
            self.items
                .with_producer(Callback(Carried { inner, context }))
        })
    }
}

struct Callback<C>(Carried<C>);

impl<T, C: ProducerCallback<T>> ProducerCallback<T> for Callback<C> {
    type Output = C::Output;

    fn callback<P: Producer<Item = T>>(self, inner: P) -> C::Output {
        self.0.inner.callback(Carried {
            inner,
            context: self.0.context,
        })
    }
}
