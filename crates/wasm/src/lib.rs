//! Runs WebAssembly transforms.
//! `docs/internals/abi.md` specifies what a module is and how it is called.
//!
//! A [`Module`] is parsed, which is cheap and gives its signatures; [`Compiled`] once in a process;
//! and run in an [`Instance`] for each thread.

mod arguments;
mod cache;
mod canonical;
mod clock;
mod compile;
mod failure;
mod guest;
mod instance;
mod layout;
mod limits;
mod module;
mod purity;
mod records;
mod results;
mod source;

pub use cache::default_cache;
#[doc(hidden)]
pub use canonical::with_canonical_nans;
pub use clock::TIME_LIMIT;
pub use compile::Compiled;
pub use instance::Instance;
pub use module::{Module, Reference, standard_modules};
pub use source::SourceFile;

/// Whether a result column can be read from the start of a guest's memory.
#[cfg(feature = "fuzzing")]
pub fn read_result(memory: &[u8], rows: usize, out: &mut skewless_core::Column) -> bool {
    results::read(memory, 0, rows, out).is_ok()
}
