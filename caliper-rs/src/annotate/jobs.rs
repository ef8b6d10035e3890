//! What the attributes put around the rayon calls in a function's body.

use super::context::{Context, Switch};
use crate::recorder::Exit;

/// It is not `Copy`, so that a closure takes it along even without `move`.
pub struct Caller(Context);

impl Caller {
    #[inline(always)]
    pub fn here() -> Self {
        Self(Context::current())
    }

    #[inline(always)]
    pub fn enter(self) -> Switch {
        self.0.switch(Exit::Context)
    }
}

#[inline(always)]
pub fn wait() -> Switch {
    Context::current().wait()
}

/// As its first argument, the wait lasts while the second is computed.
#[inline(always)]
pub fn waited<R>(_: Switch, result: R) -> R {
    result
}
