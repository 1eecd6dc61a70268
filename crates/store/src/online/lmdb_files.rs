//! The embedded store's files: mapping them, refusing those that are unsafe, and replacing them.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use heed::{Env, EnvOpenOptions, MdbError, WithoutTls};
use skewless_core::{Error, Kind, Result};
use skewless_io::storage::sync_folder;

use crate::file_lock;

const DATA: &str = "data.mdb";
const READERS: &str = "lock.mdb";
const WRITER: &str = "writer.lock";
/// Shared while the store is opened without the writer's lock, and held while its files are replaced.
const OPENING: &str = "opening.lock";
/// A folder with a smaller copy of the store, until that takes its place.
const NEXT: &str = "next";

/// Address space, not disk: the file grows only as it is written.
const MAP_BYTES: usize = 1 << 40;
/// Where address space is limited, the map grows by doubling, in multiples of this.
const MAP_STEP: usize = 32 << 20;
/// Earlier releases may leave this many free pages unwritten at the file's end.
const UNWRITTEN_PAGES: u64 = 16;

/// The folder's files as they were at one moment.
#[derive(Clone, Copy)]
pub(super) struct Files {
    inodes: [u64; 2],
    pub bytes: u64,
}

impl Files {
    /// `None` if there is no store in the folder.
    pub fn in_folder(folder: &Path) -> Option<Files> {
        let data = folder.join(DATA).metadata().ok()?;
        let readers = folder.join(READERS).metadata().map_or(0, |readers| inode(&readers));
        Some(Files { inodes: [inode(&data), readers], bytes: data.len() })
    }

    /// Whether they have been neither deleted, replaced nor cut since.
    pub fn are_still_in(self, folder: &Path) -> bool {
        Files::in_folder(folder)
            .is_some_and(|now| now.inodes == self.inodes && now.bytes >= self.bytes)
    }
}

#[cfg(unix)]
fn inode(file: &fs::Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(file)
}

/// Elsewhere, a file that is mapped can't be deleted.
#[cfg(not(unix))]
fn inode(_: &fs::Metadata) -> u64 {
    0
}

/// Held to open, write or replace the files. LMDB's own lock is in a file that gets replaced.
pub(super) fn lock(folder: &Path) -> Result<File> {
    let path = folder.join(WRITER);
    File::options()
        .append(true)
        .create(true)
        .open(&path)
        .map_err(|error| unopened(folder, error.into()))?;
    file_lock::hold(&path, || "the online store".into(), File::try_lock)
}

/// Keeps the files from being replaced, which takes two steps.
pub(super) fn hold_in_place(folder: &Path) -> Result<File> {
    file_lock::hold(&folder.join(OPENING), || "the online store".into(), File::try_lock_shared)
}

/// Whether no release that keeps the file at its full length has opened the store yet.
pub(super) fn is_from_earlier_release(folder: &Path) -> bool {
    !folder.join(WRITER).exists()
}

/// Maps the store, with more room than a map that it has `outgrown`.
pub(super) fn map(folder: &Path, outgrown: usize) -> Result<Env<WithoutTls>> {
    let open = |bytes: usize| {
        let mut options = EnvOpenOptions::new().read_txn_without_tls();
        options.map_size(bytes.next_multiple_of(MAP_STEP)).max_dbs(5).max_readers(4096);
        // SAFETY: only LMDB writes these files, under its own lock, and heed maps them once a process.
        #[allow(unsafe_code)]
        unsafe {
            options.open(folder)
        }
    };
    let needed = outgrown.max(Files::in_folder(folder).map_or(0, |files| files.bytes as usize));
    let mut opened = open(MAP_BYTES.max(2 * needed));
    for bytes in [2 * needed + MAP_STEP, needed + MAP_STEP] {
        if matches!(&opened, Err(heed::Error::Io(error)) if error.kind() == ErrorKind::OutOfMemory)
        {
            opened = open(bytes);
        }
    }
    let env = opened.map_err(|error| unopened(folder, error))?;
    // The first read takes the lock that stands for this process's id.
    env.read_txn().map(drop).map_err(|error| match error {
        heed::Error::Io(error) if error.kind() == ErrorKind::WouldBlock => shares_an_id(folder),
        error => unopened(folder, error),
    })?;
    Ok(env)
}

/// The length that the file must have for every page in use to be in it, and the size of a page.
fn full_length(env: &Env<WithoutTls>) -> (u64, u64) {
    let page = u64::from(env.unnamed_database_stat().page_size);
    ((env.info().last_page_number as u64 + 1) * page, page)
}

pub(super) fn has_full_length(env: &Env<WithoutTls>) -> bool {
    let (full, _) = full_length(env);
    Files::in_folder(env.path()).is_some_and(|files| files.bytes >= full)
}

/// Reading a mapped page beyond the end of its file would kill the process.
pub(super) fn check_length(env: &Env<WithoutTls>, is_from_earlier_release: bool) -> Result<()> {
    let ((full, page), folder) = (full_length(env), env.path());
    let bytes = Files::in_folder(folder).map_or(0, |files| files.bytes);
    let may_lack =
        if is_from_earlier_release && bytes.is_multiple_of(page) { UNWRITTEN_PAGES } else { 0 };
    if bytes + may_lack * page >= full {
        return keep_full_length(env);
    }
    let cause = format!("{DATA} has been cut short, to {bytes} of its {full} bytes");
    Err(beyond_repair(folder, cause))
}

/// LMDB doesn't write free pages at the file's end, which would look like a cut.
pub(super) fn keep_full_length(env: &Env<WithoutTls>) -> Result<()> {
    let ((full, _), path) = (full_length(env), env.path().join(DATA));
    let extend = || match path.metadata()?.len() < full {
        true => File::options().write(true).open(&path)?.set_len(full),
        false => Ok(()),
    };
    extend().map_err(|error: io::Error| Error::io("extend", &path, error))
}

/// An empty folder for the store's next file.
pub(super) fn prepare_next(folder: &Path) -> Result<PathBuf> {
    let next = folder.join(NEXT);
    discard_next(folder);
    fs::create_dir(&next).map_err(|error| Error::io("create", &next, error))?;
    Ok(next)
}

pub(super) fn discard_next(folder: &Path) {
    drop(fs::remove_dir_all(folder.join(NEXT)));
}

/// Puts the next file in place, if there is one. It can be done again after a crash at any point.
pub(super) fn install_next(folder: &Path) -> Result<bool> {
    let (next, data) = (folder.join(NEXT).join(DATA), folder.join(DATA));
    if !next.exists() {
        return Ok(false);
    }
    let _no_opening =
        file_lock::hold(&folder.join(OPENING), || "the online store".into(), File::try_lock)?;
    let replace = || {
        // So that whoever could use the old files can use the new ones.
        let (readers, old) = (folder.join(NEXT).join(READERS), data.metadata()?);
        for file in [&readers, &next].into_iter().filter(|file| file.exists()) {
            fs::set_permissions(file, old.permissions())?;
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, chown};
                chown(file, Some(old.uid()), Some(old.gid()))
                    .or_else(|_| chown(file, None, Some(old.gid())))
                    .ok();
            }
        }
        // The table of readers belongs to one file.
        if readers.exists() {
            fs::rename(readers, folder.join(READERS))?;
        }
        fs::rename(&next, &data)
    };
    replace().map_err(|error| Error::io("replace", &data, error))?;
    discard_next(folder);
    sync_folder(folder).map(|()| true)
}

pub(super) fn unopened(folder: &Path, cause: heed::Error) -> Error {
    let hint = match &cause {
        heed::Error::Mdb(MdbError::Invalid | MdbError::Corrupted | MdbError::PageNotFound) => {
            return beyond_repair(folder, format!("{DATA} is damaged"));
        }
        heed::Error::Io(error) if error.kind() == ErrorKind::OutOfMemory => {
            "the whole file is mapped, which takes address space but not memory: raise `ulimit -v`"
        }
        heed::Error::Io(error)
            if matches!(
                error.kind(),
                ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem
            ) =>
        {
            "even its readers write to its lock file, so the folder must be writable"
        }
        _ => return Error::io("open the online store in", folder, cause),
    };
    Error::io("open the online store in", folder, cause).hint(hint)
}

fn beyond_repair(folder: &Path, cause: String) -> Error {
    Error::io("open the online store in", folder, cause)
        .hint("delete that folder and run `skewless publish`, which rebuilds it from history")
}

fn shares_an_id(folder: &Path) -> Error {
    let cause = format!(
        "a process in another container has it open with the same process id ({}), and LMDB tells its readers apart by that",
        std::process::id()
    );
    Error::io("open the online store in", folder, cause).hint(
        "run both in one container, share process ids (`--pid=container:NAME` in Docker, `shareProcessNamespace` in a pod), or use a shared store",
    )
}

pub(super) fn deleted(folder: &Path) -> Error {
    let message = format!("the online store in {} has been deleted", folder.display());
    Error::new(Kind::Unavailable, message).hint("run `skewless publish`")
}
