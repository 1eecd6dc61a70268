//! Arguments that several commands take: input rows, how a CSV was saved, and sizes.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use skewless::defs::{Csv, Dates, Decimal, Mark};
use skewless::{Result, Rows};

#[derive(Args)]
pub struct Input {
    /// A file, folder or glob of CSV, JSON Lines, Parquet or Arrow
    rows: PathBuf,
    #[command(flatten)]
    csv: CsvFlags,
}

impl Input {
    pub fn rows(self) -> Result<Rows> {
        Ok(Rows::CsvFile(self.rows, self.csv.into()))
    }
}

const CSV: &str = "How a CSV was saved";

#[derive(Args)]
pub(crate) struct CsvFlags {
    /// What stands between cells, such as ';' or tab
    #[arg(long, value_name = "MARK", help_heading = CSV)]
    separator: Option<Mark>,
    /// What comes before a quote inside a quoted cell, such as '\'
    #[arg(long, value_name = "MARK", help_heading = CSV)]
    escape: Option<Mark>,
    /// The decimal mark: '.' or ','
    #[arg(long, value_name = "MARK", help_heading = CSV)]
    decimal: Option<Decimal>,
    /// What groups thousands, such as ',' or ' '
    #[arg(long, value_name = "MARK", help_heading = CSV)]
    thousands: Option<Mark>,
    /// dmy, mdy, or a format such as '%d.%m.%y %H:%M'
    #[arg(long, value_name = "FORM", help_heading = CSV)]
    dates: Option<Dates>,
    /// Such as windows-1252 [default: UTF-8, or what a byte order mark says]
    #[arg(long, value_name = "LABEL", help_heading = CSV)]
    encoding: Option<String>,
    /// The header's line, counted from 1
    #[arg(long, value_name = "LINE", help_heading = CSV)]
    header: Option<NonZeroUsize>,
    /// A cell that means null. May be repeated
    #[arg(long = "null", value_name = "TEXT", allow_hyphen_values = true, help_heading = CSV)]
    nulls: Vec<String>,
    /// Pass over lines that hold only separators
    #[arg(long, help_heading = CSV)]
    skip_blank_rows: bool,
}

impl From<CsvFlags> for Csv {
    fn from(flags: CsvFlags) -> Csv {
        Csv {
            separator: flags.separator,
            escape: flags.escape,
            decimal: flags.decimal,
            thousands: flags.thousands,
            dates: flags.dates,
            encoding: flags.encoding,
            header: flags.header,
            nulls: flags.nulls,
            skip_blank_rows: flags.skip_blank_rows,
        }
    }
}

/// A number of bytes, or a size such as 2GB.
pub fn size(written: &str) -> Result<usize, String> {
    Ok(usize::try_from(written.parse::<bytesize::ByteSize>()?.as_u64()).unwrap_or(usize::MAX))
}
