//! The variables of a classic NetCDF file, in any of its three versions.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use bytemuck::Pod;
use netcdf_reader::classic::data::NcReadType;
use netcdf_reader::{
    NcAttrValue, NcAttribute, NcFile, NcSliceInfo, NcSliceInfoElem, NcType, NcVariable,
};
use serde_json::json;

use super::numbers::Variable;
use super::to_json;
use crate::Result;
use crate::formats::foreign::{Contents, Foreign};
use crate::formats::hdf5::{Attribute, lengths, storage};
use crate::formats::scalar::{Class, Scalar};
use crate::formats::slabs::Slabs;
use crate::options::OpenOptions;
use ndnpy::Window;

pub fn read(window: &Window, options: &OpenOptions) -> Result<Contents> {
    let file = NcFile::from_storage(storage(window)).context("the NetCDF header is damaged")?;
    let (file, mut contents) = (Arc::new(file), Contents::default());
    let root = file.root_group()?;
    contents.describe("", to_json(&attributes(&root.attributes), Vec::new()));
    for about in &root.variables {
        let attributes = attributes(&about.attributes);
        let dimensions = about.dimensions.iter().map(|dimension| dimension.name.clone());
        contents.describe(&about.name, to_json(&attributes, dimensions.collect()));
        contents.arrays.push((about.name.clone(), array(&file, about, &attributes, options)));
    }
    Ok(contents)
}

fn attributes(list: &[NcAttribute]) -> Vec<Attribute> {
    fn numbers<T: Pod>(class: Class, values: &[T]) -> (Scalar, &[u8]) {
        (Scalar::native(class, size_of::<T>()), bytemuck::cast_slice(values))
    }
    let attribute = |NcAttribute { name, value }: &NcAttribute| {
        let name = name.clone();
        let (scalar, bytes) = match value {
            NcAttrValue::Bytes(values) => numbers(Class::Signed, values),
            NcAttrValue::Shorts(values) => numbers(Class::Signed, values),
            NcAttrValue::Ints(values) => numbers(Class::Signed, values),
            NcAttrValue::Int64s(values) => numbers(Class::Signed, values),
            NcAttrValue::UBytes(values) => numbers(Class::Unsigned, values),
            NcAttrValue::UShorts(values) => numbers(Class::Unsigned, values),
            NcAttrValue::UInts(values) => numbers(Class::Unsigned, values),
            NcAttrValue::UInt64s(values) => numbers(Class::Unsigned, values),
            NcAttrValue::Floats(values) => numbers(Class::Float, values),
            NcAttrValue::Doubles(values) => numbers(Class::Float, values),
            text => {
                let value = json!(text.as_string().map(|text| text.replace('\0', "")));
                return Attribute { name, value, numbers: None };
            }
        };
        let value = bytes.chunks_exact(scalar.size).map(|item| scalar.to_json(item)).collect();
        Attribute { name, value, numbers: Some((scalar, bytes.to_vec())) }
    };
    list.iter().map(attribute).collect()
}

/// Fills a buffer with the items of a variable in a range of each axis.
type ReadSlab = fn(&NcFile, &str, &[Range<usize>], &mut [u8]) -> Result<()>;

fn array(
    file: &Arc<NcFile>,
    about: &NcVariable,
    attributes: &[Attribute],
    options: &OpenOptions,
) -> Result<Foreign> {
    let (class, size, read): (_, _, ReadSlab) = match about.dtype {
        NcType::Byte => (Class::Signed, 1, read_slab::<i8>),
        NcType::Short => (Class::Signed, 2, read_slab::<i16>),
        NcType::Int => (Class::Signed, 4, read_slab::<i32>),
        NcType::Int64 => (Class::Signed, 8, read_slab::<i64>),
        NcType::UByte => (Class::Unsigned, 1, read_slab::<u8>),
        NcType::UShort => (Class::Unsigned, 2, read_slab::<u16>),
        NcType::UInt => (Class::Unsigned, 4, read_slab::<u32>),
        NcType::UInt64 => (Class::Unsigned, 8, read_slab::<u64>),
        NcType::Float => (Class::Float, 4, read_slab::<f32>),
        NcType::Double => (Class::Float, 8, read_slab::<f64>),
        NcType::Char => (Class::Unsigned, 1, read_letters),
        _ => bail!("its type is none of classic NetCDF's"),
    };
    let shape = lengths(&about.shape())?;
    let (file, name, whole) = (file.clone(), about.name.clone(), shape.clone());
    let open = move || {
        let (file, name) = (file.clone(), name.clone());
        let slabs =
            Slabs::new(&whole, &[], size, move |ranges, out| read(&file, &name, ranges, out));
        Ok(Window::new(slabs)?)
    };
    if about.dtype == NcType::Char {
        return Foreign::new(&"S1".parse()?, &shape, open);
    }
    Variable { scalar: Scalar::native(class, size), shape, attributes }.array(open, options)
}

fn items<T: NcReadType>(file: &NcFile, name: &str, ranges: &[Range<usize>]) -> Result<Vec<T>> {
    let selections = ranges.iter().map(|range| NcSliceInfoElem::Slice {
        start: range.start as u64,
        end: range.end as u64,
        step: 1,
    });
    let slice = NcSliceInfo { selections: selections.collect() };
    let file = file.as_classic().context("it is no classic NetCDF file")?;
    let items = file.read_variable_slice(name, &slice);
    let items =
        items.context("its NetCDF data is damaged or cut short")?.into_raw_vec_and_offset().0;
    let count: usize = ranges.iter().map(Range::len).product();
    ensure!(items.len() == count, "its NetCDF data does not have its shape");
    Ok(items)
}

fn read_slab<T: NcReadType + Pod>(
    file: &NcFile,
    name: &str,
    ranges: &[Range<usize>],
    out: &mut [u8],
) -> Result<()> {
    out.copy_from_slice(bytemuck::cast_slice(&items::<T>(file, name, ranges)?));
    Ok(())
}

fn read_letters(file: &NcFile, name: &str, ranges: &[Range<usize>], out: &mut [u8]) -> Result<()> {
    let letters = items::<Letter>(file, name, ranges)?;
    out.iter_mut().zip(letters).for_each(|(byte, letter)| *byte = letter.0);
    Ok(())
}

/// A character, which the crate itself gives only as part of a UTF-8 string.
#[derive(Clone, Default)]
struct Letter(u8);

impl NcReadType for Letter {
    fn nc_type() -> NcType {
        NcType::Char
    }

    fn from_be_bytes(bytes: &[u8]) -> netcdf_reader::Result<Self> {
        <u8 as NcReadType>::from_be_bytes(bytes).map(Self)
    }

    fn element_size() -> usize {
        1
    }
}
