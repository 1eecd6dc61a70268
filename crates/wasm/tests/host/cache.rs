//! Native code on disk. A process compiles a module only once, so each start is a child process.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use skewless_wasm::{Module, default_cache};

use crate::support::{Caller, guest, guest_bytes, one, with_section};

const CHILD: &str = "SKEWLESS_TEST_CHILD";

/// Runs a module in a new process, with only these variables to choose a cache by.
fn start(variables: &[(&str, &Path)], directory: &Path) {
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", "cache::a_start_uses_the_cache_that_its_environment_names"]);
    child.env(CHILD, "1").env_remove("SKEWLESS_CACHE").env_remove("XDG_CACHE_HOME");
    let output = child.envs(variables.iter().copied()).current_dir(directory).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "{report}");
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_start_uses_the_cache_that_its_environment_names() {
    if std::env::var_os(CHILD).is_some() {
        let module = guest("misbehaving");
        module.compile(default_cache().as_deref()).unwrap();
        return Caller::new(&module).expect("fails", &[one(7)], one(7));
    }
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    let (home, xdg) = (root.join("home"), root.join("xdg"));

    start(&[("HOME", &home), ("SKEWLESS_CACHE", Path::new(""))], root);
    assert!(files(root).is_empty());

    start(&[("HOME", &home), ("XDG_CACHE_HOME", Path::new("relative"))], root);
    assert_eq!(files(root), std::slice::from_ref(&home));
    assert_eq!(files(&home.join(".cache/skewless/native")).len(), 1);

    start(&[("HOME", &home), ("XDG_CACHE_HOME", &xdg)], root);
    assert_eq!(files(&xdg.join("skewless/native")).len(), 1);
}

#[test]
fn a_good_file_is_used_and_any_other_is_replaced() {
    let (cache, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let start = || start(&[("SKEWLESS_CACHE", cache.path())], cache.path());
    start();
    let [file] = &files(cache.path())[..] else { panic!("expected one file") };
    // Saving puts a new file in the old one's place.
    let is_replaced = || {
        let before = fs::metadata(file).unwrap().ino();
        start();
        fs::metadata(file).unwrap().ino() != before
    };
    assert!(!is_replaced());

    let good = fs::read(file).unwrap();
    let mut flipped = good.clone();
    flipped[good.len() / 3] ^= 1;
    unique_module("swapped").compile(Some(other.path())).unwrap();
    let another_modules = fs::read(&files(other.path())[0]).unwrap();
    for bad in [&flipped[..], &good[..good.len() / 2], &[], &another_modules] {
        fs::write(file, bad).unwrap();
        assert!(is_replaced());
    }

    fs::set_permissions(file, Permissions::from_mode(0o666)).unwrap();
    assert!(is_replaced());
    assert!(!is_replaced());
}

#[test]
fn an_unwritable_cache_is_no_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let module = unique_module("unwritable");
    module.compile(Some(&file.path().join("below-a-file"))).unwrap();
    Caller::new(&module).expect("fails", &[one(7)], one(7));
}

#[test]
fn copies_of_a_module_are_compiled_once() {
    let caches = [(); 2].map(|()| tempfile::tempdir().unwrap());
    for (cache, saved) in caches.iter().zip([1, 0]) {
        unique_module("copied").compile(Some(cache.path())).unwrap();
        assert_eq!(files(cache.path()).len(), saved);
    }
}

/// A module that no other test has compiled.
fn unique_module(name: &str) -> Module {
    let bytes = with_section(&guest_bytes("misbehaving"), name, b"");
    Module::parse(name, bytes).unwrap()
}
