//! `transform new`: a crate that builds anywhere, with the SDK beside it since that is on no registry.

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

/// Writes the crate `transforms/NAME`, with a function and its test, and returns its folder.
pub fn new_crate(paths: &Paths, name: &str) -> Result<PathBuf> {
    let is_plain =
        name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c));
    if !is_plain || name.len() > 64 || !name.starts_with(|c: char| c.is_ascii_lowercase()) {
        return Err(Error::input(format!("`{name}` can't be a crate's name")).hint(
            "use up to 64 lower-case letters, digits, `_` and `-`, and start with a letter",
        ));
    }
    let folder = paths.transform_sources().join(name);
    if folder.exists() {
        return Err(Error::input(format!("{} exists already", folder.display())));
    }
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
