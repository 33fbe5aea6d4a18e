//! HDF5: each dataset under its path, with the dtype and the values that h5py gives.

use std::sync::{Arc, Mutex};

use anyhow::{Context, anyhow, bail};
use hdf5_reader::error::Result as Hdf5Result;
use hdf5_reader::group::Group;
use hdf5_reader::storage::DynStorage;
use hdf5_reader::{
    ByteOrder, CompoundField, Dataset, Datatype, ExternalLinkResolver, H5Type, Hdf5File,
    RangeRequestStorage, SliceInfo, SliceInfoElem, StringPadding, StringSize, VarLenKind,
};
use ndnpy::DType;

use super::foreign::{Foreign, Listed};
use super::slabs::Slabs;
use super::window::Window;
use crate::options::{Limits, OpenOptions};
use crate::{Result, dtypes};

/// Links can make a small file list any number of paths.
const MAX_PATHS: usize = 1_000_000;
const MAX_DEPTH: usize = 100;

pub fn storage(file: &Window) -> DynStorage {
    let file = file.clone();
    let len = file.len();
    Arc::new(RangeRequestStorage::new(len, move |start, len| {
        Ok(file.read_range(start, len as u64)?)
    }))
}

pub fn is_netcdf(file: &Window) -> Result<bool> {
    let root = Hdf5File::from_storage(storage(file))?.root_group()?;
    Ok(root.attribute("_NCProperties").is_ok())
}

/// Notes the files that links lead to, and opens none. The crate would pass over them in silence.
#[derive(Default)]
struct LinkedFiles(Mutex<std::collections::BTreeSet<String>>);

impl ExternalLinkResolver for LinkedFiles {
    fn resolve_external_link(&self, file_name: &str) -> Hdf5Result<Option<Hdf5File>> {
        self.0.lock().iter_mut().for_each(|names| _ = names.insert(file_name.to_owned()));
        Ok(None)
    }
}

pub fn read(file: &Window, options: &OpenOptions) -> Result<Vec<Listed>> {
    let linked = Arc::new(LinkedFiles::default());
    let settings = hdf5_reader::OpenOptions::default().with_external_link_resolver(linked.clone());
    let root = Hdf5File::from_storage_with_options(storage(file), settings)?.root_group()?;
    let mut walk =
        Walk { listed: Vec::new(), ancestors: Vec::new(), paths: 0, limits: options.limits };
    walk.visit(&root, "")?;
    for name in linked.0.lock().map_err(|error| anyhow!("{error}"))?.iter() {
        let why = "a link to another file is not followed; open that file itself";
        walk.listed.push((format!("link to {name}"), Err(anyhow!(why))));
    }
    Ok(walk.listed)
}

struct Walk {
    listed: Vec<Listed>,
    /// The addresses of the groups that are being visited.
    ancestors: Vec<u64>,
    paths: usize,
    limits: Limits,
}

impl Walk {
    fn visit(&mut self, group: &Group, prefix: &str) -> Result<()> {
        if self.ancestors.contains(&group.address()) {
            return Ok(());
        }
        let (groups, datasets) = group.member_names()?;
        self.paths += groups.len() + datasets.len();
        if self.paths > MAX_PATHS || self.ancestors.len() > MAX_DEPTH {
            bail!("it has over {MAX_PATHS} paths, or over {MAX_DEPTH} levels");
        }
        for name in datasets {
            let array = group.dataset(&name).map_err(Into::into);
            self.listed.push((format!("{prefix}{name}"), array.and_then(|set| self.array(set))));
        }
        self.ancestors.push(group.address());
        for name in groups {
            self.visit(&group.group(&name)?, &format!("{prefix}{name}/"))?;
        }
        self.ancestors.pop();
        Ok(())
    }

    fn array(&self, dataset: Dataset) -> Result<Foreign> {
        let shape = lengths(dataset.shape())?;
        let mut padding = None;
        let dtype = match *dataset.dtype() {
            Datatype::VarLen { kind: VarLenKind::String, .. } => {
                self.limits.check(dataset.raw_byte_len()? as u64)?;
                return Foreign::of_strings(dataset.read_strings()?, &shape);
            }
            Datatype::String { size: StringSize::Fixed(len), padding: own, .. } => {
                padding = Some(own);
                format!("S{len}").parse()?
            }
            _ => dtype_of(dataset.dtype())?,
        };
        check_bit_layout(&dataset)?;
        let size = dtype.item_size();
        if size != dataset.raw_element_size()? {
            bail!("the size of its items does not fit their type");
        }
        let chunk = lengths(&dataset.chunks().unwrap_or_default())?;
        let (dataset, whole) = (Arc::new(dataset), shape.clone());
        Foreign::new(&dtype, &shape, move || {
            let dataset = dataset.clone();
            Ok(Slabs::new(&whole, &chunk, size, move |ranges, out| {
                read_items(&dataset, ranges, size, out)?;
                if let Some(padding) = padding {
                    out.chunks_exact_mut(size).for_each(|text| pad_with_zeros(text, padding));
                }
                Ok(())
            }))
        })
    }
}

pub fn lengths<T: Copy + Into<u64>>(lens: &[T]) -> Result<Vec<usize>> {
    lens.iter().map(|&len| Ok(usize::try_from(len.into())?)).collect()
}

fn dtype_of(datatype: &Datatype) -> Result<DType> {
    let number = |order: ByteOrder, kind: char, size: u8| {
        let order = if order == ByteOrder::BigEndian { '>' } else { '<' };
        Ok(format!("{order}{kind}{size}").parse()?)
    };
    let unreadable = |what: &str| Err(anyhow!("{what} cannot be read"));
    match *datatype {
        Datatype::FixedPoint { size, signed: true, byte_order } => number(byte_order, 'i', size),
        Datatype::FixedPoint { size, byte_order, .. } | Datatype::Bitfield { size, byte_order } => {
            number(byte_order, 'u', size)
        }
        Datatype::FloatingPoint { size: size @ ..=8, byte_order } => number(byte_order, 'f', size),
        Datatype::FloatingPoint { .. } => unreadable("long doubles"),
        Datatype::String { padding: StringPadding::SpacePad, .. } => {
            unreadable("fields of text that is padded with spaces")
        }
        Datatype::String { size: StringSize::Fixed(len), .. } => Ok(format!("S{len}").parse()?),
        Datatype::Enum { ref base, ref members } => {
            let values: Vec<_> = members.iter().map(|one| (&*one.name, &one.value[..])).collect();
            // This is how h5py stores a bool.
            if values == [("FALSE", &[0][..]), ("TRUE", &[1])] {
                return Ok(DType::of::<bool>());
            }
            dtype_of(base)
        }
        Datatype::Array { ref base, ref dims } => {
            dtypes::subarray(&dtype_of(base)?, &lengths(dims)?)
        }
        Datatype::Compound { size, ref fields } => compound(size as usize, fields),
        Datatype::Opaque { size, .. } => Ok(format!("V{size}").parse()?),
        Datatype::String { .. } | Datatype::VarLen { .. } => unreadable("items of variable length"),
        Datatype::Reference { .. } => unreadable("references"),
    }
}

fn compound(size: usize, fields: &[CompoundField]) -> Result<DType> {
    // This is how h5py stores a complex number.
    if let [real, imaginary] = fields
        && let Datatype::FloatingPoint { size: half @ (4 | 8), byte_order } = real.datatype
        && (&*real.name, real.byte_offset, &*imaginary.name) == ("r", 0, "i")
        && (imaginary.datatype == real.datatype && size == 2 * usize::from(half))
    {
        let order = if byte_order == ByteOrder::BigEndian { '>' } else { '<' };
        return Ok(format!("{order}c{size}").parse()?);
    }
    let mut fields: Vec<&CompoundField> = fields.iter().collect();
    fields.sort_by_key(|field| field.byte_offset);
    let (mut parts, mut end) = (Vec::new(), 0);
    let padding = |from: usize, to: usize| -> Result<Option<(&str, DType)>> {
        let len = to.checked_sub(from).context("its fields overlap")?;
        Ok(if len == 0 { None } else { Some(("", format!("V{len}").parse()?)) })
    };
    for field in fields {
        let (offset, dtype) = (field.byte_offset as usize, dtype_of(&field.datatype)?);
        parts.extend(padding(end, offset)?);
        end = offset + dtype.item_size();
        parts.push((&field.name, dtype));
    }
    parts.extend(padding(end, size)?);
    dtypes::record(parts.iter().map(|(name, dtype)| (*name, dtype)))
}

/// HDF5 lets a number have any layout of bits, such as 12 of 16 or that of `bfloat16`. The crate
/// does not tell, so the properties in the stored datatype are compared with the usual ones.
fn check_bit_layout(dataset: &Dataset) -> Result<()> {
    // The offset and the number of the bits; for a float, also where its exponent is, and its length.
    let usual = match *dataset.dtype() {
        Datatype::FixedPoint { size, .. } => vec![0, 0, size.wrapping_mul(8), 0],
        Datatype::FloatingPoint { size: 2, .. } => vec![0, 0, 16, 0, 10, 5],
        Datatype::FloatingPoint { size: 4, .. } => vec![0, 0, 32, 0, 23, 8],
        Datatype::FloatingPoint { .. } => vec![0, 0, 64, 0, 52, 11],
        _ => return Ok(()),
    };
    match dataset.raw_datatype()?.get(8..) {
        Some(properties) if properties.starts_with(&usual) => Ok(()),
        _ => Err(anyhow!("numbers with an unusual layout of bits cannot be read")),
    }
}

fn pad_with_zeros(text: &mut [u8], padding: StringPadding) {
    let len = match padding {
        StringPadding::SpacePad => {
            text.iter().rposition(|&byte| byte != b' ').map_or(0, |at| at + 1)
        }
        _ => text
            .iter()
            .position(|&byte| byte == 0)
            .filter(|_| padding == StringPadding::NullTerminate)
            .unwrap_or(text.len()),
    };
    text[len..].fill(0);
}

/// An item as its stored bytes. The crate reads a part of a dataset only as items of some type.
#[derive(Clone)]
struct Item<B>(B);

impl<B: for<'a> TryFrom<&'a [u8]> + Clone + Send> H5Type for Item<B> {
    fn hdf5_type() -> Datatype {
        Datatype::Opaque { size: size_of::<B>() as u32, tag: String::new() }
    }

    fn from_bytes(bytes: &[u8], _: &Datatype) -> Hdf5Result<Self> {
        let wrong_size =
            |_| hdf5_reader::error::Error::InvalidData("an item's size is wrong".into());
        B::try_from(bytes).map(Self).map_err(wrong_size)
    }

    fn element_size(datatype: &Datatype) -> usize {
        hdf5_reader::dtype_element_size(datatype).unwrap_or(0)
    }
}

fn read_items(
    dataset: &Dataset,
    ranges: &[std::ops::Range<usize>],
    size: usize,
    out: &mut [u8],
) -> Result<()> {
    fn read_as<B>(dataset: &Dataset, slice: &SliceInfo, size: usize, out: &mut [u8]) -> Result<()>
    where
        B: for<'a> TryFrom<&'a [u8]> + AsRef<[u8]> + Clone + Send,
    {
        let items = dataset.read_slice::<Item<B>>(slice)?.into_raw_vec_and_offset().0;
        for (item, place) in items.iter().zip(out.chunks_exact_mut(size)) {
            place.copy_from_slice(item.0.as_ref());
        }
        Ok(())
    }
    if out.len() == dataset.raw_byte_len()? {
        return Ok(dataset.read_raw_bytes_into(out)?);
    }
    let selections = ranges.iter().map(|range| SliceInfoElem::Slice {
        start: range.start as u64,
        end: range.end as u64,
        step: 1,
    });
    let slice = SliceInfo { selections: selections.collect() };
    match size {
        1 => read_as::<[u8; 1]>(dataset, &slice, size, out),
        2 => read_as::<[u8; 2]>(dataset, &slice, size, out),
        4 => read_as::<[u8; 4]>(dataset, &slice, size, out),
        8 => read_as::<[u8; 8]>(dataset, &slice, size, out),
        _ => read_as::<Vec<u8>>(dataset, &slice, size, out),
    }
}
