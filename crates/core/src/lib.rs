//! What every Skewless crate shares: values, their conversion, definitions, plans and errors.

mod allowance;
mod batch;
pub mod bytes;
mod column;
pub mod convert;
pub mod defs;
mod error;
pub mod exact;
mod folding;
pub mod fork;
pub mod format;
pub mod key;
pub mod names;
pub mod plan;
mod read;
mod signature;
pub mod spill;
pub mod time;
mod types;
mod value;
mod warnings;

pub use allowance::{Allowance, fewer_rows};
pub use batch::{Batch, Field};
pub use column::{Column, Data, grow};
pub use error::{AnyError, Error, Kind, Location, Result, nearest};
pub use read::{Outcome, OwnRows, Read};
pub use signature::{Parameter, Signature};
pub use types::Type;
pub use value::{List, Value};
pub use warnings::Warnings;
