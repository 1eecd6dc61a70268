//! How long the online store keeps a table's rows.
//!
//! A publish settles that from the definitions, and writes it in the table's head. A trim goes by
//! the head, since its own process may have started before that publish.

use skewless_core::defs::Keep;
use skewless_core::plan::{Plan, Selection, Shape, TablePlan};
use skewless_core::{Error, Kind, Result, time};
use skewless_registry::{Bundles, load_plan};
use skewless_store::online::{GenerationOptions, Head, Retention};

use crate::commit::{Committer, retry_on_conflict};
use crate::{TableProgram, Tables};

/// So that pushes get in between the steps of a long trim.
const KEYS_A_STEP: usize = 10_000;

/// As the definitions have it. `None` keeps everything.
pub(crate) fn defined_keep(tables: &Tables, table: &str) -> Result<Option<i64>> {
    Ok(match tables.registry.definitions.table(table)?.keep {
        Some(Keep::All) => None,
        Some(Keep::Last(duration)) => Some(duration.0),
        None => tables.online.is_shared()?.then_some(time::DAY),
    })
}

/// Fails if the online table is trimmed by another `keep` than this.
pub(crate) fn check_keep(table: &str, head: &Head, defined: Option<i64>) -> Result<()> {
    if head.keep() == defined {
        return Ok(());
    }
    let [published, defined] = [head.keep(), defined]
        .map(|keep| keep.map_or("all".into(), |keep| time::Duration(keep).to_string()));
    let message = format!(
        "the online table `{table}` goes by keep = \"{published}\", but this process read keep = \"{defined}\""
    );
    Err(Error::new(Kind::Unavailable, message).hint(format!("if the definition has changed since the table was published, run `skewless publish {table}`")))
}

/// What a publish must keep and summarise, for the table's windows and for the bundles' own.
pub(crate) fn to_publish(
    tables: &Tables,
    table: &TablePlan,
    fitted: &[Plan],
) -> Result<GenerationOptions> {
    let mut selections = selected_by(fitted, &table.name, &table.shape);
    selections.extend(offered_by(table));
    let keep = defined_keep(tables, &table.name)?;
    let retention = Retention { keep, reach: Selection::reach(&selections) };
    Ok(GenerationOptions {
        retention,
        summarised: Selection::summarised(&selections),
        source: None,
    })
}

/// Drops the rows that neither the head's retention nor any window that this process knows of needs, if enough
/// of them have aged out.
pub(crate) fn trim(
    committer: &Committer,
    program: &TableProgram,
    head: &Head,
    bundles: &Bundles,
    served: &[Plan],
) -> Result<()> {
    let (writer, table) = (committer.writer(), &program.plan.name);
    let reach_of = |plans| Selection::reach(&selected_by(plans, table, &head.metadata.shape));
    let reach = reach_of(served).max(Selection::reach(&offered_by(&program.plan)));
    // Bundles only ever add to what is kept, so they are read only if a trim is due without them.
    if !head.is_trim_due(reach) {
        return Ok(());
    }
    // Every bundle counts, since its model may have been defined after this process started.
    let fitted = bundles.entries()?.into_values().map(|entry| load_plan(&entry.path));
    let fitted = fitted.collect::<Result<Vec<_>>>().map_err(|error| {
        error.hint(format!(
            "table `{table}` isn't trimmed until that bundle is removed or fitted again"
        ))
    })?;
    let reach = reach.max(reach_of(&fitted));
    let Some(keys) = writer.keys_to_trim(head, reach)? else { return Ok(()) };
    // The last step is empty, and records the trim if no key needed it.
    for keys in keys.chunks(KEYS_A_STEP).chain([&[][..]]) {
        retry_on_conflict(|locking| {
            let now = committer.catch_up(program, locking)?;
            let is_replaced = now.head.state.generation != head.state.generation;
            if is_replaced { Ok(()) } else { writer.trim(now.head, reach, keys) }
        })?;
    }
    Ok(())
}

fn offered_by(table: &TablePlan) -> Vec<Selection> {
    table.offers.values().map(|(selection, _)| *selection).collect()
}

/// What these plans read of a table. A lookup that doesn't match its shape can read nothing.
fn selected_by(plans: &[Plan], table: &str, shape: &Shape) -> Vec<Selection> {
    let lookups = plans.iter().flat_map(|plan| plan.lookups_of(table));
    lookups.filter_map(|lookup| lookup.bind(shape).ok()).flatten().collect()
}
