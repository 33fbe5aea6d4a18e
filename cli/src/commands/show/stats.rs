//! `npy show --stats`

use anyhow::bail;
use ndarray::{ArrayD, ArrayView1, Axis, Slice, Zip};
use ndnpy::{AnyArray, Cast, DType, Dataset, Element, Kind, Object, WritableElement};

use crate::Result;
use crate::blocks::{self, for_each_block};
use crate::number::{self, Real};

/// The statistics of an array of real numbers, or of each such field of a record.
enum Totals {
    Int(Lanes<i64>),
    UInt(Lanes<u64>),
    Float(Lanes<f64>),
    Fields(Vec<(String, Totals)>),
}

/// Totals for each lane along an axis, or without an axis for the whole array.
struct Lanes<T> {
    axis: Option<usize>,
    totals: ArrayD<Running<T>>,
}

/// The totals of the values seen so far.
#[derive(Clone, Default)]
struct Running<T> {
    /// The least and the greatest value.
    range: Option<(T, T)>,
    sum: f64,
    /// The sum of the squared distances from the mean.
    squares: f64,
    count: u64,
    nans: u64,
}

pub fn has_stats(dtype: &DType) -> bool {
    !dtype.has_objects() && matches!(Totals::new(dtype, &[], None), Ok(Some(_)))
}

/// A dict of `min`, `max`, `mean`, `nan` and `std`; for a record, a dict of those by field.
pub fn of(array: &Dataset, axis: Option<isize>) -> Result<Object> {
    let header = array.selected_header()?;
    let axis = axis.map(|axis| blocks::axis(axis, header.shape().len())).transpose()?;
    let totals = Totals::new(header.dtype(), header.shape(), axis)?;
    let mut totals = totals.filter(|_| has_stats(header.dtype())).ok_or_else(|| {
        anyhow::anyhow!("statistics need real numbers, but the dtype is {}", header.dtype())
    })?;
    for_each_block(array, |block, origin| totals.add(block, origin))?;
    totals.result()
}

impl Totals {
    /// `None` for a dtype without real numbers.
    fn new(dtype: &DType, shape: &[usize], axis: Option<usize>) -> Result<Option<Self>> {
        if let Some((item, inner)) = dtype.subarray() {
            return Self::new(item, &[shape, inner].concat(), axis);
        }
        Ok(match dtype.kind() {
            Kind::Int | Kind::Bool => Some(Self::Int(Lanes::new(shape, axis)?)),
            Kind::UInt => Some(Self::UInt(Lanes::new(shape, axis)?)),
            Kind::Float | Kind::BFloat16 => Some(Self::Float(Lanes::new(shape, axis)?)),
            _ => {
                let mut fields = Vec::new();
                for field in dtype.fields() {
                    let totals = Self::new(field.dtype(), shape, axis)?;
                    fields.extend(totals.map(|totals| (field.name().to_owned(), totals)));
                }
                (!fields.is_empty()).then_some(Self::Fields(fields))
            }
        })
    }

    fn add(&mut self, block: &AnyArray, origin: &[usize]) -> Result<()> {
        match self {
            Self::Int(lanes) => lanes.add(block, origin, |value| value as f64),
            Self::UInt(lanes) => lanes.add(block, origin, |value| value as f64),
            Self::Float(lanes) => {
                check_range(block)?;
                lanes.add(block, origin, |value| value)
            }
            Self::Fields(fields) => fields
                .iter_mut()
                .try_for_each(|(name, totals)| totals.add(&block.field(name)?, origin)),
        }
    }

    fn result(self) -> Result<Object> {
        match self {
            Self::Int(lanes) => lanes.result(None, Object::Int),
            Self::UInt(lanes) => lanes.result(None, |value| Object::BigInt(value.to_string())),
            Self::Float(lanes) => lanes.result(Some(f64::NAN), Object::Float),
            Self::Fields(fields) => {
                let entry = |(name, totals): (_, Self)| Ok((Object::Text(name), totals.result()?));
                fields.into_iter().map(entry).collect::<Result<_>>().map(Object::Dict)
            }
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
        bail!("statistics are computed in f64, but a long double is out of its range");
    }
    Ok(())
}

impl<T: Element + WritableElement + Copy + PartialOrd + Default> Lanes<T> {
    fn new(shape: &[usize], axis: Option<usize>) -> Result<Self> {
        let shape = axis.map_or(Vec::new(), |axis| [&shape[..axis], &shape[axis + 1..]].concat());
        let len = shape.iter().fold(1usize, |count, &len| count.saturating_mul(len));
        let mut totals = Vec::new();
        totals
            .try_reserve_exact(len)
            .map_err(|_| anyhow::anyhow!("{len} results do not fit in memory"))?;
        totals.resize(len, Running::default());
        Ok(Self { axis, totals: ArrayD::from_shape_vec(shape, totals)? })
    }

    fn add(
        &mut self,
        block: &AnyArray,
        origin: &[usize],
        as_float: impl Fn(T) -> f64,
    ) -> Result<()> {
        let values = block.to_array::<T>(Cast::Lossy)?;
        let Some(axis) = self.axis else {
            let values = values.into_raw_vec_and_offset().0;
            self.totals[[]].add(ArrayView1::from(&values), as_float);
            return Ok(());
        };
        let totals = self.totals.slice_each_axis_mut(|own| {
            let other = own.axis.index() + usize::from(own.axis.index() >= axis);
            // The axes of a subarray come after those of the block's origin.
            let start = origin.get(other).copied().unwrap_or(0);
            Slice::from(start..start + values.shape()[other])
        });
        Zip::from(totals)
            .and(values.lanes(Axis(axis)))
            .for_each(|total, lane| total.add(lane, &as_float));
        Ok(())
    }

    /// `nan` is the least and the greatest value of a lane that has none.
    fn result(self, nan: Option<T>, object: impl Fn(T) -> Object) -> Result<Object> {
        let totals = &self.totals;
        let values = if totals.ndim() == 0 {
            let total = &totals[[]];
            let [mean, std] = [total.mean(), total.std()].map(Object::Float);
            let known = total.range.map(|(least, most)| [object(least), object(most), mean, std]);
            let [min, max, mean, std] = known.unwrap_or_default();
            [min, max, mean, Object::Int(total.nans as i64), std]
        } else {
            if nan.is_none() && totals.iter().any(|total| total.range.is_none()) {
                bail!("the axis is empty, so there is no minimum");
            }
            let range = |total: &Running<T>| total.range.or(nan.zip(nan)).unwrap_or_default();
            [
                AnyArray::new(&totals.map(|total| range(total).0))?,
                AnyArray::new(&totals.map(|total| range(total).1))?,
                AnyArray::new(&totals.map(Running::mean))?,
                AnyArray::new(&totals.map(|total| total.nans))?,
                AnyArray::new(&totals.map(Running::std))?,
            ]
            .map(|values| Object::Array(values.into()))
        };
        let keys = ["min", "max", "mean", "nan", "std"].map(|key| Object::Text(key.into()));
        Ok(Object::Dict(keys.into_iter().zip(values).collect()))
    }
}

impl<T: Copy + PartialOrd> Running<T> {
    /// Totals for each part, which are then merged, keep the rounding error of a long array small.
    fn add(&mut self, values: ArrayView1<'_, T>, as_float: impl Fn(T) -> f64) {
        let (mut sum, mut count, mut range) = (0.0, 0, self.range);
        let numbers = values.iter().copied().filter(|&value| !as_float(value).is_nan());
        numbers.clone().for_each(|value| {
            let (least, most) = range.unwrap_or((value, value));
            range = Some((
                if value < least { value } else { least },
                if value > most { value } else { most },
            ));
            sum += as_float(value);
            count += 1;
        });
        let mean = sum / count as f64;
        self.squares += numbers.map(|value| (as_float(value) - mean).powi(2)).sum::<f64>();
        if self.count != 0 && count != 0 {
            let weight = self.count as f64 * count as f64 / (self.count + count) as f64;
            self.squares += (mean - self.mean()).powi(2) * weight;
        }
        self.range = range;
        self.sum += sum;
        self.count += count;
        self.nans += values.len() as u64 - count;
    }

    fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }

    /// As NumPy's `nanstd`, which divides by the count.
    fn std(&self) -> f64 {
        (self.squares / self.count as f64).sqrt()
    }
}
