//! `re`. The regex crate differs from it on `$`, `\b`, `\w` and empty matches, and is large.
//!
//! This backtracks as Python does. Once that has taken a while, it remembers where it has failed,
//! so the time is at most the pattern's size times the text's.

mod matcher;
mod methods;
mod program;
mod sets;
