//! Turns a task's declared uses into the references that it gets.
#![allow(unsafe_code)]

use std::cell::RefCell;

use super::data::{Exclusive, History, Shared};

/// The data that a task uses: a [`Shared`], an [`Exclusive`], or a tuple or `Vec` of such.
///
/// The task gets references in the same shape. Tuples have up to 8 parts and may nest; `()` uses
/// nothing. The trait is sealed.
///
/// ```
/// use caliper::task::{self, Task};
///
/// let (mut a, mut b, mut product) = (6, 7, 0);
/// task::scope(|scope| {
///     let (a, b, c) = (scope.data(&mut a), scope.data(&mut b), scope.data(&mut product));
///     let uses = (a.input(), b.input(), c.output());
///     scope.spawn(Task::new("multiply"), uses, |(a, b, c)| *c = a * b);
/// });
/// assert_eq!(product, 42);
/// ```
///
/// The references last only as long as the task:
///
/// ```compile_fail,E0521
/// use caliper::task::{self, Task};
///
/// let (mut value, mut kept) = (0, None);
/// task::scope(|scope| {
///     let kept = &mut kept;
///     scope.spawn(Task::new("keep"), scope.data(&mut value).input(), move |value| *kept = Some(value));
/// });
/// ```
pub trait Access<'scope>: Declare<'scope> {}

impl<'scope, A: Declare<'scope>> Access<'scope> for A {}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Read,
    Write,
}

/// A bound on [`Access`] lets any crate call its supertrait's methods, and the histories that
/// `each_use` shows are all that keeps tasks apart. So it takes a value that only we can make.
pub struct Seal(());
pub(super) const SEAL: Seal = Seal(());

pub trait Declare<'scope> {
    type Pointers: for<'task> Lend<'task> + Send;

    fn each_use(&self, _: Seal, visit: &mut impl FnMut(&RefCell<History>, Mode));
    fn pointers(&self) -> Self::Pointers;
}

/// The second parameter limits `for<'task>` to lifetimes that the data outlives.
pub trait Lend<'task, Outlives = &'task Self> {
    type References;

    /// # Safety
    ///
    /// For `'task` the values must live, nobody may write those that are read, and nobody else may
    /// use those that are written.
    unsafe fn lend(self) -> Self::References;
}

pub struct Reading<T: ?Sized>(*const T);
pub struct Writing<T: ?Sized>(*mut T);

// SAFETY: it only ever becomes a `&T`, which is `Send` on the same condition.
unsafe impl<T: ?Sized + Sync> Send for Reading<T> {}
// SAFETY: it only ever becomes a `&mut T`, which is `Send` on the same condition.
unsafe impl<T: ?Sized + Send> Send for Writing<T> {}

impl<'scope, T: ?Sized + Sync> Declare<'scope> for Shared<'_, 'scope, T> {
    type Pointers = Reading<T>;

    fn each_use(&self, _: Seal, visit: &mut impl FnMut(&RefCell<History>, Mode)) {
        visit(&self.0.history, Mode::Read);
    }

    fn pointers(&self) -> Reading<T> {
        Reading(self.0.value)
    }
}

impl<'task, T: ?Sized> Lend<'task> for Reading<T> {
    type References = &'task T;

    unsafe fn lend(self) -> &'task T {
        // SAFETY: the caller's promise.
        unsafe { &*self.0 }
    }
}

impl<'scope, T: ?Sized + Send> Declare<'scope> for Exclusive<'_, 'scope, T> {
    type Pointers = Writing<T>;

    fn each_use(&self, _: Seal, visit: &mut impl FnMut(&RefCell<History>, Mode)) {
        visit(&self.0.history, Mode::Write);
    }

    fn pointers(&self) -> Writing<T> {
        Writing(self.0.value)
    }
}

impl<'task, T: ?Sized> Lend<'task> for Writing<T> {
    type References = &'task mut T;

    unsafe fn lend(self) -> &'task mut T {
        // SAFETY: the caller's promise.
        unsafe { &mut *self.0 }
    }
}

impl<'scope, A: Declare<'scope>> Declare<'scope> for Vec<A> {
    type Pointers = Vec<A::Pointers>;

    fn each_use(&self, _: Seal, visit: &mut impl FnMut(&RefCell<History>, Mode)) {
        self.iter().for_each(|part| part.each_use(SEAL, visit));
    }

    fn pointers(&self) -> Self::Pointers {
        self.iter().map(A::pointers).collect()
    }
}

impl<'task, P: Lend<'task>> Lend<'task> for Vec<P> {
    type References = Vec<P::References>;

    unsafe fn lend(self) -> Self::References {
        // SAFETY: the caller's promise covers every part.
        (self.into_iter().map(|part| unsafe { part.lend() })).collect()
    }
}

macro_rules! tuple {
    ($($part:ident $index:tt)*) => {
        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple")]
        impl<'scope, $($part: Declare<'scope>),*> Declare<'scope> for ($($part,)*) {
            type Pointers = ($($part::Pointers,)*);

            fn each_use(&self, _: Seal, visit: &mut impl FnMut(&RefCell<History>, Mode)) {
                $(self.$index.each_use(SEAL, visit);)*
            }

            fn pointers(&self) -> Self::Pointers {
                ($(self.$index.pointers(),)*)
            }
        }

        #[allow(unused_unsafe, clippy::unused_unit, reason = "the empty tuple")]
        impl<'task, $($part: Lend<'task>),*> Lend<'task> for ($($part,)*) {
            type References = ($($part::References,)*);

            unsafe fn lend(self) -> Self::References {
                // SAFETY: the caller's promise covers every part.
                unsafe { ($(self.$index.lend(),)*) }
            }
        }
    };
}

tuple!();
tuple!(A 0);
tuple!(A 0 B 1);
tuple!(A 0 B 1 C 2);
tuple!(A 0 B 1 C 2 D 3);
tuple!(A 0 B 1 C 2 D 3 E 4);
tuple!(A 0 B 1 C 2 D 3 E 4 F 5);
tuple!(A 0 B 1 C 2 D 3 E 4 F 5 G 6);
tuple!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7);
