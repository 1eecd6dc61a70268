//! `add`: its arguments and its report.

use clap::Args;
use skewless::add::{AddOptions, Added, TimeColumn};
use skewless::{Project, Result};
use skewless_core::format;

use crate::input::CsvFlags;
use crate::terminal::Terminal;

#[derive(Args)]
pub struct Add {
    /// A file, folder or glob of CSV, JSON Lines, Parquet or Arrow
    #[arg(value_name = "FILE")]
    source: String,
    /// The table's name [default: the file's]
    #[arg(long)]
    name: Option<String>,
    /// The columns that rows are looked up by [default: a guess]
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    keys: Vec<String>,
    /// The column that holds each row's time [default: a guess]
    #[arg(long, value_name = "COLUMN")]
    time: Option<String>,
    /// Make a static table, although a column holds times
    #[arg(long, conflicts_with = "time")]
    no_time: bool,
    #[command(flatten)]
    csv: CsvFlags,
}

impl Add {
    pub fn run(self, project: &Project, terminal: &Terminal) -> Result<()> {
        let Add { source, name, keys, time, no_time, csv } = self;
        let untold = if no_time { TimeColumn::None } else { TimeColumn::Guess };
        let options = AddOptions {
            name,
            keys,
            time: time.map_or(untold, TimeColumn::Named),
            csv: csv.into(),
        };
        terminal.print(&project.add_table(&source, &options)?, report)
    }
}

fn report(Added { table, path, rows, definition, .. }: &Added) -> String {
    let (rows, path) = (format::count(*rows, "row"), path.display());
    format!(
        "{definition}\nadded table `{table}` ({rows}) to {path}: review it there, then run `skewless check`"
    )
}
