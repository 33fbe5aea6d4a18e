//! Dtypes as NumPy pickles them.

use super::machine::{Call, Id, Node};
use super::resolve::Resolver;
use crate::error::Result;
use crate::format::{DType, Field, Kind, MAX_DEPTH, Title};

impl Resolver<'_, '_> {
    /// `None` for one that is not NumPy's own, or that a header could not hold.
    pub fn dtype(&mut self, id: Id) -> Result<Option<DType>> {
        let dtype = self.nested_dtype(id, 0);
        // `nested_dtype` also gives `None` if it runs out of budget. In that case this charge fails
        // too, and reports it.
        self.meter.charge(1).map(|()| dtype)
    }

    fn nested_dtype(&mut self, id: Id, depth: usize) -> Option<DType> {
        if let Some(known) = self.dtypes.get(&id) {
            return known.clone();
        }
        let Node::Call(call) = &self.nodes[id] else { return None };
        let dtype = (depth <= MAX_DEPTH).then(|| self.build_dtype(call, depth)).flatten();
        self.dtypes.insert(id, dtype.clone());
        dtype
    }

    fn build_dtype(&mut self, call: &Call, depth: usize) -> Option<DType> {
        let code = match (self.numpy_function(call), self.signature(call).1) {
            (b"_convert_to_stringdtype_kwargs", _) => return Some(DType::native(Kind::Object, 8)),
            (b"dtype", &[code, ..]) => match &self.nodes[code] {
                Node::Global(class) if class[..] == *b"ml_dtypes.bfloat16" => "bfloat16",
                _ => self.text(code).filter(|code| code.len() < 32)?,
            },
            _ => return None,
        };
        let state = self.tuple(call.state?)?;
        let (order, subarray) =
            (self.text(*state.get(1)?).filter(|order| order.len() == 1)?, *state.get(2)?);
        if let Some(&[item, shape]) = self.tuple(subarray) {
            return DType::array_of(self.nested_dtype(item, depth + 1)?, self.shape(shape)?).ok();
        }
        if let Some(names) = self.tuple(*state.get(3)?) {
            let fields = self.fields(names, *state.get(4)?, depth)?;
            return DType::record(fields, self.size(*state.get(5)?)?).ok();
        }
        let unit = if code.starts_with(['M', 'm']) {
            self.time_unit(*state.get(8)?)?
        } else {
            String::new()
        };
        format!("{order}{code}{unit}").parse().ok()
    }

    /// `fields` maps each name to its dtype, its offset and perhaps a title.
    fn fields(&mut self, names: &[Id], fields: Id, depth: usize) -> Option<Vec<Field>> {
        let Node::Dict(entries) = &self.nodes[fields] else { return None };
        let mut by_name = std::collections::HashMap::new();
        for &[name, entry] in entries.as_chunks().0 {
            let name = self.text(name).unwrap_or_default();
            self.meter.charge(size_of::<Field>() + name.len()).ok()?;
            by_name.insert(name, entry);
        }
        let field = |&name: &Id| {
            let name = self.text(name)?;
            let entry = self.tuple(*by_name.get(name)?)?;
            let title = entry.get(2).and_then(|&title| self.text(title));
            self.meter.charge(size_of::<Field>() + name.len() + title.map_or(0, str::len)).ok()?;
            let (dtype, offset) =
                (self.nested_dtype(*entry.first()?, depth + 1)?, self.size(*entry.get(1)?)?);
            Some(Field {
                name: name.to_owned(),
                title: title.map(|title| Title::Text(title.to_owned())),
                dtype,
                offset,
            })
        };
        names.iter().map(field).collect()
    }

    /// From `(metadata, (unit, multiplier, 1, 1))` to `[10ms]`.
    fn time_unit(&mut self, id: Id) -> Option<String> {
        let parts = self.tuple(*self.tuple(id)?.get(1)?)?;
        let unit = match &self.nodes[*parts.first()?] {
            Node::Call(call) => String::from_utf8(self.bytes_from(call).ok()??).ok()?,
            _ => self.text(parts[0])?.to_owned(),
        };
        self.meter.charge(unit.len()).ok()?;
        Some(format!("[{}{unit}]", self.size(*parts.get(1)?)?))
    }
}
