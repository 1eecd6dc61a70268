//! Refuses a query whose rows would be known in training before a server could have had them.

use std::collections::{BTreeMap, BTreeSet};

use skewless_core::defs::Table;
use skewless_core::plan::Shape;
use skewless_core::{Batch, Error, Field, Result, Type, Value, format, time};
use skewless_io::Columns;
use skewless_registry::Registry;
use skewless_sql::Relation;
use skewless_store::daily::{Midnights, known_as_day, waits_for_days};
use skewless_store::stamps;
use skewless_tables::TableProgram;
use skewless_tables::records::keys_of;
use twox_hash::XxHash64;

use super::table_query::TableQuery;
use super::{Queries, Results};
use crate::data_checks::Checker;
use crate::history::SourceRows;
use crate::join::MIN_ROWS_FOR_EVIDENCE;

/// Of each chunk's rows, about this many help to choose where the inputs are cut.
const SAMPLED: usize = 64;
const AS_SNAPSHOT: &str = "make it a snapshot, with `every` and `$as_of`";
const TIMES_READ: usize = 1_000_000;

impl Queries<'_> {
    pub fn refuse_leaks(&self, name: &str) -> Result<()> {
        let table = self.offline.definitions().table(name)?;
        if !table.has_query() || table.time.is_none() || self.offline.stand_ins.contains_key(name) {
            return Ok(());
        }
        let defined = TableQuery::new(self.offline.registry(), name)?;
        self.check_says_when_known(&defined)?;
        if is_stored(&defined) {
            return Ok(());
        }
        self.check_inputs_stay(&defined)?;
        // Such a table has stated how late its rows are, and one later push must not stop its job.
        match self.pushed_input(&defined)? {
            Some(_) => {
                let (reader, checker, results) =
                    (self.reader.ignoring_arrivals(), Checker::default(), Results::default());
                let on_time = Queries::new(&reader, &checker, &results);
                // A warehouse is asked once, and may answer otherwise the next time.
                for input in defined.upstream()?.values().filter(|input| input.query.is_none()) {
                    let fetched = self.source(input.name)?;
                    on_time.results.sources.borrow_mut().insert(input.name.to_owned(), fetched);
                }
                on_time.check_reads_no_future(&defined)
            }
            None => self.check_reads_no_future(&defined),
        }
    }

    /// Each run computes the table's past again, from the rows that its inputs have left.
    fn check_inputs_stay(&self, defined: &TableQuery<'_>) -> Result<()> {
        let definitions = self.offline.definitions();
        let retains = |name: &String| definitions.table(name).is_ok_and(|it| it.retain.is_some());
        let Some(input) = inputs(defined)?.into_iter().find(retains) else { return Ok(()) };
        let message =
            format!("it reads `{input}`, whose `retain` removes rows that its past rests on");
        Err(defined.locate(Error::definition(message)).hint(AS_SNAPSHOT))
    }

    /// A query sees each event's last version, which training would take to be known with the first.
    pub fn refuse_late_revisions(&self, name: &str) -> Result<()> {
        let table = self.offline.definitions().table(name)?;
        if !table.has_query() || table.time.is_none() || self.offline.stand_ins.contains_key(name) {
            return Ok(());
        }
        let defined = TableQuery::new(self.offline.registry(), name)?;
        if is_stored(&defined) {
            return Ok(());
        }
        self.source(name)?;
        let (revised, upstream) = (self.results.revised_after.borrow(), defined.upstream()?);
        let computed = upstream.values().filter(|query| !is_stored(query)).chain([&defined]);
        let lags =
            computed.flat_map(|query| &query.reads).filter_map(|it| revised.get_key_value(it));
        match lags.max_by_key(|(_, lag)| **lag) {
            Some((input, &lag)) if lag > table.delay.unwrap_or_default().0 => {
                let lag = time::Duration((lag / time::SECOND + 1) * time::SECOND);
                let message = format!(
                    "it reads `{input}`, whose events have been revised or deleted up to {lag} after their time, so training would see that before servers did"
                );
                let hint =
                    format!("{AS_SNAPSHOT}; or give it a `delay` that no revision comes after");
                Err(defined.locate(Error::definition(message)).hint(hint))
            }
            _ => Ok(()),
        }
    }

    /// A query's result reaches servers at a publish, however soon its inputs do.
    pub(super) fn check_says_when_known(&self, defined: &TableQuery<'_>) -> Result<()> {
        if defined.table.says_when_known() {
            return Ok(());
        }
        let (what, hint) = match (defined.table.is_snapshot, self.pushed_input(defined)?) {
            (true, _) => (
                "servers get each snapshot only when it is published".to_owned(),
                "add how long after each snapshot's time your job has published it, as in delay = \"2h\"",
            ),
            (false, Some(input)) => (
                format!(
                    "it reads the pushed rows of `{input}`, but servers get its own only when it is published"
                ),
                "add the longest that a row may wait for its push and then for that, as in delay = \"1d\"",
            ),
            (false, None) => return Ok(()),
        };
        let message = format!("{what}, so it must state `delay` or `known`");
        Err(defined.locate(Error::definition(message)).hint(hint))
    }

    /// A snapshot at midnight sees the rows stamped with it, which may stand for the day to come.
    pub(super) fn check_reads_no_coming_day(&self, defined: &TableQuery<'_>) -> Result<()> {
        let definitions = self.offline.definitions();
        for name in inputs(defined)? {
            let (section, is_stated) = match definitions.files.get(&name) {
                Some(file) => ("files", file.known.is_some() || file.delay.is_some()),
                None => {
                    let table = definitions.table(&name)?;
                    (
                        "tables",
                        table.has_query() || table.says_when_known() || table.every.is_some(),
                    )
                }
            };
            if is_stated {
                continue;
            }
            let midnights = first_times(&self.relation(&name, None)?)?;
            if midnights.times >= MIN_ROWS_FOR_EVIDENCE && midnights.are_days() {
                let message = format!(
                    "the times of `{name}` are midnights, so a snapshot of table `{}` could see rows of the day that starts then",
                    defined.name
                );
                return Err(Error::definition(message)
                    .at(definitions.places.find(&[section, &name, "time"]))
                    .hint("add the span that each row stands for, as in delay = \"1d\"; or, if its rows are known from midnight, a `delay` of \"0s\""));
            }
        }
        Ok(())
    }

    /// A table that the query rests on, and that rows are pushed to.
    fn pushed_input(&self, defined: &TableQuery<'_>) -> Result<Option<String>> {
        let tables = &self.offline.definitions().tables;
        let is_for_pushes = |table: &Table| table.topic.is_some() || !table.has_source();
        for name in inputs(defined)? {
            if let Some(table) = tables.get(&name).filter(|table| table.time.is_some())
                && (is_for_pushes(table)
                    || self.offline.tables.push_log(&name)?.contents()?.pushes() > 0)
            {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    /// Runs the query on its inputs as they were at earlier times. Its rows that were known by
    /// then must be those that it gives now.
    fn check_reads_no_future(&self, defined: &TableQuery<'_>) -> Result<()> {
        let (program, whole) =
            (self.offline.tables.program(defined.name)?, self.source(defined.name)?);
        let (cuts, is_daily) = self.choose_cuts(&program, &whole)?;
        let guessed = self.guess_times(defined)?;
        for cut in cuts {
            self.results.earlier.take();
            self.results.guessed_times.replace(guessed.clone());
            let earlier = self.result_source(defined, Some(cut));
            self.results.guessed_times.take();
            self.results.earlier.take();
            let earlier = earlier.map_err(|error| {
                error.context(format!("on the rows that were known by {}", time::display(cut)))
            })?;
            let checksum = |source| self.checksum(&program, source, cut, is_daily);
            if let Some(how) =
                checksum(&earlier)?.difference(&checksum(&whole)?, &program.plan.shape)
            {
                return Err(defined.locate(reads_the_future(&how, cut, &guessed)));
            }
        }
        Ok(())
    }

    /// Times at which rows of the result become known, since a leak shows most plainly then: one
    /// midway, and the one that its key's next row follows soonest. Also says whether the rows are
    /// daily totals.
    fn choose_cuts(
        &self,
        program: &TableProgram,
        whole: &SourceRows,
    ) -> Result<(BTreeSet<i64>, bool)> {
        let (shape, mut sample, mut midnights) =
            (&program.plan.shape, Vec::new(), Midnights::default());
        let mut closest = Vec::new();
        let of_chunk = |stored: &Batch| closest_followed(shape, stored);
        self.reader.read_source(program, whole, of_chunk, |stored, followed, _| {
            midnights.extend(stamps(shape, stored, None).map(|(_, time, _)| time));
            let step = stored.rows.div_ceil(SAMPLED).max(1);
            sample.extend(stamps(shape, stored, None).step_by(step));
            closest.extend(followed);
            Ok(())
        })?;
        let is_daily = waits_for_days(shape) && midnights.are_days();
        sample.sort_unstable_by_key(|row| counts_from(shape, *row, is_daily));
        sample.dedup_by_key(|row| counts_from(shape, *row, is_daily));
        let midway = sample.get(sample.len().saturating_sub(1) / 2).copied();
        let rows = midway.into_iter().chain(closest.into_iter().min().map(|(_, row)| row));
        Ok((rows.map(|row| counts_from(shape, row, is_daily)).collect(), is_daily))
    }

    /// For each file that says nothing of time, the column that is plainly its time, if it has one.
    fn guess_times(&self, defined: &TableQuery<'_>) -> Result<BTreeMap<String, Option<Field>>> {
        let (definitions, upstream) = (self.offline.definitions(), defined.upstream()?);
        let is_read =
            |name: &str| upstream.values().chain([defined]).any(|query| query.text.mentions(name));
        let ask = |file: &str| {
            Error::definition(format!(
                "file `{file}` has no `time`, so there is no telling whether table `{}` reads the future",
                defined.name
            ))
            .at(definitions.places.find(&["files", file]))
            .hint("add time = \"COLUMN\", or static = true if its rows always held")
        };
        let (mut guessed, mut has_clock) = (BTreeMap::new(), false);
        for name in inputs(defined)? {
            let Some(file) = definitions.files.get(&name) else {
                let table = definitions.table(&name)?;
                has_clock |= table.time.is_some() && upstream.get(&*name).is_none_or(is_stored);
                continue;
            };
            if file.time.is_some() || file.is_static {
                has_clock |= file.time.is_some();
                continue;
            }
            let mut times = self.file(&name)?.fields;
            times.retain(|field| field.ty == Type::Timestamp);
            let is_the_tables = |field: &Field| defined.table.time.as_ref() == Some(&field.name);
            match times.iter().any(is_the_tables) {
                true => times.retain(is_the_tables),
                false => times.retain(|field| is_read(&field.name)),
            }
            if times.len() > 1 {
                return Err(ask(&name));
            }
            has_clock |= !times.is_empty();
            guessed.insert(name, times.pop());
        }
        match guessed.keys().next().filter(|_| !has_clock) {
            Some(file) => Err(ask(file)),
            None => Ok(guessed),
        }
    }

    fn checksum(
        &self,
        program: &TableProgram,
        source: &SourceRows,
        cut: i64,
        is_daily: bool,
    ) -> Result<Checksum> {
        let (shape, mut all) = (&program.plan.shape, Checksum::default());
        let of_chunk = |stored: &Batch| {
            let known =
                stamps(shape, stored, None).filter(|row| counts_from(shape, *row, is_daily) <= cut);
            Checksum::of(shape, stored, known)
        };
        self.reader.read_source(program, source, of_chunk, |_, checksum, _| {
            all.merge(checksum);
            Ok(())
        })?;
        Ok(all)
    }
}

pub(crate) fn inputs_of(registry: &Registry, table: &str) -> Result<BTreeSet<String>> {
    inputs(&TableQuery::new(registry, table)?)
}

/// The tables and files that a query rests on, directly or through other queries.
fn inputs(defined: &TableQuery<'_>) -> Result<BTreeSet<String>> {
    let (upstream, definitions) = (defined.upstream()?, &defined.registry.definitions);
    let reads = upstream.values().chain([defined]).flat_map(|query| &query.reads);
    Ok(reads.map(|name| definitions.log_of(name).to_owned()).collect())
}

/// Whether a query's rows are cut by their own times, and not computed again from its inputs.
fn is_stored(query: &TableQuery<'_>) -> bool {
    query.table.is_snapshot || query.query.is_none()
}

/// A row's number, time and `known`.
type Stamp = (usize, i64, i64);

/// The row that a later one of its key follows soonest, with that gap.
fn closest_followed(shape: &Shape, stored: &Batch) -> Option<(i64, Stamp)> {
    let (keys, mut rows) = (keys_of(shape, stored), Vec::from_iter(stamps(shape, stored, None)));
    rows.sort_unstable_by_key(|&(row, time, _)| (keys.get(row), time));
    let pairs = rows.windows(2).filter(|pair| keys.get(pair[0].0) == keys.get(pair[1].0));
    pairs.map(|pair| (pair[1].1 - pair[0].1, pair[0])).filter(|(gap, _)| *gap > 0).min()
}

/// Enough of a relation's times to tell whether they are days.
fn first_times(relation: &Relation) -> Result<Midnights> {
    let mut midnights = Midnights::default();
    let Some(clock) = &relation.clock else { return Ok(midnights) };
    for part in &relation.parts {
        for batch in part.open(std::slice::from_ref(&clock.time), Columns::Bound)?.converted() {
            let batch = batch?;
            midnights.extend((0..batch.rows).filter_map(|row| match batch.columns[0].at(row) {
                Value::Timestamp(time) => Some(time),
                _ => None,
            }));
            // A file sorted by time may start with a busy midnight, so one chunk isn't enough.
            if !midnights.are_days() || midnights.times >= TIMES_READ {
                return Ok(midnights);
            }
        }
    }
    Ok(midnights)
}

fn counts_from(shape: &Shape, (_, time, known): Stamp, is_daily: bool) -> i64 {
    if is_daily { known_as_day(shape, time) } else { known.max(time) }
}

fn reads_the_future(how: &str, cut: i64, guessed: &BTreeMap<String, Option<Field>>) -> Error {
    let cut = time::display(cut);
    let mut hint = "compute each row from earlier rows alone, as with OVER (… ORDER BY time, id), where `id` breaks ties; or say how long a row waits for what it reads, as in every = \"1d\" for a day's total, or the `delay` of its input; or make it a snapshot, with `every` and `$as_of`".to_owned();
    for (file, time) in guessed.iter().filter_map(|(file, time)| Some((file, &time.as_ref()?.name)))
    {
        hint += &format!(
            ". File `{file}` was cut at `{time}`: if that is wrong, give it a `time`, or static = true"
        );
    }
    Error::definition(format!(
        "its query reads the future: run on only the inputs that were known by {cut}, {how}"
    ))
    .hint(hint)
}

/// Of some rows, whatever their order.
#[derive(Default)]
struct Checksum {
    rows: usize,
    /// A sum of hashes for the keys and times, and then one for each column.
    sums: Vec<u64>,
}

impl Checksum {
    fn of(shape: &Shape, stored: &Batch, rows: impl Iterator<Item = Stamp>) -> Checksum {
        let (keys, mut bytes) = (keys_of(shape, stored), Vec::new());
        let columns = &stored.columns[stored.columns.len() - shape.columns.len()..];
        let mut checksum = Checksum { rows: 0, sums: vec![0; 1 + columns.len()] };
        for (row, time, _) in rows {
            let place = XxHash64::oneshot(time.cast_unsigned(), keys.get(row).unwrap_or_default());
            let values = columns.iter().map(|column| {
                bytes.clear();
                skewless_core::bytes::write(roughly(column.at(row)), &mut bytes);
                XxHash64::oneshot(place, &bytes)
            });
            checksum.add(1, [place].into_iter().chain(values));
        }
        checksum
    }

    fn add(&mut self, rows: usize, hashes: impl Iterator<Item = u64>) {
        self.rows += rows;
        self.sums.iter_mut().zip(hashes).for_each(|(sum, hash)| *sum = sum.wrapping_add(hash));
    }

    fn merge(&mut self, other: Checksum) {
        self.sums.resize(other.sums.len(), 0);
        self.add(other.rows, other.sums.into_iter());
    }

    fn difference(&self, whole: &Checksum, shape: &Shape) -> Option<String> {
        if self.rows != whole.rows {
            let rows = format::count(self.rows, "row");
            return Some(format!("it gives {rows} known by then, and not {}", whole.rows));
        }
        let differing = self.sums.iter().zip(&whole.sums).position(|(a, b)| a != b)?;
        Some(match differing.checked_sub(1) {
            Some(column) => {
                format!(
                    "it gives another `{}` for rows known by then",
                    shape.columns[column].title()
                )
            }
            None => "it gives rows of other keys or times".to_owned(),
        })
    }
}

/// On fewer rows a query may add the same floats in another order, which is no leak.
fn roughly(value: Value<'_>) -> Value<'_> {
    if let Value::Float(x) = value { Value::Float(f64::from(x as f32) + 0.0) } else { value }
}
