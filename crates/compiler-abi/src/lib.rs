//! What compiled Python and its runtime agree on: how values are laid out, the classes of
//! exceptions, and the syntax of regular expressions. It is no stored format, since a compiled
//! module carries its runtime.

#![forbid(unsafe_code)]

mod exception;
pub mod layout;
pub mod pattern;

pub use exception::ExceptionClass;
pub use layout::Kind;

/// The runtime exports each function under one of these and its name.
pub const INFALLIBLE: &str = "py:";
pub const FALLIBLE: &str = "py!";

/// The export whose value is the address of a word that isn't zero while an exception is raised.
pub const RAISED: &str = "py_raised";
