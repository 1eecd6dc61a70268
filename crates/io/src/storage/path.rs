//! What a path or a URL names.

use std::path::{Path, PathBuf};

use object_store::path::Path as Key;
use skewless_core::{Error, Kind, Result};

use super::cloud::Cloud;

/// A file or an object.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub path: PathBuf,
    pub size: u64,
    /// Text that changes whenever the contents do.
    pub version: String,
}

pub(super) enum ParsedPath<'a> {
    Disk(&'a Path),
    Remote(Object),
}

/// An object, or a prefix of some.
#[derive(Clone)]
pub(super) struct Object {
    pub cloud: Cloud,
    /// Such as `s3://bucket`.
    pub bucket: String,
    /// Exactly as it was written: `%` escapes nothing, as in each cloud's own tools.
    pub key: Key,
}

/// The scheme of a URL, and what follows its `://`.
pub(super) fn split_url(path: &Path) -> Option<(&str, &str)> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '+';
    let (scheme, rest) = path.to_str()?.split_once("://")?;
    (!scheme.is_empty() && scheme.chars().all(is_plain)).then_some((scheme, rest))
}

impl ParsedPath<'_> {
    /// A URL that may hold a secret is refused unquoted, so any other can be shown.
    pub fn of(path: &Path) -> Result<ParsedPath<'_>> {
        let (scheme, rest) = match split_url(path) {
            None => return Ok(ParsedPath::Disk(path)),
            Some(("file", rest)) => return Ok(ParsedPath::Disk(Path::new(rest))),
            Some(url) => url,
        };
        let cloud = Cloud::of(scheme).ok_or_else(|| {
            Error::new(Kind::Unsupported, format!("files can't be kept at a `{scheme}://` URL"))
                .hint("use a path, or a URL that starts with s3://, gs://, az:// or abfss://")
        })?;
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        // Azure writes `container@account.dfs.core.windows.net`.
        let has_login = bucket.contains(':') || (bucket.contains('@') && cloud != Cloud::Azure);
        if has_login || has_query(rest) {
            let message = format!("a `{scheme}://` URL can't hold a login, a port or a query");
            return Err(Error::definition(message).hint(cloud.credentials_hint()));
        }
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.@".contains(c);
        if bucket.is_empty() || !bucket.chars().all(is_plain) {
            return Err(Error::definition(format!("{} names no bucket", path.display()))
                .hint(format!("write {scheme}://BUCKET/KEY")));
        }
        let key = Key::parse(key).map_err(|_| {
            Error::io(
                "use",
                path,
                "its key has a control character, or a part that is empty, `.` or `..`",
            )
        })?;
        Ok(ParsedPath::Remote(Object { cloud, bucket: format!("{scheme}://{bucket}"), key }))
    }
}

/// Tells `?sig=…` from a glob's `?`.
fn has_query(url: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    url.split('?').skip(1).any(|rest| rest.split_once('=').is_some_and(|(name, _)| is_name(name)))
}

impl Object {
    pub fn url(&self) -> PathBuf {
        format!("{}/{}", self.bucket, self.key).into()
    }

    pub fn with_key(&self, key: Key) -> Object {
        Object { key, ..self.clone() }
    }
}
