//! A module's bytes and signatures, read without compiling it.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock};

use sha2::{Digest, Sha256};
use skewless_core::{Error, Kind, Result, Signature, Value};
use skewless_udf::abi;
use wasmparser::{BinaryReaderError, Parser, Payload};

use crate::{SourceFile, records};

pub(crate) const MEMORY: &str = "memory";

const STANDARD: [(&str, &[u8]); 6] = [
    ("geo", include_bytes!("../modules/geo.wasm")),
    ("time", include_bytes!("../modules/time.wasm")),
    ("math", include_bytes!("../modules/math.wasm")),
    ("list", include_bytes!("../modules/list.wasm")),
    ("text", include_bytes!("../modules/text.wasm")),
    ("regex", include_bytes!("../modules/regex.wasm")),
];

/// Its work isn't bounded by the size of its arguments, since a short pattern can stand for a long one.
const GUARDED_STANDARD: &str = "regex";

/// The hashes of earlier releases' standard modules. Bundles carry those, and they need no guards either.
const EARLIER_STANDARD: [&str; 5] = [
    "a55fc903452ba31483d3706c5aca0ad664bb7b64d3b718208a0f9789fffd1a39",
    "ce28f5f6c4dc85a1f5721ee00b95acdcfa97fda980a25c981f2e39270ea7c8b3",
    "80c4dd9335d12b0527c01928bc606bc8bb49a62ca08b40d84718450059c6cbad",
    "2a8d665de98787430b0dff89a1283fde9db8c0de2d094a1655d5891bd16d8170",
    "6d41afcb5a777bf3b2c5da34ec1ce7a2f25b69c8629e794e9c7f3de6377e2186",
];

/// The modules that every project can call.
pub fn standard_modules() -> &'static [Module] {
    static MODULES: LazyLock<[Module; STANDARD.len()]> = LazyLock::new(|| {
        STANDARD.map(|(name, bytes)| {
            Module::read(name, Cow::Borrowed(bytes), name != GUARDED_STANDARD)
                .expect("standard modules are valid")
        })
    });
    &*MODULES
}

/// A WASM module of transforms. Clones share it.
#[derive(Clone)]
pub struct Module(Arc<Contents>, pub(crate) Option<Reference>);

/// Another implementation of a module's functions. It gets a row's arguments and the module's
/// result, and fails unless it agrees.
pub type Reference = Arc<dyn Fn(&Signature, &[Value<'_>], Value<'_>) -> Result<()> + Send + Sync>;

struct Contents {
    name: String,
    bytes: Cow<'static, [u8]>,
    hash: OnceLock<String>,
    is_trusted: bool,
    functions: Vec<Signature>,
    exports: Vec<String>,
}

impl Module {
    /// Reads the signatures. The code is validated only when it is compiled.
    pub fn parse(name: &str, bytes: Vec<u8>) -> Result<Module> {
        let is_trusted =
            STANDARD.iter().any(|(name, own)| *own == bytes && *name != GUARDED_STANDARD)
                || (STANDARD.iter().any(|(own, _)| *own == name)
                    && EARLIER_STANDARD.contains(&&*hash(&bytes)));
        Module::read(name, Cow::Owned(bytes), is_trusted).map_err(|error| in_module(name, error))
    }

    fn read(name: &str, bytes: Cow<'static, [u8]>, is_trusted: bool) -> Result<Module> {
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
        Ok(Module(Arc::new(Contents { name, bytes, hash, is_trusted, functions, exports }), None))
    }

    /// The check for purity will also compare its rows with this.
    pub fn with_reference(self, reference: Reference) -> Module {
        Module(self.0, Some(reference))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// The SHA-256 of the bytes, in hex.
    pub fn hash(&self) -> &str {
        self.0.hash.get_or_init(|| hash(self.bytes()))
    }

    /// Sorted by name, then by parameter types.
    pub fn functions(&self) -> &[Signature] {
        &self.0.functions
    }

    /// Whether it is a standard module that needs no guards.
    pub fn is_trusted(&self) -> bool {
        self.0.is_trusted
    }

    /// What it was compiled from, if it says: first its own file, and then those that it imports.
    pub fn sources(&self) -> Vec<SourceFile> {
        Outline::of(self.bytes()).map_or_else(|_| Vec::new(), |it| SourceFile::decode(it.sources))
    }

    /// The export behind each function.
    pub fn exports(&self) -> &[String] {
        &self.0.exports
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("name", &self.name()).finish_non_exhaustive()
    }
}

fn hash(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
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
    sources: &'a [u8],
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
                Payload::CustomSection(section) if section.name() == SourceFile::SECTION => {
                    outline.sources = section.data();
                }
                _ => {}
            }
        }
        Ok(outline)
    }
}
