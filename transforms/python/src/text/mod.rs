//! Strings and bytes.

mod case;
mod classes;
mod codecs;
mod floats;
mod format;
mod indexing;
mod parse;
mod repr;
mod search;
mod split;
mod templates;

pub use classes::{is_alnum, is_decimal, is_space};
pub use indexing::{char_index, offset_of, part_of};
pub use repr::{quoted, shown};
