//! Makes the online store match history, in one atomic step for each table.

use serde::Serialize;
use skewless_core::defs::{Check, Table};
use skewless_core::{Error, Kind, Result, time};
use skewless_model::bundle::Outline;
use skewless_registry::Bundles;
use skewless_store::MemoryBudget;
use skewless_store::online::{
    Head, Index, LogPosition, NeedsOlderRows, Size, Staged, TableMetadata,
};
use skewless_store::push_log::{Contents, Locking, Publishing};
use twox_hash::XxHash64;

use super::carryover::{Carryover, Draft, discard_carryover};
use super::families::{Family, Member, families};
use super::guards::{Guards, check_keeps_keys, check_keeps_rows, check_reads_no_new_view};
use super::lateness::deliveries;
use super::replaced::still_served;
use super::survey::Loaded;
use super::unread::refuse_unread_rows;
use crate::commit::Committer;
use crate::editions::Editions;
use crate::ownership::lost_tail;
use crate::records::{self, Record};
use crate::retention::defined_retain;
use crate::{Erased, Tables};

/// Where a publish gets a table's history.
pub trait Histories {
    /// `None` for a table with no time.
    fn log(&self) -> Option<&Contents>;

    /// With the pushes in that log, and with marks if it has views. It may leave out the rows that a
    /// carryover stands in for.
    fn load(&self, family: &Family, carryover: Option<&Carryover>) -> Result<Loaded>;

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
    pub guards: Guards,
    _locks: Vec<Publishing>,
}

/// A generation that waits to be switched to.
struct Prepared {
    staged: Staged,
    last_arrival: i64,
    record: Record,
    carryover: Option<Draft>,
    published: Vec<Published>,
}

/// An index that is about to be written, and the place of its family.
type Placed<'f> = (&'f Member, Index, usize);

impl<'t> Publication<'t> {
    /// For the tables named, or all of them. A view is published with its parent.
    pub fn begin(
        tables: &'t Tables,
        bundles: &Bundles,
        named: &[String],
        guards: Guards,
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
                Err(error) if guards != Guards::None => {
                    return Err(error.hint("fit the model again, or publish with --force"));
                }
                Err(_) => {}
            }
        }
        if guards != Guards::None {
            fitted
                .iter()
                .try_for_each(|bundle| check_reads_no_new_view(definitions, &bundle.plan))?;
        }
        let is_concerned = |bundle: &&Outline| {
            let read = bundle.plan.online_tables();
            guards != Guards::None
                && names.iter().any(|it| read.contains(&definitions.stored_in(it)))
        };
        let replaced = still_served(tables, bundles, fitted.iter().filter(is_concerned))?;
        // What the replaced bundles need is kept only if it can be.
        let families = names.iter().map(|name| {
            families(tables, name, &fitted, &replaced)
                .or_else(|_| families(tables, name, &fitted, &[]))
        });
        let families = families.collect::<Result<_>>()?;
        refuse_unread_rows(tables, named)?;
        let lock = |name: &&str| tables.push_log(name)?.lock_publishing();
        let _locks = names.iter().map(lock).collect::<Result<_>>()?;
        Ok(Publication { tables, families, guards, _locks })
    }

    /// What the last publish of a table left, if this one can go by it.
    pub fn carryover(&self, families: &[Family], log: Option<&Contents>) -> Option<Carryover> {
        let (paths, plan) = (&self.tables.registry.paths, &families[0].root.program.plan);
        let fingerprint = self.fingerprint(families, log).ok()??;
        Carryover::find(paths, &plan.stored_in, fingerprint).filter(|_| self.guards != Guards::None)
    }

    /// Of all that a carryover rests on, but for the rows. `None` if the table must be read whole.
    fn fingerprint(&self, families: &[Family], log: Option<&Contents>) -> Result<Option<u64>> {
        let ([family], Tables { registry, .. }) = (families, self.tables) else { return Ok(None) };
        let name = &family.root.program.plan.name;
        let table @ Table { csv, .. } = registry.definitions.table(name)?;
        let views =
            registry.definitions.views_of(name).map(|view| &registry.definitions.tables[view]);
        let checks: Vec<_> = views.chain([table]).flat_map(|table| table.checks.values()).collect();
        let needs_old_rows =
            |check: &&Check| !check.is_about_single_rows() && check.fresh.is_none();
        if log.is_none() || table.has_query() || checks.iter().any(needs_old_rows) {
            return Ok(None);
        }
        let indexes: Vec<_> = self.place(&[family], log)?.into_iter().map(|it| it.1).collect();
        if indexes.iter().any(|index| !index.retention.forgets()) {
            return Ok(None);
        }
        let erased = Erased::read(&registry.paths)?.last_change();
        let text = format!("{:?}", (env!("CARGO_PKG_VERSION"), indexes, csv, checks, erased));
        Ok(Some(XxHash64::oneshot(0, text.as_bytes())))
    }

    /// `report` is told the share that has been written. If it fails, the table stays as it was.
    pub fn publish(
        &self,
        families: &[Family],
        histories: impl Histories,
        report: impl Fn(f64) -> Result<()>,
    ) -> Result<Vec<Published>> {
        let (paths, plan) = (&self.tables.registry.paths, &families[0].root.program.plan);
        let (table, stored_in) = (&plan.name, &plan.stored_in);
        let mut committer = Committer::new(self.tables, table)?;
        committer.accepts_loss = self.guards == Guards::None;
        let (current, logged) =
            committer.lock(Locking::Optimistic).map(|(log, head)| (head, log.contents.pushes()))?;
        let (editions, pushes) =
            (Editions::list(paths)?, histories.log().map_or(0, Contents::pushes));
        if self.guards == Guards::None {
            discard_carryover(paths, stored_in)?;
        }
        let prepare = |carryover: Option<&Carryover>| {
            self.prepare((&committer, current.as_ref()), families, &histories, carryover, &report)
        };
        let prepared = match prepare(self.carryover(families, histories.log()).as_ref()) {
            Err(error) if error.find_source::<NeedsOlderRows>().is_some() => prepare(None),
            prepared => prepared,
        };
        // Compaction waits for whoever reads the push log.
        drop(histories);
        let switched = prepared.and_then(|mut prepared| {
            let Prepared { staged, last_arrival: arrival, .. } = &mut prepared;
            let edition = editions.next(stored_in, current.as_ref(), staged.head.state.generation);
            staged.head.metadata.edition = Some(edition);
            let loaded = LogPosition { pushes, arrival: *arrival, ..LogPosition::default() };
            committer.switch(staged, loaded).map(|()| prepared)
        });
        // What it wrote may have filled the store. After a conflict, that is a rival's to free.
        let Prepared { staged: Staged { head }, record, carryover, published, .. } = switched
            .inspect_err(|error| {
                if error.kind() != Kind::Conflict {
                    drop(committer.store.maintenance().abandon(stored_in));
                }
            })?;
        if let Some(online) = current.map(|it| it.state.pushes).filter(|online| *online > logged) {
            tracing::warn!("{}; they are now gone", lost_tail(table, logged, online).message());
        }
        let afterwards = [
            (
                editions.record(paths, stored_in, head.edition()),
                "servers won't notice if the store loses that",
            ),
            (
                records::write(paths, stored_in, head.state.generation, &record),
                "`audit` won't know from what",
            ),
            (carryover.map_or(Ok(()), Draft::commit), "the next publish will read all of it"),
            (committer.expire(&head), "its history still has rows that are past `retain`"),
        ];
        for (outcome, consequence) in afterwards {
            if let Err(error) = outcome {
                tracing::warn!("table `{table}` is published, but {consequence}: {error}");
            }
        }
        Ok(published)
    }

    /// Loads a table, and writes it as a generation that readers don't see yet.
    fn prepare(
        &self,
        (committer, current): (&Committer, Option<&Head>),
        families: &[Family],
        histories: &impl Histories,
        carryover: Option<&Carryover>,
        report: impl Fn(f64) -> Result<()>,
    ) -> Result<Prepared> {
        let (registry, plan) = (&self.tables.registry, &families[0].root.program.plan);
        let (table, writer) = (plan.name.as_str(), committer.writer());
        let (families, loaded): (Vec<_>, Vec<_>) =
            self.load(families, histories, carryover)?.into_iter().unzip();
        let Loaded { rows: history, last_arrival, digest, survey } = &loaded[0];
        let (defined, retain) =
            (registry.definitions.table(table)?, defined_retain(self.tables, table));
        // A source may be cut short. Pushed rows and snapshots go only by `retain` or `--prune`.
        let is_guarded = |current: &&Head| {
            let had_source = current.metadata.source.is_some() || current.state.pushes == 0;
            let ages_out = retain.is_some() && defined.source.is_none();
            self.guards.protect(current) && (defined.has_source() || had_source) && !ages_out
        };
        // A new `where` may well leave out most rows.
        let is_comparable = |current: &&Head| {
            history.is_empty() || current.metadata.table.shape.filter == plan.shape.filter
        };
        if let Some(current) = current.filter(is_guarded).filter(is_comparable) {
            // With a carryover, the older files are known to be whole.
            if survey.carryover.is_none() {
                check_keeps_keys(&writer, current, history)?;
            }
            check_keeps_rows(table, defined.is_snapshot, current, digest)?;
        }
        let deliveries = deliveries(registry, table, history, digest)?;
        let placed = self.place(&families, histories.log())?;
        let index = |(_, index, from): &Placed<'_>| Index {
            is_daily: index.parent.is_none() && loaded[*from].rows.is_daily(),
            ..index.clone()
        };
        let mut others: Vec<_> = placed.iter().map(index).collect();
        let metadata = TableMetadata {
            table: others.pop().expect("the table itself is the last"),
            others,
            source: digest.known.map(|known| (digest.rows(), known)),
            retain,
            ..TableMetadata::default()
        };
        // History loses rows by the clock, even while no new ones come.
        let now = |_| committer.store.notices().clock()?.check_skew().map(|()| time::now());
        let newest = retain.map(now).transpose()?.or(history.newest());
        let mut draft = None;
        let mut staging = writer.stage(metadata, newest)?;
        if let Some(carryover) = &survey.carryover {
            let goes_on = staging.windows_start() >= Some(carryover.windows_start);
            let rows = carryover.rows(&registry.paths, &plan.stored_in).ok().filter(|_| goes_on);
            staging.carried = rows.ok_or_else(|| Error::wrap(Kind::Internal, NeedsOlderRows))?;
        }
        if let [family] = families[..]
            && let Some(fingerprint) =
                self.fingerprint(std::slice::from_ref(family), histories.log())?
            && let Some(start) = staging.windows_start()
            && let Some(next) = survey.next_carryover(fingerprint, start, history.is_daily())
            && let Ok(new) = Draft::new(&registry.paths, &plan.stored_in, next)
        {
            let Draft { carryover, rows, .. } = draft.insert(new);
            staging.carrying = Some((carryover.boundary(), rows));
        }

        let mut published = Vec::new();
        for (done, (member, index, from)) in placed.iter().enumerate() {
            let root = &loaded[*from].rows;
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
        published.rotate_right(1);
        let record = Record { shape: (*plan.shape).clone(), digest: digest.clone(), deliveries };
        let (staged, last_arrival) = (staging.finish(), *last_arrival);
        Ok(Prepared { staged, last_arrival, record, carryover: draft, published })
    }

    /// Those that can be loaded. Only with `force` does it go on without an earlier shape.
    fn load<'f>(
        &self,
        families: &'f [Family],
        histories: &impl Histories,
        carryover: Option<&Carryover>,
    ) -> Result<Vec<(&'f Family, Loaded)>> {
        let is_in_rows =
            |error: &Error| matches!(error.kind(), Kind::Input | Kind::Compute | Kind::Transform);
        let mut loaded = Vec::new();
        for family in families {
            match (histories.load(family, carryover), &family.root.kept_for) {
                (Ok(rows), _) => loaded.push((family, rows)),
                (Err(error), _) if family.is_replaced && is_in_rows(&error) => {}
                (Err(error), Some(model)) if is_in_rows(&error) => {
                    let table = &families[0].root.program.plan.name;
                    let error = error.context(format!(
                        "publishing table `{table}` would break the fitted model `{model}`, which needs it in an earlier shape"
                    ));
                    if self.guards != Guards::None {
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
        families: &[&'f Family],
        log: Option<&Contents>,
    ) -> Result<Vec<Placed<'f>>> {
        let last = families.iter().map(|family| 1 + family.views.len()).sum::<usize>() - 1;
        let mut placed = Vec::new();
        for (from, family) in families.iter().enumerate() {
            for view in &family.views {
                let index = Index { parent: Some(last - from), ..view.index(self.tables, None)? };
                placed.push((view, index, from));
            }
        }
        for (from, family) in families.iter().enumerate().rev() {
            let (root, retention) = (&family.root, family.retention());
            placed.push((root, Index { retention, ..root.index(self.tables, log)? }, from));
        }
        Ok(placed)
    }
}
