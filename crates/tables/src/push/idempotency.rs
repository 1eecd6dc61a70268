//! Idempotency keys: a push that is sent again with its key is answered as before, and adds nothing.

use std::hash::Hasher;

use skewless_core::{Batch, Error, Field, Kind, Result, Value, bytes, time};
use skewless_store::push_log::{KeyHash, Receipt};
use twox_hash::XxHash64;

use super::options::{Arrival, Pushed};

const LONGEST_KEY: usize = 255;

/// A push's idempotency key, and what it was sent with.
#[derive(Clone, Copy)]
pub(super) struct Keyed {
    pub key: KeyHash,
    request: u64,
}

impl Keyed {
    pub fn new(key: &str, fields: &[Field], given: &Batch, arrival: Arrival) -> Result<Keyed> {
        let is_printable = key.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        if !is_printable || !(1..=LONGEST_KEY).contains(&key.len()) {
            return Err(Error::input(format!(
                "an idempotency key must be 1 to {LONGEST_KEY} printable ASCII characters"
            ))
            .hint("use a UUID, or an id that the rows' sender already has"));
        }
        let seed = (given.rows as u64) << 8 | arrival as u64;
        let columns = fields.iter().zip(&given.columns).map(|(field, column)| {
            // Nulls and the order of columns don't count, so a retry may span a new column's arrival.
            let (mut hash, mut cell) = (None, Vec::new());
            for row in (0..given.rows).filter(|&row| column.at(row) != Value::Null) {
                cell.clear();
                cell.extend((row as u64).to_le_bytes());
                bytes::write(column.at(row), &mut cell);
                let named = || XxHash64::with_seed(XxHash64::oneshot(0, field.name.as_bytes()));
                hash.get_or_insert_with(named).write(&cell);
            }
            hash.map_or(0, |hash| hash.finish())
        });
        Ok(Keyed { key: KeyHash::of(key), request: columns.fold(seed, u64::wrapping_add) })
    }

    pub fn receipt(self, reply: &Pushed) -> Receipt {
        let reply = serde_json::json!(reply);
        Receipt { key: self.key, request: self.request, reply, at: time::now() }
    }

    /// The reply that the first push with this key got.
    pub fn replay(self, first: &Receipt) -> Result<Pushed> {
        if first.request != self.request {
            return Err(Error::compute("this idempotency key was already used for another push")
                .hint("a retry must send the same rows in the same way; give new rows a new key"));
        }
        serde_json::from_value(first.reply.clone()).map_err(|error| Error::wrap(Kind::Io, error))
    }
}
