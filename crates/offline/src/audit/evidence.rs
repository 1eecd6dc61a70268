//! Whether a key's rows in history are the ones that the server had. If they are, a difference is skew.

use std::collections::{BTreeMap, HashMap, HashSet};

use skewless_core::{Batch, Result, time};
use skewless_store::push_log::Pushes;
use skewless_store::{Computed, Program, RowKind, stamps};
use skewless_tables::TableProgram;
use skewless_tables::records::{self, Digest, Hashed, bucket_of, hashed_rows, keys_of};

use super::Cause;
use super::logged::int;
use crate::Loader;

/// A shared store is asked for its last push just after its rows, so it may name one that they lack.
const IN_FLIGHT: i64 = 2 * time::SECOND;

/// One key that a request asked of a table, and what the online table then held.
pub(super) struct KeyRead {
    pub table: usize,
    pub key: Vec<u8>,
    pub time: i64,
    pub generation: u64,
    pub push: i64,
    pub served_at: i64,
    pub is_shared: bool,
}

#[derive(Default)]
pub(super) struct Evidence {
    /// For each generation: its source as published, and today's source rows that were known by then.
    generations: HashMap<u64, (Digest, Digest)>,
    keys: HashMap<Vec<u8>, Later>,
    /// Each push's arrival, by number. A backfill has none.
    arrivals: BTreeMap<i64, Option<i64>>,
    /// A view's rows are published under its parent's keys.
    is_view: bool,
    /// The pushes that may have taken a row away from any key of a view.
    of_any_key: Later,
    /// The generations that were published before the last erasure from one of its columns.
    erased_since: HashSet<u64>,
}

/// A key's rows that some generation may have lacked.
#[derive(Default)]
struct Later {
    /// By when they were known.
    source: Ranked,
    /// By the number of their push.
    pushed: Ranked,
    corrected: Ranked,
}

/// Rows by a rank, each with the earliest time for which it, or one ranked later, gives a value.
#[derive(Default)]
struct Ranked(Vec<(i64, i64)>);

impl Ranked {
    fn settle(&mut self) {
        self.0.sort_unstable();
        let mut earliest = i64::MAX;
        for (_, counts_from) in self.0.iter_mut().rev() {
            earliest = earliest.min(*counts_from);
            *counts_from = earliest;
        }
    }

    fn has_any(&self, after: i64, by: i64) -> bool {
        self.0
            .get(self.0.partition_point(|(rank, _)| *rank <= after))
            .is_some_and(|(_, counts_from)| *counts_from <= by)
    }
}

impl Evidence {
    pub fn gather(loader: &Loader<'_>, table: &str, questions: &[&KeyRead]) -> Result<Evidence> {
        let mut evidence = Evidence::default();
        if questions.is_empty() {
            return Ok(evidence);
        }
        let tables = &loader.reader.offline.tables;
        evidence.keys =
            questions.iter().map(|question| (question.key.clone(), Later::default())).collect();
        // A view that is no longer defined leaves no evidence.
        let Ok(program) = tables.program(table) else { return Ok(evidence) };
        let origin = tables.program(tables.registry.definitions.log_of(table))?;
        let (erased, fields) = (loader.reader.erased()?, origin.plan.fields());
        let erased_at = fields.iter().filter_map(|field| erased.last_time(field)).max();
        evidence.is_view = program.plan.shape.view.is_some();
        let asked: HashSet<_> = questions.iter().map(|question| question.generation).collect();
        let mut published = Vec::new();
        for listed in records::list(&tables.registry.paths, &origin.plan.stored_in)?
            .iter()
            .filter(|listed| asked.contains(&listed.generation))
        {
            let record = listed.read()?;
            evidence
                .erased_since
                .extend((erased_at > Some(listed.at)).then_some(listed.generation));
            published.extend(
                (record.shape == *origin.plan.shape).then_some((listed.generation, record.digest)),
            );
        }
        published.sort_by_key(|(_, digest)| digest.known);
        let mut steps = evidence.read_source(loader, &program, &published)?;
        evidence.read_pushes(loader, &program, &origin)?;
        if evidence.is_view {
            steps = Evidence::default().read_source(loader, &origin, &published)?;
        }
        let mut today = Digest::default();
        for ((generation, digest), step) in published.into_iter().zip(steps) {
            today.add_buckets(step.buckets.into_iter());
            evidence.generations.insert(generation, (digest, today.clone()));
        }
        (evidence.keys.values_mut().chain([&mut evidence.of_any_key]))
            .flat_map(|later| [&mut later.source, &mut later.pushed, &mut later.corrected])
            .for_each(Ranked::settle);
        Ok(evidence)
    }

    /// Returns the rows that became known between one generation and the next.
    fn read_source(
        &mut self,
        loader: &Loader<'_>,
        program: &TableProgram,
        published: &[(u64, Digest)],
    ) -> Result<Vec<Digest>> {
        let (shape, mut steps) = (&program.plan.shape, vec![Digest::default(); published.len()]);
        let step_of =
            |row: &Hashed| published.partition_point(|(_, digest)| digest.known < Some(row.known));
        let hash = |stored: &Batch| {
            let mut rows = hashed_rows(shape, stored);
            rows.sort_by_cached_key(step_of);
            (keys_of(shape, stored), rows)
        };
        loader.reader.read_source(
            program,
            &loader.source(loader.reader.offline.definitions().log_of(&program.plan.name))?,
            hash,
            |_, (keys, rows), _| {
                for rows in rows.chunk_by(|a, b| step_of(a) == step_of(b)) {
                    steps
                        .get_mut(step_of(&rows[0]))
                        .into_iter()
                        .for_each(|step| step.extend(rows.iter().copied()));
                    for row in rows.iter().filter(|row| step_of(row) > 0) {
                        let later =
                            keys.get(row.row as usize).and_then(|key| self.keys.get_mut(key));
                        later.into_iter().for_each(|later| {
                            later.source.0.push((row.known, row.known.max(row.time)))
                        });
                    }
                }
                Ok(())
            },
        )?;
        Ok(steps)
    }

    fn read_pushes(
        &mut self,
        loader: &Loader<'_>,
        program: &TableProgram,
        origin: &TableProgram,
    ) -> Result<()> {
        let (shape, log) = (
            &program.plan.shape,
            loader.reader.offline.tables.push_log(&program.plan.name)?.contents()?,
        );
        let time = origin.plan.fields().iter().position(|it| Some(&it.name) == shape.time.as_ref());
        let Some(time) = time else { return Ok(()) };
        let visit = |given: &Batch, pushes: Pushes<'_>| {
            // These may have ended a row, even if `where` leaves them out.
            let keys = keys_of(&origin.plan.shape, given);
            let may_revise = |&row: &usize| shape.id.is_some() && pushes.arrivals.at(row).is_null();
            for row in (0..given.rows).filter(may_revise) {
                let later = match self.is_view {
                    true => Some(&mut self.of_any_key),
                    false => keys.get(row).and_then(|key| self.keys.get_mut(key)),
                };
                let Some(Later { pushed, corrected, .. }) = later else { continue };
                let is_correction = RowKind::of_pushed(pushes.kinds.at(row)) == RowKind::Correction;
                let ranked = if is_correction { corrected } else { pushed };
                ranked.0.push((int(pushes.numbers, row), int(&given.columns[time], row)));
            }
            let computed = Computed::of_rows(given, pushes.kinds, |rows| program.run(rows))?;
            let keys = keys_of(shape, &computed.stored);
            let [numbers, arrivals, kinds] =
                [pushes.numbers, pushes.arrivals, pushes.kinds].map(|all| computed.of_kept(all));
            for (row, time, known) in stamps(shape, &computed.stored, Some(&arrivals)) {
                let number = int(&numbers, row);
                let arrival = (!arrivals.at(row).is_null()).then(|| int(&arrivals, row));
                if let Some(later) = keys.get(row).and_then(|key| self.keys.get_mut(key)) {
                    match RowKind::of_pushed(kinds.at(row)) {
                        RowKind::Correction => later.corrected.0.push((number, time)),
                        _ => later.pushed.0.push((number, time.max(known))),
                    }
                    self.arrivals.insert(number, arrival);
                }
            }
            Ok(())
        };
        program.visit_pushed(&log, 0..log.pushes(), |_| true, visit).map(drop)
    }

    pub fn cause(&self, question: &KeyRead) -> Cause {
        let (later, generation) =
            (&self.keys[&question.key], self.generations.get(&question.generation));
        if generation.is_some_and(|(published, _)| {
            later.source.has_any(published.known.unwrap_or(i64::MIN), question.time)
        }) {
            return Cause::LateBatch;
        }
        let seen = self.surely_seen(question);
        for later in [later, &self.of_any_key] {
            if later.corrected.has_any(seen, question.time) {
                return Cause::Correction;
            }
            if later.pushed.has_any(seen, question.time) {
                return Cause::LatePush;
            }
        }
        if self.erased_since.contains(&question.generation) {
            return Cause::Erasure;
        }
        let Some((published, today)) = generation else { return Cause::Unknown };
        let bucket = |digest: &Digest| match self.is_view {
            true => digest.total(),
            false => digest.buckets.get(&bucket_of(&question.key)).copied().unwrap_or_default(),
        };
        match (bucket(published), bucket(today)) {
            (then, now) if then == now => Cause::Skew,
            ((rows_then, _), (rows_now, _)) if rows_now > rows_then => Cause::LateBatch,
            _ => Cause::CorrectedSource,
        }
    }

    /// The last push whose rows the request must have seen.
    fn surely_seen(&self, question: &KeyRead) -> i64 {
        let is_doubtful = |(number, arrival): &(&i64, &Option<i64>)| {
            question.is_shared
                && arrival.map_or(**number == question.push, |arrival| {
                    arrival > question.served_at - IN_FLIGHT
                })
        };
        let doubtful = self.arrivals.range(..=question.push).rev().take_while(is_doubtful).last();
        doubtful.map_or(question.push, |(number, _)| number - 1)
    }
}
