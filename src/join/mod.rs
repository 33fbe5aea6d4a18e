//! Shards joined along an axis. Together they are one more source: the data of an array in C order,
//! as if it were in one file. So the engine reads it as it reads any other.

mod bytes;
mod list;
mod shard;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use ndarray::SliceInfoElem;

use crate::engine::plan::{Cast, Plan, Rules};
use crate::error::{Error, Hint, Place, ReadNpyError, Result, error, shorten};
use crate::format::literal::Tuple;
use crate::format::{DType, Header};
use crate::npy::Dataset;
use crate::npy::read::Query;
use crate::threads::{self, Threads};
use bytes::Joined;
use list::{Item, List};

impl Dataset {
    /// Joins shards along their first axis: NumPy's `np.concatenate`, without reading anything.
    ///
    /// They may differ in byte order, memory order, container and width of text, and may be empty.
    /// Each gives what it has selected. The result has the settings of the first. If that has a
    /// [`cast`](Self::cast), their numbers may differ too, and get the dtype that
    /// [`DType::promote`] gives. A read of all of the result checks the CRC of each shard.
    ///
    /// # Errors
    ///
    /// If there is no shard, or one is 0-d or does not go with the others in dtype or shape. The
    /// error names that shard.
    pub fn concat(shards: impl IntoIterator<Item = Self>) -> Result<Self, ReadNpyError> {
        Ok(Self::concat_along(0, shards)?)
    }

    /// As [`concat`](Self::concat), along any axis. A negative one counts from the end.
    ///
    /// ```
    /// use ndnpy::Dataset;
    ///
    /// let sample = Dataset::open("fixtures/example.npy")?;
    /// assert_eq!(Dataset::concat_along(-1, [sample.clone(), sample.clone()])?.shape(), [4, 6]);
    /// assert_eq!(Dataset::stack([sample.clone(), sample.clone()])?.shape(), [2, 4, 3]);
    /// assert_eq!(Dataset::stack_along(1, [sample.clone(), sample])?.shape(), [4, 2, 3]);
    /// # Ok::<(), ndnpy::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`concat`](Self::concat), and if there is no such axis.
    pub fn concat_along(axis: isize, shards: impl IntoIterator<Item = Self>) -> Result<Self> {
        join(shards.into_iter().collect(), axis, None)
    }

    /// Joins arrays of one shape along a new first axis, as for one file a sample: NumPy's `np.stack`.
    /// [`concat_along`](Self::concat_along) has an example.
    ///
    /// # Errors
    ///
    /// As [`concat`](Self::concat).
    pub fn stack(samples: impl IntoIterator<Item = Self>) -> Result<Self> {
        Self::stack_along(0, samples)
    }

    /// As [`stack`](Self::stack), where the new axis is this one of the result.
    ///
    /// # Errors
    ///
    /// As [`concat_along`](Self::concat_along).
    pub fn stack_along(axis: isize, samples: impl IntoIterator<Item = Self>) -> Result<Self> {
        let with_axis = |sample: Self| {
            let mut slice = vec![SliceInfoElem::from(..); sample.shape().len()];
            slice.insert(position_of(axis, slice.len() + 1)?, SliceInfoElem::NewAxis);
            Ok(sample.slice(slice))
        };
        join(samples.into_iter().map(with_axis).collect::<Result<_>>()?, axis, None)
    }

    /// [Opens](Self::open) files on several threads, and [joins](Self::concat) them along their first
    /// axis in the order given. If their numbers differ in dtype, reads fail until the result is given a
    /// [`cast`](Self::cast).
    ///
    /// ```
    /// let shards = ndnpy::Dataset::open_all(["fixtures/example.npy"; 3])?;
    /// assert_eq!(shards.shape(), [12, 3]);
    /// # Ok::<(), ndnpy::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As those two calls. If several files cannot be opened, the error is that of the first.
    pub fn open_all<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Result<Self> {
        // Opening waits for the disk or a file server, so more threads than cores pay.
        const PATHS_PER_THREAD: usize = 16;
        let paths: Vec<P> = paths.into_iter().collect();
        let slots: Vec<_> = paths.iter().map(|path| (path.as_ref(), OnceLock::new())).collect();
        let threads = Threads(16).for_work(slots.len() as u64, PATHS_PER_THREAD);
        threads::for_each(threads, &mut slots.iter(), &|(path, slot), (): &mut ()| {
            slot.get_or_init(|| Self::open(path).map_err(Error::from));
            Ok(())
        })?;
        let shards = slots.into_iter().filter_map(|(_, slot)| slot.into_inner());
        let mut shards: Vec<Self> = shards.collect::<Result<_>>()?;
        let refusal = match join(shards.clone(), 0, None) {
            Err(refusal) => refusal,
            joined => return joined,
        };
        // The caller can allow a cast only on the result, so until then its reads give the refusal.
        let Some(Hint::Cast(needed)) = refusal.hint() else { return Err(refusal) };
        shards[0] = shards[0].clone().cast(needed);
        Ok(join(shards, 0, None)?
            .cast(Cast::Exact)
            .with(|query| query.awaits_cast = Some((needed, refusal))))
    }

    /// The same array in another dtype, converted under this dataset's [`cast`](Self::cast) as it is
    /// read: NumPy's `astype`, for a dtype that is known only at run time.
    ///
    /// ```
    /// use ndnpy::{Cast, Dataset};
    ///
    /// let wide = Dataset::open("fixtures/example.npy")?.cast(Cast::Lossless).astype("<f8".parse()?)?;
    /// assert_eq!(wide.read::<ndnpy::AnyArray>()?.as_bytes().len(), 4 * 3 * 8);
    /// # Ok::<(), ndnpy::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the cast does not allow the conversion. A value that does not fit fails the read.
    pub fn astype(self, dtype: DType) -> Result<Self> {
        if *self.dtype() == dtype {
            return Ok(self);
        }
        if self.shape().is_empty() {
            let row = join(vec![self.slice([SliceInfoElem::NewAxis])], 0, Some(dtype))?;
            return Ok(row.slice([SliceInfoElem::Index(0)]));
        }
        join(vec![self], 0, Some(dtype))
    }
}

fn position_of(axis: isize, ndim: usize) -> Result<usize> {
    let position = if axis < 0 { ndim.checked_add_signed(axis) } else { Some(axis as usize) };
    position.filter(|&position| position < ndim).ok_or_else(|| match ndim {
        0 => error!(Slice, "a 0-d array has no axis to join along"),
        _ => error!(Slice, "axis {axis} is out of range for {ndim} axes"),
    })
}

fn join(shards: Vec<Dataset>, axis: isize, dtype: Option<DType>) -> Result<Dataset> {
    let first = shards.first().ok_or_else(|| error!(Shape, "there must be at least one shard"))?;
    let blame = |number: usize, error: Error| {
        let prefix = if shards.len() > 1 { format!("shard {number}: ") } else { String::new() };
        error.with_prefix(&prefix).at(&shards[number].query.place)
    };
    let axis = position_of(axis, first.shape().len()).map_err(|error| blame(0, error))?;
    let mut shape = first.shape().to_vec();
    shape[axis] = 0;
    for (number, shard) in shards.iter().enumerate() {
        check_shape(shard, first, axis).map_err(|error| blame(number, error))?;
        shard.query.check_cast(first.query.settings.rules.cast)?;
        let len = shape[axis].checked_add(shard.shape()[axis]);
        shape[axis] = len.ok_or_else(|| error!(Shape, "the shards have too many rows"))?;
    }

    // What was assumed for the first shard holds for the result, and so for every shard.
    let rules = first.query.settings.rules;
    let dtypes: Vec<_> = shards.iter().map(|shard| rules.interpret(shard.dtype())).collect();
    let is_cast = dtype.is_some();
    let dtype = match dtype {
        Some(dtype) => {
            Plan::new(&dtypes[0], &dtype, &rules, &[]).map_err(|error| blame(0, error))?;
            dtype
        }
        None => {
            let dtypes: Vec<&DType> = dtypes.iter().map(|dtype| &**dtype).collect();
            common_dtype(&dtypes, rules).map_err(|(number, error)| blame(number, error))?
        }
    };
    let header = Header::checked(dtype, shape, false)?;
    if header.shape().len() != first.shape().len() {
        return Err(error!(DType, "only a field can be a subarray"));
    }
    let mut query = Query::new(header.clone(), 0, Place::default(), first.query.settings.clone());
    first.query.fortran.into_iter().for_each(|fortran| query.set_order(fortran));
    let items = shards.into_iter().map(|shard| Item::new(shard, axis, &rules)).collect();
    let joined = Joined::new(Arc::new(List::new(items)?), &header, axis, rules, is_cast);
    Ok(Dataset::new(joined, query).into_shared())
}

fn check_shape(shard: &Dataset, first: &Dataset, axis: usize) -> Result<()> {
    shard.query.selection()?.layout()?;
    Plan::refuse_objects(shard.dtype())?;
    let (own, wanted) = (shard.shape(), first.shape());
    let agrees = |number: usize| number == axis || own[number] == wanted[number];
    if own.len() == wanted.len() && (0..own.len()).all(agrees) {
        return Ok(());
    }
    let (own, wanted) = (Tuple(own), Tuple(wanted));
    Err(error!(
        Shape,
        "the shape {own} does not go with the {wanted} of the first shard along axis {axis}"
    ))
}

/// The dtype of the join, or the number of a shard that does not go with the first, and why.
fn common_dtype(dtypes: &[&DType], rules: Rules) -> Result<DType, (usize, Error)> {
    let native = |dtype: &DType| dtype.with_byte_order(crate::format::ByteOrder::NATIVE);
    let first = dtypes[0];
    let Some(odd) = dtypes.iter().position(|&own| own != first && native(own) != native(first))
    else {
        return Ok(first.clone());
    };
    let refuse = |number: usize, hint: Option<Hint>| {
        let [found, wanted] = [dtypes[number], first]
            .map(|dtype| dtype.ml_dtypes_name().map_or_else(|| shorten(dtype), String::from));
        let error = error!(DType, "found dtype {found}, but the first shard has {wanted}");
        (number, error.with_hint(hint))
    };
    let Some(common) = DType::promote(dtypes.iter().copied()) else {
        let unlike = dtypes.iter().position(|own| DType::promote([first, own]).is_none());
        return Err(refuse(unlike.unwrap_or(odd), None));
    };
    let allows = |cast| dtypes.iter().all(|own| own.can_cast(&common, cast));
    if allows(rules.cast) {
        return Ok(common);
    }
    let needed = [Cast::Lossless, Cast::Checked].into_iter().find(|&cast| allows(cast));
    Err(refuse(odd, needed.map(Hint::Cast)))
}
