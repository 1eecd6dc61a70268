//! Several files as one input, with the columns of them all.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, new_null_array};
use arrow_schema::{DataType, FieldRef, Schema, SchemaRef};
use skewless_core::convert::Dialect;
use skewless_core::names::spells;
use skewless_core::{Column, Error, Field, Result, Type};

use super::part::Part;
use super::watch::changed;
use crate::arrow::{append_declared, arrow_field, cast, first_rounded, stored_type, to_arrow};
use crate::bind::{Binder, Columns, Form};
use crate::chunks::{Chunk, record_batch};
use crate::gauge::Gauge;
use crate::reader::Reader;

/// A column of the whole input.
struct Joined {
    name: String,
    field: Option<usize>,
    /// Its position in each file that has it, by the file's number, in order.
    positions: Vec<(usize, usize)>,
}

/// How a file's column becomes the whole input's.
#[derive(Clone, Copy)]
enum Change {
    None,
    Convert { ty: Type, dialect: Dialect, is_declared: bool },
    Print,
}

pub(crate) fn open(
    name: String,
    parts: Vec<Part>,
    fields: &[Field],
    columns: Columns,
    gauge: Gauge,
) -> Result<Reader> {
    if let [only] = &parts[..] {
        return only.open(fields, columns, gauge);
    }
    // Each is closed again, since there may be more files than a process can hold open.
    let binder = |part: &Part| Ok(part.open(fields, columns, Gauge::new())?.binder);
    let binders = parts.iter().map(binder).collect::<Result<Vec<_>>>()?;
    let are_csv = binders.iter().all(|binder| binder.form() == Form::CsvFile);
    let form = if are_csv { Form::CsvFile } else { Form::Typed };
    let joined = join(&binders, fields, columns);
    let (schema, changes): (Vec<_>, Vec<_>) =
        joined.iter().map(|column| column.settle(&binders, fields, form)).unzip();
    let schema = Arc::new(Schema::new(schema));
    let whole = Arc::new(Binder::new(name, schema.clone(), fields, form)?);

    let (fields, binder, all) = (fields.to_vec(), whole.clone(), gauge.clone());
    let (mut next, mut rows) = (0, 0);
    let mut current: Option<Reader> = None;
    let mut advance = move || loop {
        if let Some(reader) = &mut current
            && let Some(chunk) = reader.next().transpose()?
        {
            rows += chunk.given.num_rows();
            let positions = joined.iter().map(|column| column.position_in(next - 1));
            return conform(&chunk, &reader.binder, positions.zip(&changes), &schema).map(Some);
        }
        let Some(part) = parts.get(next) else { return Ok(None) };
        let reader = part.open(&fields, columns, all.stretch(next, parts.len()))?;
        if reader.binder.schema() != binders[next].schema() {
            return Err(changed().within(reader.binder.origin()));
        }
        binder.note_file(rows, reader.binder.origin());
        (current, next) = (Some(reader), next + 1);
    };
    Ok(Reader::new(whole, Box::new(std::iter::from_fn(move || advance().transpose())), gauge))
}

fn join(binders: &[Arc<Binder>], fields: &[Field], columns: Columns) -> Vec<Joined> {
    let mut joined: Vec<Joined> = Vec::new();
    for (file, binder) in binders.iter().enumerate() {
        for (position, given) in binder.schema().fields().iter().enumerate() {
            let field = (0..fields.len()).find(|&field| binder.position(field) == Some(position));
            let is_free =
                |column: &Joined| column.field == field && column.position_in(file).is_none();
            let find = |is_named: &dyn Fn(&str) -> bool| {
                joined.iter().position(|column| is_free(column) && is_named(&column.name))
            };
            let known = find(&|name| name == given.name() || field.is_some())
                .or_else(|| find(&|name| spells(name, given.name())));
            match known {
                Some(known) => joined[known].positions.push((file, position)),
                None if field.is_none() && columns == Columns::Bound => {}
                None => {
                    let name = field.map_or(given.name(), |field| &fields[field].name).clone();
                    joined.push(Joined { name, field, positions: vec![(file, position)] });
                }
            }
        }
    }
    joined
}

impl Joined {
    fn position_in(&self, file: usize) -> Option<usize> {
        let found = self.positions.binary_search_by_key(&file, |(file, _)| *file);
        found.ok().map(|index| self.positions[index].1)
    }

    /// A column keeps its type if the files agree on it.
    fn settle(&self, binders: &[Arc<Binder>], fields: &[Field], form: Form) -> (FieldRef, Change) {
        let given = |&(file, position): &(usize, usize)| binders[file].schema().field(position);
        let typed: Vec<_> =
            self.positions.iter().map(given).filter(|given| !given.data_type().is_null()).collect();
        let first = typed.first().copied().unwrap_or(given(&self.positions[0]));
        let field = self.field.map(|field| &fields[field]);
        let are_alike = typed.iter().all(|given| meaning(given) == meaning(first))
            && (field.is_none()
                || self.positions.iter().all(|&(file, _)| binders[file].form() == form));
        if are_alike {
            return (first.clone().with_name(&self.name).with_nullable(true).into(), Change::None);
        }
        let common = Type::common(typed.iter().map(|given| stored_type(given)));
        // `Rows::own_type` asks for a column as a string, to learn what type it has.
        let ty = match field {
            Some(field) if field.ty != Type::String || common.is_none() => Some(field.ty),
            _ => common,
        };
        let dialect = field.map_or(Dialect::PLAIN, Dialect::of);
        let change = ty.map_or(Change::Print, |ty| Change::Convert {
            ty,
            dialect,
            is_declared: field.is_some_and(|field| field.ty == ty),
        });
        (arrow_field(&self.name, ty.unwrap_or(Type::String)).into(), change)
    }
}

fn meaning(column: &arrow_schema::Field) -> (&DataType, Option<&str>) {
    (column.data_type(), column.extension_type_name())
}

fn conform<'a>(
    chunk: &Chunk,
    binder: &Binder,
    columns: impl Iterator<Item = (Option<usize>, &'a Change)>,
    schema: &SchemaRef,
) -> Result<RecordBatch> {
    let rows = chunk.given.num_rows();
    let conform = |((position, change), to): ((Option<usize>, &Change), &FieldRef)| {
        let given = position
            .map(|position| (binder.schema().field(position), chunk.given.column(position)));
        let changed: Result<ArrayRef> =
            match (given.filter(|(_, given)| !given.data_type().is_null()), *change) {
                (None, _) => Ok(new_null_array(to.data_type(), rows)),
                (Some((_, given)), Change::None) => Ok(given.clone()),
                (Some((_, given)), Change::Print) => cast(given, &DataType::LargeUtf8),
                (Some((declared, given)), Change::Convert { ty, dialect, is_declared }) => {
                    let (mut column, dialect) = (Column::new(ty), dialect.in_csv(binder.is_csv()));
                    append_declared(&mut column, declared, given, dialect)
                        .and_then(|()| {
                            if is_declared { Ok(()) } else { check_unrounded(given, &column) }
                        })
                        .map(|()| to_arrow(&column))
                }
            };
        changed
            .map_err(|error| binder.locate(chunk, error.context(format!("column `{}`", to.name()))))
    };
    record_batch(schema, columns.zip(schema.fields()).map(conform).collect::<Result<_>>()?, rows)
}

/// Widening to a float is a guess, which mustn't change a value.
fn check_unrounded(given: &ArrayRef, widened: &Column) -> Result<()> {
    first_rounded(given.data_type(), widened).map_or(Ok(()), |row| {
        let error =
            Error::input("it has more digits than a float holds, and another file stores floats");
        Err(error.in_row(row).hint("store the column with one type in all the files"))
    })
}
