//! Sums up the compiler's sources, so that a module that another build cached is not taken for its own.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;

fn add(path: &Path, sum: &mut DefaultHasher) -> std::io::Result<()> {
    if path.is_file() {
        return std::fs::read(path).map(|bytes| sum.write(&bytes));
    }
    let mut paths =
        path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.sort();
    paths.iter().try_for_each(|path| add(path, sum))
}

fn main() -> std::io::Result<()> {
    let mut sum = DefaultHasher::new();
    for part in ["src", "library", "runtime.wasm"] {
        println!("cargo::rerun-if-changed={part}");
        add(Path::new(part), &mut sum)?;
    }
    println!("cargo::rustc-env=SOURCES_SUM={:016x}", sum.finish());
    Ok(())
}
