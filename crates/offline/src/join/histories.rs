//! Answers an executor's reads from history.
//!
//! A table in memory answers at once. For a spilled one, the input is run as far as each wave that
//! reads it, to gather that wave's questions, and these are answered a part of the table at a time.

use std::collections::{BTreeMap, BTreeSet};

use skewless_core::spill::Spill;
use skewless_core::{Read, Result};
use skewless_model::{Executor, Run};
use skewless_store::Gathered;
use skewless_tables::Reach;

use super::runs::Pass;
use super::spilled::SpilledReads;
use crate::{Loader, Progress};

pub(super) struct Histories<'e> {
    executor: &'e Executor,
    tables: BTreeMap<String, Gathered>,
    reach: Reach,
    /// By lookup, for those of spilled tables.
    spilled: BTreeMap<usize, SpilledReads>,
}

impl<'e> Histories<'e> {
    /// `pass` goes through the input, numbering its rows alike each time. It is called only to spill.
    pub fn load(
        loader: &Loader<'_>,
        executor: &'e Executor,
        pass: impl Fn(Pass<'_>) -> Result<()>,
    ) -> Result<Histories<'e>> {
        let plan = executor.plan();
        let reach = Reach::new(loader.reader.offline.registry(), plan)?;
        let (tables, spilled) = (loader.tables_of(plan)?, BTreeMap::new());
        let mut histories = Histories { executor, tables, reach, spilled };
        for wave in &plan.waves {
            let table_of = |lookup: usize| plan.lookups[lookup].table.as_str();
            let is_spilled = |lookup: &usize| histories.tables[table_of(*lookup)].whole().is_none();
            let spill = |lookup| {
                Ok((lookup, SpilledReads::new(Spill::new(&loader.reader.scratch.folder()?)?)))
            };
            let spilled: BTreeMap<_, _> =
                wave.lookups.clone().filter(is_spilled).map(spill).collect::<Result<_>>()?;
            if spilled.is_empty() {
                continue;
            }
            pass(&|first, run| histories.ask(first, run, &spilled))?;
            for table in spilled.keys().map(|lookup| table_of(*lookup)).collect::<BTreeSet<_>>() {
                let (rows, observer) = (&histories.tables[table], &loader.reader.offline.observer);
                observer.report(Progress::Joining { table, share: 0.0 })?;
                rows.visit(|part, history| {
                    for (lookup, reads) in
                        spilled.iter().filter(|(lookup, _)| table_of(**lookup) == table)
                    {
                        reads.answer(&plan.lookups[*lookup], part, history);
                    }
                    observer.report(Progress::Joining {
                        table,
                        share: (part + 1) as f64 / rows.parts() as f64,
                    })
                })?;
            }
            histories.spilled.extend(spilled);
        }
        Ok(histories)
    }

    /// Takes a run to its end.
    pub fn finish(&self, first: usize, run: &mut Run) -> Result<()> {
        self.executor.finish(run, |_, read| self.answer(first, read))
    }

    /// Takes a run as far as the wave of these lookups.
    fn ask(&self, first: usize, run: &mut Run, wave: &BTreeMap<usize, SpilledReads>) -> Result<()> {
        let rows = first..first + run.rows();
        while let Some(reads) = self.executor.advance(run)? {
            let asked: Vec<_> =
                reads.iter().filter_map(|read| Some((read, wave.get(&read.lookup)?))).collect();
            if !asked.is_empty() {
                asked
                    .iter()
                    .for_each(|(read, spilled)| spilled.ask(self.table(read), rows.clone(), read));
                break;
            }
            reads.iter_mut().try_for_each(|read| self.answer(first, read))?;
        }
        Ok(())
    }

    fn answer(&self, first: usize, read: &mut Read) -> Result<()> {
        self.reach.check(read)?;
        match self.table(read).whole() {
            Some(history) => history.answer(&self.executor.plan().lookups[read.lookup], read),
            None => self.spilled[&read.lookup].collect(first, read),
        }
    }

    fn table(&self, read: &Read) -> &Gathered {
        &self.tables[&self.executor.plan().lookups[read.lookup].table]
    }
}
