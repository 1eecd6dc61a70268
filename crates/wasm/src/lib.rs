//! Runs WebAssembly transforms. `docs/abi.md` specifies what a module is and how it is called.
//!
//! A [`Module`] is parsed, which is cheap and gives its signatures; [`Compiled`] once in a process;
//! and run in an [`Instance`] for each thread.

mod arguments;
mod cache;
mod clock;
mod compile;
mod failure;
mod guest;
mod instance;
mod layout;
mod module;
mod purity;
mod records;
mod results;

pub use cache::default_cache;
pub use clock::TIME_LIMIT;
pub use compile::Compiled;
pub use instance::Instance;
pub use module::{Module, standard_modules};
