//! `sql` and `backfill`: their arguments and their reports.

use std::path::PathBuf;

use clap::Args;
use skewless::sql::{Backfilled, Explored};
use skewless::{OutFile, Project, Result, time};
use skewless_core::format::count;

use crate::report;
use crate::terminal::Terminal;

const SHOWN_ROWS: usize = 100;

#[derive(Args)]
pub struct Sql {
    /// One SELECT, over the project's tables and named files
    query: String,
    /// Write all the rows here, in the format of its extension
    #[arg(short, long)]
    out: Option<PathBuf>,
    /// In CSV, put no ' before text that a spreadsheet would run
    #[arg(long, requires = "out")]
    verbatim: bool,
    /// The value of $NAME, as TOML spells it; anything else is text
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parameter)]
    params: Vec<(String, toml::Value)>,
    /// See only the rows that a snapshot of this time would, and set $as_of
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    as_of: Option<i64>,
}

#[derive(Args)]
pub struct Backfill {
    table: String,
    /// [default: the table's first snapshot]
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    from: Option<i64>,
    /// Included [default: now]
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    to: Option<i64>,
    /// Compute them again although they exist, as after a source was corrected
    #[arg(long)]
    force: bool,
}

fn parameter(written: &str) -> Result<(String, toml::Value), &'static str> {
    let (name, value) = written.split_once('=').ok_or("write NAME=VALUE")?;
    Ok((name.to_owned(), value.parse().unwrap_or_else(|_| value.into())))
}

impl Sql {
    pub fn run(self, project: &Project, terminal: &Terminal) -> Result<()> {
        let sql = skewless::sql::Sql {
            text: self.query,
            params: self.params.into_iter().collect(),
            as_of: self.as_of,
        };
        match self.out {
            Some(out) => {
                let out = OutFile::new(out).verbatim(self.verbatim);
                terminal.print(&project.write_sql(&sql, out)?, report::written)
            }
            None => terminal.print(
                &project.sql(&sql, (!terminal.is_json()).then_some(SHOWN_ROWS + 1))?,
                explored,
            ),
        }
    }
}

impl Backfill {
    pub fn run(self, project: &Project, terminal: &Terminal) -> Result<()> {
        let Backfill { table, from, to, force } = self;
        terminal.print(
            &project.backfill(&table, skewless::sql::Backfill { from, to, force })?,
            backfilled,
        )
    }
}

fn explored(Explored { fields, rows }: &Explored) -> String {
    let headings: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
    let row = |row| rows.columns.iter().map(move |column| report::cell(column.get(row)));
    let total = match rows.rows > SHOWN_ROWS {
        true => format!("The first {SHOWN_ROWS} rows are shown; -o and --json give all"),
        false => count(rows.rows, "row"),
    };
    format!("{}\n{total}", report::table(&headings, (0..rows.rows.min(SHOWN_ROWS)).map(row)))
        .trim_start()
        .to_owned()
}

fn backfilled(&Backfilled { ref table, computed, kept, outdated, rows }: &Backfilled) -> String {
    let notes = [(outdated, "in place of an earlier query's"), (kept, "were there already")];
    let notes: String = notes
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, what)| format!("; {number} {what}"))
        .collect();
    format!(
        "Computed {} of table `{table}`, with {}{notes}",
        count(computed, "snapshot"),
        count(rows, "row")
    )
}
