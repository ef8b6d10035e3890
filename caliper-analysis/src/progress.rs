/// Hears how far a long job has got. `()` ignores it.
pub trait Progress {
    fn stage(&self, _name: &'static str, _amount: u64) {}
    fn advance(&self, _amount: u64) {}
}

impl Progress for () {}
