//! The zip, and the manifest that versions it and vouches for each file.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use skewless_core::{AnyError, Error, Kind, Result};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipArchive, ZipWriter};

/// The newest format that this release reads, and the one that it writes.
pub const FORMAT: u32 = 2;
const MANIFEST: &str = "manifest.json";
/// The most that a bundle's files may unpack to, together.
const MOST_BYTES: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    pub format: u32,
    pub skewless: String,
    pub model: String,
    pub modules: Vec<ModuleEntry>,
    /// The SHA-256 of each file.
    pub files: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ModuleEntry {
    pub name: String,
    pub file: String,
    pub is_standard: bool,
}

pub(super) struct Archive {
    pub manifest: Manifest,
    files: BTreeMap<String, Vec<u8>>,
}

impl Archive {
    pub fn new(model: &str) -> Archive {
        let (skewless, model) = (env!("CARGO_PKG_VERSION").to_owned(), model.to_owned());
        Archive {
            manifest: Manifest {
                format: FORMAT,
                skewless,
                model,
                modules: Vec::new(),
                files: BTreeMap::new(),
            },
            files: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, name: &str, bytes: Vec<u8>) {
        self.manifest.files.insert(name.to_owned(), sha256(&bytes));
        self.files.insert(name.to_owned(), bytes);
    }

    pub fn add_json(&mut self, name: &str, value: &impl Serialize) {
        self.add(name, to_json(value));
    }

    /// The same files give the same bytes: no clock goes into the zip.
    pub fn write(&self) -> Result<Vec<u8>> {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .last_modified_time(DateTime::default());
        let manifest = to_json(&self.manifest);
        let write = || {
            let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
            for (name, bytes) in [(MANIFEST, &manifest)]
                .into_iter()
                .chain(self.files.iter().map(|(name, bytes)| (&**name, bytes)))
            {
                zip.start_file(name, options)?;
                zip.write_all(bytes)?;
            }
            zip.finish().map(Cursor::into_inner)
        };
        write().map_err(|error| Error::wrap(Kind::Internal, error).context("can't pack the bundle"))
    }

    /// Unpacks and verifies every file. Also returns the hash of the manifest.
    pub fn read(bytes: &[u8]) -> Result<(Archive, String)> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let not_a_bundle = |error| {
            Error::wrap(Kind::Bundle, error).context("this is not a bundle, or it is damaged")
        };
        let mut zip = ZipArchive::new(Cursor::new(bytes)).map_err(not_a_bundle)?;
        if zip.decompressed_size().is_none_or(|size| size > MOST_BYTES.into()) {
            return Err(Error::bundle(format!(
                "the bundle unpacks to more than {} MiB",
                MOST_BYTES >> 20
            )));
        }
        let mut unpack = |name: &str| {
            let entry = zip.by_name(name).map_err(|error| damaged(name, error))?;
            // No further than the size that was checked, whatever the stream holds.
            let (size, mut bytes) = (entry.size(), Vec::new());
            entry.take(size + 1).read_to_end(&mut bytes).map_err(|error| damaged(name, error))?;
            Ok(bytes)
        };
        let text = unpack(MANIFEST)?;
        let Version { format } = from_json(MANIFEST, &text)?;
        if format > FORMAT {
            let message = format!(
                "the bundle is in format {format}, which is newer than this release's format {FORMAT}"
            );
            return Err(Error::bundle(message).hint("upgrade Skewless"));
        }
        let manifest: Manifest = from_json(MANIFEST, &text)?;
        let verified = |(name, hash): (&String, &String)| match unpack(name)? {
            bytes if sha256(&bytes) == *hash => Ok((name.clone(), bytes)),
            _ => Err(damaged(name, "it doesn't match its hash in the manifest")),
        };
        let files = manifest.files.iter().map(verified).collect::<Result<_>>()?;
        Ok((Archive { manifest, files }, sha256(&text)))
    }

    pub fn file(&self, name: &str) -> Result<&[u8]> {
        self.files
            .get(name)
            .map(Vec::as_slice)
            .ok_or_else(|| damaged(name, "the manifest doesn't list it"))
    }

    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        from_json(name, self.file(name)?)
    }

    pub fn sizes(&self) -> Vec<(String, usize)> {
        self.files.iter().map(|(name, bytes)| (name.clone(), bytes.len())).collect()
    }
}

fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec_pretty(value).expect("a bundle's parts are plain data")
}

fn from_json<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|error| damaged(name, error))
}

fn damaged(name: &str, cause: impl Into<AnyError>) -> Error {
    Error::wrap(Kind::Bundle, cause)
        .context(format_args!("the bundle is damaged: {name}"))
        .hint("copy it again, or fit the model again")
}

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_has_its_parsers_error_as_its_source() {
        let error = Archive::read(b"not a zip").err().unwrap();
        assert!(error.find_source::<zip::result::ZipError>().is_some(), "{error}");
        let error = from_json::<u32>("a.json", b"\n\n?").unwrap_err();
        assert_eq!(error.find_source::<serde_json::Error>().unwrap().line(), 3);
        let said = "the bundle is damaged: a.json: expected value at line 3 column 1";
        assert_eq!(error.message(), said);
    }
}
