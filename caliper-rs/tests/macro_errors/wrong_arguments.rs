use caliper::region;

#[region("solve")]
fn bare_name() {}

#[region(nmae = "solve")]
fn typo() {}

#[region(name = "")]
fn empty() {}

#[caliper::main(output = "run.json")]
fn main() {
    bare_name();
    typo();
    empty();
}
