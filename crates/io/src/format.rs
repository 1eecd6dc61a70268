//! What format a file is in, and how it is compressed. Its name says both, or else its first bytes.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use skewless_core::{Error, Kind, Result};

use crate::damage::damaged;
use crate::storage::{self, AtomicFile};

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

pub(crate) type TextReader = Box<dyn Read + Send>;

/// Extensions that tell only how a file, or the pages in it, are compressed.
const CODECS: [&str; 8] = ["br", "brotli", "gz", "gzip", "lz4", "snappy", "zst", "zstd"];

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
            "parquet" | "parq" | "pq" => Format::Parquet,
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

    /// Of a file to be read. Athena, Hive and Firehose give theirs no extension, and pandas' manual
    /// calls one `.parquet.gzip`. CSV isn't told this way, since any text would pass for it.
    pub fn of_file(path: &Path, file: &mut File) -> Result<(Format, Codec)> {
        Format::of(path).or_else(|unnamed| {
            let Ok(start) = first_bytes(file, Codec::Plain) else { return Err(unnamed) };
            let codec = match start[..] {
                [0x1f, 0x8b, ..] => Codec::Gzip,
                [0x28, 0xb5, 0x2f, 0xfd, ..] => Codec::Zstd,
                _ => Codec::Plain,
            };
            let format = match (&first_bytes(file, codec).unwrap_or_default()[..], codec) {
                (b"PAR1", Codec::Plain) => Format::Parquet,
                ([b'{', b'"', ..], _) => Format::JsonLines,
                ([b'O', b'R', b'C', _] | b"Obj\x01", _) => {
                    return Err(unnamed.hint("ORC and Avro can't be read: export it as Parquet"));
                }
                _ => return Err(unnamed),
            };
            // `a.parquet.bak` beside `a.parquet` would count its rows twice.
            let is_codec = |ending: &OsStr| CODECS.iter().any(|codec| ending == *codec);
            if path.extension().is_none_or(is_codec) { Ok((format, codec)) } else { Err(unnamed) }
        })
    }

    pub fn is_text(self) -> bool {
        matches!(self, Format::Csv { .. } | Format::JsonLines)
    }
}

/// Leaves the file at its start.
pub(crate) fn first_bytes(file: &mut File, codec: Codec) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let text = codec.reader(file.try_clone()?).map_err(io::Error::other)?;
    text.take(4).read_to_end(&mut bytes)?;
    file.rewind().map(|()| bytes)
}

impl Codec {
    pub fn reader(self, file: impl Read + Send + 'static) -> Result<TextReader> {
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
