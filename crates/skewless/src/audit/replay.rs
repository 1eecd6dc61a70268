//! Runs logged requests against history, and picks out the rows whose values differ.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use serde_json::json;
use skewless_core::{Batch, Column, Result, Value, time};
use skewless_io::{Binder, Chunk, Columns, Rows};
use skewless_model::drift::Bins;
use skewless_model::{Bundle, Run, Scores};

use super::evidence::{Evidence, Question};
use super::{Audit, Audited, Cause, Example};
use crate::history::{Loader, Pass};
use crate::monitor::prediction_log::Layout;
use crate::{Progress, pipeline};

/// Their causes are found, in a pass over each table, once this many rows differ or the log ends.
const MOST_SUSPECTS: usize = 200_000;
const FILES_A_STEP: usize = 8;

/// The replay of bundles that compute the same features.
pub(super) struct Replay<'a> {
    bundles: &'a [&'a Bundle],
    bins: Vec<Bins>,
    layout: Layout,
    range: Audit,
    /// Of the features, and then of the predictions.
    pub names: Vec<String>,
    /// For each feature, the lookups that it rests on.
    behind: Vec<BTreeSet<usize>>,
}

/// A row with a value that differs.
pub(super) struct Suspect {
    /// The logged columns and the replayed values, of the suspects of one chunk.
    rows: Arc<(Batch, Batch)>,
    row: usize,
    /// As places in [`Replay::names`].
    pub differing: Vec<usize>,
    /// What it asked of the lookups behind those.
    questions: Vec<(usize, Question)>,
}

/// Some rows of a log file.
struct Piece {
    /// Unique in the log, and the same on each reading.
    id: usize,
    bundle: usize,
    binder: Arc<Binder>,
    chunk: Chunk,
}

struct Replayed {
    bundle: usize,
    rows: usize,
    counts: Vec<u64>,
    suspects: Vec<Suspect>,
}

impl<'a> Replay<'a> {
    pub fn new(bundles: &'a [&'a Bundle], range: Audit) -> Replay<'a> {
        let plan = bundles[0].plan();
        let names = plan.features.iter().map(|feature| feature.name.clone());
        Replay {
            bundles,
            bins: bundles.iter().map(|bundle| Bins::new(bundle)).collect(),
            layout: Layout::of(bundles[0]),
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
        let (project, files) =
            (loader.project, files.iter().copied().enumerate().collect::<Vec<_>>());
        let histories = loader.histories(self.bundles[0].executor(), |pass| {
            pipeline::in_order(
                self.pieces(&files),
                |piece| self.compute(&piece, pass).map(drop),
                |()| project.check_not_cancelled(),
            )
        })?;
        let finish = |chunk, run: &mut Run| histories.finish(chunk, run);
        let (mut counts, mut suspects) =
            (self.bins.iter().map(Bins::no_counts).collect::<Vec<_>>(), Vec::new());
        for some in files.chunks(FILES_A_STEP) {
            let compare = |piece: Piece| {
                Ok(self
                    .compute(&piece, &finish)?
                    .map(|(logged, run)| self.compare(piece.bundle, &logged, &run)))
            };
            pipeline::in_order(self.pieces(some), compare, |replayed| {
                if let Some(replayed) = replayed {
                    audited.rows += replayed.rows;
                    counts[replayed.bundle]
                        .iter_mut()
                        .zip(replayed.counts)
                        .for_each(|(total, more)| *total += more);
                    suspects.extend(replayed.suspects);
                }
                project.report(Progress::Computing {
                    rows: audited.rows,
                    share: some[0].0 as f64 / files.len() as f64,
                })
            })?;
            if suspects.len() >= MOST_SUSPECTS {
                self.explain(loader, std::mem::take(&mut suspects), audited)?;
            }
        }
        self.explain(loader, suspects, audited).map(|()| counts)
    }

    fn pieces<'s>(
        &'s self,
        files: &'s [(usize, (&Path, usize))],
    ) -> impl Iterator<Item = Result<Piece>> + Send + 's {
        files.iter().flat_map(|&(number, (path, bundle))| {
            let (reader, error) = match Rows::from(path).open(&self.layout.fields, Columns::Bound) {
                Ok(reader) => (Some(reader), None),
                Err(error) => (None, Some(Err(error))),
            };
            let pieces = reader.into_iter().flat_map(move |reader| {
                let binder = reader.binder.clone();
                reader.map(move |chunk| {
                    chunk.map(|chunk| Piece {
                        id: number << 32 | chunk.first_row,
                        bundle,
                        binder: binder.clone(),
                        chunk,
                    })
                })
            });
            pieces.chain(error)
        })
    }

    /// The piece's rows that are in the range, if any is, and their run.
    fn compute(&self, piece: &Piece, pass: Pass<'_>) -> Result<Option<(Batch, Run)>> {
        let (Audit { since, until }, mut logged) =
            (self.range, piece.binder.convert(&piece.chunk)?);
        let range = since.unwrap_or(i64::MIN)..until.unwrap_or(i64::MAX);
        let is_within =
            |row: &u32| range.contains(&int(&logged.columns[self.layout.served_at], *row as usize));
        let within: Vec<_> = (0..logged.rows as u32).filter(is_within).collect();
        match within.len() {
            0 => return Ok(None),
            rows if rows < logged.rows => logged = logged.take(&within),
            _ => {}
        }
        let executor = self.bundles[0].executor();
        let mut run = executor.new_run();
        let ran = executor
            .start(&mut run, &logged, 0..logged.rows, None)
            .and_then(|()| pass(piece.id, &mut run));
        ran.map_err(|error| {
            piece.binder.locate(&piece.chunk, error.map_row(|row| within[row] as usize))
        })?;
        Ok(Some((logged, run)))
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

        let mut scores = Scores::default();
        scorer.score(run, false, &mut scores);
        let scored = (0..predictions.len()).map(|output| {
            Column::of(
                predictions[0].ty(),
                scores.values[output..].iter().step_by(predictions.len()).map(|&x| Value::Float(x)),
            )
        });
        let replayed = Batch {
            rows,
            columns: self.bundles[0].executor().features(run).cloned().chain(scored).collect(),
        };
        let mut differing = vec![Vec::new(); rows];
        for (value, (served, replayed)) in served.iter().zip(&replayed.columns).enumerate() {
            (0..rows)
                .filter(|&row| !is_same(served.at(row), replayed.at(row)))
                .for_each(|row| differing[row].push(value));
        }
        let picked: Vec<_> =
            (0..rows as u32).filter(|&row| !differing[row as usize].is_empty()).collect();
        let kept = Arc::new((logged.take(&picked), replayed.take(&picked)));
        let suspect = |(at, &row): (usize, &u32)| {
            let differing = std::mem::take(&mut differing[row as usize]);
            let lookups: BTreeSet<_> =
                differing.iter().filter_map(|&value| self.behind.get(value)).flatten().collect();
            let questions = lookups
                .into_iter()
                .flat_map(|&lookup| self.questions(logged, run, lookup, row as usize))
                .collect();
            Suspect { rows: kept.clone(), row: at, differing, questions }
        };
        Replayed {
            bundle,
            rows,
            counts,
            suspects: picked.iter().enumerate().map(suspect).collect(),
        }
    }

    fn questions(
        &self,
        logged: &Batch,
        run: &Run,
        lookup: usize,
        row: usize,
    ) -> Vec<(usize, Question)> {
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
        let question = |key: usize| Question {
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
        suspects: Vec<Suspect>,
        audited: &mut Audited,
    ) -> Result<()> {
        let all =
            suspects.iter().flat_map(|suspect| &suspect.questions).map(|(_, question)| question);
        let gather = |(table, name): (usize, &String)| {
            Evidence::gather(
                loader,
                name,
                &all.clone().filter(|question| question.table == table).collect::<Vec<_>>(),
            )
        };
        let evidence: Vec<_> =
            self.layout.tables.iter().enumerate().map(gather).collect::<Result<_>>()?;
        for suspect in &suspects {
            let answers: Vec<_> = suspect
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
            let mut causes: Vec<_> = suspect
                .differing
                .iter()
                .filter_map(|&value| self.behind.get(value))
                .map(of_feature)
                .collect();
            // A prediction differs for the worst of its features' reasons.
            causes.resize(
                suspect.differing.len(),
                causes.iter().copied().max().unwrap_or(Cause::Skew),
            );
            audited.add(self, suspect, &causes);
        }
        Ok(())
    }

    pub fn example(&self, suspect: &Suspect, value: usize, cause: Cause) -> Example {
        let ((logged, replayed), row) = (&*suspect.rows, suspect.row);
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

pub(super) fn int(column: &Column, row: usize) -> i64 {
    if let Value::Int(x) | Value::Timestamp(x) = column.at(row) { x } else { 0 }
}

/// Bit for bit.
fn is_same(a: Value<'_>, b: Value<'_>) -> bool {
    match (a, b) {
        (Value::Float(a), Value::Float(b)) => a.to_bits() == b.to_bits(),
        (Value::List(a), Value::List(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| is_same(a, b))
        }
        _ => a == b,
    }
}
