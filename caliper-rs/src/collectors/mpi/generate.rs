//! Turns the rows of the tables in `wrappers/` into functions. Names resolve there.
//!
//! The functions let exceptions through, since a C++ program's error handler may throw.

/// Defines a table's functions as `MPI_*`, and a macro `$twins` that defines them as `PMPI_*`. Only the
/// preloaded library uses that, since a linked program's own `PMPI_*` calls are to stay unseen.
///
/// A row lists functions that share arguments and bookkeeping. With `+ c` they also have the forms
/// for large counts, which end in `_c` and are recorded under the plain name. `before` may replace
/// arguments, `after` runs if the call succeeded, and `finally` runs in any case. `around` is given
/// the call as a closure instead.
///
/// After the semicolon, a row names the blocking and non-blocking forms of a collective, lists their
/// arguments up to the communicator, and says what they move.
macro_rules! wrappers {
    (
        $table:ident, $twins:ident: if $is_wanted:expr, in $place:ident => |$call:ident, $code:ident|
        $($rows:tt)*
    ) => {
        use $crate::collectors::mpi::generate::wrapper;

        pub mod plain {
            use super::*;
            pub type Count = c_int;
            pub type Start = c_int;
            $crate::__mpi_rows!(wrapper plain (plain "" $is_wanted, $place $call $code) $call $($rows)*);
        }

        #[allow(unused_imports)]
        pub mod large {
            use super::*;
            pub type Count = i64;
            pub type Start = isize;
            $crate::__mpi_rows!(wrapper large (large "_c" $is_wanted, $place $call $code) $call $($rows)*);
        }

        #[doc(hidden)]
        #[macro_export]
        macro_rules! $twins {
            () => {
                $crate::__mpi_rows!(__mpi_twin plain ("" $table plain) $call $($rows)*);
                $crate::__mpi_rows!(__mpi_twin large ("_c" $table large) $call $($rows)*);
            };
        }
    };
}

/// Calls `$define!` for each function of this size.
#[doc(hidden)]
#[macro_export]
macro_rules! __mpi_rows {
    (@row $define:ident large $context:tt [] $($rest:tt)*) => {};
    (@row $define:ident $size:ident $context:tt $sizes:tt [$($name:ident),+] $arguments:tt $body:tt) => {
        $($define!($context $name $arguments $body);)+
    };
    (
        $define:ident $size:ident $context:tt $call:ident
        $([$($name:ident),+] $(+ $c:ident)? ($($arguments:tt)*) { $($body:tt)* })*
        ;
        $([$blocking:ident, $immediate:ident] $(+ $also_c:ident)? ($($argument:ident: $type:ty),*) => $collective:expr;)*
    ) => {
        $($crate::__mpi_rows!(@row $define $size $context [$($c)?] [$($name),+] ($($arguments)*) { $($body)* });)*
        $(
            $crate::__mpi_rows!(@row $define $size $context [$($also_c)?] [$blocking] ($($argument: $type,)* comm: Comm) {
                arrays { $collective, comm }
                before { $call.will_take_part($collective, comm); }
                after { $call.took_part($collective, comm, None) }
            });
            $crate::__mpi_rows!(@row $define $size $context [$($also_c)?] [$immediate] ($($argument: $type,)* comm: Comm, request: Handles) {
                arrays { $collective, comm, request }
                after { $call.took_part($collective, comm, Some(request.get())) }
            });
        )*
    };
}

/// Defines one function, in a module of its name.
macro_rules! wrapper {
    (
        ($size:ident $suffix:literal $is_wanted:expr, $place:ident $call:ident $code:ident) $name:ident
        ($($argument:ident: $type:ty),*) { around { $around:expr } }
    ) => {
        wrapper!(@doors $size [] $suffix $is_wanted, $place $name ($($argument: $type),*) |function, next| {
            $around(function, || next($($argument),*))
        });
    };
    (
        ($size:ident $suffix:literal $is_wanted:expr, $place:ident $call:ident $code:ident) $name:ident
        ($($argument:ident: $type:ty),*)
        { $(arrays { $($arrays:tt)* })? $(before { $($before:tt)* })? $(after { $after:expr })? $(finally { $finally:expr })? }
    ) => {
        wrapper!(@doors $size [$($($arrays)*)?] $suffix $is_wanted, $place $name ($($argument: $type),*) |function, next| {
            #[allow(unused_variables)]
            let $call = Call::begin(function);
            $($($before)*)?
            #[allow(clippy::let_and_return)]
            let $code = next($($argument),*);
            $(if $code == SUCCESS { $after; })?
            $($finally;)?
            $code
        });
    };
    (@if_absent plain $($rest:tt)*) => {};
    (
        @if_absent large $next:ident $door:ident $name:ident
        [$($collective:expr, $comm:ident $(, $request:ident)?)?] ($($argument:ident: $type:ty),*)
    ) => {
        #[inline(never)]
        unsafe fn narrowed($($argument: $type,)* door: Door) -> c_int {
            use $crate::collectors::mpi::narrowing::{Narrow, Narrowing, TOO_LARGE};
            // SAFETY: the arguments are the caller's, and a call that succeeds gives a request.
            unsafe {
                let mut narrowing = Narrowing::new(None $(.or($collective.array_lengths($comm)))?);
                $(
                    let Some($argument) = $argument.narrow(stringify!($argument), &mut narrowing) else {
                        return TOO_LARGE;
                    };
                )*
                #[allow(clippy::let_and_return)]
                let code = super::super::plain::$name::pass_on($($argument,)* door);
                $($(if code == SUCCESS { narrowing.keep_for(Handles::get($request)) })?)?
                code
            }
        }
        if $next.is_absent() {
            // SAFETY: the arguments are the caller's.
            return unsafe { narrowed($($argument,)* $door) };
        }
    };
    (
        @doors $size:ident $arrays:tt $suffix:literal $is_wanted:expr, $place:ident $name:ident ($($argument:ident: $type:ty),*)
        |$function:ident, $next:ident| $work:block
    ) => {
        #[allow(clippy::too_many_arguments, clippy::missing_safety_doc)]
        pub mod $name {
            use super::*;
            use $crate::collectors::mpi::call::Function;
            use $crate::collectors::mpi::entry::{Door, Entered, Place};
            use $crate::os::mpi::library::Next;

            type Real = unsafe extern "C-unwind" fn($($type),*) -> c_int;

            #[unsafe(export_name = concat!(stringify!($name), $suffix))]
            unsafe extern "C-unwind" fn $name($($argument: $type),*) -> c_int {
                // SAFETY: the arguments are the caller's.
                unsafe { pass_on($($argument,)* Door::Mpi) }
            }

            #[inline]
            pub unsafe fn twin($($argument: $type),*) -> c_int {
                // SAFETY: the arguments are the caller's.
                unsafe { pass_on($($argument,)* Door::Pmpi) }
            }

            #[inline(always)]
            pub unsafe fn pass_on($($argument: $type,)* door: Door) -> c_int {
                static NEXT: [Next; 2] = [
                    Next::new(concat!(stringify!($name), $suffix, "\0")),
                    Next::new(concat!("P", stringify!($name), $suffix, "\0")),
                ];
                let next = &NEXT[door as usize];
                wrapper!(@if_absent $size next door $name $arrays ($($argument: $type),*));
                // SAFETY: the row gives the function's type, and the arguments are the caller's.
                unsafe {
                    let next = std::mem::transmute::<In, Real>(next.address());
                    if $is_wanted { recorded($($argument,)* next, door) } else { next($($argument),*) }
                }
            }

            // Apart, so that with recording off a wrapper is little more than a test and a jump.
            #[inline(never)]
            unsafe fn recorded($($argument: $type,)* $next: Real, door: Door) -> c_int {
                static FUNCTION: Function = Function::new(stringify!($name));
                let $function = &FUNCTION;
                // SAFETY: the arguments are the caller's. The tables follow pointers that may be
                // null in a faulty call, and ask MPI about handles, only after success.
                unsafe {
                    let Some(_entered) = Entered::new(door, Place::$place) else {
                        return $next($($argument),*);
                    };
                    $work
                }
            }
        }
    };
}

/// Defines one function under its second name, in the crate that calls this.
#[doc(hidden)]
#[macro_export]
macro_rules! __mpi_twin {
    (($suffix:literal $table:ident $size:ident) $name:ident ($($argument:ident: $type:ty),*) $body:tt) => {
        #[allow(non_snake_case, unused_imports)]
        const _: () = {
            use $crate::__private::mpi::arguments::*;
            use $crate::__private::mpi::$table::$size::{self as table, Count, Start};

            #[unsafe(export_name = concat!("P", stringify!($name), $suffix))]
            unsafe extern "C-unwind" fn $name($($argument: $type),*) -> c_int {
                // SAFETY: the arguments are the caller's.
                unsafe { table::$name::twin($($argument),*) }
            }
        };
    };
}

pub(crate) use {wrapper, wrappers};
