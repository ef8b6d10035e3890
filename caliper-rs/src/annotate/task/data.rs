//! Handles to the data that tasks use, and who has used them.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::marker::PhantomData;

use super::graph::Key;
use crate::collectors::trace::tasks::TaskId;

/// Ties a handle to one call of `scope`: the lifetime is invariant, and differs in each call.
pub(super) type Brand<'scope> = PhantomData<Cell<&'scope ()>>;

#[derive(Clone, Copy)]
pub struct User {
    pub key: Key,
    pub id: TaskId,
}

/// The tasks that a new user of a handle may have to follow.
#[derive(Default)]
pub struct History {
    pub writer: Option<User>,
    /// Since the writer, oldest first.
    pub readers: Vec<User>,
}

/// A value that the tasks of one [`Scope`](super::Scope) take turns with.
///
/// A task that reads it follows the last one that wrote it. A task that writes it follows that one
/// too, and all that have read it since. Values that no task writes need no handle: just borrow them.
///
/// ```
/// use caliper::task::{self, Data, Task};
///
/// let mut cells = [1.0; 8];
/// task::scope(|scope| {
///     let halves: Vec<Data<[f64]>> = cells.chunks_mut(4).map(|half| scope.data(half)).collect();
///     for half in &halves {
///         scope.spawn(Task::new("clear"), half.output(), |half| half.fill(0.0));
///     }
/// });
/// assert_eq!(cells, [0.0; 8]);
/// ```
///
/// It belongs to the thread that runs the scope's body, so no task or other scope can use it:
///
/// ```compile_fail,E0277
/// use caliper::task::{self, Task};
///
/// let mut value = 0;
/// task::scope(|outer| {
///     let value = outer.data(&mut value);
///     task::scope(|inner| inner.spawn(Task::new("set"), value.output(), |value| *value = 1));
/// });
/// ```
pub struct Data<'scope, T: ?Sized> {
    pub(super) value: *mut T,
    pub(super) history: RefCell<History>,
    brand: Brand<'scope>,
}

impl<'scope, T: ?Sized> Data<'scope, T> {
    pub(super) fn new(value: *mut T) -> Self {
        Self {
            value,
            history: RefCell::default(),
            brand: PhantomData,
        }
    }

    /// The task reads the value, and gets a `&T`. This is OpenMP's `in`.
    ///
    /// ```
    /// use caliper::task::{self, Task};
    ///
    /// let (mut value, mut seen) = (0, 0);
    /// task::scope(|scope| {
    ///     let value = scope.data(&mut value);
    ///     scope.spawn(Task::new("set"), value.output(), |value| *value = 42);
    ///     scope.spawn(Task::new("get"), value.input(), |value| seen = *value);
    /// });
    /// assert_eq!(seen, 42);
    /// ```
    pub fn input(&self) -> Shared<'_, 'scope, T> {
        Shared(self)
    }

    /// The task replaces the value, and gets a `&mut T`. This is OpenMP's `out`.
    ///
    /// As there, it orders tasks just as [`inout`](Self::inout) does.
    ///
    /// ```
    /// use caliper::task::{self, Task};
    ///
    /// let mut value = 0;
    /// task::scope(|scope| {
    ///     scope.spawn(Task::new("set"), scope.data(&mut value).output(), |value| *value = 42);
    /// });
    /// assert_eq!(value, 42);
    /// ```
    pub fn output(&self) -> Exclusive<'_, 'scope, T> {
        Exclusive(self)
    }

    /// The task changes the value, and gets a `&mut T`. This is OpenMP's `inout`.
    ///
    /// ```
    /// use caliper::task::{self, Task};
    ///
    /// let mut text = String::new();
    /// task::scope(|scope| {
    ///     let text = scope.data(&mut text);
    ///     for letter in 'a'..='d' {
    ///         scope.spawn(Task::new("append"), text.inout(), move |text| text.push(letter));
    ///     }
    /// });
    /// assert_eq!(text, "abcd");
    /// ```
    pub fn inout(&self) -> Exclusive<'_, 'scope, T> {
        Exclusive(self)
    }
}

/// Shows nothing of the value, which a task may be writing.
impl<T: ?Sized> fmt::Debug for Data<'_, T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Data").finish_non_exhaustive()
    }
}

/// What [`Data::input`] returns.
///
/// ```
/// use caliper::task::{self, Shared, Task};
///
/// let (mut parts, mut total) = ([1, 2, 3], 0);
/// task::scope(|scope| {
///     let parts = parts.each_mut().map(|part| scope.data(part));
///     let all: Vec<Shared<i32>> = parts.iter().map(|part| part.input()).collect();
///     scope.spawn(Task::new("sum"), all, |parts| total = parts.into_iter().sum());
/// });
/// assert_eq!(total, 6);
/// ```
#[derive(Debug)]
#[must_use = "pass it to `Scope::spawn`"]
pub struct Shared<'data, 'scope, T: ?Sized>(pub(super) &'data Data<'scope, T>);

/// What [`Data::output`] and [`Data::inout`] return.
///
/// ```
/// use caliper::task::{self, Exclusive, Task};
///
/// let (mut left, mut right) = (1, 2);
/// task::scope(|scope| {
///     let (left, right) = (scope.data(&mut left), scope.data(&mut right));
///     let both: (Exclusive<i32>, Exclusive<i32>) = (left.inout(), right.inout());
///     scope.spawn(Task::new("swap"), both, |(left, right)| std::mem::swap(left, right));
/// });
/// assert_eq!((left, right), (2, 1));
/// ```
#[derive(Debug)]
#[must_use = "pass it to `Scope::spawn`"]
pub struct Exclusive<'data, 'scope, T: ?Sized>(pub(super) &'data Data<'scope, T>);
