//! Notes what a load of a table goes through, which shows if a carryover holds and makes the next.

use std::collections::BTreeMap;

use skewless_core::{Batch, Result, Value, time};
use skewless_io::Rows;
use skewless_store::push_log::{Contents, Pushes, Summary};
use skewless_store::{Gathered, Mark, RowKind};

use super::carryover::{Carryover, MARGIN, SourceFile};
use crate::TableProgram;
use crate::records::{Digest, Hashed};

/// A table's history.
pub struct Loaded {
    pub rows: Gathered,
    pub last_arrival: i64,
    /// Of its source.
    pub digest: Digest,
    pub(super) survey: Survey,
}

#[derive(Default)]
pub struct Survey {
    /// The one that the load goes by.
    pub(super) carryover: Option<Carryover>,
    /// The path of each part that is read. `None` unless all the parts are files.
    paths: Option<Vec<String>>,
    files: BTreeMap<String, SourceFile>,
    /// Of the parts that have been read, by the day that they end in.
    digests: BTreeMap<i64, Digest>,
    /// The part that is being read, with its first and last time so far.
    current: Option<(usize, Digest, i64, i64)>,
    pushes: u64,
    last_arrival: i64,
    /// Of the pushes that the carryover didn't see. A deletion may be of a row of any time.
    first_pushed: Option<i64>,
}

fn midnight(time: i64) -> i64 {
    time - time.rem_euclid(time::DAY)
}

impl Survey {
    /// It comes with the parts of the source that must be read.
    pub fn new(parts: &[Rows], carryover: Option<&Carryover>) -> (Survey, Vec<Rows>) {
        let file = |rows: &Rows| {
            let Rows::Part(part) = rows else { return None };
            let file =
                SourceFile { version: part.version()?.into(), first: i64::MAX, last: i64::MIN };
            Some((part.path().to_str()?.to_owned(), file))
        };
        let Some(listed) = parts.iter().map(file).collect::<Option<Vec<_>>>() else {
            return (Survey::default(), parts.to_vec());
        };
        let mut files = BTreeMap::from_iter(listed.iter().cloned());
        let is_unchanged = |(path, was): (&String, &SourceFile)| {
            files.get(path).is_some_and(|file| file.version == was.version)
        };
        let carryover = carryover.filter(|it| it.files.iter().all(is_unchanged)).cloned();
        let (mut paths, mut unread) = (Vec::new(), Vec::new());
        for ((path, _), part) in listed.into_iter().zip(parts) {
            let old = carryover
                .as_ref()
                .and_then(|it| it.files.get(&path).filter(|old| old.last < it.day));
            match old {
                Some(old) => drop(files.insert(path, old.clone())),
                None => {
                    paths.push(path);
                    unread.push(part.clone());
                }
            }
        }
        (Survey { carryover, paths: Some(paths), files, ..Survey::default() }, unread)
    }

    /// Takes in the next rows of the part at this place among those that are read.
    pub fn add_source(&mut self, part: usize, rows: Vec<Hashed>, marks: Option<&[Mark]>) {
        if self.current.as_ref().is_some_and(|(current, ..)| *current != part) {
            self.end_part();
        }
        let (_, digest, first, last) =
            self.current.get_or_insert_with(|| (part, Digest::default(), i64::MAX, i64::MIN));
        rows.iter().for_each(|row| (*first, *last) = (row.time.min(*first), row.time.max(*last)));
        let is_shown = |row: &Hashed| marks.is_none_or(|all| !all[row.row as usize].is_filtered);
        if !rows.is_empty() {
            digest.extend(rows.into_iter().filter(is_shown));
        }
    }

    fn end_part(&mut self) {
        let Some((part, digest, first, last)) = self.current.take().filter(|it| it.2 <= it.3)
        else {
            return;
        };
        self.digests.entry(midnight(last)).or_default().merge(&digest);
        let path = self.paths.as_ref().and_then(|paths| paths.get(part));
        if let Some(file) = path.and_then(|path| self.files.get_mut(path)) {
            (file.first, file.last) = (first, last);
        }
    }

    /// Visits the pushed rows, but for those in files that the carryover stands in for.
    pub fn visit_pushed(
        &mut self,
        program: &TableProgram,
        log: &Contents,
        mut visit: impl FnMut(&Batch, Pushes<'_>) -> Result<()>,
    ) -> Result<()> {
        let (fields, shape) = (program.plan.fields(), &program.plan.shape);
        let time = fields.iter().position(|field| shape.time.as_ref() == Some(&field.name));
        let time = time.expect("a table with pushes has a time");
        let (seen, day, arrival) =
            self.carryover.as_ref().map_or((0, 0, 0), |it| (it.pushes, it.day, it.last_arrival));
        let is_recent = |summary: &Summary| {
            let mut times = fields[time].names().filter_map(|name| summary.times.get(name));
            summary.has_deletions() || times.any(|(_, last)| *last >= day)
        };
        program.visit_pushed(log, 0..seen, is_recent, &mut visit)?;
        let note = |given: &Batch, pushes: Pushes<'_>| {
            let time_of = |row| match given.columns[time].at(row) {
                _ if RowKind::of_pushed(pushes.kinds.at(row)) == RowKind::Deletion => {
                    Some(i64::MIN)
                }
                Value::Timestamp(time) => Some(time),
                _ => None,
            };
            self.first_pushed = (0..given.rows).filter_map(time_of).chain(self.first_pushed).min();
            visit(given, pushes)
        };
        let last = program.visit_pushed(log, seen..log.pushes(), |_| true, note)?;
        (self.pushes, self.last_arrival) = (log.pushes(), if last == 0 { arrival } else { last });
        Ok(())
    }

    /// `None` if the rows show that the carryover no longer holds.
    pub fn finish(mut self, rows: Gathered) -> Option<Loaded> {
        self.end_part();
        if let Some(carryover) = &self.carryover {
            let new = self.files.iter().filter(|(path, _)| !carryover.files.contains_key(*path));
            let mut firsts = new.map(|(_, file)| file.first).chain(self.first_pushed);
            if firsts.any(|first| first < carryover.settled_until())
                || self.pushes < carryover.pushes
                || rows.is_daily() != carryover.is_daily
            {
                return None;
            }
        }
        let (digest, last_arrival) = (self.digest_before(i64::MAX), self.last_arrival);
        Some(Loaded { rows, last_arrival, digest, survey: self })
    }

    fn digest_before(&self, day: i64) -> Digest {
        let mut digest = self.carryover.as_ref().map(|it| it.digest.clone()).unwrap_or_default();
        self.digests.range(..day).for_each(|(_, more)| digest.merge(more));
        digest
    }

    /// What a generation whose windows start then can leave, unless that would spare no reading.
    pub(super) fn next_carryover(
        &self,
        fingerprint: u64,
        windows_start: i64,
        is_daily: bool,
    ) -> Option<Carryover> {
        self.paths.as_ref()?;
        // A file with recent rows may yet grow, and the next one may have rows that are as late.
        let recent = self.files.values().filter(|file| file.last >= windows_start);
        let first = recent.map(|file| file.first).fold(windows_start, i64::min);
        let day =
            midnight(first - 2 * MARGIN).max(self.carryover.as_ref().map_or(i64::MIN, |it| it.day));
        let spares_reading = self.carryover.is_some()
            || self.digests.range(..day).next().is_some()
            || self.first_pushed.is_some_and(|first| first < day);
        let mut next = spares_reading.then(|| Carryover {
            fingerprint,
            day,
            windows_start,
            pushes: self.pushes,
            last_arrival: self.last_arrival,
            is_daily,
            files: self.files.clone(),
            digest: self.digest_before(day),
            checksum: 0,
        })?;
        let settled_until = next.settled_until();
        next.files.retain(|_, file| file.first < settled_until);
        Some(next)
    }
}
