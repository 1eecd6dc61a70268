//! What every Skewless crate shares: values, their conversion, definitions, plans and errors.

mod column;
mod error;
mod signature;
mod types;
mod value;

pub use column::{Column, Data};
pub use error::{Error, Kind, Location, Result, nearest};
pub use signature::{Parameter, Signature};
pub use types::Type;
pub use value::{List, Value};
