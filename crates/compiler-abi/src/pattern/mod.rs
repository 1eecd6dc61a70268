//! Regular expressions in the syntax of Python's `re`, as far as they match in linear time.

mod escapes;
mod parser;
mod tree;

pub use parser::parse;
pub use tree::*;
