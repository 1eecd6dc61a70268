//! Finds and loads ADBC drivers.

use std::collections::BTreeMap;
use std::env::{self, consts};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use adbc_core::LOAD_FLAG_DEFAULT;
use adbc_core::options::AdbcVersion;
use adbc_driver_manager::ManagedDriver;
use skewless_core::{Error, Kind, Result};

/// Drivers stay loaded, since those written in Go don't survive being unloaded.
static LOADED: Mutex<BTreeMap<PathBuf, ManagedDriver>> = Mutex::new(BTreeMap::new());

/// `name` is the path of a library or a manifest, or the name that a driver is installed under.
pub(super) fn load(name: &str, folder: &Path) -> Result<ManagedDriver> {
    let found = match name.contains(['/', '.']) {
        true => std::path::absolute(folder.join(name))
            .map_err(|error| Error::io("read", folder, error))?,
        false => from_packages(name).unwrap_or_else(|| name.into()),
    };
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(driver) = loaded.get(&found) {
        return Ok(driver.clone());
    }
    let load =
        |version| ManagedDriver::load_from_name(&found, None, version, LOAD_FLAG_DEFAULT, None);
    let driver = load(AdbcVersion::V110).map_err(|error| {
        Error::new(
            Kind::Unavailable,
            format!("can't load the ADBC driver `{name}`: {}", error.message),
        )
        .hint(format!(
            "install it, say with `pip install adbc-driver-{name}`, or give the path of its library"
        ))
    })?;
    Ok(loaded.entry(found).or_insert(driver).clone())
}

/// Where pip and conda put it, in the environment of this program or of any on the `PATH`.
fn from_packages(name: &str) -> Option<PathBuf> {
    let library = format!("{}adbc_driver_{name}", consts::DLL_PREFIX);
    let programs =
        env::args_os().next().and_then(|program| Some(Path::new(&program).parent()?.to_owned()));
    let path = env::var_os("PATH").unwrap_or_default();
    let folders =
        programs.into_iter().chain(env::split_paths(&path)).filter(|folder| folder.is_absolute());
    let patterns = folders
        .filter_map(|folder| Some(glob::Pattern::escape(folder.parent()?.to_str()?)))
        .flat_map(|prefix| {
            [
                format!("{prefix}/lib/python3*/site-packages/adbc_driver_{name}/{library}.so"),
                format!("{prefix}/lib/{library}{}", consts::DLL_SUFFIX),
            ]
        });
    patterns.filter_map(|pattern| glob::glob(&pattern).ok()).flatten().flatten().next()
}
