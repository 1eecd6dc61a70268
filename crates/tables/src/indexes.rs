//! Turns pushed rows into the edits of an online table, by what its head says and nothing else.

use std::borrow::Cow;
use std::ops::Range;

use skewless_core::plan::Shape;
use skewless_core::{Batch, Column, Error, Field, Kind, Result, Type, Value};
use skewless_io::{Rows, Schema, arrow_field, record_batch, to_arrow};
use skewless_registry::Registry;
use skewless_store::online::{Edits, Head, Index, Writer};
use skewless_store::push_log::Contents;
use skewless_store::{Computed, Identity, NEVER, Program, PushedAs, RowKind, TableRows, Verdict};

use crate::TableProgram;
use crate::stated::Stated;

/// How the indexes of one generation are computed.
pub(crate) struct Indexes {
    pub generation: u64,
    /// By place.
    programs: Vec<TableProgram>,
    /// Of those that are no views, with their places.
    identities: Vec<(usize, Identity)>,
}

/// One push, worked out against the online table before it is logged.
pub(crate) struct Planned {
    pub edits: Edits,
    /// For the push log.
    pub follows: Column,
    pub kinds: Column,
}

impl Indexes {
    /// `table` is what the registry calls it.
    pub fn new(registry: &Registry, table: &str, head: &Head) -> Result<Indexes> {
        let (mut programs, mut identities) = (Vec::new(), Vec::new());
        for (place, index) in head.metadata.indexes().enumerate() {
            let stated =
                index.program.as_ref().map(|text| Stated::decode(index, text)).transpose()?;
            let program = match &stated {
                Some(stated) => stated.compile(registry, index)?,
                None => as_defined(registry, table, index)?,
            };
            if index.parent.is_none() {
                let newer = stated.map(|stated| stated.newer_columns).unwrap_or_default();
                identities.push((place, program.identity(&newer)));
            }
            programs.push(program);
        }
        Ok(Indexes { generation: head.state.generation, programs, identities })
    }

    /// Of the table as it was published.
    pub fn time_field(&self) -> Option<&Field> {
        let plan = &self.programs.last()?.plan;
        plan.fields().iter().find(|field| plan.shape.time.as_ref() == Some(&field.name))
    }

    /// The fields of a push, each under the name that it was published with, if it has been renamed
    /// since. Whoever replays the push goes by the head, which doesn't know the new name.
    pub fn as_published(&self, fields: &[Field]) -> Vec<Field> {
        let published = self.programs.last().map_or(&[][..], |program| program.plan.fields());
        let named = |field: &Field| {
            let is_known = published.iter().flat_map(Field::names).any(|name| name == field.name);
            match published.iter().find(|it| !is_known && field.other_names.contains(&it.name)) {
                Some(Field { name, .. }) => Field { name: name.clone(), ..field.clone() },
                None => field.clone(),
            }
        };
        fields.iter().map(named).collect()
    }

    /// The fields that some index reads, and that aren't among these under any name. Only the keys and
    /// times of the table as it is defined must be given.
    pub fn fields_beyond(&self, bound: &[Field]) -> Vec<Field> {
        let mut fields = bound.to_vec();
        for (earlier, (place, _)) in self.identities.iter().rev().enumerate() {
            for field in self.programs[*place].pushed_fields() {
                if position(&fields, &field).is_none() {
                    let is_optional = field.optional || earlier > 0;
                    fields.push(field.optional(is_optional));
                }
            }
        }
        fields.split_off(bound.len())
    }

    /// Fails at a row that some index can't take. `kinds` says which are deletions, and a table of the
    /// `checked` shape has taken them already.
    pub fn check(
        &self,
        fields: &[Field],
        given: &Batch,
        kinds: &Column,
        checked: &Shape,
    ) -> Result<()> {
        self.programs.iter().filter(|program| *program.plan.shape != *checked).try_for_each(
            |program| {
                let own = rebind(fields, given, program.plan.fields())?;
                match program.computes() {
                    true => Computed::of_rows(&own, kinds, |rows| program.run(rows)).map(drop),
                    false => Ok(()),
                }
            },
        )
    }

    /// For rows that have these `fields`, and aren't in the push log yet.
    pub fn plan(
        &self,
        writer: &Writer<'_>,
        head: &Head,
        (fields, given): (&[Field], &Batch),
        arrivals: PushedAs<'_>,
    ) -> Result<Planned> {
        let edits = self.edits(writer, head, |program, identity, rows| {
            let own = rebind(fields, given, program.plan.fields())?;
            rows.add(&program.incoming(identity, &own, Some(arrivals), false)?);
            Ok(())
        })?;
        let mut follows = Vec::new();
        for mark in edits.marks().iter().filter(|mark| mark.follows != NEVER) {
            follows.resize(given.rows, Value::Null);
            follows[mark.order as usize] = Value::Timestamp(mark.follows);
        }
        follows.resize(follows.len().max(1), Value::Null);
        let mut kinds = Vec::from_iter(arrivals.kinds.iter());
        for mark in edits.marks().iter().filter(|mark| mark.is_live && mark.id != 0) {
            let kind = match mark.verdict {
                Verdict::Revision => RowKind::Revising,
                // An earlier shape may compare a column that this one has dropped.
                Verdict::Repeat if self.identities.len() == 1 => RowKind::Repeating,
                _ => continue,
            };
            kinds.resize(given.rows, kinds[0]);
            kinds[mark.order as usize] = kind.code();
        }
        let (follows, kinds) = (Column::of(Type::Timestamp, follows), Column::of(Type::Int, kinds));
        Ok(Planned { follows, kinds, edits })
    }

    /// For the pushes after the range's start, up to and with its end. It also gives their last arrival.
    pub fn replay(
        &self,
        writer: &Writer<'_>,
        head: &Head,
        log: &Contents,
        pushes: Range<u64>,
    ) -> Result<(Edits, i64)> {
        let mut arrival = 0;
        let edits = self.edits(writer, head, |program, identity, rows| {
            arrival = program.visit_pushed(
                log,
                pushes.clone(),
                |_| true,
                |given, pushes| {
                    rows.add(&program.incoming(identity, given, Some(pushes.into()), false)?);
                    Ok(())
                },
            )?;
            Ok(())
        })?;
        Ok((edits, arrival))
    }

    fn edits(
        &self,
        writer: &Writer<'_>,
        head: &Head,
        mut read: impl FnMut(&TableProgram, &Identity, &mut TableRows) -> Result<()>,
    ) -> Result<Edits> {
        let programs: Vec<_> =
            self.programs.iter().map(|program| program as &dyn Program).collect();
        let mut edits = Edits::default();
        for (place, identity) in &self.identities {
            let (program, index) = (&self.programs[*place], head.metadata.index_at(*place));
            if index.shape.time.is_some() {
                let mut rows = TableRows::new(program.plan.shape.clone()).daily(index.is_daily);
                read(program, identity, &mut rows)?;
                writer.settle(head, (*place, identity), &programs, rows, &mut edits)?;
            }
        }
        Ok(edits)
    }
}

/// A head of format 1 doesn't state its definition, so this process's own must be the one.
fn as_defined(registry: &Registry, table: &str, index: &Index) -> Result<TableProgram> {
    let program = TableProgram::new(registry.compile_table(&registry.definitions, table)?)?;
    if *program.plan.shape == index.shape {
        return Ok(program);
    }
    let message = format!(
        "the online table `{table}` was published from another definition, by an earlier release"
    );
    Err(Error::new(Kind::Unavailable, message).hint(format!("run `skewless publish {table}`")))
}

fn position(fields: &[Field], wanted: &Field) -> Option<usize> {
    let is_alias =
        |field: &Field| field.names().any(|name| wanted.names().any(|other| name == other));
    fields
        .iter()
        .position(|field| field.name == wanted.name)
        .or_else(|| fields.iter().position(is_alias))
}

/// The rows as the `wanted` fields would read them from the push log.
fn rebind<'b>(fields: &[Field], given: &'b Batch, wanted: &[Field]) -> Result<Cow<'b, Batch>> {
    let is_same = |(a, b): (&Field, &Field)| a.name == b.name && a.ty == b.ty;
    if fields.len() == wanted.len() && fields.iter().zip(wanted).all(is_same) {
        return Ok(Cow::Borrowed(given));
    }
    let column = |field: &Field| match position(fields, field).map(|at| &given.columns[at]) {
        None => Ok(Column::of(field.ty, [Value::Null])),
        Some(column) if column.ty() == field.ty => Ok(column.clone()),
        Some(column) => {
            let schema = Schema::new(vec![arrow_field(field.heading(), column.ty())]);
            let frame = record_batch(&schema.into(), vec![to_arrow(column)], column.len())?;
            Ok(Rows::from(frame).read(std::slice::from_ref(field), usize::MAX)?.columns.remove(0))
        }
    };
    Ok(Cow::Owned(Batch {
        rows: given.rows,
        columns: wanted.iter().map(column).collect::<Result<_>>()?,
    }))
}
