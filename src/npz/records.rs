//! The records of a ZIP file, parsed and encoded. PKWARE's APPNOTE.TXT, section 4.3, defines them.
//!
//! Each member is a local header, its data, and perhaps a data descriptor. After the members come
//! the directory, with an entry for each, and the end record, which says where the directory is.
//! A number too large for its field is all ones there, and stands in a ZIP64 field or record.
//!
//! The zip crate cannot do this for us. It takes no data that is already deflated, stops at the
//! stated count of entries, and refuses some harmless extra fields.

use byteorder::{LittleEndian, ReadBytesExt};

pub(super) const LOCAL_SIGNATURE: &[u8; 4] = b"PK\x03\x04";
pub(super) const ENTRY_SIGNATURE: &[u8; 4] = b"PK\x01\x02";
pub(super) const END_SIGNATURE: &[u8; 4] = b"PK\x05\x06";
pub(super) const DESCRIPTOR_SIGNATURE: &[u8; 4] = b"PK\x07\x08";
const END64_SIGNATURE: &[u8; 4] = b"PK\x06\x06";
const LOCATOR_SIGNATURE: &[u8; 4] = b"PK\x06\x07";

pub(super) const STORED: u16 = 0;
pub(super) const DEFLATED: u16 = 8;
pub(super) const DEFLATE64: u16 = 9;
pub(super) const BZIP2: u16 = 12;
pub(super) const LZMA: u16 = 14;
pub(super) const ZSTANDARD: u16 = 93;
pub(super) const XZ: u16 = 95;

pub(super) const ENCRYPTED: u16 = 1;
/// The CRC and sizes follow the data.
pub(super) const HAS_DESCRIPTOR: u16 = 1 << 3;
const UTF8_NAME: u16 = 1 << 11;

const ZIP64_ID: u16 = 1;
pub(super) const UNICODE_NAME_ID: u16 = 0x7075;
/// Ours, with the index of a deflated member's chunks. It reads "NY" in a hex dump.
#[cfg(feature = "compressed_npz")]
pub(super) const INDEX_ID: u16 = 0x594e;
/// Android's field for aligning data: the alignment, and then zeros.
const PADDING_ID: u16 = 0xa11e;

/// The least size or offset that needs ZIP64.
pub(super) const ZIP64_FROM: u64 = u32::MAX as u64;
const ZIP64_VERSION: u16 = 45;

/// What the directory says about a member.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry<'a> {
    made_by: u16,
    needs_version: u16,
    pub flags: u16,
    pub method: u16,
    /// The time and date, in the format of MS-DOS.
    modified: u32,
    pub crc: u32,
    pub compressed_len: u64,
    pub len: u64,
    internal_attributes: u16,
    external_attributes: u32,
    /// Where the local header starts.
    pub offset: u64,
    pub name: &'a [u8],
    pub extra: &'a [u8],
    comment: &'a [u8],
}

impl<'a> Entry<'a> {
    /// Without the name, the extra fields and the comment.
    pub const LEN: usize = 46;

    /// A regular file with NumPy's fixed date, so that the same arrays give the same bytes.
    pub fn new(name: &'a str, method: u16) -> Self {
        const UNIX: u16 = 3 << 8;
        const JANUARY_1_1980: u32 = 0x21 << 16;
        Self {
            made_by: UNIX | ZIP64_VERSION,
            needs_version: 20,
            flags: if name.is_ascii() { 0 } else { UTF8_NAME },
            method,
            modified: JANUARY_1_1980,
            crc: 0,
            compressed_len: 0,
            len: 0,
            internal_attributes: 0,
            external_attributes: 0o100644 << 16,
            offset: 0,
            name: name.as_bytes(),
            extra: &[],
            comment: &[],
        }
    }

    /// Parses the entry at the start of `bytes`, and returns it with the bytes after it.
    pub fn parse(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let mut fields = Fields(bytes.strip_prefix(ENTRY_SIGNATURE)?);
        let (made_by, needs_version) = (fields.u16()?, fields.u16()?);
        let (flags, method, modified) = (fields.u16()?, fields.u16()?, fields.u32()?);
        let (crc, compressed_len, len) = (fields.u32()?, fields.u32()?, fields.u32()?);
        let (name_len, extra_len, comment_len) = (fields.u16()?, fields.u16()?, fields.u16()?);
        let _disk = fields.u16()?;
        let mut entry = Self {
            made_by,
            needs_version,
            flags,
            method,
            modified,
            crc,
            compressed_len: compressed_len.into(),
            len: len.into(),
            internal_attributes: fields.u16()?,
            external_attributes: fields.u32()?,
            offset: fields.u32()?.into(),
            name: fields.bytes(name_len)?,
            extra: fields.bytes(extra_len)?,
            comment: fields.bytes(comment_len)?,
        };
        if let Some(mut zip64) = entry.extra_field(ZIP64_ID).map(Fields) {
            for value in [&mut entry.len, &mut entry.compressed_len, &mut entry.offset] {
                if *value == ZIP64_FROM {
                    *value = zip64.u64()?;
                }
            }
        }
        Some((entry, fields.0))
    }

    /// The entry for the member whose local header is `bytes`, and starts at `offset`.
    pub fn from_local_header(bytes: &'a [u8], offset: u64) -> Option<Self> {
        let mut fields = Fields(bytes.strip_prefix(LOCAL_SIGNATURE)?);
        let mut entry = Self {
            needs_version: fields.u16()?,
            flags: fields.u16()?,
            method: fields.u16()?,
            modified: fields.u32()?,
            crc: fields.u32()?,
            compressed_len: fields.u32()?.into(),
            len: fields.u32()?.into(),
            offset,
            ..Self::new("", STORED)
        };
        let (name_len, extra_len) = (fields.u16()?, fields.u16()?);
        (entry.name, entry.extra) = (fields.bytes(name_len)?, fields.bytes(extra_len)?);
        // Unlike the directory's, this ZIP64 field always has both sizes.
        if let Some(mut zip64) = entry.extra_field(ZIP64_ID).map(Fields)
            && entry.has_large_sizes()
        {
            (entry.len, entry.compressed_len) = (zip64.u64()?, zip64.u64()?);
        }
        Some(entry)
    }

    /// The ID and data of each extra field. A field that is cut short ends the list.
    fn extra_fields(&self) -> impl Iterator<Item = (u16, &'a [u8])> + use<'a> {
        let mut fields = Fields(self.extra);
        std::iter::from_fn(move || {
            let (id, len) = (fields.u16()?, fields.u16()?);
            Some((id, fields.bytes(len)?))
        })
    }

    pub fn extra_field(&self, id: u16) -> Option<&'a [u8]> {
        self.extra_fields().find(|&(found, _)| found == id).map(|(_, data)| data)
    }

    /// The entry under another name, without a Unicode field. `extra` takes its other fields.
    pub fn renamed(self, name: &'a str, extra: &'a mut Vec<u8>) -> Self {
        for (id, data) in self.extra_fields().filter(|&(id, _)| id != UNICODE_NAME_ID) {
            put_extra_field(extra, id, data);
        }
        let flags = if name.is_ascii() { self.flags } else { self.flags | UTF8_NAME };
        Self { name: name.as_bytes(), flags, extra, ..self }
    }

    /// All that stays the same when the member is copied to another archive.
    pub fn fingerprint(&self) -> impl PartialEq + use<'a> {
        let sizes = (self.len, self.compressed_len);
        (self.crc, sizes, self.method, self.modified, self.external_attributes, self.comment)
    }

    /// Whether its name is marked as UTF-8 but is not. Python then refuses the whole archive.
    pub fn has_broken_name(&self) -> bool {
        self.flags & UTF8_NAME != 0 && str::from_utf8(self.name).is_err()
    }

    /// Without the flags and versions that a member has proved not to need, by being read without them.
    pub fn without_false_demands(self) -> Self {
        const NEWEST_VERSION: u16 = 63;
        const OPTIONS_OF_METHOD: u16 = 0b110;
        let flags = self.flags & (OPTIONS_OF_METHOD | HAS_DESCRIPTOR | UTF8_NAME);
        Self {
            flags,
            needs_version: if self.needs_version > NEWEST_VERSION {
                ZIP64_VERSION
            } else {
                self.needs_version
            },
            ..self
        }
    }

    pub fn moved_by(self, bytes: u64) -> Self {
        Self { offset: self.offset.saturating_add(bytes), ..self }
    }

    /// The extra fields that other readers expect to find in the local header too.
    fn local_extra_fields(&self) -> impl Iterator<Item = (u16, &'a [u8])> {
        const AES_ID: u16 = 0x9901;
        const MAX_LEN: usize = 16 << 10;
        let found = [UNICODE_NAME_ID, AES_ID].map(|id| Some((id, self.extra_field(id)?)));
        found.into_iter().flatten().filter(|(_, data)| data.len() <= MAX_LEN)
    }

    pub fn has_large_sizes(&self) -> bool {
        self.len.max(self.compressed_len) >= ZIP64_FROM
    }

    /// Encodes the entry for the directory. Its ZIP64 field is made anew, and its padding dropped.
    pub fn encode(&self) -> Vec<u8> {
        let large = [self.len, self.compressed_len, self.offset].into_iter();
        let zip64: Vec<u8> =
            large.filter(|&n| n >= ZIP64_FROM).flat_map(u64::to_le_bytes).collect();
        let mut extra = Vec::new();
        if !zip64.is_empty() {
            put_extra_field(&mut extra, ZIP64_ID, &zip64);
        }
        for (id, data) in self.extra_fields() {
            let fits = extra.len() + 4 + data.len() <= usize::from(u16::MAX);
            if fits && id != ZIP64_ID && id != PADDING_ID {
                put_extra_field(&mut extra, id, data);
            }
        }

        let mut out =
            Vec::with_capacity(Self::LEN + self.name.len() + extra.len() + self.comment.len());
        out.extend(ENTRY_SIGNATURE);
        out.extend(self.made_by.to_le_bytes());
        self.put_shared_fields(&mut out, !zip64.is_empty(), [self.compressed_len, self.len]);
        for len in [extra.len(), self.comment.len()] {
            out.extend((len as u16).to_le_bytes());
        }
        let disk = 0u16;
        out.extend(disk.to_le_bytes());
        out.extend(self.internal_attributes.to_le_bytes());
        out.extend(self.external_attributes.to_le_bytes());
        out.extend(saturated(self.offset));
        [self.name, &extra, self.comment].iter().for_each(|part| out.extend_from_slice(part));
        out
    }

    /// The fields from the version needed to the length of the name, which both headers have.
    fn put_shared_fields(&self, out: &mut Vec<u8>, is_zip64: bool, sizes: [u64; 2]) {
        let needs_version = self.needs_version.max(if is_zip64 { ZIP64_VERSION } else { 0 });
        for field in [needs_version, self.flags, self.method] {
            out.extend(field.to_le_bytes());
        }
        out.extend(self.modified.to_le_bytes());
        out.extend(self.crc.to_le_bytes());
        out.extend(sizes.map(saturated).as_flattened());
        out.extend((self.name.len() as u16).to_le_bytes());
    }

    /// The length of the shortest local header after which the data starts at a multiple of
    /// `alignment`.
    pub fn local_header_len(&self, is_zip64: bool, alignment: u64) -> usize {
        const MIN_PADDING: u64 = 6;
        let extra_len: usize = self.local_extra_fields().map(|(_, data)| 4 + data.len()).sum();
        let bare =
            (LocalHeader::LEN + self.name.len() + extra_len + if is_zip64 { 20 } else { 0 }) as u64;
        let end = match self.offset + bare {
            end if end.is_multiple_of(alignment) => end,
            end => (end + MIN_PADDING).next_multiple_of(alignment),
        };
        (end - self.offset) as usize
    }

    /// Encodes the local header, padded to a length that [`Self::local_header_len`] gave.
    pub fn encode_local_header(&self, is_zip64: bool, len: usize, out: &mut Vec<u8>) {
        let end = out.len() + len;
        out.extend(LOCAL_SIGNATURE);
        let sizes = if is_zip64 { [ZIP64_FROM; 2] } else { [self.compressed_len, self.len] };
        self.put_shared_fields(out, is_zip64, sizes);
        out.extend(((len - LocalHeader::LEN - self.name.len()) as u16).to_le_bytes());
        out.extend(self.name);
        if is_zip64 {
            let sizes = [self.len, self.compressed_len].map(u64::to_le_bytes);
            put_extra_field(out, ZIP64_ID, sizes.as_flattened());
        }
        self.local_extra_fields().for_each(|(id, data)| put_extra_field(out, id, data));
        if out.len() < end {
            let alignment = if self.method == STORED { ALIGNMENT as u16 } else { 1 };
            for field in [PADDING_ID, (end - out.len() - 4) as u16, alignment] {
                out.extend(field.to_le_bytes());
            }
            out.resize(end, 0);
        }
    }

    /// Encodes the data descriptor. Its sizes are wide if the local header has a ZIP64 field.
    pub fn encode_descriptor(&self, is_zip64: bool, out: &mut Vec<u8>) {
        out.extend(DESCRIPTOR_SIGNATURE);
        out.extend(self.crc.to_le_bytes());
        for size in [self.compressed_len, self.len] {
            out.extend(&size.to_le_bytes()[..if is_zip64 { 8 } else { 4 }]);
        }
    }
}

/// The data of a stored member starts at a multiple of this, so that it can be viewed in place.
pub(super) const ALIGNMENT: u64 = 64;

/// The length of the directory entry or end record that starts `bytes`, without the archive's
/// comment. It may reach past `bytes`, and does if they end inside the lengths that it states.
pub(super) fn directory_record_len(bytes: &[u8]) -> Option<u64> {
    let signatures = [ENTRY_SIGNATURE, END_SIGNATURE, END64_SIGNATURE, LOCATOR_SIGNATURE];
    let front = &bytes[..bytes.len().min(4)];
    let signature = signatures.into_iter().find(|signature| signature.starts_with(front))?;
    let length_at = |at| Fields(bytes.get(at..).unwrap_or_default()).u16().map_or(0, u64::from);
    Some(match signature {
        ENTRY_SIGNATURE => Entry::LEN as u64 + length_at(28) + length_at(30) + length_at(32),
        END_SIGNATURE => End::LEN as u64,
        END64_SIGNATURE => 12 + length_at(4),
        _ => 20,
    })
}

/// What a reader needs from the header in front of a member's data.
pub(super) struct LocalHeader {
    pub name_len: usize,
    /// With the name and the extra fields.
    pub len: usize,
}

impl LocalHeader {
    /// Without the name and the extra fields.
    pub const LEN: usize = 30;

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let mut fields = Fields(bytes.strip_prefix(LOCAL_SIGNATURE)?.get(22..)?);
        let (name_len, extra_len) = (usize::from(fields.u16()?), usize::from(fields.u16()?));
        Some(Self { name_len, len: Self::LEN + name_len + extra_len })
    }
}

/// The CRC and sizes that follow a member's data.
pub(super) struct Descriptor {
    pub crc: u32,
    pub compressed_len: u64,
    pub len: u64,
    /// Where it ends in the archive.
    pub end: u64,
}

impl Descriptor {
    pub const MAX_LEN: usize = DESCRIPTOR_SIGNATURE.len() + Self::fields_len(true);

    /// Without the signature.
    pub const fn fields_len(is_zip64: bool) -> usize {
        if is_zip64 { 20 } else { 12 }
    }

    /// Parses the fields after the signature.
    pub fn parse(bytes: &[u8], is_zip64: bool, end: u64) -> Option<Self> {
        let mut fields = Fields(bytes);
        let crc = fields.u32()?;
        let mut size = || if is_zip64 { fields.u64() } else { fields.u32().map(u64::from) };
        Some(Self { crc, compressed_len: size()?, len: size()?, end })
    }
}

/// The end record, with the values of the ZIP64 one if that comes before it.
#[derive(Debug)]
pub(super) struct End {
    /// The count of entries. Writers without ZIP64 let it wrap around, so it proves little.
    pub count: u64,
    pub directory_len: u64,
    pub directory_offset: u64,
    pub comment: Vec<u8>,
}

impl End {
    /// Without the comment.
    pub const LEN: usize = 22;
    /// The ZIP64 end record and its locator.
    pub const ZIP64_LEN: usize = 56 + 20;

    /// Parses the end record at `bytes[at..]`, and returns it with the index at which it starts,
    /// which is earlier for ZIP64.
    pub fn parse(bytes: &[u8], at: usize) -> Option<(Self, usize)> {
        let mut fields = Fields(bytes[at..].strip_prefix(END_SIGNATURE)?);
        let (disk, directory_disk, _count_on_disk) = (fields.u16()?, fields.u16()?, fields.u16()?);
        let (count, directory_len, directory_offset) =
            (fields.u16()?.into(), fields.u32()?.into(), fields.u32()?.into());
        let comment_len = fields.u16()?;
        let comment = fields.bytes(comment_len).unwrap_or(fields.0).to_vec();

        let zip64 = || {
            let start = at.checked_sub(Self::ZIP64_LEN)?;
            let mut fields = Fields(bytes[start..].strip_prefix(END64_SIGNATURE)?.get(28..)?);
            let values = (fields.u64()?, fields.u64()?, fields.u64()?);
            fields.0.starts_with(LOCATOR_SIGNATURE).then_some((values, start))
        };
        let plain =
            || (disk == directory_disk).then_some(((count, directory_len, directory_offset), at));
        let ((count, directory_len, directory_offset), start) = zip64().or_else(plain)?;
        Some((Self { count, directory_len, directory_offset, comment }, start))
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        let Self { count, directory_len, directory_offset, .. } = *self;
        let (disk, disk_count) = (0u32, 1u32);
        if count >= u16::MAX.into() || directory_len.max(directory_offset) >= ZIP64_FROM {
            let rest_len = 44u64;
            out.extend(END64_SIGNATURE);
            out.extend(rest_len.to_le_bytes());
            out.extend([ZIP64_VERSION; 2].map(u16::to_le_bytes).as_flattened());
            out.extend([disk; 2].map(u32::to_le_bytes).as_flattened());
            let values = [count, count, directory_len, directory_offset];
            out.extend(values.map(u64::to_le_bytes).as_flattened());

            out.extend(LOCATOR_SIGNATURE);
            out.extend(disk.to_le_bytes());
            out.extend((directory_offset + directory_len).to_le_bytes());
            out.extend(disk_count.to_le_bytes());
        }
        let count = u16::try_from(count).unwrap_or(u16::MAX);
        out.extend(END_SIGNATURE);
        out.extend([disk as u16, disk as u16, count, count].map(u16::to_le_bytes).as_flattened());
        out.extend([directory_len, directory_offset].map(saturated).as_flattened());
        out.extend((self.comment.len() as u16).to_le_bytes());
        out.extend(&self.comment);
    }
}

fn saturated(value: u64) -> [u8; 4] {
    u32::try_from(value).unwrap_or(u32::MAX).to_le_bytes()
}

pub(super) fn put_extra_field(out: &mut Vec<u8>, id: u16, data: &[u8]) {
    out.extend(id.to_le_bytes());
    out.extend((data.len() as u16).to_le_bytes());
    out.extend(data);
}

/// Takes little-endian fields from the front of a record.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn bytes(&mut self, len: u16) -> Option<&'a [u8]> {
        self.0.split_off(..usize::from(len))
    }

    fn u16(&mut self) -> Option<u16> {
        self.0.read_u16::<LittleEndian>().ok()
    }

    fn u32(&mut self) -> Option<u32> {
        self.0.read_u32::<LittleEndian>().ok()
    }

    fn u64(&mut self) -> Option<u64> {
        self.0.read_u64::<LittleEndian>().ok()
    }
}
