//! A message, copied out of librdkafka's buffers.

use rdkafka::Message as _;
use rdkafka::message::{BorrowedHeaders, BorrowedMessage, OwnedHeaders};

pub struct Message {
    pub partition: i32,
    pub offset: i64,
    pub key: Option<Vec<u8>>,
    /// `None` for a tombstone.
    pub value: Option<Vec<u8>>,
    /// Milliseconds since 1970.
    pub(crate) timestamp: Option<i64>,
    pub(crate) headers: Option<OwnedHeaders>,
}

impl Message {
    /// One with no timestamp and no headers.
    pub fn new(
        partition: i32,
        offset: i64,
        key: Option<Vec<u8>>,
        value: Option<Vec<u8>>,
    ) -> Message {
        Message { partition, offset, key, value, timestamp: None, headers: None }
    }

    pub(crate) fn copy(message: &BorrowedMessage<'_>) -> Message {
        Message {
            partition: message.partition(),
            offset: message.offset(),
            key: message.key().map(<[u8]>::to_vec),
            value: message.payload().map(<[u8]>::to_vec),
            timestamp: message.timestamp().to_millis(),
            headers: message.headers().map(BorrowedHeaders::detach),
        }
    }

    /// Tells this message from another that has taken its offset. It is stored, so it must never
    /// change: it is 64-bit FNV-1a of the timestamp, the key and the value.
    pub fn fingerprint(&self) -> i64 {
        let timestamp = self.timestamp.unwrap_or(-1).to_le_bytes();
        let bytes = timestamp.iter().chain(self.key.iter().chain(&self.value).flatten());
        let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
        bytes.fold(0xcbf2_9ce4_8422_2325, step) as i64
    }
}
