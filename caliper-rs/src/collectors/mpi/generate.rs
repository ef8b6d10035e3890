//! Turns the rows of the table in `wrappers.rs` into functions. Names resolve there.

/// Defines one function. `before` may replace arguments, `after` runs if the call succeeded, and
/// `finally` runs in any case.
macro_rules! wrapper {
    (
        $is_wanted:expr, $call:ident $code:ident $name:ident $real:ident ($($argument:ident: $type:ty),*)
        { $(before { $($before:tt)* })? $(after { $after:expr })? $(finally { $finally:expr })? }
    ) => {
        /// # Safety
        /// As for MPI's own function.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> c_int {
            // Apart, so that with recording off the wrapper is a test and a jump.
            #[inline(never)]
            unsafe extern "C" fn recorded($($argument: $type),*) -> c_int {
                static FUNCTION: Function = Function::new(stringify!($name));
                #[allow(unused_variables)]
                let $call = Call::begin(&FUNCTION);
                // SAFETY: the arguments are the caller's. The table follows pointers that may be
                // null in a faulty call, and asks MPI about handles, only after success.
                unsafe {
                    $($($before)*)?
                    let $code = ffi::$real($($argument),*);
                    $(if $code == SUCCESS { $after; })?
                    $($finally;)?
                    $code
                }
            }
            let function = if $is_wanted { recorded } else { ffi::$real };
            // SAFETY: the arguments are the caller's.
            unsafe { function($($argument),*) }
        }
    };
}

/// Rows of functions that share arguments and bookkeeping. A collective's row names its blocking
/// and non-blocking forms, and says what it moves.
macro_rules! wrappers {
    (
        if $is_wanted:expr => |$call:ident, $code:ident|
        $([$($name:ident $real:ident),+] $arguments:tt $body:tt)*
        ;
        $(
            [$blocking:ident $blocking_real:ident, $immediate:ident $immediate_real:ident]
            ($($argument:ident: $type:ty),*) => $collective:expr;
        )*
    ) => {
        $($(wrapper!($is_wanted, $call $code $name $real $arguments $body);)+)*
        $(
            wrapper!($is_wanted, $call $code $blocking $blocking_real ($($argument: $type,)* comm: Comm) {
                before { $call.will_take_part($collective, comm); }
                after { $call.took_part($collective, comm, None) }
            });
            wrapper!($is_wanted, $call $code $immediate $immediate_real ($($argument: $type,)* comm: Comm, request: *mut Request) {
                after { $call.took_part($collective, comm, Some(*request)) }
            });
        )*
    };
}

pub(super) use {wrapper, wrappers};
