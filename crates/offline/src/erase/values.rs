//! What `erase` is given, checked against the columns that there are.

use std::collections::{BTreeMap, BTreeSet};

use skewless_core::names::spells;
use skewless_core::{Column, Error, Field, Kind, Result, Type, convert, format};
use skewless_io::{source_columns, source_rows};
use skewless_registry::Registry;
use skewless_store::push_log::PushLog;
use skewless_tables::{Erased, ToErase};

/// By column, each value's text as it is written in every type that the column has somewhere.
pub(super) fn spellings(
    registry: &Registry,
    push_logs: &BTreeSet<String>,
    values: &[(String, String)],
) -> Result<BTreeMap<String, ToErase>> {
    if values.is_empty() {
        return Err(Error::input("there is no value to erase"));
    }
    let (stored, mut fields) = (stored_fields(registry, push_logs)?, other_fields(registry));
    fields.extend(stored.iter().map(|(_, field)| field.clone()));
    let (mut types, mut spellings) = (BTreeMap::new(), BTreeMap::<_, ToErase>::new());
    for (column, text) in values {
        if !types.contains_key(column) {
            types.insert(column, types_of(registry, &fields, column)?);
        }
        if text.is_empty() {
            return Err(Error::input(format!("the value of `{column}` is empty")));
        }
        let spell = |ty: &Type| {
            let mut value = Column::new(*ty);
            convert::push_text(&mut value, text).map(|()| format::text(value.get(0)))
        };
        let (spelt, refused): (Vec<_>, Vec<_>) =
            types[column].iter().map(spell).partition(Result::is_ok);
        if let (true, Some(Err(error))) = (spelt.is_empty(), refused.into_iter().next()) {
            return Err(error.bare().context(format!("column `{column}`")));
        }
        spellings.entry(column.clone()).or_default().texts.extend(spelt.into_iter().flatten());
    }
    for (column, ToErase { tables, .. }) in &mut spellings {
        let own = stored.iter().filter(|(_, field)| field.names().any(|name| spells(name, column)));
        tables.extend(own.map(|(table, field)| (table.clone(), field.ty)));
    }
    Ok(spellings)
}

/// With the name of each one's stored table: those erased before, those of pushed rows, and those declared.
fn stored_fields(
    registry: &Registry,
    push_logs: &BTreeSet<String>,
) -> Result<Vec<(String, Field)>> {
    let (definitions, erased) = (&registry.definitions, Erased::read(&registry.paths)?);
    let mut fields = Vec::new();
    for name in push_logs {
        let pushed = PushLog::new(&registry.paths.history()?, name).contents()?.layouts()?.concat();
        fields.extend(erased.fields_of(name).chain(pushed).map(|field| (name.clone(), field)));
    }
    for table in definitions.tables.keys() {
        let declared = registry.table_fields(table)?.into_iter();
        fields.extend(declared.map(|field| (definitions.stored_in(table).to_owned(), field)));
    }
    Ok(fields)
}

/// Of requests and named files.
fn other_fields(registry: &Registry) -> Vec<Field> {
    let (definitions, mut fields) = (&registry.definitions, Vec::new());
    let requests = definitions.models.values().flat_map(|model| &model.request);
    let declared = requests.chain(definitions.files.values().flat_map(|file| &file.columns));
    fields.extend(declared.map(|(name, column)| column.field(name)));
    for file in definitions.files.values() {
        // One that is out of reach can't stop an erasure from what is stored.
        let own =
            source_rows(&file.folder, &file.source, &file.csv).and_then(|it| source_columns(&it));
        let typed = |(name, ty): (String, Option<Type>)| Some(Field::new(name, ty?));
        fields.extend(own.into_iter().flatten().filter_map(typed));
    }
    fields
}

/// A list's are those of its items.
fn types_of(registry: &Registry, fields: &[Field], column: &str) -> Result<Vec<Type>> {
    let is_it = |it: &&Field| it.other_names.iter().chain([&it.name]).any(|it| spells(it, column));
    let mut types = Vec::new();
    for ty in fields.iter().filter(is_it).map(|field| field.ty.item().unwrap_or(field.ty)) {
        types.extend((!types.contains(&ty)).then_some(ty));
    }
    let mut tables = registry.definitions.tables.iter();
    if let Some((table, _)) = tables.find(|(_, table)| table.derive.contains_key(column)) {
        let derived = format!("table `{table}` derives `{column}`");
        if types.is_empty() {
            return Err(Error::input(format!(
                "{derived}, and pushed rows and sources don't hold it"
            ))
            .hint("erase by a column that it is computed from"));
        }
        tracing::warn!("{derived}, so its rows can't be erased by that");
    }
    if types.is_empty() {
        let names: BTreeSet<_> = fields.iter().map(|field| field.name.as_str()).collect();
        let message = format!("no table or model has a column `{}`", format::excerpt(column));
        let error = Error::new(Kind::NotFound, message);
        return Err(match fields.iter().find(|field| field.is_spelt_by(column)) {
            Some(field) => {
                error.hint(format!("that is the path of `{}`: give its name", field.name))
            }
            None => error
                .hint(format!("the columns are {}", format::names(&names)))
                .suggest(column, names),
        });
    }
    Ok(types)
}
