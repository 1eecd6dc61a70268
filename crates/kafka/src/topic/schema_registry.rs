//! The header that Confluent's serializers put before a Protobuf message, which names its type.

use prost_reflect::MessageDescriptor;
use prost_reflect::prost::encoding::decode_varint;
use skewless_core::{Error, Result};

/// Deeper than any Protobuf parser nests types.
const DEEPEST: u64 = 100;

pub(crate) struct Header {
    pub schema_id: u32,
    /// The type's place among its file's messages, and then among each one's nested types.
    pub indexes: Vec<i32>,
}

impl Header {
    /// Takes it off the front, if there is one: a zero, which starts no message, a four-byte id,
    /// and a counted list of zigzag varints. An empty list stands for the file's first message.
    pub fn take(bytes: &mut &[u8]) -> Result<Option<Header>> {
        let Some(mut rest) = bytes.strip_prefix(&[0]) else { return Ok(None) };
        let mut read = || {
            let schema_id = u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?);
            let mut number =
                || decode_varint(&mut rest).ok().filter(|it| it % 2 == 0).map(|it| it / 2);
            let indexes = match number().filter(|count| *count <= DEEPEST)? {
                0 => vec![0],
                count => (0..count).map(|_| number()?.try_into().ok()).collect::<Option<_>>()?,
            };
            Some(Header { schema_id, indexes })
        };
        let header = read().ok_or_else(|| Error::input("its schema registry header is damaged"))?;
        *bytes = rest;
        Ok(Some(header))
    }

    pub fn names(&self, message: &MessageDescriptor) -> bool {
        // A path has a field number of `descriptor.proto` before each index.
        message.path().iter().skip(1).step_by(2).eq(&self.indexes)
    }

    /// What to call the type, supposing that it is from the same file as `expected`.
    pub fn type_name(&self, expected: &MessageDescriptor) -> String {
        let file = expected.parent_file();
        let mut messages = expected.parent_pool().all_messages();
        match messages.find(|message| message.parent_file() == file && self.names(message)) {
            Some(message) => format!("`{}`", message.full_name()),
            None => format!("message {:?} of schema {}", self.indexes, self.schema_id),
        }
    }
}
