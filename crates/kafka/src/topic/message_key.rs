//! A message's key as a table's keys, where its topic says that it holds them.

use skewless_core::convert::Dialect;
use skewless_core::defs::KeyFormat;
use skewless_core::{Batch, Error, Field, Result};
use skewless_io::JsonReader;

use super::Message;

pub struct KeyDecoder {
    /// Without one, the key is the text of the first field.
    json: Option<JsonReader>,
    fields: Vec<Field>,
    row: Batch,
}

impl KeyDecoder {
    pub fn new(format: KeyFormat, fields: &[Field]) -> KeyDecoder {
        let json = (format == KeyFormat::Json).then(|| JsonReader::new(fields));
        KeyDecoder { json, fields: fields.to_vec(), row: Batch::for_fields(fields) }
    }

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// A batch of one row.
    pub fn decode(&mut self, message: &Message) -> Result<&Batch> {
        let key = message.key.as_deref().ok_or_else(|| Error::input("it has no key"))?;
        self.read(key).map_err(|error| error.context("its key"))?;
        Ok(&self.row)
    }

    fn read(&mut self, key: &[u8]) -> Result<()> {
        if let Some(json) = &self.json {
            return json.read_record(key, &mut self.row);
        }
        let text = str::from_utf8(key).map_err(|_| Error::input("it isn't UTF-8"))?;
        self.row.clear();
        self.row.rows = 1;
        let (first, others) = self.row.columns.split_first_mut().expect("a table has a key");
        others.iter_mut().for_each(|column| column.push_null());
        Dialect::of(&self.fields[0]).push_text(first, text)
    }
}
