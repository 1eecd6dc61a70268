//! A message as a pushed row: an event or a deletion.

use skewless_core::defs::{Table, Topic};
use skewless_core::{Batch, Error, Field, Result, Type, Value};
use skewless_tables::{DELETED, PushFields};

use crate::topic::{Decoder, KeyDecoder, Message};

pub(super) struct RowReader {
    pub fields: PushFields,
    /// It reads the table's keys, which are the first fields, and then the `id` if there is one.
    key: Option<KeyDecoder>,
    /// How many fields come from the message's key. The rest come from its value.
    keys: usize,
    whole: Decoder,
    lenient: Decoder,
    row: Batch,
}

impl RowReader {
    pub fn new(table: &Table, topic: &Topic, fields: PushFields) -> Result<RowReader> {
        let keys = topic.key.map_or(0, |_| table.keys.len());
        let id = fields.lenient().iter().filter(|field| table.id.as_ref() == Some(&field.name));
        let in_key: Vec<_> = fields.all()[..keys].iter().chain(id).cloned().collect();
        Ok(RowReader {
            key: topic.key.map(|format| KeyDecoder::new(format, &in_key)),
            keys,
            whole: Decoder::new(topic, &table.folder, &fields.all()[keys..])?,
            lenient: Decoder::new(topic, &table.folder, &fields.lenient()[keys..])?,
            row: Batch::for_fields(fields.all()),
            fields,
        })
    }

    /// A batch of one row, or of none for a type that is skipped.
    pub fn read(&mut self, message: &Message) -> Result<&Batch> {
        if message.value.is_none() {
            self.read_tombstone(message)?;
        } else if let Err(refusal) = self.read_value(message, false) {
            // Only a deletion may lack a field that isn't optional.
            if self.read_value(message, true).is_err() || !self.is_deletion() {
                return Err(refusal);
            }
        } else if self.row.rows == 1 && self.fields.deletes_without_id(&self.row, 0) {
            // This refuses an `id` under another name.
            self.read_value(message, true)?;
        }
        Ok(&self.row)
    }

    fn is_deletion(&self) -> bool {
        self.row.rows == 1 && self.fields.is_deletion(&self.row, 0)
    }

    fn read_value(&mut self, message: &Message, is_lenient: bool) -> Result<()> {
        self.row.clear();
        let value = if is_lenient { &mut self.lenient } else { &mut self.whole }.decode(message)?;
        if value.rows > 0 {
            let key = self.key.as_mut().map(|key| key.decode(message)).transpose()?;
            let keys = key.iter().flat_map(|key| &key.columns[..self.keys]);
            self.row.append(1, keys.chain(&value.columns));
        }
        Ok(())
    }

    fn read_tombstone(&mut self, message: &Message) -> Result<()> {
        let Some(decoder) = &mut self.key else { return Err(Error::input("it has no value")) };
        let place = |field: &Field| decoder.fields().iter().position(|it| it.name == field.name);
        let places: Vec<_> = self.fields.all().iter().map(place).collect();
        let key = decoder.decode(message)?;
        self.row.clear();
        self.row.rows = 1;
        for ((field, place), column) in
            self.fields.all().iter().zip(places).zip(&mut self.row.columns)
        {
            column.push(match place {
                Some(place) => key.columns[place].at(0),
                None if field.name == DELETED && field.ty == Type::Bool => Value::Bool(true),
                None => Value::Null,
            });
        }
        if self.is_deletion() {
            return Ok(());
        }
        Err(Error::input(format!(
            "it has no value, and a table with a column `{DELETED}` takes no deletions"
        )))
    }
}
