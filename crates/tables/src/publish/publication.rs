//! Makes the online store match history, in one atomic step for each table.

use serde::Serialize;
use skewless_core::{Kind, Result};
use skewless_registry::Bundles;
use skewless_store::online::{Index, LogPosition, Size, TableMetadata};
use skewless_store::push_log::{Contents, Locking, Publishing};
use skewless_store::{Gathered, MemoryBudget};

use super::families::{Family, Member, families};
use super::guards::{check_keeps_keys, check_keeps_rows};
use super::lateness::deliveries;
use super::unread::refuse_unread_rows;
use crate::Tables;
use crate::commit::Committer;
use crate::records::{self, Digest, Record};

/// A table's history.
pub struct Loaded {
    pub rows: Gathered,
    pub last_arrival: i64,
    /// Of its source.
    pub digest: Digest,
}

/// Where a publish gets a table's history.
pub trait Histories {
    /// `None` for a table with no time.
    fn log(&self) -> Option<&Contents>;

    /// With the pushes in that log, and with marks if it has views.
    fn load(&self, family: &Family) -> Result<Loaded>;

    fn budget(&self) -> MemoryBudget;
}

#[derive(Clone, Debug, Serialize)]
pub struct Published {
    pub table: String,
    pub keys: usize,
    /// The rows now online, which `keep` may make fewer than history's.
    pub rows: usize,
    /// The rows left out for a null key or time.
    pub skipped: usize,
}

/// One `publish` of some tables. While it lives, no other can publish them.
pub struct Publication<'t> {
    tables: &'t Tables,
    /// In the order of their names. The first family of each is the table as it is defined.
    pub families: Vec<Vec<Family>>,
    force: bool,
    _locks: Vec<Publishing>,
}

/// An index that is about to be written, and the place among the loaded of the rows that it is made from.
type Placed<'f> = (&'f Member, Index, usize);

impl<'t> Publication<'t> {
    /// For the tables named, or all of them. A view is published with its parent. `force` lets it drop
    /// most of a table's keys, or break a fitted bundle.
    pub fn begin(
        tables: &'t Tables,
        bundles: &Bundles,
        named: &[String],
        force: bool,
    ) -> Result<Publication<'t>> {
        let definitions = &tables.registry.definitions;
        let all: Vec<_> = definitions.tables.keys().cloned().collect();
        let names = if named.is_empty() { &all } else { named };
        let origin = |name| tables.registry.table_plan(name).map(|_| definitions.log_of(name));
        let mut names =
            names.iter().map(|name| origin(name.as_str())).collect::<Result<Vec<_>>>()?;
        // In one order for all, so that two commands can't each hold a lock that the other waits for.
        names.sort_by_key(|name| definitions.stored_in(name));
        names.dedup();
        let mut fitted = Vec::new();
        for bundle in bundles.servable()? {
            match bundle {
                Ok(bundle) => fitted.push(bundle),
                Err(error) if !force => {
                    return Err(error.hint("fit the model again, or publish with --force"));
                }
                Err(_) => {}
            }
        }
        let families =
            names.iter().map(|name| families(tables, name, &fitted)).collect::<Result<_>>()?;
        refuse_unread_rows(tables, named)?;
        let lock = |name: &&str| tables.push_log(name)?.lock_publishing();
        let _locks = names.iter().map(lock).collect::<Result<_>>()?;
        Ok(Publication { tables, families, force, _locks })
    }

    /// `report` is told the share that has been written. If it fails, the table stays as it was.
    pub fn publish(
        &self,
        families: &[Family],
        histories: impl Histories,
        report: impl Fn(f64) -> Result<()>,
    ) -> Result<Vec<Published>> {
        let (Publication { tables, force, .. }, program) = (self, &families[0].root.program);
        let (registry, table) = (&tables.registry, program.plan.name.as_str());
        let committer = Committer::new(tables, table)?;
        let (writer, current) = (committer.writer(), committer.lock(Locking::Optimistic)?.1);

        let loaded = self.load(families, &histories)?;
        let Loaded { rows: history, last_arrival, digest } = &loaded[0].1;
        if let Some(current) = current.filter(|current| !force && !current.state.is_empty) {
            check_keeps_keys(&writer, &current, history)?;
            let is_snapshot = registry.definitions.table(table)?.is_snapshot;
            check_keeps_rows(table, is_snapshot, &current, digest)?;
        }
        let deliveries = deliveries(registry, table, history, digest)?;
        let placed = self.place(&loaded, histories.log())?;
        let mut others: Vec<_> = placed.iter().map(|(_, index, _)| index.clone()).collect();
        let metadata = TableMetadata {
            table: others.pop().expect("the table itself is the last"),
            others,
            source: digest.known.map(|known| (digest.rows(), known)),
            ..TableMetadata::default()
        };
        let (mut staging, mut published) = (writer.stage(metadata, history.newest())?, Vec::new());
        for (done, (member, index, from)) in placed.iter().enumerate() {
            let root = &loaded[*from].1.rows;
            let view = index.parent.map(|_| root.view(&member.program, &[], histories.budget()));
            let view = view.transpose()?;
            let rows = view.as_ref().unwrap_or(root);
            let Size { keys, rows: kept } =
                staging.add(rows, |share| report((done as f64 + share) / placed.len() as f64))?;
            match &member.kept_for {
                Some(model) => tracing::info!(
                    "table `{}` is also published as it was when model `{model}` was fitted",
                    index.name
                ),
                None => published.push(Published {
                    table: index.name.clone(),
                    keys,
                    rows: kept,
                    skipped: rows.skipped(),
                }),
            }
        }
        report(1.0)?;

        let (staged, pushes) = (staging.finish(), histories.log().map_or(0, Contents::pushes));
        // Compaction waits for whoever reads the push log.
        drop(histories);
        committer.switch(
            &staged,
            LogPosition { pushes, arrival: *last_arrival, ..LogPosition::default() },
        )?;
        let record =
            Record { shape: (*program.plan.shape).clone(), digest: digest.clone(), deliveries };
        if let Err(error) =
            records::write(&registry.paths, table, staged.head.state.generation, &record)
        {
            tracing::warn!(
                "table `{table}` is published, but `audit` won't know from what: {error}"
            );
        }
        published.rotate_right(1);
        Ok(published)
    }

    /// Those that can be loaded. Only with `force` does it go on without an earlier shape.
    fn load<'f>(
        &self,
        families: &'f [Family],
        histories: &impl Histories,
    ) -> Result<Vec<(&'f Family, Loaded)>> {
        let mut loaded = Vec::new();
        for family in families {
            match (histories.load(family), &family.root.kept_for) {
                (Ok(rows), _) => loaded.push((family, rows)),
                (Err(error), Some(model))
                    if matches!(error.kind(), Kind::Input | Kind::Compute | Kind::Transform) =>
                {
                    let table = &families[0].root.program.plan.name;
                    let error = error.context(format!(
                        "publishing table `{table}` would break the fitted model `{model}`, which needs it in an earlier shape"
                    ));
                    if !self.force {
                        return Err(error.hint(
                            "fit the model again first, remove its bundle, or publish with --force",
                        ));
                    }
                    tracing::warn!("{}", error.message());
                }
                (Err(error), _) => return Err(error),
            }
        }
        Ok(loaded)
    }

    /// In the order of the head: views, earlier shapes of the table, and the table.
    fn place<'f>(
        &self,
        loaded: &[(&'f Family, Loaded)],
        log: Option<&Contents>,
    ) -> Result<Vec<Placed<'f>>> {
        let last = loaded.iter().map(|(family, _)| 1 + family.views.len()).sum::<usize>() - 1;
        let mut placed = Vec::new();
        for (from, (family, _)) in loaded.iter().enumerate() {
            for view in &family.views {
                placed.push((
                    view,
                    Index { parent: Some(last - from), ..view.index(self.tables, None)? },
                    from,
                ));
            }
        }
        for (from, (family, Loaded { rows, .. })) in loaded.iter().enumerate().rev() {
            let (retention, is_daily) = (family.retention(), rows.is_daily());
            placed.push((
                &family.root,
                Index { retention, is_daily, ..family.root.index(self.tables, log)? },
                from,
            ));
        }
        Ok(placed)
    }
}
