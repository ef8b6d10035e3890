//! Many regions, a quarter of them with distinct names of 200 to 1,000 bytes, most of the longest.

#[caliper::main]
fn main() {
    for number in 0..5_000 {
        let length = (200 + number).min(1_000);
        caliper::scope!(format!("{number:x<length$}"));
        for _ in 0..3 {
            caliper::scope!("short");
        }
    }
}
