//! What pushes leave to do: finishing one that crashed, compacting the log, and trimming the online table.

use std::collections::BTreeMap;
use std::sync::Arc;

use skewless_core::Result;
use skewless_core::plan::Plan;
use skewless_registry::Bundles;
use skewless_store::push_log::Contents;

use super::Pusher;
use crate::Tables;
use crate::commit::retry_on_conflict;
use crate::retention::retention;

/// For a process that keeps running. Call [`Upkeep::run`] about once a second.
pub struct Upkeep {
    tables: Tables,
    bundles: Bundles,
    pushers: Vec<Arc<Pusher>>,
    /// Plans that are being served, whose windows must stay answerable like those of the fitted bundles.
    served: Vec<Plan>,
    /// Each table's last error, so that a lasting one is logged once.
    errors: BTreeMap<String, String>,
}

impl Upkeep {
    pub fn new(tables: &Tables, bundles: &Bundles, pushers: Vec<Arc<Pusher>>) -> Upkeep {
        let (tables, bundles) = (tables.clone(), bundles.clone());
        Upkeep { tables, bundles, pushers, served: Vec::new(), errors: BTreeMap::new() }
    }

    /// Takes note of the models that are now served.
    pub fn serve(&mut self, plans: Vec<Plan>) {
        self.served = plans;
    }

    /// Finishes any push that a crash cut short, and nothing slower.
    pub fn recover(&mut self) {
        self.for_each_pushed(|_, pusher, log| pusher.head_holding(log.pushes()).map(drop));
    }

    pub fn run(&mut self) {
        self.for_each_pushed(Upkeep::tidy);
    }

    fn for_each_pushed(&mut self, work: impl Fn(&Upkeep, &Pusher, Contents) -> Result<()>) {
        for pusher in self.pushers.clone() {
            let work_if_pushed =
                |log: Contents| if log.pushes() > 0 { work(self, &pusher, log) } else { Ok(()) };
            match pusher.log.contents().and_then(work_if_pushed) {
                Ok(()) => drop(self.errors.remove(pusher.table())),
                Err(error) => {
                    let message = error.to_string();
                    if self
                        .errors
                        .insert(pusher.table().to_owned(), message.clone())
                        .is_none_or(|last| last != message)
                    {
                        tracing::warn!("{message}");
                    }
                }
            }
        }
    }

    fn tidy(&self, pusher: &Pusher, log: Contents) -> Result<()> {
        const KEYS_A_STEP: usize = 10_000;
        let (pushes, served) = (log.pushes(), &self.served);
        pusher.log.tidy(log)?;
        let (table, writer, head) =
            (&pusher.program.plan, pusher.writer(), pusher.head_holding(pushes)?);
        // Bundles only ever add to what is kept, so they are read only if a trim is due without them.
        if !retention(&self.tables, table, served)?.is_trim_due(&head.state) {
            return Ok(());
        }
        let plans: Vec<_> = self
            .bundles
            .fitted_plans()?
            .chain(served.iter().cloned().map(Ok))
            .collect::<Result<_>>()?;
        let retention = retention(&self.tables, table, &plans)?;
        let Some(keys) = writer.keys_to_trim(&head, &retention)? else { return Ok(()) };
        // In steps, so that pushes get their turns. The last is empty, and records the trim if no key needed it.
        for keys in keys.chunks(KEYS_A_STEP).chain([&[][..]]) {
            retry_on_conflict(|locking| {
                let (_locked, now) = pusher.try_catching_up(locking)?;
                let is_same = now.state.generation == head.state.generation;
                if is_same { writer.trim(now, &retention, keys) } else { Ok(()) }
            })?;
        }
        Ok(())
    }
}
