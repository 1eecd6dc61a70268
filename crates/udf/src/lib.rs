//! Write Skewless transforms as plain Rust functions.
//!
//! ```
//! use skewless_udf::transform;
//!
//! /// The price of one night. No discount counts as zero.
//! #[transform]
//! fn nightly_price(total: f64, nights: i64, discount: Option<f64>) -> Result<f64, String> {
//!     if nights < 1 {
//!         return Err(format!("a stay of {nights} nights"));
//!     }
//!     Ok((total - discount.unwrap_or(0.0)) / nights as f64)
//! }
//!
//! assert_eq!(nightly_price(300.0, 2, None), Ok(150.0));
//! ```
//!
//! | Skewless type | Rust type |
//! | --- | --- |
//! | `bool`, `int`, `float` | `bool`, `i64`, `f64` |
//! | `string` | `&str` or `String`; a result may also be a `Cow<str>` |
//! | `timestamp` | [`Timestamp`] |
//! | `int[]`, `float[]`, `string[]` | `&[T]` or `Vec<T>`, of those items or `Option`s of them |
//!
//! - A null argument gives null without a call, unless its parameter is an `Option`. So does a list
//!   that holds a null, unless its items are `Option`s.
//! - A result of `None`, NaN or the empty string is null.
//! - An `Err` (of anything that is `Display`) or a panic reaches the user, with its text and row.
//! - The result must depend on the arguments alone. A cache is fine; a counter is not.

pub mod abi;
mod argument;
mod export;
mod output;

pub use skewless_udf_macros::transform;

/// What the code that [`transform`] writes refers to.
#[doc(hidden)]
pub mod internal {
    pub use crate::argument::{Argument, read};
    pub use crate::export::{RESULT_BYTES, join, joined_len, run};
    pub use crate::output::{Builder, Output};
}

/// An instant. A result must lie in the years 1 to 9999.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp {
    /// Microseconds since 1970, in UTC.
    pub micros: i64,
}
