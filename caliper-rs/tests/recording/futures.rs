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
fn a_future_is_one_visit_made_of_its_polls() {
    let runtime = Runtime::new().unwrap();
    let mut polled = Vec::new();
    let profile = record(|| {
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
    let shortest = polled.into_iter().fold(f64::INFINITY, f64::min);
    assert_between(request.metric("visit min (inc)").unwrap(), 0.02, shortest);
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
}

#[region]
async fn endless() {
    std::future::pending().await
}

#[test]
fn a_guard_held_across_an_await_is_noted_and_a_cancelled_future_counts() {
    let runtime = Runtime::new().unwrap();
    let mut polled = 0.0;
    let profile = record(|| {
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
        ["endless 1", "holds_a_guard 1", "holds_a_guard/held 1"]
    );
    assert_between(
        node(&profile, "holds_a_guard").inclusive_time(),
        0.0,
        polled,
    );
    assert!(
        profile
            .notes()
            .any(|note| note.contains("\"held\"") && note.contains(".await"))
    );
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
