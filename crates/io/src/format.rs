//! What format a file is in.

use std::path::Path;

use skewless_core::{Error, Kind, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Csv { delimiter: u8 },
    Parquet,
    Arrow,
}

impl Format {
    pub fn of(path: &Path) -> Result<Format> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match extension.as_str() {
            "csv" | "txt" => Ok(Format::Csv { delimiter: b',' }),
            "tsv" => Ok(Format::Csv { delimiter: b'\t' }),
            "parquet" | "pq" => Ok(Format::Parquet),
            "arrow" | "feather" | "ipc" => Ok(Format::Arrow),
            _ => Err(Error::new(
                Kind::Unsupported,
                format!("can't tell the format of {}", path.display()),
            )
            .hint("its name must end in .csv, .tsv, .parquet or .arrow")),
        }
    }
}
