//! The values of JAX, pandas, PyTorch and SciPy.

use super::graph::{Call, Graph, Id, Node, last_part};
use super::input::Input;
use super::object::{Object, Origin, TIMESTAMP};
use super::resolve::Resolver;
use super::{items, machine};
use crate::error::{Result, error};
use crate::format::{BaseUnit, ByteOrder, DType, Kind, NAT, TimeUnit};
use crate::geometry::{Axis, Layout};
use crate::source::Source;

/// The arrays that each sparse format has besides `data`, as `scipy.sparse.save_npz` names them.
const SPARSE_FORMATS: [(&str, &[&str]); 5] = [
    ("csr", &["indices", "indptr"]),
    ("csc", &["indices", "indptr"]),
    ("bsr", &["indices", "indptr"]),
    ("dia", &["offsets"]),
    ("coo", &["coords"]),
];

/// PyTorch's storage classes without their suffix, and the dtype of each.
const TORCH_STORAGES: [(&str, &str); 12] = [
    ("Bool", "b1"),
    ("Byte", "u1"),
    ("Char", "i1"),
    ("Short", "i2"),
    ("Int", "i4"),
    ("Long", "i8"),
    ("Half", "f2"),
    ("BFloat16", "bfloat16"),
    ("Float", "f4"),
    ("Double", "f8"),
    ("ComplexFloat", "c8"),
    ("ComplexDouble", "c16"),
];

impl Resolver<'_> {
    /// The one table of the libraries' calls. It gives `None` for any other call, and for one whose
    /// arguments are not as the library writes them.
    pub fn library_value(&mut self, class: &str, call: &Call) -> Result<Option<Object>> {
        let graph = self.graph;
        let (callee, arguments) = graph.signature(call);
        let library = callee.split('.').next().unwrap_or_default();
        match (library, last_part(callee), arguments) {
            ("jax", "_reconstruct_array" | "reconstruct_device_array", &[_, _, state, ..]) => {
                self.split_state(Some(state))?.map(|(state, _)| self.array(state)).transpose()
            }
            // Before pandas 2, times were always in nanoseconds.
            ("pandas", "_unpickle_timestamp" | "Timestamp", &[ticks, _, zone, ref unit @ ..]) => {
                self.timestamp(ticks, zone, unit.first())
            }
            ("pandas", "_timedelta_unpickle" | "Timedelta", &[ticks, ref unit @ ..]) => {
                let span = self.pandas_time(Kind::TimeDelta, ticks, unit.first())?;
                span.map(|span| self.of_class("pandas.Timedelta", span)).transpose()
            }
            ("pandas", "_nat_unpickle" | "__nat_unpickle", _) => {
                let nat = self.time(Kind::DateTime(TimeUnit::new(BaseUnit::Generic, 1)), NAT)?;
                self.of_class("pandas.NaT", nat).map(Some)
            }
            ("torch", "_rebuild_parameter", &[tensor, ..]) => self.object(tensor).map(Some),
            ("torch", "_rebuild_parameter_with_state", &[tensor, _, _, state]) => {
                let (tensor, state) = (self.object(tensor)?, self.object(state)?);
                self.with_attributes("torch.nn.Parameter", tensor, state).map(Some)
            }
            (
                "torch",
                "_rebuild_from_type" | "_rebuild_from_type_v2",
                &[callee, class, arguments, state],
            ) => {
                let inner =
                    Call { callee, arguments, state: None, items: Vec::new(), entries: Vec::new() };
                let is_tensor = last_part(graph.signature(&inner).0).starts_with("_rebuild_tensor");
                let (true, Some(class)) = (is_tensor, graph.global(class)) else { return Ok(None) };
                let Some(tensor) = self.library_value(class, &inner)? else { return Ok(None) };
                let state = self.object(state)?;
                self.with_attributes(class, tensor, state).map(Some)
            }
            // Further arguments mark a view whose values are negated or conjugated when read.
            ("torch", "_rebuild_tensor" | "_rebuild_tensor_v2", [tensor @ .., _, _] | tensor)
                if tensor.len() == 4 =>
            {
                self.tensor(tensor)
            }
            _ if class.starts_with("scipy.sparse.") => self.sparse(last_part(class), call.state),
            _ => Ok(None),
        }
    }

    /// The ticks count from 1970 in UTC, whatever the zone.
    fn timestamp(&mut self, ticks: Id, zone: Id, unit: Option<&Id>) -> Result<Option<Object>> {
        const UNPICKLE: &str = "pandas._libs.tslibs.timestamps._unpickle_timestamp";
        let Some(instant) = self.pandas_time(Kind::DateTime, ticks, unit)? else { return Ok(None) };
        if matches!(self.graph[zone], Node::None) {
            return self.of_class(TIMESTAMP, instant).map(Some);
        }
        let (origin, zone) = match self.zone(zone)? {
            Some((_, zone)) => {
                let unit = unit.map_or(Ok(Object::Int(10)), |&unit| self.object(unit))?;
                (
                    Origin::Call(
                        UNPICKLE,
                        vec![self.object(ticks)?, Object::None, zone.clone(), unit],
                    ),
                    zone,
                )
            }
            None => (Origin::Subclass, self.object(zone)?),
        };
        let time = self.instance(TIMESTAMP, instant, origin)?;
        self.with_attributes(TIMESTAMP, time, Object::from_iter([("tz", zone)])).map(Some)
    }

    /// `unit` is a number of NumPy's `NPY_DATETIMEUNIT`.
    fn pandas_time(
        &mut self,
        kind: fn(TimeUnit) -> Kind,
        ticks: Id,
        unit: Option<&Id>,
    ) -> Result<Option<Object>> {
        let base = match unit.map_or(Some(10), |&unit| self.graph.int(unit)) {
            Some(7) => BaseUnit::Second,
            Some(8) => BaseUnit::Milli,
            Some(9) => BaseUnit::Micro,
            Some(10) => BaseUnit::Nano,
            _ => return Ok(None),
        };
        self.graph
            .int(ticks)
            .map(|ticks| self.time(kind(TimeUnit::new(base, 1)), ticks))
            .transpose()
    }

    fn time(&mut self, kind: Kind, ticks: i64) -> Result<Object> {
        self.meter.charge(size_of::<crate::AnyArray>())?;
        items::zero_dimensional(DType::native(kind, 8), &ticks.to_ne_bytes()).map(Object::Scalar)
    }

    fn sparse(&mut self, class: &str, state: Option<Id>) -> Result<Option<Object>> {
        let graph = self.graph;
        let format = class.strip_suffix("_matrix").or(class.strip_suffix("_array"));
        let known = SPARSE_FORMATS.into_iter().find(|&(name, _)| Some(name) == format);
        let (Some((format, indices)), Some(state)) = (known, state.and_then(|id| graph.dict(id)))
        else {
            return Ok(None);
        };
        self.meter.charge(size_of_val(state))?;
        let attribute = |name: &str| {
            let entries = state.as_chunks().0.iter();
            entries.rev().find(|&&[key, _]| graph.text(key) == Some(name)).map(|&[_, value]| value)
        };
        let mut entries = vec![("format", Object::from(format))];
        for &name in ["shape", "data"].iter().chain(indices) {
            let value = match (name, attribute(if name == "shape" { "_shape" } else { name })) {
                (_, Some(id)) => self.object(id)?,
                // Older versions have an attribute for each of the two axes.
                ("coords", None) => match attribute("row").zip(attribute("col")) {
                    Some((row, column)) => Object::Tuple(self.objects(&[row, column])?),
                    None => return Ok(None),
                },
                _ => return Ok(None),
            };
            entries.push((name, value));
        }
        let is_added = |[key, _]: &&[Id; 2]| !graph.text(*key).is_some_and(is_sparse_attribute);
        let added: Vec<Id> =
            state.as_chunks().0.iter().filter(is_added).flatten().copied().collect();
        let (class, added) = (format!("scipy.sparse.{class}"), self.dict(&added)?);
        let matrix = self.instance(&class, Object::from_iter(entries), Origin::Sparse)?;
        self.with_attributes(&class, matrix, added).map(Some)
    }

    /// A tensor is a view of a storage: an offset, a shape and strides, all counted in items.
    fn tensor(&mut self, arguments: &[Id]) -> Result<Option<Object>> {
        let graph = self.graph;
        let storage = graph.call(arguments[0]).map(|call| graph.signature(call));
        let (
            Some(("torch.storage._load_from_bytes", &[file])),
            Some(offset),
            Some(shape),
            Some(strides),
        ) = (
            storage,
            graph.size(arguments[1]),
            graph.shape(arguments[2]),
            graph.shape(arguments[3]),
        )
        else {
            return Ok(None);
        };
        let Some(file) = self.bytes(file)? else { return Ok(None) };
        let Some((dtype, data)) = self.storage(&file)? else { return Ok(None) };
        let size = dtype.item_size();
        let last = shape.iter().zip(&strides).try_fold(offset, |last, (&len, &stride)| {
            last.checked_add(len.saturating_sub(1).checked_mul(stride)?)
        });
        let fits = shape.contains(&0) || last.is_some_and(|last| last < data.len() / size);
        if !fits || shape.len() != strides.len() {
            return Err(error!(Value, "a pickled tensor reaches beyond its storage"));
        }
        // The offset of an empty tensor and the stride of a lone item may be anything.
        let in_bytes = |items: usize| items.min(data.len() / size) as i64 * size as i64;
        let axes =
            shape.iter().zip(strides).map(|(&len, stride)| Axis { len, stride: in_bytes(stride) });
        self.gathered(&dtype, data, Layout { offset: in_bytes(offset), axes: axes.collect() })
            .map(Some)
    }

    /// A storage is pickled as a whole file in the old format of `torch.save`. That has five small
    /// pickles, of which the fourth names the storage's class, and then a count and the items.
    fn storage<'f>(&mut self, file: &'f [u8]) -> Result<Option<(DType, &'f [u8])>> {
        let front = &file[..file.len().min(2 << 10)];
        self.meter.charge(front.len())?;
        let mut input = Input::within_pickle(Source::random(&front, front.len() as u64));
        let mut dtype = None;
        for number in 0..5 {
            let Ok((graph, root)) = machine::run(&mut input, self.meter) else {
                // If the cause is the limit on memory, this charge fails too, and reports it.
                return self.meter.charge(1).map(|()| None);
            };
            if number == 3 {
                dtype = storage_dtype(&graph, root);
            }
        }
        let data = file.get(input.position() as usize + size_of::<u64>()..);
        Ok(dtype.zip(data))
    }
}

/// Whether SciPy itself gives a matrix this attribute, in any version.
fn is_sparse_attribute(name: &str) -> bool {
    const OWN: [&str; 11] = [
        "_shape", "maxprint", "format", "dtype", "data", "indices", "indptr", "offsets", "coords",
        "row", "col",
    ];
    OWN.contains(&name)
        || name.ends_with("has_sorted_indices")
        || name.ends_with("has_canonical_format")
}

/// From the persistent ID `("storage", class, key, device, count, view)`.
fn storage_dtype(graph: &Graph, root: Id) -> Option<DType> {
    let &[_, class, _, _, _, view] = graph.tuple(*graph.signature(graph.call(root)?).1.first()?)?
    else {
        return None;
    };
    let name = last_part(graph.global(class)?).strip_suffix("Storage")?;
    let (_, dtype) = TORCH_STORAGES.into_iter().find(|&(known, _)| known == name)?;
    let dtype: DType = dtype.parse().ok().filter(|_| matches!(graph[view], Node::None))?;
    Some(dtype.with_byte_order(ByteOrder::Little))
}
