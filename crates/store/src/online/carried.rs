//! The old rows that one publish leaves for the next, so that it needn't read the files they came from.
//!
//! For each key that had any row before a boundary, they are the rows from before it that the online
//! table keeps, and a ledger of those that it doesn't. They are in the order that they are staged.

use std::fmt;
use std::io::{self, BufRead, Read};
use std::ops::{ControlFlow, RangeInclusive};

use skewless_core::{Error, Kind, Result, Type};

use super::errors::damaged;
use super::node::Ledger;
use super::row::StoredRow;
use crate::rules::{FOR_EVER, Horizon, NEVER, Row, Timeline, Visitor};

/// The source of the error of a publish that can't do without the older files after all.
#[derive(Debug)]
pub struct NeedsOlderRows;

impl fmt::Display for NeedsOlderRows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("rows are needed that the last publish didn't keep")
    }
}

impl std::error::Error for NeedsOlderRows {}

/// One key's. As bytes: the index's place, the ledger's two times, and the number of rows, each in 8
/// bytes; then the key and each row, after its length in 8 bytes.
#[derive(Default)]
pub(super) struct Carried {
    place: usize,
    pub key: Vec<u8>,
    pub ledger: Ledger,
    rows: Vec<Vec<u8>>,
}

pub(super) fn encode(place: usize, key: &[u8], ledger: Ledger, rows: &[StoredRow<'_>]) -> Vec<u8> {
    let words = [place as i64, ledger.dropped_until, ledger.dropped_ended, rows.len() as i64];
    let mut out = words.map(i64::to_le_bytes).concat();
    for part in [key].into_iter().chain(rows.iter().map(|row| row.bytes)) {
        out.extend((part.len() as u64).to_le_bytes());
        out.extend_from_slice(part);
    }
    out
}

impl Carried {
    fn read(from: &mut dyn BufRead) -> io::Result<Option<Carried>> {
        fn word(from: &mut dyn BufRead) -> io::Result<i64> {
            let mut word = [0; 8];
            from.read_exact(&mut word).map(|()| i64::from_le_bytes(word))
        }
        fn part(from: &mut dyn BufRead) -> io::Result<Vec<u8>> {
            let (length, mut bytes) = (word(from)?, Vec::new());
            from.take(length.cast_unsigned()).read_to_end(&mut bytes).map(|_| bytes)
        }
        if from.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let [place, dropped_until, dropped_ended, rows] =
            [word(from)?, word(from)?, word(from)?, word(from)?];
        Ok(Some(Carried {
            place: place as usize,
            ledger: Ledger { dropped_until, dropped_ended, last_node: 0 },
            key: part(from)?,
            rows: (0..rows).map(|_| part(from)).collect::<io::Result<_>>()?,
        }))
    }

    pub fn bytes(&self) -> usize {
        self.key.len() + self.rows.iter().map(Vec::len).sum::<usize>()
    }

    pub fn rows<'a>(&'a self, types: &'a [Type]) -> Result<Vec<StoredRow<'a>>> {
        self.rows.iter().map(|bytes| StoredRow::new(bytes, types)).collect()
    }

    /// Fails if a lookup may need a row that wasn't carried, as the one that hid it has gone. `rows`
    /// are the carried ones and all that follow.
    pub fn check_suffices(&self, horizon: Horizon<'_>, rows: &[StoredRow<'_>]) -> Result<()> {
        let (Ledger { dropped_until, dropped_ended, .. }, floor) = (self.ledger, horizon.floor);
        let hides_them = |row: &StoredRow<'_>| {
            (dropped_until + 1..floor).contains(&row.time())
                && row.known() <= floor
                && row.until() == FOR_EVER
        };
        let suffices = dropped_ended <= floor
            || dropped_until < horizon.expired_before().unwrap_or(NEVER)
            || rows.iter().any(hides_them);
        if suffices { Ok(()) } else { Err(Error::wrap(Kind::Internal, NeedsOlderRows)) }
    }
}

/// Reads what a publish left.
pub struct CarriedRows {
    /// It has all that is needed of the rows before this time.
    pub(super) boundary: i64,
    from: Box<dyn BufRead + Send + Sync>,
    next: Option<Carried>,
}

impl CarriedRows {
    pub fn new(boundary: i64, from: impl BufRead + Send + Sync + 'static) -> CarriedRows {
        CarriedRows { boundary, from: Box::new(from), next: None }
    }

    /// The next key's, if that is of the index at this place, and `wanted`.
    pub(super) fn next_if(
        &mut self,
        place: usize,
        wanted: impl FnOnce(&[u8]) -> bool,
    ) -> Result<Option<Carried>> {
        if self.next.is_none() {
            self.next = Carried::read(&mut self.from).map_err(|_| damaged())?;
        }
        Ok(self.next.take_if(|next| next.place == place && wanted(&next.key)))
    }
}

impl Default for CarriedRows {
    fn default() -> CarriedRows {
        CarriedRows::new(NEVER, io::empty())
    }
}

/// All of a key's rows, in order.
impl<'a> Timeline<'a> for Vec<StoredRow<'a>> {
    type Row = StoredRow<'a>;

    fn walk(
        &self,
        times: RangeInclusive<i64>,
        visitor: &mut impl Visitor<Self::Row>,
    ) -> Result<()> {
        for row in self.iter().rev().filter(|row| times.contains(&row.time())) {
            if let ControlFlow::Break(()) = visitor.row(*row)? {
                break;
            }
        }
        Ok(())
    }

    fn dropped_until(&self, _: i64) -> Option<i64> {
        None
    }
}
