//! Runs WebAssembly transforms
