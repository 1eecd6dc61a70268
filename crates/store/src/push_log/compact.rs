//! Keeps a log to few files, and rewrites each row only a few times in doing so.

use skewless_core::Result;

use super::log_file::LogFile;

/// Compaction is due at this many segments, or this many bytes of them.
const SEGMENTS: usize = 32;
const SEGMENT_BYTES: u64 = 32 << 20;
/// A file this large is never merged again.
const FULL_BYTES: u64 = 256 << 20;

/// The runs of files that should each become one, if compaction is due among the first `pushes`.
pub(super) fn runs_to_merge(files: &[LogFile], pushes: u64) -> Result<Vec<&[LogFile]>> {
    let mut due = to_merge(&files[..files.partition_point(|file| file.name.last <= pushes)])?;
    let columns: Vec<_> = due.iter().map(LogFile::columns).collect::<Result<_>>()?;
    // Files from before and after a change of definition stay apart, so that neither loses a column.
    let runs = columns.chunk_by(|a, b| a == b).filter_map(|alike| due.split_off(..alike.len()));
    Ok(runs.filter(|run| run.len() > 1 || run[0].name.is_segment).collect())
}

/// All the segments, and each earlier file that is no larger than all that follows it.
fn to_merge(files: &[LogFile]) -> Result<&[LogFile]> {
    let mut start = files.iter().position(|file| file.name.is_segment).unwrap_or(files.len());
    let segment_bytes = files[start..].iter().map(LogFile::bytes).sum::<Result<u64>>()?;
    if files.len() - start < SEGMENTS && segment_bytes < SEGMENT_BYTES {
        return Ok(&[]);
    }
    // Segments aren't compressed, so they count for less.
    let mut bytes = segment_bytes / 4;
    while start > 0 && files[start - 1].bytes()? <= bytes.min(FULL_BYTES) {
        start -= 1;
        bytes += files[start].bytes()?;
    }
    Ok(&files[start..])
}
