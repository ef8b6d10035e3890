use std::cell::Cell;
use std::sync::{Arc, Mutex};

use caliper::{Config, Profile, Session, region};
use tracing::{Instrument, debug_span, info_span, instrument};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;

use crate::{
    assert_between, node, record, record_with, sleep, take_turn, time_in_polls, timed, visits,
};

/// Our subscriber must give the same tree, and runs first.
fn with_layer(options: &str, mut program: impl FnMut()) -> Profile {
    let subscriber = caliper::tracing::subscriber()
        .sum_field("cells")
        .group_by("kind");
    let alone = record_with(options, || {
        tracing::subscriber::with_default(subscriber.with(LevelFilter::INFO), &mut program)
    });
    let layer = caliper::tracing::layer()
        .sum_field("cells")
        .group_by("kind")
        .with_filter(LevelFilter::INFO);
    let layered = record_with(options, || {
        tracing::subscriber::with_default(tracing_subscriber::registry().with(layer), program)
    });
    let counts = |profile: &Profile| {
        Vec::from_iter(
            profile
                .nodes()
                .map(|it| (it.path().join("/"), it.count(), it.metric("cells"))),
        )
    };
    assert_eq!(counts(&alone), counts(&layered));
    layered
}

#[test]
fn spans_are_grouped_by_a_field_of_any_type_and_length() {
    let long = "é".repeat(500);
    let profile = with_layer("", || {
        for kind in ["read", "write", "read"] {
            info_span!("request", kind, user = 7).in_scope(|| info_span!("parse").in_scope(|| ()));
        }
        info_span!("retry", kind = 3).in_scope(|| ());
        info_span!("zlong", kind = %long).in_scope(|| ());
    });
    let found = visits(&profile);
    assert_eq!(
        found[..5],
        [
            "request{kind=read} 2",
            "request{kind=read}/parse 2",
            "request{kind=write} 1",
            "request{kind=write}/parse 1",
            "retry{kind=3} 1"
        ]
    );
    assert!(
        found[5].starts_with("zlong{kind=éé") && found[5].len() < 210,
        "{found:?}"
    );
}

#[test]
fn the_current_span_outlives_its_first_handle_on_another_thread() {
    let profile = with_layer("", || {
        let current = info_span!("outer").in_scope(tracing::Span::current);
        std::thread::scope(|scope| elsewhere(scope, move || current.in_scope(marked)));
        assert!(tracing::Span::current().is_none());
    });
    assert_eq!(
        visits(&profile),
        ["outer 1", "outer/marked 1", "outer/marked/leaf 1"]
    );
    assert!(node(&profile, "outer").metric("visit min (inc)") > Some(0.0));
}

/// Runs `work` on another thread, under the same subscriber.
fn elsewhere<'scope>(
    scope: &'scope std::thread::Scope<'scope, '_>,
    work: impl FnOnce() + Send + 'scope,
) {
    let dispatch = tracing::dispatcher::get_default(Clone::clone);
    scope.spawn(move || tracing::dispatcher::with_default(&dispatch, work));
}

#[instrument]
fn a() {
    sleep(10);
    (0..3).for_each(b);
}

#[instrument]
fn b(cells: u32) {
    sleep(20);
    marked();
}

#[region]
fn marked() {
    info_span!("leaf", cells = tracing::field::Empty)
        .entered()
        .record("cells", 0.5);
}

#[test]
fn spans_and_regions_nest_either_way_and_fields_are_summed() {
    let mut elapsed = 0.0;
    let profile = with_layer("", || elapsed = timed(a));
    assert_eq!(
        visits(&profile),
        ["a 1", "a/b 3", "a/b/marked 3", "a/b/marked/leaf 3"]
    );
    assert_between(node(&profile, "a").inclusive_time(), 0.07, elapsed);
    assert_between(node(&profile, "a").time(), 0.01, elapsed - 0.06);
    assert_between(node(&profile, "a/b").time(), 0.06, elapsed - 0.01);
    assert_eq!(node(&profile, "a/b").metric("cells"), Some(3.0));
    assert_eq!(node(&profile, "a/b/marked/leaf").metric("cells"), Some(1.5));
    assert_eq!(node(&profile, "a/b").source().unwrap().0, file!());
}

#[test]
fn explicit_parents_win_and_hidden_spans_pass_their_parent_on() {
    let profile = with_layer("exclude_regions=excluded", || {
        let solve = info_span!("solve").entered();
        let (hidden, excluded) = (debug_span!("hidden"), info_span!("excluded"));
        let _other = info_span!("other").entered();
        info_span!(parent: &*solve, "explicit").in_scope(|| ());
        info_span!(parent: None, "rootless").in_scope(|| ());
        std::thread::scope(|scope| elsewhere(scope, || excluded.in_scope(marked)));
        hidden.in_scope(|| ());
    });
    let expected = [
        "rootless 1",
        "solve 1",
        "solve/explicit 1",
        "solve/marked 1",
        "solve/marked/leaf 1",
        "solve/other 1",
    ];
    assert_eq!(visits(&profile), expected);
}

#[test]
fn a_span_entered_on_several_threads_is_one_visit_timed_on_each() {
    let mut elapsed = 0.0;
    let profile = with_layer("", || {
        let span = info_span!("shared");
        let twice = || span.in_scope(|| span.in_scope(|| sleep(100)));
        elapsed =
            timed(|| std::thread::scope(|scope| (0..4).for_each(|_| elsewhere(scope, twice))));
    });
    assert_eq!(visits(&profile), ["shared 1"]);
    assert_between(node(&profile, "shared").time(), 0.4, 4.0 * elapsed);
    assert_between(node(&profile, "shared").wall(), 0.1, elapsed);
    let visit = node(&profile, "shared").metric("visit mean (inc)");
    assert_between(visit.unwrap(), 0.1, elapsed);
}

#[test]
fn spans_may_exit_in_any_order_and_be_open_in_any_number() {
    let profile = with_layer("", || {
        let first = info_span!("first").entered();
        let second = info_span!("second").entered();
        drop(first);
        marked();
        drop(second);
        let many: Vec<_> = (0..10_000).map(|_| info_span!("many")).collect();
        many.iter()
            .chain(&many)
            .for_each(|span| span.in_scope(|| ()));
    });
    assert_eq!(
        visits(&profile),
        [
            "first 1",
            "first/second 1",
            "first/second/marked 1",
            "first/second/marked/leaf 1",
            "many 10000"
        ]
    );
    assert_eq!(profile.notes().count(), 0);
}

#[test]
fn an_instrumented_future_is_charged_its_polls() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mut polled = 0.0;
    let profile = with_layer("", || {
        let work = async {
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
            sleep(10);
        };
        // The span is also entered when the future is dropped, so that is inside the last poll.
        polled = runtime.block_on(time_in_polls(async {
            work.instrument(info_span!("task")).await
        }));
    });
    assert_eq!(visits(&profile), ["task 1"]);
    assert_between(node(&profile, "task").time(), 0.01, polled);
}

#[instrument]
async fn fetch() {
    let work = async {
        sleep(100);
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    };
    work.in_current_span().await;
}

#[test]
fn a_span_that_is_entered_twice_at_once_is_one_visit_up_to_its_last_exit() {
    let (runtime, mut elapsed) = (tokio::runtime::Runtime::new().unwrap(), 0.0);
    let profile = with_layer("", || elapsed = timed(|| runtime.block_on(fetch())));
    for column in ["visit min (inc)", "visit mean (inc)", "visit max (inc)"] {
        assert_between(
            node(&profile, "fetch").metric(column).unwrap(),
            0.12,
            elapsed,
        );
    }
}

struct Sea;
struct Air;

impl Sea {
    #[instrument]
    fn step() {
        info_span!("io").in_scope(|| ());
    }
}

impl Air {
    #[instrument]
    #[region]
    fn step() {}

    #[instrument(name = "io")]
    fn save() {}
}

#[test]
fn instrumented_namesakes_are_told_apart_and_spans_of_one_given_name_merge() {
    let profile = with_layer("", || {
        Sea::step();
        Air::step();
        Air::save();
        info_span!("io").in_scope(|| ());
    });
    let expected = [
        "Air::step 1",
        "Air::step/Air::step 1",
        "Sea::step 1",
        "Sea::step/io 1",
        "io 2",
    ];
    assert_eq!(visits(&profile), expected);
    assert_eq!(
        visits(&with_layer("", Air::step)),
        ["step 1", "step/step 1"]
    );
}

#[test]
fn a_layer_that_saw_no_span_says_so() {
    let notes_under = |filter: LevelFilter| {
        let profile = record(|| {
            let subscriber = tracing_subscriber::registry().with(filter);
            tracing::subscriber::with_default(subscriber.with(caliper::tracing::layer()), marked);
        });
        profile.notes().collect::<String>()
    };
    let note = notes_under(LevelFilter::ERROR);
    assert!(note.contains("saw no span") && note.contains("with_filter"));
    assert_eq!(notes_under(LevelFilter::INFO), "");
}

/// How many arguments of an event and of a span are evaluated.
fn evaluated() -> [u32; 2] {
    let counts = [Cell::new(0), Cell::new(0)];
    tracing::info!(event = counts[0].replace(1));
    info_span!("counted", span = counts[1].replace(1)).in_scope(|| ());
    counts.map(Cell::into_inner)
}

#[test]
fn the_layer_turns_on_no_events_and_spans_only_during_a_session() {
    let _turn = take_turn();
    for has_filter in [false, true] {
        let layer = match has_filter {
            true => (caliper::tracing::layer().with_filter(LevelFilter::INFO)).boxed(),
            false => caliper::tracing::layer().boxed(),
        };
        let logger = tracing_subscriber::fmt::layer().with_filter(LevelFilter::ERROR);
        let _default = tracing::subscriber::set_default(
            tracing_subscriber::registry().with(logger).with(layer),
        );
        assert_eq!(evaluated(), [0, 0]);
        let start = || Session::start(Config::new()).unwrap();
        let session = std::thread::spawn(start).join().unwrap();
        assert_eq!(evaluated(), [0, 1]);
        assert_eq!(visits(&session.finish().unwrap()), ["counted 1"]);
        assert_eq!(evaluated(), [0, 0]);
    }
}

#[test]
fn a_logger_without_a_filter_hears_all_however_it_is_joined_with_the_layer() {
    use caliper::tracing::layer;
    use tracing::Dispatch;
    use tracing_subscriber::{fmt, registry, reload};

    let _turn = take_turn();
    let log = Log::default();
    let writer = log.clone();
    let writer = move || writer.clone();
    let joined: [&dyn Fn() -> Dispatch; 6] = [
        &|| {
            (registry().with(fmt::layer().with_writer(writer.clone())))
                .with(layer())
                .into()
        },
        &|| {
            (registry().with(layer()))
                .with(fmt::layer().with_writer(writer.clone()))
                .into()
        },
        &|| {
            registry()
                .with(fmt::layer().with_writer(writer.clone()).and_then(layer()))
                .into()
        },
        &|| {
            registry()
                .with(vec![
                    layer().boxed(),
                    fmt::layer().with_writer(writer.clone()).boxed(),
                ])
                .into()
        },
        &|| {
            (registry().with(fmt::layer().with_writer(writer.clone())))
                .with(reload::Layer::new(layer()).0)
                .into()
        },
        &|| {
            fmt()
                .with_writer(writer.clone())
                .finish()
                .with(layer())
                .into()
        },
    ];
    for (way, subscriber) in joined.iter().enumerate() {
        tracing::dispatcher::with_default(&subscriber(), || tracing::info!("heard"));
        let text = String::from_utf8(std::mem::take(&mut *log.0.lock().unwrap()));
        assert!(text.unwrap().contains("heard"), "{way}");
    }
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn the_layer_and_a_logger_do_not_silence_each_other() {
    for (log_level, expected_lines) in [(LevelFilter::ERROR, 1), (LevelFilter::DEBUG, 2)] {
        let log = Log::default();
        let writer = log.clone();
        let logger = tracing_subscriber::fmt::layer()
            .with_writer(move || writer.clone())
            .with_filter(log_level);
        let subscriber = tracing_subscriber::registry()
            .with(logger)
            .with(caliper::tracing::layer().with_filter(LevelFilter::INFO));
        let profile = record(|| {
            tracing::subscriber::with_default(subscriber, || {
                let _spans = (
                    info_span!("batch").entered(),
                    debug_span!("hidden").entered(),
                    info_span!("item").entered(),
                );
                tracing::debug!("detail");
                tracing::error!("failure");
            });
        });
        assert_eq!(visits(&profile), ["batch 1", "batch/item 1"]);
        assert_eq!(
            log.0
                .lock()
                .unwrap()
                .iter()
                .filter(|&&byte| byte == b'\n')
                .count(),
            expected_lines
        );
    }
}
