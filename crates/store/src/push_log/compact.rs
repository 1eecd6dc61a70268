//! Keeps a log to few files, and rewrites each row only a few times in doing so.

use skewless_core::Result;

use super::piece::Piece;

/// Compaction is due at this many segments, or this many bytes of them.
const SEGMENTS: usize = 32;
const SEGMENT_BYTES: u64 = 32 << 20;
/// A file this large is never merged again.
const FULL_BYTES: u64 = 256 << 20;

/// The runs of files that should each become one, if compaction is due or wanted `now`.
pub(super) fn runs_to_merge(pieces: &[Piece], now: bool) -> Result<Vec<&[Piece]>> {
    let mut due = to_merge(pieces, now)?;
    let columns: Vec<_> = due.iter().map(Piece::columns).collect::<Result<_>>()?;
    // Files from before and after a change of definition stay apart, so that neither loses a column.
    let runs = columns.chunk_by(|a, b| a == b).filter_map(|alike| due.split_off(..alike.len()));
    Ok(runs.filter(|run| run.len() > 1 || run[0].is_segment).collect())
}

/// All the segments, and each earlier file that is no larger than all that follows it.
fn to_merge(pieces: &[Piece], now: bool) -> Result<&[Piece]> {
    let mut start = pieces.iter().position(|piece| piece.is_segment).unwrap_or(pieces.len());
    let segment_bytes = pieces[start..].iter().map(Piece::bytes).sum::<Result<u64>>()?;
    if start == pieces.len()
        || !(now || pieces.len() - start >= SEGMENTS || segment_bytes >= SEGMENT_BYTES)
    {
        return Ok(&[]);
    }
    // Segments aren't compressed, so they count for less.
    let mut bytes = segment_bytes / 4;
    while start > 0 && pieces[start - 1].bytes()? <= bytes.min(FULL_BYTES) {
        start -= 1;
        bytes += pieces[start].bytes()?;
    }
    Ok(&pieces[start..])
}
