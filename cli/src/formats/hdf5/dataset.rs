//! An HDF5 dataset: its type, its shape, and where its items are.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use hdf5_reader::messages::dataspace::{self, DataspaceType};
use hdf5_reader::messages::layout::{self, DataLayout};
use hdf5_reader::messages::{
    MSG_DATA_LAYOUT, MSG_DATASPACE, MSG_DATATYPE, MSG_EXTERNAL_FILES, MSG_FILL_VALUE,
    MSG_FILL_VALUE_OLD, MSG_FILTER_PIPELINE, fill_value, filter_pipeline,
};
use ndnpy::ReadAt;

use super::chunks::{self, Chunks};
use super::datatype::Datatype;
use super::file::{File, Object};
use super::widening::{Step, Widening};
use super::{Tree, lengths};
use crate::Result;
use crate::error::catch_panic;
use crate::formats::foreign::Foreign;
use crate::formats::slabs::Slabs;
use ndnpy::Window;

#[derive(Clone)]
enum Place {
    /// One run of items in C order.
    Run(Window),
    Chunks(Arc<Chunks>),
    /// Nothing was ever written.
    Nowhere,
}

#[derive(Clone)]
pub struct Dataset {
    pub datatype: Arc<Datatype>,
    pub shape: Vec<usize>,
    /// Whether it has no shape at all. It then counts as an empty array.
    pub is_null: bool,
    /// Whether each axis can grow without limit.
    pub is_unlimited: Vec<bool>,
    /// The item that stands wherever none was written. If it is empty, that item is zeros.
    fill: Vec<u8>,
    place: Place,
}

impl Dataset {
    pub fn open(file: &File, object: &Object) -> Result<Self> {
        catch_panic(|| Self::parse(file, object))
    }

    fn parse(file: &File, object: &Object) -> Result<Self> {
        let space = &file.space;
        let required = |kind| file.body(object, kind)?.context("its HDF5 header is incomplete");
        let datatype = Datatype::parse(&required(MSG_DATATYPE)?)?;
        let extent = space.parse(dataspace::parse, &required(MSG_DATASPACE)?)?;
        let is_null = extent.dataspace_type == DataspaceType::Null;
        let shape = if is_null { vec![0] } else { lengths(&extent.dims)? };
        let len = byte_len(&shape, datatype.size())?;
        let most = extent.max_dims.unwrap_or_else(|| extent.dims.clone());
        let unlimited = u64::MAX >> (64 - 8 * u32::from(space.length_size.min(8)));
        let is_unlimited: Vec<bool> = most.iter().map(|&len| len >= unlimited).collect();
        if object.find(MSG_EXTERNAL_FILES).is_some() {
            bail!("an HDF5 dataset whose values are in other files cannot be read");
        }
        let mut message = required(MSG_DATA_LAYOUT)?;
        let place = match parse_layout(file, &mut message)? {
            _ if len == 0 => Place::Nowhere,
            DataLayout::Compact { data } => {
                let window = Window::new(data)?;
                Place::Run(window.part(0, len).ok().context("its HDF5 header is cut short")?)
            }
            DataLayout::Contiguous { address, .. } | DataLayout::Chunked { address, .. }
                if !space.is_defined(address) =>
            {
                Place::Nowhere
            }
            DataLayout::Contiguous { address, size } => {
                // Before the third version, the size is not stored.
                ensure!(message[0] < 3 || size >= len, "its HDF5 data is smaller than its shape");
                Place::Run(space.window.part(address, len)?)
            }
            DataLayout::Chunked { address, mut dims, chunk_indexing, .. } => {
                // The size of an item may follow as one more length.
                dims.truncate(shape.len());
                let filters = match file.body(object, MSG_FILTER_PIPELINE)? {
                    Some(body) => space.parse(filter_pipeline::parse, &body)?.filters,
                    None => Vec::new(),
                };
                let room = most.iter().zip(&is_unlimited);
                Place::Chunks(Arc::new(Chunks::new(chunks::Layout {
                    space: space.clone(),
                    address,
                    indexing: chunk_indexing,
                    chunk: dims,
                    extent: extent.dims,
                    room: room.map(|(&len, &grows)| if grows { u64::MAX } else { len }).collect(),
                    item_size: datatype.size(),
                    filters,
                    has_plain_edges: message[0] >= 4 && message[2] & 1 != 0,
                })?))
            }
        };
        let fill = match place {
            Place::Run(_) => Vec::new(),
            _ => fill(file, object)?,
        };
        ensure!(fill.is_empty() || fill.len() == datatype.size(), "its HDF5 fill value is damaged");
        Ok(Self { datatype: Arc::new(datatype), shape, is_null, is_unlimited, fill, place })
    }

    /// Lengthens unlimited axes. The new items are `fill`, unless the dataset has its own.
    pub fn grow(&mut self, shape: Vec<usize>, fill: Vec<u8>) -> Result<()> {
        if shape != self.shape {
            byte_len(&shape, self.datatype.size())?;
            ensure!(!matches!(self.place, Place::Run(_)), "its length does not fit its dimension");
            self.shape = shape;
            if self.fill.is_empty() {
                self.fill = fill;
            }
        }
        Ok(())
    }

    /// The items as they are stored, in C order.
    pub fn stored(&self) -> Result<Window> {
        let (size, fill) = (self.datatype.size(), self.fill.clone());
        let write_fill = move |out: &mut [u8]| {
            if fill.iter().any(|&byte| byte != 0) {
                out.chunks_exact_mut(size).for_each(|item| item.copy_from_slice(&fill));
            }
        };
        let slabs = match &self.place {
            Place::Run(window) => return Ok(window.clone()),
            Place::Nowhere => Slabs::flat(self.shape.iter().product(), size, move |_, out| {
                write_fill(out);
                Ok(())
            }),
            Place::Chunks(chunks) => {
                let (chunks, index) = (chunks.clone(), catch_panic(|| chunks.index())?);
                Slabs::new(&self.shape, &chunks.shape.clone(), size, move |ranges, out| {
                    write_fill(out);
                    chunks.read(&index, ranges, out)
                })
            }
        };
        Ok(Window::new(slabs)?)
    }

    pub fn array(self, tree: &Tree) -> Result<Foreign> {
        // As in h5py, the axes of a type that is an array follow those of the dataset.
        let (mut item, mut shape) = (&*self.datatype, self.shape.clone());
        while let Datatype::Array { shape: more, item: inner, .. } = item {
            shape.extend(more);
            item = inner;
        }
        if !item.widens() {
            return Foreign::new(&item.dtype()?, &shape, move || self.normalized());
        }
        let (stored_size, mut all) = (item.size(), Vec::new());
        let len = byte_len(&shape, stored_size)?;
        if item.has_texts() {
            tree.file.limits.check(len)?;
            tree.file.charge(len as usize)?;
            all = self.stored()?.read_range(0, len)?;
        }
        let widening = match catch_panic(|| Widening::new(tree, item, &all))? {
            Widening { step: Step::Strings(texts), .. } => {
                return Foreign::of_strings(texts, &shape);
            }
            other => Arc::new(other),
        };
        let (count, dtype) = (len as usize / stored_size, widening.dtype.clone());
        Foreign::new(&dtype, &shape, move || {
            let (source, widening) = (self.normalized()?, widening.clone());
            let size = widening.dtype.item_size();
            Ok(Slabs::flat(count, size, move |items, out| {
                let [start, len] = [items.start, items.len()].map(|n| (n * stored_size) as u64);
                let stored = source.read_range(start, len)?;
                let pairs = stored.chunks_exact(stored_size).zip(out.chunks_exact_mut(size));
                items.zip(pairs).for_each(|(index, (item, out))| widening.write(index, item, out));
                Ok(())
            }))
        })
    }

    fn normalized(&self) -> Result<Window> {
        let (stored, datatype) = (self.stored()?, self.datatype.clone());
        if datatype.is_plain() {
            return Ok(stored);
        }
        let size = datatype.size();
        let slabs = Slabs::flat(self.shape.iter().product(), size, move |items, out| {
            stored.fill_at(out, items.start as u64 * size as u64)?;
            datatype.normalize(out);
            Ok(())
        });
        Ok(Window::new(slabs)?)
    }
}

/// An axis of no length must not hide that the others overflow.
fn byte_len(shape: &[usize], size: usize) -> Result<u64> {
    let len = shape.iter().try_fold(size, |len, &more| len.checked_mul(more.max(1)));
    let len = len.context("its shape is too large")?;
    Ok(if shape.contains(&0) { 0 } else { len as u64 })
}

fn parse_layout(file: &File, message: &mut [u8]) -> Result<DataLayout> {
    match message {
        [4..=u8::MAX, 3, ..] => {
            bail!("a virtual HDF5 dataset cannot be read; read those that it maps")
        }
        // The crate expects an address here, which there is not.
        [1 | 2, rank, 0, rest @ ..] => {
            let data = rest.get(5 + 4 * usize::from(*rank) + 4..).unwrap_or_default();
            return Ok(DataLayout::Compact { data: data.to_vec() });
        }
        // These versions are laid out alike, but the crate skips too few bytes of the second.
        [version @ 2, ..] => *version = 1,
        _ => {}
    }
    Ok(file.space.parse(layout::parse, message)?.layout)
}

fn fill(file: &File, object: &Object) -> Result<Vec<u8>> {
    let message = if let Some(body) = file.body(object, MSG_FILL_VALUE)? {
        file.space.parse(fill_value::parse_new, &body)?
    } else if let Some(body) = file.body(object, MSG_FILL_VALUE_OLD)? {
        file.space.parse(fill_value::parse_old, &body)?
    } else {
        return Ok(Vec::new());
    };
    Ok(message.value.unwrap_or_default())
}
