//! The structure of an element type, from which its dtypes follow once the widths are known.

use super::wire::TextPart;
use crate::engine::ReadSettings;
use crate::engine::plan::{Plan, Stated, field_prefix, no_cast_hint};
use crate::error::{Result, error, shorten};
use crate::format::{DType, Field, Kind};

/// What an element type is made of.
#[derive(Debug)]
pub enum Form {
    /// A number or time value.
    Fixed(DType),
    /// A `String`.
    Text,
    /// A `ByteString`.
    Bytes,
    /// A Rust array of this length.
    Array(Box<Form>, usize),
    /// A struct, with the name of each field.
    Record(Vec<(&'static str, Form)>),
    /// A field with a `dtype` attribute.
    Stated(Box<Form>, &'static str),
    /// An `Option`.
    Optional(Box<Form>),
}

impl Form {
    fn is_scalar(&self) -> bool {
        match self {
            Self::Fixed(_) | Self::Text | Self::Bytes => true,
            Self::Stated(inner, _) => inner.is_scalar(),
            Self::Array(..) | Self::Record(_) | Self::Optional(_) => false,
        }
    }
}

/// An element type's wire form for one read or write, in which the width of each text is known.
pub(crate) struct Wire {
    /// Never a subarray.
    pub dtype: DType,
    /// The axes of an element that is itself an array, which count as the array's last.
    pub inner: Vec<usize>,
    pub stated: Vec<Stated>,
    pub(super) texts: Vec<TextPart>,
}

/// Where the width of each text part comes from.
enum Side<'a> {
    /// From the stored dtype.
    Reading(&'a ReadSettings),
    /// From the longest values. With `for_storage`, the result is the dtype to store, in which
    /// `dtype` attributes apply, and not the wire dtype.
    Writing { longest: std::slice::Iter<'a, usize>, for_storage: bool },
}

struct Resolver<'a> {
    side: Side<'a>,
    field: Vec<&'static str>,
    stated: Vec<Stated>,
    texts: Vec<TextPart>,
}

impl Wire {
    #[inline]
    pub fn for_reading(form: Form, stored: &DType, settings: &ReadSettings) -> Result<Self> {
        if let Form::Fixed(dtype) = form {
            return Ok(Self { dtype, inner: Vec::new(), stated: Vec::new(), texts: Vec::new() });
        }
        if settings.cells.is_none() {
            Plan::refuse_objects(stored)?;
        }
        Self::resolve(&form, Side::Reading(settings), Some(stored))
    }

    /// Also gives the dtype to store. `longest` has the width of each text part, or is empty.
    pub fn for_writing(form: &Form, longest: &[usize]) -> Result<(Self, DType)> {
        let resolve = |for_storage| {
            Self::resolve(form, Side::Writing { longest: longest.iter(), for_storage }, None)
        };
        let wire = resolve(false)?;
        let stored = if wire.stated.is_empty() { wire.dtype.clone() } else { resolve(true)?.dtype };
        Ok((wire, stored))
    }

    fn resolve(form: &Form, side: Side<'_>, stored: Option<&DType>) -> Result<Self> {
        let mut resolver =
            Resolver { side, field: Vec::new(), stated: Vec::new(), texts: Vec::new() };
        let dtype = resolver.dtype(form, stored, None)?;
        let (item, inner) = dtype.base();
        Ok(Self { dtype: item.clone(), inner, stated: resolver.stated, texts: resolver.texts })
    }

    /// The items in one element.
    pub fn inner_len(&self) -> usize {
        self.inner.iter().product()
    }

    /// The bytes of one element.
    pub fn size(&self) -> usize {
        self.dtype.item_size() * self.inner_len()
    }
}

impl Resolver<'_> {
    fn is_for_storage(&self) -> bool {
        matches!(self.side, Side::Writing { for_storage: true, .. })
    }

    fn dtype(
        &mut self,
        form: &Form,
        stored: Option<&DType>,
        stated: Option<&DType>,
    ) -> Result<DType> {
        let stored = stored.map(|stored| stored.base().0);
        match form {
            Form::Fixed(own) => {
                let Some(stated) = stated else { return Ok(own.clone()) };
                self.stated.push(Stated { field: self.field.clone(), dtype: stated.clone() });
                Ok(if self.is_for_storage() { stated } else { own }.clone())
            }
            Form::Text => self.text("`String`", [Kind::Text, Kind::Bytes], stored, stated),
            Form::Bytes => self.text("`ByteString`", [Kind::Bytes, Kind::Void], stored, stated),
            Form::Array(item, len) => {
                let item = self.dtype(item, stored, stated)?;
                let (base, axes) = item.base();
                DType::array_of(base.clone(), [*len].into_iter().chain(axes).collect())
            }
            Form::Stated(inner, text) => {
                let parsed = text
                    .parse::<DType>()
                    .map_err(|error| error.with_prefix(&field_prefix(&self.field)))?;
                self.dtype(inner, stored, Some(stated.unwrap_or(&parsed)))
            }
            Form::Optional(inner) if !inner.is_scalar() => Err(error!(
                DType,
                "{}an `Option` can hold only a number, a time or text",
                field_prefix(&self.field)
            )),
            Form::Optional(inner) => {
                let value = self.dtype(inner, stored, stated)?;
                if self.is_for_storage() {
                    return Ok(value);
                }
                let flagged = Stated::optional(self.field.clone(), value)?;
                let dtype = flagged.dtype.clone();
                self.stated.push(flagged);
                Ok(dtype)
            }
            Form::Record(_) if stated.is_some() => Err(error!(
                DType,
                "{}a struct takes no `dtype`; its fields do",
                field_prefix(&self.field)
            )),
            Form::Record(forms) => {
                let mut fields = Vec::new();
                for &(name, ref form) in forms {
                    // If the field is missing, the plan will say so.
                    let record = stored.filter(|_| !matches!(form, Form::Fixed(_)));
                    let stored = record.and_then(|record| record.field(name)).map(Field::dtype);
                    self.field.push(name);
                    fields.push(Field::new(name.to_owned(), self.dtype(form, stored, None)?));
                    self.field.pop();
                }
                DType::packed_record(fields)
            }
        }
    }

    /// `kinds` are those that the type can be stored as, the usual one first.
    fn text(
        &mut self,
        name: &str,
        kinds: [Kind; 2],
        stored: Option<&DType>,
        stated: Option<&DType>,
    ) -> Result<DType> {
        let prefix = field_prefix(&self.field);
        let (given, longest) = match &mut self.side {
            Side::Reading(settings) => {
                if let Some(cell) = stored.filter(|stored| stored.kind() == Kind::Object) {
                    let cells = settings.cells.clone().map(|cells| (cells, settings.rules.cast));
                    self.texts.push(TextPart {
                        kind: Kind::Void,
                        size: cell.item_size(),
                        prefix,
                        cells,
                    });
                    return Ok(cell.clone());
                }
                (stored, 0)
            }
            Side::Writing { longest, .. } => (stated, longest.next().copied().unwrap_or(0)),
        };
        let dtype = match given {
            Some(given) if !kinds.contains(&given.kind()) => {
                let error = error!(DType, "{prefix}found dtype {}, wanted {name}", shorten(given));
                return Err(error.with_hint(no_cast_hint(given)));
            }
            Some(given) if given.is_swapped() && given.kind() == Kind::Text => {
                let native = given.with_byte_order(crate::format::ByteOrder::NATIVE);
                self.stated.push(Stated { field: self.field.clone(), dtype: given.clone() });
                if self.is_for_storage() { given.clone() } else { native }
            }
            Some(given) => given.clone(),
            // NumPy never makes text of width zero.
            None => DType::scalar(kinds[0], longest.max(1), None).ok_or_else(|| {
                error!(Header, "{prefix}a value of length {longest} is too long for NumPy")
            })?,
        };
        self.texts.push(TextPart {
            kind: dtype.kind(),
            size: dtype.item_size(),
            prefix,
            cells: None,
        });
        Ok(dtype)
    }
}
