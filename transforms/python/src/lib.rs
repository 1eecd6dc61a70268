//! The runtime of compiled Python. The compiler links in only the functions that a file calls.
//!
//! Each export is declared, with its Python types, in `crates/compiler/library`.

// Values hold addresses of 32 bits.
#![cfg(target_arch = "wasm32")]

mod arena;
mod columns;
mod compare;
mod dict;
mod digests;
mod exception;
mod export;
mod handlers;
mod list;
mod math;
mod regex;
mod sort;
mod statistics;
mod table;
mod text;
mod time;
mod value;

// Linked for their exports.
use {skewless_geo as _, skewless_list as _, skewless_math as _};
use {skewless_regex as _, skewless_text as _};
