//! A table's query as its definition gives it, checked as far as its text allows.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use skewless_core::defs::{AS_OF, Table, literal, not_found};
use skewless_core::{Column, Error, Field, Location, Result, Type, Value};
use skewless_registry::Registry;
use skewless_sql::{Query, QueryText, Values};

pub(super) struct TableQuery<'p> {
    pub registry: &'p Registry,
    pub name: &'p str,
    pub table: &'p Table,
    pub text: QueryText,
    /// `None` if a warehouse runs it.
    pub query: Option<Query>,
    /// The tables and files that it reads.
    pub reads: BTreeSet<String>,
    params: Values,
}

impl<'p> TableQuery<'p> {
    /// It also refuses a cycle among the queries that this one rests on.
    pub fn new(registry: &'p Registry, name: &str) -> Result<TableQuery<'p>> {
        let defined = TableQuery::alone(registry, name)?;
        defined.visit_upstream(&mut vec![defined.name], &mut BTreeMap::new())?;
        Ok(defined)
    }

    fn alone(registry: &'p Registry, name: &str) -> Result<TableQuery<'p>> {
        let definitions = &registry.definitions;
        registry.table_plan(name)?;
        let (name, table) = definitions
            .tables
            .get_key_value(definitions.current_name(name))
            .expect("it has been compiled");
        let read = || {
            let written = &table.query()?;
            let text = QueryText::new(
                written,
                table.connection.as_ref().map(|connection| &*connection.driver),
            )?;
            let query = table.connection.is_none().then(|| Query::parse(written)).transpose()?;
            let reads = query.as_ref().map(Query::relations).transpose()?.unwrap_or_default();
            check_relations(registry, &reads)?;
            check_parameters(table, &text.parameters())?;
            let value = |(name, value): (&String, _)| {
                let value = literal(value, None)
                    .map_err(|error| error.context(format!("parameter `{name}`")));
                Ok((name.clone(), value?))
            };
            let params = table.params.iter().map(value).collect::<Result<_>>()?;
            Ok(TableQuery { registry, name, table, text, query, reads, params })
        };
        read().map_err(|error: Error| {
            error.context(format!("table `{name}`")).at(place(registry, name))
        })
    }

    /// Every table with a query that this one rests on.
    pub fn upstream(&self) -> Result<BTreeMap<&'p str, TableQuery<'p>>> {
        let mut all = BTreeMap::new();
        self.visit_upstream(&mut vec![self.name], &mut all).map(|()| all)
    }

    fn visit_upstream(
        &self,
        path: &mut Vec<&'p str>,
        seen: &mut BTreeMap<&'p str, TableQuery<'p>>,
    ) -> Result<()> {
        let definitions = &self.registry.definitions;
        let origins = self.reads.iter().map(|name| definitions.log_of(name));
        for name in
            origins.filter(|name| definitions.tables.get(*name).is_some_and(Table::has_query))
        {
            if let Some(start) = path.iter().position(|earlier| *earlier == name) {
                let cycle = format!("`{}` -> `{name}`", path[start..].join("` -> `"));
                return Err(
                    self.locate(Error::definition(format!("the queries form a cycle: {cycle}")))
                );
            }
            if !seen.contains_key(name) {
                let input = TableQuery::alone(self.registry, name)?;
                path.push(input.name);
                input.visit_upstream(path, seen)?;
                path.pop();
                seen.insert(input.name, input);
            }
        }
        Ok(())
    }

    pub fn values(&self, as_of: i64) -> Values {
        let as_of = (AS_OF.to_owned(), Column::of(Type::Timestamp, [Value::Timestamp(as_of)]));
        self.params.clone().into_iter().chain(self.table.is_snapshot.then_some(as_of)).collect()
    }

    pub fn fields(&self) -> Result<Vec<Field>> {
        self.registry.table_fields(self.name)
    }

    /// The columns that the query must give. A snapshot's time isn't among them.
    pub fn result_fields(&self) -> Result<Vec<Field>> {
        let mut fields = self.fields()?;
        fields.retain(|field| {
            !self.table.is_snapshot || self.table.time.as_ref() != Some(&field.name)
        });
        Ok(fields)
    }

    pub fn locate(&self, error: Error) -> Error {
        error.context(format!("table `{}`", self.name)).at(place(self.registry, self.name))
    }

    /// Changes when the query, or anything in the definitions that it rests on, would change its result.
    ///
    /// Snapshots are stored under it, so what goes into it is part of their format.
    pub fn fingerprint(&self) -> Result<String> {
        let upstream = self.upstream()?;
        let all = [self].into_iter().chain(upstream.values());
        let described: Vec<_> = all.map(TableQuery::describe).collect::<Result<_>>()?;
        let digest = Sha256::digest(json!(described).to_string());
        Ok(digest[..8].iter().map(|byte| format!("{byte:02x}")).collect())
    }

    fn describe(&self) -> Result<serde_json::Value> {
        let (definitions, exports) =
            (&self.registry.definitions, self.registry.transforms()?.exports());
        let called = exports.iter().filter(|module| {
            module.functions.iter().any(|function| self.text.mentions(&function.name))
        });
        let mentioned = |name: &&String| self.text.mentions(name);
        let input = |name: &String| match definitions.files.get(name) {
            Some(file) => {
                let types: Vec<_> = file
                    .columns
                    .keys()
                    .filter(mentioned)
                    .map(|name| (name, file.columns[name].ty()))
                    .collect();
                Ok(with_extra(json!([file.time, file.known, file.delay, types]), file.epoch))
            }
            None => {
                let shape = self.registry.table_plan(name)?.shape;
                let columns = shape.columns.iter().filter(|column| mentioned(&&column.name));
                let columns: Vec<_> =
                    columns.map(|column| (&column.name, column.ty, &column.recipe)).collect();
                let described = json!([
                    shape.keys,
                    shape.time,
                    shape.known,
                    shape.delay,
                    shape.id,
                    shape.filter,
                    columns
                ]);
                Ok(with_extra(with_extra(described, shape.every), shape.view.as_ref()))
            }
        };
        // By their first names, in the order that those had, so that a rename alone changes nothing.
        let (table, fields) = (self.table, self.fields()?);
        let first_named = |field: &'_ Field| {
            let name = &field.name;
            let sections = [&table.keys, &table.columns];
            let section = sections.iter().position(|section| section.contains_key(name));
            let first = table.earlier_names(name).next().unwrap_or(name).clone();
            (section.map_or((2, String::new()), |at| (at, first.clone())), (first, field.ty))
        };
        let mut fields: Vec<_> = fields.iter().map(first_named).collect();
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(json!([
            self.text.words(),
            self.params,
            fields.iter().map(|(_, field)| field).collect::<Vec<_>>(),
            called.filter_map(|module| module.hash.as_ref()).collect::<Vec<_>>(),
            self.reads.iter().map(input).collect::<Result<Vec<_>>>()?,
        ]))
    }
}

/// A setting that isn't used leaves the fingerprint as it is.
fn with_extra(described: serde_json::Value, setting: Option<impl Serialize>) -> serde_json::Value {
    match setting {
        Some(setting) => json!([described, setting]),
        None => described,
    }
}

fn place(registry: &Registry, table: &str) -> Option<Location> {
    let exact = |key| registry.definitions.places.exact(&["tables", table, key]);
    exact("sql").or_else(|| exact("sql_file"))
}

pub(super) fn check_relations(registry: &Registry, names: &BTreeSet<String>) -> Result<()> {
    let (tables, files) = (&registry.definitions.tables, &registry.definitions.files);
    names.iter().try_for_each(|name| match (tables.contains_key(name), files.contains_key(name)) {
        (true, true) => {
            Err(Error::definition(format!("`{name}` has two meanings, a table and a file"))
                .hint("rename one of them"))
        }
        (false, false) if name.contains(['/', '.']) => Err(Error::definition(format!(
            "a query reads files by name, not by a path like `{name}`"
        ))
        .hint("add [files.NAME], with source = \"PATH\"")),
        (false, false) => Err(not_found("table or file", name, tables.keys().chain(files.keys()))),
        _ => Ok(()),
    })
}

fn check_parameters(table: &Table, used: &BTreeSet<&str>) -> Result<()> {
    let given = || table.params.keys().map(String::as_str);
    if table.params.contains_key(AS_OF) {
        return Err(Error::definition(
            "`as_of` can't be in `params`: each snapshot brings its own",
        ));
    }
    match (table.is_snapshot, used.contains(AS_OF)) {
        (false, true) => {
            return Err(Error::definition("its query uses `$as_of`, so it needs `every`")
                .hint("for a snapshot a day, add every = \"1d\""));
        }
        (true, false) => {
            return Err(Error::definition("it has `every`, but its query never uses `$as_of`")
                .hint("bound the rows that it reads with `$as_of`, or name its rows' own `time`"));
        }
        _ => {}
    }
    if let Some(name) =
        used.iter().find(|name| **name != AS_OF && !table.params.contains_key(**name))
    {
        let error = Error::definition(format!("its query uses `${name}`, which has no value"));
        return Err(error
            .hint(format!("add params = {{ {name} = ... }}"))
            .suggest(name, given().chain([AS_OF])));
    }
    match given().find(|name| !used.contains(name)) {
        Some(name) => {
            Err(Error::definition(format!("its query never uses the parameter `{name}`"))
                .hint(format!("write `${name}`, outside quotes")))
        }
        None => Ok(()),
    }
}
