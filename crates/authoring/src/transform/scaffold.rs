//! `transform new`: a file of Python, or a crate with the SDK beside it, since that is on no registry.

use std::fs;
use std::path::PathBuf;

use include_dir::{Dir, include_dir};
use skewless_core::{Error, Result};
use skewless_io::write_atomically;
use skewless_registry::Paths;

static SDK: [(&str, &str, Dir<'_>); 2] = [
    (
        "udf",
        include_str!("../../../udf/Cargo.toml"),
        include_dir!("$CARGO_MANIFEST_DIR/../udf/src"),
    ),
    (
        "udf-macros",
        include_str!("../../../udf-macros/Cargo.toml"),
        include_dir!("$CARGO_MANIFEST_DIR/../udf-macros/src"),
    ),
];

/// A path in `transforms/` that nothing has taken, for a module of this name.
fn free_path(paths: &Paths, name: &str, suffix: &str) -> Result<PathBuf> {
    let is_plain =
        name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c));
    if !is_plain || name.len() > 64 || !name.starts_with(|c: char| c.is_ascii_lowercase()) {
        let what = if suffix.is_empty() { "crate" } else { "module" };
        return Err(Error::input(format!("`{name}` can't be a {what}'s name")).hint(
            "use up to 64 lower-case letters, digits, `_` and `-`, and start with a letter",
        ));
    }
    let path = |suffix: &str| paths.transform_sources().join(format!("{name}{suffix}"));
    match ["", ".py"].map(path).into_iter().find(|path| path.exists()) {
        Some(taken) => Err(Error::input(format!("{} exists already", taken.display()))),
        None => Ok(path(suffix)),
    }
}

/// Writes `transforms/NAME.py`, with a function, and returns its path.
pub fn new_python_file(paths: &Paths, name: &str) -> Result<PathBuf> {
    let path = free_path(paths, name, ".py")?;
    let source =
        include_str!("template/transform.py.in").replace("@function", &name.replace('-', "_"));
    write_atomically(&path, source.as_bytes()).map(|()| path)
}

/// Writes the crate `transforms/NAME`, with a function and its test, and returns its folder.
pub fn new_crate(paths: &Paths, name: &str) -> Result<PathBuf> {
    let folder = free_path(paths, name, "")?;
    write_sdk(paths)?;
    let manifest = include_str!("template/Cargo.toml.in").replace("@name", name);
    let source = include_str!("template/lib.rs.in").replace("@function", &name.replace('-', "_"));
    for (path, text) in
        [("src/lib.rs", &*source), (".gitignore", "/target\n"), ("Cargo.toml", &manifest)]
    {
        write_atomically(&folder.join(path), text.as_bytes())?;
    }
    Ok(folder)
}

/// Writes only what differs, so that cargo has nothing to rebuild.
pub(super) fn write_sdk(paths: &Paths) -> Result<()> {
    let sdk = paths.transform_sources().join(".sdk");
    let workspace = "[workspace]\nresolver = \"3\"\nmembers = [\"udf\", \"udf-macros\"]\n";
    let mut files = vec![(sdk.join("Cargo.toml"), workspace.as_bytes())];
    for (name, manifest, sources) in &SDK {
        files.push((sdk.join(name).join("Cargo.toml"), manifest.as_bytes()));
        files.extend(
            sources
                .files()
                .map(|file| (sdk.join(name).join("src").join(file.path()), file.contents())),
        );
    }
    files.retain(|(path, bytes)| !fs::read(path).is_ok_and(|old| old == *bytes));
    files.iter().try_for_each(|(path, bytes)| write_atomically(path, bytes))
}
