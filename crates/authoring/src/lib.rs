//! The commands that write a project's own files: `init`, `add` and `transform`.

pub mod add;
mod init;
pub mod transform;

pub use init::{Template, init};
