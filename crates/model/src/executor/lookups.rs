//! The executor's side of a lookup: the keys that it asks for, and the answers that it takes in.

use skewless_core::plan::{Lookup, Plan, Slot};
use skewless_core::{Column, Error, Field, Outcome, Read, Result, Value};

use super::IsErased;
use super::memory::{CELL_BYTES, KEY_BYTES, Memory};

/// Fills in a read's questions. If its keys and time are constants, it asks once.
pub(super) fn ask(
    (plan, lookup): (&Plan, usize),
    is_erased: Option<&IsErased>,
    slots: &[Column],
    read: &mut Read,
    memory: &mut Memory,
) -> Result<()> {
    let lookup = &plan.lookups[lookup];
    let is_erased = is_erased.filter(|_| lookup.ahead.is_some());
    let erasable = is_erased.map_or_else(Vec::new, |_| erasable(plan, lookup));
    let time = plan.time.filter(|_| lookup.is_timed()).map(|time| &slots[time]);
    read.keys.clear();
    read.times.clear();
    read.rows.clear();
    read.clear_answers();
    let asked_by = lookup.keys.iter().chain(erasable.iter().map(|(_, slot)| slot));
    read.batch_rows =
        asked_by.map(|&slot| &slots[slot]).chain(time).map(Column::len).max().unwrap_or(1);
    let (allowance, item_bytes) =
        (memory.of(read.batch_rows), KEY_BYTES + CELL_BYTES * lookup.outputs.len());
    let bytes = |read: &Read| read.keys.bytes() + item_bytes * read.rows.len();
    for row in 0..read.batch_rows {
        let check = |read: &Read| allowance.check(bytes(read)).map_err(|error| error.in_row(row));
        let t = if let Some(Value::Timestamp(t)) = time.map(|time| time.at(row)) { t } else { 0 };
        let parts = lookup.keys.iter().map(|&key| slots[key].at(row));
        match lookup.list_key.map(|key| slots[lookup.keys[key]].at(row)) {
            None => {
                let holds = |is_erased: &IsErased| {
                    erasable.iter().any(|(field, slot)| is_erased(field, slots[*slot].at(row)))
                };
                match is_erased.is_some_and(holds) {
                    true => read.keys.push([Value::Null]),
                    false => read.keys.push(parts),
                }
                read.times.push(t);
                check(read)?;
            }
            Some(Value::List(list)) => {
                for item in list.iter() {
                    read.keys.push(
                        parts
                            .clone()
                            .map(|part| if let Value::List(_) = part { item } else { part }),
                    );
                    read.times.push(t);
                    read.rows.push(row);
                    check(read)?;
                }
            }
            Some(_) => {}
        }
    }
    allowance.spend(bytes(read), read.batch_rows)?;
    read.allowance = *allowance;
    Ok(())
}

/// The values by which an outcome's row may have been erased: the request's, and its own keys.
fn erasable(plan: &Plan, outcome: &Lookup) -> Vec<(Field, Slot)> {
    let keys = outcome.shape.keys.iter().map(|(name, ty)| Field::new(name, *ty));
    plan.fields.iter().cloned().zip(0..).chain(keys.zip(outcome.keys.iter().copied())).collect()
}

/// Moves a read's answers into their slots, leaving it an outcome for each row.
pub(super) fn accept(lookup: &Lookup, read: &mut Read, slots: &mut [Column]) -> Result<()> {
    if lookup.list_key.is_none() {
        for (output, answer) in lookup.outputs.iter().zip(&mut read.outputs) {
            std::mem::swap(&mut slots[output.slot], answer);
        }
        return Ok(());
    }
    lookup.outputs.iter().for_each(|output| slots[output.slot].clear());
    let (keys, mut start, mut means) = (read.keys.len(), 0, Vec::new());
    for row in 0..read.batch_rows {
        let own = start..start + read.rows[start..].partition_point(|&of| of == row);
        for (output, answer) in lookup.outputs.iter().zip(&read.outputs) {
            let found = own
                .clone()
                .filter(|&key| read.outcomes[key] == Outcome::Found)
                .map(|key| answer.get(key));
            average(found, &mut means, &mut slots[output.slot]).map_err(|error| {
                error
                    .context(format!("can't average `{}.{}`", lookup.alias, output.name))
                    .in_row(row)
            })?;
        }
        // Found if any item was, or else expired if any had.
        read.outcomes
            .push(read.outcomes[own.clone()].iter().copied().min().unwrap_or(Outcome::Missing));
        start = own.end;
    }
    read.outcomes.drain(..keys);
    Ok(())
}

#[derive(Clone, Copy, Default)]
struct Mean {
    sum: f64,
    count: usize,
}

impl Mean {
    fn add(&mut self, value: Value<'_>) {
        if let Some(x) = value.number() {
            *self = Mean { sum: self.sum + x, count: self.count + 1 };
        }
    }

    /// With no values this is NaN, which a column stores as null.
    fn value(self) -> Value<'static> {
        Value::Float(self.sum / self.count as f64)
    }
}

/// Adds the mean of the values that aren't null, in the order of the key's list. Lists go item by item.
fn average<'a>(
    values: impl Iterator<Item = Value<'a>>,
    means: &mut Vec<Mean>,
    out: &mut Column,
) -> Result<()> {
    let (mut single, mut length) = (Mean::default(), None);
    means.clear();
    for value in values {
        single.add(value);
        let Value::List(list) = value else { continue };
        if let Some(other) = length.replace(list.len()).filter(|&other| other != list.len()) {
            return Err(Error::compute(format!(
                "its lists have different lengths, {other} and {}",
                list.len()
            )));
        }
        means.resize(list.len(), Mean::default());
        means.iter_mut().zip(list.iter()).for_each(|(mean, item)| mean.add(item));
    }
    match length {
        None => out.push(single.value()),
        Some(_) => out.push_list(|items| {
            means.iter().for_each(|mean| items.push(mean.value()));
            Result::<()>::Ok(())
        })?,
    }
    Ok(())
}
