//! Checksums of whole files, which show damage on a disk or on the way.

use std::fs::File;
use std::hash::Hasher;
use std::io::{self, BufRead, BufReader, Seek};
use std::path::Path;

use skewless_core::{Error, Result};
use twox_hash::XxHash64;

/// XXH64 with a seed of zero, as `xxhsum` prints it. It leaves the file at its start.
pub(super) fn checksum(mut file: &File) -> io::Result<u64> {
    file.rewind()?;
    let (mut reader, mut hash) = (BufReader::with_capacity(64 << 10, file), XxHash64::default());
    while let bytes @ [_, ..] = reader.fill_buf()? {
        hash.write(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    file.rewind().map(|()| hash.finish())
}

pub fn verify(path: &Path, file: &File, expected: u64) -> Result<()> {
    let found = checksum(file).map_err(|error| Error::io("read", path, error))?;
    if found == expected { Ok(()) } else { Err(damaged(path)) }
}

/// The error for a file that isn't as it was written.
pub fn damaged(path: &Path) -> Error {
    Error::io("read", path, "it is damaged: its contents don't match its checksum")
        .hint("restore the file from a backup")
}
