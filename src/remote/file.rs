//! One version of a remote object, read in concurrent ranges.

use std::sync::{Arc, mpsc};
use std::{fmt, io};

use bytes::Bytes;
use tokio::task::JoinSet;
use url::Url;

use super::Options;
use super::errors::invalid;
use super::object::Object;
use super::reply::Version;
use super::runtime::runtime;
use crate::error::{Error, Place, Result, error};
use crate::interrupt;
use crate::source::{ReadAt, past_the_end};

/// A longer range is cut into parts, since one connection seldom fills a link.
const PART: usize = 4 << 20;

/// A file on a server, from [`open`](super::open). Cloning is cheap. The [module](super) has an example.
///
/// Each read gives bytes of the version that was opened, or an error. That version is known by its
/// ETag, size and date. A plain web server may have no ETag, or make it from a date in whole seconds,
/// and then misses a change that keeps the size within the same second.
#[derive(Clone)]
pub struct RemoteFile(Arc<Opened>);

struct Opened {
    object: Object,
    version: Version,
    head: Bytes,
    /// The URL without what may be secret.
    place: Place,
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
            let object = Object::new(text, &url, options)?;
            let (sender, receiver) = mpsc::channel();
            runtime()?.spawn(async move {
                let found = object.fetch_head().await;
                let _ = sender.send(found.map(|found| (object, found)));
            });
            receive(&receiver)?.unwrap_or_else(|| Err(lost()))
        };
        let (object, (version, head)) = open().map_err(|error| error.at(&place).into_io())?;
        Ok(Self(Arc::new(Opened { object, version, head, place })))
    }

    fn fill(&self, ranges: &mut [(u64, &mut [u8])]) -> Result<()> {
        let (sender, receiver) = mpsc::channel();
        // Dropping this cancels the requests that an error has made useless.
        let (mut tasks, mut parts) = (JoinSet::new(), Vec::new());
        for (offset, buffer) in ranges {
            let end =
                offset.checked_add(buffer.len() as u64).filter(|&end| end <= self.0.version.size);
            if end.ok_or_else(|| past_the_end(*offset, buffer.len()))? <= self.0.head.len() as u64 {
                self.0.head.fill_at(buffer, *offset)?;
                continue;
            }
            for (index, part) in buffer.chunks_mut(PART).enumerate() {
                let start = *offset + (index * PART) as u64;
                let (range, number) = (start..start + part.len() as u64, parts.len());
                let (file, sender) = (self.0.clone(), sender.clone());
                let task = async move {
                    let deliver = |bytes| drop(sender.send(Ok((number, bytes))));
                    let fetched = file.object.fetch(&file.version, range, deliver);
                    fetched.await.map_err(|error| sender.send(Err(error)).is_ok())
                };
                tasks.spawn_on(task, runtime()?);
                parts.push(part);
            }
        }
        drop(sender);
        while let Some(piece) = receive(&receiver)? {
            let (number, bytes) = piece?;
            parts[number].split_off_mut(..bytes.len()).ok_or_else(lost)?.copy_from_slice(&bytes);
        }
        if parts.iter().all(|unfilled| unfilled.is_empty()) { Ok(()) } else { Err(lost()) }
    }
}

/// `None` once every sender is gone.
fn receive<T>(receiver: &mpsc::Receiver<T>) -> Result<Option<T>> {
    loop {
        interrupt::check()?;
        match receiver.recv_timeout(interrupt::INTERVAL) {
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            received => return Ok(received.ok()),
        }
    }
}

fn lost() -> Error {
    error!(Io, "a request ended without all of its bytes")
}

impl ReadAt for RemoteFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.version.size)
    }

    fn version(&self) -> Option<String> {
        // Not every server names versions, and one that does may use a name for several files.
        let hash = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        Some(format!("{} {:x}", self.0.version.to_text(), self.0.head.iter().fold(1, hash)))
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
            .field("size", &self.0.version.size)
            .finish_non_exhaustive()
    }
}
