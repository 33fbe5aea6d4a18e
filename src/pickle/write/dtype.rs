//! Writing a dtype as NumPy pickles it.

use super::{Pickler, Shared};
use crate::error::Result;
use crate::format::opcode::{DICT, TUPLE};
use crate::format::{ByteOrder, DType, Kind};
use crate::pickle::object::Object;

impl Pickler {
    pub fn dtype(&mut self, dtype: &DType) -> Result<()> {
        self.shared(Shared::DType(dtype.clone()), |this| {
            this.call("numpy.dtype", |this| {
                match (dtype.ml_dtypes_name(), dtype.kind()) {
                    (Some(name), _) => this.global(&format!("ml_dtypes.{name}"))?,
                    (_, Kind::Record | Kind::Subarray) => {
                        this.text(&format!("V{}", dtype.item_size()))?
                    }
                    (_, Kind::Object) => this.text("O8")?,
                    // The byte order and the unit of time belong to the state.
                    _ => this.text(dtype.to_string()[1..].split('[').next().unwrap_or_default())?,
                }
                let (align, copy) = (false, true);
                this.each(&[align.into(), copy.into()])
            })?;
            this.state(|this| this.dtype_state(dtype))
        })
    }

    /// `(version, order, subarray, names, fields, size, alignment, flags)`, and a unit of time.
    fn dtype_state(&mut self, dtype: &DType) -> Result<()> {
        let unit = match dtype.kind() {
            Kind::DateTime(unit) | Kind::TimeDelta(unit) => Some(unit),
            _ => None,
        };
        self.int(if unit.is_some() { 4 } else { 3 })?;
        self.text(match dtype.byte_order() {
            Some(ByteOrder::Little) => "<",
            Some(ByteOrder::Big) => ">",
            None => "|",
        })?;
        match dtype.subarray() {
            Some((item, shape)) => {
                self.group(TUPLE, |this| this.dtype(item).and_then(|()| this.shape(shape)))?
            }
            None => self.object(&Object::None)?,
        }
        if dtype.kind() == Kind::Record {
            self.fields(dtype)?;
        } else {
            self.each(&[Object::None, Object::None])?;
        }
        // NumPy's flags: how items are reached, and whether they hold references.
        let (size, alignment, flags) = match dtype.kind() {
            Kind::Object => (-1, -1, 63),
            Kind::Record | Kind::Subarray if dtype.has_objects() => {
                (dtype.item_size() as i64, 1, 27)
            }
            Kind::Record => (dtype.item_size() as i64, 1, 16),
            Kind::Text => (dtype.item_size() as i64, 4, 8),
            Kind::Bytes | Kind::Void | Kind::Subarray => (dtype.item_size() as i64, 1, 0),
            _ if dtype.ml_dtypes_name().is_some() => {
                (dtype.item_size() as i64, dtype.item_size() as i64, 64)
            }
            _ => (-1, -1, 0),
        };
        [size, alignment, flags].into_iter().try_for_each(|int| self.int(int))?;
        let Some(unit) = unit else { return Ok(()) };
        let name = unit.to_string().trim_start_matches(|c: char| c.is_ascii_digit()).into();
        let unit =
            vec![Object::Bytes(name), Object::Int(unit.multiplier().into()), 1.into(), 1.into()];
        self.object(&Object::Tuple(vec![Object::None, Object::Tuple(unit)]))
    }

    /// The names, and a dict from each name and title to `(dtype, offset, title)`.
    fn fields(&mut self, record: &DType) -> Result<()> {
        self.group(TUPLE, |this| {
            record.fields().iter().try_for_each(|field| this.text(field.name()))
        })?;
        self.group(DICT, |this| {
            let mut keys =
                record.fields().iter().flat_map(|field| field.keys().map(move |key| (key, field)));
            keys.try_for_each(|(key, field)| {
                this.text(key)?;
                this.group(TUPLE, |this| {
                    this.dtype(field.dtype())?;
                    this.int(field.offset() as i64)?;
                    field.title().map_or(Ok(()), |title| this.text(title))
                })
            })
        })
    }
}
