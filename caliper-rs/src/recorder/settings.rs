use super::{MakeObserver, Path};

/// What a session asks of every thread's recorder.
pub struct Settings {
    /// False for the paths that filters remove.
    pub records: Box<dyn Fn(&'static Path) -> bool + Send + Sync>,
    /// Whether rayon's workers adopt the path of the one thread that can have called them.
    pub adopts: bool,
    pub keeps_lengths: bool,
    pub observers: Vec<MakeObserver>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            records: Box::new(|_| true),
            adopts: true,
            keeps_lengths: false,
            observers: Vec::new(),
        }
    }
}
