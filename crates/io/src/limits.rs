//! How much is read at once, and how much a request may stand for.

use skewless_core::{Error, Kind, Result, format};

/// Small enough for a chunk's columns to stay in cache, and large enough to spread its overheads.
pub(crate) const CHUNK_ROWS: usize = 8192;
/// A chunk of wide rows ends early at about this. Several are under way on each core.
pub(crate) const CHUNK_BYTES: usize = 4 << 20;
/// What any value takes in a column, apart from its text or items.
pub(crate) const VALUE_BYTES: usize = 8;
/// The longest row of a text file.
pub(crate) const ROW_BYTES: u64 = 64 << 20;

pub(crate) fn row_too_long() -> Error {
    let limit = format::count(ROW_BYTES as usize, "byte");
    Error::new(Kind::TooLarge, format!("the row is longer than {limit}"))
}

pub(crate) fn too_many_rows(most: usize) -> Error {
    Error::new(Kind::TooLarge, format!("there are more than {}", format::count(most, "row")))
        .hint("send them in several requests")
}

/// The most that a request's body may decode to.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub rows: usize,
    pub bytes: usize,
}

impl Bounds {
    pub fn check_bytes(self, bytes: usize) -> Result<()> {
        DecodeBudget::new(self.bytes).spend(bytes as u64)
    }

    pub(crate) fn check_rows(self, rows: u64) -> Result<()> {
        if rows > self.rows as u64 { Err(too_many_rows(self.rows)) } else { Ok(()) }
    }
}

/// Bytes of memory, or of work, that decoding may still cost.
pub(crate) struct DecodeBudget {
    pub most: usize,
    spent: u64,
}

impl DecodeBudget {
    pub fn new(most: usize) -> DecodeBudget {
        DecodeBudget { most, spent: 0 }
    }

    pub fn spend(&mut self, bytes: u64) -> Result<()> {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent <= self.most as u64 {
            return Ok(());
        }
        let message = format!("it expands to more than {}", format::count(self.most, "byte"));
        Err(Error::new(Kind::TooLarge, message).hint("send the rows in several requests"))
    }

    pub fn spend_each(&mut self, count: u64, bytes: u64) -> Result<()> {
        self.spend(count.saturating_mul(bytes))
    }
}
