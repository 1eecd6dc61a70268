//! The first rows of a source, from which its keys and time are guessed.

use skewless_core::{Batch, Field, Result};
use skewless_io::{Columns, Rows, written_bytes};

const SAMPLE_ROWS: usize = 100_000;
const SAMPLE_BYTES: usize = 128 << 20;

pub(super) fn read_sample(parts: &[Rows], fields: &[Field]) -> Result<Batch> {
    let (mut sample, mut bytes) = (Batch::for_fields(fields), 0);
    for part in parts {
        for batch in part.open(fields, Columns::Bound)?.converted() {
            let batch = batch?;
            sample.append(batch.rows, &batch.columns);
            bytes += written_bytes(&batch);
            if sample.rows >= SAMPLE_ROWS || bytes >= SAMPLE_BYTES {
                return Ok(sample);
            }
        }
    }
    Ok(sample)
}

pub(super) fn nulls(sample: &Batch, column: usize) -> usize {
    sample.columns[column].valid().iter().filter(|is_valid| !**is_valid).count()
}
