use caliper::region;

#[region]
fn plain() -> u32 {
    "text"
}

#[region]
async fn waiting() -> u32 {
    let flag: bool = 3;
    u32::from(flag)
}

fn main() {}
