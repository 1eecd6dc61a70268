//! Runs logged requests against history, and picks out the rows whose values differ.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::json;
use skewless_core::{Batch, Result, Value, time};
use skewless_model::drift::Bins;
use skewless_model::{Bundle, Run};
use skewless_records::prediction_log::LogColumns;

use super::evidence::{Evidence, KeyRead};
use super::logged::{self, LoggedRows, int};
use super::{Audit, Audited, Cause, Example};
use crate::Loader;
use crate::dataset::{AddedColumns, Scale};
use crate::join::{Join, Purpose};

/// The replay of bundles that compute the same features.
pub(super) struct Replay<'a> {
    pub bundles: &'a [&'a Bundle],
    bins: Vec<Bins>,
    layout: LogColumns,
    range: Audit,
    /// Of the features, and then of the predictions.
    pub names: Vec<String>,
    /// For each feature, the lookups that it rests on.
    behind: Vec<BTreeSet<usize>>,
}

/// A row with a value that differs.
struct Mismatch {
    /// The logged columns and the replayed values, of the mismatches of one chunk.
    rows: Arc<(Batch, Batch)>,
    row: usize,
    /// As places in [`Replay::names`].
    differing: Vec<usize>,
    /// What it asked of the lookups behind those.
    questions: Vec<(usize, KeyRead)>,
}

impl Mismatch {
    /// About how much memory it takes.
    fn bytes(&self) -> usize {
        let (row, (logged, replayed)) = (self.row..self.row + 1, &*self.rows);
        let columns = logged.columns.iter().chain(&replayed.columns);
        let questions = self.questions.iter().map(|asked| size_of_val(asked) + asked.1.key.len());
        size_of::<Mismatch>()
            + columns.map(|column| column.bytes_of(row.clone())).chain(questions).sum::<usize>()
    }
}

struct Replayed {
    bundle: usize,
    counts: Vec<u64>,
    mismatches: Vec<Mismatch>,
}

impl<'a> Replay<'a> {
    pub fn new(bundles: &'a [&'a Bundle], range: Audit) -> Replay<'a> {
        let plan = bundles[0].plan();
        let names = plan.features.iter().map(|feature| feature.name.clone());
        Replay {
            bundles,
            bins: bundles.iter().map(|bundle| Bins::new(bundle)).collect(),
            layout: LogColumns::of(bundles[0]),
            range,
            names: names.chain(bundles[0].encoding.prediction_names()).collect(),
            behind: plan.features.iter().map(|feature| plan.lookups_behind(feature.slot)).collect(),
        }
    }

    /// Each file comes with its bundle's place. Returns each bundle's counts for drift.
    pub fn run(
        &self,
        loader: &Loader<'_>,
        files: &[(&Path, usize)],
        audited: &mut Audited,
    ) -> Result<Vec<Vec<u64>>> {
        let (executor, purpose) = (self.bundles[0].executor(), Purpose::Score { now: None });
        let read = || logged::read(files, &self.layout, self.range);
        let mut join = Join::new(loader, executor, purpose, || Ok(read()))?;
        let compare = |logged: &LoggedRows, rows: Range<usize>, run: &Run| {
            let all = &logged.rows.fields;
            let part = (rows.len() < all.rows)
                .then(|| all.take(&rows.map(|row| row as u32).collect::<Vec<_>>()));
            Ok(self.compare(logged.bundle, part.as_ref().unwrap_or(all), run))
        };
        let mut counts: Vec<_> = self.bins.iter().map(Bins::no_counts).collect();
        // Finding causes takes a pass over each table, so mismatches wait until they fill their budget.
        let (budget, mut chunks) =
            ((loader.reader.offline.memory() / 8).clamp(16 << 20, 256 << 20), read().peekable());
        while chunks.peek().is_some() {
            let (mut mismatches, held) = (Vec::new(), AtomicUsize::new(0));
            let some = std::iter::from_fn(|| chunks.next_if(|_| held.load(Relaxed) < budget));
            join.run(some, compare, |replayed| {
                let totals = counts[replayed.bundle].iter_mut();
                totals.zip(replayed.counts).for_each(|(total, more)| *total += more);
                held.fetch_add(replayed.mismatches.iter().map(Mismatch::bytes).sum(), Relaxed);
                mismatches.extend(replayed.mismatches);
                Ok(())
            })?;
            self.explain(loader, mismatches, audited)?;
        }
        audited.rows += join.rows;
        Ok(counts)
    }

    fn compare(&self, bundle: usize, logged: &Batch, run: &Run) -> Replayed {
        let (layout, rows, scorer) = (&self.layout, logged.rows, self.bundles[bundle].scorer());
        let served = &logged.columns[layout.features.start..layout.predictions.end];
        let (features, predictions) = served.split_at(layout.features.len());
        let row_by_row = (0..rows).flat_map(|row| {
            predictions.iter().map(move |column| column.get(row).number().unwrap_or(f64::NAN))
        });
        let mut counts = self.bins[bundle].no_counts();
        self.bins[bundle].count_features(
            &mut counts,
            scorer,
            features,
            &row_by_row.collect::<Vec<_>>(),
        );

        let scored = AddedColumns::Scores(self.bundles[bundle], Scale::Prediction).compute(run);
        let replayed = Batch {
            rows,
            columns: self.bundles[0].executor().features(run).cloned().chain(scored).collect(),
        };
        let mut differing = vec![Vec::new(); rows];
        for (value, (served, replayed)) in served.iter().zip(&replayed.columns).enumerate() {
            (0..rows)
                .filter(|&row| served.at(row) != replayed.at(row))
                .for_each(|row| differing[row].push(value));
        }
        let picked: Vec<_> =
            (0..rows as u32).filter(|&row| !differing[row as usize].is_empty()).collect();
        let kept = Arc::new((logged.take(&picked), replayed.take(&picked)));
        let mismatch = |(at, &row): (usize, &u32)| {
            let differing = std::mem::take(&mut differing[row as usize]);
            let lookups: BTreeSet<_> =
                differing.iter().filter_map(|&value| self.behind.get(value)).flatten().collect();
            let questions = lookups
                .into_iter()
                .flat_map(|&lookup| self.questions(logged, run, lookup, row as usize))
                .collect();
            Mismatch { rows: kept.clone(), row: at, differing, questions }
        };
        Replayed { bundle, counts, mismatches: picked.iter().enumerate().map(mismatch).collect() }
    }

    fn questions(
        &self,
        logged: &Batch,
        run: &Run,
        lookup: usize,
        row: usize,
    ) -> Vec<(usize, KeyRead)> {
        let (layout, read, defined) =
            (&self.layout, run.read(lookup), &self.bundles[0].plan().lookups[lookup]);
        let table =
            layout.tables.iter().position(|table| *table == defined.table).unwrap_or_default();
        let asker = if read.batch_rows == 1 { 0 } else { row };
        let keys = match defined.list_key {
            Some(_) => {
                read.rows.partition_point(|&of| of < asker)
                    ..read.rows.partition_point(|&of| of <= asker)
            }
            None => asker..asker + 1,
        };
        let question = |key: usize| KeyRead {
            table,
            key: read.keys.get(key).unwrap_or_default().to_vec(),
            time: read.times[key],
            generation: int(&logged.columns[layout.stamps + 2 * table], row).cast_unsigned(),
            push: int(&logged.columns[layout.stamps + 2 * table + 1], row),
            served_at: int(&logged.columns[layout.served_at], row),
            is_shared: logged
                .columns
                .last()
                .is_some_and(|store| store.at(row) == Value::String("shared")),
        };
        // A null key matches nothing, whatever the table holds.
        keys.map(question)
            .filter(|question| !question.key.is_empty())
            .map(|question| (lookup, question))
            .collect()
    }

    fn explain(
        &self,
        loader: &Loader<'_>,
        mismatches: Vec<Mismatch>,
        audited: &mut Audited,
    ) -> Result<()> {
        let all = mismatches
            .iter()
            .flat_map(|mismatch| &mismatch.questions)
            .map(|(_, question)| question);
        let gather = |(table, name): (usize, &String)| {
            Evidence::gather(
                loader,
                name,
                &all.clone().filter(|question| question.table == table).collect::<Vec<_>>(),
            )
        };
        let evidence: Vec<_> =
            self.layout.tables.iter().enumerate().map(gather).collect::<Result<_>>()?;
        for mismatch in &mismatches {
            let answers: Vec<_> = mismatch
                .questions
                .iter()
                .map(|(lookup, question)| (lookup, evidence[question.table].cause(question)))
                .collect();
            // Any change to the data that a feature rests on explains it.
            let of_feature = |behind: &BTreeSet<usize>| {
                answers
                    .iter()
                    .filter(|(lookup, _)| behind.contains(lookup))
                    .map(|(_, cause)| *cause)
                    .min()
                    .unwrap_or(Cause::Skew)
            };
            let mut causes: Vec<_> = mismatch
                .differing
                .iter()
                .filter_map(|&value| self.behind.get(value))
                .map(of_feature)
                .collect();
            // A prediction differs for the worst of its features' reasons.
            causes.resize(
                mismatch.differing.len(),
                causes.iter().copied().max().unwrap_or(Cause::Skew),
            );
            let names = mismatch.differing.iter().map(|&value| &*self.names[value]);
            let differing: Vec<_> = names.zip(causes).collect();
            audited.add(&differing, |at| {
                self.example(mismatch, mismatch.differing[at], differing[at].1)
            });
        }
        Ok(())
    }

    fn example(&self, mismatch: &Mismatch, value: usize, cause: Cause) -> Example {
        let ((logged, replayed), row) = (&*mismatch.rows, mismatch.row);
        let request = self.bundles[0].plan().fields.iter().zip(&logged.columns);
        Example {
            cause,
            served_at: time::display(int(&logged.columns[self.layout.served_at], row)).to_string(),
            request: request
                .map(|(field, column)| (field.name.clone(), json!(column.get(row))))
                .collect(),
            served: json!(logged.columns[self.layout.features.start + value].get(row)),
            replayed: json!(replayed.columns[value].get(row)),
        }
    }
}
