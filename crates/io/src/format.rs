//! What format a file is in, and how it is compressed. Its name says both.

use std::io::{self, Read, Write};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use skewless_core::{Error, Kind, Result};

use crate::damage::damaged;
use crate::{AtomicFile, storage};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Csv { delimiter: u8 },
    JsonLines,
    Parquet,
    Arrow,
    ArrowStream,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Codec {
    Plain,
    Gzip,
    Zstd,
}

pub(crate) type Text = Box<dyn Read + Send>;

impl Format {
    pub fn of(path: &Path) -> Result<(Format, Codec)> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let (name, codec) = match name.rsplit_once('.') {
            Some((name, "gz" | "gzip")) => (name, Codec::Gzip),
            Some((name, "zst" | "zstd")) => (name, Codec::Zstd),
            _ => (&*name, Codec::Plain),
        };
        let refuse = |hint: &str| {
            // A URL that holds a secret is refused without being shown.
            storage::resolve(Path::new(""), &path.to_string_lossy())?;
            let message = format!("can't tell the format of {}", path.display());
            Err(Error::new(Kind::Unsupported, message).hint(hint))
        };
        let format = match name.rsplit_once('.').unwrap_or_default().1 {
            "csv" | "txt" => Format::Csv { delimiter: b',' },
            "tsv" => Format::Csv { delimiter: b'\t' },
            "jsonl" | "ndjson" | "json" => Format::JsonLines,
            "parquet" | "pq" => Format::Parquet,
            "arrow" | "feather" | "ipc" => Format::Arrow,
            "arrows" => Format::ArrowStream,
            _ => {
                return refuse(
                    "its name must end in .csv, .tsv, .jsonl, .parquet or .arrow, and text may add .gz or .zst",
                );
            }
        };
        if codec != Codec::Plain && !format.is_text() {
            return refuse(
                "Parquet and Arrow compress inside the file: unpack it, or if it is not packed, drop the last extension",
            );
        }
        Ok((format, codec))
    }

    pub fn is_text(self) -> bool {
        matches!(self, Format::Csv { .. } | Format::JsonLines)
    }
}

impl Codec {
    pub fn reader(self, file: impl Read + Send + 'static) -> Result<Text> {
        Ok(match self {
            Codec::Plain => Box::new(file),
            Codec::Gzip => Box::new(MultiGzDecoder::new(file)),
            Codec::Zstd => Box::new(zstd::Decoder::new(file).map_err(damaged)?),
        })
    }

    pub fn writer(self, file: AtomicFile) -> io::Result<TextFile> {
        Ok(match self {
            Codec::Plain => TextFile::Plain(file),
            Codec::Gzip => TextFile::Gzip(GzEncoder::new(file, flate2::Compression::new(3)).into()),
            Codec::Zstd => {
                let mut encoder = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                TextFile::Zstd(encoder.into())
            }
        })
    }
}

pub(crate) enum TextFile {
    Plain(AtomicFile),
    Gzip(Box<GzEncoder<AtomicFile>>),
    Zstd(Box<zstd::Encoder<'static, AtomicFile>>),
}

impl TextFile {
    pub fn write_all(&mut self, text: &[u8]) -> io::Result<()> {
        match self {
            TextFile::Plain(file) => file.write_all(text),
            TextFile::Gzip(file) => file.write_all(text),
            TextFile::Zstd(file) => file.write_all(text),
        }
    }

    pub fn finish(self) -> io::Result<AtomicFile> {
        match self {
            TextFile::Plain(file) => Ok(file),
            TextFile::Gzip(file) => file.finish(),
            TextFile::Zstd(file) => file.finish(),
        }
    }
}
