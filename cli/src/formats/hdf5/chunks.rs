//! Finding the chunks of an HDF5 dataset, and copying their items into place.

use std::ops::Range;

use anyhow::{Context, anyhow, bail, ensure};
use hdf5_reader::btree_v1::{BTreeV1Key, collect_btree_v1_leaves_storage};
use hdf5_reader::chunk_index::{self, ChunkEntry};
use hdf5_reader::extensible_array::collect_extensible_array_chunk_entries_storage;
use hdf5_reader::fixed_array::collect_fixed_array_chunk_entries_storage;
use hdf5_reader::messages::filter_pipeline::FilterDescription;
use hdf5_reader::messages::layout::ChunkIndexing;

use super::file::Space;
use super::{filters, lengths};
use crate::Result;

/// What a dataset's header says of its chunks.
pub struct Layout {
    pub space: Space,
    /// Where the index is.
    pub address: u64,
    /// `None` for the B-tree of old files.
    pub indexing: Option<ChunkIndexing>,
    pub chunk: Vec<u32>,
    /// The shape of the dataset.
    pub extent: Vec<u64>,
    /// The shape that it may grow to, with `u64::MAX` for no limit.
    pub room: Vec<u64>,
    pub item_size: usize,
    pub filters: Vec<FilterDescription>,
    /// Whether chunks that reach beyond the dataset were stored without filters.
    pub has_plain_edges: bool,
}

pub struct Chunks {
    layout: Layout,
    pub shape: Vec<usize>,
    /// The bytes of a decoded chunk.
    len: usize,
}

impl Chunks {
    pub fn new(layout: Layout) -> Result<Self> {
        layout.filters.iter().try_for_each(filters::check)?;
        let shape = lengths(&layout.chunk)?;
        let len = shape.iter().try_fold(layout.item_size, |len, &more| len.checked_mul(more));
        let fits = layout.extent.iter().zip(&layout.room).all(|(len, most)| len <= most);
        match len {
            Some(len @ 1..=0xffff_ffff) if fits && shape.len() == layout.extent.len().max(1) => {
                Ok(Self { layout, shape, len })
            }
            _ => Err(anyhow!("the shape of its HDF5 chunks is damaged")),
        }
    }

    /// The chunks that were written, in the order of their first items.
    pub fn index(&self) -> Result<Vec<ChunkEntry>> {
        let mut entries = self.entries().context("its HDF5 index of chunks is damaged")?;
        entries.sort_unstable_by(|a, b| a.offsets.cmp(&b.offsets));
        let is_on_grid = |entry: &ChunkEntry| {
            let mut axes = entry.offsets.iter().zip(&self.shape);
            entry.offsets.len() == self.shape.len() && axes.all(|(at, &len)| at % len as u64 == 0)
        };
        let is_unique = entries.windows(2).all(|pair| pair[0].offsets != pair[1].offsets);
        ensure!(is_unique && entries.iter().all(is_on_grid), "its HDF5 index of chunks is damaged");
        // A dataset that has shrunk may still list chunks beyond its end.
        let extent = &self.layout.extent;
        entries.retain(|entry| entry.offsets.iter().zip(extent).all(|(at, len)| at < len));
        Ok(entries)
    }

    /// An index that is an array numbers its chunks by the room of the dataset, not by its shape.
    fn entries(&self) -> Result<Vec<ChunkEntry>> {
        let Layout { ref space, address, ref chunk, ref extent, ref room, item_size, .. } =
            self.layout;
        let (storage, offset_size, length_size) =
            (&*space.storage, space.offset_size, space.length_size);
        let rank = chunk.len();
        Ok(match self.layout.indexing {
            None => {
                let leaves = collect_btree_v1_leaves_storage(
                    storage,
                    address,
                    offset_size,
                    length_size,
                    Some(rank as u32),
                    chunk,
                    None,
                )?;
                let entry = |(key, address)| match key {
                    BTreeV1Key::RawData { chunk_size, filter_mask, mut offsets } => {
                        offsets.truncate(rank);
                        Ok(ChunkEntry { address, size: chunk_size.into(), filter_mask, offsets })
                    }
                    BTreeV1Key::Group { .. } => bail!("it is the index of a group"),
                };
                leaves.into_iter().map(entry).collect::<Result<_>>()?
            }
            Some(ChunkIndexing::SingleChunk { filtered_size, filters }) => {
                vec![chunk_index::single_chunk_entry(address, filtered_size, filters, rank)]
            }
            Some(ChunkIndexing::Implicit) => chunk_index::collect_implicit_chunk_entries(
                address,
                room,
                chunk,
                item_size,
                None,
                storage.len(),
            )?,
            Some(ChunkIndexing::FixedArray { .. }) => collect_fixed_array_chunk_entries_storage(
                storage,
                address,
                offset_size,
                length_size,
                room,
                chunk,
                None,
            )?,
            Some(ChunkIndexing::ExtensibleArray { .. }) => {
                collect_extensible_array_chunk_entries_storage(
                    storage,
                    address,
                    offset_size,
                    length_size,
                    extent,
                    Some(room),
                    chunk,
                    None,
                )?
            }
            Some(ChunkIndexing::BTreeV2) => chunk_index::collect_v2_chunk_entries_storage(
                storage,
                address,
                offset_size,
                length_size,
                rank as u32,
                chunk,
                None,
            )?,
        })
    }

    /// Copies into `out` what the chunks hold of a range of each axis.
    pub fn read(
        &self,
        index: &[ChunkEntry],
        ranges: &[Range<usize>],
        out: &mut [u8],
    ) -> Result<()> {
        let Layout { extent, item_size, .. } = &self.layout;
        let first_start = (ranges[0].start - ranges[0].start % self.shape[0]) as u64;
        let from_first = &index[index.partition_point(|entry| entry.offsets[0] < first_start)..];
        for entry in from_first.iter().take_while(|entry| entry.offsets[0] < ranges[0].end as u64) {
            let corner = lengths(&entry.offsets)?;
            let overlap = |axis: usize| {
                let end = corner[axis].saturating_add(self.shape[axis]).min(extent[axis] as usize);
                corner[axis].max(ranges[axis].start)..end.min(ranges[axis].end)
            };
            let common: Vec<Range<usize>> = (0..ranges.len()).map(overlap).collect();
            if common.iter().any(Range::is_empty) {
                continue;
            }
            let chunk = self.decode(entry).context("one of its HDF5 chunks is damaged")?;
            let (last, outer) = common.split_last().context("it has no axes")?;
            let run_len = last.len() * item_size;
            let mut position: Vec<usize> = common.iter().map(|range| range.start).collect();
            loop {
                let (mut from, mut to) = (0, 0);
                for (axis, &at) in position.iter().enumerate() {
                    from = from * self.shape[axis] + (at - corner[axis]);
                    to = to * ranges[axis].len() + (at - ranges[axis].start);
                }
                out[to * item_size..][..run_len]
                    .copy_from_slice(&chunk[from * item_size..][..run_len]);
                let Some(axis) =
                    (0..outer.len()).rfind(|&axis| position[axis] + 1 < outer[axis].end)
                else {
                    break;
                };
                position[axis] += 1;
                (axis + 1..outer.len()).for_each(|later| position[later] = outer[later].start);
            }
        }
        Ok(())
    }

    fn decode(&self, entry: &ChunkEntry) -> Result<Vec<u8>> {
        let Layout { space, chunk, extent, item_size, filters, has_plain_edges, .. } = &self.layout;
        let stored_len = if entry.size == 0 { self.len as u64 } else { entry.size };
        let mut bytes = space.window.read_range(entry.address, stored_len)?;
        let mut axes = entry.offsets.iter().zip(chunk).zip(extent);
        let is_edge = axes.any(|((start, &len), end)| end - start < u64::from(len));
        let skipped = if is_edge && *has_plain_edges { u32::MAX } else { entry.filter_mask };
        // An earlier filter may have made the chunk a little longer.
        let limit = self.len + self.len / 8 + 4096;
        for (number, filter) in filters.iter().enumerate().rev() {
            if skipped.checked_shr(number as u32).is_none_or(|bits| bits & 1 == 0) {
                bytes = filters::undo(filter, &bytes, *item_size, limit)?;
            }
        }
        // Some writers end a last chunk where the dataset ends, and HDF5 reads that.
        let rows = (extent[0] - entry.offsets[0]).min(chunk[0].into()) as usize;
        let is_whole = [self.len, self.len / self.shape[0] * rows].contains(&bytes.len());
        ensure!(is_whole, "it has {} of {} bytes", bytes.len(), self.len);
        Ok(bytes)
    }
}
