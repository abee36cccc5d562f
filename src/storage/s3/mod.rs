//! S3, and the stores that are compatible with it.
//!
//! There is no rename, so a stage is a set of multipart uploads that are not yet completed, which no reader sees.

mod access;
mod commit;
pub mod glue;
mod stage;
mod transport;

use std::collections::HashSet;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::aws::{AmazonS3, AmazonS3Builder, Checksum};
use object_store::path::Path as Key;
use object_store::{BackoffConfig, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig};

use self::access::Access;
pub use self::access::profile_names;
use self::transport::{Connector, client_options, explain, wait};
use super::{Contents, Existing, RemoteFile, Stage, Store, StoredFile, TargetKind};
use crate::format::record::{DatasetShape, RECORD_NAME, Record};
use crate::job::{CloudOptions, Options, WriteMode};
use crate::run::{Error, Monitor, Result, address};

/// Starts the name of an object that is there for a moment, to see what the store can do.
const PROBE: &str = "_gpw-probe-";

#[derive(Debug)]
pub struct Bucket {
    name: String,
    client: AmazonS3,
    /// For the requests that make an object, which alone may carry an access list.
    creator: AmazonS3,
    options: CloudOptions,
}

impl Bucket {
    pub fn connect(path: &Path, options: &CloudOptions) -> Result<Arc<Self>> {
        let name = address::in_bucket(path).unwrap_or_default().0;
        // It becomes part of a host's name.
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte)) {
            return Err(Error::Usage("write the address as s3://bucket/folder, with no credentials in it".into()));
        }
        let access = Access::find(options)?;
        let (endpoint, client) = (access.endpoint("s3"), client_options(options));
        let asked = (endpoint.is_none() && options.region.is_none())
            .then(|| wait(object_store::aws::resolve_bucket_region(name, &client)).ok());
        let is_unnamed_host = |url: &url::Url| url.domain().is_none_or(|domain| !domain.contains('.'));
        let url = endpoint.and_then(|endpoint| url::Url::parse(&endpoint).ok());
        let in_host = !(options.path_style || name.contains(['.', '_']) || url.as_ref().is_some_and(is_unnamed_host));
        let backoff = BackoffConfig { max_backoff: Duration::from_secs(8), base: 3.0, ..BackoffConfig::default() };
        let mut builder = AmazonS3Builder::new()
            .with_bucket_name(name)
            .with_region(asked.flatten().unwrap_or(access.region.clone()))
            .with_credentials(access.credentials)
            .with_virtual_hosted_style_request(in_host)
            .with_checksum_algorithm(Checksum::SHA256)
            .with_http_connector(Connector)
            .with_retry(RetryConfig {
                backoff,
                max_retries: options.retries,
                retry_timeout: Duration::from_secs(3600),
            });
        if let Some(url) = url.map(String::from) {
            let url = if in_host { url.replacen("://", &format!("://{name}."), 1) } else { url };
            builder = builder.with_endpoint(url.trim_end_matches('/'));
        }
        let build = |client| builder.clone().with_client_options(client).build().map_err(|cause| failed(path, cause));
        let plain = build(client.clone())?;
        let creator = match options.acl.as_ref().and_then(|acl| acl.parse().ok()) {
            Some(acl) => build(
                client.with_default_headers([(http::HeaderName::from_static("x-amz-acl"), acl)].into_iter().collect()),
            )?,
            None => plain.clone(),
        };
        Ok(Arc::new(Self { name: name.into(), client: plain, creator, options: options.clone() }))
    }

    /// Every object under a folder, with its path from there.
    fn list(&self, folder: &Path) -> Result<Vec<(String, ObjectMeta)>> {
        let prefix = key_of(folder)?;
        let objects: Vec<ObjectMeta> =
            wait(self.client.list(Some(&prefix)).try_collect()).map_err(|cause| failed(folder, cause))?;
        let relative = |object: ObjectMeta| {
            let relative = object.location.as_ref().strip_prefix(prefix.as_ref())?.trim_start_matches('/').to_string();
            (!relative.is_empty() && !relative.starts_with(PROBE)).then_some((relative, object))
        };
        Ok(objects.into_iter().filter_map(relative).collect())
    }

    /// Like [`Bucket::list`], but without what stands for a folder. A record alone is what an undone first commit leaves.
    fn files(&self, folder: &Path) -> Result<Vec<(String, ObjectMeta)>> {
        let mut objects = self.list(folder)?;
        let folders: HashSet<String> = objects
            .iter()
            .flat_map(|(name, _)| name.match_indices('/').map(|(at, _)| name[..at].to_string()))
            .collect();
        let is_folder = |name: &str| {
            folders.contains(name)
                || name.ends_with("_$folder$")
                || name.rsplit('/').next().is_some_and(|last| last.contains('='))
        };
        objects.retain(|(name, object)| object.size > 0 || !is_folder(name));
        Ok(if objects.iter().all(|(name, _)| name == RECORD_NAME) { Vec::new() } else { objects })
    }

    fn head(&self, path: &Path) -> Result<Option<ObjectMeta>> {
        let key = key_of(path)?;
        match (!key.as_ref().is_empty()).then(|| wait(self.client.head(&key))).transpose() {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            other => other.map_err(|cause| failed(path, cause)),
        }
    }

    /// A dataset's record as it is stored.
    fn record(&self, dataset: &Path) -> Result<Option<(Bytes, ObjectMeta)>> {
        let key = key_of(&address::join(dataset, RECORD_NAME))?;
        let read = async {
            let answer = self.client.get(&key).await?;
            let object = answer.meta.clone();
            Ok((answer.bytes().await?, object))
        };
        match wait(read) {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            other => other.map(Some).map_err(|cause| failed(dataset, cause)),
        }
    }

    fn stored(&self, relative: String, object: ObjectMeta) -> StoredFile {
        StoredFile {
            path: format!("s3://{}/{}", self.name, object.location).into(),
            relative,
            bytes: object.size,
            version: object.e_tag.clone().unwrap_or_default(),
            remote: Some(Arc::new(Object { client: self.client.clone(), object })),
        }
    }
}

impl Store for Bucket {
    fn locate(&self, path: &Path, _: bool) -> Result<PathBuf> {
        Ok(address::join(Path::new(&format!("s3://{}", self.name)), key_of(path)?.as_ref()))
    }

    fn existing(&self, path: &Path, kind: TargetKind) -> Result<Option<Existing>> {
        // The listing comes first, since only its error has a body that says what is wrong.
        let (inside, file, mut found) = (self.files(path)?, self.head(path)?, Existing::nothing_at(path));
        match (kind, file) {
            (TargetKind::File, _) if !inside.is_empty() => return Err(kind.clash(path)),
            (TargetKind::Dataset, Some(file)) if file.size > 0 => return Err(kind.clash(path)),
            (TargetKind::File, file) => file.into_iter().for_each(|file| (found.files, found.bytes) = (1, file.size)),
            (TargetKind::Dataset, _) => inside.iter().for_each(|(relative, object)| found.add(relative, object.size)),
        }
        Ok((found.files > 0).then_some(found))
    }

    fn protect(&self, target: &Path, sources: &[PathBuf], options: &Options) -> Result<()> {
        let key = key_of(target)?;
        let lies_inside = |source: &PathBuf| {
            address::in_bucket(source).is_some_and(|(bucket, _)| bucket == self.name)
                && key_of(source).is_ok_and(|source| source.prefix_matches(&key))
        };
        if options.existing.mode != WriteMode::Append && sources.iter().any(lies_inside) {
            Err(Error::Protected { path: target.into(), reason: "it is a source of this job, or holds one" })
        } else if key.as_ref().is_empty() && !options.existing.force {
            Err(Error::BucketRoot(target.into()))
        } else {
            Ok(())
        }
    }

    fn file(&self, path: &Path) -> Result<Option<StoredFile>> {
        // Some tools mark a folder with an empty object of its name.
        let file = self.head(path).or_else(|error| self.list(path).and(Err(error)))?.filter(|file| file.size > 0);
        Ok(file.map(|object| self.stored(address::name(path), object)))
    }

    fn contents(&self, path: &Path) -> Result<Option<Contents>> {
        // Read again if a commit moved on meanwhile, since the listing may then hold only some of its files.
        let (mut record, mut tries) = (self.record(path)?, 0..20);
        let files = loop {
            let (files, after) = (self.files(path)?, self.record(path)?);
            if std::mem::replace(&mut record, after) == record || tries.next().is_none() {
                break files;
            }
        };
        let record = record.map(|(bytes, _)| Record::parse(&bytes, &address::join(path, RECORD_NAME))).transpose()?;
        let is_empty = files.is_empty();
        let mut contents =
            Contents::new(record, files.into_iter().map(|(relative, object)| self.stored(relative, object)).collect());
        // A record describes nothing until its first commit has landed.
        contents.record.take_if(|record| record.shape == DatasetShape::default());
        Ok((!is_empty).then_some(contents))
    }

    fn takes_turns(&self, path: &Path) -> Result<bool> {
        commit::has_conditional_writes(self, path)
    }

    fn stage(
        self: Arc<Self>,
        target: &Path,
        joins: bool,
        options: &Options,
        monitor: &Monitor,
    ) -> Result<Box<dyn Stage>> {
        let conditional = (joins || options.is_dataset()) && self.takes_turns(target)?;
        if joins && !conditional {
            return Err(Error::NoConditionalWrites(target.into()));
        }
        Ok(Box::new(stage::Uploads::new(self, conditional, options, monitor)?))
    }
}

/// The key of an address, as it is written: `%` in a partition's name is not escaped again.
fn key_of(path: &Path) -> Result<Key> {
    Key::parse(address::in_bucket(path).unwrap_or_default().1).map_err(|_| {
        Error::Usage(format!("{} has an empty part, a part that is only dots, or a control character", path.display()))
    })
}

fn failed(path: &Path, cause: object_store::Error) -> Error {
    Error::unreadable(path.display(), explain(&cause))
}

fn unwritable(path: &Path, cause: object_store::Error) -> Error {
    Error::Unwritable { path: path.into(), cause: explain(&cause) }
}

#[derive(Debug)]
struct Object {
    client: AmazonS3,
    object: ObjectMeta,
}

impl RemoteFile for Object {
    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        let options =
            GetOptions { range: Some(range.into()), if_match: self.object.e_tag.clone(), ..GetOptions::default() };
        wait(async { self.client.get_opts(&self.object.location, options).await?.bytes().await }).map_err(|cause| {
            match cause {
                object_store::Error::Precondition { .. } => io::Error::other("it was replaced while it was read"),
                cause => io::Error::other(explain(&cause)),
            }
        })
    }
}
