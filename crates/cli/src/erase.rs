//! `erase`: its arguments and its report.

use std::path::PathBuf;

use clap::Args;
use skewless::report::{ErasedTable, Erasure, Vocabulary};
use skewless::{Error, Project, Result};
use skewless_core::format::{count, names};

use crate::audit::LogUrl;
use crate::terminal::Terminal;

#[derive(Args)]
pub struct Erase {
    #[arg(value_name = "COLUMN=VALUE", value_parser = pair, required_unless_present = "from")]
    values: Vec<(String, String)>,
    /// A file with a COLUMN=VALUE on each line
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    #[command(flatten)]
    pub log: LogUrl,
}

fn pair(written: &str) -> Result<(String, String), &'static str> {
    let (column, value) = written.split_once('=').ok_or("write COLUMN=VALUE")?;
    Ok((column.to_owned(), value.to_owned()))
}

impl Erase {
    pub fn run(&self, project: &Project, terminal: &Terminal) -> Result<()> {
        let mut values = self.values.clone();
        if let Some(path) = &self.from {
            let text = std::fs::read_to_string(path).map_err(|why| Error::io("read", path, why))?;
            let lines = text.trim_start_matches('\u{feff}').lines().enumerate();
            for (row, line) in lines.filter(|(_, line)| !line.trim().is_empty()) {
                let refuse = |why| Error::input(why).in_row(row).within(path.display());
                values.push(pair(line).map_err(refuse)?);
            }
        }
        terminal.print(&project.erase(&values)?, describe)
    }
}

fn describe(
    Erasure { values, tables, published, predictions, dead_letters, bundles }: &Erasure,
) -> String {
    let mut removed = Vec::new();
    for ErasedTable { table, pushed, snapshots } in tables {
        let places = [(*pushed, "pushed row"), (*snapshots, "snapshot row")];
        let places = places.into_iter().filter(|(rows, _)| *rows > 0);
        let places: Vec<_> = places.map(|(rows, noun)| count(rows, noun)).collect();
        removed.push(format!("table `{table}`: {}", places.join(", ")));
    }
    let others = [(*predictions, "logged prediction"), (*dead_letters, "dead letter")].into_iter();
    removed.extend(others.filter(|(rows, _)| *rows > 0).map(|(rows, noun)| count(rows, noun)));
    let mut text = format!("Erased {}", count(*values, "value"));
    text += if removed.is_empty() {
        ". No pushed or logged row had to be removed.\n"
    } else {
        ", and removed:\n"
    };
    text.extend(removed.iter().map(|line| format!("  {line}\n")));
    if !published.is_empty() {
        text += &format!("Published again, without such rows: {}.\n", names(published));
    }
    text += "Sources are not changed, but such rows of theirs are left out from now on.\n";
    if !bundles.is_empty() {
        text += "These bundles hold an erased value in a vocabulary. Fit their models again, and delete them:\n";
    }
    for Vocabulary { model, path, features } in bundles {
        text += &format!("  {} (model `{model}`, {})\n", path.display(), names(features));
    }
    text
}
