#![deny(unused_must_use)]

fn main() {
    caliper::enter("dropped at once");
}
