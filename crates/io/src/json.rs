//! JSON request bodies, in the forms of MLflow's scoring server, parsed straight into columns.

mod kinds;
mod lines;
mod record;

use foldhash::HashMap;
use jiter::{Jiter, Peek};
use skewless_core::convert::{check_not_bare_date, json_error, push_json, push_text};
use skewless_core::{Batch, Column, Error, Field, Kind, Result, format};

pub(crate) use lines::JsonLines;
pub use lines::NESTED;

const FORMS: [&str; 4] = ["dataframe_records", "dataframe_split", "instances", "inputs"];

/// A body's `params`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Params {
    /// Add each row's features and lookup outcomes to the reply.
    pub features: bool,
    /// Add each feature's contribution to the reply.
    pub explain: bool,
}

/// Reads bodies for one list of fields.
pub struct JsonReader {
    fields: Vec<Field>,
    by_name: HashMap<String, usize>,
}

impl JsonReader {
    pub fn new(fields: &[Field]) -> JsonReader {
        let by_name =
            fields.iter().enumerate().map(|(index, field)| (field.name.clone(), index)).collect();
        JsonReader { fields: fields.to_vec(), by_name }
    }

    /// Fills `batch`, refusing more than `most` rows. A field of the `context` becomes a constant.
    pub fn read(&self, body: &[u8], most: usize, batch: &mut Batch) -> Result<Params> {
        batch.clear();
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        Body { reader: self, bytes: body, batch, most }
            .read()
            .map_err(|error| error.within("request"))
    }
}

/// While rows are read, a field's column stays empty until a row has it.
struct Body<'a> {
    reader: &'a JsonReader,
    bytes: &'a [u8],
    batch: &'a mut Batch,
    most: usize,
}

impl<'a> Body<'a> {
    fn read(mut self) -> Result<Params> {
        let json = &mut self.parser_at(0);
        let (mut params, mut form, mut context) = (Params::default(), None, None);
        let known = |key: &str| {
            FORMS
                .into_iter()
                .chain(["context", "params"])
                .find(|known| *known == key)
                .ok_or_else(|| unknown_key(key))
        };
        members(json, "the body", known, |json, key| match key? {
            "params" => read_params(json, &mut params),
            "context" => skip(json).map(|start| context = Some(start)),
            key if form.replace(key).is_some() => Err(not_one_form()),
            "dataframe_split" => self.split(json),
            "inputs" if peek(json)? == Peek::Object => self.columns(json),
            key => items(json, format_args!("`{key}`"), |json, _| self.record(json)),
        })?;
        json.finish().map_err(json_error)?;
        form.ok_or_else(not_one_form)?;
        self.fill_in(context)?;
        Ok(params)
    }

    fn parser_at(&self, start: usize) -> Jiter<'a> {
        Jiter::new(&self.bytes[start..]).with_allow_inf_nan()
    }

    fn start_row(&mut self) -> Result<usize> {
        self.batch.rows += 1;
        if self.batch.rows > self.most {
            Err(too_many_rows(self.most))
        } else {
            Ok(self.batch.rows - 1)
        }
    }

    fn record(&mut self, json: &mut Jiter<'a>) -> Result<()> {
        let (row, reader) = (self.start_row()?, self.reader);
        members(
            json,
            "a row",
            |name| reader.by_name.get(name).copied(),
            |json, field| self.cell(json, field, row),
        )
        .map_err(|error| if error.row().is_some() { error } else { error.in_row(row) })
    }

    fn split(&mut self, json: &mut Jiter<'a>) -> Result<()> {
        let (mut columns, mut data_at) = (None, None);
        members(
            json,
            "`dataframe_split`",
            |key| (key == "columns", key == "data"),
            |json, key| match (key, &columns) {
                ((true, _), _) => self.headings(json).map(|headings| columns = Some(headings)),
                ((_, true), Some(columns)) => self.data(json, columns),
                ((_, true), None) => skip(json).map(|start| data_at = Some(start)),
                _ => skip(json).map(drop),
            },
        )?;
        let columns = columns.ok_or_else(|| {
            Error::input("`dataframe_split` has no `columns`, and fields bind by name")
        })?;
        data_at.map_or(Ok(()), |start| self.data(&mut self.parser_at(start), &columns))
    }

    fn headings(&self, json: &mut Jiter<'a>) -> Result<Vec<Option<usize>>> {
        let mut fields = Vec::new();
        items(json, format_args!("`columns`"), |json, first| {
            fields.push(match first {
                Peek::String => {
                    self.reader.by_name.get(json.known_str().map_err(json_error)?).copied()
                }
                _ => skip(json).map(|_| None)?,
            });
            Ok(())
        })?;
        Ok(fields)
    }

    fn data(&mut self, json: &mut Jiter<'a>, columns: &[Option<usize>]) -> Result<()> {
        items(json, format_args!("`data`"), |json, _| {
            let (row, mut width) = (self.start_row()?, 0);
            let cells = items(json, format_args!("a row of `data`"), |json, _| {
                width += 1;
                self.cell(json, columns.get(width - 1).copied().flatten(), row)
            });
            cells.map_err(|error| error.in_row(row))?;
            if width != columns.len() {
                let message = format!(
                    "it has {}, but `columns` has {}",
                    format::count(width, "value"),
                    columns.len()
                );
                return Err(Error::input(message).in_row(row));
            }
            Ok(())
        })
    }

    /// `inputs` as a list of values for each field, or as one row of single values.
    fn columns(&mut self, json: &mut Jiter<'a>) -> Result<()> {
        let (reader, mut rows) = (self.reader, None);
        members(
            json,
            "`inputs`",
            |name| reader.by_name.get(name).copied(),
            |json, field| {
                let mut length = 0;
                let mut cell = |json: &mut Jiter<'a>, _| {
                    length += 1;
                    if length > self.most {
                        Err(too_many_rows(self.most))
                    } else {
                        self.cell(json, field, length - 1)
                    }
                };
                match peek(json)? {
                    Peek::Array => items(json, format_args!("a column"), cell)?,
                    single => cell(json, single)?,
                }
                match (field, rows) {
                    (None, _) => self.batch.rows = length,
                    (Some(field), Some(rows)) if rows != length => {
                        let name = &reader.fields[field].name;
                        return Err(Error::input(format!(
                            "`{name}` has {}, but the field before it has {rows}",
                            format::count(length, "value")
                        )));
                    }
                    _ => rows = Some(length),
                }
                Ok(())
            },
        )?;
        self.batch.rows = rows.unwrap_or(self.batch.rows);
        Ok(())
    }

    #[inline]
    fn cell(&mut self, json: &mut Jiter<'a>, field: Option<usize>, row: usize) -> Result<()> {
        let Some(index) = field else { return skip(json).map(drop) };
        let (field, column) = (&self.reader.fields[index], &mut self.batch.columns[index]);
        if column.len() != row {
            pad(field, column, row)?;
        }
        push(field, column, json).map_err(|error| error.in_row(row))
    }

    /// Settles the fields that rows left out, from the context or as nulls.
    fn fill_in(&mut self, context: Option<usize>) -> Result<()> {
        let (reader, rows) = (self.reader, self.batch.rows);
        let context = context.map(|start| self.parser_at(start));
        for (field, column) in reader.fields.iter().zip(&mut self.batch.columns) {
            if !column.is_empty() && column.len() != rows {
                pad(field, column, rows)?;
            }
        }
        if let Some(mut json) = context {
            members(
                &mut json,
                "`context`",
                |name| reader.by_name.get(name).copied(),
                |json, field| {
                    let Some(index) = field else { return skip(json).map(drop) };
                    let (field, column) = (&reader.fields[index], &mut self.batch.columns[index]);
                    if !column.is_empty() {
                        return Err(Error::input(format!(
                            "the field `{}` is in `context`, and is given again",
                            field.name
                        )));
                    }
                    push(field, column, json).map_err(|error| error.context("`context`"))
                },
            )?;
        }
        let mut absent = reader
            .fields
            .iter()
            .zip(&mut self.batch.columns)
            .filter(|(_, column)| column.is_empty());
        absent.try_for_each(|(field, column)| pad(field, column, rows.min(1)))
    }
}

#[inline]
fn push(field: &Field, column: &mut Column, json: &mut Jiter<'_>) -> Result<()> {
    let pushed = match peek(json)? {
        Peek::String if !field.takes_bare_dates => {
            json.known_str().map_err(json_error).and_then(|text| {
                push_text(column, text)?;
                check_not_bare_date(column, text)
            })
        }
        first => push_json(column, json, first),
    };
    pushed.map_err(|error| error.context(format!("column `{}`", field.name)))
}

/// Brings a column up to `rows` rows with nulls, if the field may be absent.
fn pad(field: &Field, column: &mut Column, rows: usize) -> Result<()> {
    if column.len() > rows {
        return Err(Error::input(format!("the field `{}` is given twice", field.name)).in_row(rows));
    }
    if column.len() < rows && !field.optional {
        let error =
            Error::input(format!("the field `{}` is missing", field.name)).in_row(column.len());
        return Err(error.hint("send null if it has no value"));
    }
    (column.len()..rows).for_each(|_| column.push_null());
    Ok(())
}

fn read_params(json: &mut Jiter<'_>, params: &mut Params) -> Result<()> {
    let known = |key: &str| match key {
        "features" => Ok("features"),
        "explain" => Ok("explain"),
        _ => Err(Error::input(format!("`params` has no setting `{}`", format::excerpt(key)))
            .hint("it takes `features` and `explain`")),
    };
    members(json, "`params`", known, |json, key| {
        let key = key?;
        let setting = if key == "explain" { &mut params.explain } else { &mut params.features };
        *setting = json
            .next_bool()
            .map_err(|_| Error::input(format!("`params.{key}` must be true or false")))?;
        Ok(())
    })
}

/// Visits an object's values. `find` turns each key into something that doesn't borrow the parser.
#[inline]
fn members<'j, K>(
    json: &mut Jiter<'j>,
    what: &str,
    find: impl Fn(&str) -> K,
    mut visit: impl FnMut(&mut Jiter<'j>, K) -> Result<()>,
) -> Result<()> {
    match peek(json)? {
        Peek::Object => {}
        Peek::Null if what.starts_with('`') => return json.known_null().map_err(json_error),
        _ => return Err(Error::input(format!("{what} must be a JSON object"))),
    }
    let mut next = json.known_object().map_err(json_error)?.map(&find);
    while let Some(key) = next {
        visit(json, key)?;
        next = json.next_key().map_err(json_error)?.map(&find);
    }
    Ok(())
}

#[inline]
fn items<'j>(
    json: &mut Jiter<'j>,
    what: std::fmt::Arguments<'_>,
    mut visit: impl FnMut(&mut Jiter<'j>, Peek) -> Result<()>,
) -> Result<()> {
    if peek(json)? != Peek::Array {
        return Err(Error::input(format!("{what} must be a JSON array")));
    }
    let mut next = json.known_array().map_err(json_error)?;
    while let Some(first) = next {
        visit(json, first)?;
        next = json.array_step().map_err(json_error)?;
    }
    Ok(())
}

#[inline]
fn peek(json: &mut Jiter<'_>) -> Result<Peek> {
    json.peek().map_err(json_error)
}

/// Passes over a value, and returns where it starts.
fn skip(json: &mut Jiter<'_>) -> Result<usize> {
    let start = json.current_index();
    json.next_skip().map_err(json_error)?;
    Ok(start)
}

fn not_one_form() -> Error {
    Error::input(format!("the body must have exactly one of {}", format::names(FORMS)))
}

fn unknown_key(key: &str) -> Error {
    Error::input(format!("the body has an unknown key `{}`", format::excerpt(key)))
        .hint(format!(
            "it takes one of {}, and may add `context` and `params`",
            format::names(FORMS)
        ))
        .suggest(key, FORMS.into_iter().chain(["context", "params"]))
}

pub(crate) fn too_many_rows(most: usize) -> Error {
    Error::new(Kind::TooLarge, format!("there are more than {}", format::count(most, "row")))
        .hint("send them in several requests")
}
