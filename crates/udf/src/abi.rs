//! What the host and a module agree on. `docs/internals/abi.md` specifies it.

/// The first line of each function's record.
pub const VERSION: &str = "1";

/// The custom section that holds the records.
pub const SECTION: &str = "skewless";

/// The export that gives the host room for a [`Call`] and its arguments.
pub const RESERVE: &str = "skewless_reserve";

/// The most rows in one call.
pub const MAX_ROWS: usize = 1024;

/// The start of a call's memory. A [`Column`] for each argument follows it.
#[repr(C)]
pub struct Call {
    pub rows: usize,
    /// The row being computed, which the host blames for a failure.
    pub row: usize,
    pub message: *const u8,
    pub message_len: usize,
    pub result: Column,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Column {
    /// Row `i` is at index `i * step`: 0 for a constant, and otherwise 1.
    pub step: usize,
    /// A byte for each index, zero for null. A null pointer means that there are no nulls.
    pub valid: *const u8,
    pub values: *const u8,
    /// Index `i` of a string or list column covers `offsets[i]..offsets[i + 1]`.
    pub offsets: *const usize,
    pub items: *const Column,
}
