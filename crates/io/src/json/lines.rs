//! JSON Lines. A field's values are converted as a request's are, and any other key keeps its own type.
//!
//! Lines may leave keys out, so a first pass finds the columns. It reads only as far as it must.

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use arrow_array::{NullArray, RecordBatch};
use arrow_schema::{DataType, Schema, SchemaRef};
use foldhash::HashMap;
use jiter::{Jiter, JiterError, Peek};
use skewless_core::convert::{json_error, push_text};
use skewless_core::names::{Fit, Names};
use skewless_core::{Column, Error, Field, Kind, Result, Type, format};

use super::body::{bind_keys, leaves, push};
use super::kinds::Kinds;
use super::unknown_keys::UnknownKeys;
use super::walk::{members, parser, peek, skip};
use crate::arrow::{arrow_field, to_arrow};
use crate::bind::{Columns, positions};
use crate::chunks::{Batches, record_batch};
use crate::damage::damaged;
use crate::format::TextReader;
use crate::limits::{CHUNK_BYTES, CHUNK_ROWS, ROW_BYTES, row_too_long};

/// Marks, in a column's metadata, text that is itself JSON.
pub const NESTED: &str = "skewless.json";
const MOST_KEYS: usize = 10_000;

pub(crate) struct JsonLines {
    lines: Lines,
    keys: Vec<Key>,
}

pub(crate) struct Key {
    name: String,
    kinds: Kinds,
}

impl JsonLines {
    pub fn survey(text: TextReader, fields: &[Field], columns: Columns) -> Result<Vec<Key>> {
        let (mut lines, mut keys) = (Lines::new(text), Vec::<Key>::new());
        let (mut by_name, names) = (HashMap::<String, usize>::default(), Names::new(fields));
        let mut was_null = vec![false; names.parents().len()];
        while lines.advance()? {
            lines.visit(|json| {
                leaves(
                    json,
                    (&names, &mut |parent| was_null[parent] = true),
                    "",
                    &mut |json, name| {
                        let position = by_name.get(name).copied().unwrap_or_else(|| {
                            by_name.insert(name.to_owned(), keys.len());
                            keys.push(Key { name: name.to_owned(), kinds: Kinds::default() });
                            keys.len() - 1
                        });
                        keys[position].kinds.note(json)
                    },
                )?;
                if keys.len() > MOST_KEYS {
                    let most = format::count(MOST_KEYS, "different key");
                    return Err(Error::new(Kind::TooLarge, format!("there are more than {most}")));
                }
                Ok(())
            })?;
            let is_settled = |field: &Field| {
                let key = by_name.get(field.heading()).map(|&position| &keys[position]);
                key.is_some_and(|key| field.ty != Type::String || key.kinds.has_strings())
            };
            if columns == Columns::Bound && fields.iter().all(is_settled) {
                break;
            }
        }
        // With no lines, as Spark writes an empty partition, no column is missing. Nor is one inside a null.
        let in_nulls =
            (0..was_null.len()).filter(|&it| was_null[it]).flat_map(|it| names.inside(it));
        let all = (0..fields.len()).filter(|_| lines.count == 0);
        for field in in_nulls.chain(all).map(|field| &fields[field]) {
            if !keys.iter().any(|key| field.is_spelt_by(&key.name)) {
                keys.push(Key { name: field.heading().to_owned(), kinds: Kinds::default() });
            }
        }
        Ok(keys)
    }

    pub fn new(text: TextReader, keys: Vec<Key>) -> JsonLines {
        JsonLines { lines: Lines::new(text), keys }
    }

    pub fn schema(&self) -> SchemaRef {
        let columns = self.keys.iter().map(|key| Kept::new(key, &[]).arrow_field());
        Arc::new(Schema::new(columns.collect::<Vec<_>>()))
    }

    pub fn read(self, fields: &[Field], columns: Columns) -> Result<(SchemaRef, Batches)> {
        let headings: Vec<_> = self.keys.iter().map(|key| key.name.as_str()).collect();
        let bound = positions(&headings, fields)?;
        let mut kept = Vec::new();
        for (position, key) in self.keys.iter().enumerate() {
            let readers = fields.iter().zip(&bound).filter(|(_, bound)| **bound == Some(position));
            let readers: Vec<_> = readers.map(|(field, _)| field).collect();
            if columns == Columns::All || !readers.is_empty() {
                let field = bound.iter().position(|bound| *bound == Some(position));
                kept.push(Kept { bound: field, ..Kept::new(key, &readers) });
            }
        }
        let schema = Arc::new(Schema::new(kept.iter().map(Kept::arrow_field).collect::<Vec<_>>()));
        let by_name =
            kept.iter().zip(0..).map(|(kept, at)| (kept.field.name.clone(), at)).collect();
        let names = Names::new(fields);
        let mut chunks = Chunks { lines: self.lines, kept, by_name, names, schema: schema.clone() };
        let mut has_failed = false;
        let batches = std::iter::from_fn(move || {
            let chunk = (!has_failed).then(|| chunks.read().transpose())??;
            has_failed = chunk.is_err();
            Some(chunk)
        });
        Ok((schema, Box::new(batches)))
    }
}

struct Kept {
    field: Field,
    reading: Reading,
    /// The field that reads it, if one does.
    bound: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Typed,
    Null,
    /// Values of several kinds: a string as it is, and any other as its JSON.
    Mixed,
    Nested,
}

impl Kept {
    fn new(key: &Key, readers: &[&Field]) -> Kept {
        let own = key.kinds.ty();
        let (ty, reading) = match (readers.first(), own) {
            (Some(field), _) if field.ty != Type::String => (field.ty, Reading::Typed),
            // `Rows::own_type` asks for a column as a string, to learn what type it has.
            (Some(_), Some(ty @ (Type::Int | Type::Float | Type::Bool))) => (ty, Reading::Typed),
            _ if key.kinds.is_empty() => (Type::String, Reading::Null),
            (Some(_), _) => (Type::String, Reading::Typed),
            (None, Some(ty)) => (ty, Reading::Typed),
            (None, None) if key.kinds.is_nested() => (Type::String, Reading::Nested),
            (None, None) => (Type::String, Reading::Mixed),
        };
        let takes_bare_dates = readers.iter().all(|field| field.takes_bare_dates);
        let epoch = readers.first().and_then(|field| field.epoch);
        let field = Field { takes_bare_dates, epoch, ..Field::new(&key.name, ty) };
        Kept { field, reading, bound: None }
    }

    fn arrow_field(&self) -> arrow_schema::Field {
        let mut field = arrow_field(&self.field.name, self.field.ty);
        match self.reading {
            Reading::Null => field.set_data_type(DataType::Null),
            Reading::Nested => {
                drop(field.metadata_mut().insert(NESTED.to_owned(), "true".to_owned()))
            }
            Reading::Typed | Reading::Mixed => {}
        }
        field
    }

    fn push(&self, column: &mut Column, json: &mut Jiter<'_>) -> Result<()> {
        if self.reading == Reading::Typed || matches!(peek(json)?, Peek::Null | Peek::String) {
            return push(&self.field, column, json);
        }
        push_text(column, &String::from_utf8_lossy(skip(json)?))
    }
}

struct Chunks {
    lines: Lines,
    kept: Vec<Kept>,
    by_name: HashMap<String, usize>,
    names: Names,
    schema: SchemaRef,
}

impl Chunks {
    fn read(&mut self) -> Result<Option<RecordBatch>> {
        let Chunks { lines, kept, by_name, names, schema } = self;
        let mut columns: Vec<_> = kept.iter().map(|kept| Column::new(kept.field.ty)).collect();
        let (mut rows, mut bytes, mut unknown) = (0, 0, UnknownKeys::default());
        while rows < CHUNK_ROWS && bytes < CHUNK_BYTES && lines.advance()? {
            let mut cell = |json: &mut Jiter<'_>, position: Option<usize>| match position {
                None => skip(json).map(drop),
                Some(position) if columns[position].len() == rows => {
                    kept[position].push(&mut columns[position], json)
                }
                Some(position) => Err(Error::input(format!(
                    "the key `{}` is given twice",
                    kept[position].field.name
                ))),
            };
            let mut find = |name: &str| {
                let position = by_name.get(name).copied();
                if position.is_none_or(|position| kept[position].bound.is_none()) {
                    unknown.keys.push(name);
                }
                position
            };
            lines.visit(|json| match names.parents() {
                [] => members(json, "a row", find, cell),
                _ => {
                    leaves(json, (names, &mut |_| {}), "", &mut |json, path| cell(json, find(path)))
                }
            })?;
            let lacked = kept.iter().zip(&columns).filter(|(_, column)| column.len() == rows);
            if unknown.resemble(names, lacked.clone().filter_map(|(kept, _)| kept.bound)) {
                lines.visit(|json| check_spelling(json, names, lacked.map(|(kept, _)| kept)))?;
            }
            columns.iter_mut().filter(|column| column.len() == rows).for_each(Column::push_null);
            // Not the lines' length: a key that a line leaves out takes room too.
            (rows, bytes) = (rows + 1, columns.iter().map(Column::bytes).sum());
        }
        let array = |(kept, column): (&Kept, &Column)| match kept.reading {
            Reading::Null => Arc::new(NullArray::new(rows)) as _,
            _ => to_arrow(column),
        };
        let arrays = kept.iter().zip(&columns).map(array).collect();
        (rows > 0).then(|| record_batch(schema, arrays, rows)).transpose()
    }
}

/// A key that a line leaves out is null, unless the line only spells it differently.
fn check_spelling<'a>(
    json: &mut Jiter<'_>,
    names: &Names,
    lacked: impl Iterator<Item = &'a Kept>,
) -> Result<()> {
    let binding = bind_keys(names, "", json)?;
    for (field, usual) in lacked.filter_map(|kept| Some((kept.bound?, &kept.field.name))) {
        if let Some((name, Fit::Loose | Fit::Exact)) = binding.best(field) {
            let name = format::excerpt(name);
            return Err(Error::input(format!("it has `{name}` where other lines have `{usual}`")));
        }
        binding.get(field, "field")?;
    }
    Ok(())
}

struct Lines {
    text: BufReader<TextReader>,
    line: Vec<u8>,
    /// The lines so far that aren't blank.
    count: usize,
}

impl Lines {
    fn new(text: TextReader) -> Lines {
        Lines { text: BufReader::with_capacity(64 << 10, text), line: Vec::new(), count: 0 }
    }

    /// Moves to the next line that isn't blank, or returns false at the end.
    fn advance(&mut self) -> Result<bool> {
        const BOM: &[u8] = "\u{feff}".as_bytes();
        loop {
            self.line.clear();
            let read = self.text.by_ref().take(ROW_BYTES + 1).read_until(b'\n', &mut self.line);
            match read.map_err(damaged)? as u64 {
                0 => return Ok(false),
                bytes if bytes > ROW_BYTES => return Err(row_too_long().in_row(self.count)),
                _ if self.line.starts_with(BOM) => drop(self.line.drain(..BOM.len())),
                _ => {}
            }
            if !self.line.trim_ascii().is_empty() {
                self.count += 1;
                return Ok(true);
            }
        }
    }

    /// Gives `read` a parser that stands at the line's object.
    fn visit<'a>(&'a self, read: impl FnOnce(&mut Jiter<'a>) -> Result<()>) -> Result<()> {
        const SYNTAX: &str =
            "JSON Lines is UTF-8 with one whole object a line, and no array around them";
        let advise = |error: Error| match error.find_source::<JiterError>() {
            Some(_) => error.hint(SYNTAX),
            None => error,
        };
        let json = &mut parser(&self.line);
        let read = match json.peek() {
            Ok(Peek::Object) => {
                read(json).and_then(|()| json.finish().map_err(json_error)).map_err(advise)
            }
            _ => Err(Error::input("the line is not a JSON object").hint(SYNTAX)),
        };
        read.map_err(|error| error.in_row(self.count - 1))
    }
}
