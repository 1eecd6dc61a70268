//! Arrow arrays to columns and back.

mod extension;
mod from_arrow;
mod rounding;
mod to_arrow;
mod types;

pub use extension::is_understood;
pub(crate) use extension::spelt_uuids;
pub use from_arrow::to_column;
pub(crate) use from_arrow::{append_declared, cast};
pub use rounding::{first_rounded, is_ambiguous};
pub use to_arrow::{arrow_field, to_arrow};
pub use types::{describe_type, natural_type, stored_type};
