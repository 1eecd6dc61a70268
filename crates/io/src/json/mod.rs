//! JSON: request bodies, messages, and JSON Lines read and written.

mod body;
mod forms;
mod kinds;
mod lines;
mod request;
mod unknown_keys;
mod walk;
mod write;

pub use forms::Params;
pub(crate) use lines::JsonLines;
pub use lines::NESTED;
pub use request::JsonReader;
pub(crate) use write::encode;
