//! NetCDF, classic and 4: each variable under its path, with the values that the netCDF4 package
//! gives. Where that masks a value, this has NaN.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{anyhow, bail};
use bytemuck::Pod;
use hdf5_reader::Hdf5File;
use ndnpy::{AnyArray, Cast, DType, Element, ViewElement, WritableElement};
use netcdf_reader::classic::data::NcReadType;
use netcdf_reader::{
    NcAttrValue, NcFile, NcGroup, NcReadable, NcSliceInfo, NcSliceInfoElem, NcType, NcVariable,
};

use super::foreign::{Foreign, Listed};
use super::hdf5::{lengths, storage};
use super::slabs::Slabs;
use super::window::Window;
use crate::Result;
use crate::options::OpenOptions;

/// What the NetCDF library fills unwritten floats with.
const FLOAT_FILL: f64 = 9.969_209_968_386_869e36;

pub fn read(window: &Window, options: &OpenOptions) -> Result<Vec<Listed>> {
    let file = Arc::new(NcFile::from_storage(storage(window))?);
    // Only the HDF5 layer tells how a variable of NetCDF-4 is chunked.
    let hdf5 = Hdf5File::from_storage(storage(window)).ok();
    let mut listed = Vec::new();
    let mut groups: Vec<(String, &NcGroup)> = vec![(String::new(), file.root_group()?)];
    while let Some((prefix, group)) = groups.pop() {
        for about in &group.variables {
            let path = format!("{prefix}{}", about.name);
            let dataset = hdf5.as_ref().and_then(|hdf5| hdf5.dataset(&path).ok());
            let variable = Variable {
                file: file.clone(),
                shape: lengths(&about.shape())?,
                chunk: lengths(&dataset.as_ref().and_then(|set| set.chunks()).unwrap_or_default())?,
                path: path.clone(),
            };
            listed.push((path, variable.array(about, options)));
        }
        groups.extend(
            group.groups.iter().rev().map(|inner| (format!("{prefix}{}/", inner.name), inner)),
        );
    }
    Ok(listed)
}

#[derive(Clone)]
struct Variable {
    file: Arc<NcFile>,
    path: String,
    shape: Vec<usize>,
    chunk: Vec<usize>,
}

impl Variable {
    fn array(self, about: &NcVariable, options: &OpenOptions) -> Result<Foreign> {
        // The classic format has no unsigned types, so an attribute marks them.
        let flag = about.attribute("_Unsigned").and_then(|flag| flag.value.as_string());
        let unsigned = !options.raw && flag.is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
        let about = (about, options.raw);
        // With each type goes NetCDF's default fill value. As in netCDF4, any byte is a value.
        match about.0.dtype {
            NcType::Byte if unsigned => self.numbers::<i8, u8>(about, None),
            NcType::Short if unsigned => self.numbers::<i16, u16>(about, None),
            NcType::Int if unsigned => self.numbers::<i32, u32>(about, None),
            NcType::Int64 if unsigned => self.numbers::<i64, u64>(about, None),
            NcType::Byte => self.numbers::<i8, i8>(about, None),
            NcType::Short => self.numbers::<i16, i16>(about, Some(-32767)),
            NcType::Int => self.numbers::<i32, i32>(about, Some(i32::MIN + 1)),
            NcType::Int64 => self.numbers::<i64, i64>(about, Some(i64::MIN + 2)),
            NcType::UByte => self.numbers::<u8, u8>(about, None),
            NcType::UShort => self.numbers::<u16, u16>(about, Some(u16::MAX)),
            NcType::UInt => self.numbers::<u32, u32>(about, Some(u32::MAX)),
            NcType::UInt64 => self.numbers::<u64, u64>(about, Some(u64::MAX - 1)),
            NcType::Float => self.numbers::<f32, f32>(about, Some(FLOAT_FILL as f32)),
            NcType::Double => self.numbers::<f64, f64>(about, Some(FLOAT_FILL)),
            NcType::Char => Foreign::new(&"S1".parse()?, &self.shape.clone(), move || {
                Ok(match self.file.as_classic() {
                    Some(file) => {
                        let letters = file.read_variable::<Letter>(&self.path)?;
                        letters.into_iter().map(|letter| letter.0).collect()
                    }
                    None => self.file.read_variable_raw_bytes(&self.path)?,
                })
            }),
            NcType::String => {
                options
                    .limits
                    .check(about.0.num_elements()?.saturating_mul(size_of::<String>() as u64))?;
                Foreign::of_strings(self.file.read_variable_as_strings(&self.path)?, &self.shape)
            }
            _ => Err(anyhow!("variables of user-defined types cannot be read")),
        }
    }

    /// The file stores `S`, which means `T`.
    fn numbers<S: NcReadable + Number, T: Number>(
        self,
        (about, raw): (&NcVariable, bool),
        default_fill: Option<T>,
    ) -> Result<Foreign> {
        if raw {
            return self.unchanged::<S, T>();
        }
        let mask = Mask::new::<S>(about, default_fill);
        let packing = Packing::new::<T>(about);
        let is_integer = DType::of::<T>().kind() != ndnpy::Kind::Float;
        // Integers have no NaN, so they stay integers only if none is missing.
        if is_integer && packing.is_none() && !self.has_missing::<S, T>(&mask)? {
            return self.unchanged::<S, T>();
        }
        let single =
            packing.map_or(!is_integer && size_of::<T>() == 4, |packing| packing.sum_is_single);
        let dtype = if single { DType::of::<f32>() } else { DType::of::<f64>() };
        self.decoded::<S, T>(dtype, move |stored, out| {
            // A missing value may be one that `f64` cannot hold.
            let present = |&value: &T| if mask.hides(value) { T::zeroed() } else { value };
            let present = AnyArray::new(&stored.iter().map(present).collect::<Vec<T>>())?;
            let cast = if packing.is_some() { Cast::Lossy } else { Cast::Checked };
            let values = present.to_array::<f64>(cast).map_err(|_| {
                anyhow::anyhow!("it has missing values, and integers that no float holds; `--raw` gives them as stored")
            })?;
            let values = values.iter().zip(stored).map(|(&value, &stored)| match packing {
                _ if mask.hides(stored) => f64::NAN,
                Some(packing) => packing.unpack(value),
                None => value,
            });
            if single {
                values.zip(out.as_chunks_mut().0).for_each(|(value, item)| *item = (value as f32).to_ne_bytes());
            } else {
                values.zip(out.as_chunks_mut().0).for_each(|(value, item)| *item = value.to_ne_bytes());
            }
            Ok(())
        })
    }

    fn unchanged<S: NcReadable + Number, T: Number>(self) -> Result<Foreign> {
        self.decoded::<S, T>(DType::of::<T>(), |stored, out| {
            out.copy_from_slice(bytemuck::cast_slice(stored));
            Ok(())
        })
    }

    fn decoded<S: NcReadable + Number, T: Number>(
        self,
        dtype: DType,
        decode: impl Fn(&[T], &mut [u8]) -> Result<()> + Clone + Send + Sync + 'static,
    ) -> Result<Foreign> {
        let size = dtype.item_size();
        Foreign::new(&dtype, &self.shape.clone(), move || {
            let (this, decode) = (self.clone(), decode.clone());
            Ok(Slabs::new(&self.shape, &self.chunk, size, move |ranges, out| {
                decode(bytemuck::cast_slice(&this.stored::<S>(ranges)?), out)
            }))
        })
    }

    fn stored<S: NcReadable>(&self, ranges: &[Range<usize>]) -> Result<Vec<S>> {
        let selections = ranges.iter().map(|range| NcSliceInfoElem::Slice {
            start: range.start as u64,
            end: range.end as u64,
            step: 1,
        });
        let slice = NcSliceInfo { selections: selections.collect() };
        let values = self.file.read_variable_slice(&self.path, &slice)?.into_raw_vec_and_offset().0;
        if values.len() != ranges.iter().map(Range::len).product::<usize>() {
            bail!("the data does not have the variable's shape");
        }
        Ok(values)
    }

    fn has_missing<S: NcReadable + Number, T: Number>(&self, mask: &Mask<T>) -> Result<bool> {
        for block in
            self.clone().unchanged::<S, T>()?.reader()?.blocks::<ndarray::ArrayD<T>>(1 << 18)?
        {
            if block?.iter().any(|&value| mask.hides(value)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// A character of a classic file, which the crate itself gives only as part of a UTF-8 string.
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

trait Number: Element + ViewElement + WritableElement + Pod + PartialOrd {}

impl<T: Element + ViewElement + WritableElement + Pod + PartialOrd> Number for T {}

/// The numbers of an attribute, in their own type.
fn attribute(about: &NcVariable, name: &str) -> Option<AnyArray> {
    let numbers = match &about.attribute(name)?.value {
        NcAttrValue::Bytes(values) => AnyArray::new(values),
        NcAttrValue::Shorts(values) => AnyArray::new(values),
        NcAttrValue::Ints(values) => AnyArray::new(values),
        NcAttrValue::Int64s(values) => AnyArray::new(values),
        NcAttrValue::UBytes(values) => AnyArray::new(values),
        NcAttrValue::UShorts(values) => AnyArray::new(values),
        NcAttrValue::UInts(values) => AnyArray::new(values),
        NcAttrValue::UInt64s(values) => AnyArray::new(values),
        NcAttrValue::Floats(values) => AnyArray::new(values),
        NcAttrValue::Doubles(values) => AnyArray::new(values),
        _ => return None,
    };
    numbers.ok()
}

/// Which stored values are missing.
#[derive(Clone)]
struct Mask<T> {
    missing: Vec<T>,
    least: Option<T>,
    most: Option<T>,
}

impl<T: Number> Mask<T> {
    fn new<S: Number>(about: &NcVariable, default_fill: Option<T>) -> Self {
        // As in netCDF4, an attribute counts only if the variable's type holds its values.
        let values = |name| -> Vec<T> {
            let values =
                attribute(about, name).and_then(|any| any.to_array::<S>(Cast::Checked).ok());
            values.into_iter().flatten().map(bytemuck::cast).collect()
        };
        let mut missing = values("missing_value");
        missing.extend(values("_FillValue").pop().or(default_fill));
        match values("valid_range")[..] {
            [least, most] => Self { missing, least: Some(least), most: Some(most) },
            _ => {
                Self { missing, least: values("valid_min").pop(), most: values("valid_max").pop() }
            }
        }
    }

    fn hides(&self, value: T) -> bool {
        self.missing.contains(&value)
            || self.least.is_some_and(|least| value < least)
            || self.most.is_some_and(|most| value > most)
    }
}

/// `scale_factor` and `add_offset`. Each step is rounded to the type that NumPy would compute it in.
#[derive(Clone, Copy)]
struct Packing {
    scale: f64,
    offset: f64,
    product_is_single: bool,
    sum_is_single: bool,
}

impl Packing {
    /// `None` if the values are stored as they are.
    fn new<T: Number>(about: &NcVariable) -> Option<Self> {
        let number = |name, default: f64| {
            let Some(any) = attribute(about, name) else { return Some((default, true)) };
            let value = *any.to_array::<f64>(Cast::Lossy).ok()?.first()?;
            Some((value, *any.dtype() == DType::of::<f32>()))
        };
        let (scale, scale_is_single) = number("scale_factor", 1.0)?;
        let (offset, offset_is_single) = number("add_offset", 0.0)?;
        let fits_single = size_of::<T>() <= 2 || DType::of::<T>() == DType::of::<f32>();
        let product_is_single = fits_single && scale_is_single;
        let sum_is_single = product_is_single && offset_is_single;
        (scale != 1.0 || offset != 0.0).then_some(Self {
            scale,
            offset,
            product_is_single,
            sum_is_single,
        })
    }

    fn unpack(self, stored: f64) -> f64 {
        let product = stored * self.scale;
        self.offset + if self.product_is_single { f64::from(product as f32) } else { product }
    }
}
