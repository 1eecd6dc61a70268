//! The driver's side: a project, a model and where its tables come from, packed as a job.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use arrow_ipc::writer::FileWriter;
use skewless_core::defs::Csv;
use skewless_core::plan::Wanted;
use skewless_core::{Error, Field, Kind, Result, time};
use skewless_io::storage::{self, is_url};
use skewless_io::{Part, Rows, source_rows};
use skewless_model::Bundle;
use skewless_offline::dataset::{Dataset, Mask, Scale};
use skewless_offline::{Loader, OfflineStore};
use skewless_registry::{Registry, TablesRead};
use skewless_store::push_log::Contents;
use skewless_tables::{Erased, Reach, TableProgram};

use super::packed::{Json, LocalFile, Packed, PackedModel, PackedTable, RELEASE};
use crate::shuffle::wire::{self, Blob};

/// The default for how many rows of a table, and questions about them, are handled together.
pub const TASK_ROWS: usize = 250_000;

/// Local files travel with the job, smallest first, up to this in all.
const CARRIED_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy)]
pub enum Goal<'a> {
    /// If it has a mask, the job's bytes hold the mask's secret key.
    Dataset(&'a Dataset),
    Score(&'a Bundle, Scale),
}

/// What stands in for a table's `source`. Its pushed rows are read all the same.
#[derive(Clone, Debug)]
pub enum Origin {
    /// A file, folder or glob that the driver can see.
    Local(String),
    /// Files that the engine brings to [`Stage::FetchedFiles`](crate::Stage::FetchedFiles).
    Fetched,
    /// Rows that the engine brings to [`Stage::Frame`](crate::Stage::Frame).
    Frame,
}

/// The bytes of a [`Job`](crate::Job). Its "now", and which pushes it reads, are fixed here.
pub fn pack_job(
    offline: &OfflineStore,
    goal: Goal<'_>,
    origins: &BTreeMap<String, Origin>,
    task_rows: usize,
) -> Result<Vec<u8>> {
    let registry = offline.registry();
    if task_rows == 0 {
        return Err(Error::input("`task_rows` can't be zero"));
    }
    for name in origins.keys() {
        if let Some(parent) = &registry.definitions.table(name)?.from {
            return Err(Error::input(format!("table `{name}` is a view, so it has no source"))
                .hint(format!("give the rows as `{parent}`, and they reach all of its views")));
        }
    }
    let (plan, model) = match goal {
        Goal::Dataset(dataset) => {
            let name = dataset.model();
            registry.warn_of_stale_builds();
            let now = time::now();
            let plan = registry.plan_for(Wanted::Both { now }, name)?;
            let definitions =
                plan.extract(&registry.definitions, registry.transforms()?.exports())?;
            let (definitions, mask) = (Json::of(&definitions), Mask::of(dataset, &registry.paths)?);
            (plan, PackedModel::Features { name: name.into(), definitions, mask, now })
        }
        Goal::Score(bundle, scale) => {
            let zip = Blob(bundle.bytes().to_vec());
            (bundle.plan().clone(), PackedModel::Scores { bundle: zip, scale, now: time::now() })
        }
    };
    let fitted = if let Goal::Score(bundle, _) = goal { Some(bundle) } else { None };
    let (erased, reach) = (Erased::read(&registry.paths)?, Reach::new(registry, &plan)?);
    // While these live, compaction removes none of the files that they list.
    let (mut logs, mut tables, loader) = (Vec::new(), Vec::new(), Loader::new(offline));
    for read in registry.tables_read(&plan, fitted)? {
        let definitions = &registry.definitions;
        let origin = origins.iter().find(|(name, _)| definitions.current_name(name) == read.origin);
        let is_past = read.names.iter().any(|name| plan.past_tables().contains(name));
        if let (Goal::Dataset(_), None, true) = (goal, origin, is_past) {
            loader.refuse_leaky_query(&read.origin)?;
        }
        let has_time = definitions.table(&read.origin)?.time.is_some();
        let log = has_time.then(|| loader.pushed_rows(&read.origin)).transpose()?;
        let pushes = log.as_ref().filter(|log| log.pushes() > 0);
        tables.push(pack_table(registry, &loader, &read, origin, pushes, &erased)?);
        logs.push(log);
    }
    // Spark reads a query's result after this call has returned.
    loader.keep_results();
    carry(tables.iter_mut().flat_map(|table| &mut table.files))?;
    let packed = Packed { model, modules: own_modules(registry), tables, erased, reach, task_rows };
    Ok(wire::written(&(RELEASE, packed)))
}

fn pack_table(
    registry: &Registry,
    loader: &Loader<'_>,
    read: &TablesRead<'_>,
    origin: Option<(&String, &Origin)>,
    log: Option<&Contents>,
    erased: &Erased,
) -> Result<PackedTable> {
    let (name, origin) = (origin.map_or(&read.origin, |it| it.0), origin.map(|it| it.1));
    let table = registry.definitions.table(name)?;
    let in_table = |error: Error| error.context(format!("table `{name}`"));
    let parts = match origin {
        Some(Origin::Local(path)) => {
            source_rows(Path::new(""), path, &table.csv).map_err(in_table)?
        }
        Some(_) => Vec::new(),
        None => {
            let source = loader.source(&read.origin)?;
            [source.parts, source.departures].concat()
        }
    };
    let program = TableProgram::new((read.root(log.is_some())?, read.transforms.clone()))?;
    let (fields, mut files) = (erased.fields_to_read(registry, &program.plan), Vec::new());
    for rows in parts {
        files.extend(packed(&rows.of_table(table), &fields).map_err(in_table)?);
    }
    for part in log.iter().flat_map(|log| log.parts()) {
        files.push(on_disk(part?, true)?);
    }
    let is_frame = matches!(origin, Some(Origin::Frame));
    Ok(PackedTable {
        name: name.clone(),
        read_as: read.names.iter().map(|name| name.to_string()).collect(),
        read: Json::of(&read.root_definitions(log.is_some())?),
        stored: Json::of(&read.pruned),
        is_earlier: read.is_earlier,
        newer: log.map(|log| program.newer_columns(log)).transpose()?.unwrap_or_default(),
        fields,
        is_frame,
        csv: table.csv.clone(),
        files,
    })
}

/// Broken transforms have been reported by now, unless nothing in the job calls one.
fn own_modules(registry: &Registry) -> Vec<(String, Blob)> {
    let Ok(transforms) = registry.transforms() else { return Vec::new() };
    let modules = transforms.modules().iter().zip(transforms.exports());
    modules
        .filter(|(_, exports)| exports.hash.is_some())
        .map(|(module, _)| (module.name().to_owned(), Blob(module.bytes().to_vec())))
        .collect()
}

fn on_disk(part: Part, is_pushed: bool) -> Result<LocalFile> {
    let path = part.path().to_owned();
    let path = match is_url(&path) {
        true => path,
        false => std::path::absolute(&path).map_err(|error| Error::io("read", &path, error))?,
    };
    Ok(LocalFile { part: part.at(path), is_pushed, content: None })
}

/// Rows in memory travel as a file, and so keep their order.
fn packed(rows: &Rows, fields: &[Field]) -> Result<Vec<LocalFile>> {
    let (name, content) = match rows {
        Rows::File(_) | Rows::CsvFile(..) | Rows::Part(_) => {
            let pack = |part: Part| on_disk(part.detached(fields)?, false);
            return rows.parts()?.into_iter().map(pack).collect();
        }
        Rows::Csv(text) => ("rows.csv", text.to_vec()),
        Rows::Frame(schema, batches) => {
            let write = || {
                let mut writer = FileWriter::try_new(Vec::new(), schema)?;
                batches.iter().try_for_each(|batch| writer.write(batch))?;
                writer.into_inner()
            };
            let unsent = |error| Error::wrap(Kind::Input, error).context("the frame can't be sent");
            ("frame.arrow", write().map_err(unsent)?)
        }
    };
    let part = Part::new(Path::new(name), &Csv::default())?;
    Ok(vec![LocalFile { part, is_pushed: false, content: Some(Blob(content)) }])
}

/// Executors fetch what is in an object store for themselves.
fn carry<'a>(files: impl Iterator<Item = &'a mut LocalFile>) -> Result<()> {
    let sized = |file: &'a mut LocalFile| match fs::metadata(file.part.path()) {
        Ok(metadata) => Ok((metadata.len(), file)),
        Err(error) => Err(Error::io("read", file.part.path(), error)),
    };
    let on_disk = files.filter(|file| file.content.is_none() && !is_url(file.part.path()));
    let mut files = on_disk.map(sized).collect::<Result<Vec<_>>>()?;
    files.sort_by_key(|(bytes, _)| *bytes);
    let mut total = 0;
    for (bytes, file) in files {
        total += bytes;
        if total <= CARRIED_BYTES {
            file.content = Some(Blob(storage::read(file.part.path())?));
        }
    }
    Ok(())
}
