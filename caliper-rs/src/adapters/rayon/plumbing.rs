//! rayon's consumers and producers, each running its sequential piece in a context.

use rayon::iter::plumbing::{Consumer, Folder, Producer, Reducer, UnindexedConsumer};

use crate::annotate::context::{Context, Switch};
use crate::recorder::Exit;

/// A consumer, reducer or producer that is still being split.
pub struct Carried<T> {
    pub inner: T,
    pub context: Context,
}

/// A folder or an iterator: one piece of work, in the context for as long as it lives.
pub struct Piece<T> {
    inner: T,
    switch: Switch,
}

impl<T> Carried<T> {
    fn start<U>(self, start: impl FnOnce(T) -> U) -> Piece<U> {
        // Zipped pieces end in the order in which they began.
        let switch = self.context.switch(Exit::Overlapping);
        Piece {
            inner: start(self.inner),
            switch,
        }
    }
}

fn carry<T>(inner: T, context: Context) -> Carried<T> {
    Carried { inner, context }
}

impl<T, C: Consumer<T>> Consumer<T> for Carried<C> {
    type Folder = Piece<C::Folder>;
    type Reducer = Carried<C::Reducer>;
    type Result = C::Result;

    fn split_at(self, index: usize) -> (Self, Self, Self::Reducer) {
        let (left, right, reducer) = self.inner.split_at(index);
        (
            carry(left, self.context),
            carry(right, self.context),
            carry(reducer, self.context),
        )
    }

    fn into_folder(self) -> Self::Folder {
        self.start(C::into_folder)
    }

    fn full(&self) -> bool {
        self.inner.full()
    }
}

impl<T, C: UnindexedConsumer<T>> UnindexedConsumer<T> for Carried<C> {
    fn split_off_left(&self) -> Self {
        carry(self.inner.split_off_left(), self.context)
    }

    fn to_reducer(&self) -> Self::Reducer {
        carry(self.inner.to_reducer(), self.context)
    }
}

impl<T, R: Reducer<T>> Reducer<T> for Carried<R> {
    fn reduce(self, left: T, right: T) -> T {
        self.context.run(|| self.inner.reduce(left, right))
    }
}

impl<T, F: Folder<T>> Folder<T> for Piece<F> {
    type Result = F::Result;

    fn consume(self, item: T) -> Self {
        Piece {
            inner: self.inner.consume(item),
            switch: self.switch,
        }
    }

    fn consume_iter<I: IntoIterator<Item = T>>(self, items: I) -> Self {
        Piece {
            inner: self.inner.consume_iter(items),
            switch: self.switch,
        }
    }

    fn complete(self) -> F::Result {
        self.inner.complete()
    }

    fn full(&self) -> bool {
        self.inner.full()
    }
}

impl<P: Producer> Producer for Carried<P> {
    type Item = P::Item;
    type IntoIter = Piece<P::IntoIter>;

    fn into_iter(self) -> Self::IntoIter {
        self.start(P::into_iter)
    }

    fn min_len(&self) -> usize {
        self.inner.min_len()
    }

    fn max_len(&self) -> usize {
        self.inner.max_len()
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        let (left, right) = self.inner.split_at(index);
        (carry(left, self.context), carry(right, self.context))
    }

    fn fold_with<F: Folder<P::Item>>(self, folder: F) -> F {
        self.context.run(|| self.inner.fold_with(folder))
    }
}

impl<I: Iterator> Iterator for Piece<I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        self.inner.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.inner.size_hint()
    }

    fn fold<B, F: FnMut(B, I::Item) -> B>(self, start: B, step: F) -> B {
        self.inner.fold(start, step)
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Piece<I> {
    #[inline]
    fn next_back(&mut self) -> Option<I::Item> {
        self.inner.next_back()
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Piece<I> {}
