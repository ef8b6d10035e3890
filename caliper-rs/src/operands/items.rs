//! What the attributes put around an iterator.

/// What may be a parallel iterator. If it is, `adapters::rayon` gives it a method that comes
/// before the one of [`NotParallel`].
pub struct Items<I>(pub I);

pub trait NotParallel<I> {
    fn caliper_in_context(self) -> I;
}

impl<I> NotParallel<I> for Items<I> {
    #[inline(always)]
    fn caliper_in_context(self) -> I {
        self.0
    }
}
