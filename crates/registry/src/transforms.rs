//! Finds a project's modules, and compiles those that are written in Python.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};
use skewless_core::defs::{Definitions, FilesRead};
use skewless_core::{Error, Result};
use skewless_io::write_atomically;
use skewless_model::Transforms;
use skewless_wasm::{Module, SourceFile, default_cache};

use crate::Paths;

/// The standard modules, the crates' and those that the definitions name, Python's, and the `given`.
pub(crate) fn load(
    paths: &Paths,
    definitions: &Definitions,
    given: &[Module],
    files: &mut FilesRead,
) -> Result<Transforms> {
    let mut built = listed(&paths.built_transforms(), "wasm", files);
    for name in paths.transform_crates() {
        let committed = paths.committed_transform(&name);
        files.note(&committed);
        built.extend(committed.is_file().then_some((name, committed)));
    }
    built.extend(definitions.transforms.clone());
    let python = listed(&paths.transform_sources(), "py", files);
    // Even if one is broken, an edit of any must be noticed.
    built.values().chain(python.values()).for_each(|path| files.note(path));

    let mut modules = Vec::new();
    for (name, path) in built {
        let module = read(&path).and_then(|bytes| Module::parse(&name, bytes));
        modules.push(
            module.map_err(|error| error.at(definitions.places.exact(&["transforms", &name])))?,
        );
    }
    let sources =
        python.iter().map(|(name, path)| source(name, path)).collect::<Result<Vec<_>>>()?;
    modules.extend(compile_python(&sources)?.into_iter().chain(given.iter().cloned()));

    let mut transforms = Transforms::standard();
    for (index, module) in modules.iter().enumerate() {
        if modules[..index].iter().any(|other| other.name() == module.name()) {
            let message = format!("two modules of transforms are called `{}`", module.name());
            return Err(Error::definition(message).hint("rename the Python file"));
        }
        transforms.add(module.clone(), false);
    }
    Ok(transforms)
}

/// A folder's files of one kind, by their names without that.
fn listed(folder: &Path, extension: &str, files: &mut FilesRead) -> BTreeMap<String, PathBuf> {
    files.note(folder);
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let named = |path: PathBuf| {
        Some((path.file_stem()?.to_str().filter(|it| !it.starts_with('.'))?.to_owned(), path))
    };
    paths
        .filter(|path| path.extension().is_some_and(|own| own == extension) && path.is_file())
        .filter_map(named)
        .collect()
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| Error::io("read", path, error))
}

/// As Python reads it, so that a checkout's line ends change no bundle.
fn source(name: &str, path: &Path) -> Result<SourceFile> {
    let text = String::from_utf8(read(path)?)
        .map_err(|error| Error::io("read", path, error).hint("save it as UTF-8"))?;
    Ok(SourceFile {
        path: format!("transforms/{name}.py"),
        text: text.trim_start_matches('\u{feff}').replace("\r\n", "\n"),
    })
}

/// A module for each of the files that has transforms. They may import one another.
pub fn compile_python(files: &[SourceFile]) -> Result<Vec<Module>> {
    let all = Sha256::new()
        .chain_update(skewless_compiler::VERSION)
        .chain_update(SourceFile::encode(files.iter()));
    let mut modules = Vec::new();
    for file in files.iter().filter(|file| file.text.contains("skewless")) {
        let key = String::from_iter(
            all.clone()
                .chain_update(&file.path)
                .finalize()
                .iter()
                .map(|byte| format!("{byte:02x}")),
        );
        let cached = default_cache().map(|folder| folder.join(key + ".wasm"));
        let parse = |bytes| Module::parse(file.module_name(), bytes);
        if let Some(module) = cached.as_ref().and_then(|path| read(path).and_then(parse).ok()) {
            modules.push(module);
        } else if let Some(bytes) = skewless_compiler::compile(file, files)? {
            // Without it, the next command compiles again.
            _ = cached.map(|path| write_atomically(&path, &bytes));
            modules.push(parse(bytes)?);
        }
    }
    Ok(modules)
}

/// The crates whose source is newer than their module.
pub(crate) fn stale_crates(paths: &Paths) -> impl Iterator<Item = String> {
    /// A clone writes a module and its source at about one time, in any order.
    const CLONING: Duration = Duration::from_secs(10);
    paths.transform_crates().into_iter().filter(|name| {
        let committed = last_modified(&paths.committed_transform(name));
        let built = match last_modified(&paths.built_transforms().join(format!("{name}.wasm"))) {
            Some(built) if committed <= Some(built) => Some(built),
            _ => committed.map(|at| at + CLONING),
        };
        last_modified(&paths.transform_sources().join(name).join("src")) > built
    })
}

fn last_modified(path: &Path) -> Option<SystemTime> {
    match path.read_dir() {
        Ok(entries) => entries.flatten().filter_map(|entry| last_modified(&entry.path())).max(),
        Err(_) => path.metadata().and_then(|file| file.modified()).ok(),
    }
}
