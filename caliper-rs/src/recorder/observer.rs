use super::{LiveNode, Ring};

/// Called on each new thread, with its number.
pub type MakeObserver = Box<dyn Fn(u32) -> Box<dyn Observer> + Send + Sync>;

/// Opt-in work at each of a thread's transitions. It runs on that thread, with its regions ignored.
pub trait Observer: std::any::Any + Send {
    /// The thread's time went to `from` until `now`, and goes to `to` afterwards.
    fn transition(&mut self, now: u64, from: &'static LiveNode, to: &'static LiveNode);

    /// Where the recorder may push plain entries and exits itself, in place of a transition.
    fn ring(&self) -> Option<&'static Ring> {
        None
    }
}
