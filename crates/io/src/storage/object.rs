//! The requests that are made of an object store.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::future::ready;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path as Key;
use object_store::{
    Error as Failure, MultipartUpload, ObjectMeta, ObjectStoreExt, PutMode, PutPayload,
    UpdateVersion,
};
use skewless_core::{Error, Kind, Result};

use super::cloud::Client;
use super::failure::{explain, is_absent};
use super::network::wait_for;
use super::path::{Entry, Object, ParsedPath};

const PART_BYTES: u64 = 8 << 20;
/// S3's limit.
const MOST_PARTS: u64 = 10_000;
const PARTS_AT_ONCE: usize = 4;

/// One state of an object, which a write can be made conditional on.
#[derive(Clone, Debug, PartialEq)]
pub struct Revision(UpdateVersion);

/// A small object's bytes and their revision, or `None` if there is no such object.
pub fn read_revision(url: &Path) -> Result<Option<(Vec<u8>, Revision)>> {
    remote(url)?.request("read", |client, key| async move {
        let Some(found) = if_present(client.get(&key).await)? else { return Ok(None) };
        let ObjectMeta { e_tag, version, .. } = found.meta.clone();
        Ok(Some((found.bytes().await?.into(), Revision(UpdateVersion { e_tag, version }))))
    })
}

/// Writes an object if it is at the revision `expected`, or is absent and that is `None`.
///
/// **`None` doesn't prove that nothing was written**, and nor does an error: a request that is sent
/// again, after its answer was lost, is refused because of its own first sending.
pub fn write_if(
    url: &Path,
    expected: Option<&Revision>,
    bytes: Vec<u8>,
) -> Result<Option<Revision>> {
    let mode = expected.map_or(PutMode::Create, |revision| PutMode::Update(revision.0.clone()));
    remote(url)?.request("write", |client, key| async move {
        match client.put_opts(&key, bytes.into(), mode.into()).await {
            Ok(written) => Ok(Some(Revision(written.into()))),
            Err(Failure::AlreadyExists { .. } | Failure::Precondition { .. }) => Ok(None),
            Err(failure) => Err(failure),
        }
    })
}

fn remote(url: &Path) -> Result<Object> {
    match ParsedPath::of(url)? {
        ParsedPath::Remote(object) => Ok(object),
        ParsedPath::Disk(path) => {
            Err(Error::new(Kind::Internal, format!("{} is not in an object store", path.display())))
        }
    }
}

impl Object {
    fn request<T: Send + 'static, F>(
        &self,
        verb: &str,
        send: impl FnOnce(Client, Key) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T, Failure>> + Send + 'static,
    {
        let client = self.cloud.client(&self.bucket);
        let outcome = client.and_then(|client| wait_for(send(client, self.key.clone())));
        outcome.map_err(|failure| explain(verb, self, &failure))
    }

    pub(super) fn check_is_named(&self, verb: &str) -> Result<()> {
        match self.key.as_ref() {
            "" => Err(Error::io(verb, &self.url(), "it is a bucket, not a file")),
            _ => Ok(()),
        }
    }

    pub(super) fn download<W: Write + Send + 'static>(&self, mut sink: W) -> Result<(W, Entry)> {
        self.check_is_named("read")?;
        let (sink, meta) = self.request("read", |client, key| async move {
            let found = client.get(&key).await?;
            let (meta, mut chunks) = (found.meta.clone(), found.into_stream());
            while let Some(chunk) = chunks.try_next().await? {
                sink.write_all(&chunk).map_err(in_temporary_file)?;
            }
            Ok((sink, meta))
        })?;
        Ok((sink, self.describe(meta)))
    }

    pub(super) fn upload(&self, mut file: File) -> Result<()> {
        self.request("write", |client, key| async move {
            let size = file.metadata().map_err(in_temporary_file)?.len();
            file.rewind().map_err(in_temporary_file)?;
            if size <= PART_BYTES {
                return client.put(&key, next_part(&file, size)?).await.map(drop);
            }
            let mut upload = client.put_multipart(&key).await?;
            let sent = send_parts(upload.as_mut(), &file, size).await;
            if sent.is_err() {
                // The first failure is the one to report.
                drop(upload.abort().await);
            }
            sent
        })
    }

    pub(super) fn entry(&self) -> Result<Option<Entry>> {
        if self.key.as_ref().is_empty() {
            return Ok(None);
        }
        let head = |client: Client, key| async move { if_present(client.head(&key).await) };
        Ok(self.request("read", head)?.map(|found| self.describe(found)))
    }

    /// All that is under this prefix, less the empty objects that stand for its folders.
    pub(super) fn list(&self) -> Result<Vec<Entry>> {
        let list = |client: Client, key| async move { client.list(Some(&key)).try_collect().await };
        let found: Vec<ObjectMeta> = self.request("list", list)?;
        let mut entries: Vec<_> = found.into_iter().map(|found| self.describe(found)).collect();
        let above = entries.iter().flat_map(|entry| entry.path.ancestors().skip(1));
        let folders: HashSet<_> = above.map(Path::to_owned).chain([self.url()]).collect();
        entries.retain(|entry| entry.size > 0 || !folders.contains(&entry.path));
        Ok(entries)
    }

    pub(super) fn list_shallow(&self) -> Result<Vec<Entry>> {
        let list =
            |client: Client, key| async move { client.list_with_delimiter(Some(&key)).await };
        let found = self.request("list", list)?.objects.into_iter();
        Ok(found.map(|found| self.describe(found)).filter(|it| it.path != self.url()).collect())
    }

    pub(super) fn folders(&self) -> Result<BTreeSet<String>> {
        let list =
            |client: Client, key| async move { client.list_with_delimiter(Some(&key)).await };
        let prefixes = self.request("list", list)?.common_prefixes.into_iter();
        Ok(prefixes.filter_map(|prefix| Some(prefix.filename()?.to_owned())).collect())
    }

    /// Whether anything under this prefix has such a name. It lists no further than it must.
    pub(super) fn holds(&self, is_wanted: fn(&str) -> bool) -> Result<bool> {
        self.request("list", |client, key| async move {
            let is_it = |found: ObjectMeta| ready(found.location.filename().is_some_and(is_wanted));
            client.list(Some(&key)).try_any(is_it).await
        })
    }

    /// Removes keys of this bucket, many to a request.
    pub(super) fn remove(&self, keys: Vec<Key>) -> Result<()> {
        self.request("remove", |client, _| async move {
            let mut outcomes = client.delete_stream(stream::iter(keys.into_iter().map(Ok)).boxed());
            while let Some(outcome) = outcomes.next().await {
                if_present(outcome)?;
            }
            Ok(())
        })
    }

    fn describe(&self, found: ObjectMeta) -> Entry {
        let ObjectMeta { location, size, e_tag, last_modified, .. } = found;
        // Azure quotes a tag in a header, but not in a listing.
        let version = e_tag.map_or_else(
            || format!("{size} {}", last_modified.timestamp()),
            |tag| tag.trim_matches('"').to_owned(),
        );
        Entry { path: self.with_key(location).url(), size, version }
    }
}

async fn send_parts(
    upload: &mut dyn MultipartUpload,
    file: &File,
    size: u64,
) -> Result<(), Failure> {
    let part_bytes = PART_BYTES.max(size.div_ceil(MOST_PARTS));
    let mut sending = stream::FuturesUnordered::new();
    for _ in 0..size.div_ceil(part_bytes) {
        if sending.len() == PARTS_AT_ONCE {
            sending.try_next().await?;
        }
        sending.push(upload.put_part(next_part(file, part_bytes)?));
    }
    sending.try_collect::<()>().await?;
    upload.complete().await.map(drop)
}

fn next_part(file: &File, most: u64) -> Result<PutPayload, Failure> {
    let mut bytes = Vec::with_capacity(most as usize);
    file.take(most).read_to_end(&mut bytes).map_err(in_temporary_file)?;
    Ok(bytes.into())
}

fn if_present<T>(outcome: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match outcome {
        Err(failure) if is_absent(&failure) => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn in_temporary_file(error: io::Error) -> Failure {
    Failure::Generic { store: "disk", source: format!("its temporary copy failed: {error}").into() }
}
