//! A snapshot table's Parquet files, at `.snapshots/TABLE/v1-FINGERPRINT/TIME.parquet` in the history.
//!
//! A changed query has another fingerprint, so its snapshots never mix with the earlier ones.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use skewless_core::format::count;
use skewless_core::time::Period;
use skewless_core::{Batch, Column, Error, Field, Kind, Result, Type, Value, time};
use skewless_io::{Columns, Rows, storage};
use skewless_sql::{Query, QueryRun, Relation, Values};
use skewless_tables::Erased;
use skewless_tables::snapshots::{self, file_name, time_of};

use super::inputs::BatchFile;
use super::queries::RESULT;
use super::table_query::TableQuery;
use super::{Queries, engine};
use crate::dataset::OutFile;
use crate::{OnFailure, SourceRows};

const FORMAT: u32 = 1;
/// The extension of an empty file that stands beside a snapshot until its publish has ended.
pub(super) const UNCHECKED: &str = "unchecked";

pub(super) struct Snapshots {
    pub schedule: Period,
    folder: PathBuf,
    /// Of the query as it is now.
    pub current: BTreeSet<i64>,
    /// Those that only earlier queries have, on today's schedule.
    pub outdated: BTreeSet<i64>,
    /// Those of the current that a publish took, and was killed before it had checked them.
    pub unchecked: BTreeSet<i64>,
}

impl Snapshots {
    pub fn path(&self, as_of: i64) -> PathBuf {
        self.folder.join(file_name(as_of))
    }

    pub fn rows(&self, as_of: i64, key: Field) -> Result<usize> {
        let chunks = Rows::File(self.path(as_of)).open(&[key], Columns::Bound)?;
        chunks.map(|chunk| Ok(chunk?.given.num_rows())).sum()
    }

    /// Refuses to go on as if a changed query had no past.
    pub fn check_query_unchanged(&self, table: &str) -> Result<()> {
        match self.current.is_empty() && !self.outdated.is_empty() {
            true => Err(Error::definition(format!(
                "table `{table}`: its query has changed, or the definition of one of its inputs, since its snapshots were computed"
            ))
            .hint(format!("run `skewless backfill {table}`"))),
            false => Ok(()),
        }
    }
}

impl Queries<'_> {
    pub(super) fn stored(&self, defined: &TableQuery<'_>) -> Result<Snapshots> {
        let Some(schedule) = defined.table.every.filter(|_| defined.table.is_snapshot) else {
            return Err(Error::definition(format!("table `{}` has no snapshots", defined.name))
                .hint("a snapshot table has `every`, and a query that uses `$as_of`"));
        };
        let paths = &self.offline.registry().paths;
        let name = self.offline.definitions().stored_name(defined.name);
        let all = paths.for_writing(snapshots::folder(paths)?.join(name))?;
        let version = format!("v{FORMAT}-{}", defined.fingerprint()?);
        let (mut current, mut outdated) = (BTreeSet::new(), BTreeSet::new());
        let mut unchecked = BTreeSet::new();
        for entry in storage::list(&all)? {
            if entry.path.extension().is_some_and(|it| it == UNCHECKED) {
                unchecked.extend(time_of(&entry.path.with_extension("parquet")));
                continue;
            }
            let is_current =
                entry.path.parent().and_then(Path::file_name).is_some_and(|name| *name == *version);
            let as_of =
                time_of(&entry.path).filter(|as_of| schedule.at_or_before(*as_of) == *as_of);
            if is_current { &mut current } else { &mut outdated }.extend(as_of);
        }
        Ok(Snapshots {
            schedule,
            folder: all.join(version),
            outdated: &outdated - &current,
            unchecked: &unchecked & &current,
            current,
        })
    }

    /// Computes one snapshot and stores it, in its declared types. Returns its number of rows.
    pub(super) fn take_snapshot(
        &self,
        defined: &TableQuery<'_>,
        as_of: i64,
        path: &Path,
    ) -> Result<usize> {
        let result = self.run(defined, Some(as_of))?;
        let stamped = stamp(
            defined,
            &*self.reader.erased()?,
            &result,
            &defined.result_fields()?,
            as_of,
            path,
        );
        std::fs::remove_file(result).ok();
        stamped.map_err(|error| defined.locate(error.renamed(RESULT)))
    }

    pub(super) fn snapshot_source(&self, defined: &TableQuery<'_>) -> Result<SourceRows> {
        let (stored, name) = (self.stored(defined)?, defined.name);
        // `check` tries a changed query once, so that a mistake in it is told before `backfill` is.
        let is_tried =
            self.checker.on_failure == Some(OnFailure::Note) && stored.current.is_empty();
        if let Some(&as_of) = stored.outdated.last().filter(|_| is_tried) {
            self.take_snapshot(defined, as_of, &self.reader.scratch.file("parquet")?)?;
        }
        stored.check_query_unchanged(name)?;
        let (Some(&first), Some(&last)) = (stored.current.first(), stored.current.last()) else {
            if self.checker.on_failure == Some(OnFailure::Note) {
                tracing::warn!("table `{name}` has no snapshots yet");
                return Ok(SourceRows::default());
            }
            return Err(Error::new(Kind::NotFound, format!("table `{name}` has no snapshots yet"))
                .hint(format!("run `skewless backfill {name} --from DATE`")));
        };
        let expected: BTreeSet<_> =
            stored.schedule.between(first, last).chain(stored.outdated.iter().copied()).collect();
        let missing = &expected - &stored.current;
        if let Some(earliest) = missing.first() {
            tracing::warn!(
                "table `{name}` lacks {}, the first as of {}; `skewless backfill {name}` computes them",
                count(missing.len(), "snapshot"),
                time::display(*earliest)
            );
        }
        let parts: Vec<_> =
            stored.current.iter().map(|as_of| Rows::File(stored.path(*as_of))).collect();
        let pairs = parts.windows(2).zip(stored.current.iter().skip(1));
        let departures =
            pairs.map(|(pair, as_of)| self.departures(defined, &pair[0], &pair[1], *as_of));
        Ok(SourceRows {
            departures: departures.filter_map(Result::transpose).collect::<Result<_>>()?,
            parts,
            alias: None,
        })
    }

    /// A row of nulls for each key that a snapshot has lost, or lookups would find its old row for ever.
    fn departures(
        &self,
        defined: &TableQuery<'_>,
        earlier: &Rows,
        later: &Rows,
        as_of: i64,
    ) -> Result<Option<Rows>> {
        let keys: Vec<_> = defined.table.keys.iter().map(|(name, key)| key.field(name)).collect();
        let relation = |rows: &Rows| Relation {
            parts: vec![rows.clone()],
            fields: keys.clone(),
            ..Relation::default()
        };
        let relations = BTreeMap::from([
            ("earlier".into(), relation(earlier)),
            ("later".into(), relation(later)),
        ]);
        let (query, values) =
            (&Query::parse("SELECT * FROM earlier EXCEPT SELECT * FROM later")?, &Values::new());
        let job = QueryRun::new(query, values, &relations);
        let (gone, out) = (self.reader.scratch.file("arrow")?, self.reader.scratch.file("arrow")?);
        if self.write_result(&engine(self.offline)?, &job, &OutFile::new(&gone))?.rows == 0 {
            return Ok(None);
        }
        stamp(defined, &*self.reader.erased()?, &gone, &keys, as_of, &out)
            .map(|_| Some(Rows::File(out)))
    }
}

/// Copies the `given` columns into a file of all the table's. The rest are null, or the time.
fn stamp(
    defined: &TableQuery<'_>,
    erased: &Erased,
    from: &Path,
    given: &[Field],
    as_of: i64,
    to: &Path,
) -> Result<usize> {
    let fields = defined.fields()?;
    let reader = Rows::from(from).open(given, Columns::Bound)?;
    let (mut file, mut rows) = (BatchFile::create(to, &fields)?, 0);
    for batch in reader.converted() {
        let batch = batch?;
        let batch = erased.kept(given, &batch).map(|kept| batch.take(&kept)).unwrap_or(batch);
        let is_time = |field: &Field| {
            [&defined.table.time, &defined.table.known]
                .iter()
                .any(|name| name.as_ref() == Some(&field.name))
        };
        let column = |field: &Field| match given.iter().position(|given| given.name == field.name) {
            Some(at) => batch.columns[at].clone(),
            None if is_time(field) => Column::of(Type::Timestamp, [Value::Timestamp(as_of)]),
            None => Column::of(field.ty, [Value::Null]),
        };
        file.write(&Batch { rows: batch.rows, columns: fields.iter().map(column).collect() })?;
        rows += batch.rows;
    }
    file.commit().map(|()| rows)
}
