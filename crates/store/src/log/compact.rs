//! Keeps a log to few files, and rewrites each row only a few times in doing so.

use std::fs;

use skewless_core::{Error, Result};

use super::piece::{self, Piece};
use super::{Log, hold};

/// Compaction is due at this many segments, or this many bytes of them.
const SEGMENTS: usize = 32;
const SEGMENT_BYTES: u64 = 32 << 20;
/// A file this large is never merged again.
const FULL_BYTES: u64 = 256 << 20;

impl Log {
    /// Merges segments into Parquet, if that is due or `now`, and if no other process is at it.
    pub fn compact(&self, now: bool) -> Result<()> {
        if !self.exists() {
            return Ok(());
        }
        let compacting = hold(&self.folder.join(".compactor"), |_| Ok(()))?;
        if compacting.try_lock().is_err() {
            return Ok(());
        }
        let contents = self.contents()?;
        let due = to_merge(&contents.pieces, now)?;
        let columns = |piece: &Piece| {
            let schema = piece.schema()?;
            Ok(schema
                .fields()
                .iter()
                .map(|field| (field.name().clone(), field.data_type().clone()))
                .collect())
        };
        let columns: Vec<Vec<_>> = due.iter().map(columns).collect::<Result<_>>()?;
        // Files from before and after a change of definition stay apart, so that neither loses a column.
        let mut rest = due;
        for run in columns.chunk_by(|a, b| a == b).filter_map(|alike| rest.split_off(..alike.len()))
        {
            if run.len() > 1 || run[0].is_segment {
                Piece::write_merged(run)?;
            }
        }
        drop(contents);
        self.remove_leftovers()
    }

    /// Removes merged files, unless someone may be reading them, and what a crash left half written.
    fn remove_leftovers(&self) -> Result<()> {
        let (_writing, readers) = (self.lock()?, hold(&self.folder.join(".readers"), |_| Ok(()))?);
        if readers.try_lock().is_ok() {
            for Piece { path, .. } in piece::list(&self.folder)?.merged {
                fs::remove_file(&path).map_err(|error| Error::io("remove", &path, error))?;
            }
        }
        // With both locks held, no one else is writing here.
        skewless_io::storage::remove_abandoned(&self.folder)
    }
}

/// All the segments, and each earlier file that is no larger than all that follows it.
fn to_merge(pieces: &[Piece], now: bool) -> Result<&[Piece]> {
    let size = |piece: &Piece| {
        fs::metadata(&piece.path)
            .map(|file| file.len())
            .map_err(|error| Error::io("read", &piece.path, error))
    };
    let mut start = pieces.iter().position(|piece| piece.is_segment).unwrap_or(pieces.len());
    let segment_bytes = pieces[start..].iter().map(size).sum::<Result<u64>>()?;
    if start == pieces.len()
        || !(now || pieces.len() - start >= SEGMENTS || segment_bytes >= SEGMENT_BYTES)
    {
        return Ok(&[]);
    }
    // Segments aren't compressed, so they count for less.
    let mut bytes = segment_bytes / 4;
    while start > 0 && size(&pieces[start - 1])? <= bytes.min(FULL_BYTES) {
        start -= 1;
        bytes += size(&pieces[start])?;
    }
    Ok(&pieces[start..])
}
