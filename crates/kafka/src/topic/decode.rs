//! A message's value as one row of declared types.

use std::path::Path;

use skewless_core::defs::Topic;
use skewless_core::{Batch, Error, Field, Result};
use skewless_io::JsonReader;

use super::Message;
use super::protobuf::ProtobufReader;

pub struct Decoder {
    format: Format,
    row: Batch,
}

enum Format {
    Json(JsonReader),
    Protobuf(ProtobufReader),
}

impl Decoder {
    pub fn json(fields: &[Field]) -> Decoder {
        Decoder { format: Format::Json(JsonReader::new(fields)), row: Batch::for_fields(fields) }
    }

    /// For a topic that was defined in `folder`.
    pub fn new(topic: &Topic, folder: &Path, fields: &[Field]) -> Result<Decoder> {
        let (Some(descriptor), Some(message)) = (&topic.descriptor, &topic.message) else {
            return Ok(Decoder::json(fields));
        };
        let reader = ProtobufReader::new(&folder.join(descriptor), message, topic, fields)?;
        Ok(Decoder { format: Format::Protobuf(reader), row: Batch::for_fields(fields) })
    }

    /// A batch of one row, or of none for a type that is skipped. A message that fails leaves
    /// nothing behind for the next.
    pub fn decode(&mut self, message: &Message) -> Result<&Batch> {
        let value = message.value.as_deref().ok_or_else(|| Error::input("it has no value"))?;
        match &self.format {
            Format::Json(reader) => reader.read_record(value, &mut self.row)?,
            Format::Protobuf(reader) => reader.read(value, &mut self.row)?,
        }
        Ok(&self.row)
    }
}
