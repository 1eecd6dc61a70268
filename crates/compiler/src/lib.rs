//! Compiles transforms that are written in Python to a WebAssembly module of ABI 1.
//! `docs/internals/compiler.md` explains the design.
//!
//! The stages are [`parse`], [`signature`], [`lower`], [`emit`] and [`link`]. Python's built-ins are
//! written in Python, in the [`library`], on top of a [`runtime`] that is written in Rust.

#![forbid(unsafe_code)]

mod code;
mod constants;
mod emit;
mod library;
mod link;
mod lower;
mod parse;
mod runtime;
mod scopes;
mod signature;
mod types;

use skewless_core::{Error, Kind, Result};
pub use skewless_wasm::SourceFile;

/// Tells this compiler from one that may give other modules.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "-", env!("SOURCES_SUM"));

/// Compiled code is inlined, so lowering it goes far deeper than its source does.
const STACK_BYTES: usize = 256 << 20;

/// The module of one file's transforms, unless it has none. It may import any of `files`.
pub fn compile(file: &SourceFile, files: &[SourceFile]) -> Result<Option<Vec<u8>>> {
    let stages = || {
        let sources = parse::with_imports(file, files)?;
        let transforms = signature::transforms(&sources[0])?;
        if transforms.is_empty() {
            return Ok(None);
        }
        let program = lower::lower(&sources, &transforms)?;
        Ok(Some(link::link(&program, &transforms, &sources)))
    };
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, stages);
        let thread = thread.map_err(|cause| Error::wrap(Kind::Io, cause))?;
        thread.join().unwrap_or_else(|_| {
            Err(Error::new(Kind::Internal, format!("the compiler failed on {}", file.path)))
        })
    })
}
