//! History and the embedded store. The shared store's tests are in `services`.

mod damaged;
mod embedded;
mod history;
#[path = "../suite/mod.rs"]
mod suite;
mod sums;
