use caliper::task::Access;

/// The next task would run beside the last one that writes the value.
fn forget_the_writer<'scope>(uses: &impl Access<'scope>) {
    uses.each_use(&mut |history, _| drop(history.take()));
}

fn forge_the_seal<'scope>(uses: &impl Access<'scope>) {
    uses.each_use(Default::default(), &mut |history, _| drop(history.take()));
}

fn main() {}
