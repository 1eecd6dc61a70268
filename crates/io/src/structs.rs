//! A struct that holds a field is read as its members, each a column that is named by its path.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray};
use arrow_schema::{DataType, FieldRef, Schema, SchemaRef};
use arrow_select::nullif::nullif;
use skewless_core::names::{Names, spells};
use skewless_core::{Field, Result};

use crate::chunks::{Batches, record_batch};
use crate::damage::damaged;

/// One of the columns that an input is read as.
pub struct Member {
    pub column: FieldRef,
    /// Its place among the input's columns, and then among the members of each struct on its path.
    pub route: Vec<usize>,
}

pub fn members(schema: &Schema, fields: &[Field]) -> Vec<Member> {
    fn add(names: &Names, given: &dyn Fn(&str) -> bool, member: Member, all: &mut Vec<Member>) {
        match member.column.data_type() {
            DataType::Struct(inner) if names.parent(member.column.name()).is_some() => {
                for (place, own) in inner.iter().enumerate() {
                    let path = format!("{}.{}", member.column.name(), own.name());
                    let column = own.as_ref().clone().with_name(path).with_nullable(true).into();
                    add(
                        names,
                        given,
                        Member { column, route: [&member.route[..], &[place]].concat() },
                        all,
                    );
                }
            }
            // It has no type since it holds only nulls, and what is inside a null is null.
            DataType::Null if !names.is_heading(member.column.name()) => {
                let inside = names.parent(member.column.name()).into_iter();
                let paths = inside.flat_map(|parent| names.inside(parent));
                let paths = paths.map(|field| names.fields()[field].heading());
                let null = |path| Member {
                    column: member.column.as_ref().clone().with_name(path).into(),
                    route: member.route.clone(),
                };
                let inside = Vec::from_iter(paths.filter(|path| !given(path)).map(null));
                if inside.is_empty() { all.push(member) } else { all.extend(inside) }
            }
            _ => all.push(member),
        }
    }
    let has_structs = schema
        .fields()
        .iter()
        .any(|it| matches!(it.data_type(), DataType::Struct(_) | DataType::Null));
    let given = |path: &str| schema.fields().iter().any(|it| spells(it.name(), path));
    let (names, mut all) = (Names::new(if has_structs { fields } else { &[] }), Vec::new());
    for (place, column) in schema.fields().iter().enumerate() {
        add(&names, &given, Member { column: column.clone(), route: vec![place] }, &mut all);
    }
    all
}

pub(crate) fn flat_schema(schema: &SchemaRef, fields: &[Field]) -> SchemaRef {
    let columns: Vec<_> = members(schema, fields).into_iter().map(|member| member.column).collect();
    Arc::new(Schema::new_with_metadata(columns, schema.metadata().clone()))
}

pub(crate) fn flatten(
    (schema, batches): (SchemaRef, Batches),
    fields: &[Field],
) -> (SchemaRef, Batches) {
    let (members, flat) = (members(&schema, fields), flat_schema(&schema, fields));
    if flat.fields() == schema.fields() {
        return (schema, batches);
    }
    let shown = flat.clone();
    let batches = batches.map(move |batch| {
        let batch = batch?;
        let column = |Member { route, .. }: &Member| {
            route[1..]
                .iter()
                .try_fold(batch.column(route[0]).clone(), |outer, &at| inside(&outer, at))
        };
        record_batch(&shown, members.iter().map(column).collect::<Result<_>>()?, batch.num_rows())
    });
    (flat, Box::new(batches))
}

/// Where a struct is null, its members may hold anything.
fn inside(outer: &ArrayRef, place: usize) -> Result<ArrayRef> {
    let member = outer.as_struct().column(place);
    match outer.nulls().filter(|nulls| nulls.null_count() > 0 && !member.data_type().is_null()) {
        Some(nulls) => nullif(member, &BooleanArray::from(!nulls.inner())).map_err(damaged),
        None => Ok(member.clone()),
    }
}
