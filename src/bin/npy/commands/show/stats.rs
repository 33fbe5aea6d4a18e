//! `npy show --stats`

use ndnpy::{AnyArray, Cast, DType, Element, Kind, Object};

use crate::Result;
use crate::array::{Array, block_items, order_of};
use crate::number::{self, Real};

/// The statistics of an array of real numbers, or of each such field of a record.
enum Totals {
    Int(Running<i64>),
    UInt(Running<u64>),
    Float(Running<f64>),
    Fields(Vec<(String, Totals)>),
}

/// The totals of the values seen so far.
#[derive(Default)]
struct Running<T> {
    /// The least and the greatest value.
    range: Option<(T, T)>,
    sum: f64,
    count: u64,
    nans: u64,
}

pub fn has_stats(dtype: &DType) -> bool {
    !dtype.has_objects() && Totals::new(dtype).is_some()
}

/// A dict of `min`, `max`, `mean` and `nan`; for a record, a dict of those by field.
pub fn of(array: Array<'_>) -> Result<Object> {
    let header = array.header()?;
    let totals = Totals::new(header.dtype()).filter(|_| has_stats(header.dtype()));
    let mut totals = totals.ok_or_else(|| {
        format!("statistics need real numbers, but the dtype is {}", header.dtype())
    })?;
    for block in array.blocks(order_of(&header), block_items(&header), true)? {
        totals.add(&block?)?;
    }
    Ok(totals.result())
}

impl Totals {
    fn new(dtype: &DType) -> Option<Self> {
        match dtype.kind() {
            Kind::Int | Kind::Bool => Some(Self::Int(Running::default())),
            Kind::UInt => Some(Self::UInt(Running::default())),
            Kind::Float | Kind::BFloat16 => Some(Self::Float(Running::default())),
            Kind::Subarray => Self::new(dtype.subarray()?.0),
            _ => {
                let fields = dtype
                    .fields()
                    .iter()
                    .filter_map(|field| Some((field.name().into(), Self::new(field.dtype())?)));
                Some(fields.collect::<Vec<_>>())
                    .filter(|fields| !fields.is_empty())
                    .map(Self::Fields)
            }
        }
    }

    fn add(&mut self, block: &AnyArray) -> Result<()> {
        match self {
            Self::Int(running) => running.add(block, |value| value as f64),
            Self::UInt(running) => running.add(block, |value| value as f64),
            Self::Float(running) => {
                check_range(block)?;
                running.add(block, |value| value)
            }
            Self::Fields(fields) => {
                fields.iter_mut().try_for_each(|(name, totals)| totals.add(&block.field(name)?))
            }
        }
    }

    fn result(self) -> Object {
        match self {
            Self::Int(running) => running.result(Object::Int),
            Self::UInt(running) => running.result(|value| Object::BigInt(value.to_string())),
            Self::Float(running) => running.result(Object::Float),
            Self::Fields(fields) => Object::Dict(
                fields
                    .into_iter()
                    .map(|(name, totals)| (Object::Text(name), totals.result()))
                    .collect(),
            ),
        }
    }
}

/// Floats are added up as `f64`, which would turn a very large or small long double into infinity
/// or zero.
fn check_range(block: &AnyArray) -> Result<()> {
    let is_out_of_range = |value: Real| value.scale().is_some() && !value.scaled(0).is_normal();
    if number::is_long_double(block.dtype())
        && number::from_array(block)?.iter().any(|value| is_out_of_range(value.re))
    {
        return Err("statistics are computed in f64, but a long double is out of its range".into());
    }
    Ok(())
}

impl<T: Element + Copy + PartialOrd> Running<T> {
    fn add(&mut self, block: &AnyArray, as_float: impl Fn(T) -> f64) -> Result<()> {
        // A sum for each block keeps the rounding error of a long array small.
        let mut sum = 0.0;
        for value in block.to_array::<T>(Cast::Lossy)?.into_raw_vec_and_offset().0 {
            if as_float(value).is_nan() {
                self.nans += 1;
                continue;
            }
            let (least, most) = self.range.unwrap_or((value, value));
            self.range = Some((
                if value < least { value } else { least },
                if value > most { value } else { most },
            ));
            sum += as_float(value);
            self.count += 1;
        }
        self.sum += sum;
        Ok(())
    }

    fn result(self, object: impl Fn(T) -> Object) -> Object {
        let mean = Object::Float(self.sum / self.count as f64);
        let [min, max, mean] =
            self.range.map(|(least, most)| [object(least), object(most), mean]).unwrap_or_default();
        let entries =
            [("min", min), ("max", max), ("mean", mean), ("nan", Object::Int(self.nans as i64))];
        Object::Dict(entries.map(|(key, value)| (Object::Text(key.into()), value)).into())
    }
}
