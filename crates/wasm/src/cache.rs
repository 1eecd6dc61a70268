//! Native code on disk, so that a second start skips compiling.

use std::env;
use std::fs::{DirBuilder, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use wasmtime::{Engine, Module};

/// The user's folder for native code: `$SKEWLESS_CACHE` (none, if that is empty), or else
/// `skewless/native` in `$XDG_CACHE_HOME` or `~/.cache`.
pub fn default_cache() -> Option<PathBuf> {
    if let Some(chosen) = env::var_os("SKEWLESS_CACHE") {
        return (!chosen.is_empty()).then(|| chosen.into());
    }
    // A relative path could lead into a project, and a project can come from anyone.
    let xdg = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let home = env::home_dir().map(|home| home.join(".cache"));
    let caches = xdg.into_iter().chain(home).find(|path| path.is_absolute())?;
    Some(caches.join("skewless").join("native"))
}

/// The file for one module under one engine's settings: a checksum, then the code.
pub(crate) struct Entry<'a> {
    folder: &'a Path,
    engine: &'a Engine,
    name: String,
}

impl<'a> Entry<'a> {
    pub fn new(folder: &'a Path, engine: &'a Engine, module_hash: &str) -> Entry<'a> {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let settings =
            hasher.hash_one((engine.precompile_compatibility_hash(), crate::canonical::VERSION));
        Entry { folder, engine, name: format!("{module_hash}-{settings:016x}") }
    }

    #[allow(unsafe_code)]
    pub fn load(&self) -> Option<Module> {
        let mut file = File::open(self.folder.join(&self.name)).ok().filter(is_private)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (checksum, code) = bytes.split_first_chunk()?;
        if *checksum != self.checksum(code) {
            return None;
        }
        // SAFETY: the bytes must be wasmtime's own, unchanged. Only this user could write the file,
        // and the checksum shows it to be what `save` wrote for this module and these settings.
        unsafe { Module::deserialize(self.engine, code) }.ok()
    }

    /// Best effort: without the file, the next start compiles again.
    pub fn save(&self, native: &Module) {
        let _ = self.try_save(native);
    }

    fn try_save(&self, native: &Module) -> wasmtime::Result<()> {
        let code = native.serialize()?;
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(self.folder)?;
        let mut file = NamedTempFile::new_in(self.folder)?;
        file.write_all(&self.checksum(&code))?;
        file.write_all(&code)?;
        file.persist(self.folder.join(&self.name))?;
        Ok(())
    }

    /// Covers the name too, so that one module's file can't pass for another's.
    fn checksum(&self, code: &[u8]) -> [u8; 32] {
        Sha256::new().chain_update(&self.name).chain_update(code).finalize().into()
    }
}

/// Whether the file is this user's, and nobody else may write it.
#[cfg(unix)]
#[allow(unsafe_code)]
fn is_private(file: &File) -> bool {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: `geteuid` takes nothing and can't fail.
    let user = unsafe { libc::geteuid() };
    file.metadata().is_ok_and(|file| file.uid() == user && file.mode() & 0o022 == 0)
}

#[cfg(not(unix))]
fn is_private(_: &File) -> bool {
    true
}
