//! Results in words and tables.

mod fit;

use std::collections::BTreeMap;
use std::path::Path;

use skewless::report::{Checked, Published, Pushed, Shares, Version, Written};
use skewless::transform::{Built, Trial};
use skewless_core::format::{count, excerpt, names, text};

pub use fit::*;

/// Lines up cells in columns, under a blank line.
pub fn table<R: IntoIterator<Item = String>>(
    headings: &[&str],
    rows: impl IntoIterator<Item = R>,
) -> String {
    let headings = headings.iter().map(|heading| heading.to_string()).collect();
    let rows: Vec<Vec<_>> = [headings]
        .into_iter()
        .chain(rows.into_iter().map(|row| row.into_iter().collect()))
        .collect();
    if rows.len() == 1 {
        return String::new();
    }
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: String =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{}\n", cells.trim_end())
    };
    format!("\n{}", rows.iter().map(line).collect::<String>())
}

pub fn cell(value: skewless::Value<'_>) -> String {
    if value.is_null() { "null".to_owned() } else { excerpt(&text(value)).into_owned() }
}

pub fn percent(share: f64) -> String {
    format!("{:5.1}%", 100.0 * share)
}

pub fn initialised(folder: &Path, template: skewless::Template) -> String {
    let (name, rows) = (template.name(), template.training_rows());
    let next = format!("skewless fit {name} {rows}\n  skewless publish\n  skewless serve");
    format!("Made the {name} project in {0}. Next:\n\n  cd {0}\n  {next}", folder.display())
}

pub fn checked(checked: &Checked) -> String {
    let rows = checked.tables.iter().map(|table| {
        [
            table.table.clone(),
            table.rows.to_string(),
            table.keys.to_string(),
            table.skipped.to_string(),
        ]
    });
    let (tables, models) =
        (count(checked.tables.len(), "table"), count(checked.models.len(), "model"));
    let notes = [("No owner", &checked.unowned), ("No model uses", &checked.unused)];
    let notes = notes.iter().filter(|(_, things)| !things.is_empty());
    let notes: String =
        notes.map(|(heading, things)| format!("\n{heading}: {}\n", things.join(", "))).collect();
    let findings = checked.checks.iter().map(|finding| {
        let result = match (finding.passed, finding.blocks) {
            (true, _) => "passed",
            (false, true) => "FAILED",
            (false, false) => "warned",
        };
        [&finding.table, &finding.check, result, &finding.found].map(str::to_owned)
    });
    format!(
        "Checked {tables} and {models}.\n{}{}{notes}",
        table(&["table", "rows", "keys", "skipped"], rows),
        table(&["table", "check", "result", "found"], findings)
    )
}

pub fn written(written: &Written) -> String {
    let immature = match written.immature {
        0 => String::new(),
        rows => format!(
            "Too recent for their outcomes, and so left with no label: {}\n",
            count(rows, "row")
        ),
    };
    format!(
        "Wrote {} of {} to {}\n{immature}{}",
        count(written.rows, "row"),
        count(written.columns, "column"),
        written.path.display(),
        lookups(&written.lookups, &written.tables)
    )
}

/// How each lookup fared. Both maps are by its alias.
fn lookups(lookups: &BTreeMap<String, Shares>, tables: &BTreeMap<String, String>) -> String {
    let table_of = |alias| tables.get(alias).cloned().unwrap_or_default();
    let rows = lookups.iter().map(|(alias, shares)| {
        let share = |rows: usize| percent(rows as f64 / shares.rows().max(1) as f64);
        let shares = [shares.found, shares.missing, shares.expired].map(share);
        [alias.clone(), table_of(alias)].into_iter().chain(shares)
    });
    let same_time = lookups.iter().filter(|(_, shares)| shares.same_time > 0);
    let same_time = same_time.map(|(alias, shares)| {
        let (rows, table) = (count(shares.same_time, "row"), table_of(alias));
        format!("\nLookup `{alias}`: {rows} had a row of table `{table}` at exactly their time.")
    });
    let mut same_time: String = same_time.collect();
    if !same_time.is_empty() {
        same_time += "\nSuch a row is seen only if its table says that it is known by then.\n";
    }
    table(&["lookup", "table", " found", "missing", "expired"], rows) + &same_time
}

pub fn published(tables: &[Published], pruned: &[String]) -> String {
    let rows = tables.iter().map(|table| {
        [
            table.table.clone(),
            table.rows.to_string(),
            table.keys.to_string(),
            table.skipped.to_string(),
        ]
    });
    format!(
        "Published {}{}.\n{}",
        count(tables.len(), "table"),
        if pruned.is_empty() { String::new() } else { format!(", and removed {}", names(pruned)) },
        table(&["table", "rows", "keys", "skipped"], rows)
    )
}

pub fn pushed(table: &str, pushed: &Pushed) -> String {
    let notes = [
        (pushed.filtered, "left out", " failing its `where`"),
        (pushed.skipped, "left out", " with a null key or time"),
        (pushed.erased, "left out", " with an erased value"),
        (pushed.duplicates, "left out", " that it has already"),
        (
            pushed.disagreements,
            "left out",
            " differing from an event that it has (`--correct` replaces one)",
        ),
        (pushed.revised, "took", " revising an event"),
        (pushed.deleted, "took", " marked `_deleted`"),
    ];
    let note =
        |&(rows, done, why): &(usize, &str, &str)| format!("; {done} {}{why}", count(rows, "row"));
    let notes: String = notes.iter().filter(|(rows, ..)| *rows > 0).map(note).collect();
    format!("Pushed {} to table `{table}`{notes}", count(pushed.rows, "row"))
}

pub fn versions(versions: &[Version]) -> String {
    let row = |version: &Version| {
        let state = if version.is_current {
            "current"
        } else if version.is_withdrawn {
            "rolled back"
        } else {
            ""
        };
        [format!("{:.12}", version.hash), version.fitted_at.clone(), state.to_owned()]
    };
    format!(
        "{} kept.\n{}",
        count(versions.len(), "bundle"),
        table(&["bundle", "fitted", ""], versions.iter().rev().map(row))
    )
}

pub fn scaffolded(path: &Path) -> String {
    match (path.is_dir(), path.display()) {
        (true, path) => {
            format!("Wrote {path}. Edit {path}/src/lib.rs, then run `skewless transform build`.")
        }
        (false, path) => {
            format!("Wrote {path}. Edit it, and try it with `skewless transform run`.")
        }
    }
}

pub fn built(modules: &[Built]) -> String {
    let module = |built: &Built| {
        let functions: String =
            built.functions.iter().map(|function| format!("  {function}\n")).collect();
        format!("Built module {} ({})\n{functions}", built.module, count(built.bytes, "byte"))
    };
    modules.iter().map(module).collect()
}

pub fn trial(expression: &str, trial: &Trial) -> String {
    const SHOWN: usize = 100;
    let headings: Vec<_> =
        trial.fields.iter().map(|field| field.name.as_str()).chain([expression]).collect();
    let row = |row| {
        trial.given.columns.iter().chain([&trial.results]).map(move |column| cell(column.get(row)))
    };
    let rows = trial.given.rows;
    let cut = if rows > SHOWN {
        format!(" (the first {SHOWN} are shown; --json gives all)")
    } else {
        String::new()
    };
    let shown = table(&headings, (0..rows.min(SHOWN)).map(row));
    format!(
        "{}\n{}{cut}, {:.1} ns per row",
        shown.trim_start(),
        count(rows, "row"),
        trial.ns_per_row
    )
}
