//! Values as JSON, in the nesting of NumPy's `tolist`.

use std::io::Write;

use anyhow::bail;
use ndarray::ArrayD;
use ndnpy::{AnyArray, Instance, Kind, Object};
use serde_json::Value;

use crate::{Result, number, terminal, values};

/// JSON lets some control characters stand as they are, but a terminal would obey them.
pub fn text(value: &Value) -> String {
    let text = value.to_string();
    if !text.contains(terminal::is_unsafe) {
        return text;
    }
    let safe = |c: char| {
        if terminal::is_unsafe(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() }
    };
    text.chars().map(safe).collect()
}

pub fn string(string: &str) -> String {
    text(&string.into())
}

/// Writes nested lists around items that arrive one by one in C order.
pub struct Nested {
    /// The items in a list of each depth, innermost first.
    sizes: Vec<usize>,
    written: usize,
}

impl Nested {
    /// An array without items is written at once.
    pub fn begin(shape: &[usize], out: &mut dyn Write) -> Result<Self> {
        const MAX_EMPTY_LISTS: usize = 1 << 24;
        // The axes before the first empty one still give lists.
        let filled = shape.split(|&len| len == 0).next().unwrap_or_default();
        let sizes = (0..filled.len()).rev().map(|axis| filled[axis..].iter().product()).collect();
        let mut nested = Self { sizes, written: 0 };
        if filled.len() < shape.len() {
            let lists: usize = filled.iter().product();
            if lists > MAX_EMPTY_LISTS {
                bail!("the array is {lists} empty lists, too many to print");
            }
            (0..lists).try_for_each(|_| nested.place(out, |out| Ok(write!(out, "[]")?)))?;
        }
        Ok(nested)
    }

    pub fn item(&mut self, item: &Object, out: &mut dyn Write) -> Result<()> {
        self.place(out, |out| write_object(item, out))
    }

    /// Writes an item, with the brackets of the lists that it opens and closes.
    fn place(
        &mut self,
        out: &mut dyn Write,
        write_item: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let boundaries =
            |at: usize| self.sizes.iter().take_while(|&&size| at.is_multiple_of(size)).count();
        let (opened, closed) = (boundaries(self.written), boundaries(self.written + 1));
        write!(out, "{}{:[<opened$}", if self.written == 0 { "" } else { ", " }, "")?;
        write_item(out)?;
        self.written += 1;
        Ok(write!(out, "{:]<closed$}", "")?)
    }
}

pub fn write_objects(objects: &ArrayD<Object>, out: &mut dyn Write) -> Result<()> {
    let mut nested = Nested::begin(objects.shape(), out)?;
    objects.iter().try_for_each(|item| nested.item(item, out))
}

pub fn write_object(object: &Object, out: &mut dyn Write) -> Result<()> {
    match object {
        Object::None => write!(out, "null")?,
        Object::Bool(value) => write!(out, "{value}")?,
        Object::Int(_) | Object::BigInt(_) => write!(out, "{object}")?,
        Object::Float(value) => write!(out, "{}", float(*value))?,
        Object::Complex(value) => {
            write!(out, r#"{{"real": {}, "imag": {}}}"#, float(value.re), float(value.im))?
        }
        Object::Text(text) => write!(out, "{}", string(text))?,
        Object::Bytes(bytes) => {
            let latin1: String = bytes.iter().map(|&byte| char::from(byte)).collect();
            write!(out, r#"{{"bytes": {}}}"#, string(&latin1))?;
        }
        Object::List(items) | Object::Tuple(items) | Object::Set(items) => {
            let mut nested = Nested::begin(&[items.len()], out)?;
            items.iter().try_for_each(|item| nested.item(item, out))?;
        }
        Object::Dict(entries) => {
            write!(out, "{{")?;
            for (number, (key, value)) in entries.iter().enumerate() {
                let key = key.as_str().map_or_else(|| key.to_string(), String::from);
                write!(out, "{}{}: ", if number == 0 { "" } else { ", " }, string(&key))?;
                write_object(value, out)?;
            }
            write!(out, "}}")?;
        }
        Object::Scalar(scalar) => write_scalar(scalar, out)?,
        Object::Array(array) => write_objects(&array.reader().read_objects()?, out)?,
        Object::Objects(objects) => write_objects(objects, out)?,
        Object::Opaque(class) => write!(out, r#"{{"class": {}}}"#, string(class))?,
        Object::Instance(instance) => write_instance(instance, out)?,
        other => write!(out, "{}", string(&other.to_string()))?,
    }
    Ok(())
}

fn write_instance(instance: &Instance, out: &mut dyn Write) -> Result<()> {
    if instance.is_known() {
        return write_object(instance.value(), out);
    }
    write!(out, r#"{{"class": {}"#, string(instance.class()))?;
    // Scripts know a `Fraction` or a `range`, which has only plain arguments, as its class alone.
    let has_state = match instance.value() {
        Object::None => false,
        Object::Tuple(arguments) => !arguments.iter().all(values::is_scalar),
        _ => true,
    };
    if has_state {
        write!(out, r#", "state": "#)?;
        write_object(instance.value(), out)?;
    }
    Ok(write!(out, "}}")?)
}

fn write_scalar(scalar: &AnyArray, out: &mut dyn Write) -> Result<()> {
    match scalar.reader().read_object()? {
        Object::Scalar(_) if number::is_long_double(scalar.dtype()) => {
            write_long_double(scalar, out)?
        }
        Object::Scalar(_) => match scalar.to_string() {
            shown if shown == "NaT" => write!(out, "null")?,
            shown if scalar.dtype().kind() == Kind::Text => {
                write!(out, r#"{{"repr": {}}}"#, string(&shown))?
            }
            shown => write!(out, "{}", string(&shown))?,
        },
        plain => write_object(&plain, out)?,
    }
    Ok(())
}

/// Writes all the digits of a long double, real or complex, that no `f64` holds.
fn write_long_double(scalar: &AnyArray, out: &mut dyn Write) -> Result<()> {
    let shown = scalar.to_string();
    if scalar.dtype().kind() != Kind::Complex {
        return Ok(write!(out, "{}", long_float(&shown))?);
    }
    // The text is `(1e+400-2j)` or `2j`. The last sign that is no exponent's divides the parts.
    let parts = shown.trim_matches(['(', ')', 'j']);
    let divides = |&at: &usize| at != 0 && !parts[..at].ends_with('e');
    let (real, imaginary) = match parts.rmatch_indices(['+', '-']).map(|(at, _)| at).find(divides) {
        Some(at) => (&parts[..at], parts[at..].trim_start_matches('+')),
        None => ("0", parts),
    };
    Ok(write!(out, r#"{{"real": {}, "imag": {}}}"#, long_float(real), long_float(imaginary))?)
}

/// A value beyond the range of `f64` becomes a string, because most JSON parsers would turn the
/// number into infinity or zero.
fn long_float(digits: &str) -> String {
    match digits.parse::<f64>() {
        Ok(value) if value.is_normal() => digits.to_owned(),
        Ok(value) if !digits.contains('e') => float(value).to_string(),
        _ => string(digits),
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
