//! One key's rows from history, as the store holds them.

use skewless_core::{Result, Type};

use super::index::Index;
use super::row::{self, StoredRow};
use crate::history::StoredVersion;

pub(super) struct Encoded {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Encoded {
    pub fn new<'h>(rows: impl Iterator<Item = StoredVersion<'h>>, index: &Index) -> Encoded {
        let (mut bytes, keeps_stamps) = (Vec::with_capacity(128), index.keeps_stamps());
        let encode = |row| {
            row::encode(row, keeps_stamps, &mut bytes);
            bytes.len()
        };
        let ends = rows.map(encode).collect();
        Encoded { bytes, ends }
    }

    pub fn rows<'a>(&'a self, types: &'a [Type]) -> Result<Vec<StoredRow<'a>>> {
        let starts = [0].iter().chain(&self.ends);
        starts
            .zip(&self.ends)
            .map(|(&start, &end)| StoredRow::new(&self.bytes[start..end], types))
            .collect()
    }
}
