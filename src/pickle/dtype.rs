//! Dtypes as NumPy pickles them.

use std::collections::HashMap;

use super::graph::{Call, Id, in_numpy};
use super::resolve::Resolver;
use crate::error::Result;
use crate::format::{DType, Field, Kind, MAX_DEPTH, Title};

/// A view such as `table[["b", "a"]]` lists its fields in another order than they are stored. No
/// header can say that, so such an array is repacked. For any other, the two dtypes are the same.
#[derive(Clone)]
pub(super) struct PickledDType {
    /// With the fields in the order of their offsets.
    pub stored: DType,
    /// With the fields in the order of their names.
    pub listed: DType,
    pub is_reordered: bool,
    /// For a `StringDType`, which counts as objects, the tuple of what it is made from.
    pub string_options: Option<Id>,
}

impl From<DType> for PickledDType {
    fn from(dtype: DType) -> Self {
        Self { stored: dtype.clone(), listed: dtype, is_reordered: false, string_options: None }
    }
}

impl Resolver<'_> {
    /// `None` for one that is not NumPy's or ml_dtypes' own, or whose fields overlap.
    pub fn dtype(&mut self, id: Id) -> Result<Option<PickledDType>> {
        let dtype = self.nested_dtype(id, 0);
        // `nested_dtype` also gives `None` if it runs out of budget. In that case this charge fails
        // too, and reports it.
        self.meter.charge(1).map(|()| dtype)
    }

    fn nested_dtype(&mut self, id: Id, depth: usize) -> Option<PickledDType> {
        if let Some(known) = self.dtypes.get(&id) {
            return known.clone();
        }
        let call = self.graph.call(id)?;
        let dtype = (depth <= MAX_DEPTH).then(|| self.build_dtype(call, depth)).flatten();
        self.dtypes.insert(id, dtype.clone());
        dtype
    }

    pub fn build_dtype(&mut self, call: &Call, depth: usize) -> Option<PickledDType> {
        let graph = self.graph;
        let (callee, arguments) = graph.signature(call);
        let code = match (in_numpy(callee), arguments) {
            ("_convert_to_stringdtype_kwargs", _) => {
                let objects = DType::native(Kind::Object, 8).into();
                return Some(PickledDType { string_options: Some(call.arguments), ..objects });
            }
            ("dtype", &[code, ..]) => match graph.global(code) {
                Some("numpy.record") => "V",
                Some(class) => class.strip_prefix("ml_dtypes.")?,
                None => graph.text(code).filter(|code| code.len() < 32)?,
            },
            _ => return None,
        };
        let state = graph.tuple(call.state?)?;
        let (order, subarray) =
            (graph.text(*state.get(1)?).filter(|order| order.len() == 1)?, *state.get(2)?);
        if let Some(&[item, shape]) = graph.tuple(subarray) {
            let item = self.nested_dtype(item, depth + 1)?;
            let array_of = |item| DType::array_of(item, graph.shape(shape)?).ok();
            return Some(PickledDType {
                stored: array_of(item.stored)?,
                listed: array_of(item.listed)?,
                ..item
            });
        }
        if let Some(names) = graph.tuple(*state.get(3)?) {
            return self.record(names, *state.get(4)?, graph.size(*state.get(5)?)?, depth);
        }
        let unit = if code.starts_with(['M', 'm']) {
            self.time_unit(*state.get(8)?)?
        } else {
            String::new()
        };
        let dtype: DType = format!("{order}{code}{unit}").parse().ok()?;
        // ml_dtypes has names that NumPy uses for other types, such as `complex32`.
        (graph.global(arguments[0]).is_none() || dtype.ml_dtypes_name().is_some())
            .then(|| dtype.into())
    }

    /// `fields` maps each name to its dtype, its offset and perhaps a title.
    fn record(
        &mut self,
        names: &[Id],
        fields: Id,
        size: usize,
        depth: usize,
    ) -> Option<PickledDType> {
        let graph = self.graph;
        let mut by_name = HashMap::new();
        for &[name, entry] in graph.dict(fields)?.as_chunks().0 {
            let name = graph.text(name).unwrap_or_default();
            self.meter.charge(size_of::<Field>() + name.len()).ok()?;
            by_name.insert(name, entry);
        }
        let (mut stored, mut listed, mut is_reordered) = (Vec::new(), Vec::new(), false);
        for &name in names {
            let name = graph.text(name)?;
            let entry = graph.tuple(*by_name.get(name)?)?;
            let title = entry.get(2).and_then(|&title| graph.text(title));
            self.meter
                .charge(2 * (size_of::<Field>() + name.len() + title.map_or(0, str::len)))
                .ok()?;
            let (dtype, offset) =
                (self.nested_dtype(*entry.first()?, depth + 1)?, graph.size(*entry.get(1)?)?);
            let title = title.map(|title| Title::Text(title.to_owned()));
            let field = Field { name: name.to_owned(), title, dtype: dtype.stored, offset };
            listed.push(Field { dtype: dtype.listed, ..field.clone() });
            stored.push(field);
            is_reordered |= dtype.is_reordered;
        }
        if !is_reordered && stored.is_sorted_by_key(Field::offset) {
            return DType::record_at_offsets(stored, size).ok().map(PickledDType::from);
        }
        stored.sort_by_key(|field| (field.offset, field.dtype.item_size()));
        let (stored, listed) =
            (DType::record_at_offsets(stored, size).ok()?, DType::packed_record(listed).ok()?);
        Some(PickledDType { stored, listed, is_reordered: true, string_options: None })
    }

    /// From `(metadata, (unit, multiplier, 1, 1))` to `[10ms]`.
    fn time_unit(&mut self, id: Id) -> Option<String> {
        let graph = self.graph;
        let parts = graph.tuple(*graph.tuple(id)?.get(1)?)?;
        let unit = match graph.call(*parts.first()?) {
            Some(call) => self.bytes_from(call).ok()??,
            None => graph.text(parts[0])?.as_bytes().into(),
        };
        self.meter.charge(unit.len()).ok()?;
        Some(format!("[{}{}]", graph.size(*parts.get(1)?)?, str::from_utf8(&unit).ok()?))
    }
}

/// A dtype as `str` shows it in Python.
pub(super) fn name_of(dtype: &DType) -> String {
    let bits = 8 * dtype.item_size();
    match (dtype.ml_dtypes_name(), dtype.kind()) {
        (Some(name), _) => name.to_owned(),
        _ if dtype.is_swapped() => dtype.to_string(),
        (_, Kind::Bool) => "bool".to_owned(),
        (_, Kind::Object) => "object".to_owned(),
        (_, Kind::Int) => format!("int{bits}"),
        (_, Kind::UInt) => format!("uint{bits}"),
        (_, Kind::Float) => format!("float{bits}"),
        (_, Kind::Complex) => format!("complex{bits}"),
        (_, Kind::DateTime(_)) => format!("datetime64{}", &dtype.to_string()[3..]),
        (_, Kind::TimeDelta(_)) => format!("timedelta64{}", &dtype.to_string()[3..]),
        _ => dtype.to_string(),
    }
}
