//! `backfill`: computes the snapshots that are missing. `publish` adds the one that is due.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;
use skewless_core::{Error, Kind, Result, format, time};
use skewless_io::storage;
use skewless_tables::refuse_loss_of_keys;

use super::Queries;
use super::snapshots::{Snapshots, UNCHECKED};
use super::table_query::TableQuery;
use crate::{Loader, OfflineStore, OnFailure, Progress};

const MOST_SNAPSHOTS: usize = 100_000;

/// A snapshot's file, and what it held before if that must be put back after a failure.
type Undo = (PathBuf, Option<Vec<u8>>);

/// Times are microseconds since 1970, as [`time::parse`] gives them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Backfill {
    /// By default, the first snapshot that there is, of this query or an earlier one.
    pub from: Option<i64>,
    /// Included. By default, and at the latest, now.
    pub to: Option<i64>,
    /// Computes them again although they exist, as after a source was corrected.
    pub force: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Backfilled {
    pub table: String,
    pub computed: usize,
    /// Those in the range that were there already.
    pub kept: usize,
    /// Those of the computed that only an earlier query had.
    pub outdated: usize,
    pub rows: usize,
}

/// Each snapshot appears whole or not at all, so it can be stopped and run again.
pub fn backfill(offline: &OfflineStore, table: &str, range: Backfill) -> Result<Backfilled> {
    let loader = Loader::new(offline).with_data_checks(OnFailure::Stop);
    let queries = loader.queries();
    if !offline.definitions().table(table)?.has_query() {
        return Err(Error::definition(format!(
            "table `{table}` has no query, and so no snapshots"
        ))
        .hint("to add old rows to a table, use `skewless push --backfill`"));
    }
    let defined = TableQuery::new(offline.registry(), table)?;
    let stored = queries.stored(&defined)?;
    queries.check_says_when_known(&defined)?;
    let wanted = times(&stored, range, table)?;
    let missing: BTreeSet<_> = wanted
        .iter()
        .copied()
        .filter(|as_of| range.force || !stored.current.contains(as_of))
        .collect();
    let taken = queries.take_snapshots(&defined, &stored, &missing, &mut Vec::new())?;
    Ok(Backfilled {
        table: table.to_owned(),
        computed: missing.len(),
        kept: wanted.len() - missing.len(),
        outdated: missing.intersection(&stored.outdated).count(),
        rows: taken.values().sum(),
    })
}

fn times(stored: &Snapshots, range: Backfill, table: &str) -> Result<Vec<i64>> {
    let first = stored.current.first().into_iter().chain(stored.outdated.first()).min();
    let from = range.from.or(first.copied()).ok_or_else(|| {
        Error::input(format!("table `{table}` has no snapshots yet, so the first must be named"))
            .hint("add --from DATE")
    })?;
    // A snapshot of a time still to come would stay incomplete.
    let to = range.to.unwrap_or(i64::MAX).min(time::now());
    let times: Vec<_> = stored.schedule.between(from, to).take(MOST_SNAPSHOTS + 1).collect();
    let range = format!("from {} to {}", time::display(from), time::display(to));
    match times.len() {
        0 => Err(Error::input(format!("no snapshot of table `{table}` falls {range}"))),
        1..=MOST_SNAPSHOTS => Ok(times),
        _ => Err(Error::new(
            Kind::TooLarge,
            format!("there are more than {} {range}", format::count(MOST_SNAPSHOTS, "snapshot")),
        )),
    }
}

impl Queries<'_> {
    /// Adds the snapshots that are due for these tables, and takes them back if `work` then fails,
    /// so that they are computed anew once their source is put right.
    pub fn with_due_snapshots<T>(
        &self,
        tables: &[String],
        force: bool,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let (mut written, mut markers) = (Vec::new(), Vec::new());
        let done = self.take_due(tables, force, &mut written, &mut markers).and_then(|()| work());
        if done.is_err() {
            written.into_iter().try_for_each(|(path, replaced)| match replaced {
                Some(bytes) => storage::write_atomically(&path, &bytes),
                None => storage::remove(&path),
            })?;
        }
        storage::remove_all(markers.iter().map(PathBuf::as_path))?;
        done
    }

    fn take_due(
        &self,
        tables: &[String],
        force: bool,
        written: &mut Vec<Undo>,
        markers: &mut Vec<PathBuf>,
    ) -> Result<()> {
        let (now, mut snapshot_tables) = (time::now(), BTreeMap::new());
        for name in
            tables.iter().filter(|name| self.offline.definitions().tables[*name].has_query())
        {
            let defined = TableQuery::new(self.offline.registry(), name)?;
            snapshot_tables.extend(defined.upstream()?);
            snapshot_tables.insert(defined.name, defined);
        }
        snapshot_tables.retain(|name, defined| {
            defined.table.is_snapshot && !self.offline.stand_ins.contains_key(*name)
        });
        for defined in in_dependency_order(&snapshot_tables)? {
            self.check_says_when_known(defined)?;
            let stored = self.stored(defined)?;
            stored.check_query_unchanged(defined.name)?;
            let as_of = stored.schedule.at_or_before(now);
            // Until it is known, its inputs may still be arriving, and nobody has seen it.
            let is_settled = now >= as_of + defined.table.delay.unwrap_or_default().0;
            let earlier = &stored.unchecked - &[as_of].into();
            self.take_snapshots(defined, &stored, &earlier, written)?;
            markers.extend(earlier.iter().map(|it| stored.path(*it).with_extension(UNCHECKED)));
            let path = stored.path(as_of);
            let is_taken = stored.current.contains(&as_of) && !stored.unchecked.contains(&as_of);
            if is_settled && is_taken {
                continue;
            }
            markers.push(path.with_extension(UNCHECKED));
            storage::write_atomically(&path.with_extension(UNCHECKED), &[])?;
            let replaced = is_taken.then(|| storage::read(&path)).transpose()?;
            let rows = self.take_snapshots(defined, &stored, &[as_of].into(), written)?[&as_of];
            *written.last_mut().expect("it was just written") = (path, replaced);
            let (Some(&last), false) = (stored.current.range(..as_of).next_back(), force) else {
                continue;
            };
            if rows == 0 {
                return Err(Error::input(format!("table `{}`: the snapshot that is due has no rows, so publishing it would null every key", defined.name))
                    .hint("check its source, or publish with --force"));
            }
            let before = stored.rows(last, defined.fields()?.swap_remove(0))?;
            refuse_loss_of_keys(defined.name, before, rows)?;
        }
        Ok(())
    }

    /// Takes snapshots, after those of other tables that they read. Returns the rows of each.
    fn take_snapshots(
        &self,
        defined: &TableQuery<'_>,
        stored: &Snapshots,
        times: &BTreeSet<i64>,
        written: &mut Vec<Undo>,
    ) -> Result<BTreeMap<i64, usize>> {
        let upstream = defined.upstream()?;
        for input in
            in_dependency_order(&upstream)?.into_iter().filter(|input| input.table.is_snapshot)
        {
            let stored = self.stored(input)?;
            let needed: BTreeSet<_> =
                times.iter().map(|as_of| stored.schedule.at_or_before(*as_of)).collect();
            self.take_snapshots(input, &stored, &(&needed - &stored.current), written)?;
        }
        if !times.is_empty() {
            self.check_reads_no_coming_day(defined)?;
        }
        let mut taken = BTreeMap::new();
        for &as_of in times {
            let share = taken.len() as f64 / times.len() as f64;
            self.offline.observer.report(Progress::Snapshot {
                table: defined.name,
                as_of,
                share,
            })?;
            self.results.forget(defined.name);
            taken.insert(as_of, self.take_snapshot(defined, as_of, &stored.path(as_of))?);
            written.push((stored.path(as_of), None));
        }
        Ok(taken)
    }
}

/// A table rests on more tables than any that it reads does.
fn in_dependency_order<'a, 'p>(
    tables: &'a BTreeMap<&str, TableQuery<'p>>,
) -> Result<Vec<&'a TableQuery<'p>>> {
    let depth = |defined: &'a TableQuery<'p>| Ok((defined.upstream()?.len(), defined));
    let mut all: Vec<_> = tables.values().map(depth).collect::<Result<_>>()?;
    all.sort_by_key(|(depth, _)| *depth);
    Ok(all.into_iter().map(|(_, defined)| defined).collect())
}
