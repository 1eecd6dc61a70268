//! `publish`: loads tables from history, through their data checks, for `tables` to put online.

use std::cell::Cell;

use skewless_core::{Result, format};
use skewless_registry::Bundles;
use skewless_store::MemoryBudget;
use skewless_store::push_log::Contents;
use skewless_tables::{
    Carryover, Family, Guards, Histories, Loaded, Member, Publication, Published, prunable, prune,
    set_aside_unread_rows,
};

use crate::history::Gathering;
use crate::{Loader, OfflineStore, OnFailure, Progress};

/// Sets aside the pushed rows that no definition reads, publishes, and then removes the online
/// tables that are no longer defined, whose names it returns too.
pub fn publish_and_prune(
    offline: &OfflineStore,
    bundles: &Bundles,
    named: &[String],
    force: bool,
) -> Result<(Vec<Published>, Vec<String>)> {
    // A prune that will be refused stops the publish too.
    prunable(&offline.tables, bundles, force)?;
    named.iter().try_for_each(|name| offline.definitions().table(name).map(drop))?;
    set_aside_unread_rows(&offline.tables, named)?;
    Ok((publish(offline, bundles, named, force)?, prune(&offline.tables, bundles, force)?))
}

/// Publishes the tables named, or all of them.
pub fn publish(
    offline: &OfflineStore,
    bundles: &Bundles,
    named: &[String],
    force: bool,
) -> Result<Vec<Published>> {
    publish_with(offline, bundles, named, Guards::unless(force))
}

pub(crate) fn publish_with(
    offline: &OfflineStore,
    bundles: &Bundles,
    named: &[String],
    guards: Guards,
) -> Result<Vec<Published>> {
    let publication = Publication::begin(&offline.tables, bundles, named, guards)?;
    let force = guards == Guards::None;
    let defined = || publication.families.iter().map(|families| &families[0]);
    let names: Vec<_> = defined().map(|family| family.root.program.plan.name.clone()).collect();

    // Every query and data check runs before any table is changed.
    // An erasure can't wait for a check to pass, and may itself be why one fails.
    let loader = &match guards {
        Guards::Erasing => Loader::new(offline).with_digests(),
        _ => Loader::new(offline).with_data_checks(OnFailure::Stop).with_digests(),
    };
    let prepare = |families: &Vec<Family>| {
        let family = &families[0];
        let name = &family.root.program.plan.name;
        loader.refuse_leaky_query(name)?;
        let has_checks = |member: &&Member| {
            member.kept_for.is_none()
                && loader.checker.has_checks_for(offline.registry(), &member.program.plan.name)
        };
        if [&family.root].into_iter().chain(&family.views).any(|member| has_checks(&member)) {
            let history = TableHistory::new(loader, name, force)?;
            let loaded =
                history.load(family, publication.carryover(families, history.log()).as_ref())?;
            for view in family.views.iter().filter(has_checks) {
                loader.view(&loaded.rows, &view.program, &[])?;
            }
            loader.reader.hold(&loaded.rows);
            history.checked.set(Some(loaded));
            return Ok(Some(history));
        }
        if offline.definitions().table(name)?.has_query() {
            loader.source(name)?;
        }
        Ok(None)
    };
    let prepare_all = || publication.families.iter().map(prepare).collect::<Result<Vec<_>>>();
    let prepared = loader.queries().with_due_snapshots(&names, force, prepare_all)?;

    let mut published: Vec<Published> = Vec::new();
    for ((families, table), prepared) in publication.families.iter().zip(&names).zip(prepared) {
        let history = prepared.map_or_else(|| TableHistory::new(loader, table, force), Ok);
        let progress = |share| offline.observer.report(Progress::Publishing { table, share });
        let done = history.and_then(|history| publication.publish(families, history, progress));
        published.extend(done.inspect_err(|_| {
            if !published.is_empty() {
                let tables = format::names(published.iter().map(|done| &done.table));
                tracing::warn!("only these tables were published: {tables}");
            }
        })?);
    }
    published.sort_by_key(|done| {
        (named.iter().position(|name| *name == done.table), done.table.clone())
    });
    Ok(published)
}

/// One table's history, up to one push.
struct TableHistory<'l> {
    loader: &'l Loader<'l>,
    table: String,
    log: Option<Contents>,
    /// The table as it is defined, if it has been loaded for its data checks.
    checked: Cell<Option<Loaded>>,
}

impl<'l> TableHistory<'l> {
    /// With `force`, it goes on although the online store has pushes that history has lost.
    fn new(loader: &'l Loader<'l>, table: &str, force: bool) -> Result<Self> {
        let log = match loader.reader.log_of(table) {
            Err(_) if force => Some(loader.reader.offline.tables.push_log(table)?.contents()?),
            log => log?,
        };
        Ok(TableHistory { loader, table: table.to_owned(), log, checked: Cell::new(None) })
    }
}

impl Histories for TableHistory<'_> {
    fn log(&self) -> Option<&Contents> {
        self.log.as_ref()
    }

    fn load(
        &self,
        Family { root, views, .. }: &Family,
        carryover: Option<&Carryover>,
    ) -> Result<Loaded> {
        let (loader, log) = (self.loader, self.log());
        let gathering = Gathering { windowed: &[], has_views: !views.is_empty(), carryover };
        match (&root.kept_for, self.checked.take()) {
            (None, Some(checked)) => Ok(checked),
            (None, None) => loader.load(&root.program, log, gathering),
            (Some(_), _) => {
                loader.reader.gather(&root.program, (&loader.source(&self.table)?, log), gathering)
            }
        }
    }

    fn budget(&self) -> MemoryBudget {
        self.loader.reader.memory_budget()
    }
}
