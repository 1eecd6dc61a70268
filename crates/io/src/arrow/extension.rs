//! Arrow's extension types, whose storage may mean something else: a pandas period is kept as an int.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, LargeStringArray};
use arrow_schema::{DataType, Field};
use skewless_core::{Error, Result};

use crate::damage::damaged;

pub(super) const UUID: &str = "arrow.uuid";
/// Those whose storage is their value.
const PLAIN: [&str; 6] = [
    "arrow.bool8",
    "arrow.fixed_shape_tensor",
    "arrow.json",
    "google:sqlType:datetime",
    "google:sqlType:geography",
    "google:sqlType:json",
];

/// A column's values in a type that says what they mean.
pub(crate) fn unwrapped(declared: &Field, array: &ArrayRef) -> Result<ArrayRef> {
    match declared.extension_type_name() {
        Some(UUID) => spelt_uuids(array),
        _ => check_plain(declared).map(|()| array.clone()),
    }
}

/// Whether a column has no extension type that is refused.
pub fn is_understood(declared: &Field) -> bool {
    declared.extension_type_name() == Some(UUID) || check_plain(declared).is_ok()
}

fn check_plain(declared: &Field) -> Result<()> {
    use DataType::*;
    match (declared.extension_type_name(), declared.data_type()) {
        // A driver's text for a type that Arrow lacks, such as PostgreSQL's `numeric`.
        (Some("arrow.opaque"), Utf8 | LargeUtf8 | Utf8View) => Ok(()),
        (Some(name), _) if !PLAIN.contains(&name) => {
            let name = skewless_core::format::excerpt(name);
            Err(Error::input(format!("it holds the extension type `{name}`, which isn't read"))
                .hint("convert it to numbers, text or timestamps first"))
        }
        (_, List(item) | LargeList(item) | FixedSizeList(item, _) | RunEndEncoded(_, item)) => {
            check_plain(item)
        }
        _ => Ok(()),
    }
}

/// In lower case with hyphens, which is how a request or a CSV would hold the same key.
pub(crate) fn spelt_uuids(stored: &ArrayRef) -> Result<ArrayRef> {
    let stored = stored.as_fixed_size_binary_opt().filter(|stored| stored.value_length() == 16);
    let spell = |bytes: &[u8]| {
        let hex =
            format!("{:032x}", bytes.iter().fold(0u128, |all, byte| all << 8 | u128::from(*byte)));
        [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
    };
    let stored = stored.ok_or_else(|| damaged("a UUID is not 16 bytes"))?;
    Ok(Arc::new(stored.iter().map(|bytes| bytes.map(spell)).collect::<LargeStringArray>()))
}
