//! Which members an archive has, and where each one's bytes lie.

use std::collections::{HashMap, HashSet};
use std::io::{BufReader, ErrorKind};
use std::sync::{Arc, OnceLock};

use byteorder::{ByteOrder, LittleEndian};
use zip::read::{ZipArchiveMetadata, ZipFileEntry};
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::backing::{Cursor, ReadAt};
use super::zip_error;
use crate::error::{Result, error, list_names};
use crate::format::MAGIC;

/// Where the name starts in a member's own header, and in its entry of the directory.
const LOCAL_NAME: usize = 30;
const CENTRAL_NAME: usize = 46;

pub(super) struct Directory {
    entries: Arc<ZipArchiveMetadata>,
    /// As they stand in the archive, with `.npy`.
    file_names: Vec<Arc<str>>,
    /// Our own, because the zip crate scans every member for a name that is absent and not ASCII.
    by_file_name: HashMap<Arc<str>, usize>,
    archive_len: u64,
    /// Whether no two entries point at one member. Only renamed ones need to ask.
    distinct: OnceLock<bool>,
}

/// One member's bytes, which are known to lie within the archive.
#[derive(Clone, Debug)]
pub(super) struct Extent {
    pub start: u64,
    pub packed_len: u64,
    /// The length and CRC once unpacked, as the archive declares them.
    pub len: u64,
    pub crc: u32,
    /// All the packed bytes, if they came along with the local header.
    pub cached: Option<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    Stored,
    #[cfg(feature = "compressed_npz")]
    Deflated,
}

/// The name under which NumPy lists a member.
pub(super) fn key(file_name: &str) -> &str {
    file_name.strip_suffix(".npy").unwrap_or(file_name)
}

impl Directory {
    pub fn read(archive: &dyn ReadAt, len: u64) -> Result<Self> {
        let mut start = [0; MAGIC.len()];
        archive.read_some_at(0, &mut start)?;
        if start == *MAGIC {
            return Err(error!(
                Archive,
                "this is an NPY file, not an NPZ archive; use `read_npy` or `NpyReader`"
            ));
        }
        let reader = BufReader::with_capacity(32 << 10, Cursor { archive, len, position: 0 });
        let zip = ZipArchive::new(reader).map_err(|error| match error {
            ZipError::Io(error) if error.kind() != ErrorKind::UnexpectedEof => error.into(),
            _ if len == 0 => error!(Archive, "no archive: the input is empty"),
            error if start.starts_with(b"PK") => {
                error!(Archive, "the archive is cut short or damaged ({error})")
            }
            error => error!(Archive, "not an NPZ archive ({error})"),
        })?;
        let names = zip.file_names().map(|name| name.map(Arc::from).map_err(zip_error));
        let file_names: Vec<Arc<str>> = names.collect::<Result<_>>()?;
        let by_file_name = file_names.iter().cloned().zip(0..).collect();
        Ok(Self {
            entries: zip.metadata(),
            file_names,
            by_file_name,
            archive_len: len,
            distinct: OnceLock::new(),
        })
    }

    pub fn file_names(&self) -> &[Arc<str>] {
        &self.file_names
    }

    /// NumPy's rule: the exact name first, and then the name with `.npy`.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.by_file_name
            .get(name)
            .or_else(|| self.by_file_name.get(&*format!("{name}.npy")))
            .copied()
    }

    pub fn index_of(&self, name: &str) -> Result<usize> {
        self.find(name).ok_or_else(|| {
            let names = list_names(self.file_names.iter().map(|name| key(name)));
            error!(Name, "no member is named {name:?}; the archive has {names}")
        })
    }

    pub fn entry(&self, index: usize) -> Result<ZipFileEntry<'_>> {
        let len = self.file_names.len();
        self.entries
            .entry(index)
            .map_err(|_| error!(Name, "no member has index {index}; the archive has {len}"))
    }

    pub fn method(&self, index: usize) -> Result<Method> {
        let entry = self.entry(index)?;
        let (packed_len, len) = (entry.compressed_size(), entry.size());
        let cannot = "`read_compressed_bytes` gives its bytes as they are";
        let (method, possible) = match entry.compression() {
            _ if entry.encrypted() => {
                return Err(error!(Archive, "the member is encrypted; {cannot}"));
            }
            CompressionMethod::Stored => (Method::Stored, len == packed_len),
            // At best, deflate spends two bits on 258 bytes.
            #[cfg(feature = "compressed_npz")]
            CompressionMethod::Deflated => (Method::Deflated, len / 1032 <= packed_len),
            #[cfg(not(feature = "compressed_npz"))]
            method if method == CompressionMethod::DEFLATE => {
                return Err(error!(
                    Archive,
                    "the member is deflated; enable the feature `compressed_npz`"
                ));
            }
            method => {
                return Err(error!(
                    Archive,
                    "the compression method {method} is not supported; {cannot}"
                ));
            }
        };
        match possible {
            true => Ok(method),
            false => Err(error!(
                Archive,
                "the member claims {len} bytes, which {packed_len} packed bytes cannot hold"
            )),
        }
    }

    fn are_distinct(&self) -> bool {
        *self.distinct.get_or_init(|| {
            let mut starts = HashSet::new();
            let mut entries = (0..self.file_names.len()).flat_map(|index| self.entry(index));
            entries.all(|entry| starts.insert(entry.header_start()))
        })
    }

    /// Reads the local header. The zip crate would need the reader to itself for that.
    pub fn extent(&self, archive: &dyn ReadAt, index: usize) -> Result<Extent> {
        const SMALL: u64 = 4 << 10;
        const USUAL_EXTRA: usize = 96;
        let entry = self.entry(index)?;
        let (at, name, packed_len) =
            (entry.header_start(), entry.name_raw(), entry.compressed_size());
        let along = if packed_len <= SMALL { USUAL_EXTRA + packed_len as usize } else { 0 };
        let mut head = vec![0; LOCAL_NAME + name.len() + along];
        let found = if at < self.archive_len { archive.read_some_at(at, &mut head)? } else { 0 };
        head.truncate(found);
        if found < LOCAL_NAME || !head.starts_with(b"PK\x03\x04") {
            return Err(error!(Archive, "the archive is damaged: no member starts at byte {at}"));
        }
        let name_end = LOCAL_NAME + usize::from(LittleEndian::read_u16(&head[26..]));
        let header_len = name_end + usize::from(LittleEndian::read_u16(&head[28..]));
        // No CRC covers names.
        if head.get(LOCAL_NAME..name_end) != Some(name)
            && !(is_renamed(archive, &entry, name_end - LOCAL_NAME)? && self.are_distinct())
        {
            return Err(error!(
                Archive,
                "the archive is damaged: the member has another name in its own header"
            ));
        }
        let start = at + header_len as u64;
        if packed_len > self.archive_len.saturating_sub(start) {
            let found = self.archive_len.saturating_sub(start);
            return Err(error!(
                Archive,
                "the member is cut short: expected {packed_len} bytes, found {found}"
            ));
        }
        let cached =
            head.get(header_len..).and_then(|rest| rest.get(..usize::try_from(packed_len).ok()?));
        Ok(Extent {
            start,
            packed_len,
            len: entry.size(),
            crc: entry.crc32(),
            cached: cached.map(<[u8]>::to_vec),
        })
    }
}

/// Whether the two headers agree after all, on a name of `len` bytes that an extra field overrides.
fn is_renamed(archive: &dyn ReadAt, entry: &ZipFileEntry<'_>, len: usize) -> Result<bool> {
    let (mut local, mut central) = (vec![0; LOCAL_NAME + len], vec![0; CENTRAL_NAME + len]);
    archive.read_some_at(entry.header_start(), &mut local)?;
    archive.read_some_at(entry.central_header_start(), &mut central)?;
    let same_len = usize::from(LittleEndian::read_u16(&central[28..])) == len;
    Ok(same_len && local[LOCAL_NAME..] == central[CENTRAL_NAME..])
}

impl Extent {
    /// Reads packed bytes, which must lie within the member.
    pub fn read_at(&self, archive: &dyn ReadAt, offset: u64, buf: &mut [u8]) -> Result<()> {
        match &self.cached {
            Some(bytes) => buf.copy_from_slice(&bytes[offset as usize..][..buf.len()]),
            None => archive.read_at(self.start + offset, buf)?,
        }
        Ok(())
    }

    pub fn check_crc(&self, found: u32) -> Result<()> {
        match self.crc {
            expected if expected == found => Ok(()),
            expected => Err(error!(
                Archive,
                "the member is damaged: its CRC is {found:08x}, not {expected:08x}"
            )),
        }
    }
}
