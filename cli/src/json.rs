//! Values as JSON, in the nesting of NumPy's `tolist`.

use std::cell::RefCell;
use std::io::{self, Write};

use anyhow::{Result, bail};
use ndnpy::{AnyArray, Instance, Kind, Object, Record};
use serde::ser::{Error as _, SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::{number, terminal};

pub fn write(value: &(impl Serialize + ?Sized), out: &mut dyn Write) -> Result<()> {
    let outcome = value.serialize(&mut serde_json::Serializer::with_formatter(out, ForTerminal));
    outcome
        .map_err(|error| if error.is_io() { io::Error::from(error).into() } else { error.into() })
}

pub fn write_object(object: &Object, out: &mut dyn Write) -> Result<()> {
    write(&Json(object), out)
}

/// Writes an array whose items arrive one by one in C order. The rows of a table are lists.
pub fn write_items(
    shape: &[usize],
    items: impl Iterator<Item = Result<Object>>,
    out: &mut dyn Write,
) -> Result<()> {
    let mut failure = None;
    let items = items.map_while(|item| item.map_err(|error| failure = Some(error)).ok()).map(Row);
    let written = write(&Nested::new(shape, &RefCell::new(items))?, out);
    failure.map_or(written, Err)
}

/// Spaces items as Python does. JSON lets some control characters stand as they are, but a terminal
/// would obey them, so they are escaped too.
struct ForTerminal;

impl Formatter for ForTerminal {
    fn begin_array_value<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        is_first: bool,
    ) -> io::Result<()> {
        if is_first { Ok(()) } else { out.write_all(b", ") }
    }

    fn begin_object_key<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        is_first: bool,
    ) -> io::Result<()> {
        self.begin_array_value(out, is_first)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }

    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        text.split_inclusive(terminal::is_unsafe).try_for_each(|piece| {
            match piece.char_indices().next_back() {
                Some((at, last)) if terminal::is_unsafe(last) => {
                    write!(out, "{}\\u{:04x}", &piece[..at], u32::from(last))
                }
                _ => out.write_all(piece.as_bytes()),
            }
        })
    }
}

/// Lists of this shape around the next items.
struct Nested<'a, I> {
    shape: &'a [usize],
    items: &'a RefCell<I>,
}

impl<'a, I> Nested<'a, I> {
    fn new(shape: &'a [usize], items: &'a RefCell<I>) -> Result<Self> {
        const MAX_EMPTY_LISTS: usize = 1 << 24;
        // The axes before the first empty one still give lists.
        let lists = shape
            .iter()
            .take_while(|&&len| len != 0)
            .fold(1usize, |lists, &len| lists.saturating_mul(len));
        if shape.contains(&0) && lists > MAX_EMPTY_LISTS {
            bail!("the array is {lists} empty lists, too many to print");
        }
        Ok(Self { shape, items })
    }
}

impl<I: Iterator<Item: Serialize>> Serialize for Nested<'_, I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Some((&len, shape)) = self.shape.split_first() else {
            let item = self.items.borrow_mut().next();
            return item
                .ok_or_else(|| S::Error::custom("the array ends early"))?
                .serialize(serializer);
        };
        let mut list = serializer.serialize_seq(Some(len))?;
        (0..len).try_for_each(|_| list.serialize_element(&Nested { shape, items: self.items }))?;
        list.end()
    }
}

/// An item of the array that is printed. Its header names the fields, unless they hold arrays, as those
/// of a MATLAB struct do.
struct Row(Object);

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_struct = |record: &Record| {
            let mut cells = record.dtype().fields().iter().zip(record.values());
            cells.any(|(field, value)| {
                field.dtype().kind() == Kind::Object
                    && matches!(value, Object::Array(_) | Object::Objects(_))
            })
        };
        match &self.0 {
            Object::Record(record) if !is_struct(record) => {
                serializer.collect_seq(record.values().iter().map(Json))
            }
            other => Json(other).serialize(serializer),
        }
    }
}

struct Json<'a>(&'a Object);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Object::None => serializer.serialize_none(),
            Object::Bool(value) => value.serialize(serializer),
            Object::Int(value) => value.serialize(serializer),
            Object::BigInt(digits) => {
                number(digits).map_err(S::Error::custom)?.serialize(serializer)
            }
            Object::Float(value) => float(*value).serialize(serializer),
            Object::Complex(value) => {
                serializer.collect_map([("real", float(value.re)), ("imag", float(value.im))])
            }
            Object::Text(text) => text.serialize(serializer),
            Object::Bytes(bytes) => {
                json!({"bytes": bytes.iter().map(|&byte| char::from(byte)).collect::<String>()})
                    .serialize(serializer)
            }
            Object::List(items) | Object::Tuple(items) | Object::Set(items) => {
                serializer.collect_seq(items.iter().map(Json))
            }
            Object::Dict(entries) => serializer.collect_map(entries.iter().map(|(key, value)| {
                (key.as_str().map_or_else(|| key.to_string(), String::from), Json(value))
            })),
            Object::Record(record) if record.dtype().has_objects() => serializer.collect_map(
                record
                    .dtype()
                    .fields()
                    .iter()
                    .map(|field| field.name())
                    .zip(record.values().iter().map(Json)),
            ),
            Object::Record(record) => serializer.collect_seq(record.values().iter().map(Json)),
            Object::Scalar(scalar) => serialize_scalar(scalar, serializer),
            Object::Array(array) => {
                Json(&array.reader().read_objects().map_err(S::Error::custom)?.into())
                    .serialize(serializer)
            }
            Object::Objects(objects) => {
                let items = RefCell::new(objects.iter().map(Json));
                Nested::new(objects.shape(), &items)
                    .map_err(S::Error::custom)?
                    .serialize(serializer)
            }
            Object::Opaque(class) => json!({"class": class}).serialize(serializer),
            Object::Instance(instance) => serialize_instance(instance, serializer),
            other => serializer.collect_str(other),
        }
    }
}

fn serialize_instance<S: Serializer>(
    instance: &Instance,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let (value, attributes) = (instance.value(), instance.attributes());
    let parts = match (instance.is_known(), value) {
        (true, Object::Scalar(instant)) if instance.class() == "pandas.Timestamp" => {
            return serializer.collect_str(&format_args!("{instant}Z"));
        }
        (true, _) if *attributes == Object::None => return Json(value).serialize(serializer),
        (true, _) => vec![("value", value), ("attributes", attributes)],
        (false, Object::None) => Vec::new(),
        (false, _) => vec![("state", value)],
    };
    let mut map = serializer.serialize_map(None)?;
    map.serialize_entry("class", instance.class())?;
    parts.into_iter().try_for_each(|(key, part)| map.serialize_entry(key, &Json(part)))?;
    map.end()
}

fn serialize_scalar<S: Serializer>(scalar: &AnyArray, serializer: S) -> Result<S::Ok, S::Error> {
    let plain = scalar.reader().read_object().map_err(S::Error::custom)?;
    if !matches!(plain, Object::Scalar(_)) {
        return Json(&plain).serialize(serializer);
    }
    match (scalar.dtype().kind(), scalar.to_string()) {
        (Kind::Complex, shown) if number::is_long_double(scalar.dtype()) => {
            let [real, imaginary] = complex_parts(&shown).map(long_float);
            serializer.collect_map([
                ("real", real.map_err(S::Error::custom)?),
                ("imag", imaginary.map_err(S::Error::custom)?),
            ])
        }
        (Kind::Float, shown) => long_float(&shown).map_err(S::Error::custom)?.serialize(serializer),
        (Kind::Text, shown) => json!({"repr": shown}).serialize(serializer),
        (_, shown) if shown == "NaT" => serializer.serialize_none(),
        (_, shown) => shown.serialize(serializer),
    }
}

/// The text is `(1e+400-2j)` or `2j`. The last sign that is no exponent's divides the parts.
fn complex_parts(shown: &str) -> [&str; 2] {
    let parts = shown.trim_matches(['(', ')', 'j']);
    let divides = |&at: &usize| at != 0 && !parts[..at].ends_with('e');
    match parts.rmatch_indices(['+', '-']).map(|(at, _)| at).find(divides) {
        Some(at) => [&parts[..at], parts[at..].trim_start_matches('+')],
        None => ["0", parts],
    }
}

/// A number with more digits than any Rust type has.
fn number(digits: &str) -> serde_json::Result<Box<RawValue>> {
    RawValue::from_string(digits.to_owned())
}

/// A value beyond the range of `f64` becomes a string, because most JSON parsers would turn the
/// number into infinity or zero.
fn long_float(digits: &str) -> serde_json::Result<Box<RawValue>> {
    match digits.parse::<f64>() {
        Ok(value) if value.is_normal() => number(digits),
        Ok(value) if !digits.contains('e') => serde_json::value::to_raw_value(&float(value)),
        _ => serde_json::value::to_raw_value(digits),
    }
}

pub fn float(value: f64) -> Value {
    match value {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if value.is_nan() => "NaN".into(),
        _ => value.into(),
    }
}
