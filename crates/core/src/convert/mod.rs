//! The one conversion from outside values to declared types, for files, frames and requests.

mod cast;
mod decimal;
mod dialect;
mod duration;
mod epoch;
mod json;
mod lists;
mod local;
mod number;
mod push;
mod refusal;

pub use cast::push_cast;
pub use dialect::Dialect;
pub use epoch::likely_epoch;
pub use json::json_error;
pub use local::{compact_time, is_grouped, plain_number, plain_time, shown_decimal};
pub use number::{LARGEST_EXACT, parse_bool};
pub use push::{
    is_csv_null, push_csv, push_digits, push_duration, push_instant, push_json, push_text,
    push_value,
};
