//! The formulas of `--fit`, and the run of `--predict`.

use anyhow::Result;
use caliper_analysis::paths::Region;
use caliper_analysis::scaling::Basis;
use caliper_analysis::scaling::model::{COVERAGE, Model, Models, Prediction, Request, Subject};
use caliper_data::text::counted;
use caliper_data::unit::Unit;

use crate::commands::region_cell;
use crate::output::{self, Cell, Format, Link, Screen, Table};

/// A region with this chance of being the largest is named as a rival.
const NOTABLE_CHANCE: f64 = 0.1;
/// A longer sum is not spelled out for people.
const MOST_TERMS: usize = 3;
/// From this ratio of its ends on, an interval says little.
const WIDE: f64 = 3.0;

#[derive(clap::Args)]
#[command(next_help_heading = "Formulas")]
pub struct Flags {
    /// Fit each region's cost to a formula in one or two of ranks, threads and numeric metadata
    #[arg(long, value_name = "KEY", value_delimiter = ',', value_parser = key)]
    fit: Vec<String>,
    /// Fit over these keys, and predict that run [default: twice the first key's largest value]
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = setting)]
    predict: Vec<(String, f64)>,
}

impl Flags {
    pub fn request(self) -> Option<Request> {
        let request = Request {
            parameters: self.fit,
            target: self.predict,
        };
        (!request.is_empty()).then_some(request)
    }
}

fn key(text: &str) -> Result<String, String> {
    match text.trim() {
        key if key.is_empty() || key.contains('=') => {
            Err("expected a key, such as ranks; --predict takes KEY=VALUE".to_owned())
        }
        key => Ok(key.to_owned()),
    }
}

fn setting(text: &str) -> Result<(String, f64), String> {
    let parsed = text.split_once('=').and_then(|(name, value)| {
        let value: f64 = value.trim().parse().ok()?;
        Some((key(name).ok()?, value)).filter(|_| value.is_finite() && value > 0.0)
    });
    parsed.ok_or_else(|| "expected a key and a number above 0, such as ranks=1024".to_owned())
}

pub fn print(models: &Models, format: Format) -> Result<()> {
    if format == Format::Table {
        return screen(models).print();
    }
    output::tell_cores(&models.shared_cores);
    for note in notes(models) {
        output::tell(&format!("note: {note}"));
    }
    table(models, &rows(models)).print(format)
}

pub fn screen(models: &Models) -> Screen {
    let (rows, unit) = (rows(models), models.metric.unit);
    let Prediction { value, low, high } = rows[0].1;
    let mut prediction = vec![format!(
        "At {}, it comes to {} ({} to {}).",
        models.design.label(models.design.target),
        unit.show(value),
        unit.show(low),
        unit.show(high)
    )];
    if high > WIDE * low {
        prediction
            .push("To narrow that, repeat the runs, or add one that is nearer to it.".to_owned());
    }
    let mut screen = Screen::untitled();
    screen.cores(&models.shared_cores, "The formulas");
    screen.notes(&notes(models));
    screen.lines("Whole run", false, &prediction);
    let largest = models.largest_at(models.design.target);
    if let Some(largest) = largest {
        let link = link(models, Subject::Part(largest));
        screen.linked_lines("Largest", false, &dominance(models, largest), link);
    }
    screen.above([table(models, &rows).sheet("Formulas by region")])
}

fn notes(models: &Models) -> Vec<String> {
    let note = |name| format!("The runs also differ in {name}, which the formulas ignore.");
    models.ignored.iter().map(note).collect()
}

fn dominance(models: &Models, largest: &Model) -> Vec<String> {
    let phrase = |part: &Model| {
        (part.path).map_or_else(String::new, |it| Region::at(&models.tree, it).phrase())
    };
    let share = |part, place| percent(models.share(Subject::Part(part), place).unwrap_or(0.0));
    let chance = |part: &Model| part.dominance.unwrap_or(0.0);
    let mut lines = vec![format!(
        "{} will have {} of it. The chance that no region has more is {}.",
        phrase(largest),
        share(largest, models.design.target),
        chance_text(chance(largest))
    )];
    let rivals =
        (models.parts.iter()).filter(|it| it.path != largest.path && chance(it) >= NOTABLE_CHANCE);
    lines.extend(rivals.map(|it| {
        format!(
            "For {}, that chance is {}.",
            phrase(it),
            chance_text(chance(it))
        )
    }));
    let nearest = models.nearest();
    if let Some(today) = models
        .largest_at(nearest)
        .filter(|it| it.path != largest.path)
    {
        lines.push(format!(
            "At {}, it has only {}, and {} has {}.",
            models.design.label(nearest),
            share(largest, nearest),
            phrase(today),
            share(today, nearest)
        ));
    }
    lines
}

fn percent(share: f64) -> String {
    Unit::Share.show(share)
}

/// Nothing about a run that was not made is certain.
fn chance_text(chance: f64) -> String {
    match chance {
        0.99.. => "over 99%".to_owned(),
        _ => format!("{:.0}%", chance * 100.0),
    }
}

fn rows(models: &Models) -> Vec<(Subject<'_>, Prediction)> {
    let predicted = |subject| (subject, models.predict(subject, models.design.target));
    models.subjects().into_iter().map(predicted).collect()
}

fn link(models: &Models, subject: Subject) -> Option<Link> {
    Some(Link::region(models.tree.path_text(subject.path()?)))
}

/// Rounded, for people.
pub fn formula_text(models: &Models, subject: Subject) -> String {
    let formula = models.formula(subject);
    match formula.terms().len() {
        ..=MOST_TERMS => formula.text(&models.design.names, three_digits),
        _ => "the sum of the regions".to_owned(),
    }
}

fn three_digits(number: f64) -> String {
    let exponential = format!("{number:.2e}");
    match exponential.parse::<f64>() {
        Ok(rounded @ (0.0 | 1e-3..1e6)) => rounded.to_string(),
        _ => exponential,
    }
}

/// What the values are.
pub fn measure(models: &Models) -> String {
    // The callees are taken out.
    let name = models.metric.name.trim_end_matches(" (inc)");
    match models.basis {
        Basis::Mean => format!("{name}, mean over ranks"),
        Basis::SlowestRank => name.to_owned(),
    }
}

fn table<'a>(
    models: &'a Models,
    rows: &'a [(Subject<'a>, Prediction)],
) -> Table<'a, (Subject<'a>, Prediction)> {
    let (design, unit) = (&models.design, models.metric.unit);
    let range = |(parameter, name)| {
        let [low, high] = design.range(parameter);
        format!("{name} from {low} to {high}")
    };
    let ranges: Vec<_> = design.names.iter().enumerate().map(range).collect();
    let mut table = Table::of(rows);
    table.title(format!(
        "Predicted {} at {}, from {} with {}",
        measure(models),
        design.label(design.target),
        counted(models.measured(Subject::Run).len(), "run"),
        ranges.join(" and ")
    ));
    table.field("name", |row| Cell::text(models.name(row.0)));
    table.field("path", |row| {
        Cell::text((row.0.path()).map_or_else(String::new, |path| models.tree.path_text(path)))
    });
    table.column("value", "Value", move |row| Cell::number(row.1.value, unit));
    table.column("low", "Low", move |row| Cell::number(row.1.low, unit));
    table.column("high", "High", move |row| Cell::number(row.1.high, unit));
    table.column("share", "Share", |row| {
        Cell::number(models.share(row.0, design.target), Unit::Share)
    });
    table.field("chance_largest", |row| {
        Cell::number(row.0.part().and_then(|part| part.dominance), Unit::Share)
    });
    table.column("noise", "Noise", |row| {
        Cell::number(row.0.part().map(Model::noise), Unit::Share)
    });
    table.column("chance_leading", "Sure", |row| {
        Cell::number(row.0.part().map(Model::certainty), Unit::Share)
    });
    table.field("leading_term", |row| {
        Cell::text(models.formula(row.0).leading_text(&design.names))
    });
    table.field("formula", |row| {
        Cell::text(
            models
                .formula(row.0)
                .text(&design.names, |it| format!("{it:?}")),
        )
    });
    table.field("at", |_| Cell::text(design.label(design.target)));
    let heading = match unit {
        Unit::Seconds => "Formula, in seconds",
        Unit::Bytes => "Formula, in bytes",
        _ => "Formula",
    };
    table.display(heading, |row| Cell::text(formula_text(models, row.0)));
    table.display("Region, without callees", |row| match row.0.path() {
        Some(path) => region_cell(&models.tree, path),
        None => Cell::text(models.name(row.0)),
    });
    table.link(|row| link(models, row.0));
    table.footer(format!(
        "Low to High is a {:.0}% interval. It assumes that no cost jumps, as it may when a cache fills.",
        COVERAGE * 100.0
    ));
    table.footer("Noise is how far runs are from the formula. Sure is the chance that its fastest-growing term is right.");
    table
}
