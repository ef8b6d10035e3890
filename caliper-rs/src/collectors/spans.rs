//! What a session has to do with the program's `tracing` layers, which may be older than it.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use tracing::Dispatch;
use tracing::subscriber::NoSubscriber;

static LAYERS: AtomicUsize = AtomicUsize::new(0);
/// Those of them whose subscriber is in use.
static INSTALLED: AtomicUsize = AtomicUsize::new(0);
static HAD_LAYER: AtomicBool = AtomicBool::new(false);
static SAW_SPAN: AtomicBool = AtomicBool::new(false);

/// Each of our layers holds one.
pub struct Presence {
    is_installed: AtomicBool,
}

impl Presence {
    pub fn new() -> Self {
        LAYERS.fetch_add(1, SeqCst);
        Self {
            is_installed: AtomicBool::new(false),
        }
    }

    pub fn install(&self) {
        if !self.is_installed.swap(true, SeqCst) {
            INSTALLED.fetch_add(1, SeqCst);
            HAD_LAYER.store(true, Relaxed);
        }
    }

    #[inline]
    pub fn saw_span(&self) {
        if !SAW_SPAN.load(Relaxed) {
            SAW_SPAN.store(true, Relaxed);
        }
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        LAYERS.fetch_sub(1, SeqCst);
        INSTALLED.fetch_sub(self.is_installed.load(SeqCst).into(), SeqCst);
    }
}

pub fn restart() {
    SAW_SPAN.store(false, Relaxed);
    HAD_LAYER.store(INSTALLED.load(SeqCst) > 0, Relaxed);
    ask_layers_again();
}

/// `tracing` remembers which spans are wanted, and our layers want them only during a session.
pub fn ask_layers_again() {
    if LAYERS.load(SeqCst) > 0 {
        // Where it knows of one subscriber only, it asks this thread's, which may be none.
        drop(Dispatch::new(NoSubscriber::new()));
        tracing::callsite::rebuild_interest_cache();
    }
}

pub fn note() -> Option<&'static str> {
    (HAD_LAYER.load(Relaxed) && !SAW_SPAN.load(Relaxed)).then_some(
        "the tracing layer saw no span. A filter on the whole registry, such as an EnvFilter without \
         RUST_LOG, hides spans from every layer; put it on the logger alone, as in \
         .with(fmt::layer().with_filter(filter)), or set RUST_LOG=trace",
    )
}
