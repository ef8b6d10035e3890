//! The page Iterations: which pass through each marked loop was slowest.

use caliper_analysis::paths::largest_first;
use caliper_data::profile::{Block, Loop};
use caliper_data::unit::{Unit, ratio};

use crate::output::{Cell, Link, Screen, Table};

pub fn screen(marked: &Loop) -> Screen {
    let each = |block: &Block, seconds: f64| seconds / block.iterations.max(1) as f64;
    let slowest = |block: &Block| each(block, block.seconds.max);
    let numbers = |block: &Block| match block.iterations.min(marked.stride) {
        0 | 1 => block.first.to_string(),
        count => format!(
            "{} to {}",
            block.first,
            block.first.saturating_add(count - 1)
        ),
    };
    let link = |block: &Block| Link::default().on(&[block.seconds.max_rank]);
    let several = marked.blocks.iter().any(|block| block.seconds.ranks > 1);
    let mut blocks = marked.blocks.clone();
    largest_first(&mut blocks, slowest);

    let mut screen = Screen::untitled();
    if let Some(worst) = blocks.first() {
        let mut line = format!(
            "iteration {}: {}",
            numbers(worst),
            Unit::Seconds.show(slowest(worst))
        );
        if several {
            line += &format!(" on rank {}", worst.seconds.max_rank);
        }
        if let Some(factor) = ratio(slowest(worst), slowest(&blocks[blocks.len() / 2])) {
            line += &format!(", {} times the median", Unit::Factor.show(factor));
        }
        screen.linked_lines("Slowest", false, &[line], Some(link(worst)));
    }
    let time = |block: &Block, seconds| Cell::number(each(block, seconds), Unit::Seconds);
    let mut table = Table::of(&blocks);
    table.display("Iteration", |block| Cell::text(numbers(block)));
    table.display(if several { "Slowest" } else { "Time" }, |block| {
        time(block, block.seconds.max)
    });
    if several {
        table.display("On rank", |block| Cell::integer(block.seconds.max_rank));
        table.display("Mean", |block| time(block, block.seconds.mean()));
        table.display("Fastest", |block| time(block, block.seconds.min));
    }
    table.link(link);
    screen.above([table.sheet("Iterations")])
}
