fn send(_: impl Send) {}

fn main() {
    send(caliper::enter("stays here"));
}
