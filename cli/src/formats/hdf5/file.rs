//! An HDF5 file as objects, each a list of messages, and the heaps that those point into.

use std::cell::{Cell, RefCell};
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use hdf5_reader::RangeRequestStorage;
use hdf5_reader::btree_v2::{BTreeV2Header, BTreeV2Record, collect_btree_v2_records_storage};
use hdf5_reader::checksum::jenkins_lookup3;
use hdf5_reader::fractal_heap::FractalHeap;
use hdf5_reader::global_heap::GlobalHeapCollection;
use hdf5_reader::io::Cursor;
use hdf5_reader::messages::shared::{self, SharedMessage};
use hdf5_reader::messages::{MSG_CONTINUATION, MSG_DATA_LAYOUT, MSG_NIL, MSG_SHARED_TABLE};
use hdf5_reader::storage::DynStorage;
use hdf5_reader::superblock::Superblock;

use crate::Result;
use crate::formats::foreign::has_bytes;
use crate::options::Limits;
use ndnpy::Window;

pub const MAGIC: &[u8] = b"\x89HDF\r\n\x1a\n";
/// The flag of a message that only says where the real one is.
pub const SHARED: u8 = 2;

pub fn storage(file: &Window) -> DynStorage {
    let file = file.clone();
    Arc::new(RangeRequestStorage::new(file.len(), move |start, len| {
        Ok(file.read_range(start, len as u64)?)
    }))
}

/// The bytes that addresses count from, and how many bytes an address and a length take.
#[derive(Clone)]
pub struct Space {
    pub window: Window,
    pub storage: DynStorage,
    pub offset_size: u8,
    pub length_size: u8,
}

impl Space {
    pub fn is_defined(&self, address: u64) -> bool {
        !Cursor::is_undefined_offset(address, self.offset_size)
    }

    /// Applies one of the crate's parsers of messages.
    pub fn parse<T>(
        &self,
        parser: fn(&mut Cursor<'_>, u8, u8, usize) -> hdf5_reader::error::Result<T>,
        body: &[u8],
    ) -> Result<T> {
        let message =
            parser(&mut Cursor::new(body), self.offset_size, self.length_size, body.len());
        message.context("its HDF5 header is damaged, or of an unknown version")
    }
}

pub struct Message {
    pub kind: u16,
    pub flags: u8,
    pub body: Vec<u8>,
}

/// A group, a dataset or a named type.
pub struct Object {
    pub address: u64,
    pub messages: Vec<Message>,
}

impl Object {
    pub fn is_dataset(&self) -> bool {
        self.find(MSG_DATA_LAYOUT).is_some()
    }

    pub fn find(&self, kind: u16) -> Option<&Message> {
        self.messages.iter().find(|message| message.kind == kind)
    }
}

pub struct File {
    pub space: Space,
    pub limits: Limits,
    superblock: Superblock,
    /// The items of variable length, by the address of their heap and their number in it.
    heaps: RefCell<HashMap<u64, HashMap<u16, Vec<u8>>>>,
    /// The memory that headers, attributes and strings may still take. Any number of references can
    /// point at the same bytes, so the size of the file is no bound by itself.
    budget: Cell<u64>,
}

impl File {
    pub fn open(file: &Window, limits: Limits) -> Result<Self> {
        let mut base = 0;
        while !has_bytes(file, base, MAGIC)? {
            base = (2 * base).max(512);
            if base >= file.len() {
                ensure!(!has_bytes(file, 0, b"\x0e\x03\x13\x01")?, "HDF4 files cannot be read");
                bail!("it has the name of an HDF5 or NetCDF file, but not the signature of one");
            }
        }
        let window = file.part(base, file.len() - base)?;
        let storage = storage(&window);
        let superblock = Superblock::parse_from_storage(&*storage)
            .context("the start of the HDF5 file is damaged")?;
        let Superblock { offset_size, length_size, .. } = superblock;
        let budget = Cell::new(file.len().saturating_mul(64).saturating_add(512 << 20));
        let space = Space { window, storage, offset_size, length_size };
        Ok(Self { space, limits, superblock, heaps: RefCell::default(), budget })
    }

    pub fn root_address(&self) -> Result<u64> {
        Ok(self.superblock.root_object_header_address()?)
    }

    pub fn charge(&self, bytes: usize) -> Result<()> {
        let left = self.budget.get().checked_sub(bytes as u64);
        self.budget
            .set(left.context("it would take far more memory than the HDF5 file has bytes")?);
        Ok(())
    }

    /// Splits an object's header into its messages, so that one of an unknown kind harms no other.
    pub fn object(&self, address: u64) -> Result<Object> {
        let messages = self.messages(address).context("its HDF5 header is damaged")?;
        Ok(Object { address, messages })
    }

    fn messages(&self, address: u64) -> Result<Vec<Message>> {
        let Space { window, offset_size, length_size, .. } = &self.space;
        let start =
            window.read_range(address, window.len().saturating_sub(address).clamp(1, 40))?;
        let mut cursor = Cursor::new(&start);
        let is_old = !start.starts_with(b"OHDR");
        // Each block has an address, a length, and a number of bytes before its first message.
        let (first_block, has_order) = if is_old {
            ensure!(start[0] == 1, "it has no signature");
            cursor.skip(8)?;
            ((address, 16 + u64::from(cursor.read_u32_le()?), 16), false)
        } else {
            cursor.skip(5)?;
            let flags = cursor.read_u8()?;
            let (has_times, has_thresholds) = (flags & 0x20 != 0, flags & 0x10 != 0);
            cursor.skip(16 * usize::from(has_times) + 4 * usize::from(has_thresholds))?;
            let len = cursor.read_uvar(1 << (flags & 3))?;
            let prefix = cursor.position();
            ((address, len.saturating_add(prefix + 4), prefix), flags & 4 != 0)
        };
        let (mut blocks, mut seen) = (VecDeque::from([first_block]), HashSet::new());
        let mut messages = Vec::new();
        while let Some((address, len, prefix)) = blocks.pop_front() {
            ensure!(seen.insert(address), "it continues in a circle");
            let block = window.read_range(address, len)?;
            self.charge(block.len())?;
            let mut cursor = Cursor::new(if is_old { &block } else { without_checksum(&block)? });
            cursor.skip(prefix as usize)?;
            let padding = if is_old { 3 } else { 2 * usize::from(has_order) };
            let kind_len = if is_old { 2 } else { 1 };
            while cursor.remaining() as usize >= kind_len + 3 + padding {
                let kind = cursor.read_uvar(kind_len)? as u16;
                let (len, flags) = (cursor.read_u16_le()?, cursor.read_u8()?);
                cursor.skip(padding)?;
                let body = cursor.read_bytes(len.into())?;
                if kind == MSG_CONTINUATION {
                    let mut next = Cursor::new(body);
                    let address = next.read_offset(*offset_size)?;
                    let len = next.read_length(*length_size)?;
                    blocks.push_back((address, len, if is_old { 0 } else { 4 }));
                } else if kind != MSG_NIL {
                    messages.push(Message { kind, flags, body: body.to_vec() });
                }
            }
        }
        Ok(messages)
    }

    /// The body of an object's message of this kind, wherever it is kept.
    pub fn body(&self, object: &Object, kind: u16) -> Result<Option<Vec<u8>>> {
        let resolve = |own: &Message| self.resolve(kind, own.flags & SHARED != 0, &own.body);
        object.find(kind).map(resolve).transpose()
    }

    pub fn resolve(&self, kind: u16, is_shared: bool, body: &[u8]) -> Result<Vec<u8>> {
        if !is_shared {
            return Ok(body.to_vec());
        }
        let Space { offset_size, length_size, .. } = self.space;
        let resolve = || match shared::parse(
            &mut Cursor::new(body),
            kind,
            offset_size,
            length_size,
            body.len(),
        )? {
            SharedMessage::SharedInSohm { heap_id, .. } => self.shared_message(kind, &heap_id),
            SharedMessage::SharedInOhdr { address, .. } => {
                let mut messages = self.messages(address)?.into_iter();
                let own = messages.find(|own| own.kind == kind && own.flags & SHARED == 0);
                Ok(own.context("it is missing")?.body)
            }
        };
        resolve().context("a shared part of its HDF5 header is damaged")
    }

    /// A file can keep equal messages once, in a heap for each set of kinds.
    pub fn shared_message(&self, kind: u16, id: &[u8]) -> Result<Vec<u8>> {
        let Space { window, storage, offset_size, length_size } = &self.space;
        let extension = self.object(self.superblock.extension_address.unwrap_or(u64::MAX))?;
        let table = extension.find(MSG_SHARED_TABLE).context("its table is missing")?;
        let table = self.space.parse(hdf5_reader::messages::shared_table::parse, &table.body)?;
        let entry_len = 14 + 2 * usize::from(*offset_size);
        let len = entry_len as u64 * u64::from(table.num_indices);
        let entries = window.read_range(table.table_address.saturating_add(4), len)?;
        let entry = entries
            .chunks_exact(entry_len)
            .find(|entry| u16::from_le_bytes([entry[2], entry[3]]) >> kind & 1 == 1)
            .context("its heap is missing")?;
        let mut cursor = Cursor::new(&entry[entry_len - usize::from(*offset_size)..]);
        let address = cursor.read_offset(*offset_size)?;
        let heap = FractalHeap::parse_at_storage(&**storage, address, *offset_size, *length_size)?;
        Ok(heap.get_object_storage(id, &**storage, *offset_size, *length_size)?)
    }

    /// The links or the attributes of an object that has too many for its header. Attributes come
    /// in the order in which they were made, if that is known.
    pub fn dense_messages(&self, kind: u16, heap: u64, index: u64) -> Result<Vec<Vec<u8>>> {
        if !self.space.is_defined(heap) {
            return Ok(Vec::new());
        }
        let Space { ref storage, offset_size, length_size, .. } = self.space;
        let storage = &**storage;
        let heap = FractalHeap::parse_at_storage(storage, heap, offset_size, length_size)?;
        let index = BTreeV2Header::parse_at_storage(storage, index, offset_size, length_size)?;
        let records = collect_btree_v2_records_storage(
            storage,
            &index,
            offset_size,
            length_size,
            None,
            &[],
            None,
        )?;
        let (mut cache, mut bodies) = (Default::default(), Vec::new());
        for record in records {
            let (id, flags, order) = match record {
                BTreeV2Record::LinkNameHash { heap_id, .. } => (heap_id, 0, 0),
                BTreeV2Record::AttributeNameHash { heap_id, flags, creation_order, .. } => {
                    (heap_id, flags, creation_order)
                }
                _ => bail!("its index is of the wrong kind"),
            };
            let body = if flags & SHARED != 0 {
                self.shared_message(kind, &id)?
            } else {
                heap.get_object_storage_cached(&id, storage, offset_size, length_size, &mut cache)?
            };
            self.charge(body.len())?;
            bodies.push((order, body));
        }
        bodies.sort_by_key(|&(order, _)| order);
        Ok(bodies.into_iter().map(|(_, body)| body).collect())
    }

    /// The bytes that an item of variable length refers to.
    pub fn heap_item(&self, reference: &[u8], element_size: usize) -> Result<Vec<u8>> {
        const DAMAGED: &str = "its HDF5 heap is damaged";
        let Space { ref storage, offset_size, length_size, .. } = self.space;
        let mut cursor = Cursor::new(reference);
        let len = (cursor.read_u32_le()? as usize).saturating_mul(element_size);
        let (address, number) = (cursor.read_offset(offset_size)?, cursor.read_u32_le()?);
        if len == 0 || address == 0 {
            return Ok(Vec::new());
        }
        let mut heaps = self.heaps.borrow_mut();
        let heap = match heaps.entry(address) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                // A shorter length is padded to 8 bytes here, which the crate overlooks.
                let heap = GlobalHeapCollection::parse_at_storage(
                    &**storage,
                    address,
                    offset_size,
                    length_size.max(8),
                );
                let items = heap.context(DAMAGED)?.objects;
                self.charge(items.iter().map(|item| item.data.len()).sum())?;
                place.insert(items.into_iter().map(|item| (item.index, item.data)).collect())
            }
        };
        let item = u16::try_from(number).ok().and_then(|number| heap.get(&number)?.get(..len));
        let item = item.context(DAMAGED)?;
        self.charge(len)?;
        Ok(item.to_vec())
    }
}

fn without_checksum(block: &[u8]) -> Result<&[u8]> {
    match block.split_last_chunk() {
        Some((rest, &sum)) if jenkins_lookup3(rest) == u32::from_le_bytes(sum) => Ok(rest),
        _ => bail!("its checksum is wrong"),
    }
}
