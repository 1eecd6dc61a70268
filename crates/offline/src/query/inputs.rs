//! What queries read: named files, and other tables.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use skewless_core::plan::Shape;
use skewless_core::{Batch, Error, Field, Result, Type, format};
use skewless_io::{
    Cells, Columns, Output, Rows, Schema, arrow_field, source_columns, source_rows, storage,
};
use skewless_sql::{Clock, Filter, Relation};
use skewless_store::{Gathered, KNOWN, UNTIL, Versions};

use super::Queries;
use super::table_query::TableQuery;
use crate::history::{SourceRows, line_of};
use crate::pipeline;

type Relations = BTreeMap<String, Relation>;

impl Queries<'_> {
    /// A query's inputs with their columns, and no table's rows.
    pub(super) fn outlines(&self, defined: &TableQuery<'_>) -> Result<Relations> {
        let definitions = self.offline.definitions();
        if defined.table.is_snapshot {
            let upstream = defined.upstream()?;
            let reads = upstream.values().chain([defined]).flat_map(|query| &query.reads);
            reads.into_iter().try_for_each(|name| self.check_has_clock(name))?;
        }
        let outline = |name: &String| match definitions.files.contains_key(name) {
            true => self.file(name),
            false => Ok(outline(&self.offline.registry().table_plan(name)?.shape)),
        };
        defined.reads.iter().map(|name| Ok((name.clone(), outline(name)?))).collect()
    }

    pub(super) fn relations(
        &self,
        names: &BTreeSet<String>,
        as_of: Option<i64>,
    ) -> Result<Relations> {
        names.iter().map(|name| Ok((name.clone(), self.relation(name, as_of)?))).collect()
    }

    pub(super) fn relation(&self, name: &str, as_of: Option<i64>) -> Result<Relation> {
        let origin = self.offline.definitions().log_of(name);
        let table = self.offline.definitions().tables.get(origin);
        if as_of.is_some() {
            if let Some(guessed) = self.results.guessed_times.borrow().get(name).cloned() {
                let clock =
                    guessed.map(|time| Clock { known: time.clone(), time, delay: 0, until: None });
                return Ok(Relation { clock, ..self.relation(name, None)? });
            }
            self.check_has_clock(name)?;
            // Its result may rest on rows from after `as_of`, so it is computed again without them.
            let is_local = table.is_some_and(|table| {
                table.has_query() && !table.is_snapshot && table.connection.is_none()
            });
            if is_local && !self.offline.stand_ins.contains_key(origin) {
                return self.computed_again(name, as_of);
            }
        }
        let earlier = self.results.relations.borrow().get(name).cloned();
        let relation = match (earlier, table) {
            // A backfill reads its files once for each snapshot.
            (Some(file), None) if as_of.is_some() && file.parts.iter().any(is_slow) => {
                self.copied(file)?
            }
            (Some(relation), _) => relation,
            (None, None) => self.file(name)?,
            (None, Some(_)) => {
                let source = SourceRows { departures: Vec::new(), ..self.source(origin)? };
                let rows = self.reader.gather_defined(name, &source)?;
                self.checker.run(self.reader, name, &rows)?;
                let lag = rows.longest_until_revised()?.map(|lag| (name.to_owned(), lag));
                self.results.revised_after.borrow_mut().extend(lag);
                self.spooled(&rows)?
            }
        };
        self.results.relations.borrow_mut().insert(name.to_owned(), relation.clone());
        Ok(relation)
    }

    fn computed_again(&self, table: &str, as_of: Option<i64>) -> Result<Relation> {
        let key = (table.to_owned(), as_of);
        if let Some(relation) = self.results.earlier.borrow().get(&key) {
            return Ok(relation.clone());
        }
        let defined =
            TableQuery::new(self.offline.registry(), self.offline.definitions().log_of(table))?;
        let rows = self.reader.gather_defined(table, &self.result_source(&defined, as_of)?)?;
        let relation = self.spooled(&rows)?;
        self.results.earlier.borrow_mut().insert(key, relation.clone());
        Ok(relation)
    }

    fn spooled(&self, table: &Gathered) -> Result<Relation> {
        let path = self.reader.scratch.file("arrow")?;
        let mut file = BatchFile::create(&path, &Gathered::fields(table.shape()))?;
        table.scan(Versions::All, |batch| file.write(batch))?;
        file.commit()?;
        Ok(Relation { parts: vec![Rows::File(path)], ..outline(table.shape()) })
    }

    fn copied(&self, file: Relation) -> Result<Relation> {
        let path = self.reader.scratch.file("arrow")?;
        let mut copy = BatchFile::create(&path, &file.fields)?;
        for part in &file.parts {
            let reader = part.open(&file.fields, Columns::Bound)?;
            let binder = reader.binder.clone();
            pipeline::in_order(reader, |chunk| binder.convert(&chunk), |batch| copy.write(&batch))?;
        }
        copy.commit().map(|()| Relation { parts: vec![Rows::File(path)], ..file })
    }

    pub(super) fn file(&self, name: &str) -> Result<Relation> {
        let definitions = self.offline.definitions();
        let (file, clock) = (&definitions.files[name], self.file_clock(name)?);
        let open = || {
            let parts = source_rows(&file.folder, &file.source, &file.csv)?.into_iter();
            let parts: Vec<_> =
                parts.map(|part| part.requiring(file.time.iter().chain(&file.known))).collect();
            let names = file.columns.keys().chain(&file.time).chain(&file.known).cloned().collect();
            let declared =
                file.columns.iter().map(|(name, column)| column.field(name).declared_with(&names));
            let stamps = clock.iter().flat_map(|clock| [&clock.time, &clock.known]);
            let stamps = stamps.map(|stamp| Field { takes_bare_dates: true, ..stamp.clone() });
            let columns = source_columns(&parts)?;
            let typed = columns.iter().filter_map(|(name, ty)| Some(Field::new(name, (*ty)?)));
            let mut fields: Vec<Field> = Vec::new();
            for field in declared.chain(stamps).chain(typed) {
                if fields.iter().all(|earlier| earlier.name != field.name) {
                    fields.push(field.with_epoch(file.epoch));
                }
            }
            fields.sort_by_key(|field| {
                columns.iter().position(|(name, _)| name.eq_ignore_ascii_case(&field.name))
            });
            if fields.is_empty() {
                let hint = format!(
                    "declare those that queries read, as columns = {{ NAME = \"float\" }}; it has {}",
                    format::names(columns.iter().map(|(name, _)| name))
                );
                return Err(Error::definition("its columns have no types of their own").hint(hint));
            }
            let undeclared = fields.iter().map(|field| field.name.clone());
            let undeclared = undeclared.filter(|name| !file.columns.contains_key(name)).collect();
            let erased = self.reader.erased()?;
            let telling: Vec<_> = fields.iter().filter(|it| erased.concerns(it)).cloned().collect();
            let filter = (!telling.is_empty()).then(|| Filter { fields: telling, rows: erased });
            Ok(Relation { parts, fields, undeclared, clock: clock.clone(), filter })
        };
        open().map_err(|error: Error| {
            error.context(format!("file `{name}`")).at(line_of(
                definitions,
                &file.source,
                &["files", name],
            ))
        })
    }

    pub(super) fn file_clock(&self, name: &str) -> Result<Option<Clock>> {
        let file = &self.offline.definitions().files[name];
        let says_when_known = file.known.is_some() || file.delay.is_some();
        let fault = match &file.time {
            None if says_when_known => "`known` and `delay` need a `time`",
            None => return Ok(None),
            Some(_) if file.is_static => "it has a `time`, so it can't be `static`",
            Some(_) if file.known.is_some() && file.delay.is_some() => {
                "`known` and `delay` both say when a row is known"
            }
            Some(time) => {
                let stamp = |name| Field::row_time(name, says_when_known).with_epoch(file.epoch);
                let (known, delay) =
                    (file.known.as_ref().unwrap_or(time), file.delay.unwrap_or_default().0);
                return Ok(Some(Clock {
                    time: stamp(time),
                    known: stamp(known),
                    delay,
                    until: None,
                }));
            }
        };
        Err(Error::definition(format!("file `{name}`: {fault}")).at(self
            .offline
            .definitions()
            .places
            .find(&["files", name])))
    }

    fn check_has_clock(&self, name: &str) -> Result<()> {
        let definitions = self.offline.definitions();
        match definitions.files.get(name) {
            Some(file) if file.time.is_none() && !file.is_static => {
                Err(Error::definition(format!(
                    "file `{name}` has no `time`, so a snapshot could see rows from its future"
                ))
                .at(definitions.places.find(&["files", name]))
                .hint("add time = \"COLUMN\", or static = true if its rows always held"))
            }
            _ => Ok(()),
        }
    }

    /// Says why a column may be unknown, if the query reads a file that hides some.
    pub(super) fn explain(&self, error: Error, reads: &BTreeSet<String>) -> Error {
        let mut files =
            reads.iter().filter(|name| self.offline.definitions().files.contains_key(*name));
        match files.next().filter(|_| skewless_sql::is_unknown_column(&error)) {
            Some(_) => error.hint("names keep their case, and a CSV or JSON file shows only the `columns` that it declares"),
            None => error,
        }
    }
}

/// Whether it must be parsed, or downloaded, each time that it is read.
fn is_slow(part: &Rows) -> bool {
    let is_columnar = |path: &Path| {
        path.extension().is_some_and(|format| format == "parquet" || format == "arrow")
    };
    part.path().is_some_and(|path| storage::is_url(path) || !is_columnar(path))
}

fn outline(shape: &Shape) -> Relation {
    let instant = |name: &str| Field::new(name, Type::Timestamp);
    let clock = |time| Clock {
        time: instant(time),
        known: instant(KNOWN),
        delay: 0,
        until: Some(instant(UNTIL)),
    };
    Relation {
        fields: Gathered::own_fields(shape),
        clock: shape.time.as_deref().map(clock),
        ..Relation::default()
    }
}

/// A file of typed rows, written whole or not at all.
pub(super) struct BatchFile(Output);

impl BatchFile {
    pub fn create(path: &Path, fields: &[Field]) -> Result<BatchFile> {
        let columns: Vec<_> =
            fields.iter().map(|field| arrow_field(&field.name, field.ty)).collect();
        Output::create(path, Arc::new(Schema::new(columns))).map(BatchFile)
    }

    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        let cells: Vec<_> = batch.columns.iter().map(Cells::Computed).collect();
        self.0.write(self.0.encoder().encode(batch.rows, &cells)?)
    }

    pub fn commit(self) -> Result<()> {
        self.0.commit()
    }
}
