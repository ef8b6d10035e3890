//! The columns and words for a change.

use anstyle::Style;
use caliper_analysis::diff::{Change, Diff};
use caliper_data::unit::Unit;

use crate::output::{BAD, Cell, GOOD, Table};

pub fn add_change<'a, Row: 'a>(
    table: &mut Table<'a, Row>,
    rows: &[Row],
    unit: Unit,
    change: fn(&Row) -> Change,
) {
    table.column("value", "B - A", move |row| {
        let style = match change(row).difference() {
            0.0 => Style::new(),
            _ if change(row).is_within_margin() => Style::new(),
            ..0.0 => GOOD,
            _ => BAD,
        };
        Cell::signed(change(row).difference(), unit).styled(style)
    });
    if rows.iter().any(|row| change(row).margin > 0.0) {
        table.display("±", move |row| Cell::number(change(row).margin, unit));
    }
    table.column("change", "Change", move |row| {
        let remark = match (change(row).before, change(row).after) {
            _ if change(row).is_within_margin() => "within ±",
            (None, _) => "new",
            (_, None) => " gone",
            _ => "",
        };
        Cell::signed(change(row).relative(), Unit::Share).then(Style::new(), remark)
    });
    table.column("a", "A", move |row| Cell::number(change(row).before, unit));
    table.column("b", "B", move |row| Cell::number(change(row).after, unit));
}

/// A total hides a slower visit if there are fewer of them.
pub fn add_visits<'a>(table: &mut Table<'a, (usize, Change)>, diff: &'a Diff) {
    let (unit, is_known) = (diff.metric.unit, diff.visits.is_some());
    let visits = move |&(path, _): &(usize, Change)| {
        diff.visits
            .as_ref()
            .map_or_else(Change::default, |all| all[path])
    };
    let per_visit = move |row: &(usize, Change)| row.1.per_visit(visits(row));
    let relative = |change: Change| Cell::signed(change.after.and(change.relative()), Unit::Share);
    table.column_if(is_known, "visits_change", "Visits", move |row| {
        relative(visits(row))
    });
    table.field("visits_a", move |row| {
        Cell::number(visits(row).before, Unit::Count)
    });
    table.field("visits_b", move |row| {
        Cell::number(visits(row).after, Unit::Count)
    });
    table.column_if(is_known, "per_visit_change", "Per visit", move |row| {
        relative(per_visit(row))
    });
    table.column_if(is_known, "per_visit_a", "A / visit", move |row| {
        Cell::number(per_visit(row).before, unit)
    });
    table.column_if(is_known, "per_visit_b", "B / visit", move |row| {
        Cell::number(per_visit(row).after, unit)
    });
}

pub fn describe(change: &Change, unit: Unit) -> String {
    let [before, after] =
        [change.before, change.after].map(|value| unit.show(value.unwrap_or(0.0)));
    let relative = change
        .relative()
        .map(|share| format!(" ({})", Unit::Share.show_signed(share)));
    let relative = relative.or_else(|| {
        let doubt = format!(" (within ±{})", unit.show(change.margin));
        change.is_within_margin().then_some(doubt)
    });
    format!("{before} to {after}{}", relative.unwrap_or_default())
}
