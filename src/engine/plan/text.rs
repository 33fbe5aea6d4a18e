//! Fixed-width text and bytes: single values, and plans between widths and encodings.

use super::{CastFailure, Plan};
use crate::error::{Error, Hint, Result, error, shorten};
use crate::format::{DType, Kind};

/// An `S` or `U` value without the zeros that pad it.
pub(crate) fn trim_padding<T: Default + PartialEq>(value: &[T]) -> &[T] {
    &value[..value.iter().rposition(|unit| *unit != T::default()).map_or(0, |last| last + 1)]
}

/// The code points of a `U` value in native order. They may be surrogates, or out of range.
pub(crate) fn code_points(value: &[u8]) -> impl ExactSizeIterator<Item = u32> + Clone {
    trim_padding(value.as_chunks::<4>().0).iter().map(|&unit| u32::from_ne_bytes(unit))
}

/// Reads a value of kind `U` in native order, or of kind `S` as UTF-8. One of kind `V` has no padding.
pub(crate) fn decode(kind: Kind, value: &[u8]) -> Result<String> {
    let mut bytes = Vec::new();
    let mut reserve =
        |len| bytes.try_reserve_exact(len).map_err(|_| crate::sys::out_of_memory(len, 1));
    if kind != Kind::Text {
        let value = if kind == Kind::Void { value } else { trim_padding(value) };
        reserve(value.len())?;
        bytes.extend_from_slice(value);
    } else if code_points(value).fold(0, |seen, code| seen | code) < 0x80 {
        reserve(code_points(value).len())?;
        bytes.extend(code_points(value).map(|code| code as u8));
    } else {
        let chars = code_points(value).map(|code| char::from_u32(code).ok_or(code));
        let len = chars.clone().try_fold(0, |len, c| c.map(|c| len + c.len_utf8()));
        reserve(len.map_err(|code| {
            error!(Value, "U+{code:04X} is no Unicode character")
                .with_hint(Hint::Call("no `String` holds it, but `AnyArray` does"))
        })?)?;
        chars
            .flatten()
            .for_each(|c| bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()));
    }
    String::from_utf8(bytes).map_err(|e| {
        error!(Value, "the bytes are not text ({e})")
            .with_hint(Hint::Call("read them as `ByteString`"))
    })
}

/// Writes `text` as a `U` value in native order.
pub(crate) fn encode(text: &str, value: &mut [u8]) -> Result<()> {
    let units = value.as_chunks_mut::<4>().0;
    let mut chars = text.chars();
    units.iter_mut().for_each(|unit| *unit = chars.next().map_or(0, u32::from).to_ne_bytes());
    match chars.next() {
        None => Ok(()),
        Some(_) => {
            Err(too_long(format_args!("{:?}", shorten(text)), text.chars().count(), units.len()))
        }
    }
}

/// Writes `bytes` and pads them with zeros.
pub(crate) fn pad(bytes: &[u8], value: &mut [u8]) -> Result<()> {
    let width = value.len();
    let Some((front, padding)) = value.split_at_mut_checked(bytes.len()) else {
        return Err(too_long(
            shorten(crate::format::literal::repr_bytes(bytes)),
            bytes.len(),
            width,
        ));
    };
    front.copy_from_slice(bytes);
    padding.fill(0);
    Ok(())
}

#[cold]
fn too_long(value: impl std::fmt::Display, len: usize, width: usize) -> Error {
    error!(Value, "{value} needs a width of {len}, but the dtype has {width}; text is never cut")
}

/// `None` unless both are text or bytes. `S` counts as UTF-8.
pub(super) fn plan(from: &DType, to: &DType) -> Option<Plan> {
    let (from_size, to_size) = (from.item_size(), to.item_size());
    let plan = Plan::identity(from_size);
    let convert: fn(&[u8], &mut [u8]) -> Result<()> = match (from.kind(), to.kind()) {
        (Kind::Text, Kind::Text) | (Kind::Bytes | Kind::Void, Kind::Bytes | Kind::Void)
            if from_size == to_size =>
        {
            return Some(plan.then_swap(4, from.kind() == Kind::Text));
        }
        (Kind::Text, Kind::Text) => |from, to| {
            let used = 4 * code_points(from).len();
            // If it is too long, `encode` fails too, and its error counts characters instead of bytes.
            pad(&from[..used], to).or_else(|_| encode(&decode(Kind::Text, from)?, to))
        },
        (Kind::Text, Kind::Bytes) => |from, to| pad(decode(Kind::Text, from)?.as_bytes(), to),
        (Kind::Bytes, Kind::Text) => |from, to| encode(&decode(Kind::Bytes, from)?, to),
        (Kind::Bytes, Kind::Bytes | Kind::Void) => |from, to| pad(trim_padding(from), to),
        (Kind::Void, Kind::Bytes | Kind::Void) => pad,
        _ => return None,
    };
    let swaps = |dtype: &DType| dtype.kind() == Kind::Text && dtype.is_swapped();
    let plan = plan.then_swap(4, swaps(from)).then(to_size, move |input, output, count| {
        (0..count).try_for_each(|item| {
            convert(
                &input[item * from_size..][..from_size],
                &mut output[item * to_size..][..to_size],
            )
            .map_err(|error| CastFailure { item, error })
        })
    });
    Some(plan.then_swap(4, swaps(to)))
}
