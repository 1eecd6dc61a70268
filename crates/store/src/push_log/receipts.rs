//! Receipts of the pushes that had an idempotency key. Each is written in one step with its rows.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The key itself isn't kept, since a caller may have put anything in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KeyHash([u64; 2]);

#[derive(Clone, Serialize, Deserialize)]
pub struct Receipt {
    pub key: KeyHash,
    /// A hash of what was pushed.
    pub request: u64,
    pub reply: serde_json::Value,
    pub at: i64,
}

impl KeyHash {
    pub fn of(key: &str) -> KeyHash {
        let hash = Sha256::digest(key);
        KeyHash([0, 1].map(|word| u64::from_le_bytes(hash.as_chunks().0[word])))
    }
}
