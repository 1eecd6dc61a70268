//! `init`: a copy of the travel project, which is built into the library.

use std::path::Path;

use include_dir::{Dir, include_dir};
use skewless_core::{Error, Result};
use skewless_io::write_atomically;

// Named one by one, so that state left by running in that folder is never built in.
static DATA: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../models/travel/data");
const FILES: [(&str, &[u8]); 5] = [
    ("README.md", include_bytes!("../../../models/travel/README.md")),
    ("generate.py", include_bytes!("../../../models/travel/generate.py")),
    ("ranking.json", include_bytes!("../../../models/travel/ranking.json")),
    ("request.json", include_bytes!("../../../models/travel/request.json")),
    ("skewless.toml", include_bytes!("../../../models/travel/skewless.toml")),
];

/// Makes `folder` a project that is ready to fit. It overwrites nothing.
pub fn init(folder: impl AsRef<Path>) -> Result<()> {
    let folder = folder.as_ref();
    let data = DATA.files().map(|file| (folder.join("data").join(file.path()), file.contents()));
    let files: Vec<_> = data.chain(FILES.map(|(name, bytes)| (folder.join(name), bytes))).collect();
    if let Some((taken, _)) = files.iter().rfind(|(path, _)| path.symlink_metadata().is_ok()) {
        return Err(Error::input(format!("{} exists already", taken.display()))
            .hint("name a new or empty folder"));
    }
    files.iter().try_for_each(|(path, bytes)| write_atomically(path, bytes))
}
