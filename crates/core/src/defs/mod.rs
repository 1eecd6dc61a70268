//! Definitions as `skewless.toml` writes them. Maps are sorted, so their order never matters.

mod check;
mod column;
mod csv;
mod definitions;
mod earlier_names;
mod files_read;
mod kafka;
mod load;
mod model;
mod places;
mod query;
mod renames;
mod shorthand;
mod table;
mod toml_errors;
mod uses;
mod values;
mod window;

pub use check::{Alerts, Check};
pub use column::Declared;
pub use csv::{Csv, Dates, Decimal, Mark};
pub use definitions::{Definitions, Log, Online, StorageUrl, not_found};
pub use earlier_names::EarlierNames;
pub use files_read::FilesRead;
pub use kafka::{Format, Kafka, KeyFormat, Start, Topic};
pub use load::{FILE_NAME, expand_variables};
pub use model::{Lookup, Model, Outcome, Reduce};
pub use places::Places;
pub use query::{Connection, NamedFile};
pub use table::{AS_OF, Keep, Table};
pub use uses::Resolved;
pub use values::literal;
pub use window::Window;
