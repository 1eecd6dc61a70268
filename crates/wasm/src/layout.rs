//! `skewless_udf::abi`'s structs as they lie in a guest, where pointers and sizes are 32 bits.

use bytemuck::Pod;

const _: () = assert!(cfg!(target_endian = "little"), "values are copied to guests as they lie");

/// `step`, `valid`, `values`, `offsets` and `items`.
pub(crate) type ColumnWords = [u32; 5];

/// `rows`, `row`, `message` and `message_len`. The result's column follows, then the arguments'.
pub(crate) type CallWords = [u32; 4];

pub(crate) const COLUMN_BYTES: usize = size_of::<ColumnWords>();
pub(crate) const RESULT_AT: usize = size_of::<CallWords>();
pub(crate) const ARGUMENTS_AT: usize = RESULT_AT + COLUMN_BYTES;

/// Every array that the host writes starts at a multiple of this.
pub(crate) const ALIGNMENT: usize = 8;

/// The bytes of `count` values of `T` at a guest's pointer, if they lie within its memory.
#[inline]
pub(crate) fn array<T>(memory: &[u8], at: usize, count: usize) -> Option<&[u8]> {
    memory.get(at..)?.get(..count.checked_mul(size_of::<T>())?)
}

#[inline]
pub(crate) fn read<T: Pod>(memory: &[u8], at: usize) -> Option<T> {
    array::<T>(memory, at, 1).map(bytemuck::pod_read_unaligned)
}
