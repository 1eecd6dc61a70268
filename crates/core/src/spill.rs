//! A file for what doesn't fit in memory. It has no name, so it goes when the process does.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

pub struct Spill {
    folder: PathBuf,
    file: Mutex<File>,
}

/// Where a [`Spill`] put something.
#[derive(Clone, Copy)]
pub struct Ticket {
    offset: u64,
    length: usize,
}

impl Spill {
    pub fn new(folder: &Path) -> Result<Spill> {
        let file = tempfile::tempfile_in(folder).map_err(|error| failed(folder, error))?;
        Ok(Spill { folder: folder.to_owned(), file: Mutex::new(file) })
    }

    pub fn put(&self, item: &impl Serialize) -> Result<Ticket> {
        let bytes = postcard::to_allocvec(item).expect("spilled items are plain data");
        self.with_file(|file| {
            let offset = file.seek(SeekFrom::End(0))?;
            file.write_all(&bytes).map(|()| Ticket { offset, length: bytes.len() })
        })
    }

    pub fn get<T: DeserializeOwned>(&self, ticket: Ticket) -> Result<T> {
        let mut bytes = vec![0; ticket.length];
        self.with_file(|file| {
            file.seek(SeekFrom::Start(ticket.offset))?;
            file.read_exact(&mut bytes)
        })?;
        postcard::from_bytes(&bytes).map_err(|error| failed(&self.folder, error))
    }

    fn with_file<T>(&self, work: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T> {
        work(&mut self.file.lock().unwrap_or_else(PoisonError::into_inner))
            .map_err(|error| failed(&self.folder, error))
    }
}

fn failed(folder: &Path, cause: impl Into<crate::AnyError>) -> Error {
    Error::io("spill to", folder, cause)
        .hint("free some disk, set SKEWLESS_SCRATCH to another folder, or raise --memory")
}
