//! The forms that a body's rows come in, and what may stand beside them.

use jiter::{Jiter, Peek};
use skewless_core::convert::json_error;
use skewless_core::names::resembles;
use skewless_core::{Error, Kind, Result, format};

use super::body::{Body, Visit};
use super::unknown_keys::Keys;
use super::walk::{items, members, parser, peek, skip};
use crate::limits::too_many_rows;

const FORMS: [&str; 4] = ["dataframe_records", "dataframe_split", "instances", "inputs"];
const OPTIONS: [&str; 2] = ["context", "params"];

/// A body's `params`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Params {
    /// Add each row's features and lookup outcomes to the reply.
    pub features: bool,
    /// Add each feature's contribution to the reply.
    pub explain: bool,
}

/// What a body holds besides its form.
#[derive(Default)]
struct Beside<'a> {
    context: Option<&'a [u8]>,
    params: Option<&'a [u8]>,
}

impl<'a> Body<'a> {
    pub(super) fn read(mut self, text: &'a [u8]) -> Result<Params> {
        let (json, mut beside, mut has_form) = (&mut parser(text), Beside::default(), false);
        let mut others = Keys::default();
        if peek(json)? == Peek::Array {
            has_form = true;
            self.rows(json, "the body")?;
        } else {
            let known = |key: &str| {
                let known = FORMS.into_iter().chain(OPTIONS).find(|it| *it == key);
                known.ok_or_else(|| others.push(key))
            };
            members(json, "the body", known, |json, key| match key {
                Ok("context") => skip(json).map(|text| beside.context = Some(text)),
                Ok("params") => skip(json).map(|text| beside.params = Some(text)),
                Ok(_) if std::mem::replace(&mut has_form, true) => Err(not_one_form()),
                Ok("dataframe_split") => self.split(json),
                Ok("inputs") if peek(json)? == Peek::Object => self.columns_or_row(json, text),
                Ok(key) => self.rows(json, key),
                Err(()) => skip(json).map(drop),
            })?;
        }
        json.finish().map_err(json_error)?;
        if has_form {
            others.iter().try_for_each(|key| self.check_ignorable(key))?;
        } else {
            self.bare_row(text, &others, &mut beside)?;
        }
        self.fill_in(beside.context)?;
        beside.params.map_or(Ok(Params::default()), |text| self.params(text))
    }

    fn names_a_field(&self, key: &str) -> bool {
        self.by_key.by_name.contains_key(key)
            || self.by_key.names.resembles_any(key, 0..self.fields.len())
    }

    /// An unknown key outside the rows is ignored, as MLflow ignores it, unless it seems meant for us.
    fn check_ignorable(&self, key: &str) -> Result<()> {
        if self.names_a_field(key) {
            let message = format!("the field `{}` is outside the rows", format::excerpt(key));
            return Err(Error::input(message).hint("put it in each row, or in `context`"));
        }
        if resembles(key, "backfill") {
            return Err(Error::input("`backfill` has no effect in a body")
                .hint("add ?backfill=true to a push's URL"));
        }
        check_not_option(key)
    }

    fn params(&self, text: &[u8]) -> Result<Params> {
        const SETTINGS: [&str; 2] = ["features", "explain"];
        let known = |key: &str| match SETTINGS.into_iter().find(|it| resembles(key, it)) {
            Some(setting) if setting == key => Ok(Some(setting)),
            Some(_) => {
                Err(Error::input(format!("`params` has no setting `{}`", format::excerpt(key)))
                    .hint("it takes `features` and `explain`"))
            }
            None => self.check_ignorable(key).map(|()| None),
        };
        let mut params = Params::default();
        members(&mut parser(text), "`params`", known, |json, key| {
            let Some(key) = key? else { return skip(json).map(drop) };
            let setting = if key == "explain" { &mut params.explain } else { &mut params.features };
            *setting = json
                .next_bool()
                .map_err(|_| Error::input(format!("`params.{key}` must be true or false")))?;
            Ok(())
        })?;
        Ok(params)
    }

    /// A body with fields and no form is itself one row.
    fn bare_row(&mut self, text: &'a [u8], keys: &Keys, beside: &mut Beside<'a>) -> Result<()> {
        if !keys.iter().any(|key| self.names_a_field(key)) {
            return Err(keys.iter().next().map_or_else(not_one_form, unknown_key));
        }
        // Unless they hold objects, these two are among the row's own keys.
        beside.context.take_if(|text| !text.starts_with(b"{"));
        beside.params.take_if(|text| !text.starts_with(b"{"));
        self.record(&mut parser(text))
    }

    fn rows(&mut self, json: &mut Jiter<'a>, key: &str) -> Result<()> {
        let quote = if FORMS.contains(&key) { "`" } else { "" };
        let first = peek(json)?;
        if !matches!(first, Peek::Array | Peek::Object | Peek::Null) && self.fields.len() == 1 {
            return self.unnamed(json, first);
        }
        items(json, format_args!("{quote}{key}{quote}"), |json, first| match first {
            Peek::Object => self.record(json),
            _ => self.unnamed(json, first),
        })
    }

    /// A row with no names. Fields have no order, so there must be only one.
    #[cold]
    fn unnamed(&mut self, json: &mut Jiter<'a>, first: Peek) -> Result<()> {
        let row = self.start_row()?;
        match self.fields {
            [only] if first == Peek::Array && only.ty.item().is_none() => {
                self.values(json, &[Some(0)], row, "the only field takes")
            }
            [_] => self.cell(json, Some(0), row),
            _ => Err(self.needs_names("a row must be a JSON object").in_row(row)),
        }
    }

    fn needs_names(&self, problem: &str) -> Error {
        let names = self.fields.iter().map(|field| format!("{:?}", field.name));
        Error::input(format!("{problem}, since fields bind by name")).hint(format!(
            r#"name the values, in their own order: {{"dataframe_split": {{"columns": [...], "data": [[...]]}}}}; the fields are {}"#,
            names.collect::<Vec<_>>().join(", ")
        ))
    }

    fn split(&mut self, json: &mut Jiter<'a>) -> Result<()> {
        let (mut columns, mut data) = (None, None);
        members(
            json,
            "`dataframe_split`",
            |key| match (key == "columns", key == "data") {
                (false, false) => check_not_option(key).map(|()| (false, false)),
                known => Ok(known),
            },
            |json, key| match (key?, &columns) {
                ((true, _), _) => self.headings(json).map(|headings| columns = Some(headings)),
                ((_, true), Some(columns)) => self.data(json, columns),
                ((_, true), None) => skip(json).map(|text| data = Some(text)),
                _ => skip(json).map(drop),
            },
        )?;
        match (columns, data) {
            (Some(columns), Some(data)) => self.data(&mut parser(data), &columns),
            (Some(_), None) => Ok(()),
            (None, Some(data)) if self.fields.len() == 1 => {
                self.data(&mut parser(data), &[Some(0)])
            }
            (None, _) => Err(self.needs_names("`dataframe_split` has no `columns`")),
        }
    }

    /// The field of each of `columns`.
    fn headings(&mut self, json: &mut Jiter<'a>) -> Result<Vec<Option<usize>>> {
        let (by_key, start) = (self.by_key, json.current_index());
        let mut fields = Vec::new();
        each_heading(json, |name| fields.push(by_key.find(name, &mut self.unknown.keys)))?;
        if self.unknown.resemble(&by_key.names, 0..self.fields.len()) {
            let (mut binding, mut positions) = (by_key.names.binding(), 0..);
            let again = &mut parser(json.slice_to_current(start));
            each_heading(again, |name| binding.add(name, positions.next().unwrap_or_default()))?;
            for field in 0..self.fields.len() {
                if let Some(position) = self.bound(&binding, field, None)? {
                    fields[position] = Some(field);
                }
            }
        }
        Ok(fields)
    }

    fn data(&mut self, json: &mut Jiter<'a>, columns: &[Option<usize>]) -> Result<()> {
        items(json, format_args!("`data`"), |json, first| match (first, columns) {
            (Peek::Object, _) => self.record(json),
            (_, [only]) if first != Peek::Array => {
                let row = self.start_row()?;
                self.cell(json, *only, row).and_then(|()| self.end_row(row))
            }
            _ => self.start_row().and_then(|row| self.values(json, columns, row, "`columns` has")),
        })
    }

    /// One row as an array. `expected` comes before the number of `columns` in an error.
    #[inline]
    fn values(
        &mut self,
        json: &mut Jiter<'a>,
        columns: &[Option<usize>],
        row: usize,
        expected: &str,
    ) -> Result<()> {
        let mut width = 0;
        let cells = items(json, format_args!("a row of `data`"), |json, _| {
            width += 1;
            self.cell(json, columns.get(width - 1).copied().flatten(), row)
        });
        cells.and_then(|()| self.end_row(row)).map_err(|error| error.in_row(row))?;
        if width != columns.len() {
            let (found, wanted) = (format::count(width, "value"), columns.len());
            return Err(
                Error::input(format!("it has {found}, but {expected} {wanted}")).in_row(row)
            );
        }
        Ok(())
    }

    /// `inputs` as an object. Where a field is a list, MLflow takes that for one row.
    fn columns_or_row(&mut self, json: &mut Jiter<'a>, body: &'a [u8]) -> Result<()> {
        let (start, fields) = (json.current_index(), self.fields);
        let has_lists = || fields.iter().any(|field| field.ty.item().is_some());
        match self.columns(json) {
            Err(error) if error.kind() == Kind::Input && has_lists() => {
                *json = parser(&body[start..]);
                self.is_by_column = false;
                self.batch.clear();
                self.misspelt.clear();
                self.record(json).map_err(|_| error)
            }
            read => read,
        }
    }

    /// An object at a parent's key holds more columns.
    fn each_column(
        &mut self,
        json: &mut Jiter<'a>,
        field: Option<usize>,
        column: Visit<'_, 'a>,
    ) -> Result<()> {
        match field.filter(|index| *index >= self.fields.len()) {
            Some(parent) if peek(json)? == Peek::Object => {
                self.inside(json, parent, None, &mut |body, json, field| {
                    body.each_column(json, field, column)
                })
            }
            _ => column(self, json, field),
        }
    }

    fn name_of(&self, index: usize) -> &str {
        let parent = || &*self.by_key.names.parents()[index - self.fields.len()];
        self.fields.get(index).map_or_else(parent, |field| field.heading())
    }

    /// A list of values for each field, or a single value that all rows share.
    fn columns(&mut self, json: &mut Jiter<'a>) -> Result<()> {
        let (mut rows, mut rows_of_others) = (None, None);
        let (mut has_single, mut has_flat_column) = (false, false);
        self.is_by_column = true;
        let mut column = |body: &mut Self, json: &mut Jiter<'a>, field: Option<usize>| {
            if peek(json)? != Peek::Array {
                rows_of_others = if field.is_some() { Some(1) } else { rows_of_others.or(Some(1)) };
                has_single |= field.is_some();
                return body.cell(json, field, 0).and_then(|()| body.end_row(0));
            }
            has_flat_column |=
                field.is_some_and(|at| body.fields.get(at).is_none_or(|it| it.ty.item().is_none()));
            let mut length = 0;
            items(json, format_args!("a column"), |json, _| {
                length += 1;
                match length > body.most {
                    true => Err(too_many_rows(body.most)),
                    false => {
                        body.cell(json, field, length - 1).and_then(|()| body.end_row(length - 1))
                    }
                }
            })?;
            match (field, rows) {
                (None, _) if body.batch.columns.iter().any(|column| !column.is_empty()) => {}
                (None, _) => rows_of_others = Some(length),
                (Some(field), Some(rows)) if rows != length => {
                    return Err(Error::input(format!(
                        "`{}` has {}, but the field before it has {rows}",
                        body.name_of(field),
                        format::count(length, "value")
                    )));
                }
                _ => rows = Some(length),
            }
            Ok(())
        };
        self.object(json, ("`inputs`", ""), None, |body, json, field| {
            body.each_column(json, field, &mut column)
        })?;
        if has_single && !has_flat_column && rows.is_some_and(|rows| rows != 1) {
            return Err(Error::input(
                "`inputs` has single values and lists, so its rows are unclear",
            )
            .hint("put the values that all rows share in `context`"));
        }
        self.batch.rows = rows.or(rows_of_others).unwrap_or(0);
        Ok(())
    }
}

/// pandas may write a number for a heading, which is no field's name.
fn each_heading(json: &mut Jiter<'_>, mut visit: impl FnMut(&str)) -> Result<()> {
    items(json, format_args!("`columns`"), |json, first| match first {
        Peek::String => json.known_str().map(&mut visit).map_err(json_error),
        _ => skip(json).map(|_| visit("")),
    })
}

/// Refuses `context` or `params` that is misspelt, or out of its place.
fn check_not_option(key: &str) -> Result<()> {
    match OPTIONS.into_iter().find(|option| resembles(key, option)) {
        Some(option) if option == key => {
            Err(Error::input(format!("`{key}` belongs at the top of the body, beside the rows")))
        }
        Some(_) => Err(unknown_key(key)),
        None => Ok(()),
    }
}

fn not_one_form() -> Error {
    Error::input(format!("the body must have exactly one of {}", format::names(FORMS)))
}

fn unknown_key(key: &str) -> Error {
    Error::input(format!("the body has an unknown key `{}`", format::excerpt(key)))
        .hint(format!(
            "it takes a row's fields, or one of {}, and may add `context` and `params`",
            format::names(FORMS)
        ))
        .suggest(key, FORMS.into_iter().chain(OPTIONS))
}
