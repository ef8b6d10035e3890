//! The scheduler of `caliper::task`. `tests/tests/tasks.rs` in the workspace checks what it records.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex};

use caliper::task::{self, Task};

fn on_workers<R: Send>(workers: usize, work: impl FnOnce() -> R + Send) -> R {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(workers);
    pool.build().unwrap().install(work)
}

fn panic_message(work: impl FnOnce()) -> String {
    let payload = catch_unwind(AssertUnwindSafe(work)).unwrap_err();
    let literal = payload.downcast_ref::<&str>().map(|text| text.to_string());
    literal.unwrap_or_else(|| *payload.downcast().unwrap())
}

#[test]
fn one_worker_always_picks_the_top_ready_task() {
    let (order, mut gate) = (Mutex::new(Vec::new()), ());
    on_workers(1, || {
        task::scope(|scope| {
            let (gate, order) = (scope.data(&mut gate), &order);
            let task = |priority| Task::new("task").priority(priority);
            let note = move |priority| order.lock().unwrap().push(priority);
            for priority in [0, -1, 5, 2] {
                scope.spawn(task(priority), (), move |()| note(priority));
            }
            scope.spawn(task(3), gate.output(), move |_| note(3));
            for priority in [1, 9] {
                scope.spawn(task(priority), gate.input(), move |_| note(priority));
            }
        })
    });
    assert_eq!(*order.lock().unwrap(), [5, 3, 9, 2, 1, 0, -1]);
}

#[test]
fn readers_run_at_once_on_all_workers() {
    let (all_here, mut value) = (Barrier::new(4), 0);
    on_workers(4, || {
        task::scope(|scope| {
            let value = scope.data(&mut value);
            for _ in 0..20 {
                scope.spawn(Task::new("write"), value.inout(), |value| *value += 1);
                for _ in 0..4 {
                    scope.spawn(Task::new("read"), value.input(), |_| _ = all_here.wait());
                }
            }
        })
    });
    assert_eq!(value, 20);
}

#[test]
fn scopes_nest_on_any_number_of_workers() {
    fn fibonacci(n: u64) -> u64 {
        let mut parts = [n, 0];
        if n >= 2 {
            task::scope(|scope| {
                for (part, back) in parts.iter_mut().zip(1..) {
                    scope.spawn(Task::new("part"), (), move |()| *part = fibonacci(n - back));
                }
            });
        }
        parts.iter().sum()
    }
    for workers in [1, 2, 5] {
        assert_eq!(on_workers(workers, || fibonacci(15)), 610);
    }
}

#[test]
fn a_panic_reaches_the_caller_and_later_tasks_are_dropped() {
    for workers in [1, 3] {
        let (mut value, captured) = (0, Arc::new(()));
        let message = panic_message(|| {
            on_workers(workers, || {
                task::scope(|scope| {
                    let value = scope.data(&mut value);
                    for step in 0..100 {
                        let captured = captured.clone();
                        scope.spawn(Task::new("step"), value.inout(), move |value| {
                            assert!(step != 10, "singular");
                            *value += 1;
                            drop(captured);
                        });
                    }
                })
            })
        });
        assert_eq!((&*message, value), ("singular", 10));
        assert_eq!(Arc::strong_count(&captured), 1);
    }
}

#[test]
fn a_scope_goes_on_after_a_caught_panic() {
    let mut value = 0;
    task::scope(|scope| {
        let value = scope.data(&mut value);
        scope.spawn(Task::new("fail"), value.inout(), |_| panic!("first"));
        assert_eq!(panic_message(|| scope.wait()), "first");
        scope.spawn(Task::new("set"), value.inout(), |value| *value = 1);
    });
    assert_eq!(value, 1);
}

#[test]
fn tasks_end_before_a_panic_of_the_body_leaves_the_scope() {
    for workers in [1, 3] {
        let (done, mut value) = (AtomicUsize::new(0), ());
        let message = panic_message(|| {
            on_workers(workers, || {
                task::scope(|scope| {
                    let value = scope.data(&mut value);
                    for _ in 0..100 {
                        let count = || _ = done.fetch_add(1, Relaxed);
                        scope.spawn(Task::new("step"), value.inout(), move |_| count());
                    }
                    panic!("body");
                })
            })
        });
        assert_eq!((&*message, done.load(Relaxed)), ("body", 100));
    }
}

#[test]
fn a_task_cannot_write_what_it_names_twice() {
    let mut value = 0;
    task::scope(|scope| {
        let value = scope.data(&mut value);
        scope.spawn(Task::new("square"), (value.input(), value.input()), |_| ());
        let uses = (vec![value.input()], value.output());
        let message = panic_message(|| scope.spawn(Task::new("copy"), uses, |_| ()));
        assert!(message.contains("\"copy\" writes a handle that it names twice"));
    });
}

/// Crates for scoped thread-locals and for coroutines give safe code the same way back in.
#[test]
#[allow(unsafe_code)]
fn a_task_that_is_spawned_during_a_wait_keeps_its_place() {
    let mut order = String::new();
    on_workers(1, || {
        task::scope(|scope| {
            let order = scope.data(&mut order);
            let append = |letter, priority| {
                let task = Task::new("append").priority(priority);
                scope.spawn(task, order.inout(), move |order| order.push(letter));
            };
            append('a', 0);
            let append: &dyn Fn(char, i64) = &append;
            let address = (&raw const append).expose_provenance();
            scope.spawn(Task::new("spawn").priority(2), (), move |()| {
                let append = std::ptr::with_exposed_provenance::<&dyn Fn(char, i64)>(address);
                // SAFETY: the only worker runs this inside the wait below.
                unsafe { (*append)('b', 1) };
            });
            scope.wait();
        })
    });
    assert_eq!(order, "ab");
}
