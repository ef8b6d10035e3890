use std::cell::Cell;
use std::fmt::Debug;
use std::num::ParseIntError;
use std::time::Duration;

use caliper::{Context, region, scope};
use tokio::runtime::Runtime;

use crate::{assert_between, node, record, record_timed, sleep, time_in_polls, visits};

#[region]
async fn request() {
    sleep(10);
    tokio::time::sleep(Duration::from_millis(50)).await;
    decode().await;
}

#[region(name = "io")]
async fn decode() {
    tokio::task::yield_now().await;
    scope!("parse");
    sleep(10);
}

#[test]
fn a_future_is_one_visit_up_to_its_completion_and_is_charged_its_polls() {
    let runtime = Runtime::new().unwrap();
    let mut polled = Vec::new();
    let (profile, elapsed) = record_timed("", || {
        scope!("serve");
        let tasks: Vec<_> = (0..4)
            .map(|_| runtime.spawn(Context::current().wrap(time_in_polls(request()))))
            .collect();
        polled.extend(
            tasks
                .into_iter()
                .map(|task| runtime.block_on(task).unwrap()),
        );
    });
    assert_eq!(
        visits(&profile),
        [
            "serve 1",
            "serve/request 4",
            "serve/request/io 4",
            "serve/request/io/parse 4"
        ]
    );
    let request = node(&profile, "serve/request");
    assert_between(request.inclusive_time(), 0.08, polled.iter().sum());
    for column in ["visit min (inc)", "visit mean (inc)", "visit max (inc)"] {
        assert_between(request.metric(column).unwrap(), 0.07, elapsed);
    }
    assert_eq!(profile.notes().count(), 0);
}

#[async_trait::async_trait]
trait Store {
    async fn load(&self, key: &str) -> Result<u32, ParseIntError>;
    async fn flush(&self);
}

struct Disk;
struct Cache;

#[async_trait::async_trait]
impl Store for Disk {
    #[region]
    async fn load(&self, key: &str) -> Result<u32, ParseIntError> {
        decode().await;
        Ok(key.parse::<u32>()? + 1)
    }

    async fn flush(&self) {}
}

#[region]
#[async_trait::async_trait]
impl Store for Cache {
    async fn load(&self, key: &str) -> Result<u32, ParseIntError> {
        Disk.load(key).await
    }

    async fn flush(&self) {}
}

#[region]
async fn coerces(early: bool, not_sync: Cell<u8>) -> Result<Box<dyn Debug + Send>, ParseIntError> {
    if early {
        return Ok(Box::new("1".parse::<u8>()?));
    }
    tokio::task::yield_now().await;
    Ok(Box::new(not_sync))
}

#[region]
async fn opaque(text: &str) -> Option<impl Debug + use<>> {
    Some(text.parse::<u8>().ok()? + 1)
}

#[test]
fn async_traits_and_odd_signatures_stay_send() {
    let runtime = Runtime::new().unwrap();
    let profile = record(|| {
        let task = runtime.spawn(async {
            let store: Box<dyn Store + Send + Sync> = Box::new(Cache);
            assert_eq!(store.load("41").await, Ok(42));
            store.flush().await;
            assert!(coerces(false, Cell::new(0)).await.is_ok());
            assert_eq!(format!("{:?}", opaque("1").await), "Some(2)");
        });
        runtime.block_on(task).unwrap();
    });
    let expected = [
        "Cache::flush 1",
        "Cache::load 1",
        "Cache::load/load 1",
        "Cache::load/load/io 1",
        "Cache::load/load/io/parse 1",
        "coerces 1",
        "opaque 1",
    ];
    assert_eq!(visits(&profile), expected);
}

#[region]
async fn holds_a_guard() {
    scope!("held");
    // A timer may have run out by its first poll.
    tokio::task::yield_now().await;
    tokio::time::sleep(Duration::from_millis(50)).await;
    decode().await;
}

#[region]
async fn endless() {
    std::future::pending().await
}

#[test]
fn a_guard_held_across_an_await_lasts_and_is_charged_its_polls_and_a_cancelled_future_counts() {
    let runtime = Runtime::new().unwrap();
    let mut polled = 0.0;
    let (profile, elapsed) = record_timed("", || {
        runtime.block_on(async {
            polled = time_in_polls(holds_a_guard()).await;
            assert!(
                tokio::time::timeout(Duration::from_millis(1), endless())
                    .await
                    .is_err()
            );
        });
    });
    assert_eq!(
        visits(&profile),
        [
            "endless 1",
            "holds_a_guard 1",
            "holds_a_guard/held 1",
            "holds_a_guard/held/io 1",
            "holds_a_guard/held/io/parse 1"
        ]
    );
    assert_between(
        node(&profile, "holds_a_guard").inclusive_time(),
        0.0,
        polled,
    );
    let held = node(&profile, "holds_a_guard/held");
    assert_between(held.metric("visit mean (inc)").unwrap(), 0.06, elapsed);
    assert_eq!(profile.notes().count(), 0);
}

#[test]
fn tasks_of_one_thread_may_each_hold_a_guard() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build();
    let (runtime, tasks) = (runtime.unwrap(), tokio::task::LocalSet::new());
    let profile = record(|| {
        tasks.spawn_local(holds_a_guard());
        tasks.spawn_local(holds_a_guard());
        tasks.spawn_local(Context::current().wrap(async {
            scope!("wrapped");
            decode().await;
        }));
        runtime.block_on(tasks);
    });
    assert_eq!(node(&profile, "holds_a_guard/held/io").count(), 2);
    assert_eq!(node(&profile, "wrapped/io/parse").count(), 1);
    assert_eq!((profile.nodes().count(), profile.notes().count()), (7, 0));
}

#[region]
async fn spawns() {
    /// It takes one type only, so its argument must stay as it is.
    fn spawn(_: std::future::Ready<()>) {}

    spawn(std::future::ready(()));
    tokio::spawn(decode()).await.unwrap();
    let mut set = tokio::task::JoinSet::<Result<u8, ParseIntError>>::new();
    tokio::task::JoinSet::spawn(&mut set, async {
        borrows(&mut 0).await;
        "1".parse()
    });
    assert_eq!(set.join_all().await, [Ok(1)]);
}

#[region]
fn borrows(count: &mut u8) -> impl Future<Output = ()> {
    async {
        tokio::task::yield_now().await;
        scope!("later");
        *count += 1;
    }
}

#[test]
fn tasks_continue_under_the_function_that_spawns_them() {
    let runtime = Runtime::new().unwrap();
    let profile = record(|| runtime.block_on(runtime.spawn(spawns())).unwrap());
    let expected = [
        "spawns 1",
        "spawns/borrows 1",
        "spawns/borrows/later 1",
        "spawns/io 1",
        "spawns/io/parse 1",
    ];
    assert_eq!(visits(&profile), expected);
}

#[test]
fn a_future_that_has_not_ended_does_not_lower_the_mean_visit() {
    let runtime = Runtime::new().unwrap();
    #[region]
    async fn nap(milliseconds: u64) {
        tokio::time::sleep(Duration::from_millis(milliseconds)).await;
    }
    let mut unfinished = Box::pin(nap(1_000_000));
    let profile = record(|| {
        runtime.block_on(async {
            let _ = tokio::time::timeout(Duration::ZERO, &mut unfinished).await;
            nap(10).await;
            nap(90).await;
        });
    });
    // Its end must not fall into another test's session.
    record(|| drop(unfinished));
    let visit = |kind| {
        node(&profile, "nap")
            .metric(&format!("visit {kind} (inc)"))
            .unwrap()
    };
    let middle = (visit("min") + visit("max")) / 2.0;
    assert_between(visit("mean"), middle.max(0.05), middle);
}

struct Logged<'log>(u8, &'log std::sync::Mutex<Vec<u8>>);

impl Drop for Logged<'_> {
    fn drop(&mut self) {
        self.1.lock().unwrap().push(self.0);
    }
}

#[region]
async fn takes(first: Logged<'_>, (second, _third): (Logged<'_>, Logged<'_>)) -> u8 {
    first.0 + second.0
}

#[region]
fn prepares(milliseconds: u64) -> impl Future<Output = ()> + Send {
    sleep(milliseconds);
    async move { decode().await }
}

#[test]
fn arguments_drop_in_their_usual_order_and_work_before_the_future_counts() {
    let (runtime, log) = (Runtime::new().unwrap(), Default::default());
    let (profile, elapsed) = record_timed("", || {
        runtime.block_on(takes(Logged(1, &log), (Logged(2, &log), Logged(3, &log))));
        runtime.block_on(runtime.spawn(prepares(40))).unwrap();
    });
    assert_eq!(*log.lock().unwrap(), [3, 2, 1]);
    assert_eq!(
        visits(&profile),
        [
            "prepares 1",
            "prepares/io 1",
            "prepares/io/parse 1",
            "takes 1"
        ]
    );
    let visit = node(&profile, "prepares").metric("visit min (inc)");
    assert_between(visit.unwrap(), 0.05, elapsed);
}
