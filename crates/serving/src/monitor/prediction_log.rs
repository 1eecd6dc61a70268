//! Writes the prediction log. A request only ever copies its rows into memory.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use skewless_core::defs::Definitions;
use skewless_core::{Batch, Column, Error, Result, Type, Value, time};
use skewless_io::{Cells, Output, Schema, arrow_field, write_atomically};
use skewless_model::{Bundle, Scores};
use skewless_records::prediction_log::{LogColumns, bundle_path, file_path, with_meanings};
use skewless_registry::{Paths, Registry};
use skewless_tables::ErasedWatch;

use super::observed::Observed;
use crate::lock::lock;

/// Small enough to stay in cache, and to be quick to grow under a lock.
const CHUNK_ROWS: usize = 2048;
const FILE_BYTES: usize = 16 << 20;
/// Beyond this much that waits to be written, rows are dropped.
const MOST_BYTES: usize = 128 << 20;

pub struct PredictionLog {
    paths: Paths,
    definitions: Definitions,
    erased: ErasedWatch,
    folder: PathBuf,
    sample: f64,
    every: Duration,
    is_failing: AtomicBool,
}

impl PredictionLog {
    /// `None` if predictions are not to be logged.
    pub fn of(registry: &Registry) -> Result<Option<PredictionLog>> {
        let Some(log) = &registry.definitions.log else { return Ok(None) };
        let (folder, sample) = (registry.paths.prediction_log()?, log.sample.unwrap_or(1.0));
        if !(0.0..=1.0).contains(&sample) {
            let error = Error::definition("the log's `sample` is a share, from 0 to 1");
            return Err(error.at(registry.definitions.places.exact(&["log", "sample"])));
        }
        let every =
            Duration::from_micros(log.every.map_or(60 * time::SECOND, |every| every.0) as u64);
        Ok(Some(PredictionLog {
            paths: registry.paths.clone(),
            definitions: registry.definitions.clone(),
            erased: ErasedWatch::new(&registry.paths)?,
            folder,
            sample,
            every,
            is_failing: AtomicBool::new(false),
        }))
    }

    pub(crate) fn buffer(&self, bundle: &Bundle, is_shared: bool) -> LogBuffer {
        let layout = LogColumns::of(bundle);
        let waiting = Chunks::new(&layout);
        LogBuffer {
            layout,
            is_shared,
            sample: self.sample,
            waiting: Mutex::new(waiting),
            has_bundle: AtomicBool::new(false),
        }
    }
}

/// One endpoint's rows that wait to be written.
pub(crate) struct LogBuffer {
    layout: LogColumns,
    is_shared: bool,
    sample: f64,
    waiting: Mutex<Chunks>,
    has_bundle: AtomicBool,
}

pub(crate) struct Chunks {
    full: Vec<Batch>,
    /// Of the full chunks.
    bytes: usize,
    open: Batch,
    since: Option<Instant>,
}

impl Chunks {
    fn new(layout: &LogColumns) -> Chunks {
        Chunks {
            full: Vec::new(),
            bytes: 0,
            open: Batch::for_fields(layout.varying()),
            since: None,
        }
    }

    fn close_chunk(&mut self, layout: &LogColumns) {
        let chunk = std::mem::replace(&mut self.open, Batch::for_fields(layout.varying()));
        self.add_chunk(chunk);
    }

    fn add_chunk(&mut self, chunk: Batch) {
        self.bytes += chunk.columns.iter().map(Column::bytes).sum::<usize>();
        self.full.extend((chunk.rows > 0).then_some(chunk));
    }
}

impl LogBuffer {
    #[inline]
    pub fn samples(&self) -> bool {
        self.sample >= 1.0 || fastrand::f64() < self.sample
    }

    /// Returns how many rows were dropped.
    pub fn add(&self, bundle: &Bundle, observed: &Observed<'_>, scores: &Scores) -> usize {
        self.copy(&mut lock(&self.waiting), bundle, observed, scores)
    }

    /// A place to [`LogBuffer::copy`] rows to, while it isn't known whether they are to be logged.
    pub fn empty_chunks(&self) -> Chunks {
        Chunks::new(&self.layout)
    }

    /// Returns how many rows were dropped.
    pub fn add_all(&self, mut rows: Chunks) -> usize {
        rows.close_chunk(&self.layout);
        let (mut waiting, mut dropped) = (lock(&self.waiting), 0);
        waiting.since.get_or_insert_with(Instant::now);
        waiting.close_chunk(&self.layout);
        for chunk in rows.full {
            match waiting.bytes > MOST_BYTES {
                true => dropped += chunk.rows,
                false => waiting.add_chunk(chunk),
            }
        }
        dropped
    }

    /// Returns how many rows were dropped.
    pub fn copy(
        &self,
        waiting: &mut Chunks,
        bundle: &Bundle,
        observed: &Observed<'_>,
        scores: &Scores,
    ) -> usize {
        let (layout, run, plan, rows) =
            (&self.layout, observed.run, bundle.plan(), observed.run.rows());
        if waiting.bytes > MOST_BYTES {
            return rows;
        }
        waiting.since.get_or_insert_with(Instant::now);
        let open = &mut waiting.open;
        let slots = (0..plan.fields.len()).chain(plan.features.iter().map(|feature| feature.slot));
        let mut bytes = 0;
        for (to, from) in open.columns.iter_mut().zip(slots.map(|slot| run.column(slot))) {
            match from.len() {
                1 => (0..rows).for_each(|_| to.push(from.get(0))),
                _ => to.append(from, 0..rows),
            }
            bytes += to.bytes();
        }
        let outputs = layout.predictions.len();
        let predictions = &scores.values[scores.values.len() - rows * outputs..];
        for (at, &x) in predictions.iter().enumerate() {
            open.columns[layout.predictions.start + at % outputs].push(Value::Float(x));
        }
        let stamps = layout.tables.iter().flat_map(|table| {
            let stored_in = plan.lookups_of(table).next().map_or(table, |lookup| &lookup.stored_in);
            let seen =
                observed.reading.and_then(|reading| reading.seen(stored_in)).unwrap_or_default();
            [seen.generation, seen.pushes].map(|stamp| Value::Int(stamp.cast_signed()))
        });
        let shared = stamps.chain([Value::Timestamp(observed.now), Value::String(observed.caller)]);
        for (column, value) in open.columns[layout.stamps..].iter_mut().zip(shared) {
            (0..rows).for_each(|_| column.push(value));
        }
        open.rows += rows;
        if open.rows >= CHUNK_ROWS || bytes > FILE_BYTES / 4 {
            waiting.close_chunk(layout);
        }
        0
    }

    /// Writes a file if one is due. Returns the rows written, and those lost.
    pub fn flush(&self, log: &PredictionLog, bundle: &Bundle, is_last: bool) -> (usize, usize) {
        let chunks = {
            let mut waiting = lock(&self.waiting);
            if !waiting.since.is_some_and(|since| {
                is_last || waiting.bytes >= FILE_BYTES || since.elapsed() >= log.every
            }) {
                return (0, 0);
            }
            waiting.close_chunk(&self.layout);
            (waiting.bytes, waiting.since) = (0, None);
            std::mem::take(&mut waiting.full)
        };
        let (rows, written) =
            (chunks.iter().map(|chunk| chunk.rows).sum(), self.write(log, bundle, chunks));
        let was_failing = log.is_failing.swap(written.is_err(), Relaxed);
        match written {
            Ok(()) => (rows, 0),
            Err(error) => {
                if !was_failing {
                    tracing::warn!("predictions are not being logged: {error}");
                }
                (0, rows)
            }
        }
    }

    fn write(&self, log: &PredictionLog, bundle: &Bundle, chunks: Vec<Batch>) -> Result<()> {
        if !self.has_bundle.load(Relaxed) {
            let folder = log.paths.for_writing(log.folder.clone())?;
            write_atomically(&bundle_path(&folder, bundle.name(), bundle.hash()), bundle.bytes())?;
            self.has_bundle.store(true, Relaxed);
        }
        // A request's "now" runs ahead of a clock that has stepped back.
        let served = chunks.iter().flat_map(|chunk| chunk.columns[self.layout.served_at].iter());
        let now = served
            .filter_map(|at| if let Value::Timestamp(at) = at { Some(at) } else { None })
            .fold(time::now(), i64::max);
        let columns = self.layout.fields.iter().map(|field| arrow_field(&field.name, field.ty));
        let path = file_path(&log.folder, bundle, now, fastrand::u32(..));
        let mut file = Output::create(&path, Arc::new(Schema::new(columns.collect::<Vec<_>>())))?;
        let store = if self.is_shared { "shared" } else { "embedded" };
        let constants =
            [bundle.hash(), store].map(|text| Column::of(Type::String, [Value::String(text)]));
        let (erased, fields) =
            (log.erased.current()?, with_meanings(bundle.plan(), &log.definitions));
        for chunk in chunks {
            let chunk = erased.kept(&fields, &chunk).map(|kept| chunk.take(&kept)).unwrap_or(chunk);
            let cells: Vec<_> =
                chunk.columns.iter().chain(&constants).map(Cells::Computed).collect();
            file.write(file.encoder().encode(chunk.rows, &cells)?)?;
        }
        file.commit()
    }
}
