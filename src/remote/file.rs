//! One version of a remote object, read in concurrent ranges.

use std::ops::Range;
use std::sync::{Arc, mpsc};
use std::{fmt, io};

use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore};
use tokio::task::JoinSet;
use url::Url;

use super::Options;
use super::connection::Connection;
use super::errors::{explain, invalid, is_about_range, no_ranges, replaced};
use super::runtime::runtime;
use crate::error::{Error, Place, Result, error};
use crate::source::{ReadAt, past_the_end};

/// The request that opens a file brings this much, which holds any usual header.
const HEAD: u64 = 4 << 10;
/// A longer range is cut into parts, since one connection seldom fills a link.
const PART: usize = 4 << 20;

/// A file on a server, from [`open`](super::open). Cloning is cheap. The [module](super) has an example.
///
/// Each read gives bytes of the version that was opened, or an error. That version is known by its
/// ETag, size and date. A plain web server may have no ETag, or make it from a date in whole seconds,
/// and then misses a change that keeps the size within the same second.
#[derive(Clone)]
pub struct RemoteFile(Arc<Version>);

struct Version {
    object: Object,
    meta: ObjectMeta,
    head: Bytes,
    /// The URL without what may be secret.
    place: Place,
}

struct Object {
    connection: Arc<Connection>,
    store: Arc<dyn ObjectStore>,
    path: Path,
}

impl RemoteFile {
    pub(super) fn open(text: &str, options: &Options) -> io::Result<Self> {
        let url = Url::parse(text)
            .map_err(|cause| invalid(&format!("the URL is invalid: {cause}")).into_io())?;
        let (scheme, host) =
            (url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPort]);
        let place =
            Place { path: Some(format!("{scheme}://{host}{}", url.path()).into()), member: None };
        let open = || {
            if !url.username().is_empty() || url.password().is_some() {
                return Err(invalid(
                    "a name or password goes into the options, and not into the URL",
                ));
            }
            // As in the clouds' own tools, a key is taken as it is written, `%`, `#` and `?` included.
            let key = text.splitn(4, '/').nth(3).unwrap_or_default();
            let connection = Connection::to(&url, options)?;
            let (store, path) = connection.locate(&url, key)?;
            let (object, (sender, receiver)) =
                (Object { connection, store, path }, mpsc::channel());
            runtime()?.spawn(async move {
                sender.send(object.fetch_head().await.map(|found| (object, found)))
            });
            receiver.recv().unwrap_or_else(|_| Err(lost()))
        };
        let (object, (meta, head)) = open().map_err(|error| error.at(&place).into_io())?;
        Ok(Self(Arc::new(Version { object, meta, head, place })))
    }

    fn fill(&self, ranges: &mut [(u64, &mut [u8])]) -> Result<()> {
        let (sender, receiver) = mpsc::channel();
        // Dropping this cancels the requests that an error has made useless.
        let (mut tasks, mut parts) = (JoinSet::new(), Vec::new());
        for (offset, buffer) in ranges {
            let end =
                offset.checked_add(buffer.len() as u64).filter(|&end| end <= self.0.meta.size);
            if end.ok_or_else(|| past_the_end(*offset, buffer.len()))? <= self.0.head.len() as u64 {
                self.0.head.fill_at(buffer, *offset)?;
                continue;
            }
            for (index, part) in buffer.chunks_mut(PART).enumerate() {
                let start = *offset + (index * PART) as u64;
                let (range, number) = (start..start + part.len() as u64, parts.len());
                let (version, sender) = (self.0.clone(), sender.clone());
                let task = async move {
                    let fetched =
                        version.fetch(range, |bytes| drop(sender.send(Ok((number, bytes)))));
                    fetched.await.map_err(|error| sender.send(Err(error)).is_ok())
                };
                tasks.spawn_on(task, runtime()?);
                parts.push(part);
            }
        }
        drop(sender);
        for piece in receiver {
            let (number, bytes) = piece?;
            let room = parts[number].split_off_mut(..bytes.len());
            room.ok_or_else(|| error!(Io, "the server sent more than was asked for"))?
                .copy_from_slice(&bytes);
        }
        if parts.iter().all(|unfilled| unfilled.is_empty()) { Ok(()) } else { Err(lost()) }
    }
}

fn lost() -> Error {
    error!(Io, "a request ended without all of its bytes")
}

impl Object {
    async fn fetch_head(&self) -> Result<(ObjectMeta, Bytes)> {
        let _permit = self.connection.permits.acquire().await;
        let get = |range: Option<Range<u64>>| {
            self.store.get_opts(&self.path, GetOptions::new().with_range(range))
        };
        let answer = match get(Some(0..HEAD)).await {
            // An empty file has no range, and a server need not cut one from a file this short.
            Err(error) if is_about_range(&error) => get(None).await,
            answer => answer,
        };
        let answer = answer.map_err(|error| explain(&error))?;
        let (meta, len) = (answer.meta.clone(), answer.range.end);
        if len > HEAD {
            return Err(no_ranges());
        }
        let (mut body, mut head) = (answer.into_stream(), Vec::new());
        while head.len() as u64 <= len
            && let Some(bytes) = body.try_next().await.map_err(|error| explain(&error))?
        {
            head.extend_from_slice(&bytes);
        }
        if head.len() as u64 == len { Ok((meta, head.into())) } else { Err(lost()) }
    }
}

impl Version {
    /// Hands the bytes of `range` to `deliver` as they come.
    async fn fetch(&self, range: Range<u64>, deliver: impl Fn(Bytes)) -> Result<()> {
        let Self { object, meta, .. } = self;
        let _permit = object.connection.permits.acquire().await;
        // A weak ETag never matches in this header, and some servers ignore it. So the answer's own
        // version is compared too.
        let if_match = meta.e_tag.clone().filter(|tag| !tag.starts_with("W/"));
        let options = GetOptions::new().with_range(Some(range)).with_if_match(if_match);
        let answer =
            object.store.get_opts(&object.path, options).await.map_err(|error| explain(&error))?;
        // Replicas may differ in their dates, so these count only where there is no ETag.
        let is_same_date = meta.e_tag.is_some() || answer.meta.last_modified == meta.last_modified;
        if answer.meta.e_tag != meta.e_tag || answer.meta.size != meta.size || !is_same_date {
            return Err(replaced());
        }
        let mut body = answer.into_stream();
        while let Some(bytes) = body.try_next().await.map_err(|error| explain(&error))? {
            deliver(bytes);
        }
        Ok(())
    }
}

impl ReadAt for RemoteFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.meta.size)
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.fill_ranges(&mut [(offset, buffer)])
    }

    fn fill_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        self.fill(ranges).map_err(|error| error.at(&self.0.place).into_io())
    }

    /// A request's latency would pay for megabytes, but dozens of requests overlap, so the cost is
    /// set lower.
    fn request_cost(&self) -> usize {
        128 << 10
    }
}

impl fmt::Debug for RemoteFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("RemoteFile");
        out.field("url", &self.0.place.path)
            .field("size", &self.0.meta.size)
            .finish_non_exhaustive()
    }
}
