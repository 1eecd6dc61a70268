//! A module's bytes and signatures, read without compiling it.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock};

use sha2::{Digest, Sha256};
use skewless_core::{Error, Kind, Result, Signature};
use skewless_udf::abi;
use wasmparser::{BinaryReaderError, Parser, Payload};

use crate::records;

pub(crate) const MEMORY: &str = "memory";

const STANDARD: [(&str, &[u8]); 5] = [
    ("geo", include_bytes!("../modules/geo.wasm")),
    ("time", include_bytes!("../modules/time.wasm")),
    ("math", include_bytes!("../modules/math.wasm")),
    ("list", include_bytes!("../modules/list.wasm")),
    ("text", include_bytes!("../modules/text.wasm")),
];

/// The modules that every project can call.
pub fn standard_modules() -> &'static [Module] {
    static MODULES: LazyLock<[Module; STANDARD.len()]> = LazyLock::new(|| {
        STANDARD.map(|(name, bytes)| {
            Module::read(name, Cow::Borrowed(bytes), true).expect("standard modules are valid")
        })
    });
    &*MODULES
}

/// A WASM module of transforms. Clones share it.
#[derive(Clone)]
pub struct Module(Arc<Contents>);

struct Contents {
    name: String,
    bytes: Cow<'static, [u8]>,
    hash: OnceLock<String>,
    is_standard: bool,
    functions: Vec<Signature>,
    exports: Vec<String>,
}

impl Module {
    /// Reads the signatures. The code is validated only when it is compiled.
    pub fn parse(name: &str, bytes: Vec<u8>) -> Result<Module> {
        let is_standard = STANDARD.iter().any(|(_, standard)| *standard == bytes);
        Module::read(name, Cow::Owned(bytes), is_standard).map_err(|error| in_module(name, error))
    }

    fn read(name: &str, bytes: Cow<'static, [u8]>, is_standard: bool) -> Result<Module> {
        if !Parser::is_core_wasm(&bytes) {
            return Err(Error::definition("it isn't a core WebAssembly module"));
        }
        let outline = Outline::of(&bytes)
            .map_err(|cause| Error::wrap(Kind::Definition, cause).context("it is damaged"))?;
        if let Some(import) = outline.first_import {
            let hint = "a transform has no clock, randomness or I/O; \
                        build it for wasm32-unknown-unknown, without crates that need them";
            return Err(Error::definition(format!("it imports `{import}`")).hint(hint));
        }
        let (functions, exports): (_, Vec<_>) =
            records::parse(&outline.records)?.into_iter().unzip();
        for needed in exports.iter().map(String::as_str).chain([MEMORY, abi::RESERVE]) {
            if !outline.exports.contains(&needed) {
                return Err(Error::definition(format!("it doesn't export `{needed}`")));
            }
        }
        let (name, hash) = (name.to_owned(), OnceLock::new());
        Ok(Module(Arc::new(Contents { name, bytes, hash, is_standard, functions, exports })))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// The SHA-256 of the bytes, in hex.
    pub fn hash(&self) -> &str {
        let hex =
            || Sha256::digest(self.bytes()).iter().map(|byte| format!("{byte:02x}")).collect();
        self.0.hash.get_or_init(hex)
    }

    /// Sorted by name, then by parameter types.
    pub fn functions(&self) -> &[Signature] {
        &self.0.functions
    }

    /// Whether the bytes, whatever the name, are one of this release's [`standard_modules`].
    pub fn is_standard(&self) -> bool {
        self.0.is_standard
    }

    /// The export behind each function.
    pub(crate) fn exports(&self) -> &[String] {
        &self.0.exports
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("name", &self.name()).finish_non_exhaustive()
    }
}

pub(crate) fn in_module(name: &str, error: Error) -> Error {
    error.context(format_args!("can't use module `{name}`"))
}

/// What the sections around the code say.
#[derive(Default)]
struct Outline<'a> {
    first_import: Option<String>,
    exports: Vec<&'a str>,
    records: Vec<u8>,
}

impl<'a> Outline<'a> {
    fn of(bytes: &'a [u8]) -> Result<Outline<'a>, BinaryReaderError> {
        let mut outline = Outline::default();
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::ImportSection(imports) => {
                    if let Some(import) = imports.into_imports().next().transpose()? {
                        outline.first_import = Some(format!("{}.{}", import.module, import.name));
                    }
                }
                Payload::ExportSection(exports) => {
                    for export in exports {
                        outline.exports.push(export?.name);
                    }
                }
                Payload::CustomSection(section) if section.name() == abi::SECTION => {
                    outline.records.extend(section.data());
                }
                _ => {}
            }
        }
        Ok(outline)
    }
}
