//! Turns a module into native code, once in a process.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use skewless_core::{Error, Kind, Result};
use skewless_udf::abi;
use wasmtime::{Config, Engine, ExternType, ValType};

use crate::cache::Entry;
use crate::canonical::with_canonical_nans;
use crate::module::{MEMORY, in_module};
use crate::{Module, clock};

/// A guest's frames go on the caller's stack, which is 2 MiB on tokio's and rayon's threads.
const STACK_BYTES: usize = 512 << 10;

/// A module with its native code. Clones share it.
#[derive(Clone)]
pub struct Compiled {
    module: Module,
    pub(crate) native: wasmtime::Module,
}

impl Compiled {
    pub fn module(&self) -> &Module {
        &self.module
    }
}

impl Module {
    /// Compiles the module, unless this process or the `cache` folder has its native code already.
    ///
    /// Code in the cache is run as found, so pass [`default_cache`](crate::default_cache) and never
    /// a folder that came with a project. Trouble with the cache only costs time.
    pub fn compile(&self, cache: Option<&Path>) -> Result<Compiled> {
        // A cell for each hash, so that different modules compile side by side.
        type Cell = Arc<OnceLock<Result<wasmtime::Module>>>;
        static BY_HASH: Mutex<BTreeMap<String, Cell>> = Mutex::new(BTreeMap::new());

        let hash = self.hash().to_owned();
        let cell =
            BY_HASH.lock().unwrap_or_else(PoisonError::into_inner).entry(hash).or_default().clone();
        match cell.get_or_init(|| self.native_code(cache)) {
            Ok(native) => Ok(Compiled { module: self.clone(), native: native.clone() }),
            Err(error) => Err(in_module(self.name(), error.clone())),
        }
    }

    fn native_code(&self, cache: Option<&Path>) -> Result<wasmtime::Module> {
        static STANDARD: LazyLock<Result<Engine>> = LazyLock::new(|| engine(false));
        static GUARDED: LazyLock<Result<Engine>> = LazyLock::new(|| engine(true));
        let engine = if self.is_trusted() { STANDARD.clone() } else { GUARDED.clone() }?;

        let entry = cache.map(|folder| Entry::new(folder, &engine, self.hash()));
        if let Some(native) = entry.as_ref().and_then(Entry::load) {
            return Ok(native);
        }
        let native = match self.is_trusted() {
            true => wasmtime::Module::from_binary(&engine, self.bytes()),
            false => with_canonical_nans(self.bytes())
                .map_err(wasmtime::Error::new)
                .and_then(|bytes| wasmtime::Module::from_binary(&engine, &bytes)),
        };
        let native = native.map_err(|cause| {
            Error::definition(format!("it doesn't compile: {cause:#}")).caused_by(cause)
        })?;
        self.check_export_types(&native)?;
        if let Some(entry) = entry {
            entry.save(&native);
        }
        Ok(native)
    }

    fn check_export_types(&self, native: &wasmtime::Module) -> Result<()> {
        fn is_one_i32(mut types: impl Iterator<Item = ValType>) -> bool {
            matches!((types.next(), types.next()), (Some(ValType::I32), None))
        }
        if !matches!(native.get_export(MEMORY), Some(ExternType::Memory(_))) {
            return Err(Error::definition(format!("its export `{MEMORY}` isn't a memory")));
        }
        for name in self.exports().iter().map(String::as_str).chain([abi::RESERVE]) {
            match native.get_export(name) {
                Some(ExternType::Func(f)) if is_one_i32(f.params()) && is_one_i32(f.results()) => {}
                _ => {
                    let message = format!("its export `{name}` isn't a function from i32 to i32");
                    return Err(Error::definition(message));
                }
            }
        }
        Ok(())
    }
}

/// The guards cost time, and standard modules need neither: their work is bounded by the size of
/// their arguments, and they never look at a NaN's bits.
fn engine(guarded: bool) -> Result<Engine> {
    let mut config = Config::new();
    config
        .wasm_features(wasmtime::WasmFeatures::THREADS, false)
        .wasm_relaxed_simd(false)
        .wasm_memory64(false)
        .wasm_multi_memory(false)
        .max_wasm_stack(STACK_BYTES)
        .wasm_backtrace_max_frames(None)
        // A forked child has no thread listening on the port.
        .macos_use_mach_ports(false)
        .generate_address_map(false)
        .epoch_interruption(guarded);
    let engine = Engine::new(&config).map_err(|cause| {
        let message = format!("can't start the WebAssembly engine: {cause:#}");
        Error::new(Kind::Io, message).caused_by(cause)
    })?;
    if guarded {
        clock::keep_time_for(engine.clone());
    }
    Ok(engine)
}
