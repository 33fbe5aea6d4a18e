//! A dtype as the `descr` of a header, in both directions.

use std::fmt;
use std::str::FromStr;

use super::field::Title;
use super::literal::{self, Literal, Tuple, repr, write_items};
use super::{BaseUnit, ByteOrder, DType, Field, Kind, Narrow, type_string};
use crate::error::{Error, Result, error, shorten};

pub(super) fn parse(descr: &Literal<'_>) -> Result<DType> {
    match descr {
        Literal::Str(text) => type_string::parse(text),
        Literal::List(entries) => record(entries),
        Literal::Tuple(pair) if pair.len() == 2 => parse_pair(&pair[0], &pair[1]),
        _ => Err(error!(Header, "{} is no dtype", shorten(descr))),
    }
}

/// NumPy's `np.dtype((first, second))`. The second is a shape, a width or another dtype.
fn parse_pair(first: &Literal<'_>, second: &Literal<'_>) -> Result<DType> {
    let item = parse(first)?;
    let is_shape = |lens: &[Literal<'_>]| matches!(lens.first(), None | Some(Literal::Int(_)));
    match second {
        // Metadata, which NumPy 1 could leave here.
        Literal::Dict(_) => Ok(item),
        Literal::Tuple(lens) | Literal::List(lens) if is_shape(lens) => {
            DType::array_of(item, axes(lens)?)
        }
        Literal::Str(_) | Literal::Tuple(_) | Literal::List(_) => overlay(item, parse(second)?),
        count => type_string::with_count(item, axes(std::slice::from_ref(count))?[0]),
    }
}

/// Two dtypes for the same bytes. NumPy takes the fields of the second, if it has any, and the size
/// of the second, if the first has none.
fn overlay(first: DType, second: DType) -> Result<DType> {
    let mismatch =
        || error!(Header, "{} cannot be viewed as {}", shorten(&first), shorten(&second));
    let sized = match first.kind() {
        _ if first.item_size() != 0 => first.clone(),
        Kind::Text => type_string::with_count(first.clone(), second.item_size() / 4)?,
        _ => type_string::with_count(first.clone(), second.item_size())?,
    };
    if sized.item_size() != second.item_size() || first.has_objects() || second.has_objects() {
        return Err(mismatch());
    }
    Ok(if second.kind() == Kind::Record { second } else { sized })
}

pub(super) fn axes(lens: &[Literal<'_>]) -> Result<Vec<usize>> {
    let mut axes = Vec::with_capacity(lens.len());
    for len in lens {
        match *len {
            Literal::Int(int) if int >= 0 && int as u64 <= isize::MAX as u64 => {
                axes.push(int as usize)
            }
            _ => return Err(error!(Header, "an axis cannot have the length {}", shorten(len))),
        }
    }
    Ok(axes)
}

fn record(entries: &[Literal<'_>]) -> Result<DType> {
    let mut fields = Vec::new();
    let mut size = 0usize;
    for entry in entries {
        let malformed = || error!(Header, "{} is no field", shorten(entry));
        let (Literal::Tuple(parts) | Literal::List(parts)) = entry else { return Err(malformed()) };
        let (label, dtype) = match &parts[..] {
            [label, dtype] => (label, parse(dtype)?),
            [label, dtype, shape] => (label, parse_pair(dtype, shape)?),
            _ => return Err(malformed()),
        };
        let (title, name) = match label {
            Literal::Str(name) => (None, name),
            Literal::Tuple(pair) => match &pair[..] {
                [Literal::Other("None"), Literal::Str(name)] => (None, name),
                [Literal::Str(title), Literal::Str(name)] => {
                    (Some(Title::Text(title.to_string())), name)
                }
                [title, Literal::Str(name)] => (Some(Title::Literal(title.to_string())), name),
                _ => return Err(malformed()),
            },
            _ => return Err(malformed()),
        };
        let offset = size;
        size = size.saturating_add(dtype.item_size());
        // The types of ml_dtypes count too, since they are written as opaque bytes.
        let opaque = matches!(dtype.kind(), Kind::Void | Kind::Subarray | Kind::BFloat16)
            || dtype.narrow().is_some_and(|narrow| narrow.name != Narrow::SAVED_AS_F1);
        let is_padding = name.is_empty() && title.is_none() && opaque;
        if !is_padding {
            fields.push(Field { name: name.to_string(), title, dtype, offset });
        }
    }
    DType::record_at_offsets(fields, size)
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // A type string has no quotes, and has a bracket only after `M8` or `m8`.
        let is_literal = text.contains(['\'', '"'])
            || text.trim_start_matches(|c: char| c == '(' || c.is_whitespace()).starts_with('[');
        let dtype = if is_literal {
            literal::parse(text).and_then(|descr| parse(&descr))
        } else {
            type_string::parse(text)
        };
        dtype
    }
}

/// Displays a dtype as a Python literal: with quotes, if it is a type string.
pub(super) struct Descr<'a>(pub &'a DType);

impl fmt::Display for Descr<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.kind() {
            Kind::Record | Kind::Subarray => self.0.fmt(f),
            _ => write!(f, "'{}'", self.0),
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((item, shape)) = self.subarray() {
            return write!(f, "({}, {})", Descr(item), Tuple(shape));
        }
        if let Some(narrow) = self.narrow() {
            return f.pad(if narrow.name == Narrow::SAVED_AS_F1 { "<f1" } else { "<V1" });
        }
        let order = match self.byte_order() {
            Some(ByteOrder::Little) => '<',
            Some(ByteOrder::Big) => '>',
            None => '|',
        };
        let size = self.item_size();
        let time = |letter, unit: super::TimeUnit| match unit.base() {
            BaseUnit::Generic => format!("{letter}8"),
            _ => format!("{letter}8[{unit}]"),
        };
        let name = match self.kind() {
            Kind::Bool => format!("b{size}"),
            Kind::Int => format!("i{size}"),
            Kind::UInt => format!("u{size}"),
            Kind::Float => format!("f{size}"),
            Kind::Complex => format!("c{size}"),
            Kind::Text => format!("U{}", size / 4),
            Kind::Bytes => format!("S{size}"),
            Kind::Void | Kind::BFloat16 => format!("V{size}"),
            Kind::DateTime(unit) => time('M', unit),
            Kind::TimeDelta(unit) => time('m', unit),
            Kind::Object => "O".to_owned(),
            Kind::Record | Kind::Subarray => return write_items(f, "[", entries(self), "]"),
        };
        f.pad(&format!("{order}{name}"))
    }
}

/// The fields of a record, and the padding between them.
fn entries(record: &DType) -> Vec<String> {
    let padding = |len: usize| (len != 0).then(|| format!("('', '|V{len}')"));
    let mut entries = Vec::new();
    let mut end = 0;
    for field in record.fields() {
        entries.extend(padding(field.offset - end));
        end = field.offset + field.dtype.item_size();
        let name = repr(&field.name);
        let label = match &field.title {
            None => name.to_string(),
            Some(Title::Text(title)) => format!("({}, {name})", repr(title)),
            Some(Title::Literal(title)) => format!("({title}, {name})"),
        };
        entries.push(match field.dtype.subarray() {
            Some((item, shape)) => format!("({label}, {}, {})", Descr(item), Tuple(shape)),
            None => format!("({label}, {})", Descr(&field.dtype)),
        });
    }
    entries.extend(padding(record.item_size() - end));
    entries
}
