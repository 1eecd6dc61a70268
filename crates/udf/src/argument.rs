//! Reads Rust values from the columns that the host wrote.

use std::ops::Range;
use std::slice;

use crate::Timestamp;
use crate::abi::Column;

/// A type that a transform can take.
#[diagnostic::on_unimplemented(
    message = "a transform can't take `{Self}`",
    label = "not a Skewless type",
    note = "use bool, i64, f64, &str, String, Timestamp, a slice or Vec of i64, f64 or strings, or an Option of any of these"
)]
pub trait Argument<'a>: Sized {
    const TYPE: &'static str;

    /// What the value borrows from, when it can't borrow from the column.
    type Storage: Default;

    /// `None` is a null that this type can't hold.
    ///
    /// # Safety
    /// The column is laid out as the ABI says for `TYPE`, and has this index.
    unsafe fn read(
        column: &'a Column,
        index: usize,
        storage: &'a mut Self::Storage,
    ) -> Option<Self>;
}

/// An argument's value for a row of the call.
///
/// # Safety
/// The column is the host's, of `T`'s type, and the call has this row.
#[inline(always)]
pub unsafe fn read<'a, T: Argument<'a>>(
    column: &'a Column,
    row: usize,
    storage: &'a mut T::Storage,
) -> Option<T> {
    // SAFETY: a column has an index for each row, or a step of zero.
    unsafe { T::read(column, row * column.step, storage) }
}

/// A type that the items of a list parameter can have.
#[diagnostic::on_unimplemented(
    message = "a transform can't take a list of `{Self}`",
    label = "not a Skewless type",
    note = "a list holds i64, f64, &str or String, or an Option of one of these"
)]
pub trait Item<'a>: Sized {
    const LIST: &'static str;

    /// # Safety
    /// As for [`Argument::read`].
    unsafe fn item(items: &'a Column, index: usize) -> Option<Self>;

    /// # Safety
    /// As for [`Argument::read`], for every index in the range.
    #[inline]
    unsafe fn items(
        items: &'a Column,
        range: Range<usize>,
        storage: &'a mut Vec<Self>,
    ) -> Option<&'a [Self]> {
        storage.reserve(range.len());
        for index in range {
            // SAFETY: the caller vouches for every index.
            storage.push(unsafe { Self::item(items, index) }?);
        }
        Some(storage)
    }
}

/// Each of these needs a column that the host laid out, of a type that has the part in question,
/// and indices within it.
impl Column {
    #[inline(always)]
    unsafe fn is_valid(&self, index: usize) -> bool {
        // SAFETY: where there is validity, it has a byte for each index.
        self.valid.is_null() || unsafe { *self.valid.add(index) != 0 }
    }

    #[inline(always)]
    unsafe fn value<T: Copy>(&self, index: usize) -> Option<T> {
        // SAFETY: the values are an aligned array of `T`, with one for each index.
        unsafe { self.is_valid(index).then(|| *self.values.cast::<T>().add(index)) }
    }

    #[inline(always)]
    unsafe fn values<T>(&self, range: Range<usize>) -> &[T] {
        // SAFETY: the values are an aligned array of `T` that covers the range.
        unsafe {
            slice::from_raw_parts(self.values.cast::<T>().add(range.start), range.end - range.start)
        }
    }

    #[inline(always)]
    unsafe fn range(&self, index: usize) -> Option<Range<usize>> {
        // SAFETY: there is one more offset than there are indices.
        unsafe {
            self.is_valid(index).then(|| *self.offsets.add(index)..*self.offsets.add(index + 1))
        }
    }

    #[inline(always)]
    unsafe fn text(&self, index: usize) -> Option<&str> {
        // SAFETY: offsets lie within the values, and each of the host's strings is UTF-8.
        unsafe { Some(std::str::from_utf8_unchecked(self.values(self.range(index)?))) }
    }
}

macro_rules! scalars {
    ($($ty:ty, $name:literal, |$column:ident, $index:ident| $read:expr;)*) => {$(
        impl<'a> Argument<'a> for $ty {
            const TYPE: &'static str = $name;
            type Storage = ();

            #[inline(always)]
            unsafe fn read($column: &'a Column, $index: usize, _: &mut ()) -> Option<Self> {
                // SAFETY: the caller vouches for the column's type and the index.
                unsafe { $read }
            }
        }
    )*};
}

scalars! {
    bool, "bool", |column, index| column.value(index);
    i64, "int", |column, index| column.value(index);
    f64, "float", |column, index| column.value(index);
    Timestamp, "timestamp", |column, index| column.value(index).map(|micros| Timestamp { micros });
    &'a str, "string", |column, index| column.text(index);
    String, "string", |column, index| column.text(index).map(String::from);
}

impl<'a, T: Argument<'a>> Argument<'a> for Option<T> {
    const TYPE: &'static str = T::TYPE;
    type Storage = T::Storage;

    #[inline(always)]
    unsafe fn read(column: &'a Column, index: usize, storage: &'a mut T::Storage) -> Option<Self> {
        // SAFETY: `T` has the same Skewless type.
        Some(unsafe { T::read(column, index, storage) })
    }
}

impl<'a, T: Item<'a>> Argument<'a> for &'a [T] {
    const TYPE: &'static str = T::LIST;
    type Storage = Vec<T>;

    #[inline(always)]
    unsafe fn read(column: &'a Column, index: usize, storage: &'a mut Vec<T>) -> Option<Self> {
        // SAFETY: a list column has items, and its offsets lie within them.
        unsafe { T::items(&*column.items, column.range(index)?, storage) }
    }
}

impl<'a, T: Item<'a>> Argument<'a> for Vec<T> {
    const TYPE: &'static str = T::LIST;
    type Storage = ();

    #[inline]
    unsafe fn read(column: &'a Column, index: usize, _: &mut ()) -> Option<Self> {
        // SAFETY: a list column has items, and its offsets lie within them.
        unsafe { column.range(index)?.map(|index| T::item(&*column.items, index)).collect() }
    }
}

/// Lists of numbers are lent where they lie.
macro_rules! number_items {
    ($($ty:ty, $list:literal;)*) => {$(
        impl<'a> Item<'a> for $ty {
            const LIST: &'static str = $list;

            #[inline(always)]
            unsafe fn item(items: &'a Column, index: usize) -> Option<Self> {
                // SAFETY: the caller vouches for the column's type and the index.
                unsafe { items.value(index) }
            }

            #[inline(always)]
            unsafe fn items(
                items: &'a Column,
                range: Range<usize>,
                _: &mut Vec<Self>,
            ) -> Option<&'a [Self]> {
                // SAFETY: the caller vouches for the column's type and every index.
                unsafe {
                    let whole = items.valid.is_null() || range.clone().all(|i| items.is_valid(i));
                    whole.then(|| items.values(range))
                }
            }
        }
    )*};
}

number_items! {
    i64, "int[]";
    f64, "float[]";
}

impl<'a> Item<'a> for &'a str {
    const LIST: &'static str = "string[]";

    #[inline(always)]
    unsafe fn item(items: &'a Column, index: usize) -> Option<Self> {
        // SAFETY: the caller vouches for the column's type and the index.
        unsafe { items.text(index) }
    }
}

impl<'a> Item<'a> for String {
    const LIST: &'static str = "string[]";

    #[inline]
    unsafe fn item(items: &'a Column, index: usize) -> Option<Self> {
        // SAFETY: the caller vouches for the column's type and the index.
        unsafe { items.text(index) }.map(String::from)
    }
}

impl<'a, T: Item<'a>> Item<'a> for Option<T> {
    const LIST: &'static str = T::LIST;

    #[inline(always)]
    unsafe fn item(items: &'a Column, index: usize) -> Option<Self> {
        // SAFETY: `T` has the same Skewless type.
        Some(unsafe { T::item(items, index) })
    }
}
