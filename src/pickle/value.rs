//! How a Python value becomes an item of a dtype.

use std::fmt;

use num_complex::Complex;

use super::graph::{Graph, Id, Node};
use super::object::{Object, TIMESTAMP};
use crate::engine::plan::{Cast, Plan, Rules, text};
use crate::error::{Error, ErrorKind, Hint, Result, error, shorten};
use crate::format::literal::{repr, repr_bytes};
use crate::format::{BaseUnit, DType, Kind, NAT};

const LOSSY: Hint = Hint::Cast(Cast::Lossy);

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// Valid UTF-8.
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    Other(&'a Object),
}

impl<'a> Value<'a> {
    /// `None` for a node that must first be made an object.
    #[inline(always)]
    pub fn of_node(graph: &'a Graph, id: Id) -> Option<Self> {
        Some(match graph[id] {
            Node::None => Self::None,
            Node::Bool(value) => Self::Bool(value),
            Node::Int(value) => Self::Int(value),
            Node::Float(value) => Self::Float(value),
            Node::Text(text) => Self::Text(graph.string(text)),
            Node::Bytes(bytes) => Self::Bytes(graph.string(bytes)),
            _ => return None,
        })
    }

    pub fn of_object(object: &'a Object) -> Self {
        match object {
            Object::None => Self::None,
            &Object::Bool(value) => Self::Bool(value),
            &Object::Int(value) => Self::Int(value),
            &Object::Float(value) => Self::Float(value),
            Object::Text(text) => Self::Text(text.as_bytes()),
            Object::Bytes(bytes) => Self::Bytes(bytes),
            other => Self::Other(other),
        }
    }

    /// `None`, NaN and NaT all stand for a missing value in pandas.
    pub fn is_missing(self) -> bool {
        matches!(self, Self::None)
            || matches!(self, Self::Float(value) if value.is_nan())
            || self.is_nat()
    }

    /// Whether this is a NaT without a unit, which pandas has for dates and for spans alike.
    pub fn is_nat(self) -> bool {
        let Self::Other(Object::Scalar(scalar)) = self else { return false };
        matches!(scalar.dtype().kind(), Kind::DateTime(unit) if unit.base() == BaseUnit::Generic)
            && scalar.as_bytes() == scalar.dtype().nat()
    }

    /// Calls `then` with a number or time value as NumPy would store it. A large `int` is stored as a
    /// float only if that holds it, or `cast` lets it round.
    pub fn as_item<T>(self, cast: Cast, then: impl FnOnce(&DType, &[u8]) -> T) -> Option<T> {
        let wide = |kind| DType::native(kind, 8);
        Some(match self {
            Self::Bool(value) => then(&DType::native(Kind::Bool, 1), &[value.into()]),
            Self::Int(value) => then(&wide(Kind::Int), &value.to_ne_bytes()),
            Self::Float(value) => then(&wide(Kind::Float), &value.to_ne_bytes()),
            Self::Other(Object::Complex(value)) => {
                then(&DType::native(Kind::Complex, 16), bytemuck::bytes_of::<Complex<f64>>(value))
            }
            Self::Other(Object::BigInt(digits)) => match digits.parse::<u64>() {
                Ok(value) => then(&wide(Kind::UInt), &value.to_ne_bytes()),
                Err(_) => {
                    let is_allowed =
                        |value: &f64| cast == Cast::Lossy || format!("{value:.0}") == *digits;
                    then(&wide(Kind::Float), &digits.parse().ok().filter(is_allowed)?.to_ne_bytes())
                }
            },
            Self::Other(Object::Scalar(array) | Object::Array(array))
                if array.shape().is_empty() =>
            {
                then(array.dtype(), array.as_bytes())
            }
            Self::Other(Object::Instance(time)) if time.class == TIMESTAMP => {
                return Self::Other(&time.value).as_item(cast, then);
            }
            Self::Other(Object::Instance(instance)) => {
                let (kind, ticks) = instance.ticks()?;
                then(&wide(kind), &ticks.to_ne_bytes())
            }
            _ => return None,
        })
    }

    #[inline]
    pub fn text(self, cast: Cast) -> Result<&'a [u8]> {
        match self {
            Self::Text(bytes) | Self::Bytes(bytes) => Ok(bytes),
            _ if self.is_missing() && cast == Cast::Lossy => Ok(&[]),
            _ if self.is_missing() => {
                Err(error!(Value, "{self} is not text, and would become empty text")
                    .with_hint(LOSSY))
            }
            _ => Err(self.misfit("text")),
        }
    }

    #[cold]
    fn misfit(self, wanted: impl fmt::Display) -> Error {
        let is_array = matches!(self, Self::Other(Object::Array(_) | Object::List(_)));
        error!(Value, "the value {} does not fit {wanted}", shorten(self)).with_hint(if is_array {
            Hint::ReadRagged
        } else {
            Hint::ReadObjects
        })
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::None => Object::None.fmt(f),
            Self::Bool(value) => Object::Bool(value).fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => Object::Float(value).fmt(f),
            Self::Text(text) => repr(&String::from_utf8_lossy(text)).fmt(f),
            Self::Bytes(bytes) => repr_bytes(bytes).fmt(f),
            Self::Other(object) => object.fmt(f),
        }
    }
}

/// Makes items of one dtype from values of any type, by the engine's own casts.
pub(super) struct Converter<'a> {
    to: &'a DType,
    rules: Rules,
    /// The cast that the caller allowed, which alone can make a number of a time.
    allowed: Cast,
    /// The plans from the types that were met last. A column seldom has more than two.
    plans: Vec<(DType, Plan)>,
}

impl<'a> Converter<'a> {
    pub fn new(to: &'a DType, rules: &Rules) -> Self {
        // A Python number has no width to match, so it may become any type that holds it.
        Self {
            to,
            rules: Rules { cast: rules.cast.max(Cast::Checked), ..*rules },
            allowed: rules.cast,
            plans: Vec::new(),
        }
    }

    pub fn store(&mut self, value: Value<'_>, out: &mut [u8]) -> Result<()> {
        let (to, cast) = (self.to, self.rules.cast);
        let is_time = to.is_time();
        let has_nan = matches!(to.kind(), Kind::Float | Kind::BFloat16 | Kind::Complex);
        let is_text = matches!(to.kind(), Kind::Text | Kind::Bytes | Kind::Void);
        match value {
            Value::Float(_) if has_nan => {}
            _ if is_time && value.is_nat() => return self.store_missing(out),
            _ if value.is_missing() && (is_time || has_nan) => {
                if cast == Cast::Lossy {
                    return self.store_missing(out);
                }
                return Err(error!(
                    Value,
                    "{value} does not fit {to}, and would become NaN or NaT"
                )
                .with_hint(LOSSY));
            }
            Value::Other(Object::Scalar(_)) if !value.is_nat() => {}
            _ if is_text => return self.store_text(value.text(cast)?, out),
            _ if value.is_nat() => return Err(value.misfit(shorten(to))),
            Value::Int(ticks) if is_time && cast == Cast::Lossy => {
                return self.run(&DType::native(to.kind(), 8), &ticks.to_ne_bytes(), out);
            }
            _ => {}
        }
        match value.as_item(cast, |from, item| self.run(from, item, out)) {
            Some(Err(error)) if error.kind() == ErrorKind::DType => Err(value.misfit(shorten(to))),
            Some(outcome) => outcome,
            None => Err(value.misfit(shorten(to))),
        }
    }

    /// Stores NaN or NaT.
    fn store_missing(&mut self, out: &mut [u8]) -> Result<()> {
        match self.to.kind() {
            kind @ (Kind::DateTime(_) | Kind::TimeDelta(_)) => {
                self.run(&DType::native(kind, 8), &NAT.to_ne_bytes(), out)
            }
            _ => self.store(Value::Float(f64::NAN), out),
        }
    }

    fn store_text(&self, bytes: &[u8], out: &mut [u8]) -> Result<()> {
        if bytes.ends_with(&[0]) && self.rules.cast != Cast::Lossy {
            return Err(error!(
                Value,
                "the value ends in a NUL, which {} takes for padding and drops", self.to
            )
            .with_hint(LOSSY));
        }
        if self.to.kind() != Kind::Text {
            return text::pad(bytes, out);
        }
        text::encode(str::from_utf8(bytes).map_err(|_| Value::Bytes(bytes).misfit("text"))?, out)?;
        if self.to.is_swapped() {
            out.chunks_exact_mut(4).for_each(<[u8]>::reverse);
        }
        Ok(())
    }

    fn run(&mut self, from: &DType, item: &[u8], out: &mut [u8]) -> Result<()> {
        const MAX_PLANS: usize = 16;
        if from == self.to {
            out.copy_from_slice(item);
            return Ok(());
        }
        let index = match self.plans.iter().position(|(known, _)| known == from) {
            Some(index) => index,
            None => {
                self.plans.truncate(MAX_PLANS - 1);
                let is_count = from.is_time() && !self.to.is_time();
                let rules = Rules {
                    cast: if is_count { self.allowed } else { self.rules.cast },
                    ..self.rules
                };
                self.plans.insert(0, (from.clone(), Plan::new(from, self.to, &rules, &[])?));
                0
            }
        };
        self.plans[index].1.run(item, out, 1).map_err(|failure| failure.error)
    }
}
