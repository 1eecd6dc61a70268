//! What a sandbox may take. Time is limited in `clock`.

pub(crate) const MEMORY_BYTES: usize = 256 << 20;
pub(crate) const TABLE_ELEMENTS: usize = 100_000;
pub(crate) const TABLES: usize = 4;
/// Of the message that a failing transform leaves. The rest is cut.
pub(crate) const MESSAGE_BYTES: usize = 1000;
