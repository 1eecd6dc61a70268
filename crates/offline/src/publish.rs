//! `publish`: loads tables from history, through their data checks, for `tables` to put online.

use skewless_core::{Result, format};
use skewless_registry::Bundles;
use skewless_tables::{Publication, Published, TableProgram};

use crate::{Loader, OfflineStore, OnFailure, Progress};

/// Publishes the tables named, or all of them.
pub fn publish(
    offline: &OfflineStore,
    bundles: &Bundles,
    named: &[String],
    force: bool,
) -> Result<Vec<Published>> {
    let publication = Publication::begin(&offline.tables, bundles, named, force)?;
    let programs = &publication.programs;
    let names: Vec<_> = programs.iter().map(|program| program.plan.name.clone()).collect();

    // Every query and data check runs before any table is changed.
    let loader = Loader::new(offline).with_data_checks(OnFailure::Stop).with_digests();
    let prepare = |program: &TableProgram| {
        let name = &program.plan.name;
        loader.refuse_leaky_query(name)?;
        if loader.checker.has_checks_for(offline.registry(), name) {
            let loaded = loader.load(program, &[])?;
            loader.reader.hold(&loaded.rows);
            return Ok(Some(loaded));
        }
        if offline.definitions().table(name)?.has_query() {
            loader.source(name)?;
        }
        Ok(None)
    };
    let prepare_all = || programs.iter().map(prepare).collect::<Result<Vec<_>>>();
    let prepared = loader.queries().with_due_snapshots(&names, force, prepare_all)?;

    let mut published: Vec<Published> = Vec::new();
    for (program, prepared) in programs.iter().zip(prepared) {
        let load = || prepared.map_or_else(|| loader.load(program, &[]), Ok);
        let table = &program.plan.name;
        let progress = |share| offline.observer.report(Progress::Publishing { table, share });
        let done = publication.publish(program, load, progress).inspect_err(|_| {
            if !published.is_empty() {
                let tables = format::names(published.iter().map(|done| &done.table));
                tracing::warn!("only these tables were published: {tables}");
            }
        });
        published.push(done?);
    }
    published.sort_by_key(|done| named.iter().position(|name| *name == done.table));
    Ok(published)
}
