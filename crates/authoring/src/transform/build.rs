//! `transform build`: compiles the project's crates to WASM, checks them, and installs them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde::Serialize;
use skewless_core::defs::not_found;
use skewless_core::{Error, Kind, Result, Signature};
use skewless_io::write_atomically;
use skewless_registry::Paths;
use skewless_wasm::{Module, default_cache};

use super::scaffold::write_sdk;

const TARGET: &str = "wasm32-unknown-unknown";

#[derive(Debug, Serialize)]
pub struct Built {
    pub module: String,
    pub path: PathBuf,
    pub bytes: usize,
    pub functions: Vec<Signature>,
}

/// Builds the crates named, or all in `transforms/`.
pub fn build(paths: &Paths, names: &[String]) -> Result<Vec<Built>> {
    let (crates, installed) =
        (paths.transform_crates(), paths.for_writing(paths.built_transforms())?);
    if let Some(unknown) = names.iter().find(|name| !crates.contains(name)) {
        return Err(not_found("transform crate", unknown, crates.iter()));
    }
    for path in installed.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        if names.is_empty() && !crates.iter().any(|name| path.ends_with(format!("{name}.wasm"))) {
            fs::remove_file(&path).map_err(|error| Error::io("remove", &path, error))?;
        }
    }
    if crates.is_empty() {
        return Err(Error::new(
            Kind::NotFound,
            format!("there is no crate in {}", paths.transform_sources().display()),
        )
        .hint(
            "start one with `skewless transform new NAME`; a transform in Python needs no building",
        ));
    }
    write_sdk(paths)?;
    let build = |name: &String| {
        let wasm = compile(&paths.transform_sources(), name)?;
        let module =
            Module::parse(name, fs::read(&wasm).map_err(|error| Error::io("read", &wasm, error))?)?;
        module.compile(default_cache().as_deref())?;
        let path = installed.join(format!("{name}.wasm"));
        write_atomically(&paths.committed_transform(name), module.bytes())?;
        write_atomically(&path, module.bytes())?;
        Ok(Built {
            module: name.clone(),
            path,
            bytes: module.bytes().len(),
            functions: module.functions().to_vec(),
        })
    };
    if names.is_empty() { &crates } else { names }.iter().map(build).collect()
}

/// Runs cargo, whose own messages go to stderr, and returns the module that it made.
fn compile(crates: &Path, name: &str) -> Result<PathBuf> {
    let crates = crates.canonicalize().map_err(|error| Error::io("open", crates, error))?;
    let run = |variable: &str, args: &[&str], flags: &str| {
        let program = env::var_os(variable).unwrap_or_else(|| variable.to_lowercase().into());
        let mut command = Command::new(&program);
        command
            .args(args)
            .current_dir(crates.join(name))
            .env("CARGO_ENCODED_RUSTFLAGS", flags)
            .stderr(Stdio::inherit());
        command.output().map_err(|error| {
            Error::io("run", Path::new(&program), error).hint("install Rust from https://rustup.rs")
        })
    };
    let libraries = run("RUSTC", &["--print", "target-libdir", "--target", TARGET], "")?.stdout;
    if !Path::new(String::from_utf8_lossy(&libraries).trim()).is_dir() {
        return Err(Error::new(Kind::Io, format!("Rust's {TARGET} target is not installed"))
            .hint(format!("run `rustup target add {TARGET}`")));
    }
    // Panic messages hold source paths. Cut short, they don't put the author's folders into bundles.
    let registry = env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cargo")));
    let private = [env::home_dir(), registry, Some(crates.clone())].into_iter().flatten();
    let remaps =
        private.map(|folder| format!("--remap-path-prefix={}=", folder.join("").display()));
    let flags: Vec<_> = remaps.chain(["-Ctarget-feature=+simd128".to_owned()]).collect();
    let built = run(
        "CARGO",
        &["build", "--release", "--target", TARGET, "--message-format", "json-render-diagnostics"],
        &flags.join("\x1f"),
    )?;
    if !built.status.success() {
        return Err(Error::definition(format!("transforms/{name} doesn't compile")));
    }
    let messages = serde_json::Deserializer::from_slice(&built.stdout)
        .into_iter::<serde_json::Value>()
        .flatten();
    let files =
        messages.flat_map(|message| message["filenames"].as_array().cloned().unwrap_or_default());
    let wasm = files
        .filter_map(|file| file.as_str().filter(|file| file.ends_with(".wasm")).map(PathBuf::from))
        .last();
    wasm.ok_or_else(|| {
        Error::definition(format!("transforms/{name} builds no WASM module"))
            .hint("set crate-type = [\"cdylib\"] under [lib]")
    })
}
