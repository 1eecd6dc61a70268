//! Writes the tail of a table's history as a new generation.

use std::io::Write;

use rayon::prelude::*;
use skewless_core::{Error, Kind, Result, time};

use super::backend::{Address, Changes, Fetched, View};
use super::carried::{self, Carried, CarriedRows};
use super::edit::{Cut, Edit};
use super::encoded::Encoded;
use super::freshness::Times;
use super::spared::{Spared, Trimming};
use super::tree::Tree;
use super::{Head, TableMetadata, TableState, Writer};
use crate::Gathered;
use crate::history::KeyHistory;
use crate::rules::{NEVER, Row, Summariser};

/// So many keys, or so many bytes of them, are held encoded at once.
const KEYS_A_WRITE: usize = 50_000;
const BYTES_A_WRITE: usize = 32 << 20;

/// A generation that is written, but that readers don't see yet.
pub struct Staged {
    pub head: Head,
}

/// What an index holds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    pub keys: usize,
    pub rows: usize,
}

/// A generation while its indexes are written, in the order of their places.
pub struct Staging<'w> {
    writer: &'w Writer<'w>,
    head: Head,
    /// Of the next index.
    place: usize,
    spared: Spared,
    /// They stand in for the rows before their boundary.
    pub carried: CarriedRows,
    /// The boundary for the next publish, and where the rows before it go.
    pub carrying: Option<(i64, &'w mut (dyn Write + Sync))>,
}

/// A key's rows: those that the last publish left, and those from history.
struct KeyRows<'h> {
    carried: Carried,
    loaded: Option<(&'h [u8], KeyHistory<'h>)>,
}

/// Keys, in order, that are yet to be written.
#[derive(Default)]
struct Pending<'h> {
    keys: Vec<KeyRows<'h>>,
    bytes: usize,
}

struct Built {
    stored_key: Vec<u8>,
    changes: Changes,
    /// How many of its rows a lookup may see.
    shown: usize,
    to_carry: Vec<u8>,
}

impl Writer<'_> {
    /// `newest` is the newest event time of the table.
    pub fn stage(&self, metadata: TableMetadata, newest: Option<i64>) -> Result<Staging<'_>> {
        let start = *time::RANGE.start();
        let latest = newest.unwrap_or(start).min(time::now());
        let state = TableState {
            generation: self.backend.begin(self.table)?,
            trimmed: metadata.least_keep().map_or(start, |keep| latest - keep),
            ..TableState::default()
        };
        Ok(Staging {
            writer: self,
            head: Head { state, metadata },
            place: 0,
            spared: Spared::default(),
            carried: CarriedRows::default(),
            carrying: None,
        })
    }
}

impl Staging<'_> {
    /// The time before which no window of any index reads a row, unless one keeps everything.
    pub fn windows_start(&self) -> Option<i64> {
        let Head { state, metadata } = &self.head;
        let start = |place| Some(metadata.horizon(place, state.trimmed)?.windows_start());
        (0..=metadata.others.len()).map(start).min()?
    }

    /// Writes the next index, telling `report` the share of it that is done.
    pub fn add(&mut self, table: &Gathered, report: impl Fn(f64) -> Result<()>) -> Result<Size> {
        let (Head { state, metadata }, place) = (self.head.clone(), self.place);
        let trimming = self.spared.trimming(&metadata, place, state.trimmed);
        let (mut size, mut all_keys, mut times) = (Size::default(), 0, Times::new());
        table.visit(|part, history| {
            let (mut pending, key_bytes) = (Pending::default(), history.key_bytes());
            let numbers = history.sorted_keys();
            for (done, &number) in numbers.iter().enumerate() {
                let (key, timeline) = history.key(number);
                while let Some(carried) = self.carried.next_if(place, |next| next < key)? {
                    pending.add(KeyRows { carried, loaded: None }, 0);
                    self.write_if_full(&trimming, &mut pending, &mut size)?;
                }
                let carried = self.carried.next_if(place, |next| next == key)?.unwrap_or_default();
                if pending.keys.is_empty() {
                    report(
                        (part as f64 + done as f64 / numbers.len() as f64) / table.parts() as f64,
                    )?;
                }
                pending.add(KeyRows { carried, loaded: Some((key, timeline)) }, key_bytes(number));
                self.write_if_full(&trimming, &mut pending, &mut size)?;
            }
            all_keys += history.keys();
            history.times().for_each(|time| times.add(time));
            self.write(&trimming, pending, &mut size)
        })?;
        let mut pending = Pending::default();
        while let Some(carried) = self.carried.next_if(place, |_| true)? {
            pending.add(KeyRows { carried, loaded: None }, 0);
            self.write_if_full(&trimming, &mut pending, &mut size)?;
        }
        self.write(&trimming, pending, &mut size)?;

        let Head { state, metadata } = &mut self.head;
        self.place += 1;
        if place == metadata.others.len() {
            (state.newest, state.is_empty) = (times.newest, table.is_empty() && size.rows == 0);
            (metadata.keys, metadata.upcoming) = (Some(size.keys.max(all_keys)), times.upcoming());
        }
        Ok(size)
    }

    pub fn finish(self) -> Staged {
        Staged { head: self.head }
    }

    fn write_if_full(
        &mut self,
        trimming: &Trimming<'_>,
        pending: &mut Pending<'_>,
        size: &mut Size,
    ) -> Result<()> {
        match pending.keys.len() >= KEYS_A_WRITE || pending.bytes >= BYTES_A_WRITE {
            true => self.write(trimming, std::mem::take(pending), size),
            false => Ok(()),
        }
    }

    fn write(&mut self, trimming: &Trimming<'_>, keys: Pending<'_>, size: &mut Size) -> Result<()> {
        if keys.keys.is_empty() {
            return Ok(());
        }
        let index = self.head.metadata.index_at(self.place);
        let build = |summariser: &mut Summariser, key| self.build(trimming, summariser, key);
        let built = keys.keys.par_iter().map_init(|| index.summariser(), build);
        let mut built: Vec<Built> = built.collect::<Result<_>>()?;
        if let Some((_, out)) = &mut self.carrying {
            let written = built.iter().try_for_each(|key| out.write_all(&key.to_carry));
            written
                .map_err(|error| Error::wrap(Kind::Io, error).context("can't write to history"))?;
        }
        built.retain(|key| !key.changes.written.is_empty());
        size.keys += built.iter().filter(|key| key.shown > 0).count();
        size.rows += built.iter().map(|key| key.shown).sum::<usize>();
        let keys = built.iter_mut().map(|it| (&it.stored_key[..], std::mem::take(&mut it.changes)));
        let Writer { backend, table } = self.writer;
        backend.stage(table, self.head.state.generation, &Vec::from_iter(keys))
    }

    fn build(
        &self,
        trimming: &Trimming<'_>,
        summariser: &mut Summariser,
        KeyRows { carried, loaded }: &KeyRows<'_>,
    ) -> Result<Built> {
        let (metadata, boundary) = (&self.head.metadata, self.carried.boundary);
        let index = metadata.index_at(self.place);
        let (key, types) = (loaded.as_ref().map_or(&carried.key[..], |it| it.0), index.types());
        let next_boundary = self.carrying.as_ref().map_or(NEVER, |(boundary, _)| *boundary);
        let (mut ledger, mut ledger_to_carry) = (carried.ledger, carried.ledger);
        let mut stays = |cut: &Cut<'_>, time, known, until| {
            let is_dropped = cut.drops(time, known);
            if is_dropped {
                ledger.note_dropped(time, until);
            }
            if is_dropped && time < next_boundary {
                ledger_to_carry.note_dropped(time, until);
            }
            !is_dropped
        };
        // Where history has all of the key's rows, those that go needn't be encoded.
        let whole = loaded.as_ref().filter(|_| boundary == NEVER);
        let early_cut = whole.map(|(_, timeline)| trimming.cut(key, timeline)).transpose()?;
        let versions = loaded.iter().flat_map(|(_, timeline)| timeline.versions()).filter(|row| {
            let is_kept = |cut: &Cut<'_>| stays(cut, row.time, row.known, row.mark.until);
            row.time >= boundary && early_cut.as_ref().is_none_or(is_kept)
        });
        let encoded = Encoded::new(versions, index);
        let mut rows = encoded.rows(&types)?;
        let cut = match early_cut {
            Some(cut) => cut,
            None => {
                rows.splice(..0, carried.rows(&types)?);
                trimming.horizon.iter().try_for_each(|it| carried.check_suffices(*it, &rows))?;
                let cut = trimming.cut(key, &rows)?;
                rows.retain(|row| stays(&cut, row.time(), row.known(), row.until()));
                cut
            }
        };
        trimming.spare(&rows, &self.spared)?;
        let tree = Tree::open(&Nothing, 0, key, &types)?;
        let mut edit = Edit::new(&tree, summariser, cut);
        edit.ledger = ledger;
        let old = &rows[..rows.partition_point(|row| row.time() < next_boundary)];
        let is_remembered = ledger_to_carry.dropped_until >= cut.expired_before.max(NEVER + 1);
        Ok(Built {
            stored_key: metadata.prefix(self.place).owned(key),
            changes: edit.apply(&rows)?,
            shown: rows.iter().filter(|row| row.known() < row.until()).count(),
            to_carry: match next_boundary != NEVER && (is_remembered || !old.is_empty()) {
                true => carried::encode(self.place, key, ledger_to_carry, old),
                false => Vec::new(),
            },
        })
    }
}

impl<'h> Pending<'h> {
    fn add(&mut self, key: KeyRows<'h>, loaded_bytes: usize) {
        self.bytes += key.carried.bytes() + loaded_bytes;
        self.keys.push(key);
    }
}

/// The view that a new generation is built on.
struct Nothing;

impl View for Nothing {
    fn head(&self, _: &str) -> Result<Option<&[u8]>> {
        Ok(None)
    }

    fn node(&self, _: Address<'_>) -> Result<Fetched<'_>> {
        Ok(Fetched::Absent)
    }
}
